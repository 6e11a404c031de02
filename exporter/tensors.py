"""A checkpoint's tensors, read one at a time and without torch."""

import json
import math
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  Teaches numpy the bfloat16 that safetensors asks it for.
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open

from tabship.core.documents import validate
from tabship.core.errors import InputError, first_line
from tabship.core.files import read_json, require_file

Floats = NDArray[np.float32]
Shapes = Mapping[str, tuple[int, ...]]
_FLOAT_TYPES = ("F16", "BF16", "F32", "float16", "bfloat16", "float32")
# torch.compile, DataParallel, FSDP and activation checkpointing each hold a module under one of these names.
_WRAPPERS = ("_orig_mod", "module", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
_HEADER_LENGTH_BYTES = 8
_OLD_NORM_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
INDEX_SUFFIX = ".index.json"


def unwrapped(stored_name: str) -> str:
    """A tensor's name in the model itself. Any of its layers may have been wrapped, not only the whole."""
    *modules, own = stored_name.split(".")
    return ".".join([*(module for module in modules if module not in _WRAPPERS), own])


def with_modern_norm(name: str) -> str:
    """The first BERTs' norms have other names, which transformers still reads."""
    for old, new in _OLD_NORM_NAMES.items():
        name = name.replace(old, new)
    return name


def _header(entries: Mapping[str, Any]) -> bytes:
    """Of a safetensors file. It keeps the data aligned."""
    text = json.dumps(entries).encode()
    text += b" " * (-len(text) % _HEADER_LENGTH_BYTES)
    return len(text).to_bytes(_HEADER_LENGTH_BYTES, "little") + text


def by_unwrapped_name(stored_names: Iterable[str], path: Path) -> dict[str, str]:
    names: dict[str, str] = {}
    for stored in stored_names:
        if (other := names.setdefault(unwrapped(stored), stored)) != stored:
            raise InputError(
                f"{path} holds both `{other}` and `{stored}`, which are one tensor of the model. Keep only one of them."
            )
    return names


class Tensors(ABC):
    path: Path
    shapes: Shapes
    _types: Mapping[str, str]

    @abstractmethod
    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]: ...

    def __contains__(self, name: str) -> bool:
        return name in self.shapes

    @property
    def files(self) -> list[Path]:
        return [self.path]

    @property
    def parameters(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())

    def require_exactly(self, expected: Shapes, described_by: str) -> None:
        remedy = f"The weights and {described_by} must come from the same checkpoint."
        for name, shape in expected.items():
            if name not in self.shapes:
                raise InputError(f"{self.path} lacks the tensor `{name}`. {remedy}")
            if self.shapes[name] != shape:
                raise InputError(
                    f"{self.path}: `{name}` has shape {list(self.shapes[name])}, not {list(shape)}. {remedy}"
                )
            if self._types[name] not in _FLOAT_TYPES:
                raise InputError(f"{self.path}: `{name}` is {self._types[name]}. Save it as fp16, bf16 or fp32.")
        if unexpected := sorted(set(self.shapes) - set(expected)):
            raise InputError(f"{self.path} has an unexpected tensor, `{unexpected[0]}`. {remedy}")

    def read(self, name: str, rows: slice | list[int] = slice(None), columns: slice | None = None) -> Floats:
        stored = self._stored(name, rows)
        values: Floats = (stored if columns is None else stored[:, columns]).astype(np.float32)
        if not np.isfinite(values).all():
            raise InputError(f"{self.path}: `{name}` holds NaN or infinity. Use a checkpoint saved before it diverged.")
        return values

    def present_at(self, path: Path) -> None:
        """Put these tensors where another library will load them as safetensors. Buffers of integers are left out."""
        names, entries, end = (
            [name for name in self.shapes if self._types[name] in _FLOAT_TYPES and self.shapes[name]],
            {},
            0,
        )
        for name in names:
            start, end = end, end + 4 * math.prod(self.shapes[name])
            entries[name] = {"dtype": "F32", "shape": self.shapes[name], "data_offsets": [start, end]}
        with path.open("wb") as file:
            file.write(_header({"__metadata__": {"format": "pt"}, **entries}))
            for name in names:
                file.write(self.read(name).tobytes())


class TensorFile(Tensors):
    """A safetensors file, under the model's own names."""

    def __init__(self, path: Path) -> None:
        self.path = require_file(path, "A checkpoint needs its weights in this file.")
        try:
            with safe_open(path, framework="np") as file:
                self._names = by_unwrapped_name(file.keys(), path)
                slices = {name: file.get_slice(stored) for name, stored in self._names.items()}
                self.shapes = {name: tuple(piece.get_shape()) for name, piece in slices.items()}
                self._types = {name: piece.get_dtype() for name, piece in slices.items()}
        except SafetensorError as error:
            raise InputError(
                f"{path} is truncated or not a safetensors file ({first_line(error)}). Copy or download it again."
            ) from error

    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]:
        # Mapped afresh each time: pages of one long-lived mapping would count towards the process's memory.
        with safe_open(self.path, framework="np") as file:
            return np.asarray(file.get_tensor(self._names[name])[rows])

    def present_at(self, path: Path) -> None:
        if all(name == stored for name, stored in self._names.items()):
            # Windows allows symbolic links only with a privilege, and hard ones only within a disk.
            for link in (path.symlink_to, path.hardlink_to):
                with suppress(OSError):
                    link(self.path.resolve())
                    return
        with self.path.open("rb") as source, path.open("wb") as copy:
            header = json.loads(source.read(int.from_bytes(source.read(_HEADER_LENGTH_BYTES), "little")))
            copy.write(_header({unwrapped(name): entry for name, entry in header.items()}))
            shutil.copyfileobj(source, copy)


class _Index(BaseModel):
    weight_map: dict[str, str] = Field(min_length=1)


def _weight_map(index: Path) -> dict[str, str]:
    remedy = "Restore it from the checkpoint's source."
    weight_map = validate(_Index, read_json(index), str(index), remedy).weight_map
    suffix = Path(index.name.removesuffix(INDEX_SUFFIX)).suffix
    for name in set(weight_map.values()):
        if Path(name).name != name or not name.endswith(suffix):
            raise InputError(f"{index} lists {name!r}, which is not a {suffix[1:]} file beside it. {remedy}")
    return {name: weight_map[stored] for name, stored in by_unwrapped_name(weight_map, index).items()}


def shard_names(index: Path) -> list[str]:
    return sorted(set(_weight_map(index).values()))


class TensorView(Tensors):
    """Other tensors under new names. One with several sources is their rows, end to end."""

    def __init__(self, path: Path, sources: Mapping[str, Sequence[tuple[Tensors, str]]]) -> None:
        self.path = path
        self._sources = sources
        self._types = {name: parts[0][0]._types[parts[0][1]] for name, parts in sources.items()}
        shapes = {name: [home.shapes[stored] for home, stored in parts] for name, parts in sources.items()}
        self.shapes = {
            name: (sum(shape[0] for shape in each), *each[0][1:]) if each[1:] else each[0]
            for name, each in shapes.items()
        }

    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]:
        (home, stored), *others = sources = self._sources[name]
        if not others:
            return home._stored(stored, rows)
        return np.concatenate([home.read(stored) for home, stored in sources])[rows]


class TensorRows(Tensors):
    """Some rows of one tensor."""

    def __init__(self, home: Tensors, name: str, rows: Sequence[int]) -> None:
        self.path, self._types = home.path, home._types
        self.shapes = {name: (len(rows), *home.shapes[name][1:])}
        self._home, self._rows = home, np.array(rows)

    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]:
        return self._home._stored(name, self._rows[rows].tolist())


def sources_in(*homes: Tensors) -> dict[str, list[tuple[Tensors, str]]]:
    """For a view of all their tensors, under the names that they have."""
    return {name: [(home, name)] for home in homes for name in home.shapes}


class TensorShards(TensorView):
    """The safetensors files that a transformers index lists."""

    def __init__(self, index: Path) -> None:
        remedy = f"{index.name} lists this shard. Copy or download it again."
        self._shards = {name: TensorFile(require_file(index.parent / name, remedy)) for name in shard_names(index)}
        homes = {name: self._shards[shard] for name, shard in _weight_map(index).items()}
        for name, home in homes.items():
            if name not in home:
                raise InputError(f"{home.path} lacks the tensor `{name}`. {remedy}")
        super().__init__(index, {name: [(home, name)] for name, home in homes.items()})

    @property
    def files(self) -> list[Path]:
        return [self.path, *(shard.path for shard in self._shards.values())]

    def present_at(self, path: Path) -> None:
        """`path` is for the index. The shards go beside it."""
        path.write_text(json.dumps({"metadata": {}, "weight_map": _weight_map(self.path)}), encoding="utf-8")
        for name, shard in self._shards.items():
            shard.present_at(path.with_name(name))


class TensorDict(Tensors):
    """Arrays in memory. `path` is the file that they came from, for messages."""

    def __init__(self, path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.path = path
        arrays = {name: arrays[stored] for name, stored in by_unwrapped_name(arrays, path).items()}
        self.shapes = {name: array.shape for name, array in arrays.items()}
        self._types = {name: array.dtype.name for name, array in arrays.items()}
        self._arrays = arrays

    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]:
        return self._arrays[name][rows]


@dataclass(frozen=True)
class Matrix:
    """Part of a two-dimensional tensor, shaped [outputs, inputs] as PyTorch stores it. Nothing is read until asked."""

    file: Tensors
    name: str
    rows: slice = field(default_factory=lambda: slice(None))
    columns: slice = field(default_factory=lambda: slice(None))
    fragile: bool = False
    """Rounding errors here count for more than elsewhere, so a format should take more care."""
    sums_in_fp32: bool = False
    """Even in an fp16 graph, whose plain products WebGPU sums in fp16."""

    @property
    def _ranges(self) -> tuple[range, range]:
        height, width = self.file.shapes[self.name]
        return range(height)[self.rows], range(width)[self.columns]

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self._ranges
        return len(rows), len(columns)

    @property
    def key(self) -> str:
        if self.shape == self.file.shapes[self.name]:
            return self.name
        rows, columns = self._ranges
        return f"{self.name}[{rows.start}:{rows.stop},{columns.start}:{columns.stop}]"

    def read(self) -> Floats:
        return self.file.read(self.name, self.rows, self.columns)
