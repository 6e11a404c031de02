"""Files that `torch.save` wrote. They are read only with `weights_only=True`, which runs none of their code."""

import pickle
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tabship.core.errors import InputError, first_line
from tabship.core.files import require_file
from tabship.exporter.tensors import INDEX_SUFFIX, TensorFile, Tensors, TensorShards, by_unwrapped_name, shard_names


def load_pickle(path: Path, remedy: str, mapped: bool = False) -> Any:
    """`remedy` is for a file that holds more than tensors and plain values."""
    import torch

    require_file(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            # The format from before PyTorch 1.6 cannot be mapped.
            return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped and zipfile.is_zipfile(path))
    except Exception as error:  # A damaged archive raises whatever its reader trips on first.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise InputError(f"{path} holds Python objects, and tabship never unpickles those. {remedy}") from error
        cause = "" if isinstance(error, pickle.UnpicklingError) else f" ({first_line(error)})"
        raise InputError(f"{path} is truncated or not a PyTorch file{cause}. Copy or download it again.") from error


class TensorPickles(Tensors):
    """A state dictionary, in one file or in the shards that an index lists."""

    def __init__(self, path: Path) -> None:
        import torch

        remedy = "Save the model with `save_pretrained`, or save only its state_dict()."
        is_index = path.name.endswith(INDEX_SUFFIX)
        self.path, self._shards = path, [path.with_name(name) for name in shard_names(path)] if is_index else []
        state: dict[str, Any] = {}
        for file in self._shards or [path]:
            loaded = load_pickle(file, remedy, mapped=True)
            if not isinstance(loaded, dict) or not all(isinstance(value, torch.Tensor) for value in loaded.values()):
                raise InputError(f"{file} should map names to tensors. {remedy}")
            state |= {str(name): tensor for name, tensor in loaded.items()}
        self._state = {name: state[stored] for name, stored in by_unwrapped_name(state, path).items()}
        self.shapes = {name: tuple(tensor.shape) for name, tensor in self._state.items()}
        self._types = {name: str(tensor.dtype).removeprefix("torch.") for name, tensor in self._state.items()}

    @property
    def files(self) -> list[Path]:
        return [self.path, *self._shards]

    def _stored(self, name: str, rows: slice | list[int]) -> NDArray[Any]:
        tensor = self._state[name]
        values: NDArray[Any] = (tensor[rows] if tensor.ndim else tensor).float().numpy(force=True)
        return values


def with_pickles(names: Sequence[str]) -> list[str]:
    """transformers' usual names for weights, in its order: these safetensors, and then their older form."""
    older = (name.replace(".safetensors", ".bin") for name in names)
    return [*names, *(f"pytorch_{name}" if name.startswith("model.") else name for name in older)]


def open_tensors(path: Path) -> Tensors:
    """Weights in any of those forms."""
    if path.name.removesuffix(INDEX_SUFFIX).endswith(".bin"):
        return TensorPickles(path)
    return TensorShards(path) if path.name.endswith(INDEX_SUFFIX) else TensorFile(path)
