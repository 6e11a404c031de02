"""A repository's README.md, which tabship shares with the people who edit it."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from tabship.core.errors import InputError, first_line

README_NAME = "README.md"
_START, _END = "<!-- tabship writes from here -->", "<!-- to here -->"
_SECTION = re.compile(f"{_START}(?:(?!{_START}).)*?{_END}", re.DOTALL)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Card:
    text: str
    proposed: dict[str, Any]
    """Front matter that gives way to someone's own values."""
    required: dict[str, Any] = field(default_factory=dict)
    """Front matter without which the site would not be served as it is. None removes a key."""


def merged_readme(readme: str, card: Card, proposed_before: dict[str, Any], origin: str) -> str:
    """`readme` with tabship's section and keys brought up to date, and all else as it was."""
    readme = readme.removeprefix("\ufeff").replace("\r\n", "\n")
    front = _FRONT_MATTER.match(readme)
    found = _metadata(front[1], origin) if front else {}
    body = readme[front.end() :] if front else readme

    own = {key: value for key, value in found.items() if key not in proposed_before or value != proposed_before[key]}
    # A licence's name means nothing beside another licence.
    proposed = {key: value for key, value in card.proposed.items() if key != "license_name" or "license" not in own}
    optional = {key: value for key, value in (proposed | own).items() if key not in card.required}
    metadata = {key: value for key, value in card.required.items() if value is not None} | optional
    section = f"{_START}\n\n{card.text.strip()}\n\n{_END}"
    body, replaced = _SECTION.subn(lambda _: section, body.strip("\n"), count=1)
    if not replaced:
        body = f"{body}\n\n{section}".lstrip("\n")
    if front and metadata == found:
        return f"---\n{front[1]}---\n\n{body}\n"
    return f"---\n{yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False, width=1000)}---\n\n{body}\n"


def _metadata(text: str, origin: str) -> dict[str, Any]:
    try:
        metadata = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{origin} has front matter that is not YAML ({first_line(error)}). Correct it.") from error
    if not isinstance(metadata, dict):
        raise InputError(f"{origin} has front matter that is not keys and values. Correct it.")
    return metadata
