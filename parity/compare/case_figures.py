"""A few numbers for each case, by which a later run is compared with this one on the cases that they share."""

import base64
from array import array
from collections import defaultdict
from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, model_validator

from tabship.core.files import sha256_of_json
from tabship.core.outcomes import Case

Columns = Mapping[str, NDArray[np.float64]]


def case_id(case: Case) -> int:
    """Of what the model reads, so that a case stays the same under another name, line or label."""
    return int(sha256_of_json([case.state, case.questions])[:16], 16)


def short_digest(value: object) -> int:
    """It fits an fp32 exactly."""
    return int(sha256_of_json(value)[:6], 16)


class CaseFigures(BaseModel):
    """Each text is base64 of little-endian numbers, one for each case, in the order in which the cases ran."""

    ids: str
    """uint64"""
    columns: dict[str, str]
    """fp32"""
    picked: int = 0
    """So many came first because they had been the worst on the CPU, and so they do not stand for the rest."""

    @model_validator(mode="after")
    def _equally_long(self) -> Self:
        if any(len(column) != len(self.case_ids) for column in self.read().values()):
            raise ValueError("its columns differ in length")
        return self

    @property
    def case_ids(self) -> NDArray[np.uint64]:
        return np.frombuffer(base64.b64decode(self.ids), "<u8")

    def read(self, rows: NDArray[np.intp] | slice = slice(None)) -> Columns:
        """A column that no case had is all zeros."""
        zeros = np.zeros(len(self.case_ids))[rows]
        columns = {name: np.frombuffer(base64.b64decode(text), "<f4") for name, text in self.columns.items()}
        return defaultdict(lambda: zeros, {name: column[rows].astype(np.float64) for name, column in columns.items()})

    def shared_rows(self, other: "CaseFigures") -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """In each, the rows of the cases that both have. A repeated case counts once."""
        _, own, others = np.intersect1d(self.case_ids, other.case_ids, return_indices=True)
        return own, others


class CaseFiguresCollector:
    def __init__(self) -> None:
        self.picked = 0
        self._ids = array("Q")
        self._columns: dict[str, array[float]] = {}

    def add(self, case: Case, figures: Mapping[str, float]) -> None:
        for name in [name for name, figure in figures.items() if figure and name not in self._columns]:
            self._columns[name] = array("f", [0]) * len(self._ids)
        for name, column in self._columns.items():
            column.append(figures.get(name, 0))
        self._ids.append(case_id(case))

    @property
    def figures(self) -> CaseFigures:
        columns = {name: _encoded(np.array(column, "<f4")) for name, column in self._columns.items()}
        return CaseFigures(ids=_encoded(np.array(self._ids, "<u8")), columns=columns, picked=self.picked)


def _encoded(numbers: NDArray[np.generic]) -> str:
    return base64.b64encode(numbers.tobytes()).decode()
