"""A transformers folder, with the files that only a chat model has."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.files import open_text
from tabship.exporter.text.folder import TextFolder

GENERATION_NAME = "generation_config.json"
_TEMPLATE_NAME = "chat_template.jinja"
_NAMED_TEMPLATES = "additional_chat_templates/*.jinja"
_OWN_LOOP = "custom_generate/generate.py"
CHAT_PATTERNS = (GENERATION_NAME, _TEMPLATE_NAME, _NAMED_TEMPLATES, _OWN_LOOP)


class ChatFolder(TextFolder):
    @property
    def chat_files(self) -> list[Path]:
        return [path for path in (self.path / GENERATION_NAME, self.path / _TEMPLATE_NAME) if path.is_file()]

    @property
    def named_template_files(self) -> list[Path]:
        return sorted(filter(Path.is_file, self.path.glob(_NAMED_TEMPLATES)))

    @property
    def prefix(self) -> str:
        """What transformers' pipeline puts before plain text."""
        return str(self.config.get("prefix") or "")

    @contextmanager
    def view(self, with_weights: bool = True) -> Iterator[Path]:
        """So it is transformers that decides which template and which settings count."""
        with super().view(with_weights) as view:
            for path in (*self.chat_files, *self.named_template_files):
                copy = view / path.relative_to(self.path)
                copy.parent.mkdir(exist_ok=True)
                with open_text(path) as file:
                    text = file.read()
                # A byte-order mark is part of a template, as transformers reads it.
                copy.write_bytes(path.read_bytes() if path.suffix == ".jinja" else text.encode())
            yield view

    def templates(self) -> dict[str, str]:
        """By name. If there are any, one is the `default`."""
        found = self.tokenizer.chat_template
        templates = dict(found) if isinstance(found, dict) else {"default": found} if found else {}
        if not all(isinstance(template, str) for template in templates.values()):
            raise InputError(f"{self.path}: the tokenizer's `chat_template` is not text. Correct it.")
        if templates and "default" not in templates:
            raise InputError(
                f"{self.path} has chat templates named {', '.join(sorted(templates))}, but no default one. "
                f"Save the one for a plain conversation as {_TEMPLATE_NAME}."
            )
        return templates

    def require_followable(self) -> None:
        """Of what lies outside the model's configuration and its generation settings."""
        if (self.path / _OWN_LOOP).is_file():
            raise InputError(
                f"{self.path / _OWN_LOOP} writes this model's replies, and tabship never runs a checkpoint's code. "
                "Remove that file to export the model with transformers' own way of writing them."
            )
        tokenizer = self.tokenizer
        # transformers 5 leaves a BPE tokenizer's spaces alone, unless it is told twice.
        cleans_up = type(tokenizer.backend_tokenizer.model).__name__ != "BPE" or tokenizer.init_kwargs.get(
            "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
        )
        effects = {
            "clean_up_tokenization_spaces": cleans_up and "takes back spaces that a page has already shown",
            "sanitize_control_tokens": "spells out the special tokens in a message otherwise than a page does",
        }
        for key, effect in effects.items():
            if effect and tokenizer.init_kwargs.get(key):
                raise InputError(
                    f"{self.path}: the tokenizer's `{key}` {effect}. Set it to false in tokenizer_config.json."
                )
