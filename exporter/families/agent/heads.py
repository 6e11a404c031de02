"""The heads as files: LocalAgent's two JSON schemas, and the tool tower that upstream leaves out."""

import copy
from pathlib import Path
from typing import Any, Self

import numpy as np

from tabship.core.documents import Document
from tabship.core.output import write_text
from tabship.exporter.families.agent.config import NO_TOOL, ROUTES
from tabship.exporter.families.agent.meta import AgentMeta
from tabship.exporter.families.agent.ngram_hashing import Vector, unit
from tabship.exporter.families.agent.planner import Array
from tabship.exporter.tensors import Tensors

HEADS_NAME = "heads.json"
DISPATCH_NAME = "dispatch_heads.json"
TOWER_NAME = "tool_tower.bin"
_DECIMALS = 6


class _HeadsFile(Document):
    format: str = "tabship-agent-heads"
    version: int = 1
    pointer_head: dict[str, Any]
    tool_head: dict[str, Any] | None = None


class _DispatchFile(Document):
    format: str = "tabship-agent-dispatch"
    version: int = 1
    route_head: dict[str, Any]
    dense_selector: dict[str, Any]


def _rounded(values: Array) -> Any:
    return values.astype(np.float64).round(_DECIMALS).tolist()


def write_heads(folder: Path, heads: Tensors, meta: AgentMeta, hashed_tools: Vector) -> None:
    def rounded(name: str) -> Any:
        return _rounded(heads.read(name))

    pointer = _HeadsFile(
        pointer_head={
            "arg_emb": rounded("ptr_head.arg_emb.weight"),
            "start_W": rounded("ptr_head.start.weight"),
            "end_W": rounded("ptr_head.end.weight"),
            "arg_idx": {name: row for row, name in enumerate(meta.pointer_args)},
            "args": meta.pointer_args,
        }
    )
    # The fixed classifier, which only LocalAgent's first page reads. It has no meaning for another catalogue.
    if heads.shapes.get("tool_head.fc.bias") == (len(meta.tool_classes),):
        pointer.tool_head = {
            "weight": rounded("tool_head.fc.weight"),
            "bias": rounded("tool_head.fc.bias"),
            "classes": meta.tool_classes,
            "stop_index": len(meta.tool_classes) - 1,
        }
    tower, tower_bias = heads.read("dense_selector.t_proj.weight"), heads.read("dense_selector.t_proj.bias")
    dispatch = _DispatchFile(
        route_head={
            "weight": rounded("route_head.fc.weight"),
            "bias": rounded("route_head.fc.bias"),
            "routes": ROUTES,
            "stop_index": NO_TOOL,
        },
        dense_selector={
            "q_proj_weight": rounded("dense_selector.q_proj.weight"),
            "q_proj_bias": rounded("dense_selector.q_proj.bias"),
            "proj": len(tower),
            "tool_matrix": [_rounded(unit(row)) for row in hashed_tools @ tower.T + tower_bias],
            "tool_names": [tool.name for tool in meta.tools],
            "normalize_query": True,
        },
    )
    for name, document in ((HEADS_NAME, pointer), (DISPATCH_NAME, dispatch)):
        write_text(folder / name, document.model_dump_json(exclude_none=True))
    (folder / TOWER_NAME).write_bytes(np.concatenate([tower.ravel(), tower_bias]).astype("<f4").tobytes())


class StoredHeads:
    """The heads from their rounded numbers, in double precision, as a page computes them."""

    def __init__(self, assets: Path) -> None:
        pointer = _HeadsFile.read(assets / HEADS_NAME).pointer_head
        dispatch = _DispatchFile.read(assets / DISPATCH_NAME)
        route, selector = dispatch.route_head, dispatch.dense_selector
        self._route = np.array(route["weight"]), np.array(route["bias"])
        self._query = np.array(selector["q_proj_weight"]), np.array(selector["q_proj_bias"])
        self.tool_vectors = np.array(selector["tool_matrix"])
        self._rows: dict[str, int] = pointer["arg_idx"]
        self._starts, self._ends = (np.array(pointer["arg_emb"]) @ np.array(pointer[k]).T for k in ("start_W", "end_W"))

    def with_tools(self, vectors: Array) -> Self:
        changed = copy.copy(self)
        changed.tool_vectors = vectors
        return changed

    def route_logits(self, features: Array) -> Array:
        weight, bias = self._route
        return np.asarray(weight @ features + bias)

    def tool_scores(self, features: Array) -> Array:
        weight, bias = self._query
        return np.asarray(self.tool_vectors @ unit(weight @ features + bias))

    def pointer_scores(self, hidden: Array, argument: str) -> tuple[Array, Array] | None:
        row = self._rows.get(argument)
        return None if row is None else (hidden @ self._starts[row], hidden @ self._ends[row])
