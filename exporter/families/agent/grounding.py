"""Filling a tool's arguments from the conversation, so that the call is valid or names what it lacks."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tabship.exporter.families.agent import extractors
from tabship.exporter.families.agent.schemas import Schema, accepts, is_number
from tabship.exporter.families.agent.tools import Tool

_BOOLEAN_WORDS = (
    *((word, True) for word in ("turn on", "enable", "yes", "true", "activate")),
    *((word, False) for word in ("turn off", "disable", "no", "false", "deactivate", "off")),
)
# Mostly a preposition, so it comes last, and sets no optional flag: "delete it on my laptop" must not mean `force`.
_BARE_ON = ("on", True)
_MESSAGE_NAMES = frozenset(
    "message subject title content body text note summary caption comment description label".split()  # noqa: SIM905
)
_EXTRACTOR_BY_NAME = {
    **dict.fromkeys(("path", "file", "filename", "filepath", "directory", "folder"), "path"),
    **dict.fromkeys(("url", "uri", "link"), "url"),
    **dict.fromkeys(("city", "location", "name", "person", "artist", "song", "album", "place"), "capitalised"),
    "recipient": "capitalised",
}
_EXTRACTOR_BY_FORMAT = {"quoted": "quoted", "path": "path", "url": "url"}
# A URI must have one, and people leave it out.
_SCHEME = re.compile("https?://")
# Beyond this, a double would change the number.
_MAX_DIGITS = 15


class Span(NamedTuple):
    source: int
    """0 is the prompt, and n the result of step n."""
    start: int
    end: int


class Candidate(NamedTuple):
    value: Any
    span: Span | None
    by: str
    """What found it: the pointer head, or an extractor."""


@dataclass
class Call:
    found: dict[str, Candidate] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: candidate.value for name, candidate in self.found.items()}

    @property
    def spans(self) -> list[Span]:
        return [candidate.span for candidate in self.found.values() if candidate.span]


Point = Callable[[str], Span | None]
"""The pointer head's span for an argument, or None if it has no row for that name."""


def ground(tool: Tool, texts: Sequence[str], point: Point, used_before: Collection[Span] = ()) -> Call:
    """`texts` are the prompt and the results so far. Matches that earlier steps used are tried last."""
    call = Call()
    for name in tool.args:
        schema, required = tool.parameters["properties"][name], name in tool.parameters["required"]
        options = tool.alternatives(schema)
        # OpenAI's strict mode spells an optional argument as a required one that may be null.
        nullable = any(map(_allows_null, options)) and accepts(schema, None, tool.parameters)
        search = _Search(tool, name, required and not nullable, texts, point, call.found.values(), used_before)
        found = next((c for c in search.candidates(options) if accepts(schema, c.value, tool.parameters)), None)
        if found or (required and nullable):
            call.found[name] = found or Candidate(None, None, "schema")
        elif required:
            call.missing.append(name)
    return call


def _allows_null(option: Schema) -> bool:
    return None in option["enum"] if "enum" in option else option["type"] == "null"


@dataclass(frozen=True)
class _Search:
    """The candidates for one argument, best first."""

    tool: Tool
    name: str
    required: bool
    texts: Sequence[str]
    point: Point
    taken: Collection[Candidate]
    used_before: Collection[Span]

    def candidates(self, options: Sequence[Schema]) -> Iterator[Candidate]:
        members = [member for option in options for member in option.get("enum", [])]
        typed = [option for option in options if "enum" not in option]
        types = [option["type"] for option in typed]
        yield from self._members(members)
        if "boolean" in types or any(isinstance(member, bool) for member in members):
            yield from self._queue(self._words((*_BOOLEAN_WORDS, *[_BARE_ON] * self.required), "boolean"))
        if "integer" in types or "number" in types or any(map(is_number, members)):
            yield from self._numbers()
        for format in dict.fromkeys(option.get("format") for option in typed if option["type"] == "string"):
            yield from self._strings(format)
        for option in filter(_is_array, typed):
            items = [item for item in self.tool.alternatives(option.get("items", True)) if not _is_array(item)]
            yield from (found._replace(value=[found.value]) for found in self.candidates(items))
        if self.required and len(members) == 1 and not typed and _is_exact(members[0]):
            yield Candidate(_whole(members[0]) if is_number(members[0]) else members[0], None, "schema")

    def _queue(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """A match serves one argument of a call, and takes with it those that it holds, as `turn on` holds `on`."""
        taken = [found.span for found in self.taken if found.span and found.by not in ("pointer", "tail")]
        same = [found.span for found in self.taken]
        free = (found for found in candidates if found.span not in same and not _within(found.span, taken))
        return sorted(free, key=lambda found: _within(found.span, self.used_before))

    def _words(self, words: Iterable[tuple[str, Any]], by: str) -> Iterator[Candidate]:
        for word, value in words:
            yield from (Candidate(value, Span(0, *at), by) for at in extractors.find_word(word, self.texts[0]))

    def _members(self, members: list[Any]) -> list[Candidate]:
        def rank(found: Candidate) -> tuple[int, int, bool]:
            assert found.span
            _, start, end = found.span
            return start, -end, found.value != self.texts[0][start:end]

        named = self._words(((member, member) for member in members if isinstance(member, str)), "enum")
        # In the order of the prompt, so that "5 km to miles" fills `from` before `to`.
        return self._queue(sorted(named, key=rank))

    def _matches(self, kind: str) -> list[Candidate]:
        # A result is full of stray numbers and names, which only an argument that cannot do without may take.
        texts = self.texts if self.required else self.texts[:1]
        spans = (Span(source, *at) for source, text in enumerate(texts) for at in extractors.find(kind, text))
        return self._queue(self._text_at(span, kind) for span in spans)

    def _text_at(self, span: Span, by: str) -> Candidate:
        return Candidate(self.texts[span.source][span.start : span.end], span, by)

    def _numbers(self) -> Iterator[Candidate]:
        for found in self._matches("number"):
            if sum(map(str.isdigit, found.value)) <= _MAX_DIGITS:
                yield found._replace(value=_whole(float(found.value.replace(",", ""))))

    def _strings(self, format: str | None) -> Iterator[Candidate]:
        if format in extractors.STRICT_FORMATS:
            yield from self._matches(format)
            return
        if format == "uri":
            for found in self._matches("url"):
                yield found if _SCHEME.match(found.value) else found._replace(value=f"https://{found.value}")
            return
        if format == "arithmetic" or "express" in self.name:
            yield from (found._replace(value=re.sub("[ ,]", "", found.value)) for found in self._matches("arithmetic"))
            if format == "arithmetic":
                return
        by_format = _EXTRACTOR_BY_FORMAT.get(format or "")
        if by_format == "url":
            yield from self._matches("url")
        yield from self._pointed(one_word=by_format == "url")
        by_name = _EXTRACTOR_BY_NAME.get(self.name.lower().rpartition("_")[2])
        for kind in filter(None, (by_format, by_name, "quoted")):
            yield from self._matches(kind)
        if self.required and by_format not in ("path", "url"):
            yield from self._queue(self._text_at(Span(0, *at), "tail") for at in extractors.find_tail(self.texts[0]))

    def _pointed(self, one_word: bool) -> Iterator[Candidate]:
        if not (span := self.point(self.name)):
            return
        text = self.texts[span.source]
        found = self._text_at(Span(span.source, *extractors.trimmed(text, span.start, span.end)), "pointer")
        quotations = (text[start:end] for start, end in extractors.find("quoted", text))
        unquoted_message = self.name in _MESSAGE_NAMES and found.value not in quotations
        if found.value and not unquoted_message and not (one_word and " " in found.value):
            yield found


def _is_array(schema: Schema) -> bool:
    return schema.get("type") == "array"


def _is_exact(member: Any) -> bool:
    """Whether it is a scalar that JavaScript holds unchanged."""
    return isinstance(member, str | bool) or (is_number(member) and abs(member) < 10**_MAX_DIGITS)


def _whole(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def _within(span: Span | None, others: Iterable[Span]) -> bool:
    return any(span and o.source == span.source and o.start <= span.start and span.end <= o.end for o in others)
