"""Counts of bytes, as people write and read them."""

import re

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_SIZE = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,15})?)\s*([a-z]*)\s*")


def parse_size(text: str) -> int | None:
    """The bytes in `450MB` or `1.5 GiB`, or None if `text` is no size."""
    match = _SIZE.fullmatch(text.lower())
    return round(float(match[1]) * _UNITS[match[2]]) if match and match[2] in _UNITS else None


def format_size(count: float) -> str:
    for unit, factor in (("MB", 10**6), ("kB", 10**3)):
        if count >= factor:
            return f"{count / factor:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{count:.0f} B"
