"""From a case's state to the tokens that the model reads, as lib/families/chat/prompt.js does it."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from tabship.core.errors import InputError, first_line
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.chat.template import render
from tabship.exporter.text.long_texts import StretchTokenizer
from tabship.exporter.text.tokenizer import TOKENIZER_NAME

Message = dict[str, Any]

KEYS = ("messages", "tools", "documents", "chat_template_kwargs", "max_tokens")
_PINNED_DAY = datetime(2025, 1, 1)
_DATE_FIELDS = "YymdjbBaAHIMSpzZ"
_WORD_JOINER = "\u2060"
_ROLES = ("system", "developer", "user", "assistant", "tool")
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
# `apply_chat_template` takes these for itself, so they never reach a template as they were given.
_RESERVED = re.compile(
    "messages|conversations?|tools|documents|add_generation_prompt|continue_final_message|tokenize|tokenizer_kwargs"
    "|padding|truncation|max_length|return_(tensors|dict|assistant_tokens_mask)|sanitize_control_tokens"
)
_REMEDY = 'Give a prompt as text, or as messages such as [{"role": "user", "content": "Hello"}].'


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]
    tools: list[dict[str, Any]] | None = None
    documents: list[dict[str, Any]] | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    max_tokens: int | None = None

    @classmethod
    def of(cls, state: Any) -> Self:
        """`state` is one user's message, a list of messages, or an object with some of `KEYS`."""
        given = state if isinstance(state, dict) else {"messages": state}
        messages, tools, documents, variables, max_tokens = (given.get(key) for key in KEYS)
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        if not (messages and _are_objects(messages)):
            raise InputError(f"it has no list of `messages`, but {messages!r:.60}. {_REMEDY}")
        for key, listed in (("tools", tools), ("documents", documents)):
            if listed is not None and not _are_objects(listed):
                raise InputError(f"`{key}` is {listed!r:.60}. Give a list with an object for each.")
        if not isinstance(variables := {} if variables is None else variables, dict):
            raise InputError(
                f"`chat_template_kwargs` is {variables!r:.60}. Give an object of the template's variables."
            )
        if reserved := next(filter(_RESERVED.fullmatch, variables), None):
            raise InputError(f"`{reserved}` is no variable of a template. Take it out of `chat_template_kwargs`.")
        if max_tokens is not None and not (
            type(max_tokens) in (int, float) and max_tokens >= 1 and max_tokens % 1 == 0
        ):
            raise InputError(f"`max_tokens` is {max_tokens!r:.60}. Give a whole number from 1 up.")
        read = [_read_message(message, number) for number, message in enumerate(messages, 1)]
        return cls(read, tools, documents, variables, max_tokens and int(max_tokens))

    @property
    def ends_with_reply(self) -> bool:
        return bool(self.messages[-1]["role"] == "assistant")

    @property
    def prompt(self) -> Self:
        """Training data ends with the reply, which is for the model to write."""
        return replace(self, messages=self.messages[:-1]) if self.messages[1:] and self.ends_with_reply else self


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _read_message(given: Message, number: int) -> Message:
    """As transformers 5 hands it to a template: without its nulls, and with its reasoning under the usual names."""
    message = {key: value for key, value in given.items() if value is not None}
    if not isinstance(message.get("role"), str):
        raise InputError(f"message {number} has no `role`. {_REMEDY}")
    if not isinstance(message.get("content", ""), str | list | dict):
        raise InputError(f"the `content` of message {number} is {message['content']!r:.60}. Give it as text.")
    if "content" not in message and message["role"] != "assistant":
        raise InputError(f"message {number} has no `content`. {_REMEDY}")
    if found := [message[key] for key in _REASONING_KEYS if key in message]:
        return {"thinking": found[0], **message, "reasoning_content": found[0]}
    return message


def pinned(template: str) -> str:
    """With a fixed date, since stored answers would otherwise go stale. transformers lets no function be passed in."""
    if "strftime_now" not in template:
        return template
    fields = {f"%{letter}": _PINNED_DAY.strftime(f"%{letter}") for letter in _DATE_FIELDS}
    fields |= {f"%-{name[1]}": str(int(text)) for name, text in fields.items() if text.isdigit()}
    fields |= {"%e": " 1", "%-e": "1", "%F": "2025-01-01", "%T": "00:00:00"}
    filled = "".join(f" | replace('{name}', '{text}')" for name, text in fields.items())
    body = f"{{% for part in format.split('%%') %}}{{{{ part{filled} }}}}{{{{ '%' if not loop.last }}}}{{% endfor %}}"
    return f"{{% macro strftime_now(format) %}}{body}{{% endmacro %}}\n{template}"


class Prompter:
    def __init__(self, assets: Path, meta: ChatMeta) -> None:
        self._meta = meta
        self._tokenizer = StretchTokenizer(assets / TOKENIZER_NAME)
        self._special = re.compile(f"(?={'|'.join(map(re.escape, meta.special_tokens)) or '(?!)'}).", re.DOTALL)

    def defused(self, value: Any) -> Any:
        """An invisible character breaks each special token in a message, which could otherwise end its turn."""
        if isinstance(value, dict):
            return {self.defused(key): self.defused(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.defused(item) for item in value]
        return self._special.sub(rf"\g<0>{_WORD_JOINER}", value) if isinstance(value, str) else value

    def arguments(self, conversation: Conversation) -> dict[str, Any]:
        """What `apply_chat_template` takes beside the messages."""
        beside = self.defused({"tools": conversation.tools, "documents": conversation.documents})
        return {**conversation.variables, **beside}

    def encode(self, conversation: Conversation, for_reply: bool = True, now: datetime = _PINNED_DAY) -> list[int]:
        meta, template = self._meta, self._template_for(conversation)
        for role in (message["role"] for message in conversation.messages):
            # Many a template passes over a role that it does not know, and the model never reads that message.
            if role not in _ROLES and f"'{role}'" not in template and f'"{role}"' not in template:
                raise InputError(f"this model knows no role {role!r:.60}. Give one of {', '.join(_ROLES)}.")
        arguments = meta.template_variables | self.arguments(conversation)
        arguments |= {"messages": self.defused(conversation.messages), "add_generation_prompt": for_reply}
        arguments.pop("chat_template", None)
        try:
            text = render(template, arguments, now)
        except Exception as error:  # A template is a small program, and can fail as one does.
            raise InputError(f"the model's chat template refuses it ({first_line(error)}).") from error
        return [*meta.opening_ids, *self.ids(text), *meta.closing_ids]

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.ids(text)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.whole.decode(ids, skip_special_tokens=False))

    def _template_for(self, conversation: Conversation) -> str:
        templates = {"default": self._meta.chat_template, **self._meta.named_templates}
        usual = "tool_use" if conversation.tools is not None and "tool_use" in templates else "default"
        name = conversation.variables.get("chat_template") or usual
        if not isinstance(name, str) or name not in templates:
            raise InputError(f"this model has no `chat_template` named {name!r:.60}. It has {', '.join(templates)}.")
        return templates[name]
