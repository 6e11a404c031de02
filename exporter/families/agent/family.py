"""How a checkpoint of the agent family is known, and its defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.limits import Limits
from tabship.core.names import Precision
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.agent import checkpoint_layouts
from tabship.exporter.families.agent.allowed_result import allowed_plan
from tabship.exporter.families.agent.config import BYTE_VALUES, NO_TOOL, ROUTES
from tabship.exporter.families.agent.settings import AgentSettings
from tabship.exporter.families.protocol import Checkpoint, Family, Fetch, Model, Options
from tabship.settings.declaration import Settings

_FIRST_TOOL, _NONE = "first tool", "none"
# A pointer's scores are unscaled, so its Δp can be large where nothing is decided otherwise. Rounded weights are
# therefore judged by their decisions, and by the backbone's outputs.
_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(max_logit_diff=1e-4, max_relative_error=1e-4, max_worst_dp=1e-3, tie_margin=0, min_agreement=1),
    "fp16": Limits(tie_margin=0.02, max_relative_error=0.02),
    "int8": Limits(tie_margin=0.10, max_relative_error=0.1, max_mean_dp=0.03),
    "int6": Limits(tie_margin=0.15, max_relative_error=0.15, max_mean_dp=0.04),
    "int4": Limits(tie_margin=0.25, max_relative_error=0.3, max_mean_dp=0.06),
}


class AgentFamily(Family):
    name = "agent"
    description = "LocalAgent checkpoints (a .pt file, or a folder with model.pt or agent_heads.bin)"
    default_precision: Precision = "fp16"
    default_limits = _LIMITS
    settings: type[Settings] = AgentSettings
    quotes_input = True
    demo: Path | None = Path(__file__).with_name("demo")

    def find(self, path: Path, fetch: Fetch) -> bool:
        return checkpoint_layouts.find(path, fetch)

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        """Each step's top route, rounded as in `routes`. A result shows no other probability."""
        decisions = outcome.decisions if outcome.result else []
        return {d.name: round(max(d.probabilities), 4) for d in decisions if d.name.split(" ", 2)[-1] == "route"}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        return allowed_plan(expected, found)

    def classes(self, meta: Mapping[str, Any]) -> list[str]:
        return [tool["name"] for tool in meta["tools"]]

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        """A label names the first step's tool, or else the route that takes none."""
        kind = decision.name.split(" ", 2)[-1]
        if kind == "route":
            names = [_NONE if route == NO_TOOL else f"a tool ({name})" for route, name in enumerate(ROUTES)]
            return Options(names, _FIRST_TOOL)
        if kind == "next byte":
            return Options([repr(bytes([byte]))[1:] for byte in range(BYTE_VALUES)])
        return Options(self.classes(meta), _FIRST_TOOL, _NONE) if kind == "tool" else None

    def answers(self, case: Case, outcome: Outcome, meta: Mapping[str, Any]) -> dict[str, str]:
        return {"plan": outcome.texts["plan"].replace("\n", ", then ")}

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.agent.checkpoint import AgentCheckpoint

        return AgentCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.agent.model import AgentModel

        return AgentModel(assets)
