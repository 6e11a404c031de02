"""Rendering a chat template as transformers does, without importing it."""

import json
from datetime import datetime
from functools import lru_cache
from typing import Any

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment


class _GenerationTag(Extension):
    """It marks a reply for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


def _fail(message: str) -> None:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, *rest: Any, **named: Any) -> str:
    """Jinja's own filter escapes for HTML."""
    named |= dict(zip(("separators", "sort_keys"), rest, strict=False))
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **named)


@lru_cache(16)
def _compiled(source: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    return sandbox.from_string(source, {"raise_exception": _fail})


def render(source: str, variables: dict[str, Any], now: datetime) -> str:
    return _compiled(source).render({"strftime_now": lambda format: now.strftime(format), **variables})
