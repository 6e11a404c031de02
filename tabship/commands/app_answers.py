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
from tabship.exporter.families.protocol import Answer, AppCall
from tabship.parity.cpu_session import open_graph

_STAGE = "answers"
_MOST_KEPT = 20_000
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
    def _answer(self) -> Answer:
        export, graph = self._opened.export, self._variant.graph()
        return self._opened.model.answerer(open_graph(export.folder, graph), export.manifest.target)

    def reply(self, call: AppCall, *arguments: Any) -> dict[str, Any]:
        case = call.case(*arguments)
        key = sha256_of_json([case.state, case.questions])
        reply = self._replies.pop(key) if key in self._replies else self._run(case, call)
        self._replies[key] = reply
        if "refusal" in reply:
            raise InputError(reply["refusal"])
        return reply

    def _run(self, case: Case, call: AppCall) -> dict[str, Any]:
        answer = self._answer
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.keep()
            self._progress.note(f"{self._opened.export.manifest.source.name} has given {self._fresh_count} answers")
        self._fresh_count += 1
        try:
            result = answer(case).result
        except (InputError, ValueError) as error:
            return {"refusal": f"The model refused a question: {first_line(error)}."}
        return call.reply(result) if result else {"refusal": "The model gives NaN. Run `tabship parity` on its export."}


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
