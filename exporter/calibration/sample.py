"""The cases that calibration uses, none of which a gate uses."""

import heapq
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import read_json, sha256_of_json
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Model

MAX_OWN_CASES = 1000


def fingerprint(case: Case) -> str:
    """Of the state alone, since other questions about it would not make it a fair test."""
    return sha256_of_json(case.state)[:12]


def written_cases() -> list[Case]:
    """States and typed questions from many domains, from which each family makes its built-in set."""
    rows = read_json(Path(__file__).with_name("builtin_cases.json"))
    return [Case(name=f"calibration-{number}", **row) for number, row in enumerate(rows, 1)]


def written_texts() -> list[str]:
    """Their states alone."""
    return [case.state if isinstance(case.state, str) else _spelled(case.state) for case in written_cases()]


def written_pairs() -> list[tuple[str, str]]:
    """Each of those with a question about it."""
    questions = (next(iter((case.questions or {}).values()))["instructions"] for case in written_cases())
    return list(zip(written_texts(), questions, strict=True))


def _spelled(state: object) -> str:
    return json.dumps(state, ensure_ascii=False)


def public_cases(model: Model) -> list[Case]:
    """The family's built-in set. Nothing that a user passes has any say in it."""
    judged = set(map(fingerprint, model.builtin_cases()))
    return [case for case in model.calibration_cases() if fingerprint(case) not in judged]


def held_out(cases: Sequence[Case], most: int) -> tuple[list[Case], list[Case]]:
    """Up to a third of the cases, for trying what the others were fitted to, and those others. They share no state."""
    states = set(list(dict.fromkeys(map(fingerprint, cases)))[::3][:most])
    tried = [case for case in cases if fingerprint(case) in states]
    return tried[:most], [case for case in cases if fingerprint(case) not in states]


@dataclass(frozen=True)
class Sample:
    """Where the cases come from."""

    file: CasesFile | None = None
    parity_cases: CasesFile | None = None
    """The user's, if they are known yet."""

    def sha256(self) -> str:
        files = (self.file, self.parity_cases) if self.file else ()
        return sha256_of_json([file and file.sha256() for file in files])

    def draw(self, model: Model, progress: Progress) -> tuple[list[Case], list[Case]]:
        """The user's cases, shuffled, and the built-in ones that follow if those are too few."""
        builtin = public_cases(model)
        if not self.file:
            return [], builtin
        judged = set(map(fingerprint, model.builtin_cases()))
        progress.note(self.file.reading(model.read_cases).sentence)
        if self.parity_cases:
            judged |= set(map(fingerprint, model.read_cases(self.parity_cases)))
        left_out = 0

        def usable(case: Case) -> bool:
            nonlocal left_out
            left_out += (is_judged := fingerprint(case) in judged)
            return not is_judged

        # In the order of their hashes, which is a shuffle that needs no seed and no more than the sample's memory.
        own = heapq.nsmallest(MAX_OWN_CASES, filter(usable, model.read_cases(self.file)), key=fingerprint)
        if not own:
            raise InputError(
                f"Every case in {self.file.path} is a parity case too, and a gate must not judge what was fitted. "
                "Split the file in two, or pass --calibrate without a file."
            )
        if left_out:
            progress.warn(f"{self.file.path}: left {left_out:,} cases out of calibration, since parity uses them.")
        return own, builtin
