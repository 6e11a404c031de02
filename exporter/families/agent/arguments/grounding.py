"""Filling a tool's arguments from the conversation, so that the call is valid or names what it lacks."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tabship.exporter.families.agent.arguments import extractors
from tabship.exporter.families.agent.arguments.filling import Candidate, Filled, Filler, Span, Taken
from tabship.exporter.families.agent.tools.argument_slots import MAX_DIGITS, Slot, exactly
from tabship.exporter.families.agent.tools.definitions import Tool
from tabship.exporter.families.agent.tools.schema_validation import Schema, accepts, is_number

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
# Other names for what the extractors find. Most are pydantic's.
_FORMAT_ALIASES = {
    **dict.fromkeys(("file-path", "directory-path"), "path"),
    **dict.fromkeys(("idn-email", "name-email"), "email"),
    **dict.fromkeys(("iri", "uri-reference", "iri-reference"), "uri"),
    "idn-hostname": "hostname",
    "ipvanyaddress": "ip",
}
_CAMEL_HUMP = re.compile("(?<=[a-z0-9])(?=[A-Z])")
# What stands between two items of a list, with any quotation marks of theirs.
_BETWEEN_ITEMS = re.compile("[\"”'’]?(?:,? and |,? or |, ?)[\"“'‘]?")
_PLAIN_WORDS = ("please", "Please", "to", "the")


@dataclass
class Call:
    arguments: dict[str, Any] = field(default_factory=dict)
    found: dict[str, Candidate] = field(default_factory=dict)
    """By label, such as `trip.stops.0.city`."""
    missing: list[str] = field(default_factory=list)

    @property
    def spans(self) -> list[Span]:
        return [candidate.span for candidate in self.found.values() if candidate.span]


Point = Callable[[str], Span | None]
"""The pointer head's span for an argument, or None if it has no row for that name."""


def ground(tool: Tool, texts: Sequence[str], point: Point, used_before: Collection[Span] = ()) -> Call:
    """`texts` are the prompt and the results so far. Matches that earlier steps used are tried last."""

    def fill(unpointed: Collection[str], reserved: Taken | None) -> Filled:
        """What the call can do without takes nothing of `reserved`, and nothing at all if that is None."""

        def find(slot: Slot, vital: bool, taken: Taken) -> Candidate | None:
            if not vital:
                if reserved is None:
                    return None
                taken = [*taken, *reserved]
            pointed = [*unpointed, *(other.name for other, found in taken if found.by == "pointer")]
            pointer = None if slot.name in pointed else point
            search = _Search(tool.flat, slot.name, vital, texts, pointer, [found for _, found in taken], used_before)
            return next((c for c in search.for_slot(slot) if accepts(slot.schema, c.value, tool.parameters)), None)

        return Filler(tool.parameters, find).fill(tool.shape)

    reserved: Taken = ()
    filled = fill((), reserved)
    # An optional argument may have taken what a later one needs.
    if not tool.flat and (filled.missing or any(found.by == "tail" for _, found in filled.found)):
        reserved = [(slot, found) for slot, found in fill((), None).found if found.by != "tail"]
        filled = max(filled, fill((), reserved), key=lambda attempt: attempt.evidence)
    # The head has one span for a name. Fields that share one, as two cities do, go by the order of the text instead.
    uses = Counter(slot.name for slot, found in filled.found if found.span)
    if shared := [slot.name for slot, found in filled.found if found.by == "pointer" and uses[slot.name] > 1]:
        filled = max(fill(shared, reserved), filled, key=lambda attempt: attempt.evidence)
    return Call(next(iter(filled.value), {}), {slot.label: found for slot, found in filled.found}, filled.missing)


@dataclass(frozen=True)
class _Search:
    """The candidates for one slot, best first."""

    flat: bool
    name: str
    vital: bool
    """Whether the call cannot do without it."""
    texts: Sequence[str]
    point: Point | None
    taken: Collection[Candidate]
    used_before: Collection[Span]

    def for_slot(self, slot: Slot) -> Iterator[Candidate]:
        yield from self._scalars(slot.scalars, slot.needed and not slot.lists)
        for items in slot.lists:
            firsts = self._scalars(items, slot.needed)
            if self.flat:
                yield from (first._replace(value=[first.value]) for first in firsts)
            else:
                yield from self._runs(firsts, items)

    def _scalars(self, options: Sequence[Schema], needed: bool) -> Iterator[Candidate]:
        members = [member for option in options for member in option.get("enum", [])]
        typed = [option for option in options if "enum" not in option]
        types = [option["type"] for option in typed]
        yield from self._members(members)
        if "boolean" in types or any(isinstance(member, bool) for member in members):
            yield from self._queue(self._words((*_BOOLEAN_WORDS, *[_BARE_ON] * self.vital), "boolean"))
        if "integer" in types or "number" in types or any(map(is_number, members)):
            yield from self._numbers()
        strings = [option for option in typed if option["type"] == "string"]
        for format in dict.fromkeys(option.get("format") for option in strings):
            yield from self._strings(format, [option for option in strings if option.get("format") == format])
        if needed and len(members) == 1 and not typed and isinstance(members[0], str | int | float):
            yield from (Candidate(value, None, "schema") for value in exactly(members[0]))

    def _runs(self, firsts: Iterable[Candidate], items: Sequence[Schema]) -> Iterator[Candidate]:
        """The items that the text lists from each first one on, as in "4, 5 and 6", and then ever fewer of them."""

        def fits(found: Candidate) -> bool:
            return any(accepts(item, found.value, {}) for item in items)

        unpointed = filter(fits, replace(self, point=None)._scalars(items, False))
        others = sorted(((c.span, c.value) for c in unpointed if c.span), key=lambda other: other[0].start)
        for first in filter(fits, firsts):
            runs = [first._replace(value=[first.value])]
            for span, value in others:
                so_far = runs[-1].span
                if not so_far or span.source != so_far.source or span.start <= so_far.end:
                    continue
                if _BETWEEN_ITEMS.fullmatch(self.texts[span.source], so_far.end, span.start):
                    runs.append(Candidate([*runs[-1].value, value], so_far._replace(end=span.end), first.by))
            yield from reversed(runs)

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

        spellings = [(member, member) for member in members if isinstance(member, str)]
        if not self.flat:
            spellings += [
                (spaced, m)
                for m, _ in spellings
                if (spaced := re.sub("(?<=[A-Za-z0-9])[_-](?=[A-Za-z0-9])", " ", m)) != m
            ]
        named = self._words(spellings, "enum")
        # In the order of the prompt, so that "5 km to miles" fills `from` before `to`.
        return self._queue(sorted(named, key=rank))

    def _matches(self, kind: str) -> list[Candidate]:
        # A result is full of stray numbers and names, which only an argument that cannot do without may take.
        texts = self.texts if self.vital else self.texts[:1]
        spans = (Span(source, *at) for source, text in enumerate(texts) for at in extractors.find(kind, text))
        return self._queue(self._text_at(span, kind) for span in spans)

    def _text_at(self, span: Span, by: str) -> Candidate:
        return Candidate(self.texts[span.source][span.start : span.end], span, by)

    def _numbers(self) -> Iterator[Candidate]:
        wholes = [
            Span(source, *at)
            for source, text in enumerate(() if self.flat else self.texts)
            for at in extractors.find("compound", text)
        ]
        matches = self._matches("number")
        # Digits of a date or an address are seldom a number, so only what cannot do without takes them, and last.
        parts = [found for found in matches if _within(found.span, wholes)]
        for found in [found for found in matches if found not in parts] + parts * self.vital:
            if sum(map(str.isdigit, found.value)) <= MAX_DIGITS:
                yield found._replace(value=exactly(float(found.value.replace(",", "")))[0])

    def _strings(self, format: str | None, options: Sequence[Schema]) -> Iterator[Candidate]:
        format = format if self.flat else _FORMAT_ALIASES.get(format or "", format)
        if format in extractors.STRICT_FORMATS or (format in extractors.FURTHER_FORMATS and not self.flat):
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
        name = self.name if self.flat else _CAMEL_HUMP.sub("_", self.name)
        by_name = _EXTRACTOR_BY_NAME.get(name.lower().rpartition("_")[2])
        by_pattern = "word" if not self.flat and all(map(_is_code, options)) else None
        for kind in filter(None, (by_format, by_name, "quoted", by_pattern)):
            yield from self._matches(kind)
        if self.vital and by_format not in ("path", "url"):
            yield from self._queue(self._text_at(Span(0, *at), "tail") for at in extractors.find_tail(self.texts[0]))

    def _pointed(self, one_word: bool) -> Iterator[Candidate]:
        if not self.point or not (span := self.point(self.name)):
            return
        text = self.texts[span.source]
        found = self._text_at(Span(span.source, *extractors.trimmed(text, span.start, span.end)), "pointer")
        quotations = (text[start:end] for start, end in extractors.find("quoted", text))
        unquoted_message = self.name in _MESSAGE_NAMES and found.value not in quotations
        if found.value and not unquoted_message and not (one_word and " " in found.value):
            yield found


def _is_code(schema: Schema) -> bool:
    """Whether its pattern tells a value from the words around it, as that of a ticket's number does."""
    return "pattern" in schema and not any(accepts({"pattern": schema["pattern"]}, word, {}) for word in _PLAIN_WORDS)


def _within(span: Span | None, others: Iterable[Span]) -> bool:
    return any(span and o.source == span.source and o.start <= span.start and span.end <= o.end for o in others)
