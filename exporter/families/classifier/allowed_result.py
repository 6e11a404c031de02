"""What a classification must be."""

from typing import Any

import numpy as np

from tabship.core.outcomes import Outcome
from tabship.exporter.families.allowed_result import Near, drift, top_changed


def allowed_classification(expected: Outcome, found: Outcome, labels: list[str]) -> dict[str, Any]:
    assert expected.result
    pairs = list(zip(expected.decisions, found.decisions, strict=True))
    scores, label = expected.result["scores"], expected.result["label"]
    are_probabilities = set(scores.values()) <= {p for exact, _ in pairs for p in exact.probabilities}
    room = max(
        drift(exact.probabilities, moved.probabilities) if are_probabilities else drift(exact.logits, moved.logits)
        for exact, moved in pairs
    )
    if isinstance(label, list):
        label = [moved.name for exact, moved in pairs if (exact.name in label) != top_changed(exact, moved)]
    elif top_changed(*pairs[0]):
        label = labels[np.argmax(found.decisions[0].probabilities)]
    return expected.result | {"label": label, "scores": {name: Near(score, room) for name, score in scores.items()}}


def allowed_ranking(expected: Outcome, found: Outcome) -> dict[str, Any]:
    """In the order of the logits that were found, which the comparison holds to PyTorch's."""
    assert expected.result
    scores = {entry["index"]: entry["score"] for entry in expected.result["ranking"]}
    rooms = [
        drift(exact.logits, moved.logits) for exact, moved in zip(expected.decisions, found.decisions, strict=True)
    ]
    order = sorted(range(len(rooms)), key=lambda index: -found.decisions[index].logits[0])
    return expected.result | {"ranking": [{"index": n, "score": Near(scores[n], rooms[n])} for n in order]}
