"""sentence-transformers' files of settings, one class each. What tabship cannot follow is refused as it is read."""

from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import AliasChoices, BaseModel, Field, PositiveInt

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.text.folder import read_object
from tabship.exporter.text.meta import Pooling

EMBEDDER, RERANKER = "SentenceTransformer", "CrossEncoder"
VECTOR, SCORES = "sentence_embedding", "scores"
_OTHER_MODELS = {
    "SparseEncoder": "gives a weight for each word of its vocabulary",
    "MultiVectorEncoder": "gives a vector for each token",
    "ColBERT": "gives a vector for each token",
}
_REWRITE = Version("5.4.0.dev0")
_OLD_POOLING_KEYS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# The packages that the reference runs on, under the names that `requirements` may give them.
_REFERENCE_PACKAGES = {"transformers": "transformers", "tokenizers": "tokenizers", "torch": "torch", "pytorch": "torch"}
# These choose a device's arithmetic or a batch's padding, and leave an fp32 answer as it is.
_IDLE_ARGUMENTS = {
    *("attn_implementation", "dtype", "torch_dtype", "reference_compile", "trust_remote_code", "use_cache"),
    *("padding", "padding_side", "pad_to_multiple_of", "return_tensors"),
}


def cannot_follow(path: Path, key: str, value: object, effect: str) -> InputError:
    return InputError(
        f"{path} sets `{key}` to {value!r:.80}, which {effect}. tabship cannot follow that, and would answer "
        "otherwise than sentence-transformers. Remove the setting only if the model does not depend on it."
    )


class _Settings(BaseModel, extra="allow"):
    unfollowed: ClassVar[dict[str, str]] = {}
    """By key, what it does when it is set."""
    idle: ClassVar[tuple[str, ...]] = ()
    """Further keys, which decide nothing that the fields do not."""

    @classmethod
    def read(cls, path: Path | None) -> Self:
        if path is None:
            return cls()
        content = read_object(path, "modules.json needs this file.")
        settings = validate(cls, content, str(path), "Correct it, or restore the file.")
        settings._require_followed(path)
        return settings

    def _require_followed(self, path: Path) -> None:
        for key, value in (self.model_extra or {}).items():
            if value and key not in self.idle:
                raise cannot_follow(path, key, value, self.unfollowed.get(key, "is unknown to tabship"))


class ModelSettings(_Settings):
    """`config_sentence_transformers.json`."""

    model_type: str = EMBEDDER
    versions: dict[str, str] = Field({}, alias="__version__")
    requirements: dict[str, str | dict[str, str]] | None = None
    prompts: dict[str, str | None] | None = None
    default_prompt_name: str | None = None
    truncate_dim: PositiveInt | None = None
    similarity_fn_name: str | None = None
    activation_fn: str | None = None

    @property
    def is_early(self) -> bool:
        """Saved before version 5.4, which stopped stripping each text. The earliest versions left no number."""
        try:
            return Version(self.versions.get("sentence_transformers", "1")) < _REWRITE
        except InvalidVersion:
            return True

    def _require_followed(self, path: Path) -> None:
        """Unlike a module's, this file may hold keys that sentence-transformers passes over."""
        if self.model_type not in (EMBEDDER, RERANKER):
            kind = _OTHER_MODELS.get(self.model_type, "is unknown to tabship")
            raise InputError(
                f"{path} describes a {self.model_type:.60}, which {kind}. tabship exports a {EMBEDDER}, which gives "
                f"one vector for a text, or a {RERANKER}."
            )
        # sentence-transformers gives every model these two, which are empty unless the file fills them.
        if self.default_prompt_name in {"query", "document"} - {*(self.prompts or {})}:
            self.default_prompt_name = None
        if (default := self.default_prompt_name) is not None and default not in (self.prompts or {}):
            raise InputError(f"{path}: `default_prompt_name` is {default!r:.60}, which `prompts` lacks. Correct it.")
        for name, wanted in (self.requirements or {}).items():
            if package := _REFERENCE_PACKAGES.get(name):
                _require_version(path, package, wanted if isinstance(wanted, str) else wanted.get("specifier", ""))


def _require_version(path: Path, package: str, wanted: str) -> None:
    try:
        specifier = SpecifierSet(wanted, prereleases=True)
    except InvalidSpecifier as error:
        raise InputError(f"{path}: `requirements` has {wanted!r:.60}, which names no versions. Correct it.") from error
    if (installed := metadata.version(package)) not in specifier:
        raise InputError(
            f"{path} says that the model needs {package}{specifier}, but this is {installed}, which may answer "
            "otherwise. Install a version that it accepts."
        )


def _arguments(*names: str) -> Any:
    return Field({}, validation_alias=AliasChoices(*names))


class EncoderSettings(_Settings):
    """`sentence_bert_config.json`."""

    unfollowed: ClassVar[dict[str, str]] = {
        "query_length": "cuts a query at another length than other texts",
        "document_length": "cuts a document at another length than other texts",
        "query_expansion": "pads a query with tokens that the model reads",
        "tokenizer_name_or_path": "takes the tokenizer from elsewhere",
    }
    idle = ("unpad_inputs", "module_output_name")

    max_seq_length: PositiveInt | None = None
    do_lower_case: bool = False
    transformer_task: str = "feature-extraction"
    modality_config: dict[str, dict[str, Any]] = {}
    model_args: dict[str, Any] = _arguments("model_args", "model_kwargs")
    config_args: dict[str, Any] = _arguments("config_args", "config_kwargs")
    tokenizer_args: dict[str, Any] = _arguments("tokenizer_args", "processor_kwargs")
    processing_kwargs: dict[str, dict[str, Any]] | None = None

    @property
    def _call_args(self) -> dict[str, Any]:
        """What each call of the tokenizer is given."""
        groups = self.processing_kwargs or {}
        return groups.get("text", {}) | groups.get("common", {})

    @property
    def pads_lone_texts(self) -> str | None:
        """The key that makes it do so."""
        given = self.tokenizer_args | self._call_args
        if given.get("padding") == "max_length":
            return "padding"
        return "pad_to_multiple_of" if given.get("pad_to_multiple_of") else None

    @property
    def max_len(self) -> Any:
        return self._call_args.get("max_length") or self.tokenizer_args.get("model_max_length") or self.max_seq_length

    def _require_followed(self, path: Path) -> None:
        super()._require_followed(path)
        outputs = {"feature-extraction": "last_hidden_state", "sequence-classification": "logits"}
        if self.transformer_task not in outputs:
            raise cannot_follow(path, "transformer_task", self.transformer_task, "runs another head of the model")
        if "message" in self.modality_config:
            raise cannot_follow(path, "modality_config", [*self.modality_config], "puts each text in a chat template")
        usual = {"method": "forward", "method_output_name": outputs[self.transformer_task]}
        if (text := self.modality_config.get("text", usual)) != usual:
            raise cannot_follow(path, "modality_config", text, "takes another output of the model")
        call_args = self._call_args
        if self.pads_lone_texts and (self.tokenizer_args | call_args).get("padding_side") == "left":
            raise cannot_follow(path, "padding_side", "left", "moves the tokens of every text")
        if call_args.get("truncation") in (True, "longest_first"):
            del call_args["truncation"]
        for arguments, followed, effect in (
            (self.model_args | self.config_args, None, "overrules config.json"),
            (self.tokenizer_args, "model_max_length", "overrules the tokenizer's own settings"),
            (call_args, "max_length", "is one of the `processing_kwargs` that change a text's tokens"),
        ):
            for key in sorted(arguments.keys() - _IDLE_ARGUMENTS - {followed}):
                raise cannot_follow(path, key, arguments[key], effect)


class PoolingSettings(_Settings):
    idle = tuple(_OLD_POOLING_KEYS)

    width: PositiveInt = Field(validation_alias=AliasChoices("embedding_dimension", "word_embedding_dimension"))
    pooling_mode: str | list[str] | None = None
    include_prompt: bool = True

    def mode(self, path: Path) -> Pooling:
        named = self.pooling_mode or [mode for key, mode in _OLD_POOLING_KEYS.items() if getattr(self, key, False)]
        modes = [named] if isinstance(named, str) else named
        known: tuple[Pooling, ...] = get_args(Pooling)
        if not (mode := next((mode for mode in known if modes == [mode]), None)):
            found = f"pools by {' and '.join(modes):.200}" if modes else "names no `pooling_mode`"
            raise InputError(f"{path} {found}. tabship exports models that pool by one of {', '.join(known)}.")
        return mode


class StepSettings(_Settings):
    """Of a module after the pooling, which reads one of the values so far and writes one. Normalize has no more."""

    module_input_name: str = VECTOR
    module_output_name: str | None = None


class DenseSettings(StepSettings):
    idle = ("in_features",)

    out_features: PositiveInt
    bias: bool = True
    activation_function: str = "torch.nn.Tanh"
    use_residual: bool = False


class LayerNormSettings(StepSettings):
    idle = ("dimension",)
