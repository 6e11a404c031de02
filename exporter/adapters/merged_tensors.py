"""A base's tensors with an adapter's changes, each worked out only as it is read."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabship.core.errors import InputError
from tabship.exporter.adapters.config import AdapterConfig
from tabship.exporter.partial_checkpoints import MERGE
from tabship.exporter.tensors import Floats, Tensors, with_modern_norm

_PART = re.compile(r"(.+)\.(lora_\w+?)(?:\.(weight|bias))?")
# With `bias="all"`, peft saves these beside a head's own tensors, and reads neither back.
_COPY = re.compile(r"\.(modules_to_save|original_module)\.")
_PAIRS = ({"lora_A", "lora_B"}, {"lora_embedding_A", "lora_embedding_B"})
_BIAS, _MAGNITUDE = "lora_B.bias", "lora_magnitude_vector"
_EMBEDDING, _HEAD = "model.embed_tokens", "lm_head"


def _own_name(stored: str) -> str:
    return stored.removeprefix("base_model.model.").replace(".base_layer.", ".")


def _aligned(names: dict[str, str], modules: list[str]) -> dict[str, str]:
    """The base's tensors as the adapter names them. Of the two models, only one may have had a head around it."""
    for weight in (f"{module}.weight" for module in modules):
        if weight in names:
            break
        prefix, _, inner = weight.partition(".")
        if inner in names:
            return {f"{prefix}.{name}": stored for name, stored in names.items()}
        if outer := next((name for name in names if name.partition(".")[2] == weight), None):
            return {name.removeprefix(outer.removesuffix(weight)): stored for name, stored in names.items()}
    return names


class MergedTensors(Tensors):
    def __init__(self, base: Tensors, adapter: Tensors, config: AdapterConfig) -> None:
        self.path, self._adapter, self._config = adapter.path, adapter, config
        self._parts: dict[str, dict[str, str]] = defaultdict(dict)
        saved = {}
        for stored in adapter.shapes:
            if found := _PART.fullmatch(name := _own_name(stored)):
                self._parts[found[1]][found[2] + ".bias" * (found[3] == "bias")] = stored
            elif not _COPY.search(name):
                saved[name] = (adapter, stored)
        names = _aligned({with_modern_norm(name): name for name in base.shapes}, list(self._parts))
        self._sources = {name: (base, stored) for name, stored in names.items()}
        self.unties = any(module in self._parts or f"{module}.weight" in saved for module in (_EMBEDDING, _HEAD))
        """peft changes only the one that it is told to, of a decoder's embedding and head, even if they were tied."""
        if self.unties and (table := f"{_EMBEDDING}.weight") in names:
            is_shared = table in saved and ".base_layer." in saved[table][1]
            self._sources.setdefault(f"{_HEAD}.weight", (saved if is_shared else self._sources)[table])
        self._sources |= saved
        self.saved = {name: adapter.shapes[stored] for name, (_, stored) in saved.items()}
        """What the adapter holds whole, such as a head."""
        self.shapes = {name: home.shapes[stored] for name, (home, stored) in self._sources.items()}
        self._types = {name: home._types[stored] for name, (home, stored) in self._sources.items()}
        for module, parts in self._parts.items():
            self._require_fitting(module, parts, base)

    def _is_transposed(self, parts: dict[str, str]) -> bool:
        return self._config.fan_in_fan_out or "lora_embedding_A" in parts

    def _factors(self, parts: dict[str, str]) -> list[str]:
        return [parts[kind] for kind in sorted(parts.keys() - {_BIAS, _MAGNITUDE})]

    def _require_fitting(self, module: str, parts: dict[str, str], base: Tensors) -> None:
        is_known = parts.keys() - {_BIAS, _MAGNITUDE} in _PAIRS and (_BIAS not in parts or f"{module}.bias" in self)
        down, up = (self._adapter.shapes[name] for name in self._factors(parts)) if is_known else ((), ())
        if (len(down), len(up)) != (2, 2) or down[0] != up[1] or (_MAGNITUDE in parts and "lora_A" not in parts):
            raise InputError(f"{self.path} changes `{module:.200}` in a way that tabship lacks. Merge it with {MERGE}.")
        shape = (down[1], up[0]) if self._is_transposed(parts) else (up[0], down[1])
        if self.shapes.get(f"{module}.weight") != shape:
            raise InputError(
                f"{self.path} changes `{module:.200}`, of shape {list(shape)}, which {base.path} does not have. "
                "Set `base_model_name_or_path` in adapter_config.json to the model that it was trained on."
            )

    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]:
        (home, stored), (module, _, kind) = self._sources[name], name.rpartition(".")
        parts = self._parts.get(module)
        if not parts or (kind != "weight" and _BIAS not in parts):
            return home._stored(stored, rows)
        down, up = map(self._adapter.read, self._factors(parts))
        scale = np.float32(self._config.scale(module, len(down)))
        if kind == "bias":
            return (home.read(stored) + scale * self._adapter.read(parts[_BIAS]))[rows]
        turned = np.transpose if self._is_transposed(parts) else np.asarray
        merged: Floats = turned(home.read(stored)) + scale * (up @ down)
        if _MAGNITUDE in parts:
            merged *= (self._adapter.read(parts[_MAGNITUDE]) / np.linalg.norm(merged, axis=1))[:, None]
        return np.asarray(turned(merged)[rows])
