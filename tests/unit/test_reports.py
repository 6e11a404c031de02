"""The report files, and the summary of a GitHub Actions step."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import tabship
from support.files import assert_refused, hashes
from support.reports import FLAGS, MARKUP, NAME, SHOWN_NAME, STATE, gated, troubled  # noqa: F401
from tabship.commands.report_files import ReportFiles
from tabship.parity.reports import junit, markdown
from tabship.parity.verdicts.verdict import PublicVerdict
from tabship.settings.reports import ReportSettings

# ruff: noqa: F811


def test_json_has_sizes_and_the_worst_cases_in_full(gated):
    folder, _ = gated
    verdicts = json.loads((folder / "report.json").read_text())["verdicts"]
    fetched = ["meta.json", "tokenizer.json", "model.fp32.onnx", "model.fp32.0.data"]
    assert verdicts[-1]["download_bytes"] == sum((folder / "export" / name).stat().st_size for name in fetched)
    (case,) = (case for case in verdicts[0]["worst_cases"] if case["name"] == NAME)
    assert (case["number"], case["state"], [*case["questions"]]) == (1, STATE, ["secret-<b>question"])
    assert case["expected"]["answers"].keys() == case["found"]["answers"].keys() == case["questions"].keys()
    assert sum(verdicts[0]["spread"]["dp_counts"]) == len(verdicts[0]["spread"]["sample"]) == 5


def test_junit_counts_its_tests_and_keeps_text_as_text(troubled):
    root = ElementTree.fromstring(junit.render(troubled))
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["7", "3", "1"]
    assert [len(root.findall(f".//{tag}")) for tag in ("testcase", "failure", "skipped", "img")] == [7, 3, 1, 0]
    test = root.find(".//testcase")
    assert (test.get("name"), test.get("classname")) == ("int8 on cpu (fp32 compute)", f"tabship.{SHOWN_NAME}")
    assert test.find("failure").get("message") == f"the page failed: {SHOWN_NAME}"
    assert all(words in test.find("failure").text for words in ("line 1", "threshold 0.5", "Next: "))
    assert "secret" not in test.find("failure").text


def test_markdown_keeps_text_as_text_and_quotes_no_state(troubled):
    text = markdown.render(troubled)
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    root = ElementTree.fromstring(f"<root>{rendered}</root>")
    assert not {node.tag for node in root.iter()} & {"img", "a", "em", "b", "h1", "ul"}
    assert root.find("h3/code").text == SHOWN_NAME
    assert f"the page failed: {SHOWN_NAME}" in "".join(root.itertext())
    assert [len(row) for row in root.find("table").iter("tr")] == [9] * 7
    assert len(root.findall("details")) == 5
    assert "secret-state" not in text


def test_site_learns_nothing_of_the_cases(gated, tmp_path):
    tabship.bundle(gated[0] / "export", tmp_path / "site")
    record = (tmp_path / "site" / "verdicts.json").read_text()
    assert "secret" not in record and "onerror" not in record
    verdicts = json.loads(record)["verdicts"]
    assert not any(v[key] for v in verdicts for key in v.keys() - PublicVerdict.model_fields.keys())
    assert verdicts[0]["metrics"]["crossings"]["decisions"] == 5
    assert all(verdict["download_bytes"] for verdict in verdicts)

    stumbled = gated[1].verdicts[0].model_copy(update={"metrics": None}).failed("the page failed: no `secret`", "")
    assert stumbled.public().reason == "the page failed"


@pytest.mark.parametrize("flag", FLAGS)
def test_report_replaces_only_its_own_kind(flag, cli, gated, site, tmp_path):
    folder, report = gated
    own = {
        "json": "{}",
        "junit": '<?xml version="1.0"?><testsuites/>',
        "markdown": "# Notes",
        "html": "<!doctype html>",
    }
    (tmp_path / "mine").write_text(own[flag])
    (tmp_path / "binary").write_bytes(bytes(range(255, 0, -1)))
    (tmp_path / "into-the-site").symlink_to(site / "new")
    other = shutil.copy(folder / f"report.{FLAGS[FLAGS.index(flag) - 1]}", tmp_path / "other")
    before = hashes(tmp_path)
    refusals = {
        tmp_path / "mine": "not a report",
        tmp_path / "binary": "not a report",
        other: "not a report in that format",
        tmp_path: "not a report",
        tmp_path / "mine" / "report": "no writable folder",
        site / "lib" / "report": "would be published",
        tmp_path / "into-the-site": "would be published",
    }
    for path, cause in refusals.items():
        assert_refused(cli("parity", folder / "export", f"--{flag}", path), path, cause)
    assert hashes(tmp_path) == before

    earlier = shutil.copy(folder / f"report.{flag}", tmp_path / "earlier")
    ReportFiles(ReportSettings(**{flag: earlier})).write(report.model_copy(update={"problems": ["a new problem"]}))
    assert "a new problem" in earlier.read_text()


def test_two_flags_cannot_share_a_file(cli, gated, tmp_path):
    folder, path = gated[0], tmp_path / "report"
    assert_refused(cli("parity", folder / "export", "--html", path, "--junit", path), "--html and --junit")
    earlier = folder / "report.json"
    assert_refused(cli("parity", folder / "export", "--baseline", earlier, "--json", earlier), "--json and --baseline")


def test_step_summary_is_appended_within_its_limit(cli, export_copy, few_cases, tmp_path, monkeypatch):
    summary = tmp_path / "summary"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    tabship.parity(export_copy, cases=few_cases, markdown=tmp_path / "report.md")
    assert not summary.exists()
    whole = (tmp_path / "report.md").read_text()

    def added_after(earlier, *flags):
        summary.write_text(earlier)
        run = cli("parity", export_copy, "--cases", few_cases, *flags)
        assert run.returncode == 0
        assert summary.read_text().startswith(earlier) and summary.stat().st_size <= 2**20
        return summary.read_text().removeprefix(earlier).lstrip(), run.stderr

    assert added_after("Another command's words")[0] == whole
    assert added_after("", "--markdown", summary)[0] == whole
    brief, _ = added_after("x" * (2**20 - len(whole.encode())))
    assert "| Run |" in brief and "<details>" not in brief
    nothing, warnings = added_after("x" * (2**20 - 100))
    assert (nothing, "limit of 1 MiB" in warnings) == ("", True)

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    run = cli("parity", export_copy, "--cases", few_cases)
    assert (run.returncode, "not in GITHUB_STEP_SUMMARY" in run.stderr) == (0, True)
