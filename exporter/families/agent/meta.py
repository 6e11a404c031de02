"""An agent's `meta.json`: LocalAgent's own schema, with a few keys more."""

from typing import Any

from tabship.core.documents import Document
from tabship.exporter.families.agent.config import BYTE_VALUES
from tabship.exporter.families.agent.tools.definitions import Tool
from tabship.exporter.families.agent.transcript import MARKERS


class AgentMeta(Document):
    format: str = "tabship-agent"
    version: int = 1
    vocab_size: int = BYTE_VALUES
    d_model: int
    pad_id: int = 0
    eos_id: int = 0
    encoding: str = "utf-8-bytes"
    markers: dict[str, Any] = {name: {"text": text, "ids": list(text.encode())} for name, text in MARKERS.items()}  # noqa: RUF012
    tools: list[Tool]
    tool_classes: list[str]
    max_seq_len: int
    model_parameters: int
    hash_width: int
    """Of the tool tower's input."""
    pointer_args: list[str]
    sample_requests: dict[str, str]
    """By tool, the first of the checkpoint's own examples."""
    example_prompts: list[str]
    """What the checkpoint suggests for a page."""
