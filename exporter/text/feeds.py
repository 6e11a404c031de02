"""Encoded texts to graph inputs. The browser library does the same in JavaScript."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tabship.exporter.families.protocol import Arrays
from tabship.exporter.text.encoding import Encoded
from tabship.exporter.text.meta import Pooling, TextMeta


class _HasIds(Protocol):
    @property
    def ids(self) -> list[int]: ...


Item = TypeVar("Item", bound=_HasIds)


def groups(items: Sequence[Item], fits: Callable[[list[int]], bool]) -> Iterator[list[Item]]:
    """Runs of neighbours whose lengths fit together."""
    group: list[Item] = []
    for item in items:
        if group and not fits([len(member.ids) for member in (*group, item)]):
            yield group
            group = []
        group.append(item)
    yield group


def table(rows: Sequence[Sequence[int]], dtype: DTypeLike, fill: int = 0, min_width: int = 1) -> NDArray[Any]:
    padded = np.full((len(rows), max(min_width, *map(len, rows))), fill, dtype)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded


def pooling_weights(pooling: Pooling, count: int, unpooled: int) -> NDArray[np.float64]:
    """What each of a text's `count` tokens adds to its vector. The first `unpooled` add nothing."""
    places = np.arange(1.0, count + 1)
    pooled = places > unpooled
    weights = {
        "cls": places == 1,
        "lasttoken": places == count,
        "mean": 1 / max(pooled.sum(), 1),
        "mean_sqrt_len_tokens": max(pooled.sum(), 1) ** -0.5,
        "weightedmean": places / max(places[pooled].sum(), 1),
    }
    return np.asarray(weights[pooling] * pooled, np.float64)


def _positions(ids: list[int], unplaced_id: int | None) -> list[int]:
    if unplaced_id is None:
        return list(range(len(ids)))
    counted = itertools.count(unplaced_id + 1)
    return [id_ if id_ == unplaced_id else next(counted) for id_ in ids]


def _packed(texts: Sequence[Encoded], meta: TextMeta) -> Iterator[Arrays]:
    for row in groups(texts, lambda lengths: sum(lengths) <= meta.row_len):
        per_token = {
            "input_ids": [text.ids for text in row],
            "position_ids": [_positions(text.ids, meta.unplaced_id) for text in row],
            "segment_ids": [[segment] * len(text.ids) for segment, text in enumerate(row)],
        }
        if meta.token_types:
            per_token["token_type_ids"] = [text.types for text in row]
        feeds: dict[str, NDArray[Any]] = {
            name: np.concatenate(parts, dtype=np.int32)[None] for name, parts in per_token.items()
        }
        if meta.rotary:
            feeds["rotary_positions"] = feeds["position_ids"].astype(np.int64)
        if meta.pooling:
            weights = np.concatenate([pooling_weights(meta.pooling, len(text.ids), meta.unpooled) for text in row])
            feeds["pooling"] = (weights * (feeds["segment_ids"] == np.arange(len(row))[:, None])).astype(np.float32)
        yield feeds


def _padded(texts: Sequence[Encoded], meta: TextMeta) -> Iterator[Arrays]:
    for batch in groups(texts, lambda lengths: len(lengths) * max(lengths) <= meta.row_len):
        feeds = {
            "input_ids": table([text.ids for text in batch], np.int64, meta.pad_id),
            "attention_mask": table([[1] * len(text.ids) for text in batch], np.int64),
        }
        if meta.token_types:
            feeds["token_type_ids"] = table([text.types for text in batch], np.int64)
        if meta.pooling_mask:
            feeds["pooling_mask"] = feeds["attention_mask"].copy()
            feeds["pooling_mask"][:, : meta.unpooled] = 0
        yield feeds


def feeds_for(texts: Sequence[Encoded], meta: TextMeta) -> Iterator[Arrays]:
    """The inputs of each run. Their outputs' rows, end to end, are in the order of `texts`."""
    return _packed(texts, meta) if meta.feeds == "packed" else _padded(texts, meta)


def by_text(output: NDArray[Any], feeds: Arrays) -> list[NDArray[Any]]:
    """A run's output: for each text, its row, or the rows of its tokens."""
    if output.ndim == 2:
        return list(output)
    if "attention_mask" in feeds:
        return [rows[: real.sum()] for rows, real in zip(output, feeds["attention_mask"], strict=True)]
    return np.split(output[0], np.flatnonzero(np.diff(feeds["segment_ids"][0])) + 1)
