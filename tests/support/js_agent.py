"""An agent with real head files and a fake backbone, which Python and the browser library can both run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from support.differential import Outcome, run_driver
from tabship.exporter.families.agent.heads import StoredHeads, write_heads
from tabship.exporter.families.agent.meta import AgentMeta
from tabship.exporter.families.agent.ngram_hashing import hash_tool
from tabship.exporter.families.agent.planner import Reading, Rollout
from tabship.exporter.families.agent.tools.definitions import parse_catalogue
from tabship.exporter.tensors import TensorDict

WIDTH, PROJECTION, HASH_WIDTH = 24, 48, 96
POINTER_ARGS = ["city", "query", "message", "url", "path", "__proto__"]
# A row that reads one of these bytes is not finite.
SPOILS_HIDDEN, SPOILS_LOGITS = "\x01", "\x02"


def _fake_output(ids: bytes, width: int, salt: int, poison: str) -> Any:
    state, columns = salt, np.arange(width, dtype=np.int64)
    states = np.array([state := (state * 263 + byte + 1) % 65521 for byte in ids], dtype=np.int64)
    rows = ((states[:, None] + columns) ** 2 * (columns + 3) % 2003 / 1001 - 1).astype(np.float32)
    rows[np.array(list(ids)) == ord(poison), 0] = np.nan
    return rows


def fake_backbone(ids: bytes) -> Reading:
    """Each row depends on every byte before it, so one wrong byte of framing changes all that follows."""
    return Reading(_fake_output(ids, 256, 2, SPOILS_LOGITS), _fake_output(ids, WIDTH, 1, SPOILS_HIDDEN))


@dataclass(frozen=True)
class Run:
    replies: list[Outcome]
    fetches: int
    outputs: list[str]
    """The graph's outputs that were ever asked for."""
    executed: list[Any]


class FakeAgent:
    """Agents with different catalogues share their weights."""

    def __init__(self, folder: Path, catalogue: list[Any], max_seq_len: int = 400, abstention: float = 0) -> None:
        tools = parse_catalogue(catalogue, "catalogue")
        self.meta = AgentMeta(
            d_model=WIDTH,
            tools=tools,
            tool_classes=[],
            max_seq_len=max_seq_len,
            model_parameters=0,
            hash_width=HASH_WIDTH,
            pointer_args=POINTER_ARGS,
            sample_requests={},
            example_prompts=[],
        )
        shapes = {
            "route_head.fc.weight": (5, WIDTH),
            "route_head.fc.bias": (5,),
            "dense_selector.q_proj.weight": (PROJECTION, WIDTH),
            "dense_selector.q_proj.bias": (PROJECTION,),
            "dense_selector.t_proj.weight": (PROJECTION, HASH_WIDTH),
            "dense_selector.t_proj.bias": (PROJECTION,),
            "ptr_head.arg_emb.weight": (len(POINTER_ARGS), WIDTH),
            "ptr_head.start.weight": (WIDTH, WIDTH),
            "ptr_head.end.weight": (WIDTH, WIDTH),
        }
        rng = np.random.default_rng(0)
        weights = {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
        weights["route_head.fc.bias"][-1] += abstention
        # Hashed texts have much in common. Left in, that would pull all tools one way, and some would never be chosen.
        weights["dense_selector.t_proj.weight"] -= weights["dense_selector.t_proj.weight"].mean(axis=1, keepdims=True)
        weights["dense_selector.t_proj.bias"] /= 10
        hashed = np.array([hash_tool(tool.name, tool.description, tool.examples, HASH_WIDTH) for tool in tools])
        folder.mkdir(exist_ok=True)
        write_heads(folder, TensorDict(folder, weights), self.meta, hashed)
        self._folder, self._heads = folder, StoredHeads(folder)

    def outcome(self, prompt: str, max_steps: int = 4) -> dict[str, Any]:
        rollout = Rollout(fake_backbone, self._heads, self.meta.tools, self.meta.max_seq_len)
        # The page leaves out what only other families and private cases fill.
        unfilled = dict.fromkeys(("right_options", "script", "is_too_long", "is_uncovered", "labels_left_out"), True)
        unfilled["decisions"] = {"__all__": {"vector", "offsets", "rivals"}}
        return rollout.run(prompt, max_steps).model_dump(exclude=unfilled)

    def library(self, calls: Sequence[Sequence[Any]], **job: Any) -> Run:
        """Makes the calls, each a method's name and its arguments, on one `Model`."""
        [outcome] = run_driver("agent", [calls], meta=self.meta.model_dump(), folder=str(self._folder), **job)
        return Run(**outcome.value | {"replies": [Outcome(**reply) for reply in outcome.value["replies"]]})


def assert_close(actual: Any, expected: Any, tolerance: float = 1e-9, path: str = "outcome") -> None:
    """Equal but for the order in which floats were summed."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key in expected:
            assert_close(actual[key], expected[key], tolerance, f"{path}.{key}")
    elif isinstance(expected, list) and expected and isinstance(expected[0], float):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=path)
    elif isinstance(expected, list) and expected and isinstance(expected[0], dict):
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_close(*pair, tolerance, f"{path}[{index}]")
    else:
        assert actual == (pytest.approx(expected, abs=tolerance) if isinstance(expected, float) else expected), path
