"""The gate on an agent: what it covers, and that it fails for each kind of damage."""

import json
import shutil

import numpy as np
import onnx_ir as ir
import pytest
import torch

import tabship
from support.files import assert_refused, editing_graph, editing_json, reseal
from tabship.core.manifest import Export
from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.agent.family import AgentFamily
from tabship.parity.compare.comparison import Comparison
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Verdict
from tiny_agent import CONFIG, TOOLS, make_checkpoint, write_agent


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    path = write_agent(folder / "agent.pt", layer_types=["attn", "conv", "attn"])
    exported = tabship.export(path, folder / "export", precision="fp32,fp16,int8")
    return exported.folder, tabship.parity(exported.folder)


@pytest.fixture
def damaged(gated, tmp_path):
    return shutil.copytree(gated[0], tmp_path / "export")


@pytest.fixture
def few_prompts(tmp_path):
    (tmp_path / "few.txt").write_text(
        "Is it cold in Bergen?\nFind the top 3 kayaks, then show notes/a.txt\nWhat is 3 * 4?"
    )
    return tmp_path / "few.txt"


def verdict_of(report, variant, compute="fp32"):
    (verdict,) = (v for v in report.verdicts if (v.variant, v.compute) == (variant, compute))
    return verdict


def test_fp32_gives_every_decision_call_and_plan(gated):
    _, report = gated
    exact = verdict_of(report, "fp32")
    assert report.passed
    assert (exact.limits.max_logit_diff, exact.metrics.agreement, exact.changed) == (1e-4, 1, [])
    assert exact.metrics.same_texts == {"call": exact.cases, "plan": exact.cases}
    assert 0 < exact.metrics.max_hidden_diff < 1e-4


def test_builtin_cases_cover_every_tool_length_and_kind_of_decision(gated):
    rows = list(Answers.open(gated[0] / "gate" / "builtin.jsonl"))
    assert {row.case.name for row in rows} >= {f"tool-{tool['name']}" for tool in TOOLS}
    assert {len(row.outcome.decisions[0].tokens) for row in rows} >= {21, 64, 65, 256, CONFIG["max_seq_len"]}
    names = " ".join(decision.name for row in rows for decision in row.outcome.decisions)
    assert all(kind in names for kind in ("1 route", "1 next byte", "1 tool", " start", " end from", "3 route"))


def test_every_changed_decision_is_reported_with_its_margin(gated, damaged, cli):
    rounded = verdict_of(gated[1], "int8")
    assert len(rounded.changed) == rounded.metrics.changed_tops > 0
    shown = cli("parity", damaged, "--verbose")
    assert shown.returncode == 0
    assert all(
        f"{d.case}/{d.decision} Δp {d.dp:.2g}, top changed (lead {d.lead:.2g})" in shown.stdout for d in rounded.changed
    )
    assert cli("parity", damaged, "--tie-margin", f"int8={rounded.changed[0].lead / 2}").returncode == 1


def _half_split_rope(graph):
    for node in graph:
        if node.op_type == "RotaryEmbedding":
            node.attributes["interleaved"] = ir.AttrInt64("interleaved", 0)


def _forget_the_convolution_cache(graph):
    tail = next(value for value in graph.inputs if value.name.endswith(".tail"))
    zeros = ir.Value(name="zeros", type=tail.type, const_value=ir.tensor(np.zeros(tail.shape.numpy(), np.float32)))
    graph.register_initializer(zeros)
    tail.consumers()[0].replace_input_with(0, zeros)


def _negate_logits(graph):
    (table,) = (node for node in graph if node.op_type == "Transpose")
    negated = ir.node("Neg", table.inputs)
    graph.insert_before(table, negated)
    table.replace_input_with(0, negated.outputs[0])


@pytest.mark.parametrize("damage", [_half_split_rope, _negate_logits])
def test_wrong_graph_fails(damage, damaged, few_prompts):
    for name in ("model.fp32.onnx", "model.int8.onnx"):
        with editing_graph(damaged, name) as graph:
            damage(graph)
    report = tabship.parity(damaged, cases=few_prompts)
    assert "max |Δlogit|" in verdict_of(report, "fp32").reason
    assert "the relative error of" in verdict_of(report, "int8").reason
    assert verdict_of(report, "fp16").status == "passed"


def test_cache_is_gated_too(damaged, few_prompts):
    with editing_graph(damaged, "model.fp32.onnx") as graph:
        _forget_the_convolution_cache(graph)
    assert verdict_of(tabship.parity(damaged, cases=few_prompts), "fp32").status == "failed"


@pytest.mark.parametrize(
    ("file", "head", "key", "decision"),
    [
        ("dispatch_heads.json", "route_head", "weight", "route"),
        ("dispatch_heads.json", "dense_selector", "tool_matrix", "tool"),
        ("heads.json", "pointer_head", "start_W", "start"),
        ("heads.json", "pointer_head", "end_W", "end from"),
    ],
)
def test_wrong_head_fails(file, head, key, decision, agent_export, tmp_path):
    damaged = shutil.copytree(agent_export, tmp_path / "export")
    with editing_json(damaged / file) as content:
        content[head][key].reverse()
    reseal(damaged)
    verdict = verdict_of(tabship.parity(damaged), "fp16")
    assert verdict.status == "failed"
    assert decision in verdict.changed[0].decision


def test_fp16_overflow_fails_only_fp16_arithmetic(few_prompts, tmp_path):
    checkpoint = make_checkpoint()
    for name in ("gate", "up"):
        checkpoint["state_dict"][f"blocks.0.ffn.{name}.weight"] *= 500
    torch.save(checkpoint, tmp_path / "agent.pt")
    export = tabship.export(tmp_path / "agent.pt", tmp_path / "export", fp16_compute=True)
    report = tabship.parity(export.folder, cases=few_prompts)
    assert "NaN" in verdict_of(report, "fp16", "fp16").reason
    assert verdict_of(report, "fp16").status == "passed"


def _outcome(plan, *decisions):
    made = [Decision(name=name, tokens=[], logits=[], probabilities=[p, 1 - p]) for name, p in decisions]
    return Outcome(result={}, decisions=made, texts={"plan": plan})


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (_outcome("a", ("route", 0.502), ("tool", 0.9)), "passed"),
        (_outcome("b", ("route", 0.499)), "passed"),
        (_outcome("b", ("route", 0.502), ("tool", 0.9)), "failed"),
        (_outcome("a", ("route", 0.502)), "failed"),
    ],
    ids=["same", "parted at a tie", "other plan from the same decisions", "decision left out"],
)
def test_a_plan_may_differ_only_after_a_forgiven_tie(found, status):
    comparison = Comparison()
    comparison.add("case", _outcome("a", ("route", 0.501), ("tool", 0.9)), found)
    blank = Verdict(
        model="m", variant="fp16", compute="fp32", backend="wasm", limits=AgentFamily.default_limits["fp16"]
    )
    assert blank.judged(comparison).status == status


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("prompts.txt", "Rain in Quito\n\nLock it\n"),
        ("prompts.jsonl", '{"prompt": "Rain in Quito"}\n{"state": "Lock it"}\n'),
        ("prompts.csv", "text,label\nRain in Quito,forecast\nLock it,lock_screen\n"),
    ],
)
def test_predict_prints_pytorchs_calls_and_plans(name, content, damaged, cli, tmp_path):
    (tmp_path / name).write_text(content)
    assert tabship.parity(damaged, cases=tmp_path / name).passed
    expected = list(Answers.open(Export.open(damaged).gate_folder / "private.jsonl"))
    lines = [json.loads(line) for line in cli("predict", damaged, "--cases", tmp_path / name).stdout.splitlines()]
    assert [row.case.state for row in expected] == ["Rain in Quito", "Lock it"]
    for line, row in zip(lines, expected, strict=True):
        assert all(line[key] == row.outcome.result[key] for key in ("route", "tool", "arguments", "stop"))
        assert [step["call"] for step in line["plan"]] == [step["call"] for step in row.outcome.result["plan"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [({"prompt": "é" * 214}, "428 bytes, and this model reads at most 427"), ({"prompt": ["a"]}, "must be text")],
)
def test_unusable_prompt(line, cause, gated, cli, tmp_path):
    (tmp_path / "cases.jsonl").write_text('{"prompt": "fine"}\n' + json.dumps(line))
    run = cli("predict", gated[0], "--cases", tmp_path / "cases.jsonl")
    assert_refused(run, "line 2", cause)
    assert run.stdout == ""
