"""Answering many cases with their runs of the graph taken together, since a product over few tokens is a slow one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.protocol import Answer, Arrays, RunGraph

_BATCH_TOKENS = 512
# An agent's first run is a few bytes, and each case that is begun has to be finished.
_BATCH_RUNS = 12


class _Postponed(Exception):
    def __init__(self, feeds: Arrays) -> None:
        self.feeds = feeds


def count_tokens(runs: Iterable[Arrays]) -> int:
    return sum(feeds["input_ids"].size for feeds in runs)


@dataclass
class _Attempt:
    """A family asks for one run at a time, so a case starts over whenever another of its runs has been made."""

    case: Case
    outputs: list[Arrays] = field(default_factory=list)
    wanted: Arrays = field(default_factory=dict)

    def resume(self, answerer: Callable[[RunGraph], Answer]) -> Outcome | None:
        """None if the case first needs a run of `wanted`."""
        known = deque(self.outputs)

        def run(feeds: Arrays) -> Arrays:
            if not known:
                raise _Postponed(feeds)
            return known.popleft()

        try:
            return answerer(run)(self.case)
        except _Postponed as postponed:
            self.wanted = postponed.feeds
            return None


def answer_in_batches(
    answerer: Callable[[RunGraph], Answer],
    cases: Iterable[Case],
    run_together: Callable[[Sequence[Arrays]], list[Arrays]],
) -> Iterator[tuple[Case, Outcome]]:
    """Cases are taken in order, only as a batch has room for them, and may finish in another order."""
    fresh, resumable, batch = map(_Attempt, cases), deque[_Attempt](), list[_Attempt]()
    while (attempt := resumable.popleft() if resumable else next(fresh, None)) or batch:
        if attempt and (outcome := attempt.resume(answerer)):
            yield attempt.case, outcome
            continue
        runs = [waiting.wanted for waiting in batch]
        if batch and (
            not attempt or len(batch) == _BATCH_RUNS or count_tokens([*runs, attempt.wanted]) > _BATCH_TOKENS
        ):
            for waiting, outputs in zip(batch, run_together(runs), strict=True):
                waiting.outputs.append(outputs)
            resumable.extend(batch)
            batch = []
        batch += [attempt] if attempt else []
