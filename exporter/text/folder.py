"""A folder in transformers' format: a configuration, a tokenizer and weights. It is only ever read."""

import glob
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.core.errors import InputError
from tabship.core.files import read_json, require_file
from tabship.core.held_files import scratch_folder
from tabship.core.output import write_text
from tabship.exporter.families.protocol import Fetch
from tabship.exporter.graph.bert import BERT_CONFIGS
from tabship.exporter.partial_checkpoints import require_merged, require_no_head_beside
from tabship.exporter.pickles import open_tensors, with_pickles
from tabship.exporter.tensors import INDEX_SUFFIX, Tensors, TensorShards, shard_names
from tabship.exporter.text.supported_classes import require_no_code
from tabship.exporter.text.tokenizer import (
    TOKENIZER_CONFIG_NAME,
    TOKENIZER_NAME,
    TOKENIZER_REMEDY,
    load_tokenizer,
    require_fitting,
)
from tabship.exporter.traced.optimum_extra import require_extra
from tabship.exporter.trainer_runs import CHECKPOINT_NAME

CONFIG_NAME = "config.json"
ONNX_NAME = "model.onnx"
WEIGHTS_NAME = "model.safetensors"
_INDEX_NAME = WEIGHTS_NAME + INDEX_SUFFIX
_TOKENIZER_SETTINGS = (TOKENIZER_CONFIG_NAME, "special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("vocab.txt", "vocab.json", "merges.txt", "spiece.model", "spm.model", "sentencepiece.bpe.model")
TOKENIZER_FILES = (TOKENIZER_NAME, *_TOKENIZER_SETTINGS, *_VOCABULARIES)
# These name code to run, a file of weights that a view has under the usual name, or other arithmetic than fp32.
_UNCOPIED_KEYS = ("auto_map", "custom_pipelines", "transformers_weights", "dtype", "torch_dtype")


def read_object(path: Path, remedy: str = "The checkpoint needs this file.") -> dict[str, Any]:
    content = read_json(path, remedy)
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold a JSON object. Restore it from the checkpoint's source.")
    return content


def copy_settings(path: Path, copy: Path) -> None:
    """Copy a JSON file for a library that may rewrite it, and would run code named in it."""
    content = read_object(path)
    write_text(copy, json.dumps({key: value for key, value in content.items() if key not in _UNCOPIED_KEYS}))


def architecture_at(path: Path) -> str | None:
    """The class that saved the folder, if its config says."""
    names = read_object(path / CONFIG_NAME).get("architectures") if (path / CONFIG_NAME).is_file() else None
    return str(names[0]) if isinstance(names, list) and names else None


def fetch_folder(path: Path, fetch: Fetch) -> None:
    """Faults come in the order in which they can be mended: the model's, the folder's, and then this machine's."""
    fetch([CONFIG_NAME])
    source = fetch_tokenizer(path, fetch)
    # Known from the config alone to have no direct builder, so the weights need not be fetched to say so.
    if source.model_type not in (*BERT_CONFIGS, "modernbert"):
        source.require_files(with_weights=False)
        require_extra(source.config_path, source.model_type, source.is_traced)
    if not fetch_weights(source, fetch):
        fetch([ONNX_NAME, f"{ONNX_NAME}_data"])


def fetch_tokenizer(path: Path, fetch: Fetch) -> "TextFolder":
    """In one of its formats. A model that is more than transformers' own class is refused first."""
    require_no_head_beside(path, fetch)
    source = TextFolder(path)
    require_no_code(source.config_path, source.config, source.model_type, fetch)
    fetch([TOKENIZER_NAME, *_TOKENIZER_SETTINGS])
    if (settings := tokenizer_home(path) / TOKENIZER_CONFIG_NAME).exists():
        require_no_code(settings, read_object(settings), source.model_type, fetch)
    if not (path / TOKENIZER_NAME).exists():
        fetch(_VOCABULARIES)
    return source


def fetch_weights(source: "TextFolder", fetch: Fetch) -> bool:
    """Say whether there are any. Only the first form that is found is fetched."""
    for name in source.weight_names:
        if not source.has_weights:
            fetch([glob.escape(name)])
    if (weights := source.weights_path) and weights.name.endswith(INDEX_SUFFIX):
        fetch([glob.escape(name) for name in shard_names(weights)])
    return source.has_weights


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / name).exists() for name in (TOKENIZER_NAME, *_VOCABULARIES))


def tokenizer_home(folder: Path) -> Path:
    """A Trainer that is not given the tokenizer saves none, and its owner saves one for the whole run."""
    return folder.parent if CHECKPOINT_NAME.fullmatch(folder.name) and not _has_tokenizer(folder) else folder


class TextFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_path = path / CONFIG_NAME
        self.config = read_object(self.config_path, "A transformers checkpoint needs its configuration.")
        self.model_type = str(self.config.get("model_type"))
        if self.config.get("quantization_config"):
            raise InputError(f"{self.config_path}: the weights are already quantized. Export the original checkpoint.")

    @property
    def weight_names(self) -> list[str]:
        """Where transformers looks for the weights, in its order."""
        if (name := self.config.get("transformers_weights")) is None:
            return with_pickles([WEIGHTS_NAME, _INDEX_NAME])
        if Path(str(name)).name != name or not name.removesuffix(INDEX_SUFFIX).endswith(".safetensors"):
            raise InputError(
                f"{self.config_path}: `transformers_weights` is {name!r:.80}. Name a safetensors file beside it."
            )
        return [name]

    @property
    def weights_path(self) -> Path | None:
        return next(filter(Path.exists, (self.path / name for name in self.weight_names)), None)

    @property
    def has_weights(self) -> bool:
        return self.weights_path is not None

    @property
    def is_traced(self) -> bool:
        """As `optimum-cli export onnx` leaves it: with a graph in place of the weights."""
        return not self.has_weights and any(self.path.glob("*.onnx"))

    def require_files(self, with_weights: bool) -> None:
        """Names all that is missing at once, since one more save mends it all."""
        remedies = {}
        if with_weights and not self.has_weights:
            remedies[self.weight_names[0]] = "Save the model there with `save_pretrained`."
        if not _has_tokenizer(tokenizer_home(self.path)):
            remedies[TOKENIZER_NAME] = "Save the tokenizer there, with its own `save_pretrained`."
        if remedies:
            raise InputError(f"{self.path} has no {' and no '.join(remedies)}. {' '.join(remedies.values())}")

    @cached_property
    def tensors(self) -> Tensors:
        if not (path := self.weights_path):
            self.require_files(with_weights=True)
        assert path
        tensors = open_tensors(path)
        require_merged(tensors.shapes, path)
        return tensors

    @property
    def tokenizer_files(self) -> list[Path]:
        self.require_files(with_weights=False)
        folder = tokenizer_home(self.path)
        own = [TOKENIZER_NAME] if (folder / TOKENIZER_NAME).exists() else _VOCABULARIES
        return [folder / name for name in (*own, *_TOKENIZER_SETTINGS) if (folder / name).exists()]

    @property
    def pad_id(self) -> int:
        """The model's own comes first: a decoder's head finds a text's last token by it."""
        own = self.config.get("pad_token_id")
        return own if isinstance(own, int) and own >= 0 else self.tokenizer.pad_token_id or 0

    @contextmanager
    def view(self, with_weights: bool = True) -> Iterator[Path]:
        """A stand-in folder for transformers, which names no code and holds no pickle."""
        with scratch_folder() as view:
            for path in (self.config_path, *self.tokenizer_files):
                if path.name in _VOCABULARIES:
                    shutil.copyfile(require_file(path), view / path.name)
                else:
                    copy_settings(path, view / path.name)
            if with_weights:
                self.tensors.present_at(
                    view / (_INDEX_NAME if isinstance(self.tensors, TensorShards) else WEIGHTS_NAME)
                )
            yield view

    @cached_property
    def tokenizer(self) -> Any:
        with self.view(with_weights=False) as view:
            tokenizer = load_tokenizer(view, self.path, self.model_type, self.config.get("tokenizer_class"))
        if not tokenizer.is_fast:
            raise InputError(f"{self.path}: a page cannot run {type(tokenizer).__name__}. {TOKENIZER_REMEDY}")
        if isinstance(rows := self.config.get("vocab_size"), int):
            require_fitting(tokenizer, self.path, rows)
        return tokenizer
