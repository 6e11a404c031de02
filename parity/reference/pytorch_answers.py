"""PyTorch's answers for an export, computed once and kept in its folder."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal

from tabship.core.cases.privacy import hides_cases
from tabship.core.errors import InputError
from tabship.core.manifest import Export
from tabship.core.outcomes import OTHER_SCRIPTS, Answered, Case
from tabship.core.output import ignore_in_git
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Checkpoint, Model, Reference
from tabship.parity.reference.answers_file import Answers, AnswersHeader, LabelsRecord
from tabship.parity.reference.labels import add_labels, place_of, right_options

CaseSet = Literal["builtin", "examples", "private"]
_LABEL_FAULTS_KEPT = 3


def private_answers(export: Export) -> Answers | None:
    """The answers for the user's own cases, if `parity --cases` has run on this model."""
    path = export.gate_folder / "private.jsonl"
    answers = Answers.open(path) if path.exists() else None
    return answers if answers and answers.header.model_sha256 == export.manifest.model_sha256 else None


class References:
    """Loads the checkpoint only if some answers are not stored yet."""

    def __init__(
        self,
        export: Export,
        open_model: Callable[[], Model],
        open_checkpoint: Callable[[], Checkpoint],
        progress: Progress,
    ) -> None:
        self._export = export
        self._open_model = open_model
        self._open_checkpoint = open_checkpoint
        self._progress = progress

    @cached_property
    def _reference(self) -> Reference:
        checkpoint = self._open_checkpoint()
        self._progress.note("Loading the checkpoint in PyTorch")
        return checkpoint.reference(self._export.folder)

    def release(self) -> None:
        """Free the PyTorch model, before a graph of the same size is loaded."""
        self.__dict__.pop("_reference", None)

    def describe(self, name: CaseSet, cases: Iterable[Case]) -> AnswersHeader:
        """Reading all cases first also finds a malformed one before PyTorch starts."""
        if name == "private":
            ignore_in_git(self._export.gate_folder)
        # An agent's answers hold tabship's own grounding, so an export by another version needs new ones.
        digest, count = hashlib.sha256(self._export.manifest.tabship_version.encode()), 0
        labels, labels_digest, places_digest = LabelsRecord(), hashlib.sha256(), hashlib.sha256()
        for case in cases:
            digest.update(json.dumps(case.model_dump()).encode())
            places_digest.update(place_of(case).encode())
            count += 1
            # Only private cases keep their labels, since a site stores the other answers.
            options, faults = right_options(self._open_model(), case) if name == "private" else ({}, [])
            if options or faults:
                labels_digest.update(json.dumps([count, options, len(faults)]).encode())
                labels.sha256 = labels_digest.hexdigest()
            labels.left_out += len(faults)
            labels.faults = [*labels.faults, *faults][:_LABEL_FAULTS_KEPT]
        return AnswersHeader(
            model_sha256=self._export.manifest.model_sha256,
            cases_sha256=digest.hexdigest(),
            count=count,
            private=name == "private",
            labels=labels,
            places_sha256=places_digest.hexdigest() if name == "private" else None,
        )

    def answers(self, name: CaseSet, header: AnswersHeader, cases: Callable[[], Iterable[Case]]) -> Answers:
        self._warn_of(header.labels)
        path = self._export.gate_folder / f"{name}.jsonl"
        stored = Answers.open(path) if path.exists() else None
        unseen = {"labels": header.labels, "places_sha256": header.places_sha256}
        if stored and stored.header.model_copy(update=unseen) == header:
            if stored.header == header:
                return stored
            # Only the labels or the lines have changed, which PyTorch never saw.
            rows: Iterable[Answered] = (
                row.model_copy(update={"case": case}) for row, case in zip(stored, cases(), strict=True)
            )
        else:
            reference = self._reference
            tracked = self._progress.track(f"PyTorch, {name} cases", cases(), header.count)
            rows = self._answer(reference, tracked)
        return Answers.write(path, header, map(self._labelled, rows) if header.private else rows)

    def _labelled(self, row: Answered) -> Answered:
        add_labels(self._open_model(), row.case, row.outcome)
        row.outcome.is_uncovered = bool((row.outcome.result or {}).get("usage", {}).get(OTHER_SCRIPTS))
        row.place = place_of(row.case)
        return row

    def _warn_of(self, labels: LabelsRecord) -> None:
        if hides_cases() and labels.left_out:
            self._progress.warn(f"Labels that name no option, and are left out of accuracy: {labels.left_out:,}.")
            return
        for fault in labels.faults:
            self._progress.warn(f"{fault} It is left out of accuracy, and the case is gated all the same.")
        if more := labels.left_out - len(labels.faults):
            self._progress.warn(f"Left out of accuracy as well: {more:,} more such labels.")

    def _answer(self, reference: Reference, cases: Iterable[Case]) -> Iterator[Answered]:
        for index, case in enumerate(cases):
            outcome = reference.answer(case)
            if outcome.result is None:
                name = f"case {index + 1}" if hides_cases() else f"the case {case.name!r}"
                raise InputError(f"PyTorch itself gives NaN on {name}. The checkpoint is unusable.")
            yield Answered(case=case, outcome=outcome)
