"""How a checkpoint of the extractor family is known, and what its results must be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.allowed_result import Near
from tabship.exporter.families.extractor.spans import best_answer
from tabship.exporter.families.protocol import Checkpoint, Model, Options
from tabship.exporter.text.family import TextFamily

_NO_ANSWER = "no answer"
_SHOWN = 20


class ExtractorFamily(TextFamily):
    name = "extractor"
    description = "transformers models for extractive question answering"
    head = "ForQuestionAnswering"
    quotes_input = True

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        return {outcome.decisions[0].name: outcome.result["score"]} if outcome.result else {}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        """The probabilities of each start and end are held to PyTorch's, and the answer to the one that they make."""
        assert expected.result
        answer = best_answer(case.state[1], found.decisions, meta["has_null"])
        return expected.result | answer | {"score": Near(answer["score"], 0)}

    def gists(self, result: dict[str, Any]) -> dict[str, Any]:
        return {"answer": (result["start"], result["end"])}

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        context, is_start = case.state[1], decision.name.startswith("start")
        near = (
            f"{context[at : at + _SHOWN]}…" if is_start else f"…{context[:at][-_SHOWN:]}" for at in decision.offsets
        )
        return Options([*[_NO_ANSWER] * meta["has_null"], *near])

    def answers(self, case: Case, outcome: Outcome, meta: Mapping[str, Any]) -> dict[str, str]:
        assert outcome.result
        return {"answer": outcome.result["answer"] or _NO_ANSWER}

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.extractor.model import ExtractorCheckpoint

        return ExtractorCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.extractor.model import ExtractorModel

        return ExtractorModel(assets)
