"""The gate in Firefox and in WebKit. Firefox's WebGPU is Mesa's, wherever there is no GPU."""

import json
import shutil
import sys

import psutil
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tabship
from support.apps import ALL_APPS
from support.checks import LEAST, PACKED, sabotage, write_short_cases, write_short_example
from support.differential import rounding_slips
from support.files import STATES, assert_refused, write_cases
from support.static_host import GitHubPages, StaticHost, running
from support.text_exports import text_export
from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.browsers.interface import PageFailure
from tabship.bundles.check.tokenizer_gate import compare_tokenizer
from tabship.bundles.serving.location import open_location
from tabship.bundles.serving.reach import Reach
from tabship.bundles.site import parts
from tabship.parity.verdicts.verdict import Report
from tabship.settings.browser import LaunchSettings

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="WebKit runs only on Linux")]
OTHERS = ["firefox", "webkit"]
FAMILIES = {"decision", "agent", "chat", "classifier", "embedder", "tagger", "extractor"}


@pytest.fixture
def site(int8_export, tmp_path):
    tabship.bundle(int8_export, tmp_path / "site", examples=write_short_example(tmp_path / "example.jsonl"))
    return tmp_path / "site"


def statuses(report):
    return {(v.browser, v.backend): v.status for v in report.verdicts}


def test_every_family_passes_in_both(int8_export, agent_export, app_exports, tmp_path_factory, tmp_path):
    texts = [text_export(kind, tmp_path_factory) for kind in ("classifier", "embedder", "tagger", "extractor")]
    tabship.bundle([int8_export, agent_export, *app_exports("chat"), *texts], tmp_path / "site")
    report = tabship.check(tmp_path / "site", browser=OTHERS, weights="packed", software_budget=0.001)
    assert report.passed, [*report.problems, *(verdict.reason for verdict in report.verdicts)]
    for place in (("firefox", "webgpu"), ("firefox", "wasm"), ("webkit", "wasm")):
        passes = [v for v in report.verdicts if (v.browser, v.backend, v.status) == (*place, "passed")]
        assert {verdict.family for verdict in passes} == FAMILIES
        assert all(v.is_whole_pass if v.backend == "wasm" else v.engine == "kernels" for v in passes)
        assert all(v.browser_version.lower().startswith(place[0]) for v in passes)
        assert all(v.tokenizer_strings > 2000 for v in passes if v.family != "agent")
    assert {v.reason for v in report.verdicts if v.status == "not run"} == {"the browser has no WebGPU adapter"}
    assert Report.read(tmp_path / "site" / "verdicts.json").passed


@pytest.mark.parametrize("name", OTHERS)
def test_every_app_is_walked(name, app_site, tmp_path):
    for apps in (ALL_APPS, "chat"):
        report = tabship.check(shutil.copytree(app_site(apps), tmp_path / apps), browser=name, **LEAST)
        assert (report.passed, report.problems) == (True, [])


def test_a_fault_that_shows_in_one_browser_fails_that_one_until_it_passes_there(site):
    right = "readState(state, encode)"
    wrong = 'readState(navigator.userAgent.includes("Firefox") ? "other" : state, encode)'
    sabotage(site, "families/decision/index.js", right, wrong)
    report = tabship.check(site, browser="chromium,firefox,webkit", **LEAST)
    assert [(v.browser, v.status) for v in report.verdicts] == [
        ("chromium", "passed"),
        ("firefox", "failed"),
        ("webkit", "passed"),
    ]
    sabotage(site, "families/decision/index.js", wrong, right)
    assert "failure of int8 on wasm in firefox" in tabship.check(site, browser="webkit", **LEAST).problems[0]
    assert tabship.check(site, browser="firefox", backend="wasm", weights="packed").passed


def test_an_app_that_breaks_in_one_browser_stays_failed_after_another_has_walked_it(app_site, tmp_path):
    site = shutil.copytree(app_site("workflows"), tmp_path / "site")
    with (site / "apps/shared/page/main.js").open("a") as script:
        script.write('if (navigator.vendor.includes("Apple")) throw new Error("planted");')
    (problem,) = tabship.check(site, browser="webkit", **LEAST).problems
    assert ("The workflows app failed in WebKit" in problem, "planted" in problem) == (True, True)
    assert tabship.check(site, browser="firefox", **LEAST).problems == [problem]


def test_fp16_arithmetic_gets_a_verdict_in_firefox(checkpoint, tmp_path):
    export = tabship.export(checkpoint, tmp_path / "export", precision="fp16", fp16_compute=True).folder
    tabship.parity(export, cases=write_short_cases(tmp_path / "cases.jsonl"))
    tabship.bundle(export, tmp_path / "site", examples=write_short_example(tmp_path / "example.jsonl"))
    options = {"browser": "firefox", "backend": "webgpu", "reference": export}
    fp32, fp16 = tabship.check(tmp_path / "site", **options).verdicts
    assert (fp16.compute, fp16.is_whole_pass, fp16.emulated, fp16.cpu_nodes) == ("fp16", True, False, [])
    assert fp16.metrics.worst_dp > fp32.metrics.worst_dp

    between = (fp16.metrics.worst_dp + fp32.metrics.worst_dp) / 2
    strict = tabship.check(tmp_path / "site", engine="onnxruntime", max_worst_dp=between, **options)
    assert {v.compute: v.status for v in strict.verdicts} == {"fp16": "failed", "fp32": "passed"}


def test_a_failure_is_recorded_although_the_next_browser_does_not_start(site, monkeypatch):
    monkeypatch.setenv("TABSHIP_FIREFOX", "false")
    with pytest.raises(tabship.InputError, match="Firefox did not start"):
        tabship.check(site, browser="chromium,firefox", max_worst_dp=0, **LEAST)
    record = Report.read(site / "verdicts.json")
    assert ([v.browser for v in record.verdicts if v.status == "failed"], record.problems) == (["chromium"], [])


def test_a_browser_without_webgpu_proves_nothing_of_it(site):
    report = tabship.check(site, browser="webkit", backend="webgpu")
    assert (report.passed, report.problems) == (False, ["int8 of tiny has passed whole on no backend."])


@pytest.mark.parametrize("name", OTHERS)
def test_a_frozen_page_is_stopped_from_outside_and_leaves_no_process(name, site):
    with (site / "lib" / "model.js").open("a") as source:
        source.write("Model.prototype.trace = () => { for (;;); };")
    report = tabship.check(site, browser=name, **LEAST | {"timeout": 12})
    assert "did not respond within 12 s" in report.verdicts[0].reason
    assert [child.name() for child in psutil.Process().children(recursive=True)] == []


@pytest.mark.parametrize("name", BROWSERS)
def test_a_browser_reaches_only_the_sites_servers(name, tmp_path):
    """Both servers are the test's own, and no page here has a policy that would stop it."""
    (tmp_path / "index.html").write_text("<body>")
    ask = '(url) => fetch(url, { mode: "no-cors" }).then(() => "reached", () => "refused")'
    with running(StaticHost(tmp_path)) as own, running(StaticHost(tmp_path)) as other:
        settings = LaunchSettings(chromium_flags=PACKED["chromium_flags"])
        with BROWSERS[name].launch(settings, False, Reach().including(own.url)) as browser, browser.tab(60) as tab:
            tab.visit(own.url)
            assert [tab.evaluate(ask, host.url) for host in (own, other)] == ["reached", "refused"]
            with pytest.raises(PageFailure, match=r"missing\.html"):
                tab.visit(own.url + "missing.html")
    assert other.requests == []


def test_a_site_is_checked_at_its_own_address_through_the_reload_that_isolates_it(int8_export, tmp_path):
    tabship.bundle(int8_export, tmp_path / "site", host="github-pages")
    with running(GitHubPages(tmp_path / "site")) as host:
        report = tabship.check(host.url, browser=OTHERS, **LEAST)
    assert statuses(report) == {(name, "wasm"): "passed" for name in OTHERS}


def test_predict_and_bench(site, tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", STATES[:2])
    expected = list(tabship.predict(site, cases))
    for name in OTHERS:
        found = tabship.predict(site, cases, backend="wasm", browser=name)
        assert all(sum(rounding_slips(*pair)) <= 2 for pair in zip(found, expected, strict=True))
    firefox, webkit = tabship.bench(site, browser=OTHERS, backend="wasm", weights="packed", calls=1).runs
    # WebKitGTK has no shared memory, and so no threads.
    assert (firefox.figures.threads > 1, webkit.figures.threads) == (True, 1)


def test_doctor_and_check_name_what_is_missing(cli, site, monkeypatch, tmp_path):
    findings = {finding.subject: finding for finding in tabship.doctor(browser=OTHERS).findings}
    assert "with shader-f16" in findings["WebGPU adapter in Firefox"].detail
    assert (findings["WebKit"].status, findings["WebGPU adapter in WebKit"].status) == ("ok", "limited")

    monkeypatch.setenv("PATH", str(tmp_path))
    run = cli("doctor", "--browser", "firefox", "--json")
    findings = {finding["subject"]: finding for finding in json.loads(run.stdout)["findings"]}
    assert (run.returncode, findings["Firefox"]["status"], findings["WebKit"]["status"]) == (2, "missing", "limited")
    assert_refused(cli("check", site, "--browser", "firefox"), "firefox-esr")
    assert_refused(cli("check", site, "--browser", "webkit"), "webkit2gtk-driver and xvfb")

    (broken := tmp_path / "broken").write_text("#!/bin/sh\necho no such library\n")
    broken.chmod(0o755)
    monkeypatch.setenv("TABSHIP_FIREFOX", str(broken))
    assert_refused(cli("check", site, "--browser", "firefox"), "Firefox did not start", "no such library")


@pytest.mark.hub
@pytest.mark.parametrize("name", OTHERS)
def test_real_tokenizers_of_each_kind_pass(name, site):
    sources = ["answerdotai/ModernBERT-base", "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"]
    with open_location(site) as opened, BROWSERS[name].launch(LaunchSettings(), False, opened.reach) as browser:
        for source in sources:
            model, tokenizer = opened.site.models[0], Tokenizer.from_file(hf_hub_download(source, "tokenizer.json"))
            # As in an export.
            tokenizer.no_padding()
            tokenizer.no_truncation()
            model.files["tokenizer.json"] = parts.store(tokenizer.to_str().encode(), site, "tokenizer.json")
            with browser.tab(120) as tab:
                assert compare_tokenizer(tab, opened, model, decodes=True).differing == []
