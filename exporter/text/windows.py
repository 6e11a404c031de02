"""Reading all of a long text, in windows that overlap as `tokenizers` lays them."""

from typing import NamedTuple

from tabship.core.errors import InputError

MAX_CHARACTERS = 1_000_000


class Window(NamedTuple):
    """The tokens of one sequence that come from the text."""

    at: int
    """Where they begin among the sequence's."""
    spans: list[tuple[int, int]]
    """In the text, by code points."""
    words: list[int | None]
    first: int
    """Where they begin among the text's."""


def require_readable(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}. Split it.")


def overlap_in(room: int, wanted: int) -> int:
    """Less than wanted where a long question leaves little room, or the windows would hardly advance."""
    return min(wanted, 3 * room // 4)


def windows_over(count: int, room: int, max_len: int, overlap: int) -> list[slice]:
    """`room` is what a sequence of `max_len` tokens has left for the text's `count`."""
    if count <= room:
        return [slice(count)]
    if room < max_len // 4:
        raise InputError(
            f"the question leaves room for {max(room, 0)} of the {max_len} tokens that this model reads at a time. "
            "Shorten it."
        )
    shared = overlap_in(room, overlap)
    return [slice(start, start + room) for start in range(0, count - shared, room - shared)]
