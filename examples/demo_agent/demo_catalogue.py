"""The demo agent's tools, and the rule that keeps phrasings and values out of training."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from tabship.exporter.families.agent.config import ROUTES
from tabship.exporter.families.agent.tools.definitions import parse_catalogue

Split = Literal["train", "development", "test"]
SPLITS: tuple[Split, ...] = ("train", "development", "test")
SPLIT_SEED = 0


def read_data(name: str) -> Any:
    return json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


_ENTRIES = read_data("catalogue.json")
TOOLS = {tool.name: tool for tool in parse_catalogue(_ENTRIES, "catalogue.json")}
ROUTE_OF: dict[str, int] = {entry["name"]: ROUTES.index(entry["route"]) for entry in _ENTRIES}
DESCRIPTIONS: dict[str, list[str]] = {entry["name"]: [entry["description"], *entry["rewordings"]] for entry in _ENTRIES}
# Paths and messages have no row: their extractors are exact, and can serve two steps of a plan with different values.
POINTER_ARGS = ("city", "query", "term", "recipient", "song", "task")

EXAMPLE_PROMPTS = (
    "Check the weather in Oslo, then remind me to pack my bag",
    "What is (12 + 30) * 4?",
    'Text Maria "running late"',
    "Show me src/main.py, run the tests, then commit with the message 'fix typo'",
    "Turn off bluetooth and set a timer for 25 minutes",
    "What's the weather in Zürich in fahrenheit?",
    "Search the web for how tides work",
    "Open example.com/docs and take a screenshot",
    "Thanks, that was a lovely song",
)


def split_of(text: str) -> Split:
    """75% train, 10% development, 15% test. It depends on the text alone, so adding a template moves no other."""
    share = int.from_bytes(hashlib.sha256(f"{SPLIT_SEED}:{text.casefold()}".encode()).digest()[:4]) % 100
    return "train" if share < 75 else "development" if share < 85 else "test"
