"""The workflows page in Chromium, on a tiny untrained model."""

import json

import pytest
from playwright.sync_api import expect
from rdflib import Graph, Literal
from rdflib.compare import isomorphic

from support.apps import (
    MARKUP,
    another_tab,
    downloaded,
    holdings,
    load_models,
    model_calls,
    run_evaluation,
    show_view,
    undo,
    wait_for_app,
)


def own_workflow(name="Mine", **fields):
    """Whatever a model says, it ends at `done` under a threshold of 0, and at `constructor` under one of 1."""
    choice = {"type": "choice", "instructions": "Which one?", "criteria": ["left", "__proto__"]}
    noul = {"type": "noul", "instructions": MARKUP}
    nodes = {
        "__proto__": {
            "type": "decision",
            "label": MARKUP,
            "question": choice,
            "routes": {"left": "second", "__proto__": "second"},
            "onLowConfidence": "constructor",
        },
        "second": {"type": "decision", "question": noul, "routes": {"true": "note", "false": "note"}},
        "note": {"type": "task", "channel": "audit", "template": "Saw {{input.text}}", "next": "done"},
        "done": {"type": "outcome", "label": "Done", "disposition": "auto"},
        "constructor": {"type": "outcome", "label": "A person", "disposition": "human"},
    }
    return {"id": "mine", "name": name, "start": "__proto__", "nodes": nodes} | fields


def paste(page, definition):
    show_view(page, "editor")
    page.fill("#import-text", json.dumps(definition))
    page.click("#import-add")
    page.wait_for_selector("#import-done:not(:empty), #import-problem:not(:empty)")


def lit_nodes(page):
    return set(page.eval_on_selector_all("#diagram .node[data-state=active]", "all => all.map(n => n.dataset.node)"))


def chip(page, name):
    return page.get_by_role("radiogroup", name="Workflow").get_by_role("radio", name=name, exact=True)


def run_text(page, text):
    show_view(page, "run")
    page.fill("#case-text", text)
    page.click("#run")
    expect(page.locator("#verdict [data-source=live]")).to_be_visible()


def test_every_example_plays_back_and_reroutes_before_any_download(open_app):
    page = open_app("workflows")
    chips = page.get_by_role("radiogroup", name="Workflow").get_by_role("radio")
    expect(chips).to_have_count(7)
    for each in chips.all():
        each.check()
        expect(page.locator("#cases .tag")).to_have_count(5)
        expect(page.locator("#verdict [data-source=recorded]")).to_be_visible()

    chip(page, "Support triage").check()
    branches = page.locator("#diagram .edge[data-from=topic]:not(.dashed)").all_text_contents()
    assert sum(float(text.split()[-1].rstrip("%")) for text in branches) == pytest.approx(100, abs=0.2)
    page.locator("#cases :checked").press("ArrowDown")
    expect(page.locator("#case-subject")).to_have_value("Charged twice in March")
    page.fill("#outcomes-threshold", "1")
    assert lit_nodes(page) == {"topic", "agent"}
    expect(page.locator("#diagram .edge[data-state=active]")).to_have_class("edge dashed stepped")
    expect(page.locator("#verdict")).to_contain_text("Escalated as unsure")
    page.get_by_role("button", name="Traffic").click()
    expect(page.locator("#diagram .edge[data-state=active]")).to_contain_text("5 of 5")
    page.get_by_role("button", name="Options").click()
    expect(page.locator("#diagram .node")).to_have_count(5)

    show_view(page, "analytics")
    page.get_by_role("button", name="This workflow").click()
    expect(page.locator("#rates")).to_contain_text("To a person100% of 5")
    expect(page.locator("#sweep tbody tr")).to_have_count(15)
    expect(page.locator("#strips .dot")).to_have_count(15)
    page.fill("#decisions-threshold", "0")
    show_view(page, "run")
    expect(page.locator("#outcomes-threshold")).to_have_value("0")
    expect(page.locator("#verdict")).not_to_contain_text("unsure")
    assert page.get_attribute("body", "data-state") == "idle"


def test_a_pasted_workflow_runs_in_one_call_and_is_exported_and_kept(open_app):
    page = open_app("workflows")
    paste(page, own_workflow(MARKUP))
    load_models(page)
    run_text(page, MARKUP)
    assert model_calls(page) == 1
    page.fill("#outcomes-threshold", "1")
    assert lit_nodes(page) == {"__proto__", "constructor"}
    page.fill("#outcomes-threshold", "0")
    assert lit_nodes(page) == {"__proto__", "second", "note", "done"}
    expect(page.locator("#steps [data-node=note] p")).to_have_text(f"Saw {MARKUP}")

    show_view(page, "analytics")
    expect(page.locator("#sources")).to_contain_text("35 recorded examples and 1 live run")
    show_view(page, "export")
    graph = Graph().parse(data=downloaded(page, "#export-ttl"), format="turtle")
    assert isomorphic(graph, Graph().parse(data=downloaded(page, "#export-jsonld"), format="json-ld"))
    assert Literal(f"Saw {MARKUP}") in set(graph.objects())
    (run,) = json.loads(downloaded(page, "#export-json"))["runs"]
    assert (run["threshold"], run["source"], list(run["answers"])) == (0, "live", ["__proto__", "second"])
    assert page.locator("#views img").count() == 0
    assert model_calls(page) == 1

    page.reload()
    show_view(wait_for_app(page), "run")
    expect(page.locator("#case-text")).to_have_value(MARKUP)
    assert "done" in lit_nodes(page)
    show_view(page, "analytics")
    page.click("#forget-runs")
    expect(page.locator("#sources")).to_contain_text("0 live runs")
    undo(page, "Forgot your runs")
    expect(page.locator("#sources")).to_contain_text("1 live run")


def test_a_run_along_the_path_can_be_finished_later(open_app):
    page = open_app("workflows")
    paste(page, own_workflow())
    show_view(page, "run")
    for text, refusal in ((" ", "no text"), ("a" * 20_001, "at most 20,000")):
        page.fill("#case-text", text)
        page.click("#run")
        expect(page.locator("#app-error")).to_contain_text(refusal)
    assert page.get_attribute("body", "data-state") == "idle"

    load_models(page)
    page.uncheck("#batch")
    page.fill("#outcomes-threshold", "1")
    run_text(page, "Hello")
    page.fill("#outcomes-threshold", "0")
    expect(page.locator("#verdict")).to_contain_text("has not been asked")
    show_view(page, "analytics")
    page.click("#run-rest")
    expect(page.locator("#run-rest")).to_be_hidden()
    show_view(page, "run")
    expect(page.locator("#verdict h4")).to_have_text("Done")


def test_the_editor_lists_every_error_and_loses_nothing(open_app):
    page = open_app("workflows")
    show_view(page, "editor")
    original = page.input_value("#definition")
    broken = original.replace('"next": "answered"', '"next": "nowhere"').replace('"0-1"', '"low"')
    page.fill("#definition", broken)
    expect(page.locator("#problems [data-level=error]")).to_have_count(5)
    page.click("#save-workflow")
    expect(page.locator("#app-error")).to_contain_text("not saved")
    chip(page, "Moderation").check()
    chip(page, "Support triage").check()
    expect(page.locator("#definition")).to_have_value(broken)
    page.fill("#definition", original.replace('"support-triage"', '"moderation"'))
    expect(page.locator("#problems")).to_contain_text("is also the id of “Moderation”")

    edited = original.replace("What is this support ticket about?", "Which desk?")
    page.fill("#definition", edited)
    page.click("#save-workflow")
    expect(page.locator("#editor-status")).to_contain_text("saved in this browser")
    assert downloaded(page, "#download-workflow") == edited
    show_view(page, "run")
    expect(page.locator("#verdict")).to_contain_text("No answer was recorded")
    show_view(page, "editor")
    page.click("#remove-workflow")
    expect(page.locator("#definition")).to_have_value(original)
    undo(page, "Restored the original")
    expect(page.locator("#definition")).to_have_value(edited)

    paste(page, own_workflow("", start="gone"))
    expect(page.locator("#import-problem")).to_contain_text('name is "", and must be some text. start leads to "gone"')
    assert "gone" in page.input_value("#import-text")
    saved = json.dumps(own_workflow(), indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    page.set_input_files("#import-file", {"name": "mine.json", "mimeType": "application/json", "buffer": saved})
    expect(chip(page, "Mine")).to_be_checked()
    page.click("#new-workflow")
    expect(chip(page, "My workflow 1")).to_be_checked()
    expect(page.locator("#problems li")).to_have_count(0)


def test_a_removed_workflow_can_be_brought_back_after_an_import(open_app):
    page = open_app("workflows")
    paste(page, own_workflow())
    expect(chip(page, "Mine")).to_be_checked()
    page.click("#remove-workflow")
    expect(chip(page, "Mine")).to_have_count(0)
    paste(page, own_workflow("Another", id="another"))
    expect(chip(page, "Another")).to_be_checked()
    undo(page, "Removed “Mine”")
    expect(chip(page, "Mine")).to_be_checked()


def test_removing_takes_a_workflows_cases_from_every_tab_and_undoing_overwrites_nothing(open_app):
    page = open_app("workflows")
    show_view(page, "editor")
    page.click("#new-workflow")
    load_models(page)
    run_text(page, "A secret ticket")
    page.fill("#case-text", "A secret draft")
    other = another_tab(page)
    expect(other.locator("#case-text")).to_have_value("A secret draft")
    for view in ("analytics", "export", "editor"):
        show_view(page, view)
    page.click("#remove-workflow")
    expect(chip(other, "My workflow 1")).to_have_count(0)
    assert "secret" not in holdings(page) + holdings(other)

    page.click("#new-workflow")
    expect(chip(page, "My workflow 1")).to_be_checked()
    assert "secret" not in holdings(page)
    paste(page, own_workflow())
    page.click("#remove-workflow")
    undo(page, "Removed “My workflow 1”")
    undo(page, "Removed “Mine”")
    for name in ("My workflow 1", "Mine", "My workflow 1 (brought back)"):
        chip(page, name).check()
    show_view(page, "run")
    expect(page.locator("#cases")).to_contain_text("A secret ticket")
    expect(page.locator("#case-text")).to_have_value("A secret draft")


def test_what_is_typed_outlasts_another_workflow_an_example_and_a_reload(open_app):
    page = open_app("workflows")
    page.fill("#case-text", "Half a ticket")
    page.locator("#cases label").nth(1).click()
    page.click("#resume-case")
    show_view(page, "editor")
    misspelt = json.loads(page.input_value("#definition")) | {"examples": [{"text": "Hi", "outcome": "dnoe"}]}
    page.fill("#definition", json.dumps(misspelt))
    chip(page, "Moderation").check()
    page.reload()
    chip(wait_for_app(page), "Support triage").check()
    expect(page.locator("#editor-status")).to_have_text("Usable with 1 warning, and not saved yet.")
    expect(page.locator("#problems")).to_contain_text('"outcome" is "dnoe"')
    page.click("#discard-changes")
    undo(page, "Discarded")
    expect(page.locator("#definition")).to_have_value(json.dumps(misspelt))
    show_view(page, "run")
    expect(page.locator("#case-text")).to_have_value("Half a ticket")


def test_a_new_workflow_does_not_replace_another_tabs(open_app):
    page = open_app("workflows")
    for number, tab in enumerate([page, another_tab(page)], 1):
        show_view(tab, "editor")
        tab.click("#new-workflow")
        expect(chip(tab, f"My workflow {number}")).to_be_checked()


def test_a_bundled_workflow_is_recorded_and_evaluated(open_app, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(own_workflow("No examples", id="bare")))
    (tmp_path / "b.json").write_text(json.dumps(own_workflow(examples=[{"text": "Hello"}])))
    page = open_app("workflows", workflows=tmp_path)
    expect(chip(page, "Mine")).to_be_checked()
    expect(page.locator("#verdict [data-source=recorded]")).to_be_visible()

    rows = [
        {"workflow": "mine", "text": "One", "outcome": "done", "split": "dev"},
        {"workflow": "mine", "text": "Two", "outcome": "constructor", "split": "test"},
    ]
    results = run_evaluation(page, "outcomes", rows)
    judged = [judgement for case in results["cases"] for judgement in case["judgements"]]
    assert [(each["got"], each["correct"]) for each in judged] == [("Done", True), ("Done", False)]
    assert results["rows"] == {"total": 2, "fit": 1, "test": 1}

    paste(page, own_workflow("Pasted", id="pasted"))
    rows = [{"workflow": "pasted", "text": "One", "answers": {"__proto__": "left", "second": True}}]
    (case,) = run_evaluation(page, "decisions", rows)["cases"]
    assert [each["expected"] for each in case["judgements"]] == ["left", "yes"]
    paste(page, own_workflow("Changed", id="pasted"))
    show_view(page, "evaluation")
    expect(page.locator("#evaluation-status")).to_contain_text("what they measured has changed")
    expect(page.locator("#evaluation-figures")).to_be_hidden()
