"""Exported models on the CPU, answering the calls of an app that runs without a browser."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel

from tabship.bundles.apps.headless import Call
from tabship.commands.opened_export import OpenedExport
from tabship.core.errors import InputError, first_line
from tabship.core.files import sha256_of_json
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.core.stage_cache import Stages
from tabship.exporter.families.protocol import AppCall, RunGraph
from tabship.parity.cpu_session import open_graph

_STAGE = "answers"
_MOST_KEPT = 20_000
_CASES_AT_A_TIME = 64
_SECONDS_BETWEEN_SAVES = 20


class _Kept(BaseModel):
    """Replies by the hash of their call, the most recently used last."""

    replies: dict[str, dict[str, Any]]


class _CpuModel:
    """Runs the variant that a page takes first. Replies are kept beside the export, so a rebuild loads no model."""

    def __init__(self, opened: OpenedExport, progress: Progress) -> None:
        self._opened, self._progress = opened, progress
        self._variant = min(opened.export.manifest.variants, key=opened.export.download_bytes)
        self._stages = Stages(opened.export.gate_folder / "apps")
        self._fresh_count = 0
        self._saved_at = time.monotonic()

    def keep(self) -> None:
        self._saved_at = time.monotonic()
        if self._fresh_count:
            newest = dict(list(self._replies.items())[-_MOST_KEPT:])
            self._stages.record(_STAGE, self._opened.export.file_hashes, _Kept(replies=newest))

    @cached_property
    def _replies(self) -> dict[str, dict[str, Any]]:
        kept = self._stages.recall(_STAGE, self._opened.export.file_hashes, _Kept)
        return kept.replies if kept else {}

    @cached_property
    def _graph(self) -> RunGraph:
        return open_graph(self._opened.export.folder, self._variant.graph())

    def reply(self, call: AppCall, batch: list[list[str]]) -> list[dict[str, Any]]:
        cases = [call.case(*arguments) for arguments in batch]
        keys = [sha256_of_json([case.state, case.questions]) for case in cases]
        fresh = [*{key: case for key, case in zip(keys, cases, strict=True) if key not in self._replies}.items()]
        for start in range(0, len(fresh), _CASES_AT_A_TIME):
            if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
                self.keep()
                self._progress.note(f"{self._opened.export.manifest.source.name} has given {self._fresh_count} answers")
            some = dict(fresh[start : start + _CASES_AT_A_TIME])
            self._replies.update(zip(some, self._run([*some.values()], call), strict=True))
            self._fresh_count += len(some)
        for key in keys:
            self._replies[key] = self._replies.pop(key)
        return [reply if "refusal" in reply else {"result": reply} for reply in map(self._replies.__getitem__, keys)]

    def _run(self, cases: list[Case], call: AppCall) -> list[dict[str, Any]]:
        """Every run unpacks all the weights, which takes as long as a short question, so the cases share their runs."""
        run = self._graph
        try:
            outcomes = call.answer_each(self._opened.model, run, self._opened.export.manifest.target, cases)
        except (InputError, ValueError) as error:
            if len(cases) > 1:
                return [reply for case in cases for reply in self._run([case], call)]
            return [{"refusal": f"The model refused a question: {first_line(error)}."}]
        not_finite = {"refusal": "The model gives NaN. Run `tabship parity` on its export."}
        return [call.reply(outcome.result) if outcome.result else not_finite for outcome in outcomes]


@contextmanager
def serving_models(exports: Sequence[OpenedExport], progress: Progress) -> Iterator[dict[str, Call]]:
    """Yield the calls that each family's first model serves. What they answered is kept even if the block fails."""
    models = {opened.family: _CpuModel(opened, progress) for opened in reversed(exports)}
    calls: dict[str, Call] = {
        name: partial(model.reply, call) for family, model in models.items() for name, call in family.app_calls.items()
    }
    try:
        yield calls
    finally:
        for model in models.values():
            model.keep()
