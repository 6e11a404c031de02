"""Whatever a file holds, its parser gives a result or an `InputError`, and does so soon."""

import json
import os
import shutil
import time
from random import Random

import pytest

import tabship
from support.damage import damaged_bytes, damaged_json
from support.files import QUESTIONS
from support.text_exports import text_export
from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.exporter.families.agent.tools.definitions import parse_catalogue
from tabship.exporter.families.registry import family_named
from tabship.parity.verdicts.baseline import Baseline
from tiny_agent import TOOLS

RUNS = int(os.environ.get("PROPERTY_RUNS", 300))
# It catches a parser that all but hangs, and is far above any honest case's time.
DEADLINE_S = 20
ROWS = {
    "decision": [
        {"id": "a", "state": {"text": "Charged twice."}, "questions": QUESTIONS, "expected": {"desk": "billing"}},
        {
            "state": "Late.",
            "questions": {"upset": QUESTIONS["upset"]},
            "gold": {"upset": {"probabilities": {"true": 1}}},
        },
    ],
    "agent": [{"prompt": "Rain in Quito?", "expected": [{"tool": "forecast"}, "look_up"]}],
    "classifier": [{"text": "Fine.", "text_pair": "Good.", "label": "positive"}, {"text": "Bad.", "label": 0}],
    "embedder": [{"name": "a", "text": "Where is my parcel?"}],
    "chat": [{"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 4}, {"prompt": "Hello"}],
}
CASE_FILES = {
    "cases.csv": b'Tickets\ntext,label\n"Late, again",delivery\nCharged twice,billing\n',
    "cases.txt": b"Charged twice.\nThe parcel is late.\n",
    "cases.jsonl": b'{"text": "Late", "label": 1}\n# A comment\n{"state": [1.5, null]}\n',
    "cases.json": b'{"questions": {"a": {"type": "noul", "instructions": "Late"}}, "cases": [{"state": "Late"}]}',
}
SETTINGS = b"""version = 1
source = "model"
precision = ["int8", "fp16"]
max-worst-dp = { int8 = 0.1 }
max-size = "450MB"
workflows = ["flows/"]
timeout = 60
"""


def holds(read, path, sound):
    """Gives `read` the sound content, which is bytes or a document, and many damaged ones."""
    rng, refusals = Random(0), 0
    saved = sound if isinstance(sound, bytes) else json.dumps(sound).encode()
    path.write_bytes(saved)
    read(path)
    for run in range(RUNS):
        # A failure leaves the file as it was then.
        path.write_bytes(damaged_json(rng, sound) if saved is not sound and run % 5 else damaged_bytes(rng, saved))
        started = time.monotonic()
        try:
            read(path)
        except InputError as error:
            assert 0 < len(str(error)) < 2000
            refusals += 1
        assert time.monotonic() - started < DEADLINE_S
    assert 0 < refusals < RUNS, "The damage does not reach the parser."


@pytest.mark.parametrize("name", CASE_FILES)
def test_cases_files(name, tmp_path):
    holds(lambda path: list(CasesFile(path).read()), tmp_path / name, CASE_FILES[name])


@pytest.mark.parametrize("family", ROWS)
def test_each_familys_cases_and_labels(family, request, tmp_path_factory, tmp_path):
    fixture = {"decision": "int8_export", "agent": "agent_export", "chat": "chat_export"}.get(family)
    export = request.getfixturevalue(fixture) if fixture else text_export(family, tmp_path_factory)
    model = family_named(family).open_model(export)

    def read(path):
        for case in model.read_cases(CasesFile(path)):
            case.model_dump_json()
            if case.expected is not None:
                model.expected_options(case)

    holds(read, tmp_path / "cases.json", ROWS[family])


def test_tools(tmp_path):
    openai = {"type": "function", "function": {"name": "a", "description": "A.", "parameters": TOOLS[0]["schema"]}}
    mcp = {"name": "b", "description": "B.", "inputSchema": TOOLS[1]["schema"]}
    sound = {"tools": [TOOLS[2], openai, mcp]}
    holds(lambda path: parse_catalogue(read_json(path), path.name), tmp_path / "tools.json", sound)


def test_settings(tmp_path):
    holds(tabship.read_config, tmp_path / "tabship.toml", SETTINGS)


@pytest.mark.parametrize("name", ["export/manifest.json", "site/site.json"])
def test_manifests(name, int8_export, tmp_path):
    path = tmp_path / name
    shutil.copytree(int8_export.parent / path.parent.name, path.parent)
    sound = read_json(path)
    # Long lists of like things would draw most of the damage.
    sound |= {"code": sound["code"][:1]} if "code" in sound else {}
    holds(lambda path: tabship.inspect(path.parent), path, sound)


def test_baselines(export, tmp_path):
    report = Baseline.read(export / "gate/parity.json").report
    report.verdicts[1:] = []

    def read(path):
        baseline = Baseline.read(path)
        baseline.require_comparable(report.verdicts, lambda _: [])
        baseline.applied(report)

    holds(read, tmp_path / "baseline.json", report.model_dump(mode="json"))
