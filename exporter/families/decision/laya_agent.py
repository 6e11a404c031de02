"""The laya package's own Agent, run on PyTorch or on an exported graph, with its raw numbers recorded."""

import copy
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import laya
import numpy as np
import torch
from laya.common import temp_bucket
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerFast

from tabship.core.errors import InputError, first_line
from tabship.core.names import Target
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.decision.config import TOKENIZER_NAME, DecisionMeta
from tabship.exporter.families.decision.feeds import FEEDS, Question
from tabship.exporter.families.decision.layer_states import pytorch_states
from tabship.exporter.families.protocol import Answer, Reference, RunGraph
from tabship.exporter.families.softmax import softmax
from tabship.exporter.text.long_texts import ThriftyTokenizer


def _questions_of(batch: dict[str, Any]) -> list[Question]:
    """Take laya's padded batch apart again."""
    questions = []
    for row, length in enumerate(batch["attention_mask"].sum(dim=1).tolist()):
        parallel = "option_ids" in batch
        questions.append(
            Question(
                ids=batch["input_ids"][row, :length].tolist(),
                markers=batch["marker_pos"][row][batch["marker_mask"][row]].tolist(),
                qtype=int(batch["qtype"][row]),
                positions=batch["position_ids"][row, :length].tolist() if parallel else list(range(length)),
                option_ids=batch["option_ids"][row, :length].tolist() if parallel else None,
            )
        )
    return questions


def _calibrate(agent: Any, meta: DecisionMeta) -> None:
    agent.temperature, agent.temperature_by_options = meta.temperature, meta.temperature_by_options
    agent.binning_map = meta.binning_map


def recording(agent: Any) -> Answer:
    """Answer cases with `agent.predict`, keeping the logits that its rounded result hides."""
    # On a copy, since an agent that held a closure over itself would keep its weights until a garbage collection.
    forward, agent = agent._forward, copy.copy(agent)
    calls: list[tuple[list[Question], Any, Any]] = []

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
            logits = padded[: len(question.markers)]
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
    _calibrate(agent, meta)
    return Reference(recording(agent), partial(pytorch_states, agent))


class WeightlessAgent(laya.Agent):  # type: ignore[misc]
    """laya's validation, encoding and decoding, from an export's assets alone."""

    def __init__(self, assets: Path, meta: DecisionMeta) -> None:
        self.meta = meta
        self.cfg = {"max_len": meta.max_len, "head_max_len": meta.head_max_len}
        self.parallel_options = meta.option_layout == "parallel"
        self.hooks: list[Any] = []
        self.lang_temperatures: dict[str, Any] = {}
        self.tok: Any = PreTrainedTokenizerFast(tokenizer_file=str(assets / TOKENIZER_NAME))
        for role, token_id in meta.special_tokens.model_dump(exclude={"mask_text"}).items():
            setattr(self.tok, f"{role}_token", self.tok.convert_ids_to_tokens(token_id))
        self.tok = ThriftyTokenizer(self.tok, assets / TOKENIZER_NAME)
        _calibrate(self, meta)

    def lengths(self, state: Any, questions: dict[str, Any]) -> list[int]:
        """Each question's token count. Raises ValueError for a question that laya refuses."""
        for name, question in questions.items():
            self._check_question(name, question)
        internal = {name: self._to_internal(question) for name, question in questions.items()}
        return [len(item["ids"]) for item in self._encode_state(state, list(questions), internal)]

    def answerer(self, run: RunGraph, target: Target) -> Answer:
        def forward(batch: dict[str, Any]) -> tuple[NDArray[Any], NDArray[Any]]:
            logits = np.zeros(batch["marker_pos"].shape, np.float32)
            act: list[NDArray[Any]] = []
            for feeds in FEEDS[target](_questions_of(batch), self.meta):
                outputs = run(feeds)
                for row, act_logits in zip(outputs["logits"], outputs["act_logits"], strict=True):
                    logits[len(act), : len(row)] = row[: logits.shape[1]]
                    act.append(softmax(act_logits))
            return logits, np.array(act)

        agent = copy.copy(self)
        agent._forward = forward
        return recording(agent)
