"""How a checkpoint of the decision family is known, and its defaults."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.limits import Limits
from tabship.core.names import Precision
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.core.progress import Progress
from tabship.exporter.families.allowed_answers import allowed_answers
from tabship.exporter.families.decision.settings import DecisionSettings
from tabship.exporter.families.labels import question_options
from tabship.exporter.families.protocol import AppCall, Checkpoint, Family, Fetch, Model, Options
from tabship.settings.declaration import Settings

_MARKER = "rl_agent_config.json"
_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(max_worst_dp=1e-4, tie_margin=0, min_agreement=1),
    "fp16": Limits(max_worst_dp=0.02, tie_margin=0.02),
    "int8": Limits(max_worst_dp=0.15, tie_margin=0.10, max_mean_dp=0.03),
    "int6": Limits(max_worst_dp=0.20, tie_margin=0.15, max_mean_dp=0.04),
    "int4": Limits(max_worst_dp=0.35, tie_margin=0.25, max_mean_dp=0.06),
}
_APP_CALLS = {
    "decide": AppCall(
        lambda state, question: Case(name="app", state=json.loads(state), questions={"question": json.loads(question)}),
        lambda result: {"answer": result["answers"]["question"], "usage": result["usage"]},
        lambda model, run, target, cases: model.answer_each(run, target, cases),
    )
}


class DecisionFamily(Family):
    name = "decision"
    decodes_tokens = True
    description = f"Laya decision checkpoints (a folder with {_MARKER})"
    default_limits = _LIMITS
    settings: type[Settings] = DecisionSettings
    app_calls: Mapping[str, AppCall] = _APP_CALLS

    def demo(self, progress: Progress) -> Path:
        from tabship.exporter.families.decision.demo_cache import merged_demo

        return merged_demo(progress)

    def find(self, path: Path, fetch: Fetch) -> bool:
        fetch([_MARKER])
        if found := (path / _MARKER).exists():
            fetch(["model.safetensors", "questions.json", "encoder/*.json", "tokenizer/*.json"])
        return found

    def resolve_alias(self, name: str) -> str | None:
        if "/" in name:
            return None
        from laya.router import resolve_model_spec

        spec = resolve_model_spec(name)
        return "/".join(filter(None, spec)) if spec else None

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        """What laya's `min_confidence` reads: the top probability after any binning, rounded to four places."""
        answers = outcome.result["answers"] if outcome.result else {}
        return {name: answer["answer_confidence"] for name, answer in answers.items()}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        return allowed_answers(expected, found, meta["binning_map"])

    def classes(self, meta: Mapping[str, Any]) -> list[str]:
        own = Case(name="", state="", questions=meta.get("questions"))
        asked = filter(None, (question_options(own, name) for name in own.questions or ()))
        return [f"{options.topic}: {option}" for options in asked for option in options.names]

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        options = question_options(case, decision.name)
        order = options and (case.questions or {})[decision.name].get("option_order")
        return options._replace(names=[options.names[int(n)] for n in order]) if options and order else options

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.decision.checkpoint import DecisionCheckpoint

        return DecisionCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.decision.model import DecisionModel

        return DecisionModel(assets)
