"""Conversations that reach the parts of a template which plain talk never does."""

import re
from typing import Any

from tabship.core.outcomes import Case
from tabship.exporter.families.chat.meta import ChatMeta

_REPLY_TOKENS = 4
_QUESTION = {"role": "user", "content": "Will it rain in Tromsø?"}
_PARAMETERS = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "description": "The city's name."},
        "days": {"type": "number", "description": "How far ahead.", "default": 1.0},
    },
    "required": ["city"],
}
_TOOL = {"type": "function", "function": {"name": "forecast", "description": "The weather.", "parameters": _PARAMETERS}}
_CALL = {"id": "call00001", "type": "function", "function": {"name": "forecast", "arguments": {"city": "Tromsø"}}}
_AFTER_CALL = [
    _QUESTION,
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
    {"role": "tool", "tool_call_id": _CALL["id"], "name": "forecast", "content": '{"rain": true}'},
]
# By the variable that each is for.
_STATES: dict[str, dict[str, Any]] = {
    "tools": {"messages": [_QUESTION], "tools": [_TOOL]},
    "tool_calls": {"messages": _AFTER_CALL, "tools": [_TOOL]},
    "documents": {"messages": [_QUESTION], "documents": [{"title": "Forecast", "text": "Rain in Tromsø all week."}]},
}


def template_cases(meta: ChatMeta) -> list[Case]:
    """The model may still refuse some of them."""
    sources = " ".join([meta.chat_template, *meta.named_templates.values()])
    states = {key.replace("_", "-"): state for key, state in _STATES.items() if re.search(rf"\b{key}\b", sources)}
    for name in sorted(meta.named_templates.keys() - {"tool_use"}):
        states[name] = {**_STATES["documents"], "chat_template_kwargs": {"chat_template": name}}
    return [
        Case(name=f"template-{name}", state=state | {"max_tokens": _REPLY_TOKENS}) for name, state in states.items()
    ]
