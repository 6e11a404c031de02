import json
import shutil

import numpy as np
import pytest

import tabship
from support.files import editing_json
from support.labels import labelled
from support.text_models import write_rows
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.parity.compare.accuracy import AccuracyCollector
from tabship.parity.verdicts.verdict import Report


@pytest.fixture
def folder(int8_export, tmp_path):
    return shutil.copytree(int8_export, tmp_path / "export")


def answers_of(result):
    desk, grade, upset = result["answers"].values()
    level = max(grade["probabilities"], key=grade["probabilities"].get)
    return {"desk": desk["choice"], "grade": int(level), "upset": upset["noul"] > 0.5}


def test_figures_are_those_of_the_results_in_every_format(cli, folder, tmp_path):
    from laya.common import ece_score

    results = list(tabship.predict(folder, labelled(tmp_path / "cases.jsonl", [None] * 4)))
    labels = [answers_of(result) for result in results]
    labels[0]["upset"] ^= True
    labels[1]["grade"] = (labels[1]["grade"] + 1) % 3
    del labels[3]["desk"]
    pairs = [
        (result["answers"][name]["answer_confidence"], answers_of(result)[name] == label)
        for result, row in zip(results, labels, strict=True)
        for name, label in row.items()
    ]
    files = {name: tmp_path / f"report.{name}" for name in ("json", "junit", "markdown", "html")}
    flags = [part for name, path in files.items() for part in (f"--{name}", path)]
    run = cli("parity", folder, "--cases", labelled(tmp_path / "cases.jsonl", labels), *flags, "--verbose")
    assert run.returncode == 0
    accuracy = Report.read(files["json"]).verdicts[0].accuracy
    assert (accuracy.labels, accuracy.variant.right) == (11, 9)
    assert accuracy.variant.calibration_error == pytest.approx(ece_score(*np.array(pairs).T))
    for text in (run.stdout, *(files[name].read_text() for name in ("junit", "markdown", "html"))):
        for figure in ("81.8%", f"{accuracy.pytorch.calibration_error:.3f}", "15 bins"):
            assert figure in text


def test_each_side_is_scored_on_its_own_answers():
    def outcome(p, **labels):
        decision = Decision(name="q", tokens=[], probabilities=[p, 1 - p])
        return Outcome(result=None if np.isnan(p) else {}, decisions=[decision], right_options=labels)

    collector, case = AccuracyCollector(lambda _: {}, lambda *_: None), Case(name="", state="")
    for pytorch, variant in ((0.9, 0.9), (0.9, 0.1), (1, np.nan), (0.9, 0.9)):
        collector.add(case, outcome(pytorch, q=0), outcome(variant))
    collector.add(case, outcome(0.2), outcome(0.2))
    both = collector.accuracy
    assert (both.labels, both.pytorch.accuracy, both.variant.accuracy) == (4, 1, 0.5)
    assert (both.pytorch.calibration_error, both.variant.calibration_error) == pytest.approx((0.3 / 4, 0.7 / 4))


def test_new_labels_need_no_checkpoint_and_keep_the_baseline(cli, folder, tmp_path):
    cases, baseline = labelled(tmp_path / "cases.jsonl", [None] * 4), tmp_path / "baseline.json"
    assert tabship.parity(folder, cases=cases, json=baseline).verdicts[0].accuracy is None
    with editing_json(folder / "manifest.json") as manifest:
        manifest["source"]["location"] = str(tmp_path / "gone")
    rights = []
    for label in (True, False):
        report = tabship.parity(folder, cases=labelled(cases, [{"upset": label}] * 4), baseline=baseline)
        assert report.passed
        assert report.verdicts[0].baseline.note == ""
        rights.append(report.verdicts[0].accuracy.pytorch.right)
    assert sum(rights) == 4

    labelled(cases, [None, {"desk": "sales", "upset": True}, {"grade": 9, "desk": 1, "upset": 2}, {"grade": 0}])
    for _ in ("fresh", "stored"):
        run = cli("parity", folder, "--cases", cases, "--verbose")
        assert run.returncode == 0
        assert f"{cases}, line 2: the label 'sales' is none of the options of 'desk'" in run.stderr
        assert "1 more such labels" in run.stderr
        assert "naming no option: 4" in run.stdout
    assert Report.read(folder / "gate" / "parity.json").verdicts[0].accuracy.labels == 2
    assert tabship.parity(folder, cases=labelled(cases, [None] * 4)).verdicts[0].accuracy is None


def test_agent_is_right_when_it_picks_the_tool_or_abstains(demo_agent_export, tmp_path):
    folder = shutil.copytree(demo_agent_export, tmp_path / "export")
    prompts = ["What is the weather in Quito?", "Thanks, that is all for today."]
    cases = write_rows(tmp_path / "cases.jsonl", ({"prompt": prompt} for prompt in prompts))
    tool, abstention = (result["tool"] for result in tabship.predict(folder, cases))
    assert tool and abstention is None
    other = next(t["name"] for t in json.loads((folder / "meta.json").read_text())["tools"] if t["name"] != tool)
    for labels, right in (([tool, {"tool": None}], 2), (["none", tool], 0), ([other, "none"], 1)):
        write_rows(cases, ({"prompt": p, "expected": label} for p, label in zip(prompts, labels, strict=True)))
        report = tabship.parity(folder, cases=cases)
        assert {(v.accuracy.pytorch.right, v.accuracy.variant.right) for v in report.verdicts} == {(right, right)}
