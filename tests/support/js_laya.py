"""Puts the same requests to the `laya` package and to the browser library, over the same fake model."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from laya.agent import Agent
from laya.confidence import apply_confidence_gate, check_min_confidence

from support.differential import Outcome, rounding_slips, run_driver
from support.js_tokenizers import definition

MODULUS = 1000003


@dataclass(frozen=True)
class Call:
    state: Any
    questions: Any
    options: Any = field(default_factory=dict)
    method: str = "decide"
    plain: bool = False
    """Whether the arguments arrive as plain objects from `JSON.parse`, in place of Maps from `parseJson`."""
    outputs: list[dict[str, Any]] | None = None
    """What the graph returns for each sequence, in place of the fake model's numbers."""


def make_meta(tokenizer: Any, **overrides: Any) -> dict[str, Any]:
    return {
        "max_len": 128,
        "head_max_len": 56,
        "option_layout": "sequential",
        "row_len": 256,
        "special_tokens": {
            **{name: getattr(tokenizer, f"{name}_token_id") for name in ["cls", "sep", "mask", "pad"]},
            "mask_text": tokenizer.mask_token,
        },
        "clean_up_tokenization_spaces": tokenizer.clean_up_tokenization_spaces,
        "temperature": [1.6369, 1.2514, 1.9834],
        "temperature_by_options": {"choice:2": 1.9, "choice:6-10": 1.1, "choice:11+": 0.5, "score:3-5": 4.2},
        "binning_map": {},
        **overrides,
    }


def fake_model(sequence: dict[str, Any]) -> tuple[list[float], list[float]]:
    """Logits and act logits that depend on all of a sequence. One sequence in eight is full of ties."""
    digest = sequence["qtype"] + 1
    for token, position, option in zip(sequence["tokens"], sequence["positions"], sequence["option_ids"], strict=True):
        digest = (digest * 31 + token + position * 7 + option * 13) % MODULUS
    levels = 2 if digest % 8 == 0 else 2001
    values = [digest * (salt + 3) ** 2 % MODULUS % levels / 256 - 4 for salt in [0, 1, *sequence["markers"]]]
    return values[2:], values[:2]


class FakeAgent(Agent):  # type: ignore[misc]
    """The real agent, less its checkpoint. `sequences` records what reaches the model."""

    def __init__(self, tokenizer: Any, meta: dict[str, Any]) -> None:
        self.tok = tokenizer
        self.cfg = meta
        self.parallel_options = meta["option_layout"] == "parallel"
        self.temperature = meta["temperature"]
        self.temperature_by_options = meta["temperature_by_options"]
        self.binning_map = meta["binning_map"]
        self.sequences: list[dict[str, Any]] = []

    def _forward(self, batch: dict[str, Any]) -> tuple[Any, Any]:
        logits = np.full(batch["marker_pos"].shape, -1e4, dtype=np.float32)
        act_logits = []
        for row, length in enumerate(batch["attention_mask"].sum(1).tolist()):
            parallel = self.parallel_options
            sequence = {
                "tokens": batch["input_ids"][row, :length].tolist(),
                "positions": batch["position_ids"][row, :length].tolist() if parallel else list(range(length)),
                "option_ids": batch["option_ids"][row, :length].tolist() if parallel else [0] * length,
                "markers": batch["marker_pos"][row][batch["marker_mask"][row]].tolist(),
                "qtype": int(batch["qtype"][row]),
            }
            self.sequences.append(sequence)
            own, act = fake_model(sequence)
            logits[row, : len(own)] = own
            act_logits.append(act)
        return logits, torch.softmax(torch.tensor(act_logits), -1).numpy()

    def answer(self, call: Call) -> Any:
        """The result as JSON would carry it, or None when laya refuses the call."""
        self.sequences = []
        options = dict(call.options)
        threshold = options.pop("minConfidence", None)
        try:
            if call.method == "decideLong":
                with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                    result = self.predict_long(call.state, call.questions, **options)
                apply_confidence_gate([result], None if threshold is None else check_min_confidence(threshold))
            else:
                result = self.predict(call.state, call.questions, min_confidence=threshold)
        except (TypeError, ValueError):
            return None
        return json.loads(json.dumps(result))


def run_library(calls: Sequence[Call], tokenizer: Any, meta: dict[str, Any], target: str = "web") -> list[Outcome]:
    cases = [
        {
            "method": call.method,
            "args": json.dumps([call.state, call.questions, call.options]),
            "plain": call.plain,
            "outputs": call.outputs,
        }
        for call in calls
    ]
    return run_driver("decision", cases, tokenizer=definition(tokenizer), meta=meta, target=target)


def assert_same(calls: Sequence[Call], tokenizer: Any, meta: dict[str, Any], target: str = "web") -> list[Any]:
    """Asserts equal refusals, model inputs and results. Returns laya's results, with None for each refusal."""
    agent = FakeAgent(tokenizer, meta)
    results, slips = [], []
    for call, outcome in zip(calls, run_library(calls, tokenizer, meta, target), strict=True):
        expected = agent.answer(call)
        results.append(expected)
        assert outcome.code == ("input" if expected is None else None), (call, outcome.message)
        if expected is not None:
            assert [sequence for run in outcome.value["runs"] for sequence in run] == agent.sequences, call
            slips += rounding_slips(outcome.value["returned"], expected)
    assert sum(slips) <= 1 + len(slips) // 1000
    return results
