"""The steps of a tokenizer.json, and the pieces of the Oniguruma patterns in them."""

import re
from collections.abc import Iterator
from typing import Any

Step = dict[str, Any]

# lib/tokenizer/patterns.js reads a pattern in the same way.
ESCAPE = r"\\[pPx]\{[^}]*\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\."
_INNER_CLASS = r"\[\^?\]?(?:\\.|[^\\\[\]])*\]"
_CLASS = rf"\[\^?\]?(?:\\.|{_INNER_CLASS}|[^\\\[\]])*\]"
_OPENING = r"\((?:\?(?:[:=!>]|<[=!]|[^:)]*[:)]))?"
_QUANTIFIER = r"[?*+][?+]?|\{(?:\d+,?\d*|,\d+)\}\??"
_PIECE = re.compile(
    rf"(?P<escape>{ESCAPE})|(?P<set>{_CLASS})|(?P<opening>{_OPENING})|(?P<quantifier>{_QUANTIFIER})"
    r"|(?P<syntax>[)|^$\[])|(?P<character>.)",
    re.DOTALL,
)


def pieces_of(pattern: str) -> list[tuple[str, str]]:
    """Each piece's kind and text. The kinds are escape, set, opening, quantifier, syntax and character."""
    return [(str(match.lastgroup), match[0]) for match in _PIECE.finditer(pattern)]


def steps_of(stage: Step | None) -> Iterator[Step]:
    """The steps of a normalizer, pre-tokenizer, post-processor or decoder, with every `Sequence` opened."""
    if stage and stage["type"] == "Sequence":
        for inner in next(value for value in stage.values() if isinstance(value, list)):
            yield from steps_of(inner)
    elif stage:
        yield stage
