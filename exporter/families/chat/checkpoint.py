"""A chat model's checkpoint, in transformers' format."""

import math
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.core.files import open_text, sha256_of_file, sha256_of_json
from tabship.core.manifest import META_NAME, Precision, Variant
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.exporter.families.chat import graph
from tabship.exporter.families.chat.config import CUT_LAYERS, GENERATION_NAME, TEMPLATE_NAME, DecoderConfig
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.families.protocol import Answer, ExportOptions, Model, Reference, RunGraph
from tabship.exporter.text.folder import TextFolder, read_object
from tabship.exporter.text.meta import TokenSlot
from tabship.exporter.text.tokenizer import TOKENIZER_NAME, special_ids, template_of, write_tokenizer
from tabship.exporter.variants import Blueprint, Rehearsal

_CONTENTS_ALONE = "{% for message in messages %}{{ message.content }}{% endfor %}"
_TODAY, _PINNED_DAY = "strftime_now", "pinned_day"
_PINNING = f"{{% macro {_PINNED_DAY}(format) %}}01 Jan 2025{{% endmacro %}}"


class _Stops(BaseModel):
    eos_token_id: int | list[int] | None = None


class ChatCheckpoint:
    def __init__(self, folder: Path) -> None:
        self._source = source = TextFolder(folder)
        self._config = DecoderConfig.of(source)
        self._tensors = graph.decoder_tensors(source.tensors, self._config, str(source.config_path))
        self._generation_path, self._template_path = folder / GENERATION_NAME, folder / TEMPLATE_NAME

    @property
    def parameters(self) -> int:
        return self._tensors.parameters

    @property
    def multiply_adds_per_token(self) -> int:
        """The embedding is looked up, unless it is the head too."""
        return self.parameters - math.prod(self._tensors.shapes.get("head", (0,)))

    def sha256(self) -> str:
        source = self._source
        optional = [path for path in (self._generation_path, self._template_path) if path.is_file()]
        files = [*source.weight_files, source.config_path, *source.tokenizer_files, *optional]
        return sha256_of_json([sha256_of_file(path) for path in files])

    def side_files(self, options: ExportOptions) -> list[Path]:
        return []

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        write_tokenizer(self._source.tokenizer, folder)
        write_text(folder / META_NAME, self._meta().to_json())
        if not self._own_template:
            progress.warn(f"{self._source.path} has no chat template, so the model will continue its messages' text.")
        try:
            ChatModel(folder).prompter.encode(Conversation.of("Hello").messages)
        except InputError as error:
            raise InputError(f"{self._source.path}: given a plain greeting, {error} Correct the template.") from error
        return [META_NAME, TOKENIZER_NAME]

    def blueprint(self, options: ExportOptions) -> Blueprint:
        config, target = self._config, options.target

        def rehearser(model: Model, run: RunGraph) -> Answer:
            assert isinstance(model, ChatModel)
            return model.rehearser(run, target)

        return Blueprint(
            options,
            self._tensors,
            partial(graph.build, config, target),
            with_cut=config.num_hidden_layers > CUT_LAYERS,
            rehearsal=Rehearsal(partial(graph.build_rehearsal, config, target), rehearser),
            # With the usual share, SmolLM2-135M is at the edge of int4's limits.
            wide_share_factor=2,
        )

    def write_variant(self, folder: Path, precision: Precision, options: ExportOptions) -> Variant:
        return self.blueprint(options).write(folder, precision)

    def reference(self, assets: Path) -> Reference:
        from tabship.exporter.families.chat.reference import load_reference

        meta = self._meta()
        return load_reference(self._source, meta.pinned_template or meta.chat_template, ChatModel(assets))

    def _meta(self) -> ChatMeta:
        config, tokenizer = self._config, self._source.tokenizer
        template = self._own_template or self._plain_template()
        return ChatMeta(
            max_seq_len=config.max_tokens,
            token_count=max(tokenizer.get_vocab().values()) + 1,
            stop_ids=self._stop_ids(),
            special_tokens=tokenizer.convert_ids_to_tokens(special_ids(tokenizer)),
            chat_template=template,
            pinned_template=_PINNING + template.replace(_TODAY, _PINNED_DAY) if _TODAY in template else None,
            template_variables={k: v for k, v in tokenizer.special_tokens_map.items() if isinstance(v, str)},
            cache_values_per_token=2 * config.num_hidden_layers * config.shared_heads * config.heads.width,
        )

    @cached_property
    def _own_template(self) -> str | None:
        """transformers prefers the file to the tokenizer's config, which may hold several by name."""
        if self._template_path.is_file():
            with open_text(self._template_path) as file:
                return file.read()
        found: Any = self._source.tokenizer.chat_template
        found = found.get("default") if isinstance(found, dict) else found
        return found if isinstance(found, str) else None

    def _plain_template(self) -> str:
        tokenizer = self._source.tokenizer
        first = template_of(tokenizer).single[0]
        opens_with_bos = isinstance(first, TokenSlot) and first.token == tokenizer.bos_token_id
        return "{{ bos_token }}" * opens_with_bos + _CONTENTS_ALONE

    def _stop_ids(self) -> list[int]:
        """A fine-tuned model may name its end of turn in only one of the three places."""
        ids = {self._source.tokenizer.eos_token_id}
        for path in filter(Path.is_file, (self._source.config_path, self._generation_path)):
            named = validate(_Stops, read_object(path), str(path), "Correct it.").eos_token_id
            ids.update(named if isinstance(named, list) else [named])
        return sorted(ids - {None})
