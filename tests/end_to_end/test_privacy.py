"""Where private cases end up under default settings, and that two runs never share them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import tabship
from support.checks import skip_the_browser
from support.files import QUESTIONS, assert_refused, write_cases
from tabship.core.output import locked
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Report

MARK = "HUSHED"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_cases(Path("cases.jsonl"), [f"{MARK} one", f"{MARK} two"], {f"{MARK} id": QUESTIONS["desk"]})


def marked(paths):
    return [str(path) for path in paths if path.is_file() and MARK.encode() in path.read_bytes()]


def unignored():
    subprocess.run(["git", "init", "--quiet"], check=True)
    listed = subprocess.run(["git", "ls-files", "--others", "--exclude-standard"], check=True, capture_output=True)
    return [Path(name) for name in listed.stdout.decode().splitlines()]


def test_a_build_leaves_them_neither_near_the_site_nor_where_git_looks(project, checkpoint, monkeypatch):
    skip_the_browser(monkeypatch)
    built = tabship.build(checkpoint, "dist/triage", cases=project)
    assert (built.work, marked(built.work.rglob("*")) != []) == (Path(".tabship/dist-triage"), True)
    assert marked(Path("dist").rglob("*")) == []
    assert marked(built.work / "reports" / name for name in ("build.md", "build.xml")) == []
    assert marked(unignored()) == [str(project)]

    # As the first release left it.
    shutil.move(built.work, "dist/triage.work")
    assert tabship.build(checkpoint, "dist/triage", cases=project).passed
    assert (marked(Path("dist").rglob("*")), [path.name for path in Path("dist").iterdir()]) == ([], ["triage"])


def test_an_export_keeps_them_out_of_git_even_beside_a_users_own_rules(project, int8_export):
    export = shutil.copytree(int8_export, "export")
    assert [path for path in unignored() if path.parts[0] == "export"] == []
    Path(export, ".gitignore").write_text("*.tmp\n")
    tabship.parity(export, cases=project)
    assert marked(unignored()) == [str(project)]


def test_cases_inside_a_site_are_refused(project, cli, checkpoint, int8_export):
    site = Path(shutil.copytree(int8_export.with_name("site"), "site"))
    shutil.copy(project, site)
    (site / "link.jsonl").symlink_to(project.resolve())
    for cases in (site / project, site / "link.jsonl"):
        for command in (
            ["build", checkpoint, "--out", site],
            ["build", checkpoint, "--out", "other"],
            ["parity", int8_export],
            ["predict", site],
            ["export", checkpoint, "--out", "other"],
        ):
            assert_refused(cli(*command, "--cases", cases), cases, "would be published")
    assert_refused(cli("build", checkpoint, "--out", "new", "--cases", "new/cases.jsonl"), "would be published")
    assert_refused(cli("build", checkpoint, "--out", site, "--calibrate", site / project), "would be published")


def test_a_second_build_into_one_folder_is_refused_before_it_touches_the_cases(project, cli, checkpoint):
    with locked(Path(".tabship/site/.lock"), ""):
        assert_refused(cli("build", checkpoint, "--out", "site", "--cases", project), "Another tabship is building")
    assert marked(Path(".tabship").rglob("*")) == []


def test_cases_that_another_run_swapped_are_not_judged(project, int8_export):
    export = shutil.copytree(int8_export, Path("export"))
    tabship.parity(export, cases=project)
    answers = Answers.open(export / "gate" / "private.jsonl")
    tabship.parity(export, cases=write_cases(Path("other.jsonl"), ["a", "b"], {"q": QUESTIONS["desk"]}))
    with pytest.raises(tabship.InputError, match="Another tabship put other cases"):
        list(answers)


def test_other_cases_do_not_clear_a_failure_on_private_ones(project, int8_export, few_cases):
    export = shutil.copytree(int8_export, Path("export"))
    assert not tabship.parity(export, cases=project, max_worst_dp=0).passed
    for others in (None, few_cases):
        assert "other cases cannot clear that" in tabship.parity(export, cases=others).problems[0]
    tabship.bundle(export, "site")
    (export / "gate" / "parity.json").unlink()
    assert tabship.parity(export, cases=few_cases).passed
    tabship.bundle(export, "site")
    assert "failed" in {verdict.status for verdict in Report.read(Path("site/verdicts.json")).verdicts}
    assert tabship.parity(export, cases=project).passed
    tabship.bundle(export, "site")
    assert "failed" not in {verdict.status for verdict in Report.read(Path("site/verdicts.json")).verdicts}


def test_a_hidden_log_quotes_neither_a_label_nor_a_malformed_case(project, cli, int8_export, monkeypatch):
    export = shutil.copytree(int8_export, Path("export"))
    monkeypatch.setenv("TABSHIP_HIDE_CASES", "1")
    row = {"state": "a", "questions": {MARK: QUESTIONS["desk"]}, "expected": {MARK: MARK}}
    for change, words in (({}, "left out of accuracy: 1"), ({"questions": {MARK: {}}}, "line 1 cannot be used")):
        project.write_text(json.dumps(row | change))
        run = cli("parity", export, "--cases", project)
        assert (words in " ".join(run.stderr.split()), MARK in run.stdout + run.stderr) == (True, False)


def test_a_case_is_named_by_the_line_that_it_is_on_now(project, int8_export):
    export = shutil.copytree(int8_export, Path("export"))
    project.write_text(project.read_text().replace('{"state"', f'{{"name": "{MARK}", "state"'))
    tabship.parity(export, cases=project)
    project.write_text("\n" * 10 + project.read_text())
    tabship.parity(export, cases=project, max_worst_dp=0, explain=True, markdown="r.md", junit="r.xml")
    assert marked([Path("r.md"), Path("r.xml")]) == []
    assert ["line 12, question 1 Δp" in Path(name).read_text() for name in ("r.md", "r.xml")] == [True, True]
