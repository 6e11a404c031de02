"""Making an ordinary checkpoint of an adapter and its base, in a folder that lasts as long as the process."""

import atexit
import json
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file, sha256_of_json
from tabship.core.held_files import scratch_folder
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.exporter import hub
from tabship.exporter.adapters.config import AdapterConfig
from tabship.exporter.adapters.merged_tensors import MergedTensors
from tabship.exporter.families.protocol import Fetch, fetch_nothing
from tabship.exporter.partial_checkpoints import ADAPTER_NAME, MODULES_NAME, require_no_adapter, require_no_head_beside
from tabship.exporter.pickles import open_tensors, with_pickles
from tabship.exporter.text.folder import (
    CONFIG_NAME,
    TOKENIZER_FILES,
    WEIGHTS_NAME,
    TextFolder,
    architecture_at,
    fetch_weights,
    read_object,
    tokenizer_home,
)

_ADAPTER_WEIGHTS = with_pickles(["adapter_model.safetensors"])
_TOKENIZER_FILES = (*TOKENIZER_FILES, "*.jinja", "additional_chat_templates/*.jinja")
# Code is copied so that it is seen, and refused.
_CODE = ("*.py", "custom_generate/*.py")
_SENTENCE_FILES = (MODULES_NAME, "config_sentence_transformers.json", "sentence_*_config.json", "[0-9]_*/*")
_HEADS = ("classifier.weight", "classifier.out_proj.weight", "score.weight")

_folders = ExitStack()
atexit.register(_folders.close)


class Merged(NamedTuple):
    folder: Path
    sha256: str
    """Of what it was made from, since another machine may round the merged weights otherwise."""
    base: Path


_made: dict[str, Merged] = {}


def _base_of(folder: Path, fetch: Fetch, config: AdapterConfig) -> tuple[TextFolder, Fetch]:
    """As in transformers, weights that lie beside the adapter come before the name that it gives."""
    fetch([CONFIG_NAME])
    if (folder / CONFIG_NAME).exists() and fetch_weights(beside := TextFolder(folder), fetch):
        return beside, fetch
    if not (name := config.base_model_name_or_path):
        raise InputError(f"{folder / ADAPTER_NAME} names no base. Set its `base_model_name_or_path`.")
    fetch_base: Fetch
    path, fetch_base = next(filter(Path.is_dir, (Path(name), folder / name)), None), fetch_nothing
    if path is None:
        try:
            path = hub.download(name, config.revision, [CONFIG_NAME, *hub.NOTICE_FILES])
        except InputError as error:
            raise InputError(
                f"{folder / ADAPTER_NAME}: its `base_model_name_or_path` is not to be had. {error}"
            ) from error
        fetch_base = hub.fetcher(name, path)
    require_no_adapter(path, fetch_base)
    fetch_weights(base := TextFolder(path), fetch_base)
    return base, fetch_base


def _files_in(folder: Path, fetch: Fetch, patterns: Sequence[str]) -> dict[Path, Path]:
    fetch(patterns)
    return {path.relative_to(folder): path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}


def _has_labels(tensors: MergedTensors) -> bool:
    return any(name in _HEADS for name in tensors.saved)


def _config_for(stated: dict[str, Any], adapter: AdapterConfig, tensors: MergedTensors) -> dict[str, Any]:
    """The base's configuration knows nothing of the adapter's task, its labels or any tokens that it added."""
    config = dict(stated)
    if architecture := adapter.architecture(str(config.get("model_type"))):
        config["architectures"] = [architecture]
    if tensors.unties:
        config["tie_word_embeddings"] = False
    for name, shape in tensors.saved.items():
        if name in _HEADS and shape[0] != len(config.get("id2label") or ()):
            config |= {"id2label": {n: f"LABEL_{n}" for n in range(shape[0])}, "label2id": None}
        elif name.endswith(("word_embeddings.weight", "tok_embeddings.weight", "embed_tokens.weight")):
            config["vocab_size"] = shape[0]
    return config


def _files_for(folder: Path, fetch: Fetch, base: Path, fetch_base: Fetch, adapter: AdapterConfig) -> dict[Path, Path]:
    """Each group of files is the adapter's if it has any of them, and otherwise the base's."""
    files = _files_in(base, fetch_base, _CODE) | _files_in(folder, fetch, _CODE)
    for group in ([CONFIG_NAME], ["generation_config.json"]):
        files |= _files_in(folder, fetch, group) or _files_in(base, fetch_base, group)
    fetch(_TOKENIZER_FILES)
    fetch_base(_TOKENIZER_FILES)
    own, inherited = (_files_in(tokenizer_home(home), fetch_nothing, _TOKENIZER_FILES) for home in (folder, base))
    files |= own if any(str(name) in TOKENIZER_FILES for name in own) else inherited | own
    # The base's modules belong to its own task.
    is_classifier = (architecture_at(base) or "").endswith("ForSequenceClassification")
    keeps_task = adapter.task_type in (None, "SEQ_CLS" if is_classifier else "FEATURE_EXTRACTION")
    modules = _files_in(folder, fetch, _SENTENCE_FILES)
    return files | (_files_in(base, fetch_base, _SENTENCE_FILES) if keeps_task and not modules else modules)


def merge_adapter(folder: Path, fetch: Fetch, progress: Progress) -> Merged:
    adapter = AdapterConfig.read(folder / ADAPTER_NAME)
    base, fetch_base = _base_of(folder, fetch, adapter)
    for name in _ADAPTER_WEIGHTS:
        fetch([name])
        if (folder / name).exists():
            break
    else:
        raise InputError(f"{folder} has no {_ADAPTER_WEIGHTS[0]}. Save the adapter there with `save_pretrained`.")
    tensors = MergedTensors(base.tensors, open_tensors(folder / name), adapter)

    files = _files_for(folder, fetch, base.path, fetch_base, adapter)
    require_no_head_beside(folder, fetch)
    require_no_head_beside(base.path, fetch_base)
    read = [folder / ADAPTER_NAME, tensors.path, *base.tensors.files, *(files[name] for name in sorted(files))]
    sha256 = sha256_of_json([(path.name, sha256_of_file(path)) for path in read])
    if sha256 in _made:
        return _made[sha256]

    onto = "the weights beside it" if base.path == folder else adapter.base_model_name_or_path
    progress.note(f"Merging the adapter into {onto}")
    stated = read_object(files[Path(CONFIG_NAME)])
    config = _config_for(stated, adapter, tensors)
    is_guessed = any(config.get(key) != stated.get(key) for key in ("id2label", "architectures"))
    if is_guessed and _has_labels(tensors) and not (folder / CONFIG_NAME).exists():
        progress.warn(
            "An adapter keeps neither its labels' names nor its `problem_type`, so they are transformers' defaults. "
            f"To have yours, call `model.config.save_pretrained` on {folder}."
        )
    merged = _folders.enter_context(scratch_folder()) / f"{folder.resolve().name}-merged"
    for relative, path in files.items():
        (merged / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, merged / relative)
    config.pop("transformers_weights", None)
    write_text(merged / CONFIG_NAME, json.dumps(config))
    tensors.present_at(merged / WEIGHTS_NAME)
    return _made.setdefault(sha256, Merged(merged, sha256, base.path))
