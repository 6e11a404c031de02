"""Turning a reply's tokens into text as they come, as lib/families/chat/detokenizer.js does."""

from collections.abc import Sequence

from tabship.exporter.families.chat.generation_rules import Decode

BROKEN = "\ufffd"
# A character has at most four bytes.
_MAX_WAITING_TOKENS = 4


class Detokenizer:
    """A token may end in mid-character, and its leading space may show only after another token."""

    def __init__(self, decode: Decode) -> None:
        self.text = ""
        """It only ever grows."""
        self._decode = decode
        self._before: list[int] = []
        self._before_length = 0
        self._waiting: list[int] = []

    def with_token(self, id_: int) -> str:
        """A character that is still unfinished shows as one placeholder."""
        piece = self._spell([*self._waiting, id_])
        is_open = piece.endswith(BROKEN) and len(self._waiting) + 1 < _MAX_WAITING_TOKENS
        return self.text + (piece.rstrip(BROKEN) + BROKEN if is_open else piece)

    def begins(self, id_: int, tokens: list[int]) -> bool:
        """Whether this token would leave a character unfinished, on the way to its `tokens`."""
        begun = [*self._waiting, id_]
        return len(begun) < len(tokens) and tokens[: len(begun)] == begun

    def add(self, id_: int) -> None:
        self._waiting.append(id_)
        if len(self._waiting) == _MAX_WAITING_TOKENS or not self._spell(self._waiting).endswith(BROKEN):
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self.text += self._spell(self._waiting)
            self._before, self._waiting = self._waiting, []
            self._before_length = len(self._decode(self._before))

    def _spell(self, ids: list[int]) -> str:
        return self._decode([*self._before, *ids])[self._before_length :]


def before_stops(text: str, stops: Sequence[str]) -> tuple[int, bool]:
    """How much of a reply may be shown, and whether it has met a stop. An end that may grow into one is held back."""
    if found := [text.index(stop) for stop in stops if stop in text]:
        return min(found), True
    starts = range(max(0, len(text) - max(map(len, stops), default=0)), len(text))
    return next((at for at in starts if any(stop.startswith(text[at:]) for stop in stops)), len(text)), False
