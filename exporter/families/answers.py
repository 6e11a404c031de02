"""An answer to a typed question, with laya's keys and rounding."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabship.exporter.families.questions import Question


def answer_to(question: Question, p: Sequence[float], confidence: float | None = None) -> dict[str, Any]:
    """`p` is in the caller's order. `confidence` is the top probability after any calibration."""
    top = round(max(p) if confidence is None else confidence, 4)
    if question.type == "noul":
        return {"type": "noul", "noul": round(p[1], 4), "confidence": round(max(p), 4), "answer_confidence": top}
    answer: dict[str, Any]
    if question.type == "choice":
        keys, answer = question.outcomes, {"choice": question.outcomes[int(np.argmax(p))]}
    else:
        keys = [str(level) for level in range(len(p))]
        expected_level = sum(level * share for level, share in enumerate(p))
        answer = {"score": round(expected_level, 4), "legend": dict(zip(keys, question.outcomes, strict=True))}
    entropy = -sum(share * math.log(share) for share in p if share > 0)
    return {
        "type": question.type,
        **answer,
        "probabilities": {key: round(share, 4) for key, share in zip(keys, p, strict=True)},
        "confidence": round(max(0.0, 1 - entropy / math.log(len(p))), 4) if len(p) > 1 else 1.0,
        "answer_confidence": top,
    }
