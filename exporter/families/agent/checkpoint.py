"""Loading and validating a LocalAgent checkpoint, which is only ever read."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.core.files import read_json, sha256_of_file, sha256_of_json
from tabship.core.manifest import META_NAME
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.exporter import hub
from tabship.exporter.families.agent import checkpoint_layouts, graph
from tabship.exporter.families.agent.config import ROUTES, BackboneConfig, require_known_framing
from tabship.exporter.families.agent.heads import DISPATCH_NAME, HEADS_NAME, write_heads
from tabship.exporter.families.agent.meta import AgentMeta
from tabship.exporter.families.agent.ngram_hashing import Vector, hash_tool
from tabship.exporter.families.agent.reference import TorchHeads, load_reference
from tabship.exporter.families.agent.settings import AgentSettings
from tabship.exporter.families.agent.tools.definitions import Tool, parse_catalogue
from tabship.exporter.families.agent.transcript import well_formed
from tabship.exporter.families.protocol import Checkpoint, ExportOptions, Reference
from tabship.exporter.tensors import TensorDict, Tensors
from tabship.exporter.variants import Blueprint
from tabship.settings.declaration import split_names

_UPSTREAM_TOOLS = "hf://spaces/danelcsb/localagent-webgpu/meta.json"
_NEEDED_HEADS = ("route_head", "dense_selector", "ptr_head")
_STANDARD_POINTER_ARGS = (
    *("city", "query", "goal", "term", "song", "topic", "path", "pattern", "command", "message", "task", "duration"),
    *("title", "recipient", "url", "content", "summary", "target_id", "value"),
)
# Upstream's three generations each took that many of the names above.
_STANDARD_POINTER_ROWS = (12, 17, 19)
# Upstream gives a catalogue a selector of its own, if the checkpoint has one and every tool is named so.
_SURFACE = "agentnet"


class _Description(BaseModel):
    """What a checkpoint says of itself, beside its tensors. `tools` and `example_prompts` are tabship's keys."""

    examples: dict[str, list[str]] | None = None
    ptr_args: list[str] | None = None
    dispatch_tool_pool: list[str] | None = None
    tool_pool: list[str] | None = None
    tools: Any = None
    example_prompts: list[str] = Field(default_factory=list)


class AgentCheckpoint(Checkpoint):
    def __init__(self, path: Path) -> None:
        self._catalogue_beside = (path.parent if path.is_file() else path) / checkpoint_layouts.CATALOGUE_NAME
        self._in_folder = path.is_dir()
        self._contents = contents = checkpoint_layouts.read(path)
        self._config = BackboneConfig.parse(contents.config, contents.config_origin)
        require_known_framing(contents.rest, contents.rest_path)
        contents.backbone.require_exactly(self._config.shapes(), f"the configuration ({contents.config_origin})")
        self._general = self._read_rest(contents.rest)
        self.parameters = contents.backbone.parameters
        blocks = (shape for name, shape in contents.backbone.shapes.items() if name.startswith("blocks."))
        self.multiply_adds_per_token = self._config.n_loops * sum(map(math.prod, blocks))

    def _read_rest(self, rest: dict[str, Any]) -> tuple[Tensors, _Description]:
        path = self._contents.rest_path
        heads = _read_heads(rest, path, self._config.d_model)
        return heads, validate(_Description, rest, str(path), "Save the checkpoint again.")

    def _serving(self, tools: Sequence[Tool]) -> tuple[Tensors, _Description]:
        """The heads and the examples that upstream would use for these tools."""
        rest = self._contents.rest
        surfaces = rest.get("surface_selectors")
        own = surfaces.get(_SURFACE) if isinstance(surfaces, dict) else None
        if isinstance(own, dict) and own.get("state_dict") and all(t.name.startswith(f"{_SURFACE}_") for t in tools):
            examples = own.get("examples", rest.get("examples"))
            return self._read_rest(rest | {"dense_selector": own["state_dict"], "examples": examples})
        return self._general

    def sha256(self) -> str:
        return sha256_of_json([sha256_of_file(path) for path in self._contents.files])

    def first_release_files(self) -> list[Path]:
        return self._contents.files

    def side_files(self, options: ExportOptions) -> list[Path]:
        tools = AgentSettings(**options.own).tools
        return [self._catalogue_beside if tools is None else _tools_file(str(tools))]

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        given = AgentSettings(**options.own)
        tools, origin = self._catalogue(None if given.tools is None else str(given.tools), progress)
        heads, described = self._serving(tools)
        tools = _told_apart(tools, _hashed_tools(tools, heads, described), origin, progress)
        examples = described.examples or {}
        if self._in_folder and (rival := checkpoint_layouts.rival_of(self._contents.rest_path)):
            progress.warn(
                f"{rival} was exported from another checkpoint than the model.pt beside it, which is the one in use. "
                "For the other, pass a folder without model.pt."
            )
        names = [tool.name for tool in tools]
        if not examples and not any(tool.examples for tool in tools):
            progress.warn(
                f"{self._contents.rest_path} has no `examples`. If the selector was trained with some, tools will be "
                "chosen worse than in training; model.pt keeps them."
            )
        trained = described.dispatch_tool_pool or described.tool_pool or list(examples)
        if trained and not set(trained) & set(names):
            progress.warn(f"None of these tools is among those that the checkpoint was trained on ({trained[0]}, …).")
        meta = AgentMeta(
            d_model=self._config.d_model,
            tools=tools,
            tool_classes=[*names, ROUTES[-1]],
            max_seq_len=self._config.max_seq_len,
            model_parameters=self.parameters,
            hash_width=_hash_width(heads),
            pointer_args=self._pointer_args(None if given.ptr_args is None else split_names(given.ptr_args)),
            sample_requests={name: examples[name][0] for name in names if examples.get(name)},
            example_prompts=described.example_prompts,
        )
        write_text(folder / META_NAME, meta.to_json())
        write_heads(folder, heads, meta, _hashed_tools(tools, heads, described))
        return [META_NAME, HEADS_NAME, DISPATCH_NAME]

    def _catalogue(self, given: str | None, progress: Progress) -> tuple[list[Tool], str]:
        document, origin = self._catalogue_document(given)
        tools = [tool.model_dump() for tool in parse_catalogue(document, origin, progress)]
        # A server in JavaScript that shortens a description may cut an emoji in half, which UTF-8 cannot hold.
        return [*map(Tool.model_validate, json.loads(well_formed(json.dumps(tools, ensure_ascii=False))))], origin

    def _catalogue_document(self, given: str | None) -> tuple[Any, str]:
        if given is not None:
            return read_json(_tools_file(given)), given
        if tools := self._general[1].tools:
            return tools, f"{self._contents.rest_path}, `tools`"
        if self._catalogue_beside.is_file():
            require_known_framing(beside := read_json(self._catalogue_beside), self._catalogue_beside)
            return beside, str(self._catalogue_beside)
        raise InputError(
            f"{self._contents.rest_path} does not describe its tools. Give them with --tools FILE. LocalAgent "
            f"publishes its own in the meta.json of its Space: --tools {_UPSTREAM_TOOLS}"
        )

    def _pointer_args(self, given: Sequence[str] | None) -> list[str]:
        heads, described = self._general
        rows = heads.shapes["ptr_head.arg_emb.weight"][0]
        standard = _STANDARD_POINTER_ARGS[:rows] if rows in _STANDARD_POINTER_ROWS else ()
        names = list(given or described.ptr_args or standard)
        if len(names) != rows or len(set(names) - {""}) != rows:
            named = f"{len(set(names) - {''})} different names were given" if names else "nothing names them"
            raise InputError(
                f"{self._contents.rest_path}: the pointer head has {rows} rows, but {named}. "
                "List the argument of each row, in order, with --ptr-args."
            )
        return names

    def blueprint(self, options: ExportOptions) -> Blueprint:
        config, single_file = self._config, options.target == "portable"
        build = partial(graph.build, config, options.target)
        tensors = graph.with_joined_projections(self._contents.backbone, config)
        return Blueprint(options, tensors, build, single_file=single_file)

    def torch_heads(self, meta: AgentMeta) -> TorchHeads:
        heads, described = self._serving(meta.tools)
        return TorchHeads(heads, meta.pointer_args, _hashed_tools(meta.tools, heads, described))

    def reference(self, assets: Path) -> Reference:
        meta = AgentMeta.read(assets / META_NAME)
        return load_reference(self._config, self._contents.backbone, self.torch_heads(meta), meta)


def _tools_file(given: str) -> Path:
    return hub.download_file(given) if given.startswith(hub.SCHEME) else Path(given)


def _hash_width(heads: Tensors) -> int:
    return heads.shapes["dense_selector.t_proj.weight"][1]


def _hashed_tools(tools: Sequence[Tool], heads: Tensors, described: _Description) -> Vector:
    """The checkpoint's examples come before the catalogue's, since the tower was trained on them."""
    trained, width = described.examples or {}, _hash_width(heads)
    return np.stack([hash_tool(t.name, t.description, trained.get(t.name) or t.examples, width) for t in tools])


def _told_apart(tools: Sequence[Tool], hashed: Vector, origin: str, progress: Progress) -> list[Tool]:
    """Of tools with one vector, only the first can ever be chosen."""
    first: dict[bytes, Tool] = {}
    for tool, vector in zip(tools, hashed, strict=True):
        if (twin := first.setdefault(vector.astype(np.float32).tobytes(), tool)) is not tool:
            progress.warn(
                f"{origin}: {tool.name} can never be called: the model cannot tell its name and description from "
                f"those of {twin.name}. It is left out; word them differently, in Latin letters."
            )
    return list(first.values())


def _read_heads(rest: dict[str, Any], path: Path, width: int) -> Tensors:
    """Every head's tensors, under the head's name. They are never taken from another file than the checkpoint's."""
    if missing := [name for name in _NEEDED_HEADS if rest.get(name) is None]:
        raise InputError(
            f"{path} lacks {', '.join(missing)}, without which no tool can be called. Pass a checkpoint from the end "
            "of dispatch training, such as a model.pt or final.pt that holds them."
        )
    heads = TensorDict(
        path,
        {
            f"{head}.{name}": array
            for head in (*_NEEDED_HEADS, "tool_head")
            if rest.get(head) is not None
            for name, array in checkpoint_layouts.arrays_in(rest[head], f"{path}, `{head}`").items()
        },
    )

    def size(name: str, axis: int = 0) -> int:
        return (heads.shapes.get(name) or (1,))[axis] or 1

    projection = size("dense_selector.q_proj.weight")
    with_bias = {
        "route_head.fc": (len(ROUTES), width),
        "dense_selector.q_proj": (projection, width),
        "dense_selector.t_proj": (projection, size("dense_selector.t_proj.weight", -1)),
    }
    if rest.get("tool_head") is not None:
        with_bias["tool_head.fc"] = (size("tool_head.fc.weight"), width)
    expected: dict[str, tuple[int, ...]] = {f"ptr_head.{end}.weight": (width, width) for end in ("start", "end")}
    expected["ptr_head.arg_emb.weight"] = (size("ptr_head.arg_emb.weight"), width)
    for name, shape in with_bias.items():
        expected |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    heads.require_exactly(expected, "the backbone")
    return heads
