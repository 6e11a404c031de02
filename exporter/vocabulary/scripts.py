"""The characters that some scripts cover, as `meta.json` lists them, and the flag for any other text."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Self

import regex
from pydantic import BaseModel

from tabship.core.errors import InputError
from tabship.core.outcomes import OTHER_SCRIPTS, Case, Outcome
from tabship.exporter.families.protocol import Answer
from tabship.settings.kinds import Names

# Digits, punctuation, combining marks and emoji, with the places that are set aside for emoji to come.
_ALWAYS = r"\p{Script=Common}\p{Script=Inherited}\p{Extended_Pictographic}"


@cache
def _all_characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))


def _class_of(name: str) -> str:
    source = rf"\p{{Script={name}}}"
    try:
        if name.isidentifier() and regex.compile(source):
            return source
    except regex.error:
        pass
    raise InputError(
        f"--scripts has {name!r:.40}, which is no Unicode script. Name some such as latin, cyrillic, greek, arabic, "
        "devanagari or hangul. Chinese is han, and Japanese is han,hiragana,katakana."
    )


class Scripts(BaseModel):
    names: list[str]
    edges: list[int]
    """The code points at which the covered ranges begin and end, in turn. So no reader's own Unicode has a say."""

    @classmethod
    def named(cls, given: Names | None) -> Self | None:
        if given is None:
            return None
        names = sorted({name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)})
        pattern = regex.compile(f"[{''.join(map(_class_of, names or ['']))}{_ALWAYS}]+")
        return cls(names=names, edges=[edge for run in pattern.finditer(_all_characters()) for edge in run.span()])

    def characters(self) -> Iterator[str]:
        for start, end in zip(self.edges[::2], self.edges[1::2], strict=True):
            yield from map(chr, range(start, end))

    def covers(self, value: Any) -> bool:
        """Of a text, or of every text in some JSON."""
        if isinstance(value, str):
            return all(bisect_right(self.edges, ord(character)) % 2 for character in set(value))
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return all(map(self.covers, parts)) if isinstance(parts, list | tuple) else True


def flagging(
    answer: Answer, scripts: Scripts | None, read: Callable[[Case], object] = lambda case: [case.state, case.questions]
) -> Answer:
    """With `usage` saying whether what the model reads of a case has other text."""

    def flagged(case: Case) -> Outcome:
        outcome = answer(case)
        if scripts and outcome.result:
            outcome.result["usage"][OTHER_SCRIPTS] = not scripts.covers(read(case))
        return outcome

    return flagged
