import json
import math
import shutil

import onnx_ir as ir
import pytest

import tabship
from support.files import assert_refused, drop_window, editing_graph, editing_json, editing_weights, hashes, reseal
from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.decision.family import DecisionFamily
from tabship.exporter.graph import layers
from tabship.parity.compare.comparison import Comparison
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.limits import LimitSettings
from tiny_checkpoint import write_checkpoint


def failures(report):
    return {(v.variant, v.compute): v for v in report.verdicts if v.status == "failed"}


def test_builtin_cases_cover_the_format(export):
    rows = list(Answers.open(export / "gate" / "builtin.jsonl"))
    decisions = [decision for row in rows for decision in row.outcome.decisions]
    option_counts = {len(decision.logits) for decision in decisions}
    assert len(decisions) >= 100
    assert {q["type"] for row in rows for q in row.case.questions.values()} == {"choice", "score", "noul"}
    assert {1, 2, 3, 7, 12} <= option_counts and max(option_counts) >= 20
    assert {type(row.case.state) for row in rows} == {str, dict, list}
    assert any(ord(character) > 0x3000 for row in rows for character in str(row.case.state))
    assert {33, 34, 192} <= {len(decision.tokens) for decision in decisions}
    assert any(row.outcome.result["usage"]["truncated"] and isinstance(row.case.state, list) for row in rows)


def test_passing_run_reports_every_figure(cli, export_copy, few_cases, tmp_path):
    run = cli("parity", export_copy, "--cases", few_cases, "--json", tmp_path / "report.json", "--verbose")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (run.returncode, report["passed"]) == (0, True)
    assert [(v["variant"], v["compute"], v["emulated"]) for v in report["verdicts"]] == [
        ("int8", "fp32", False),
        ("int8", "fp16", True),
        ("fp16", "fp16", True),
        ("fp16", "fp32", False),
        ("fp32", "fp32", False),
    ]
    int8 = report["verdicts"][0]
    assert 0 < int8["metrics"]["mean_dp"] < int8["metrics"]["worst_dp"] == int8["worst"][0]["dp"]
    assert int8["worst"][0]["case"] in run.stdout
    assert all(heading in run.stdout for heading in ("Same top", "Mean Δp", "Worst Δp", "Max |Δlogit|"))


def test_dropped_window_fails(cli, export_copy, few_cases):
    with editing_graph(export_copy, "model.fp32.onnx") as graph:
        drop_window(graph)
    run = cli("parity", export_copy, "--cases", few_cases)
    assert run.returncode == 1
    assert "fp32 on cpu (fp32 compute): failed: worst Δp" in run.stdout
    assert "Next: " in run.stdout


def test_corrupted_scale_fails(cli, export_copy, few_cases):
    scales = (
        ir.load(export_copy / "model.int8.onnx").graph.initializers["encoder.layers.0.attn.Wo.weight#2"].const_value
    )
    with (export_copy / "model.int8.0.data").open("r+b") as file:
        file.seek(scales.offset)
        file.write((scales.numpy() * -8).tobytes())
    reseal(export_copy)
    assert cli("parity", export_copy, "--cases", few_cases).returncode == 1
    failed = failures(Report.read(export_copy / "gate" / "parity.json"))
    assert failed.keys() == {("int8", "fp32"), ("int8", "fp16")}
    assert "--precision fp16" in failed["int8", "fp32"].advice


def test_swapped_options_fail(export_copy, few_cases):
    with editing_graph(export_copy, "model.int8.onnx") as graph:
        index = next(value for value in graph.inputs if value.name == "marker_index")
        (gather,) = index.consumers()
        bounds = [ir.val(f"bound{n}", const_value=ir.tensor([n], ir.DataType.INT64)) for n in (-1, -999, 1)]
        for bound in bounds:
            graph.register_initializer(bound)
        reverse = ir.node("Slice", [index, *bounds, bounds[0]])
        graph.insert_before(gather, reverse)
        gather.replace_input_with(1, reverse.outputs[0])
    failed = failures(tabship.parity(export_copy, cases=few_cases))
    assert failed.keys() == {("int8", "fp32")}
    assert "a top answer changed" in failed["int8", "fp32"].reason


def gate_with_residual(peak, tmp_path, few_cases, **options):
    """One hidden unit is 100 × 100 on every token, and one channel of the residual stream takes a multiple of it."""
    checkpoint = write_checkpoint(tmp_path / "model", {"mlp_bias": True})
    with editing_weights(checkpoint) as tensors:
        mlp = "encoder.layers.1.mlp"
        tensors[f"{mlp}.Wi.bias"][[0, 80]] = 100
        tensors[f"{mlp}.Wo.weight"][:, 0] = 0
        tensors[f"{mlp}.Wo.weight"][0, 0] = peak / 10_000
    exported = tabship.export(checkpoint, tmp_path / "out", precision="fp16,int8", **{"fp16_compute": True} | options)
    return tabship.parity(exported.folder, cases=few_cases)


@pytest.mark.parametrize("peak", [800, 28_500, 70_000, 400_000])
def test_large_residual_stream_is_safe_in_fp16(peak, tmp_path, few_cases):
    assert gate_with_residual(peak, tmp_path, few_cases).passed


def test_that_safety_comes_from_scaling_the_stream(tmp_path, few_cases, monkeypatch):
    monkeypatch.setattr(layers, "_FP16_STREAM_SCALE", 1)
    assert failures(gate_with_residual(70_000, tmp_path, few_cases)).keys() == {("fp16", "fp16"), ("int8", "fp16")}


@pytest.mark.parametrize("target", ["web", "portable"])
def test_planted_overflow_fails_and_the_advice_cures_it(target, tmp_path, few_cases):
    failed = failures(gate_with_residual(2_000_000, tmp_path, few_cases, target=target))
    assert {compute for _, compute in failed} == {"fp16"}
    assert "NaN" in failed["fp16", "fp16"].reason
    assert "--no-fp16-compute" in failed["fp16", "fp16"].advice
    assert gate_with_residual(2_000_000, tmp_path, few_cases, target=target, fp16_compute=False).passed


def judge(precision, expected, found, tokens=(1,), extra=0.5, **overrides):
    def outcome(p, tokens=(1,), extra=0.5):
        logits = [math.log(value) if value > 0 else value for value in p]
        decision = Decision(name="q", tokens=tokens, logits=logits, probabilities=p, extras={"act": extra})
        return Outcome(result={}, decisions=[decision])

    comparison = Comparison()
    comparison.add("odd one", outcome(expected), outcome(found, tokens, extra))
    for _ in range(4):
        comparison.add("same", outcome([0.9, 0.1]), outcome([0.9, 0.1]))
    limits = LimitSettings(**overrides).limits_over(DecisionFamily.default_limits[precision], precision)
    return Verdict(model="m", variant=precision, compute="fp32", backend="cpu", limits=limits).judged(comparison)


@pytest.mark.parametrize(
    ("precision", "expected", "found", "options", "reason"),
    [
        ("fp32", [0.7, 0.3], [0.70009, 0.29991], {}, ""),
        ("fp32", [0.7, 0.3], [0.70011, 0.29989], {}, "worst Δp"),
        ("fp32", [0.50002, 0.49998], [0.49998, 0.50002], {}, "top answers agree on 80.0%"),
        ("fp16", [0.7, 0.3], [0.719, 0.281], {}, ""),
        ("fp16", [0.7, 0.3], [0.721, 0.279], {}, "worst Δp"),
        ("fp16", [0.509, 0.491], [0.499, 0.501], {}, ""),
        ("fp16", [0.511, 0.489], [0.499, 0.501], {}, "a top answer changed"),
        ("int8", [0.7, 0.3], [0.84, 0.16], {}, ""),
        ("int8", [0.7, 0.3], [0.86, 0.14], {"max_mean_dp": 1}, "worst Δp"),
        ("int8", [0.7, 0.3], [0.86, 0.14], {"max_worst_dp": 0.4}, "mean Δp"),
        ("int8", [0.549, 0.451], [0.49, 0.51], {}, ""),
        ("int8", [0.551, 0.449], [0.49, 0.51], {}, "a top answer changed"),
        ("int8", [0.551, 0.449], [0.49, 0.51], {"tie_margin": 0.2}, ""),
        ("int8", [0.551, 0.449], [0.49, 0.51], {"tie_margin": {"fp16": 0.2}}, "a top answer changed"),
        ("int8", [0.52, 0.48], [0.49, 0.51], {"min_agreement": 0.9}, "top answers agree"),
        ("int8", [0.7, 0.3], [0.75, 0.25], {"max_logit_diff": 0.1}, "Δlogit"),
        ("int8", [0.7, 0.3], [math.nan, 0.3], {"max_worst_dp": 1, "max_mean_dp": 1}, "NaN"),
        ("int8", [0.7, 0.3], [0.7, 0.3], {"extra": math.nan}, "NaN"),
        ("int8", [0.7, 0.3], [0.7, 0.3], {"extra": 0.7}, "side output"),
        ("int8", [0.7, 0.3], [0.7, 0.3], {"tokens": [2]}, "tokenized otherwise"),
    ],
)
def test_each_limit_bites_where_it_says(precision, expected, found, options, reason):
    verdict = judge(precision, expected, found, **options)
    assert verdict.status == ("failed" if reason else "passed")
    assert reason in verdict.reason
    assert bool(verdict.advice) == bool(reason)
    assert verdict.worst[0].case == "odd one"


def test_flags_change_the_limits(cli, export_copy, few_cases):
    assert cli("parity", export_copy, "--cases", few_cases, "--max-worst-dp", "int8=1e-6").returncode == 1
    verdicts = json.loads((export_copy / "gate" / "parity.json").read_text())["verdicts"]
    assert [verdict["limits"]["max_worst_dp"] for verdict in verdicts] == [1e-6, 1e-6, 0.02, 0.02, 1e-4]
    for value in ("nan", "-1", "2", "int3=0.1"):
        assert_refused(cli("parity", export_copy, f"--max-worst-dp={value}"), "--max-worst-dp")


def test_reference_must_be_the_exported_checkpoint(cli, checkpoint_copy, tmp_path, few_cases):
    out = tabship.export(checkpoint_copy, tmp_path / "out").folder
    moved = checkpoint_copy.rename(tmp_path / "moved")
    assert_refused(cli("parity", out), "is gone", "--source")
    assert tabship.parity(out, cases=few_cases, source=moved).passed
    with editing_weights(moved) as tensors:
        tensors["scorer.3.bias"] += 1
    assert_refused(cli("parity", out, "--source", moved), "has changed since")


def test_moved_source_keeps_its_subfolder(checkpoint, tmp_path, few_cases):
    shutil.copytree(checkpoint, tmp_path / "repository" / "inner")
    out = tabship.export(tmp_path / "repository", tmp_path / "out", subfolder="inner").folder
    assert tabship.parity(out, cases=few_cases, source=(tmp_path / "repository").rename(tmp_path / "moved")).passed


def test_preference_for_flash_attention_and_compilation_is_no_obstacle_on_a_cpu(checkpoint_copy, few_cases, tmp_path):
    with editing_json(checkpoint_copy / "encoder" / "config.json") as config:
        config["reference_compile"] = True
        config["attn_implementation"] = config["_attn_implementation"] = "flash_attention_2"
    before = hashes(checkpoint_copy)
    export = tabship.export(checkpoint_copy, tmp_path / "export", precision="fp32")
    assert tabship.parity(export.folder, cases=few_cases).passed
    assert hashes(checkpoint_copy) == before
