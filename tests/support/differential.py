"""Runs batches of cases through the browser library in Node, and compares the outcomes with Python's."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Outcome:
    """What a case returned, or the code and message of the TabshipError that refused it."""

    value: Any = None
    code: str | None = None
    message: str = ""


def run_driver(name: str, cases: Sequence[Any], **job: Any) -> list[Outcome]:
    """Runs all of the cases in one process of `tests/js/drivers/<name>.js`."""
    node = shutil.which("node")
    if node is None or not (REPOSITORY / "node_modules").is_dir():
        pytest.skip("needs Node.js and `npm ci`")
    finished = subprocess.run(
        # A driver ends before the optimizing compiler has paid for itself.
        [node, "--no-opt", "--single-threaded-gc", REPOSITORY / "tests" / "js" / "drivers" / f"{name}.js"],
        input=json.dumps({"cases": cases, **job}),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert finished.returncode == 0, finished.stderr
    outcomes = [Outcome(**outcome) for outcome in json.loads(finished.stdout)]
    assert len(outcomes) == len(cases)
    return outcomes


def rounding_slips(actual: Any, expected: Any, path: str = "result") -> list[bool]:
    """Asserts that two results are equal, but for one unit in the fourth decimal place of a float.

    NumPy's float32 `exp` is not correctly rounded, so a value close to a rounding boundary can land on its other side.
    Returns, for each float, whether it did.
    """
    if isinstance(expected, dict):
        assert isinstance(actual, dict), path
        assert actual.keys() == expected.keys(), path
        return [slip for key in expected for slip in rounding_slips(actual[key], expected[key], f"{path}.{key}")]
    if isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1.01e-4), path
        return [actual != expected]
    assert (type(actual), actual) == (type(expected), expected), path
    return []
