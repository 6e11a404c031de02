"""The ways in which LocalAgent checkpoints are published, each read into the same form."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabship.core.errors import InputError
from tabship.core.files import read_json, sha256_of_file
from tabship.exporter.families.protocol import Fetch
from tabship.exporter.pickles import load_pickle
from tabship.exporter.tensors import TensorDict, TensorFile, Tensors

CATALOGUE_NAME = "meta.json"
_WHOLE, _CONFIG, _HEADS = "model.pt", "config.json", "agent_heads.bin"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SUFFIXES = (".pt", ".pth")
# A .pt file has these beside `cfg`, and config.json has them among its keys.
_BESIDE_CONFIG = ("tokenizer", "conversation_prompt_contract")


@dataclass(frozen=True)
class Contents:
    config: Any
    config_origin: str
    backbone: Tensors
    rest: dict[str, Any]
    """The heads and what goes with them, under the keys of a .pt file."""
    rest_path: Path
    files: list[Path]


def find(path: Path, fetch: Fetch) -> bool:
    """model.pt comes first: other files beside it may be left from an older training run."""
    if path.suffix in _SUFFIXES and not path.is_dir():
        fetch([""])
        return path.is_file()
    fetch([_WHOLE, _CONFIG, CATALOGUE_NAME])
    if (path / _WHOLE).is_file():
        return True
    fetch([_HEADS])
    config = read_json(path / _CONFIG) if (path / _CONFIG).is_file() else None
    if not (path / _HEADS).is_file() and not (isinstance(config, dict) and config.get("model_type") == "localagent"):
        return False
    for name in _weight_names(config):
        fetch([name])
        if (path / name).exists():
            break
    return True


def _recorded(config: Any, key: str) -> Any:
    """What upstream's later exporter notes of the weights that it wrote with this config.json."""
    weights = config.get("weights") if isinstance(config, dict) else None
    return weights.get(key) if isinstance(weights, dict) else None


def _weight_names(config: Any) -> tuple[str, ...]:
    named = _recorded(config, "filename")
    return (named,) if named in _WEIGHTS else _WEIGHTS


def rival_of(whole: Path) -> Path | None:
    """The config.json beside a model.pt, if it records that it was exported from another checkpoint."""
    beside = whole.with_name(_CONFIG)
    config = read_json(beside) if whole.name == _WHOLE and beside.is_file() else None
    source = config.get("checkpoint_sha256") if isinstance(config, dict) else None
    return beside if source and source != sha256_of_file(whole) else None


def read(path: Path) -> Contents:
    if path.is_file() or (path / _WHOLE).is_file():
        path = path if path.is_file() else path / _WHOLE
        whole = _load(path)
        for key in ("cfg", "state_dict"):
            if key not in whole:
                raise InputError(f"{path} has no `{key}`, so it is not a LocalAgent checkpoint. Pass a whole one.")
        backbone = _backbone(path, whole.pop("state_dict"))
        return Contents(whole["cfg"], f"{path}, `cfg`", backbone, whole, path, [path])

    config = read_json(path / _CONFIG, "The checkpoint needs this file.")
    names = _weight_names(config)
    weights = next((path / name for name in names if (path / name).exists()), path / names[0])
    backbone = TensorFile(weights) if weights.suffix == ".safetensors" else _backbone(weights, _load(weights))
    if _recorded(config, "sha256") not in (None, sha256_of_file(weights)):
        raise InputError(
            f"{weights} is not the file that `weights.sha256` in {_CONFIG} records, so the heads may belong to other "
            "weights. Export the checkpoint again, or delete that key if you changed the weights on purpose."
        )
    files = [file for file in (path / _CONFIG, weights, path / _HEADS) if file.exists()]
    agent = config.get("agent") if isinstance(config, dict) else None
    stored = _load(path / _HEADS) if path / _HEADS in files else {}
    rest = {key: config[key] for key in _BESIDE_CONFIG if isinstance(config, dict) and key in config}
    rest |= (agent if isinstance(agent, dict) else {}) | {k: v for k, v in stored.items() if v is not None}
    return Contents(config, str(path / _CONFIG), backbone, rest, path / _HEADS if stored else path, files)


def _load(path: Path) -> dict[str, Any]:
    loaded = load_pickle(path, "Save it again with only tensors and plain values, `cfg` as a dictionary.")
    if not isinstance(loaded, dict):
        raise InputError(f"{path} should hold a dictionary, as a LocalAgent checkpoint does. Pass a whole one.")
    return loaded


def arrays_in(state: Any, origin: str) -> dict[str, Any]:
    """A state dictionary as numpy arrays."""
    import torch

    if not isinstance(state, dict) or not all(isinstance(tensor, torch.Tensor) for tensor in state.values()):
        raise InputError(f"{origin} should map names to tensors. Save the module's state_dict().")
    return {str(name): (t.float() if t.is_floating_point() else t).numpy(force=True) for name, t in state.items()}


def _backbone(path: Path, state: Any) -> Tensors:
    return TensorDict(path, arrays_in(state, f"{path}, `state_dict`"))
