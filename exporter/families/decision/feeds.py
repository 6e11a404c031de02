"""Encoded questions to graph inputs. The browser library does the same in JavaScript."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from tabship.core.names import Target
from tabship.exporter.families.decision.config import DecisionMeta
from tabship.exporter.families.protocol import Arrays
from tabship.exporter.text.feeds import groups, table

_PADDED_ROWS_PER_RUN = 4
_table = partial(table, min_width=2)


@dataclass(frozen=True)
class Sequence:
    """One question with its state."""

    ids: list[int]
    markers: list[int]
    qtype: int
    positions: list[int]
    option_ids: list[int] | None


def packed_feeds(questions: list[Sequence], meta: DecisionMeta) -> Iterator[Arrays]:
    for row in groups(questions, lambda lengths: sum(lengths) <= meta.row_len):
        starts = accumulate((len(q.ids) for q in row), initial=0)
        cls_index = list(accumulate((1 + len(q.markers) for q in row[:-1]), initial=0))
        per_token = {
            "input_ids": [q.ids for q in row],
            "position_ids": [q.positions for q in row],
            "segment_ids": [[segment] * len(q.ids) for segment, q in enumerate(row)],
            "qtype": [[q.qtype] * len(q.ids) for q in row],
        }
        if meta.option_layout == "parallel":
            per_token["option_ids"] = [q.option_ids or [] for q in row]
        feeds = {name: np.concatenate(parts, dtype=np.int32)[None] for name, parts in per_token.items()}
        read_rows = [start + offset for start, q in zip(starts, row, strict=False) for offset in (0, *q.markers)]
        marker_index = [range(cls + 1, cls + 1 + len(q.markers)) for cls, q in zip(cls_index, row, strict=True)]
        yield {
            **feeds,
            "rotary_positions": feeds["position_ids"].astype(np.int64),
            "read_rows": np.array(read_rows, np.int32),
            "cls_index": np.array(cls_index, np.int32),
            "marker_index": _table(marker_index, np.int32),
            "marker_mask": _table([[1] * len(q.markers) for q in row], np.float32),
        }


def padded_feeds(questions: list[Sequence], meta: DecisionMeta) -> Iterator[Arrays]:
    budget = _PADDED_ROWS_PER_RUN * meta.row_len
    for batch in groups(questions, lambda lengths: len(lengths) * max(lengths) <= budget):
        feeds = {
            "input_ids": _table([q.ids for q in batch], np.int64, meta.special_tokens.pad),
            "attention_mask": _table([[1] * len(q.ids) for q in batch], np.int64),
            "marker_pos": _table([q.markers for q in batch], np.int64),
            "marker_mask": _table([[1] * len(q.markers) for q in batch], np.bool_),
            "qtype": np.array([q.qtype for q in batch], np.int64),
        }
        if meta.option_layout == "parallel":
            feeds["position_ids"] = _table([q.positions for q in batch], np.int64)
            feeds["option_ids"] = _table([q.option_ids or [] for q in batch], np.int64)
        yield feeds


FEEDS: dict[Target, Callable[[list[Sequence], DecisionMeta], Iterator[Arrays]]] = {
    "web": packed_feeds,
    "portable": padded_feeds,
}
