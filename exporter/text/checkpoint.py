"""What the checkpoints of text encoders do alike."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file, sha256_of_json
from tabship.core.manifest import META_NAME, Variant
from tabship.core.names import Precision
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Checkpoint, ExportOptions, Reference
from tabship.exporter.graph.modernbert import EncoderConfig
from tabship.exporter.text import direct
from tabship.exporter.text.folder import ONNX_NAME, TextFolder, architecture_at
from tabship.exporter.text.meta import TextMeta
from tabship.exporter.text.model import TextModel
from tabship.exporter.text.reference import reference_for
from tabship.exporter.text.routes import Route
from tabship.exporter.text.sentence_model import SentenceModel
from tabship.exporter.text.supported_classes import require_known_class
from tabship.exporter.text.task import Embedding, Task
from tabship.exporter.text.tokenizer import TOKENIZER_NAME, add_lower_casing, template_of
from tabship.exporter.variants import Blueprint
from tabship.exporter.vocabulary.scripts import Scripts
from tabship.exporter.vocabulary.trimming import count_kept, trimmed_definition
from tabship.settings.text import TextSettings

_MIN_TOKENS = 8
_USUAL_HEADS = 12
# Texts share a run up to this many tokens. In a packed row attention costs its square, which soon outweighs the saving.
_ROW_TOKENS = {"packed": 512, "padded": 2048}


def _require_steady(source: TextFolder, sentence: SentenceModel | None) -> None:
    """The reference has eager attention and no padding, so it would pass over these as the graph does."""
    if source.config.get("is_causal"):
        from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

        if source.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
            raise InputError(
                f"{source.config_path} sets `is_causal`, with which transformers 5 hides from a token those after it. "
                "tabship cannot follow that in an encoder. Remove the key only if the model was trained without it."
            )
    if sentence and (key := sentence.encoder.pads_lone_texts) and source.tokenizer.padding_side == "left":
        raise InputError(
            f"{source.path}: `{key}` in sentence_bert_config.json pads every text, and on the left, which moves its "
            "tokens. tabship cannot follow that. Remove the setting only if the model does not depend on it."
        )


def _attention_heads(source: TextFolder) -> int:
    counts = (source.config.get(key) for key in ("num_attention_heads", "n_heads", "n_head", "encoder_attention_heads"))
    return next((count for count in counts if isinstance(count, int) and count > 0), _USUAL_HEADS)


def _pick_route(source: TextFolder, task: Task) -> Route:
    if direct.builds(source):
        return direct.DirectRoute(source, task)
    # It brings in onnxruntime, which a direct export does without.
    from tabship.exporter.traced.route import OptimumRoute

    return OptimumRoute(source, task)


class TextCheckpoint(Checkpoint):
    _open_model: Callable[[Path], TextModel[Any]]
    _usual_max_len: int | None = None
    """For a task that usually reads fewer tokens at a time than the model could."""

    def __init__(self, source: TextFolder, task: Task, sentence: SentenceModel | None = None) -> None:
        self._source, self._sentence = source, sentence
        self._skips_prompt = isinstance(task, Embedding) and task.skips_prompt
        _require_steady(source, sentence)
        self._route = _pick_route(source, task)
        self.parameters, self.multiply_adds_per_token = self._route.parameters, self._route.multiply_adds_per_token
        self.attention_heads = _attention_heads(source)
        if task.token_layer:
            # Windows begin at a text's start.
            source.tokenizer.truncation_side = "right"
        require_known_class(architecture_at(source.path), source.config_path)
        self._encoder_files = [*self._route.weight_files, source.config_path, *source.tokenizer_files]
        if sentence and sentence.encoder.do_lower_case and not sentence.settings.is_early:
            add_lower_casing(source.tokenizer)

    @abstractmethod
    def _complete_meta(self, shared: dict[str, Any]) -> TextMeta: ...

    def sha256(self) -> str:
        modules = [*self._sentence.files, *self._sentence.normalize_files] if self._sentence else []
        files = [*self._encoder_files, *self._route.reference_files, *modules]
        return sha256_of_json([(path.name, sha256_of_file(path)) for path in files])

    def first_release_files(self) -> list[Path]:
        """It read no pickle, so it took the graph beside one."""
        source = self._source
        graph = list(filter(Path.exists, (source.path / name for name in (ONNX_NAME, f"{ONNX_NAME}_data"))))
        if graph and source.weights_path and ".safetensors" not in source.weights_path.suffixes:
            return [*graph, source.config_path, *source.tokenizer_files]
        return self._encoder_files

    @cached_property
    def _own_max_len(self) -> int:
        """A tokenizer that was saved without a limit has one of 1e30, and the model's positions then decide."""
        source = self._source
        stated = (self._sentence and self._sentence.encoder.max_len) or source.tokenizer.model_max_length
        if not isinstance(stated, int | float):
            raise InputError(f"{source.path}: its `model_max_length` or `max_length` is {stated!r:.60}. Give a number.")
        stated = min(stated, self._route.positions or stated)
        if stated < _MIN_TOKENS:
            raise InputError(f"{source.path} reads at most {stated} tokens. Raise that limit to {_MIN_TOKENS} or more.")
        return int(min(stated, 2**31))

    def _max_len(self, asked: int | None) -> int:
        own = self._own_max_len
        if asked is not None and not _MIN_TOKENS <= asked <= own:
            raise InputError(f"--max-length is {asked:,}. Choose from {_MIN_TOKENS} to this checkpoint's own {own:,}.")
        return asked or min(own, self._usual_max_len or own)

    def _meta(self, options: ExportOptions) -> TextMeta:
        source, layout, settings = self._source, self._route.layout(options.target), TextSettings(**options.own)
        has_window = source.model_type == "modernbert"
        meta = self._complete_meta(
            {
                **layout.model_dump(),
                "route": self._route.name,
                "max_len": self._max_len(settings.max_length),
                "scripts": Scripts.named(settings.scripts),
                "row_len": _ROW_TOKENS[layout.feeds],
                "pad_id": source.pad_id,
                "template": template_of(source.tokenizer),
                "truncation_side": source.tokenizer.truncation_side,
                "window_radius": EncoderConfig.read(source.config_path).window_radius if has_window else None,
                **self._preparation(),
            }
        )
        if meta.scripts and not meta.scripts.covers(list(meta.prompts.values())):
            raise InputError(
                f"{source.path} has prompts that --scripts does not cover. Add their script, such as latin."
            )
        if self._skips_prompt:
            counts = {name: self._prompt_tokens(meta, prompt) for name, prompt in meta.prompts.items() if prompt}
            meta.unpooled_tokens = counts
        return meta

    def _preparation(self) -> dict[str, Any]:
        """What the version of sentence-transformers that saved the model does to a text before it tokenizes it."""
        if not (sentence := self._sentence):
            return {}
        return {
            "strip": sentence.settings.is_early,
            "lower_case": sentence.settings.is_early and sentence.encoder.do_lower_case,
            "prompts": sentence.prompts,
            "default_prompt": sentence.settings.default_prompt_name,
        }

    def _prompt_tokens(self, meta: TextMeta, prompt: str) -> int:
        """As sentence-transformers counts them: the prompt by itself, without a special token at its end."""
        tokenizer = self._source.tokenizer
        ids = tokenizer(meta.tidied(prompt), truncation=True, max_length=meta.max_len)["input_ids"]
        return len(ids) - any(last in tokenizer.all_special_ids for last in ids[-1:])

    def count_tokens(self, scripts: Scripts) -> tuple[int, int]:
        return count_kept(self._source.tokenizer, scripts)

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        meta = self._meta(options)
        write_text(folder / META_NAME, meta.to_json())
        write_text(folder / TOKENIZER_NAME, trimmed_definition(self._source.tokenizer, meta.scripts))
        return [META_NAME, TOKENIZER_NAME]

    def blueprint(self, options: ExportOptions) -> Blueprint | None:
        return self._route.blueprint(options, self._meta(options))

    def write_variant(self, folder: Path, precision: Precision, options: ExportOptions) -> Variant:
        return self._route.write_variant(folder, precision, options, self._open_model(folder))

    def reference(self, assets: Path) -> Reference:
        return reference_for(self._open_model(assets), self._route.network(), self._source.tokenizer, assets)
