"""From tokens' labels to entities, as transformers' pipeline groups them with `aggregation_strategy="simple"`.

A token's decision has its window, its start and its end as `offsets`.
"""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from tabship.core.outcomes import Decision

OUTSIDE = "O"
Entity = dict[str, Any]


def kind_of(label: str) -> str:
    return label[2:] if label.startswith(("B-", "I-")) else label


def _groups(tokens: Sequence[Decision], labels: Sequence[str]) -> Iterator[tuple[str, list[Decision]]]:
    first, group = "", list[Decision]()
    for token in tokens:
        label = labels[int(np.argmax(token.probabilities))]
        if group and (
            label.startswith("B-") or kind_of(label) != kind_of(first) or token.offsets[0] != group[0].offsets[0]
        ):
            yield first, group
            group = []
        first = first if group else label
        group.append(token)
    if group:
        yield first, group


def _without_overlaps(entities: list[Entity]) -> list[Entity]:
    """Of two that windows found in one place, the longer stays, or else the likelier."""
    kept: list[Entity] = []
    for entity in sorted(entities, key=lambda entity: entity["start"]):
        if kept and entity["start"] < kept[-1]["end"]:
            kept[-1] = max(kept[-1], entity, key=lambda each: (each["end"] - each["start"], each["score"]))
        else:
            kept.append(entity)
    return kept


def entities_in(
    tokens: Sequence[Decision], labels: Sequence[str], word_of: Callable[[list[Decision]], str]
) -> list[Entity]:
    entities = [
        {
            "entity_group": name,
            "score": fmean(max(token.probabilities) for token in group),
            "word": word_of(group),
            "start": group[0].offsets[1],
            "end": group[-1].offsets[2],
        }
        for label, group in _groups(tokens, labels)
        if (name := label.split("-", 1)[-1]) != OUTSIDE
    ]
    return _without_overlaps(entities) if tokens and tokens[-1].offsets[0] else entities
