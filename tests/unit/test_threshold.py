"""`--threshold`, held to what the laya package itself does with `min_confidence`."""

import json

import pytest
from laya.confidence import flag_low_confidence

import tabship
from support.files import assert_refused, drop_window, editing_graph, editing_json, reseal, write_cases
from tabship.core.limits import Limits
from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.registry import family_named
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Verdict
from tiny_agent import write_agent


def abstentions(results, threshold):
    flag_low_confidence(results, threshold)
    return [answer.get("low_confidence", False) for result in results for answer in result["answers"].values()]


def test_counts_are_the_abstentions_that_laya_would_change(cli, checkpoint, tmp_path):
    folder = tabship.export(checkpoint, tmp_path / "export", precision="fp32").folder
    with editing_graph(folder, "model.fp32.onnx") as graph:
        drop_window(graph)
    cases = write_cases(tmp_path / "cases.jsonl", [f"Order {n} left the harbour late. " * n for n in range(1, 13)])
    tabship.parity(folder, cases=cases)
    expected = [row.outcome.result for row in Answers.open(folder / "gate" / "private.jsonl")]
    found = list(tabship.predict(folder, cases, precision="fp32"))

    def moves(threshold):
        pairs = list(zip(abstentions(expected, threshold), abstentions(found, threshold), strict=True))
        return pairs.count((False, True)), pairs.count((True, False))

    threshold = max((n / 100 for n in range(100)), key=lambda value: min(moves(value)))
    fell, rose = moves(threshold)
    assert fell and rose
    files = {flag: tmp_path / f"report.{flag}" for flag in ("junit", "markdown", "html", "json")}
    flags = [f"--{flag}={path}" for flag, path in files.items()]
    run = cli("parity", folder, "--cases", cases, "--threshold", threshold, "--max-worst-dp=1", "--verbose", *flags)
    (verdict,) = json.loads(files.pop("json").read_text())["verdicts"]
    assert verdict["metrics"]["crossings"] == {"threshold": threshold, "decisions": 48, "fell": fell, "rose": rose}
    widest = verdict["crossed"][0]
    for flag, text in {"terminal": run.stdout, **{flag: path.read_text() for flag, path in files.items()}}.items():
        assert f"{fell + rose} of 48 decisions cross it ({fell} fell below, {rose} rose" in text
        name = widest["place"] if flag in ("junit", "markdown") else f"{widest['case']}/{widest['decision']}"
        assert f"{name} confidence" in text
    for value in ("1.5", "-0.1", "nan"):
        assert_refused(cli("parity", folder, f"--threshold={value}"), "--threshold")


@pytest.mark.parametrize(
    ("expected", "found", "counts"), [(0.8, 0.7999, (1, 0)), (0.7999, 0.8, (0, 1)), (0.8, 0.99, (0, 0))]
)
def test_calibrated_confidence_counts_and_fails_nothing(expected, found, counts):
    def outcome(confidence):
        decision = Decision(name="q", tokens=[], logits=[], probabilities=[0.6, 0.4])
        return Outcome(result={"answers": {"q": {"answer_confidence": confidence}}}, decisions=[decision])

    limits = Limits(tie_margin=0, threshold=0.8)
    blank = Verdict(model="m", variant="int8", compute="fp32", backend="cpu", family="decision", limits=limits)
    comparison = blank.new_comparison(family_named("decision").confidences)
    comparison.add("case", outcome(expected), outcome(found))
    verdict = blank.judged(comparison)
    assert (verdict.metrics.crossings.fell, verdict.metrics.crossings.rose, verdict.status) == (*counts, "passed")


def test_agents_confidence_is_its_top_route(tmp_path):
    folder = tabship.export(write_agent(tmp_path / "agent.pt"), tmp_path / "export", precision="fp32").folder
    with editing_json(folder / "dispatch_heads.json") as heads:
        route = heads["route_head"]
        route["weight"], route["bias"] = (
            [[2 * w for w in row] for row in route["weight"]],
            [2 * b for b in route["bias"]],
        )
    reseal(folder)
    (tmp_path / "prompts.txt").write_text("Rain in Quito\n")
    (found,) = tabship.predict(folder, tmp_path / "prompts.txt")
    confidence = max(found["routes"].values())
    (verdict,) = tabship.parity(folder, cases=tmp_path / "prompts.txt", threshold=confidence).verdicts
    (row,) = Answers.open(folder / "gate" / "private.jsonl")
    assert verdict.metrics.crossings.decisions == sum(bool(decision.tokens) for decision in row.outcome.decisions)
    assert (max(row.outcome.result["routes"].values()), confidence) in [
        (crossing.expected, crossing.found) for crossing in verdict.crossed if crossing.decision == "step 1 route"
    ]
    assert verdict.metrics.crossings.fell == 0 < verdict.metrics.crossings.rose
