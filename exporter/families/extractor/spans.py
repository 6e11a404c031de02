"""The best span, as transformers 4's pipeline finds it with `handle_impossible_answer=True`.

A window has two decisions, among its tokens, of the answer's start and its end. Their `offsets` are where each token's
word starts or ends. A model that `has_null` has one more option before those, for no answer.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tabship.core.outcomes import Decision

MAX_ANSWER_TOKENS = 15
_CANDIDATES_IN_A_WINDOW = 12


def _candidates(start: Decision, end: Decision, has_null: bool, longest: int) -> Iterator[tuple[float, int, int]]:
    starts, ends = start.probabilities[has_null:], end.probabilities[has_null:]
    longest = min(longest, len(starts) or 1)
    firsts, lengths = np.divmod(np.arange(len(starts) * longest), longest)
    firsts, lasts = (places[firsts + lengths < len(ends)] for places in (firsts, firsts + lengths))
    scores = np.take(starts, firsts) * np.take(ends, lasts)
    for best in np.argsort(-scores, kind="stable")[:_CANDIDATES_IN_A_WINDOW]:
        yield float(scores[best]), start.offsets[firsts[best]], end.offsets[lasts[best]]


def best_answer(
    context: str,
    decisions: Sequence[Decision],
    has_null: bool,
    allow_no_answer: bool = True,
    longest: int = MAX_ANSWER_TOKENS,
) -> dict[str, Any]:
    """Spans with the same text add up, whatever their case, and the first one found stands for them."""
    windows = list(zip(decisions[::2], decisions[1::2], strict=True))
    answers: dict[str, dict[str, Any]] = {}
    for score, start, end in (candidate for window in windows for candidate in _candidates(*window, has_null, longest)):
        text = context[start:end]
        answers.setdefault(text.lower(), {"answer": text, "score": 0.0, "start": start, "end": end})["score"] += score
    null = (
        min(start.probabilities[0] * end.probabilities[0] for start, end in windows)
        if has_null and allow_no_answer
        else 0.0
    )
    return max([*answers.values(), {"answer": "", "score": null, "start": 0, "end": 0}], key=lambda each: each["score"])
