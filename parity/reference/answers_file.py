"""A file of cases with PyTorch's answers: JSON Lines under a one-line header."""

import hashlib
import json
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

from pydantic import BaseModel

from tabship.core.documents import Document, validate
from tabship.core.errors import InputError
from tabship.core.files import open_text, parse_json
from tabship.core.outcomes import Answered
from tabship.core.output import staged_file

_REMEDY = "Delete it and run `tabship parity` again."


def sha256_of_inputs(rows: Iterable[Answered]) -> str:
    """Names are left out, so that renaming a file of cases does not make them other cases."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps([row.case.state, row.case.questions]).encode())
    return digest.hexdigest()


def tag_of(cases_sha256: str) -> str:
    """A site's record knows a set of cases only by its size and these 16 bits."""
    return hashlib.sha256(cases_sha256.encode()).hexdigest()[:4]


class LabelsRecord(BaseModel):
    sha256: str | None = None
    """Of the options that the labels name, if there are labels."""
    left_out: int = 0
    faults: list[str] = []
    """Why, for the first few."""


class AnswersHeader(Document):
    format: str = "tabship-answers"
    version: int = 1
    model_sha256: str
    """Of the checkpoint and the export's assets."""
    cases_sha256: str
    count: int
    private: bool
    labels: LabelsRecord = LabelsRecord()
    places_sha256: str | None = None
    """Of the lines on which private cases stand."""


@dataclass(frozen=True)
class Answers:
    path: Path
    header: AnswersHeader

    @classmethod
    def open(cls, path: Path) -> Self:
        with open_text(path) as file:
            return cls(path, _read_header(file, path))

    @classmethod
    def write(cls, path: Path, header: AnswersHeader, rows: Iterable[Answered]) -> Self:
        with staged_file(path) as file:
            file.write(header.to_json(indent=None))
            for row in rows:
                file.write(json.dumps(row.model_dump(), ensure_ascii=False, separators=(",", ":")) + "\n")
        return cls(path, header)

    def __len__(self) -> int:
        return self.header.count

    def __iter__(self) -> Iterator[Answered]:
        count = 0
        with self._opened() as file:
            for count, line in enumerate(file, 1):
                yield self._row(line, count)
        self._require_all(count)

    def pick(self, numbers: Iterable[int]) -> Iterator[Answered]:
        """The cases at those places, which count from 1."""
        with self._opened() as file:
            starts = array("q", [file.tell()])
            while file.readline():
                starts.append(file.tell())
            self._require_all(len(starts) - 1)
            for number in numbers:
                file.seek(starts[number - 1])
                yield self._row(file.readline(), number)

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        with open_text(self.path) as file:
            if _read_header(file, self.path) != self.header:
                raise InputError(
                    f"Another tabship put other cases in {self.path} while this one was using it. "
                    "Run them one after the other, or give each an export of its own."
                )
            yield file

    def _row(self, line: str, number: int) -> Answered:
        return validate(Answered, parse_json(line, str(self.path), number + 1), str(self.path), _REMEDY)

    def _require_all(self, count: int) -> None:
        if count != self.header.count:
            raise InputError(f"{self.path} has {count} of its {self.header.count} cases. {_REMEDY}")


def _read_header(file: TextIO, path: Path) -> AnswersHeader:
    return AnswersHeader.parse(parse_json(file.readline(), str(path)), str(path))
