"""The page's proof, "Prove it on this device", and `check --outcomes` on the file that it saves."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import tabship
from support.apps import MARKUP, downloaded
from support.checks import sabotage, skip_the_browser
from support.files import assert_refused, editing_json
from support.text_exports import text_export
from support.visitor import overflow_px, settle, watch_for_faults
from tabship.bundles.check.browsers import chromium
from tabship.bundles.publish.files import site_files
from tabship.bundles.publish.gate_status import clearance
from tabship.bundles.site.index import open_site
from tabship.parity.verdicts.verdict import Report

PHONE = {"width": 360, "height": 740}


def prove(page, site, file, query="", device="Test phone"):
    with tabship.serve(site, port=0) as url:
        page.goto(f"{url}?{query}")
        assert settle(page) == "idle"
        page.click("#prove-start")
        page.fill("#prove-device", device)
        file.write_text(downloaded(page, "#prove-save"), encoding="utf-8")
    return file


def on_devices(site):
    return [(v.device, v.status) for v in Report.read(site / "verdicts.json").verdicts if v.device]


@pytest.fixture(scope="module")
def saved(browser, agent_site, tmp_path_factory):
    page = browser.new_page()
    file = prove(page, agent_site, tmp_path_factory.mktemp("device") / "outcomes.json")
    page.context.close()
    return file


@pytest.fixture
def own(agent_site, saved, tmp_path, browser):
    """A copy of the agent's site, and of the outcomes that were saved from it."""
    return shutil.copytree(agent_site, tmp_path / "site"), shutil.copy(saved, tmp_path)


@pytest.mark.slow
def test_every_family_is_proved_and_the_page_and_check_find_the_same(
    page, int8_export, agent_export, app_exports, tmp_path_factory, tmp_path
):
    texts = [
        text_export(kind, tmp_path_factory)
        for kind in ("classifier", "cross-encoder", "embedder", "tagger", "extractor")
    ]
    site = tmp_path / "site"
    models = tabship.bundle([int8_export, agent_export, *app_exports("chat"), *texts], site).models
    page.set_viewport_size(PHONE)
    with watch_for_faults(page):
        for model in models:
            file = prove(page, site, tmp_path / "outcomes.json", f"model={model.name}")
            expect(page.locator("#prove-verdict")).to_contain_text("This device agrees with PyTorch")
            report = tabship.check(site, outcomes=file)
            (verdict,) = report.verdicts
            assert (report.passed, verdict.is_whole_pass, verdict.model) == (True, True, model.name), verdict.reason
            m = verdict.metrics
            worst = m.embeddings.worst_cosine if m.embeddings else m.errors.worst
            shown = page.locator("#prove .figure-list div", has_text="Worst").first.locator("dd").text_content()
            assert float(shown) == pytest.approx(worst, abs=6e-5)
            assert overflow_px(page) == 0
    assert on_devices(site) == [("Test phone", "passed")] * len(models)
    assert "never passed in a browser" in clearance(site, open_site(site), site_files(site)).objections[0]


def test_a_device_that_answers_otherwise_says_so_and_fails_until_it_passes(page, int8_site, cli, tmp_path):
    site = shutil.copytree(int8_site, tmp_path / "site")
    wrong = 'readState(state === "" || !navigator.language.startsWith("en") ? state : `${state}`.slice(0, 400), encode)'
    sabotage(site, "families/decision/index.js", "readState(state, encode)", wrong)
    file = prove(page, site, tmp_path / "outcomes.json", "backend=wasm")
    expect(page.locator("#prove-verdict")).to_contain_text("does not give PyTorch's answers")
    run = cli("check", site, "--outcomes", file)
    assert (run.returncode, "on Test phone" in run.stdout, on_devices(site)) == (1, True, [("Test phone", "failed")])

    sabotage(site, "families/decision/index.js", wrong, "readState(state, encode)")
    assert_refused(cli("check", site, "--outcomes", file), "other bytes of lib/families/decision/index.js")
    query = "variant=int8&backend=wasm&weights=expanded"
    prove(page, site, file, query)
    with editing_json(file) as outcomes:
        outcomes["device"] = "Another phone"
    (problem,) = tabship.check(site, outcomes=file).problems
    assert all(words in problem for words in ("the same name for the device", *query.split("&")))
    with editing_json(file) as outcomes:
        outcomes["device"] = "Test phone"
    assert tabship.check(site, outcomes=file).passed


def test_the_devices_name_stays_text_and_its_verdict_lasts_while_the_bytes_do(own, agent_export, page, tmp_path):
    site, file = own[0], tmp_path / "outcomes.json"
    with editing_json(file) as outcomes:
        outcomes["device"] = MARKUP
    reports = {kind: tmp_path / f"report.{kind}" for kind in ("markdown", "html", "junit")}
    assert tabship.check(site, outcomes=file, **reports).passed
    assert "<img" not in reports["markdown"].read_text().replace("\\<", "") + reports["junit"].read_text()
    page.goto(reports["html"].as_uri())
    assert (MARKUP in page.text_content("body"), page.locator("img").count()) == (True, 0)
    with tabship.serve(site, port=0) as url:
        page.goto(url)
        expect(page.locator("#proof-standing")).to_contain_text(f"passed its gate in Chromium on {MARKUP}")
    tabship.bundle(agent_export, site)
    assert on_devices(site) == [(MARKUP, "passed")]
    tabship.bundle(agent_export, site, title="Another")
    assert on_devices(site) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (lambda saved: {"answers": saved["answers"][:9]}, "stopped after 9 of"),
        (lambda saved: {"answers": []}, "stopped after 0 of"),
        (lambda saved: {"error": "the GPU device was lost"}, "the page failed: the GPU device was lost"),
        (lambda saved: {"answers": saved["answers"][::-1]}, "tokenized otherwise"),
    ],
)
def test_outcomes_that_do_not_pass(changes, words, own, cli, tmp_path):
    with editing_json(tmp_path / "outcomes.json") as outcomes:
        outcomes |= changes(outcomes)
    run = cli("check", own[0], "--outcomes", own[1])
    assert (run.returncode, words in run.stdout) == (1, True)
    assert ("Test phone", "passed") not in on_devices(own[0])


def test_a_devices_failure_outlives_a_build_of_the_same_model(own, agent_export, tmp_path, monkeypatch):
    with editing_json(tmp_path / "outcomes.json") as outcomes:
        outcomes["error"] = "the tab was ended"
    tabship.check(own[0], outcomes=own[1])
    source = agent_export.with_name("agent.pt")
    skip_the_browser(monkeypatch)
    # It would start a second Playwright inside this file's own.
    monkeypatch.setattr(chromium, "find_program", str)
    tabship.build(source, own[0], work=tmp_path / "work", title="Another")
    assert (open_site(own[0]).title, on_devices(own[0])) == ("Another", [("Test phone", "failed")])


def test_a_device_that_fell_back_does_not_meet_a_required_backend(own):
    assert "the page ran wasm" in tabship.check(own[0], outcomes=own[1], require="webgpu").problems[0]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda saved: saved.update(edition="another"), "another build"),
        (lambda saved: saved.update(version=2), "Upgrade tabship"),
        (lambda saved: saved.update(device=" "), "`device`"),
        (lambda saved: saved["path"].update(variant="int4"), "a path or cases that this site lacks"),
        (lambda saved: saved["answers"][0]["outcome"]["decisions"][0].update(samples={}), "damaged at case 1"),
    ],
)
def test_outcomes_that_are_refused_change_nothing(damage, words, own, cli, tmp_path):
    before = (own[0] / "verdicts.json").read_bytes()
    with editing_json(tmp_path / "outcomes.json") as outcomes:
        damage(outcomes)
    assert_refused(cli("check", own[0], "--outcomes", own[1]), "outcomes.json", words)
    assert (own[0] / "verdicts.json").read_bytes() == before


def test_the_proof_marks_the_visitors_path_with_its_limits_and_what_differed(own, page):
    site, file = own
    tabship.check(site, outcomes=file)
    record = json.loads((site / "verdicts.json").read_text())
    (passed,) = (verdict for verdict in record["verdicts"] if verdict["device"])
    passed["device"], cases = None, passed["cases"]
    page.route("**/verdicts.json", lambda route: route.fulfill(json=record))

    def standing(**changes):
        record["verdicts"] = [passed | changes, passed | {"backend": "cpu", "browser": None}]
        page.goto(url)
        return page.text_content("#proof-standing")

    with tabship.serve(site, port=0) as url:
        assert standing().endswith("passed its gate in Chromium.")
        row = page.locator("#proof tbody[aria-current]")
        expect(row).to_contain_text("your path")
        expect(row).to_contain_text(f"(limit {passed['limits']['max_relative_error']})")
        assert "never gated in Chromium, which you are using" in standing(browser="firefox")
        assert "never gated in any browser" in standing(backend="webgpu")
        differed = f"The call differed from PyTorch's in 1 of {cases} cases."
        assert differed in standing(metrics=passed["metrics"] | {"same_texts": {"call": cases - 1}})
        expect(row).to_contain_text(differed)
        expect(row).not_to_contain_text(f"{cases} of {cases}")


def test_links_lead_to_the_proof_on_a_phone(page, app_url):
    page.set_viewport_size(PHONE)
    page.goto(app_url("workflows"))
    page.click("text=How the model was checked")
    assert settle(page) == "idle"
    expect(page.locator("#proof-heading")).to_be_in_viewport()
    page.click("nav >> text=Use it in your page")
    page.click("nav >> text=Proof")
    expect(page.locator("#proof-heading")).to_be_in_viewport()


@pytest.mark.parametrize("path", ["index.html", "apps/workflows/index.html"])
def test_a_browser_that_is_too_old_is_told_so_even_if_it_cannot_read_the_other_scripts(path, page, app_site):
    page.add_init_script("delete Map.groupBy")
    with tabship.serve(app_site("workflows"), port=0) as url:
        page.goto(url + path)
        refusal = page.evaluate(
            "(url) => import(`${url}lib/tabship.js`).then((lib) => lib.load(url)).catch(String)", url
        )
        assert "too old" in refusal
        page.route("**/lib/tabship.js", lambda route: route.fulfill(body="@", content_type="text/javascript"))
        page.reload()
        expect(page.locator("#error")).to_contain_text("too old to run the model. Use Chrome or Edge 117")
