"""Filling a tool's arguments from the conversation, so that the call is valid or names what it lacks."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tabship.exporter.families.agent import extractors
from tabship.exporter.families.agent.schemas import Schema, accepts
from tabship.exporter.families.agent.tools import Tool

_TRUE_WORDS = ("turn on", "enable", "yes", "true", "activate", "on")
_FALSE_WORDS = ("turn off", "disable", "no", "false", "deactivate", "off")
_MESSAGE_NAMES = frozenset(
    "message subject title content body text note summary caption comment description label".split()  # noqa: SIM905
)
_EXTRACTOR_BY_NAME = {
    **dict.fromkeys(("path", "file", "filename", "filepath", "directory", "folder"), "path"),
    **dict.fromkeys(("url", "uri", "link"), "url"),
    **dict.fromkeys(("city", "location", "name", "person", "artist", "song", "album", "place"), "capitalised"),
    "recipient": "capitalised",
}
_EXTRACTOR_BY_FORMAT = {"quoted": "quoted", "path": "path", "url": "url", "uri": "url"}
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
    for name, schema in tool.parameters["properties"].items():
        required = name in tool.parameters["required"]
        search = _Search(tool, name, required, texts, point, call.found.values(), used_before)
        options = tool.alternatives(schema)
        found = next((candidate for option in options for candidate in search.valid(option)), None)
        if found:
            call.found[name] = found
        elif required and any(map(_allows_null, options)):
            # OpenAI's strict mode spells an optional argument as a required one that may be null.
            call.found[name] = Candidate(None, None, "schema")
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

    def valid(self, schema: Schema) -> Iterator[Candidate]:
        return (candidate for candidate in self._candidates(schema) if accepts(schema, candidate.value))

    def _candidates(self, schema: Schema) -> Iterable[Candidate]:
        if "enum" in schema:
            return self._members(schema["enum"])
        match schema["type"]:
            case "boolean":
                words = [*((word, True) for word in _TRUE_WORDS), *((word, False) for word in _FALSE_WORDS)]
                return self._queue(self._words(words, "boolean"))
            case "integer" | "number":
                return self._numbers()
            case "string":
                return self._strings(schema.get("format"))
            case "array":
                items = [item for item in self.tool.alternatives(schema.get("items", True)) if not _is_array(item)]
                return (found._replace(value=[found.value]) for item in items for found in self.valid(item))
        return ()

    def _queue(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """A match serves one argument of a call, and takes with it those that it holds, as `turn on` holds `on`."""
        taken = [found.span for found in self.taken if found.span and found.by not in ("pointer", "tail")]
        same = [found.span for found in self.taken]
        free = (found for found in candidates if found.span not in same and not _within(found.span, taken))
        return sorted(free, key=lambda found: _within(found.span, self.used_before))

    def _words(self, words: Iterable[tuple[str, Any]], by: str) -> Iterator[Candidate]:
        for word, value in words:
            yield from (Candidate(value, Span(0, *at), by) for at in extractors.find_word(word, self.texts[0]))

    def _members(self, members: list[Any]) -> Iterator[Candidate]:
        spelled = [(str(member), member) for member in members if type(member) in (str, int)]
        # In the order of the prompt, so that "5 km to miles" fills `from` before `to`.
        yield from self._queue(sorted(self._words(spelled, "enum"), key=_earliest_then_longest))
        if self.required and len(members) == 1:
            yield Candidate(members[0], None, "schema")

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
                number = float(found.value.replace(",", ""))
                yield found._replace(value=int(number) if number.is_integer() else number)

    def _strings(self, format: str | None) -> Iterator[Candidate]:
        if format in extractors.STRICT_FORMATS:
            yield from self._matches(format)
            return
        if format == "arithmetic" or "express" in self.name:
            yield from (found._replace(value=found.value.replace(" ", "")) for found in self._matches("arithmetic"))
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


def _earliest_then_longest(found: Candidate) -> tuple[int, int]:
    assert found.span
    return found.span.start, -found.span.end


def _within(span: Span | None, others: Iterable[Span]) -> bool:
    return any(span and o.source == span.source and o.start <= span.start and span.end <= o.end for o in others)
