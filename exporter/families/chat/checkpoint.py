"""A chat model's checkpoint, in transformers' format."""

import math
from functools import partial
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file, sha256_of_json
from tabship.core.manifest import META_NAME
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.exporter.families.chat import graph
from tabship.exporter.families.chat.config import DecoderConfig
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.folder import ChatFolder
from tabship.exporter.families.chat.generation_settings import read_settings
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.families.protocol import Checkpoint, ExportOptions, Reference
from tabship.exporter.text.meta import TokenSlot
from tabship.exporter.text.tokenizer import TOKENIZER_NAME, definition_of, special_ids, template_of
from tabship.exporter.variants import Blueprint, Rehearsal

_CONTENTS_ALONE = (
    "{% if tools or documents or messages | selectattr('tool_calls') | list %}"
    "{{ raise_exception('a model without a template reads text alone') }}{% endif %}"
    "{{ prefix }}{% for message in messages %}{{ '' + message.content }}{% endfor %}"
)


class ChatCheckpoint(Checkpoint):
    def __init__(self, folder: Path) -> None:
        self._source = source = ChatFolder(folder)
        self._config = DecoderConfig.of(source)
        self._tensors = graph.decoder_tensors(source.tensors, self._config, str(source.config_path))
        self.parameters = self._tensors.parameters
        # The embedding is looked up, unless it is the head too.
        self.multiply_adds_per_token = self.parameters - math.prod(self._tensors.shapes.get("head", (0,)))

    def sha256(self) -> str:
        """A further template's name decides when it is used."""
        named = [[path.stem, sha256_of_file(path)] for path in self._source.named_template_files]
        return sha256_of_json([*map(sha256_of_file, self.first_release_files()), *named])

    def first_release_files(self) -> list[Path]:
        source = self._source
        return [*source.tensors.files, source.config_path, *source.tokenizer_files, *source.chat_files]

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        source = self._source
        source.require_followable()
        write_text(folder / TOKENIZER_NAME, definition_of(source.tokenizer))
        write_text(folder / META_NAME, self._meta(progress).to_json())
        if not source.templates():
            progress.warn(f"{source.path} has no chat template, so the model will continue its messages' text.")
        try:
            ChatModel(folder).prompter.encode(Conversation.of("Hello"))
        except InputError as error:
            raise InputError(f"{self._source.path}: given a plain greeting, {error} Correct the template.") from error
        return [META_NAME, TOKENIZER_NAME]

    def blueprint(self, options: ExportOptions) -> Blueprint:
        config, target = self._config, options.target
        return Blueprint(
            options,
            self._tensors,
            partial(graph.build, config, target),
            rehearsal=Rehearsal(partial(graph.build_rehearsal, config, target), ChatModel.rehearser),
            # With the usual bits, SmolLM2-135M is at the edge of int4's limits.
            extra_bits=0.5,
        )

    def reference(self, assets: Path) -> Reference:
        from tabship.exporter.families.chat.reference import load_reference

        model = ChatModel(assets)
        # The first release's digest, which is still taken, leaves the further templates out.
        gained = self._source.templates().keys() - {"default", *model.meta.named_templates}
        if gained and not model.meta.first_release:
            raise InputError(f"{self._source.path} has gained a chat template since. Run `tabship export` again.")
        return load_reference(self._source, model)

    def _meta(self, progress: Progress) -> ChatMeta:
        config, source, tokenizer = self._config, self._source, self._source.tokenizer
        token_count = max(tokenizer.get_vocab().values()) + 1
        settings, templates = read_settings(source, token_count), source.templates()
        if tokenizer.eos_token_id not in (None, *settings.stop_ids):
            progress.warn(
                f"As in transformers, a reply will not end at the tokenizer's {tokenizer.eos_token}. If it should, "
                f"add {tokenizer.eos_token_id} to `eos_token_id` in {settings.path}."
            )
        variables = {key: token for key, token in tokenizer.special_tokens_map.items() if isinstance(token, str)}
        opening, closing = ([], []) if templates else self._around_text()
        return ChatMeta(
            max_seq_len=config.max_tokens,
            token_count=token_count,
            stop_ids=settings.stop_ids,
            special_tokens=tokenizer.convert_ids_to_tokens(special_ids(tokenizer)),
            chat_template=templates.get("default", _CONTENTS_ALONE),
            named_templates={name: templates[name] for name in sorted(templates) if name != "default"},
            template_variables=variables if templates else {"prefix": source.prefix},
            opening_ids=opening,
            closing_ids=closing,
            generation=settings.generation,
            cache_values_per_token=2 * config.num_hidden_layers * config.shared_heads * config.heads.width,
        )

    def _around_text(self) -> tuple[list[int], list[int]]:
        """The tokens that the tokenizer adds before a text, and after it."""
        slots = template_of(self._source.tokenizer).single
        place = next((place for place, slot in enumerate(slots) if not isinstance(slot, TokenSlot)), len(slots))
        tokens = [slot.token for slot in slots if isinstance(slot, TokenSlot)]
        return tokens[:place], tokens[place:]
