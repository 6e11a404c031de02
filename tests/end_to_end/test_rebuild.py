"""What a second `build` keeps, and that each change redoes the stages which depend on it."""

import json
import shutil
import subprocess
import sys

import pytest

import tabship
from support.checks import LEAST, skip_the_browser
from support.files import QUESTIONS, editing_json, editing_weights, hashes, write_cases
from tabship.bundles.check.browsers.chromium import Chromium
from tabship.bundles.check.runner import PathRunner
from tabship.core import stage_cache
from tabship.core.progress import Progress
from tiny_agent import TOOLS, write_agent

EVERYTHING = {"export", "PyTorch, private", "PyTorch, examples", "PyTorch, builtin", "parity"}


class Ran(Progress):
    def __init__(self):
        self.stages = set()

    def note(self, message):
        self.stages |= {"export"} if "weights and graphs" in message else set()

    def track(self, label, items, total):
        self.stages.add(label.removesuffix(" cases") if label.startswith("PyTorch") else "parity")
        return iter(items)


def run(folder, source="checkpoint", cases="cases.jsonl", **options):
    """The stages that ran before the browser's."""
    with pytest.MonkeyPatch.context() as patch:
        skip_the_browser(patch)
        ran = Ran()
        cases = cases and folder / cases
        options = {"work": folder / "work"} | options
        run.result = tabship.build(folder / source, folder / "site", cases=cases, progress=ran, **options)
    return ran.stages


@pytest.fixture(scope="module")
def first(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rebuild") / "project"
    shutil.copytree(checkpoint, folder / "checkpoint")
    write_cases(folder / "cases.jsonl")
    assert run(folder) == EVERYTHING
    return folder, shutil.copytree(folder, folder.with_name("pristine"))


@pytest.fixture
def built(first):
    """At the same path each time, since an export records where its checkpoint is."""
    folder, pristine = first
    shutil.rmtree(folder)
    return shutil.copytree(pristine, folder)


def test_new_title_runs_no_model_and_gives_the_site_of_a_fresh_build(built):
    assert run(built, title="Renamed") == set()
    kept = hashes(built / "site")
    assert "Renamed" in (built / "site" / "index.html").read_text()
    assert run(built, title="Renamed", work=built / "other") == EVERYTHING
    assert hashes(built / "site") == kept


def test_new_title_does_not_even_import_torch(built):
    script = """import sys, tabship, tabship.commands.build as b
b.BrowserGate.judge = lambda _: b.Report(stage="check", passed=True, verdicts=[], files={})
checkpoint, site, cases, work = (f"{sys.argv[1]}/{name}" for name in ("checkpoint", "site", "cases.jsonl", "work"))
assert tabship.build(checkpoint, site, cases=cases, work=work).passed
assert not {"torch", "transformers"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script, built], check=True, timeout=120)


def test_new_limits_are_gated_again_and_a_kept_failure_still_fails(built):
    assert run(built, max_worst_dp=0) == {"parity"}
    assert run(built, max_worst_dp=0, explain=True) == set()
    assert not run.result.passed
    assert all(verdict.explanation for verdict in run.result.parity.verdicts)


def test_kept_result_is_still_held_to_a_baseline(built):
    baseline = shutil.copy(built / "work" / "reports" / "parity.json", built / "baseline.json")
    with editing_json(baseline) as report:
        for verdict in report["verdicts"]:
            verdict["download_bytes"] //= 2
    assert run(built, baseline=baseline) == set()
    assert (run.result.passed, "has regressed" in run.result.report.problems[0]) == (False, True)


def test_baseline_that_the_build_would_replace_is_refused(built):
    with pytest.raises(tabship.InputError, match="Copy it elsewhere"):
        run(built, baseline=built / "work" / "reports" / "build.json")


def test_cases_taken_out_leave_the_work_folder(built):
    assert run(built, cases=None) == {"parity"}
    kept = (path for path in (built / "work").rglob("*") if path.is_file())
    assert not [path for path in kept if b"cases.jsonl line" in path.read_bytes()]


def test_parity_by_hand_in_between_does_not_reach_the_site(built):
    assert not tabship.parity(built / "work" / "export", cases=built / "cases.jsonl", max_worst_dp=0).passed
    assert run(built) == {"parity"}


def test_new_precision_keeps_pytorchs_answers(built):
    assert run(built, precision="fp32") == {"export", "parity"}


def test_new_cases_keep_the_export(built):
    write_cases(built / "cases.jsonl", ["Something else."])
    assert run(built) == {"PyTorch, private", "parity"}


def test_new_weights_under_the_same_name_redo_everything(built):
    with editing_weights(built / "checkpoint") as tensors:
        tensors["encoder.final_norm.weight"] *= 1.01
    assert run(built) == EVERYTHING


def test_files_beside_the_weights_count(built):
    (built / "checkpoint" / "LICENSE").write_text("All rights kept.")
    assert run(built) == {"export", "parity"}
    (built / "checkpoint" / "questions.json").write_text(json.dumps(QUESTIONS))
    assert run(built) == EVERYTHING


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"x"), lambda path: path.unlink()])
def test_damaged_export_is_written_again(damage, built):
    damage(built / "work" / "export" / "model.int8.onnx")
    assert run(built) == {"export"}


def test_another_tabship_or_library_redoes_everything(built, monkeypatch):
    monkeypatch.setattr(stage_cache, "_toolchain_sha256", lambda: "another")
    assert run(built) == EVERYTHING


@pytest.mark.slow
def test_a_browsers_pass_is_kept_until_the_bytes_cases_limits_or_browser_change(built, monkeypatch):
    def is_kept(cases=built / "cases.jsonl", **options):
        options = LEAST | {"work": built / "work", "cases": cases} | options
        is_kept.result = tabship.build(built / "checkpoint", built / "site", **options)
        return is_kept.result.check.verdicts[0].kept

    assert (is_kept(timeout=0.001), is_kept.result.passed, is_kept()) == (False, False, False)
    site = hashes(built / "site")
    with monkeypatch.context() as patch:
        patch.setattr(PathRunner, "run", lambda *_: pytest.fail("A path ran again."))
        assert (is_kept(), is_kept.result.passed, hashes(built / "site")) == (True, True, site)
    assert not tabship.check(built / "site", timeout=0.001, **LEAST).passed
    assert not is_kept()
    # Each change stays, so that the next build differs in one thing.
    changes = {}
    for change in ({"title": "Renamed"}, {"max_worst_dp": 0.9}, {"budget": 0.002}, {"cases": None}):
        changes |= change
        assert not is_kept(**changes)
    assert not [path for path in (built / "work").rglob("*.json") if b"cases.jsonl line" in path.read_bytes()]
    monkeypatch.setattr(Chromium, "describe", lambda _: "Chromium 999")
    assert (is_kept(**changes), is_kept(**changes)) == (False, True)


def test_agents_tools_and_target_count(tmp_path):
    write_agent(tmp_path / "agent.pt", max_seq_len=128)
    (tmp_path / "cases.txt").write_text("Rain in Quito")
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS[:2]))
    options = {"source": "agent.pt", "cases": "cases.txt", "tools": tmp_path / "tools.json", "precision": "fp32"}
    assert run(tmp_path, **options, target="portable") == EVERYTHING
    assert run(tmp_path, **options) == {"export", "parity"}
    assert run(tmp_path, **options) == set()
    with editing_json(tmp_path / "tools.json") as tools:
        tools[0]["description"] = "Say whether it will rain."
    assert run(tmp_path, **options) == EVERYTHING
