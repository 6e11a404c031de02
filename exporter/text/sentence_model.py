"""A folder that sentence-transformers saved: an encoder, and the modules that make its tokens a vector or scores."""

import glob
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, RootModel

from tabship.core.documents import RelativePath, validate
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.exporter.families.protocol import Fetch
from tabship.exporter.partial_checkpoints import MODULES_NAME, require_no_adapter, require_no_head_beside
from tabship.exporter.pickles import open_tensors, with_pickles
from tabship.exporter.tensors import Shapes, Tensors, TensorView
from tabship.exporter.text.folder import CONFIG_NAME, WEIGHTS_NAME, TextFolder, fetch_folder, read_object
from tabship.exporter.text.sentence_settings import (
    RERANKER,
    SCORES,
    VECTOR,
    DenseSettings,
    EncoderSettings,
    LayerNormSettings,
    ModelSettings,
    PoolingSettings,
    StepSettings,
    cannot_follow,
)
from tabship.exporter.text.task import Dense, Embedding, LayerNorm, Normalize, OwnHead, Step, Truncation

SETTINGS_NAME = "config_sentence_transformers.json"
# Early versions named this file after the architecture. The first that is there counts.
_ENCODER_SETTINGS = [
    f"sentence_{name}_config.json"
    for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
_WEIGHTS = with_pickles([WEIGHTS_NAME])
_PACKAGE = "sentence_transformers."
_STEPS = ("Dense", "LayerNorm", "Normalize", "Dropout")
_ROUTER = "sends queries and documents through different modules"
_UNBUILT = {
    "Router": _ROUTER,
    "Asym": _ROUTER,
    "LogitScore": "scores a pair by a language model's next token",
    "StaticEmbedding": "averages a table of token vectors, with no encoder",
    "WeightedLayerPooling": "mixes the outputs of several layers",
    "pylate.models.Dense.Dense": "makes a ColBERT model, with a vector for each token",
}
_ACTIVATIONS = {
    "Identity": "linear",
    "Tanh": "tanh",
    "ReLU": "relu",
    "GELU": "gelu",
    "SiLU": "silu",
    "Sigmoid": "sigmoid",
}
Settings = TypeVar("Settings", bound=StepSettings)


class _Module(BaseModel):
    path: RelativePath
    type: str

    @property
    def kind(self) -> str:
        """The class alone, since its module has moved between versions."""
        return self.type.rpartition(".")[2] if self.type.startswith(_PACKAGE) else self.type


def torch_class(path: str) -> str | None:
    """The name of the class at that path, if it is one of torch.nn's."""
    return path.rpartition(".")[2] if path.startswith("torch.nn.") else None


def _outline(folder: Path) -> tuple[ModelSettings, list[_Module]]:
    path = folder / MODULES_NAME
    settings = ModelSettings.read(folder / SETTINGS_NAME if (folder / SETTINGS_NAME).exists() else None)
    modules = validate(RootModel[list[_Module]], read_json(path), str(path), "Restore the file.").root
    kinds = [module.kind for module in modules]
    has_own_head = settings.model_type == RERANKER and kinds == ["Transformer"]
    if not has_own_head and (kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - set(_STEPS)):
        effects = "".join(f" {kind} {effect}." for kind, effect in _UNBUILT.items() if kind in kinds)
        raise InputError(
            f"{path} lists {', '.join(kinds) or 'nothing':.200}.{effects} tabship exports a Transformer and a "
            f"Pooling, which any of {', '.join(_STEPS)} may follow, or a {RERANKER}'s Transformer alone."
        )
    return settings, modules


def _home_of(folder: Path) -> Path | None:
    """Where a folder's modules.json is. `optimum-cli` copies none, so a graph may go by its checkpoint's."""
    if (folder / MODULES_NAME).exists():
        return folder
    above = folder.absolute().parent / MODULES_NAME
    if not (above.exists() and (folder / CONFIG_NAME).is_file() and (source := TextFolder(folder)).is_traced):
        return None
    from tabship.exporter.traced.onnx_folder import checkpoint_around

    if not checkpoint_around(source):
        raise InputError(
            f"{folder} holds a graph alone, and {above} may add prompts or modules to it. Export the folder above it."
        )
    return above.parent


def fetch_kind(folder: Path, fetch: Fetch) -> str | None:
    """The class that saved the folder, if sentence-transformers did. All that it needs has then been fetched."""
    fetch([MODULES_NAME, SETTINGS_NAME])
    if not (home := _home_of(folder)):
        return None
    require_no_head_beside(home, fetch)
    settings, (encoder, *others) = _outline(home)

    def inside(module: _Module, patterns: Sequence[str]) -> list[str]:
        return [str(PurePosixPath(glob.escape(module.path), pattern)) for pattern in patterns]

    def fetch_encoder(patterns: Sequence[str]) -> None:
        fetch(inside(encoder, patterns))

    encoder_folder = home / encoder.path if home == folder else folder
    if encoder_folder != folder:
        require_no_adapter(encoder_folder, fetch_encoder)
    parts = [pattern for module in others for pattern in inside(module, [CONFIG_NAME, *_WEIGHTS])]
    fetch([*inside(encoder, _ENCODER_SETTINGS), *parts])
    fetch_folder(encoder_folder, fetch_encoder)
    return settings.model_type


class SentenceModel:
    @classmethod
    def of(cls, folder: Path) -> "SentenceModel | None":
        return cls(home, folder) if (home := _home_of(folder)) else None

    def __init__(self, home: Path, folder: Path) -> None:
        self.settings, (encoder, *others) = _outline(home)
        self.source = TextFolder(home / encoder.path if home == folder else folder)
        candidates = (home / encoder.path / name for name in _ENCODER_SETTINGS)
        encoder_path = next((path for path in candidates if path.exists() and read_object(path)), None)
        self.encoder = EncoderSettings.read(encoder_path)
        self.files = [
            path for path in (home / MODULES_NAME, encoder_path, home / SETTINGS_NAME) if path and path.exists()
        ]
        self.normalize_files: list[Path] = []
        self.prompts = {name: prompt or "" for name, prompt in (self.settings.prompts or {}).items()}

        if (self.encoder.transformer_task == "feature-extraction") != bool(others):
            raise InputError(
                f"{encoder_path or home / _ENCODER_SETTINGS[0]}: `transformer_task` is "
                f"{self.encoder.transformer_task!r}, which does not fit the modules in {MODULES_NAME}. Restore both."
            )
        self.task = self._pooled(home, *others) if others else None
        """None where the encoder has a classification head of its own."""

    def _pooled(self, home: Path, pooling: _Module, *modules: _Module) -> Embedding:
        self.files.append(path := home / pooling.path / CONFIG_NAME)
        settings = PoolingSettings.read(path)
        mode, skips_prompt = settings.mode(path), not settings.include_prompt and any(self.prompts.values())
        if skips_prompt and mode == "cls":
            raise cannot_follow(path, "include_prompt", False, "makes the token that `cls` picks differ by version")
        config = self.source.config
        if (width := config.get("hidden_size", config.get("dim", settings.width))) != settings.width:
            raise InputError(
                f"{path} pools vectors of {settings.width} numbers, but the encoder gives {width}. Both must come "
                "from the same checkpoint."
            )
        self._width, self._latest = settings.width, VECTOR
        steps: list[Step] = []
        for module in (module for module in modules if module.kind != "Dropout"):
            steps.append(self._step(module.kind, home / module.path, len(steps)))

        is_reranker = self.settings.model_type == RERANKER
        if self._latest != (wanted := SCORES if is_reranker else VECTOR):
            raise InputError(
                f"{home / MODULES_NAME}: the last module gives `{self._latest:.60}`, but a {self.settings.model_type} "
                f"answers with `{wanted}`. Restore the folder from its source."
            )
        if is_reranker:
            return Embedding(self._width, mode, tuple(steps), skips_prompt, OwnHead.output)
        if (kept := self.settings.truncate_dim or self._width) < self._width:
            steps.append(Truncation(kept))
        return Embedding(min(kept, self._width), mode, tuple(steps), skips_prompt)

    def _step(self, kind: str, folder: Path, index: int) -> Step:
        path, width = folder / CONFIG_NAME, self._width
        if kind == "Normalize":
            # Before version 6 it saved no file.
            self.normalize_files += filter(Path.exists, [path])
            self._chained(StepSettings.read(path if path.exists() else None), path)
            return Normalize()
        self.files.append(path)
        if kind == "LayerNorm":
            self._chained(LayerNormSettings.read(path), path)
            name = f"layer_norm.{index}"
            return LayerNorm(name, self._tensors(folder, name, {"norm.weight": (width,), "norm.bias": (width,)}))

        settings, name = self._chained(DenseSettings.read(path), path), f"dense.{index}"
        if (activation := _ACTIVATIONS.get(str(torch_class(settings.activation_function)))) is None:
            raise InputError(
                f"{path}: `activation_function` is {settings.activation_function!r:.80}. tabship builds torch.nn's "
                f"{', '.join(_ACTIVATIONS)}."
            )
        self._width = out = settings.out_features
        shapes: dict[str, tuple[int, ...]] = {"linear.weight": (out, width)}
        shapes |= {"linear.bias": (out,)} if settings.bias else {}
        shapes |= {"residual.weight": (out, width)} if settings.use_residual and out != width else {}
        return Dense(name, self._tensors(folder, name, shapes), activation, settings.use_residual)

    def _chained(self, settings: Settings, path: Path) -> Settings:
        if (read := settings.module_input_name) != self._latest:
            raise cannot_follow(path, "module_input_name", read, "is not what the module before it gives")
        self._latest = settings.module_output_name or read
        return settings

    def _tensors(self, folder: Path, name: str, shapes: Shapes) -> Tensors:
        stored = open_tensors(next(filter(Path.exists, (folder / file for file in _WEIGHTS)), folder / WEIGHTS_NAME))
        stored.require_exactly(shapes, str(folder / CONFIG_NAME))
        self.files.append(stored.path)
        return TensorView(stored.path, {f"{name}.{tensor}": [(stored, tensor)] for tensor in stored.shapes})
