"""Stepping through a JSON document's lists and objects, with one value in memory at a time.

The standard decoder reads each value, so that it means what it would on a line of JSON Lines. Streaming parsers built
on yajl refuse the NaN that Python writes for a missing value, and turn half a surrogate pair into another character.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from tabship.core.errors import InputError
from tabship.core.files import json_errors, not_json

MAX_VALUE_CHARS = 8 * 2**20
_CHUNK_CHARS = 2**14
# A value that stops or fails this near the buffer's end may only be cut short, as in `1e` or `-Infinit`.
_LOOKAHEAD_CHARS = 16
_SPACE = re.compile(r"[ \t\n\r]*")
_DECODER = json.JSONDecoder()


class JsonStream:
    def __init__(self, file: TextIO, origin: str) -> None:
        self._file = file
        self._origin = origin
        self._buffer = ""
        self._at = 0
        self._start = (1, 1)
        """The line and column of the buffer's first character."""

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            assert space
            self._at = space.end()
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            with json_errors(self._origin):
                try:
                    value, end = _DECODER.raw_decode(self._buffer, self._at)
                except json.JSONDecodeError as error:
                    may_go_on = error.msg.startswith("Unterminated string") or self._is_near_end(error.pos)
                    if may_go_on and self._read_more():
                        continue
                    raise not_json(self._place(error.pos), error.msg) from error
            if not (self._is_near_end(end) and self._read_more()):
                self._at = end
                return value

    def keys(self) -> Iterator[str | int]:
        """Enter an object or a list, and yield each key or index. The caller must take each value in turn."""
        closer = "}" if self._take("{[") == "{" else "]"
        if self.peek() == closer:
            self._take(closer)
            return
        index = 0
        while True:
            yield self._key() if closer == "}" else index
            if self._take("," + closer) == closer:
                return
            index += 1

    def items(self) -> Iterator[tuple[str | int, Any]]:
        return ((key, self.value()) for key in self.keys())

    def is_at_container(self) -> bool:
        return self.peek() in ("{", "[")

    def skip(self) -> None:
        if self.is_at_container():
            for _ in self.items():
                pass
        else:
            self.value()

    def require_end(self) -> None:
        if self.peek():
            raise not_json(self._place(self._at), "Extra data")

    def _key(self) -> str:
        if self.peek() != '"':
            raise not_json(self._place(self._at), "Expecting property name enclosed in double quotes")
        key: str = self.value()
        self._take(":")
        return key

    def _take(self, allowed: str) -> str:
        if not (found := self.peek()) or found not in allowed:
            raise not_json(self._place(self._at), f"Expecting {' or '.join(map(repr, allowed))}")
        self._at += 1
        return found

    def _is_near_end(self, position: int) -> bool:
        return len(self._buffer) - position < _LOOKAHEAD_CHARS

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is decoded only a few times."""
        if (held := len(self._buffer) - self._at) >= MAX_VALUE_CHARS + _LOOKAHEAD_CHARS:
            raise InputError(
                f"{self._place(self._at)}: this value is over the limit of {MAX_VALUE_CHARS:,} characters. Shorten it."
            )
        if more := self._file.read(min(max(held, _CHUNK_CHARS), MAX_VALUE_CHARS + _LOOKAHEAD_CHARS - held)):
            self._start = self._line_and_column(self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _line_and_column(self, position: int) -> tuple[int, int]:
        line, column = self._start
        breaks = self._buffer.count("\n", 0, position)
        return line + breaks, position - self._buffer.rfind("\n", 0, position) if breaks else column + position

    def _place(self, position: int) -> str:
        line, column = self._line_and_column(position)
        return f"{self._origin}, line {line}, column {column}"
