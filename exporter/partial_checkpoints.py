"""Signs that a folder's weights are not the whole model. The reference would lack the rest too, and hide that."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.exporter.families.protocol import Fetch

ADAPTER_NAME = "adapter_config.json"
MODULES_NAME = "modules.json"
_ROUTER_NAME, _LAYA_NAME = "router_config.json", "rl_agent_config.json"
PARENT_FILES = (MODULES_NAME, _ROUTER_NAME, _LAYA_NAME)
"""What `require_outermost` looks for in the folder above."""

_SETFIT = "a SetFit classifier, whose head turns the embedding into labels"
_KNOWN_PARTS = {
    "model_head.pkl": _SETFIT,
    "config_setfit.json": _SETFIT,
    "artifact.metadata": "a ColBERT model, which scores a vector for each token",
}
_HEAD_WORDS = ("head", "classifier", "regressor", "projection", "projector", "linear", "dense", "pooler", "crf", "mlp")
_WEIGHT_SUFFIXES = ("safetensors", "pt", "pth", "bin", "ckpt", "pkl", "pickle", "joblib", "skops", "npy", "npz")
_HEAD_FILES = [
    pattern
    for word in (f"[{word[0]}{word[0].upper()}]{word[1:]}" for word in _HEAD_WORDS)
    for suffix in _WEIGHT_SUFFIXES
    for pattern in (f"*{word}*.{suffix}", f"{word}/*.{suffix}")
]
_ADAPTER_TENSOR = re.compile(r"(^|\.)(lora_\w+|base_layer|modules_to_save)\.")
MERGE = "peft's `merge_and_unload()`, save the model and its tokenizer to an empty folder, and export that"


def require_no_adapter(folder: Path, fetch: Fetch) -> None:
    """For a folder that is one part of a model. Only a whole model's adapter is merged."""
    fetch([ADAPTER_NAME])
    if (folder / ADAPTER_NAME).exists():
        raise InputError(
            f"{folder / ADAPTER_NAME} describes an adapter, which changes the answers of the weights that it is put "
            f"on. Merge it with {MERGE}. If the weights here are merged already, remove the adapter's files."
        )


def require_merged(tensor_names: Iterable[str], origin: Path) -> None:
    if name := next(filter(_ADAPTER_TENSOR.search, tensor_names), None):
        raise InputError(f"{origin} holds an adapter's tensors, such as `{name:.200}`. Merge them with {MERGE}.")


def require_no_head_beside(folder: Path, fetch: Fetch) -> None:
    """The files are known by name, and never opened."""
    patterns = [*_KNOWN_PARTS, *_HEAD_FILES]
    fetch(patterns)
    modules = _listed(folder / MODULES_NAME) if (folder / MODULES_NAME).is_file() else []
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    if found := next((p for p in paths if p.parent == folder or PurePosixPath(p.parent.name) not in modules), None):
        whole = _KNOWN_PARTS.get(found.name, "a larger model, with a head in that file")
        raise InputError(
            f"{found} shows that this folder is part of {whole}. tabship cannot export that, and the rest would "
            f"answer otherwise. If the rest is all that you use, export a copy of the folder without that file."
        )


def require_outermost(folder: Path) -> None:
    parent = folder.absolute().parent
    if (parent / _LAYA_NAME).is_file() and folder.name in ("encoder", "tokenizer"):
        marker = _LAYA_NAME
    elif (parent / _ROUTER_NAME).is_file() and not (folder / MODULES_NAME).exists():
        marker = _ROUTER_NAME
    elif (parent / MODULES_NAME).is_file() and PurePosixPath(folder.name) in _listed(parent / MODULES_NAME):
        marker = MODULES_NAME
    else:
        return
    raise InputError(
        f"{folder} is one part of the model that {parent / marker} describes, and would answer otherwise by itself. "
        "Export the folder above it."
    )


def _listed(path: Path) -> list[PurePosixPath]:
    modules = read_json(path)
    entries = modules if isinstance(modules, list) else []
    return [PurePosixPath(str(entry.get("path"))) for entry in entries if isinstance(entry, dict)]
