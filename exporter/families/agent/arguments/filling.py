"""Putting what is found for each slot together, into arguments that are valid or name what they lack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tabship.exporter.families.agent.tools.argument_slots import Form, Slot
from tabship.exporter.families.agent.tools.schema_validation import Schema, accepts, same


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


Taken = Sequence[tuple[Slot, Candidate]]
Find = Callable[[Slot, bool, Taken], Candidate | None]
"""A valid scalar or list of scalars, given whether the call cannot do without it, and what is taken already."""


@dataclass
class Filled:
    value: list[Any] = field(default_factory=list)
    """Empty if there is none."""
    found: list[tuple[Slot, Candidate]] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    @property
    def has_text(self) -> bool:
        """Whether any of it came from the text. An item or an optional object with none would be invented."""
        return any(candidate.span for _, candidate in self.found)

    @property
    def evidence(self) -> tuple[bool, int, int, int]:
        """How well the text bears out a form. A named member counts most, since that is how a union is told apart."""
        finders = [candidate.by for _, candidate in self.found if candidate.span]
        return not self.missing, finders.count("enum"), len(finders) - finders.count("tail"), len(finders)


@dataclass(frozen=True)
class Filler:
    root: Schema
    find: Find

    def fill(self, slot: Slot, vital: bool = True, taken: Taken = ()) -> Filled:
        """`vital` is false within an object that the call can do without."""
        vital = vital and slot.needed
        if candidate := self.find(slot, vital, taken):
            return Filled([candidate.value], [(slot, candidate)])
        best = self._best_form(slot, vital, taken)
        if best and (slot.needed or (not best.missing and best.has_text)):
            return best
        if slot.required and slot.fallback:
            return Filled(slot.fallback, [(slot, Candidate(slot.fallback[0], None, "schema"))])
        return Filled(missing=[slot.label] * slot.required)

    def _best_form(self, slot: Slot, vital: bool, taken: Taken) -> Filled | None:
        tried = [self._fill_form(slot, form, vital, taken) for form in slot.forms]
        if not tried:
            return None
        best = max(tried, key=lambda filled: filled.evidence)
        # Forms that fit equally well may differ in a constant, such as "create" or "delete". That is never guessed.
        rivals = [pair for filled in tried if filled.evidence == best.evidence for pair in filled.found]
        disputed = [
            place.label
            for place, ours in best.found
            if not ours.span and any(p.path == place.path and not same(ours.value, c.value) for p, c in rivals)
        ]
        return Filled(missing=[*disputed, *best.missing]) if disputed else best

    def _fill_form(self, slot: Slot, form: Form, vital: bool, taken: Taken) -> Filled:
        parts: list[tuple[Slot, Filled]] = []
        for inner in form.slots:
            earlier = [pair for _, filled in parts for pair in filled.found]
            parts.append((inner, self.fill(inner, vital, [*taken, *earlier])))
        whole = _joined(form, parts)
        if whole.missing:
            # An item's place in a list has a meaning, so a list with a gap is no value.
            return whole if whole.found and not form.is_list else Filled(missing=whole.missing)
        if form.is_list and all(inner.forms for inner in form.slots) and not whole.has_text:
            return Filled(missing=[slot.label])
        # Rules that tie fields together, such as `oneOf`, may be kept by leaving out what is optional.
        for attempt in (whole, _joined(form, [(inner, filled) for inner, filled in parts if inner.required])):
            if accepts(slot.schema, attempt.value[0], self.root):
                return attempt
        unfound = [inner.label for inner, filled in parts if not filled.value]
        return Filled(missing=unfound or [inner.label for inner in form.slots] or [slot.label])


def _joined(form: Form, parts: list[tuple[Slot, Filled]]) -> Filled:
    values = {slot.path[-1]: filled.value[0] for slot, filled in parts if filled.value}
    return Filled(
        [list(values.values()) if form.is_list else values],
        [pair for _, filled in parts for pair in filled.found],
        [label for _, filled in parts for label in filled.missing],
    )
