"""One run on a real encoder, with its real tokenizer and activation outliers."""

import pytest

import tabship
from stand_in import write_stand_in
from support.files import QUESTIONS, STATES, write_cases


@pytest.mark.hub
def test_real_encoder_passes_the_default_gates_and_runs_in_the_browser(few_builtin_cases, tmp_path):
    checkpoint = write_stand_in("answerdotai/ModernBERT-base", tmp_path / "base")
    cases = write_cases(tmp_path / "cases.jsonl", [*STATES[:2], "Счёт оплачен дважды. " * 12])
    examples = write_cases(tmp_path / "examples.jsonl", STATES[:1], {"upset": QUESTIONS["upset"]})
    options = {"precision": "int8,fp16", "cases": cases, "examples": examples, "backend": "wasm"}
    built = tabship.build(checkpoint, tmp_path / "site", **options)
    assert [verdict.reason for verdict in built.report.verdicts if verdict.status != "passed"] == []
    assert built.passed
    assert built.export.download_bytes(built.export.manifest.variants[0]) < 1.08 * built.export.manifest.parameters
