"""The workflows app without a browser: its exports as an RDF library reads them, and `--workflows`."""

import json

import pytest
from rdflib import OWL, RDF, RDFS, Graph, Literal, Namespace
from rdflib.compare import isomorphic

from support.apps import MARKUP
from support.differential import REPOSITORY, run_driver
from tabship.bundles.apps.catalogue import App
from tabship.bundles.apps.preparation import prepare
from tabship.core.errors import InputError

WF = Namespace("urn:tabship:workflows:1:vocabulary#")
RETURNS = (REPOSITORY / "web_template/apps/workflows/data/returns.json").read_text(encoding="utf-8")
AWKWARD_TEXTS = [
    MARKUP,
    '" . <urn:a> <urn:b> """c""" ; # \\ \\u0041 \'\'\'',
    "line\nbreak\r\ttab \x00\x1b\x7f\x85\u2028 é 😀 \u202e",
    '{"@id": "urn:a"} {{input.subject}}',
    "@context",
    "wf:Run",
    "_:b0",
    "../a/%2F#b?c=(d)!*~",
    "..",
    "__proto__",
    "constructor",
]


def definition_of(text):
    """Has `text` in every field that takes any."""
    second, task, end = (f"{text} {number}" for number in range(3))
    choice = {"type": "choice", "instructions": text, "criteria": {text: text, second: text}}
    noul = {"type": "noul", "instructions": text}
    nodes = {
        text: {"type": "decision", "question": choice, "routes": {text: second, second: end}},
        second: {
            "type": "decision",
            "question": noul,
            "routes": {"true": end, "false": end},
            "cutoff": 0.3,
            "onLowConfidence": task,
        },
        task: {"type": "task", "channel": text, "template": "{{input.text}}", "next": end},
        end: {"type": "outcome", "disposition": "human", "detail": "{{input.subject}}"},
    }
    return dict.fromkeys(["id", "name", "domain", "entity", "description", "start"], text) | {
        "input": {"subject": True, "key": text},
        "nodes": {name: node | {"label": text} for name, node in nodes.items()},
        "examples": [{"subject": text, "text": text}],
    }


@pytest.fixture(scope="module")
def exported():
    """The files of one run of `definition_of(text)`, by text."""
    texts = ["a", *AWKWARD_TEXTS]
    outcomes = run_driver("workflows-export", [definition_of(text) for text in texts])
    return {text: outcome.value for text, outcome in zip(texts, outcomes, strict=True)}


@pytest.mark.parametrize("text", AWKWARD_TEXTS, ids=ascii)
def test_exports_parse_back_with_text_as_text(text, exported):
    definition, files = definition_of(text), exported[text]
    graph = Graph().parse(data=files["turtle"], format="turtle")
    assert isomorphic(graph, Graph().parse(data=files["jsonLd"], format="json-ld"))
    assert all(str(subject).startswith("urn:tabship:workflows:1:") for subject in graph.subjects())

    (run,) = graph.subjects(RDF.type, WF.Run)
    for path in (
        WF.runOf / (WF.id | RDFS.label | RDFS.comment | WF.domain),
        WF.runOf / WF.hasNode / RDFS.label,
        WF.runOf / WF.startsAt / WF.id,
        WF.runOf / WF.hasNode / WF.asks / WF.instructions,
        WF.runOf / WF.startsAt / WF.asks / WF.hasOption / RDFS.comment,
        WF.processes / (WF.subject | WF.text),
        WF.processes / RDF.type / RDFS.label,
        WF.performed / (WF.channel | WF.text),
        WF.detail,
    ):
        assert set(graph.objects(run, path)) == {Literal(text)}, path
    assert len(set(graph.objects(run, WF.runOf / WF.hasNode))) == 4

    plain = json.loads(files["plain"])
    assert (plain["format"], plain["version"], plain["workflows"]) == ("tabship-workflow-runs", 1, [definition])
    assert [step["node"] for step in plain["runs"][0]["steps"]] == list(definition["nodes"])


def test_an_export_tells_the_run_in_terms_that_it_declares(exported):
    graph = Graph().parse(data=exported["a"]["turtle"], format="turtle")
    ((first, second),) = graph.subject_objects(WF.followedBy)

    def told(decision):
        paths = (WF.atNode / WF.id, WF.selected / WF.key, WF.branchProbability, WF.escalated)
        return [next(graph.objects(decision, path)).toPython() for path in paths]

    assert [told(first), told(second)] == [["a", "a", 0.75, False], ["a 0", "true", 0.4, True]]
    assert list(graph.objects(None, WF.endedAt / RDF.type)) == [WF.HumanReviewOutcome]
    used = {term for term in (*graph.predicates(), *graph.objects(None, RDF.type)) if term in WF}
    kinds = (OWL.Class, OWL.ObjectProperty, OWL.DatatypeProperty)
    assert used <= {term for kind in kinds for term in graph.subjects(RDF.type, kind)}


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "mine.json").write_text(RETURNS + "\n\n", encoding="utf-8-sig", newline="\r\n")
    assert prepare(App.named("workflows"), [tmp_path]).content["workflows"][0] == json.loads(RETURNS)


def test_bundling_reports_the_errors_of_every_file(tmp_path, app_site):
    (tmp_path / "a.json").write_text(RETURNS.replace('"next": "resolved"', '"next": "nowhere"'), encoding="utf-8")
    (tmp_path / "b.json").write_text('{"id": "b",}')
    with pytest.raises(InputError) as refusal:
        app_site("workflows", workflows=tmp_path)
    message = str(refusal.value)
    assert message.count('leads to "nowhere"') == 3
    assert "a.json cannot be used" in message
    assert "b.json: Invalid JSON at line 1" in message
