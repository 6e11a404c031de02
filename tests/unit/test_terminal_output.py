"""What a gate prints for a person, and what a refusal leaves behind."""

import io
import json
import sys
from pathlib import Path

import pytest
from rich.console import Console

import tabship
from support.files import assert_refused
from tabship.bundles.site.footprint import first_visits
from tabship.bundles.site.index import open_site
from tabship.bundles.site.record import unjudged
from tabship.cli import terminal
from tabship.cli.report import show_report
from tabship.parity.compare.metrics import Metrics
from tabship.parity.verdicts.verdict import Report


@pytest.fixture
def report(site):
    """Of a check of three variants on a software GPU, which had no time for all the cases."""
    index, verdicts = open_site(site), []
    for blank in unjudged(index.models[0], "chromium"):
        on_gpu = blank.backend == "webgpu"
        verdict = blank.model_copy(update={"software_adapter": on_gpu, "cases_total": 40, "reason": ""})
        if not (on_gpu and (blank.compute, blank.weights) != ("fp32", "packed")):
            metrics = Metrics(decisions=100, changed_tops=int(blank.variant == "int8"), agreement=1)
            verdict = verdict.model_copy(update={"status": "passed", "cases": 9 if on_gpu else 40, "metrics": metrics})
        verdicts.append(verdict)
    visits = list(first_visits(index, site, verdicts))
    return Report(stage="check", passed=True, verdicts=verdicts, files={}, first_visits=visits)


@pytest.fixture
def shown(capsys):
    def show(report, verbose=False):
        show_report(report, verbose)
        return capsys.readouterr().out

    return show


def test_a_pass_is_about_ten_lines(report, shown):
    text = shown(report)
    assert text.startswith("PASSED: tiny matches PyTorch in the browser")
    assert len(text.splitlines()) <= 10 < len(report.verdicts)
    for words in (
        "with a GPU, int8 weights on WebGPU: a first visit is",
        "without one, int8 weights on WASM",
        "all 40 built-in cases on WASM in Chromium (int8, fp16 and fp32)",
        "9 of 40 built-in cases on software WebGPU",
        "int8: the same top answer in 99 of 100 decisions",
        "a real GPU; fp16 arithmetic on WebGPU",
    ):
        assert words in text
    assert "compute" not in text
    assert all(verdict.label in shown(report, verbose=True) for verdict in report.verdicts)


def test_a_path_that_visitors_get_unchecked_is_named(report, site, shown):
    report.verdicts = [v for v in report.verdicts if (v.backend, v.weights) == ("wasm", "packed")]
    report.first_visits = list(first_visits(open_site(site), site, report.verdicts))
    assert "Not checked   the model as visitors get it, for int8 on WebGPU and expanded int8 on WASM" in shown(report)


def test_a_failure_leads_with_its_cause_and_remedy(report, shown):
    report.verdicts[-1], report.passed = report.verdicts[-1].failed("it is wrong", "Mend it."), False
    lines = shown(report).splitlines()
    assert lines[:3] == ["FAILED: tiny", "  fp32 on wasm (fp32 compute): failed: it is wrong", "  Next: Mend it."]
    assert "Visitors get" not in "".join(lines)


def test_an_error_leaves_no_progress_bar(monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True)
    monkeypatch.setattr(terminal, "console", lambda stderr: screen)
    with pytest.raises(tabship.InputError), terminal.TerminalProgress() as progress:
        next(rows := progress.track("Reading", range(9), 9))
        raise tabship.InputError
    assert "Reading" in (written := screen.file.getvalue())
    # The cursor is shown again, and the bar's line is erased.
    assert written.endswith("\x1b[?25h\r\x1b[1A\x1b[2K")
    rows.close()


@pytest.mark.parametrize("work", [[], ["--work", "deep/work"], ["--work", "mine"]])
def test_a_refusal_leaves_no_work_folder(work, cli, checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    Path("cases.csv").write_text("a,b\n1,2\n")
    assert_refused(cli("build", checkpoint, "--out", "site", "--cases", "cases.csv", *work), "no column `text`")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cases.csv", "mine"]


def test_a_folders_faults_come_in_the_order_in_which_they_can_be_mended(cli, tmp_path, monkeypatch):
    for module in ("optimum", "optimum.exporters", "optimum.exporters.onnx"):
        monkeypatch.setitem(sys.modules, module, None)
    folder = tmp_path / "model"
    folder.mkdir()

    def refused(*words, **config):
        if config:
            (folder / "config.json").write_text(json.dumps({"model_type": "electra", **config}))
        assert_refused(cli("export", folder, "--out", tmp_path / "out"), *words)

    (folder / "model.safetensors").touch()
    refused("has weights, but no config.json")
    (folder / "model.safetensors").unlink()
    refused("filling in masked words", architectures=["ElectraForMaskedLM"])
    refused("no model.safetensors and no tokenizer.json", model_type="bert", architectures=["BertForQuestionAnswering"])
    (folder / "model.safetensors").touch()
    refused("has no tokenizer.json", architectures=["ElectraForSequenceClassification"])
    (folder / "vocab.txt").touch()
    refused("`optimum` extra")
