"""The laya package's own Agent, run on PyTorch, with its raw numbers recorded."""

import copy
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import laya
import numpy as np
import torch
from laya.common import temp_bucket

from tabship.core.errors import InputError, first_line
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.decision.config import TOKENIZER_NAME, DecisionMeta
from tabship.exporter.families.decision.layer_states import pytorch_states
from tabship.exporter.families.protocol import Answer, Reference
from tabship.exporter.families.softmax import softmax
from tabship.exporter.text.long_texts import ThriftyTokenizer


class _Question(NamedTuple):
    ids: list[int]
    options: int
    qtype: int


def _questions_of(batch: dict[str, Any]) -> list[_Question]:
    """Take laya's padded batch apart again."""
    lengths, options = (batch[name].sum(dim=1).tolist() for name in ("attention_mask", "marker_mask"))
    rows = zip(batch["input_ids"].tolist(), lengths, options, batch["qtype"].tolist(), strict=True)
    return [_Question(ids[:length], count, qtype) for ids, length, count, qtype in rows]


def _recording(agent: Any) -> Answer:
    """Answer cases with `agent.predict`, keeping the logits that its rounded result hides."""
    # On a copy, since an agent that held a closure over itself would keep its weights until a garbage collection.
    forward, agent = agent._forward, copy.copy(agent)
    calls: list[tuple[list[_Question], Any, Any]] = []

    def recorded_forward(batch: dict[str, Any]) -> tuple[Any, Any]:
        logits, act = forward(batch)
        calls.append((_questions_of(batch), logits, act))
        # laya's decoding cannot take NaN. The recorded numbers keep it, and fail the gate.
        return np.nan_to_num(logits, posinf=0, neginf=0), np.nan_to_num(act)

    agent._forward = recorded_forward

    def answer(case: Case) -> Outcome:
        assert case.questions
        result = agent.predict(case.state, case.questions, min_confidence=case.min_confidence)
        questions, all_logits, all_act = calls.pop()
        decisions = []
        for name, question, padded, act in zip(case.questions, questions, all_logits, all_act, strict=True):
            logits = padded[: question.options]
            bucket = temp_bucket(question.qtype, len(logits))
            temperature = agent.temperature_by_options.get(bucket, agent.temperature[question.qtype])
            decisions.append(
                Decision(
                    name=name,
                    tokens=question.ids,
                    logits=logits.tolist(),
                    probabilities=softmax(logits / temperature).tolist(),
                    extras={"act_probability": float(act[0])},
                )
            )
        finite = np.isfinite(all_logits).all() and np.isfinite(all_act).all()
        return Outcome(result=result if finite else None, decisions=decisions)

    return answer


def load_reference(view: Path, assets: Path, meta: DecisionMeta) -> Reference:
    with warnings.catch_warnings():
        # The published checkpoints have a temperature that laya clamps, with a warning. meta.json has it clamped.
        warnings.filterwarnings("ignore", "laya: this checkpoint ships invalid temperatures")
        try:
            agent = laya.load(str(view), device="cpu")
        except (RuntimeError, ValueError) as error:
            raise InputError(f"The laya package cannot load this checkpoint: {first_line(error)}.") from error
    # LAYA_CPU_AMP must not turn the reference into bf16.
    agent.amp_enabled, agent.dtype = False, torch.float32
    agent.tok = ThriftyTokenizer(agent.tok, assets / TOKENIZER_NAME)
    agent.temperature, agent.temperature_by_options = meta.temperature, meta.temperature_by_options
    agent.binning_map = meta.binning_map
    return Reference(_recording(agent), partial(pytorch_states, agent))
