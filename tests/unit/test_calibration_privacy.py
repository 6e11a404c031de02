"""A file given to `--calibrate` shapes the weights' values, and nothing else that an export or a site holds."""

import json
import shutil

import numpy as np
import onnx_ir as ir
import pytest
import torch
from huggingface_hub import constants

import tabship
from support.calibrating import weights_of
from support.files import assert_refused, write_cases
from tabship.commands import precision_search
from tabship.core.outcomes import Case
from tabship.exporter.calibration import calibrate
from tabship.exporter.calibration.moments import Sensitivity
from tabship.exporter.calibration.record import count_fitted
from tabship.exporter.calibration.sample import fingerprint
from tiny_chat import write_chat
from tiny_checkpoint import write_checkpoint
from tiny_text import write_classifier, write_embedder

ONE_LAYER = {"num_hidden_layers": 1}
SHALLOW_MODELS = {
    "decision": lambda folder: write_checkpoint(folder, ONE_LAYER, {"head_layers": 1}),
    "classifier": lambda folder: write_classifier(folder, config=ONE_LAYER),
    "embedder": lambda folder: write_embedder(folder, config=ONE_LAYER),
    "chat": lambda folder: write_chat(folder, **ONE_LAYER),
}
SECRETS = {
    "diagnoses": [f"Patient {number} has QUINSY, zygomycosis & jaundice!" for number in range(9)],
    "passwords": [f"vault_{number}: ~xK#7^q|W{{Z}} @ Übergröße" for number in range(14)],
}


@pytest.fixture(autouse=True)
def very_short_calibration(monkeypatch):
    monkeypatch.setattr(calibrate, "MAX_TOKENS", 100)
    monkeypatch.setattr(precision_search, "SEARCH_CASES", 2)


def row_choices(folder):
    """Each graph's own constants, and the tables that say which rows of an embedding have 8 bits."""
    return {
        (path.name, name): value.const_value.numpy().tobytes()
        for path in folder.glob("*.onnx")
        for name, value in ir.load(path).graph.initializers.items()
        if not isinstance(value.const_value, ir.ExternalTensor) or "/places/" in name
    }


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("decision", {"precision": "int8,int4"}),
        ("decision", {"precision": "auto", "max_mean_dp": 0.5, "max_worst_dp": 1, "tie_margin": 1}),
        ("classifier", {"precision": "int8,int4"}),
        ("embedder", {"target": "portable"}),
        ("chat", {"precision": "int8,int4"}),
    ],
)
def test_two_private_files_give_the_same_constants_and_rows(kind, settings, tmp_path):
    source = SHALLOW_MODELS[kind](tmp_path / kind)
    exports = []
    for name, states in SECRETS.items():
        own = tmp_path / f"{name}.jsonl"
        if kind == "decision":
            write_cases(own, states)
        else:
            own.write_text("".join(json.dumps({"text": state}) + "\n" for state in states))
        exports.append(tabship.export(source, tmp_path / name[0], calibrate=own, fp16_compute=False, **settings))
        held = b"".join(path.read_bytes() for path in exports[-1].folder.rglob("*") if path.is_file())
        traces = [name, *states, *(fingerprint(Case(name="", state=state)) for state in states)]
        assert [trace for trace in traces if trace.encode() in held] == []
    first, second = exports
    assert first.manifest.calibration.own_cases and weights_of(first) != weights_of(second)
    assert row_choices(first.folder) and row_choices(first.folder) == row_choices(second.folder)


def test_a_head_favours_no_token_of_the_cases():
    head = Sensitivity((50, 8), rows_alike=True)
    head.add(torch.ones(3, 8), torch.eye(3, 50))
    assert np.ptp(head.outputs().diagonal) == 0 and not head.outputs().directions.any()


def test_only_the_machine_that_calibrated_can_try_a_text_on_the_manifest(checkpoint, monkeypatch, tmp_path):
    states = SECRETS["diagnoses"][:2]
    export = tabship.export(checkpoint, tmp_path / "export", calibrate=write_cases(tmp_path / "own.jsonl", states))
    guesses = [Case(name="guess", state=state) for state in (*states, "Patient 0 is well.")]
    assert count_fitted(export.manifest.calibration, guesses) == 2
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "elsewhere"))
    assert count_fitted(export.manifest.calibration, guesses) == 0


def test_a_file_inside_the_output_is_refused(cli, checkpoint, int8_export, tmp_path):
    export = shutil.copytree(int8_export, tmp_path / "export")
    tabship.bundle(export, tmp_path / "site")
    for command, folder in (("export", export), ("build", tmp_path / "site")):
        (folder / "data").mkdir()
        own = write_cases(folder / "data/own.jsonl", SECRETS["diagnoses"])
        work = ["--work", tmp_path / "work"] if command == "build" else []
        assert_refused(cli(command, checkpoint, "--out", folder, "--calibrate", own, *work), "own.jsonl is inside")
