"""One checkpoint under both major versions of transformers. This runs under 4, and calls the main environment's 5."""

import json
import subprocess
from pathlib import Path

import pytest

import tabship
from support.files import write_cases
from support.optimum_route import NEEDS_OPTIMUM, SINGLE_TEXTS
from support.text_models import assert_passes, write_rows

pytestmark = NEEDS_OPTIMUM
ROOT = Path(__file__).parents[2]
MAIN_PYTHON = ROOT / ".venv" / "bin" / "python"
UNDER_5 = """
import json, pathlib, sys, tabship, transformers, tiny_checkpoint, tiny_text
assert transformers.__version__.startswith("5.")
folder = pathlib.Path(sys.argv[1])
# Version 4 ignores this key, and its own defaults are far from these.
bases = {"full_attention": 500, "sliding_attention": 30}
rope = {"rope_parameters": {kind: {"rope_type": "default", "rope_theta": base} for kind, base in bases.items()}}
tiny_checkpoint.write_checkpoint(folder / "decision", rope)
tiny_text.write_classifier(folder / "classifier", config=rope)
tiny_text.write_embedder(folder / "embedder")
tiny_text.write_classifier(folder / "traced", "electra")
for name in ("decision", "classifier", "embedder"):
    export = tabship.export(folder / name, folder / f"{name}-by-5", precision="fp32").folder
    assert tabship.parity(export, cases=folder / f"{name}.jsonl").passed
    (folder / f"{name}.json").write_text(json.dumps(list(tabship.predict(export, folder / f"{name}.jsonl"))))
"""


@pytest.fixture(scope="module")
def saved_by_5(tmp_path_factory):
    if not MAIN_PYTHON.exists():
        pytest.skip("needs the main environment, which `make test` installs")
    folder = tmp_path_factory.mktemp("versions")
    write_cases(folder / "decision.jsonl")
    for name in ("classifier", "embedder"):
        write_rows(folder / f"{name}.jsonl", [{"state": text} for text in SINGLE_TEXTS])
    subprocess.run([MAIN_PYTHON, "-c", UNDER_5, folder], cwd=ROOT / "examples", check=True)
    return folder


@pytest.mark.parametrize("name", ["decision", "classifier", "embedder"])
def test_same_graph_and_outputs_and_both_references_agree_with_them(name, saved_by_5, tmp_path):
    import transformers

    assert transformers.__version__.startswith("4.")
    export, cases = (
        tabship.export(saved_by_5 / name, tmp_path / "export", precision="fp32"),
        saved_by_5 / f"{name}.jsonl",
    )
    for file in ("model.fp32.onnx", "model.fp32.0.data", "meta.json"):
        assert (export.folder / file).read_bytes() == (saved_by_5 / f"{name}-by-5" / file).read_bytes()
    assert list(tabship.predict(export.folder, cases)) == json.loads((saved_by_5 / f"{name}.json").read_text())
    assert tabship.parity(export.folder, cases=cases).passed


def test_optimum_traces_what_5_saved(saved_by_5, tmp_path):
    assert_passes(tabship.export(saved_by_5 / "traced", tmp_path / "export", precision="fp32").folder, SINGLE_TEXTS)
