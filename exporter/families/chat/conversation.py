"""From a case's state to the tokens that the model reads, as lib/families/chat/prompt.js does it."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field
from tokenizers import Tokenizer

from tabship.core.documents import validate
from tabship.core.errors import InputError, first_line
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.text.tokenizer import TOKENIZER_NAME

_DEFAULT_REPLY_TOKENS = 64
_WORD_JOINER = "\u2060"
_REMEDY = 'Give a prompt as text, or as messages such as [{"role": "user", "content": "Hello"}].'


class Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str


class Conversation(BaseModel):
    messages: list[Message] = Field(min_length=1)
    max_tokens: int = Field(_DEFAULT_REPLY_TOKENS, ge=1)

    @classmethod
    def of(cls, state: Any, origin: str = "The prompt") -> Self:
        """`state` is one user's message, a list of messages, or an object of this class's fields."""
        state = [{"role": "user", "content": state}] if isinstance(state, str) else state
        return validate(cls, {"messages": state} if isinstance(state, list) else state, origin, _REMEDY)

    @property
    def prompt(self) -> list[Message]:
        """Training data ends with the reply, which is for the model to write."""
        return self.messages[:-1] if self.messages[1:] and self.messages[-1].role == "assistant" else self.messages


class Prompter:
    def __init__(self, assets: Path, meta: ChatMeta) -> None:
        self._meta = meta
        self._tokenizer = Tokenizer.from_file(str(assets / TOKENIZER_NAME))
        self._special = re.compile(f"(?={'|'.join(map(re.escape, meta.special_tokens)) or '(?!)'}).", re.DOTALL)

    def defused(self, messages: list[Message]) -> list[dict[str, str]]:
        """An invisible character breaks each special token in a message, which could otherwise end its turn."""
        return [{"role": m.role, "content": self._special.sub(rf"\g<0>{_WORD_JOINER}", m.content)} for m in messages]

    def encode(self, messages: list[Message], for_reply: bool = True) -> list[int]:
        from transformers.utils.chat_template_utils import render_jinja_template

        meta = self._meta
        try:
            (text,), _ = render_jinja_template(
                [self.defused(messages)],
                chat_template=meta.pinned_template or meta.chat_template,
                add_generation_prompt=for_reply,
                **meta.template_variables,
            )
        except Exception as error:  # A template is a small program, and can fail as one does.
            raise InputError(f"the model's chat template refuses it ({first_line(error)}).") from error
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))
