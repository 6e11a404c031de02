"""Keeping the words of private cases out of a log that others can read."""

import os
import re
from pathlib import Path

HIDE_CASES = "TABSHIP_HIDE_CASES"
_PLACE = re.compile(r", (line|row|case) \d+(?=[:,])")


def hides_cases() -> bool:
    return os.environ.get(HIDE_CASES) == "1"


def place_alone(message: str, path: Path) -> str:
    """For a message about the cases file at `path`, whose cause may quote a case."""
    place = _PLACE.match(message.removeprefix(str(path)))
    return f"{path}{place[0] if place else ''} cannot be used. Run the command without {HIDE_CASES} to see the cause."
