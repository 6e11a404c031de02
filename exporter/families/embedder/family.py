"""How a checkpoint of the embedder family is known, and its defaults."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tabship.core.limits import Limits
from tabship.core.names import Precision
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.allowed_result import Near, drift
from tabship.exporter.families.protocol import AppCall, Checkpoint, Fetch, Model
from tabship.exporter.text.family import TextFamily

_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(min_cosine=0.999999, tie_margin=1e-4),
    "fp16": Limits(min_cosine=0.9999, tie_margin=0.005),
    "int8": Limits(min_cosine=0.999, tie_margin=0.02),
    "int6": Limits(min_cosine=0.995, tie_margin=0.04),
    "int4": Limits(min_cosine=0.98, tie_margin=0.08),
}
_APP_CALLS = {
    "embed": AppCall(
        lambda text: Case(name="app", state=text),
        lambda result: {"vector": base64.b64encode(np.array(result["embedding"], "<f4").tobytes()).decode()},
        lambda model, run, _, cases: model.answer_each(run, cases),
    )
}


class EmbedderFamily(TextFamily):
    name = "embedder"
    description = "sentence-transformers embedders (a folder with modules.json)"
    default_limits = _LIMITS
    app_calls: Mapping[str, AppCall] = _APP_CALLS

    def find(self, path: Path, fetch: Fetch) -> bool:
        from tabship.exporter.text.sentence_model import fetch_kind
        from tabship.exporter.text.sentence_settings import EMBEDDER

        return fetch_kind(path, fetch) == EMBEDDER

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        assert expected.result
        room = drift(expected.decisions[0].vector, found.decisions[0].vector)
        return expected.result | {"embedding": Near(expected.result["embedding"], room)}

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.embedder.checkpoint import EmbedderCheckpoint

        return EmbedderCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.embedder.model import EmbedderModel

        return EmbedderModel(assets)
