"""The rows of JSON and JSON Lines files, in the layouts that people, pandas and `datasets` write."""

import io
import itertools
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from tabship.core.cases.json_stream import JsonStream
from tabship.core.cases.row_parsing import CHAT_KEYS, STATE_KEYS, Columns, Row, Rows, find_key, is_conversation, quoted
from tabship.core.cases.text_stream import filled_lines, open_cases_text, require_unpacked_size
from tabship.core.errors import InputError
from tabship.core.files import parse_json

# An object with more members than this has one for each row.
_MAX_MEMBERS = 1000
_SHARED_KEYS = ("questions", *CHAT_KEYS)
_LIST_NAMES = ("data", "rows", "examples", "items", "records", "inputs", "prompts", "texts")
_AS_A_LIST = 'Write a list with an object for each case, as in [{"text": …}], which pandas calls orient="records".'


def json_rows(path: Path, keys: Columns) -> Rows:
    require_unpacked_size(path, path.stat().st_size)
    rows = _Document(path, lambda: open_cases_text(path), keys).rows()
    # laya-train reads JSON Lines under any name.
    return _line_rows(path) if rows is None else rows


def json_lines_rows(path: Path, keys: Columns) -> Rows:
    """Without `lines=True`, pandas writes a whole table on one line, whatever the file's name."""
    first = list(itertools.islice(_data_lines(path), 2))
    if first and first[0][1].lstrip().startswith("["):
        return json_rows(path, keys)
    if len(first) == 1:
        ((number, line),) = first
        parse_json(line, str(path), number)
        document = _Document(path, lambda: nullcontext(io.StringIO(line)), keys, is_line=True)
        return document.rows() or _line_rows(path)
    return _line_rows(path)


def _data_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in filled_lines(path) if not line.lstrip().startswith("#"))


def _line_rows(path: Path) -> Rows:
    return (Row(f"line {number}", parse_json(line, str(path), number)) for number, line in _data_lines(path))


@dataclass
class _Member:
    """The outline of one value in the outermost object."""

    kind: type
    count: int = 0
    first: Any = None
    keys_hash: int = 0
    is_numbered: bool = True

    @classmethod
    def read(cls, stream: JsonStream) -> "_Member":
        if not stream.is_at_container():
            return cls(type(stream.value()))
        member = cls(dict if stream.peek() == "{" else list)
        for key, value in stream.items():
            member.first = member.first if member.count else value
            member.count += 1
            member.keys_hash ^= hash(key)
            member.is_numbered &= str(key).isdecimal()
        return member

    def lines_up_with(self, other: "_Member") -> bool:
        return (self.kind, self.count, self.keys_hash) == (other.kind, other.count, other.keys_hash)


@dataclass
class _Document:
    """It is read once for its outline, and again for its rows, so that no part of it is held whole."""

    path: Path
    open_text: Callable[[], AbstractContextManager[TextIO]]
    keys: Columns
    is_line: bool = False
    """It is the only line of a JSON Lines file, and so one case unless it is plainly more."""

    def rows(self) -> Rows | None:
        """None for JSON Lines."""
        with self._stream() as stream:
            if not stream.peek():
                return iter(())
            if stream.peek() == "[":
                return self._numbered(self._list())
            members = self._outline(stream)
            has_more = len(members) <= _MAX_MEMBERS and bool(stream.peek())
        state = self._state_key(members)
        if has_more:
            if state and not (members[state].kind is dict and members[state].is_numbered and members[state].count):
                return None
            if state or "cases" in members or "data" in members:
                raise InputError(
                    f"{self.path} holds several tables, one after another. Save one, or JSON Lines (lines=True)."
                )
            return None
        if listed := self._listing_key(members, state):
            return self._numbered(self._listed(listed, members))
        if state is None:
            return self._numbered(self._without_state(members))
        if self._is_column(state, members):
            return self._numbered(self._columns(state, members))
        with self._stream() as stream:
            return None if self.is_line else iter([Row("case 1", stream.value())])

    @contextmanager
    def _stream(self, member: str | None = None) -> Iterator[JsonStream]:
        """At the document's start, or at the value of a member of its outermost object."""
        with self.open_text() as file:
            stream = JsonStream(file, str(self.path))
            if member is not None:
                for _ in itertools.takewhile(lambda key: key != member, stream.keys()):
                    stream.skip()
            yield stream

    def _value(self, member: str) -> Any:
        with self._stream(member) as stream:
            return stream.value()

    def _items(self, member: str) -> Generator[tuple[str | int, Any]]:
        with self._stream(member) as stream:
            yield from stream.items()

    def _outline(self, stream: JsonStream) -> dict[str, _Member]:
        members: dict[str, _Member] = {}
        if stream.peek() != "{":
            stream.value()
            return members
        for key in map(str, stream.keys()):
            if key in members:
                raise InputError(f"{self.path} has the key `{key:.60}` twice. Keep one.")
            members[key] = _Member.read(stream)
            if len(members) > _MAX_MEMBERS:
                break
        return members

    def _state_key(self, row: object) -> str | None:
        if not isinstance(row, dict):
            return None
        text, own = find_key(row, self.keys.text), next((key for key in STATE_KEYS if key in row), None)
        return (text or own) if self.keys.text_first else (own or text)

    def _listing_key(self, members: dict[str, _Member], state: str | None) -> str | None:
        """The member that holds the list of cases, if one does."""
        if "cases" in members and (members["cases"].kind is list or (state and members["cases"].kind is dict)):
            found = ["cases"]
        elif state and (self.is_line or members[state].kind in (list, dict)):
            found = []
        else:
            others = {key: member for key, member in members.items() if key not in (state, *STATE_KEYS, *CHAT_KEYS)}
            lists = {key: member for key, member in others.items() if member.kind is list and member.count}
            found = [key for key in lists if self._state_key(lists[key].first) or (state and key in _LIST_NAMES)]
        if len(found) > 1:
            raise InputError(f"{self.path} holds several lists of cases: {quoted(found)}. Save one of them alone.")
        # Beside `cases`, a `text` only describes the file.
        is_plain = found == ["cases"] and members["cases"].kind is list
        rival = next((key for key in STATE_KEYS if key in members), None if is_plain else state)
        if found and rival:
            raise InputError(
                f"{self.path} has both `{rival}`, as one case does, and a list under `{found[0]:.60}`. Remove "
                f"`{rival}`, or move it into each case. If the file is one case, put [ and ] around it."
            )
        return found[0] if found else None

    def _is_column(self, state: str, members: dict[str, _Member]) -> bool:
        """A state may itself be a list or an object, so the members beside it must tell."""
        member = members[state]
        if member.kind not in (list, dict) or (member.kind is list and is_conversation([member.first])):
            return False
        if state == "messages" and member.kind is list:
            return isinstance(member.first, list)
        others = {key: other for key, other in members.items() if key != state}
        if member.kind is dict and member.is_numbered and member.count:
            return True
        questions = others.get("questions")
        asks = questions and isinstance(questions.first, dict) and isinstance(questions.first.get("type"), str)
        if any(other.lines_up_with(member) for other in others.values()) and not (asks and member.kind is dict):
            return True
        if asks and (state == "state" or member.kind is dict):
            return False
        label = find_key(others, self.keys.label) or find_key(others, "expected") or find_key(others, "gold")
        if label and (others[label].kind is not member.kind or state == "state"):
            return False
        if member.kind is dict and (others or state != "state"):
            return state != "state"
        if state == "state" or (member.count == 2 and state != "prompt"):
            if self.is_line:
                return False
            raise InputError(
                f"{self.path}: what is under `{state}` could be one case or {member.count:,}. {_AS_A_LIST}"
            )
        return True

    def _numbered(self, rows: Iterator[object]) -> Rows:
        for number, row in enumerate(rows, 1):
            if isinstance(row, list):
                raise InputError(f"{self.path}, case {number}: a list of values with no column names. {_AS_A_LIST}")
            yield Row(f"case {number}", row)

    def _list(self) -> Iterator[object]:
        with self._stream() as stream:
            yield from (row for _, row in stream.items())
            stream.require_end()

    def _listed(self, key: str, members: dict[str, _Member]) -> Iterator[object]:
        shared = {name: self._value(name) for name in _SHARED_KEYS if name in members}
        for _, row in self._items(key):
            row = {"state": row} if isinstance(row, str) else row
            yield shared | row if isinstance(row, dict) else row

    def _columns(self, state: str, members: dict[str, _Member]) -> Iterator[object]:
        """pandas' default, or `to_dict()` of a data set. Each column is followed by a reader of its own."""
        lead = members[state]
        names = [key for key, member in members.items() if member.lines_up_with(lead)]
        for wanted in (self.keys.label, self.keys.pair, "labels", "expected", "gold", "id"):
            if (key := find_key(members, wanted)) and key not in names and members[key].kind in (list, dict):
                raise self._uneven(state, key)
        shared = {name: self._value(name) for name in _SHARED_KEYS if name in members and name not in names}
        with ExitStack() as stack:
            columns = [stack.enter_context(closing(self._items(name))) for name in names]
            for cells in zip(*columns, strict=True):
                by_name = dict(zip(names, cells, strict=True))
                index = by_name[state][0]
                if stray := next((name for name, (key, _) in by_name.items() if key != index), None):
                    raise self._uneven(state, stray)
                yield _named(shared | {name: value for name, (_, value) in by_name.items()}, index)

    def _uneven(self, one: str, other: str) -> InputError:
        return InputError(
            f"{self.path}: the columns `{one}` and `{other:.60}` do not have the same rows in the same order. "
            f"{_AS_A_LIST}"
        )

    def _without_state(self, members: dict[str, _Member]) -> Iterator[object]:
        if "data" in members and members["data"].kind is list and {"columns", "index"} & members.keys():
            yield from self._split(members)
            return
        with self._stream() as stream:
            rows = stream.items() if members else iter(())
            first = list(itertools.islice(rows, 1))
            is_series = all(key.isdecimal() and member.kind is str for key, member in members.items())
            if not (first and (is_series or self._state_key(first[0][1]))):
                raise InputError(
                    f"{self.path} has no list of cases and no column `{self.keys.text}`, only "
                    f'{quoted(members) or "a single value"}. Write {{"questions": …, "cases": [{{"state": …}}]}}, or '
                    "name the column with --text-column."
                )
            for index, row in itertools.chain(first, rows):
                yield _named(row, index)
            stream.require_end()

    def _split(self, members: dict[str, _Member]) -> Iterator[object]:
        """pandas' `split` and `tight`. A single column has no list of names."""
        names = self._value("columns") if "columns" in members else None
        has_index = "index" in members and members["index"].lines_up_with(members["data"])
        indices = (index for _, index in self._items("index")) if has_index else itertools.count()
        for (position, cells), index in zip(self._items("data"), indices, strict=False):
            if names is None:
                yield _named(cells, index)
            elif isinstance(names, list) and isinstance(cells, list) and len(names) == len(cells):
                yield _named(dict(zip(map(str, names), cells, strict=True)), index)
            else:
                raise InputError(f"{self.path}, case {int(position) + 1}: its values do not match `columns`.")


def _named(row: object, index: object) -> object:
    """An index names its rows unless it only numbers them, or they have names of their own."""
    if not isinstance(index, str) or index.isdecimal():
        return row
    row = {"state": row} if isinstance(row, str) else row
    return {"id": index} | row if isinstance(row, dict) and not find_key(row, "id") and "name" not in row else row
