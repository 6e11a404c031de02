"""Picking the next token. A seed gives the same tokens as in lib/families/chat/sampling.js."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tabship.exporter.families.chat.generation_rules import Logits
from tabship.exporter.families.chat.meta import Generation

# transformers looks no further for `top_h`.
_TOP_H_TOKENS = 100
_WORD = 2**32 - 1

Ids = NDArray[np.intp]
Odds = NDArray[np.float64]


def _random_number(seed: int, index: int) -> float:
    """From 0 up to 1: a counter through an integer hash, so that neighbouring seeds share nothing."""
    bits = (seed + (index + 1) * 0x9E3779B9) & _WORD
    bits = ((bits ^ bits >> 16) * 0x85EBCA6B) & _WORD
    bits = ((bits ^ bits >> 13) * 0xC2B2AE35) & _WORD
    return (bits ^ bits >> 16) / 2**32


def _likeliest(scores: Logits, count: int) -> list[int]:
    """Of equal ones, the lower id comes first."""
    ids = (
        np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        if count < len(scores)
        else np.arange(len(scores))
    )
    return [int(id_) for id_ in ids[np.argsort(-scores[ids], kind="stable")][:count]]


def _surprises(p: Odds) -> Odds:
    return np.asarray(-p * np.log(np.where(p > 0, p, 1)))


def _count_until(is_enough: NDArray[np.bool_]) -> int:
    return int(is_enough.argmax()) if is_enough.any() else len(is_enough)


def _odds(ids: Ids, scores: Odds, own: Generation) -> tuple[Ids, Odds]:
    """The likeliest first. Each setting means what it does in transformers, and they apply in the same order."""
    p = np.exp((scores - scores[0]) / own.temperature)

    def keep(some: slice | NDArray[np.bool_]) -> None:
        nonlocal ids, p
        ids, p = ids[some], p[some] / p[some].sum()

    keep(slice(None))
    if own.top_h:
        count = _count_until(np.cumsum(_surprises(p)) > own.top_h * _surprises(p).sum()) or 1
        keep(slice(min(count, own.top_k or count)))
    if own.top_p < 1:
        keep(slice(_count_until(np.cumsum(p) >= own.top_p) + 1))
    keep(p >= own.min_p * p[0])
    if own.typical_p < 1:
        with np.errstate(divide="ignore"):
            oddity = np.abs(-np.log(p) - _surprises(p).sum())
        order = np.argsort(oddity, kind="stable")
        keep(oddity <= oddity[order[min(_count_until(np.cumsum(p[order]) >= own.typical_p), len(p) - 1)]])
    if 0 < own.epsilon_cutoff < 1:
        keep(p >= min(own.epsilon_cutoff, p[0]))
    if 0 < (eta := own.eta_cutoff) < 1:
        keep(p >= min(eta, np.sqrt(eta) * np.exp(-_surprises(p).sum()), p[0]))
    return ids, p


@dataclass
class Sampler:
    settings: Generation
    """With the call's own in place of the checkpoint's."""
    seed: int
    _draws: int = 0

    def sample(self, scores: Logits, is_allowed: Callable[[int], bool] = lambda _: True) -> int | None:
        """None if no token is allowed."""
        own = self.settings
        count = (_TOP_H_TOKENS if own.top_h else own.top_k or len(scores)) if own.do_sample else 1
        if not (ids := [*filter(is_allowed, _likeliest(scores, count))]):
            # Asking about a token costs far more than ranking it, so the search ends at the first that will do.
            return next(filter(is_allowed, _likeliest(scores, len(scores))), None)
        if len(ids) == 1:
            return ids[0]
        left, p = _odds(np.array(ids), scores[ids].astype(np.float64), own)
        if len(left) == 1:
            return int(left[0])
        drawn = _random_number(self.seed, self._draws)
        self._draws += 1
        return int(left[(np.cumsum(p) > drawn).argmax()])
