"""One run on a real encoder, with its real tokenizer and activation outliers."""

import pytest

import tabship
from stand_in import write_stand_in
from support.checks import write_short_example
from support.files import QUESTIONS, STATES, write_cases
from tabship.exporter.families.decision.model import DecisionModel


@pytest.mark.hub
def test_real_encoder_passes_the_default_gates_and_runs_in_the_browser(monkeypatch, tmp_path):
    # A site stores PyTorch's answers to every built-in case, which at this size take minutes.
    monkeypatch.setattr(DecisionModel, "builtin_cases", lambda model: [model.probe_case()])
    checkpoint = write_stand_in("answerdotai/ModernBERT-base", tmp_path / "base")
    cases = write_cases(tmp_path / "cases.jsonl", STATES[:2])
    # This one passes the attention window.
    long = write_cases(tmp_path / "long.jsonl", ["Счёт оплачен дважды. " * 12], {"desk": QUESTIONS["desk"]})
    cases.write_text(cases.read_text() + long.read_text())
    examples = write_short_example(tmp_path / "example.jsonl")
    options = {"precision": "int8,fp16", "cases": cases, "examples": examples, "backend": "wasm"}
    built = tabship.build(checkpoint, tmp_path / "site", **options)
    assert [verdict.reason for verdict in built.report.verdicts if verdict.status != "passed"] == []
    assert built.passed
    assert built.export.download_bytes(built.export.manifest.variants[0]) < 1.08 * built.export.manifest.parameters
