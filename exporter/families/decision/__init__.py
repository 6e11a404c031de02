"""Laya decision checkpoints: a ModernBERT encoder with a typed head."""

from pathlib import Path

from tabship.core.manifest import Precision
from tabship.exporter.families.protocol import Checkpoint, Model


class DecisionFamily:
    """Its modules are imported on use, since they bring in torch and transformers."""

    name = "decision"
    description = "a Laya decision checkpoint"
    marker = "rl_agent_config.json"
    file_patterns: tuple[str, ...] = (
        marker,
        "model.safetensors",
        "questions.json",
        "encoder/*.json",
        "tokenizer/*.json",
    )
    default_precision: Precision = "int8"

    def resolve_alias(self, name: str) -> str | None:
        if "/" in name:
            return None
        from laya.router import resolve_model_spec

        spec = resolve_model_spec(name)
        return "/".join(filter(None, spec)) if spec else None

    def open_checkpoint(self, folder: Path) -> Checkpoint:
        from tabship.exporter.families.decision.checkpoint import DecisionCheckpoint

        return DecisionCheckpoint(folder)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.decision.model import DecisionModel

        return DecisionModel(assets)
