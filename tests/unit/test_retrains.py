"""The decision on a retrain: accuracy against a floor and a baseline, and `compare`."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tabship
from support.files import QUESTIONS, assert_refused, editing_json, editing_weights
from support.text_exports import text_export
from support.text_models import write_rows
from tabship.exporter.calibration.sample import written_texts
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.tolerances import accuracy_change
from tiny_text import KINDS, SENTIMENTS, write_classifier

TEXTS = [text[:60] for text in written_texts()[:40]]
FORMATS = {"json": "r.json", "junit": "r.xml", "markdown": "r.md", "html": "r.html"}


def with_labels(source, folder, labels):
    with editing_json(shutil.copytree(source, folder / "checkpoint") / "config.json") as config:
        config |= {"id2label": dict(enumerate(labels)), "label2id": {name: n for n, name in enumerate(labels)}}
    return tabship.export(folder / "checkpoint", folder / "export").folder


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """A model that gets 38 of its 40 cases right, and two retrains whose labels are wrong."""
    folder = tmp_path_factory.mktemp("weeks")
    source = write_classifier(folder / "source", config={"classifier_pooling": "mean", "num_hidden_layers": 1})
    good = tabship.export(source, folder / "good").folder
    labels = [result["label"] for result in tabship.predict(good, TEXTS)]
    assert len(set(labels)) > 1
    labels[:2] = [SENTIMENTS[SENTIMENTS.index(label) - 1] for label in labels[:2]]
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, labels, strict=True)]
    report = tabship.parity(good, cases=write_rows(folder / "cases.jsonl", rows), json=folder / "baseline.json")
    assert report.verdicts[0].accuracy.variant.right == 38
    rotated = with_labels(source, folder / "rotated", [*SENTIMENTS[1:], SENTIMENTS[0]])
    unnamed = with_labels(source, folder / "unnamed", ["LABEL_0", "LABEL_1", "LABEL_2"])
    paths = {"cases": folder / "cases.jsonl", "baseline": folder / "baseline.json"}
    return type("Week", (), {"good": good, "rotated": rotated, "unnamed": unnamed, "rows": rows, **paths})


def reports_in(folder):
    return [word for name, file in FORMATS.items() for word in (f"--{name}", folder / file)]


def test_rotated_labels_fail_the_baseline_and_every_headline_says_why(week, cli, tmp_path):
    run = cli("parity", week.rotated, "--cases", week.cases, "--baseline", week.baseline, *reports_in(tmp_path))
    assert run.returncode == 1
    assert "has regressed: accuracy 95.0% → " in run.stdout and "under the 90.5% allowed" in run.stdout
    assert "40 shared cases, of which PyTorch answers 40 otherwise" in run.stdout
    assert "worse than always giving the commonest" in run.stdout.splitlines()[0]
    for name in ("junit", "markdown", "html"):
        assert "worse than always giving the commonest" in (tmp_path / FORMATS[name]).read_text()
    assert cli("parity", week.rotated, "--cases", week.cases).stdout.startswith("PASSED")
    assert "commonest" not in cli("parity", week.good, "--cases", week.cases).stdout
    lenient = ("--baseline", week.baseline, "--max-accuracy-fall", 1)
    assert cli("parity", week.rotated, "--cases", week.cases, *lenient).returncode == 0


def test_rotated_labels_fail_too_where_the_cases_give_numbers(week, tmp_path):
    cases = write_rows(
        tmp_path / "numbers.jsonl", [row | {"label": SENTIMENTS.index(row["label"])} for row in week.rows]
    )
    baseline = tmp_path / "baseline.json"
    tabship.parity(week.good, cases=cases, json=baseline)
    assert "accuracy 95.0% → 0.0%" in tabship.parity(week.rotated, cases=cases, baseline=baseline).problems[0]
    assert tabship.compare(week.good, week.rotated, cases).release.effects["broken"] == 38
    # Other names in the same order change no class.
    assert tabship.parity(week.unnamed, cases=cases, baseline=baseline).passed


def test_compare_refuses_labels_that_could_show_no_fall(week, cli, tmp_path):
    cases = write_rows(tmp_path / "short.jsonl", [row | {"label": row["label"][:3]} for row in week.rows])
    assert_refused(cli("compare", week.good, week.rotated, "--cases", cases), "No label names an option", "line 1")
    assert "accuracy, since no label names an option" in cli("parity", week.good, "--cases", cases).stdout


def test_model_that_lost_its_labels_names_fails(week):
    report = tabship.parity(week.unnamed, cases=week.cases, baseline=week.baseline)
    assert "accuracy 95.0% → 0.0%" in report.problems[0]
    assert "name no option" in tabship.parity(week.unnamed, cases=week.cases, min_accuracy=0.1).verdicts[0].reason


def test_baseline_compares_the_shared_cases_whatever_their_order(week, tmp_path):
    added = [{"text": f"Another parcel, number {n}", "label": SENTIMENTS[n % 3]} for n in range(20)]
    cases = write_rows(tmp_path / "more.jsonl", [*added, *reversed(week.rows[10:])])
    report = tabship.parity(week.good, cases=cases, baseline=week.baseline)
    against = report.verdicts[0].baseline
    assert (report.passed, against.cases, against.other_answers, against.note) == (True, 30, 0, "")
    figures = {change.figure: (change.before, change.after) for change in against.changes}
    assert figures["accuracy"] == (1, 1)
    assert figures["mean Δp"][0] == pytest.approx(figures["mean Δp"][1], rel=1e-5) and figures["mean Δp"][0] > 0
    assert not tabship.parity(week.rotated, cases=cases, baseline=week.baseline).passed


def test_baseline_of_the_first_release_still_holds_accuracy(week, tmp_path):
    with editing_json(Path(shutil.copy(week.baseline, tmp_path))) as report:
        for key in ("by_case", "labelled"):
            del report["verdicts"][0][key]
    passed = [
        tabship.parity(export, cases=week.cases, baseline=tmp_path / "baseline.json").passed
        for export in (week.good, week.rotated)
    ]
    assert passed == [True, False]


@pytest.mark.parametrize(
    ("before", "tolerated", "too_low", "given"),
    [(0.9, 0.879, 0.878, None), (0.995, 0.989, 0.988, None), (0.9, 0.85, 0.849, 0.05), (0.9, 0.9, 0.899, 0)],
)
def test_accuracy_may_fall_as_far_as_documented(before, tolerated, too_low, given):
    assert [accuracy_change(before, now, 1000, given).regressed for now in (tolerated, too_low)] == [False, True]


def test_floor_on_accuracy(week, cli, tmp_path):
    export = shutil.copytree(week.good, tmp_path / "export")
    assert cli("parity", export, "--cases", week.cases, "--min-accuracy", 0.95).returncode == 0
    run = cli("parity", export, "--cases", week.cases, "--min-accuracy", 0.96)
    assert (run.returncode, "accuracy is under the limit of 96%" in run.stdout) == (1, True)
    assert "PyTorch is under that limit too" in run.stdout
    tabship.bundle(export, tmp_path / "site")
    assert "95" not in json.loads((tmp_path / "site/verdicts.json").read_text())["verdicts"][0]["reason"]
    unlabelled = write_rows(tmp_path / "bare.jsonl", [{"text": "Late"}])
    for command in (
        ("parity", week.good),
        ("parity", week.good, "--cases", unlabelled),
        ("check", tmp_path / "site"),
        ("build", "no-checkpoint", "--out", tmp_path / "new"),
        ("publish", tmp_path / "site", "--space", "a/b"),
        ("compare", week.good, week.good, "--cases", unlabelled),
    ):
        assert_refused(cli(*command, "--min-accuracy", 0.5), "--min-accuracy needs labelled cases")
    assert_refused(cli("parity", week.good, "--max-accuracy-fall", 0.1), "--baseline")


def test_page_opens_with_what_decides_a_release_and_names_the_classes(week, tmp_path):
    tabship.parity(week.rotated, cases=week.cases, html=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    opening = page[page.index("<header>") : page.index("</header>")]
    assert all(words in opening for words in ("all 40 cases of yours", "Not checked", "any browser", "Download"))
    assert "Confusion matrix" in page and f'<th scope="row">{week.rows[0]["label"]}</th>' in page
    assert f"<td>{SENTIMENTS[0]}</td>" in page and "1 of 3" not in page


def test_compare_shows_the_flips_in_every_format_and_keeps_the_cases_private(week, cli, tmp_path):
    run = cli("compare", week.good, week.rotated, "--cases", week.cases, "--threshold", 0.5, *reports_in(tmp_path))
    assert run.returncode == 1
    for words in ("changes the answer to 40 of 40 cases", "38 broken", "the same names in another order", "Return"):
        assert words in run.stdout
    release = json.loads((tmp_path / "r.json").read_text())["release"]
    flip, row = release["flips"][0], week.rows[2]
    assert (flip["state"], flip["label"], flip["old"], flip["effect"]) == (row["text"], *[row["label"]] * 2, "broken")
    assert flip["new"] == SENTIMENTS[(SENTIMENTS.index(row["label"]) + 1) % 3]
    assert release["crossings"] == {"threshold": 0.5, "decisions": 40, "fell": 0, "rose": 0}
    assert release["return_visits"][0]["model_bytes"] == (week.rotated / "meta.json").stat().st_size
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("failures") == "1"
    for name, is_private in (("junit", False), ("markdown", False), ("html", True)):
        text = (tmp_path / FORMATS[name]).read_text()
        assert ("Accuracy by class" in text, "line 3" in text, row["text"][:20] in text) == (True, True, is_private)
    with pytest.raises(tabship.InputError, match="compares two releases"):
        Baseline.read(tmp_path / "r.json")


def test_compare_passes_a_like_release_and_counts_lost_labels_as_wrong(week, agent_export):
    same = tabship.compare(week.good, week.good, week.cases)
    assert (same.passed, same.release.flips, same.release.return_visits[0].model_bytes) == (True, [], 0)
    assert not tabship.compare(week.good, week.good, week.cases, min_accuracy=0.96).passed
    assert not tabship.parity(week.unnamed, cases=week.cases, min_accuracy=0.5).passed
    lost = tabship.compare(week.good, week.unnamed, week.cases)
    assert (lost.release.accuracy.after, "has failed a gate" in lost.problems[-1]) == (0, True)
    with pytest.raises(tabship.InputError, match="cannot be compared"):
        tabship.compare(week.good, agent_export, week.cases)


@pytest.mark.parametrize(
    ("kind", "state", "words"),
    [
        ("tagger", "Marta flew to Leeds, {}", "changes the answer"),
        ("extractor", ["Who flew?", "Marta flew to Leeds on day {} with Zoe."], "changes the answer"),
        ("embedder", "Parcel {} of Marta's", "embed stored texts again"),
        ("cross-encoder", ["Marta?", "Passage {}"], "Values that moved most"),
    ],
)
def test_compare_takes_each_kind_of_answer(kind, state, words, cli, tmp_path, tmp_path_factory):
    new = tabship.export(KINDS[kind](tmp_path / "new", seed=1), tmp_path / "export").folder
    rows = [{"state": json.loads(json.dumps(state).replace("{}", text))} for text in ("one", "22", "red", "a mug")]
    cases = write_rows(tmp_path / "cases.jsonl", rows)
    run = cli("compare", text_export(kind, tmp_path_factory), new, "--cases", cases, *reports_in(tmp_path))
    assert (run.returncode, words in run.stdout) == (0, True), run.stdout
    assert not any(word in (tmp_path / name).read_text() for name in ("r.md", "r.xml") for word in ("Marta", "Leeds"))


def test_compare_of_two_sites_hides_the_cases_own_questions(checkpoint_copy, int8_site, tmp_path):
    with editing_weights(checkpoint_copy) as tensors:
        tensors["scorer.3.weight"] *= -1
    tabship.bundle(tabship.export(checkpoint_copy, tmp_path / "export").folder, tmp_path / "site")
    rows = [{"state": text, "questions": QUESTIONS, "expected": {"desk": "billing"}} for text in TEXTS[:4]]
    cases = write_rows(tmp_path / "cases.jsonl", rows)
    release = tabship.compare(int8_site, tmp_path / "site", cases, markdown=tmp_path / "r.md", threshold=0.5).release
    assert sum(release.effects.values()) == 4 and "desk: " in release.flips[0].old
    assert [visit.backend for visit in release.return_visits] == ["webgpu", "wasm"]
    assert not any(word in (tmp_path / "r.md").read_text() for word in ("desk", "billing"))
