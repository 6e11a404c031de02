"""The baseline and the size budget."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
import onnx_ir as ir
import pytest

import tabship
from support.files import assert_refused, editing_graph, editing_json, write_cases
from tabship.core.sizes import parse_size
from tabship.parity.compare.threshold import Crossings
from tabship.parity.verdicts.baseline import Baseline
from tiny_agent import write_agent


@pytest.fixture(scope="module")
def earlier(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    tabship.export(checkpoint, folder / "export", precision="int8,fp32", fp16_compute=False)
    report = tabship.parity(folder / "export", cases=write_cases(folder / "cases.jsonl"), json=folder / "baseline.json")
    return folder, report


@pytest.fixture
def rerun(earlier, cli, tmp_path):
    def run(*flags, cases=earlier[0] / "cases.jsonl"):
        return cli("parity", run.export, "--cases", cases, "--baseline", run.baseline, *flags)

    run.export = shutil.copytree(earlier[0] / "export", tmp_path / "export")
    run.baseline = shutil.copy(earlier[0] / "baseline.json", tmp_path / "baseline.json")
    return run


def scale_last_product(graph, layer, factor):
    *_, product = (node for node in graph if node.name.startswith(f"{layer}/MatMul"))
    constant = ir.val("factor", const_value=ir.tensor(factor, ir.DataType.FLOAT))
    graph.register_initializer(constant)
    scaled = ir.node("Mul", [product.inputs[0], constant])
    graph.insert_before(product, scaled)
    product.replace_input_with(0, scaled.outputs[0])


def test_rerun_passes_under_other_names(rerun, tmp_path):
    with editing_json(rerun.baseline) as baseline:
        for verdict in baseline["verdicts"]:
            verdict["model"] = "last week's"
    run = rerun("--verbose", cases=write_cases(tmp_path / "renamed.jsonl"))
    assert (run.returncode, run.stdout.count("against the baseline: download")) == (0, 2)
    assert "not compared" not in run.stdout


def test_error_that_grows_within_its_limits_fails_and_is_explained(rerun, tmp_path):
    with editing_graph(rerun.export, "model.int8.onnx") as graph:
        scale_last_product(graph, "encoder.layers.2", 1.6)
    run = rerun("--explain", "--json", tmp_path / "now.json", "--junit", tmp_path / "now.xml")
    report = json.loads((tmp_path / "now.json").read_text())
    assert (run.returncode, report["passed"]) == (1, False)
    assert [verdict["status"] for verdict in report["verdicts"]] == ["passed", "passed"]
    assert report["verdicts"][0]["explanation"]["layer"] == "encoder.layers.2"
    for text in (run.stdout, (tmp_path / "now.xml").read_text()):
        assert "int8 on cpu (fp32 compute) has regressed: mean Δp" in text


def test_download_that_grows_fails(rerun):
    with editing_graph(rerun.export, "model.fp32.onnx") as graph:
        graph.doc_string = "x" * 50_000
    run = rerun()
    assert (run.returncode, run.stdout.count("has regressed")) == (1, 1)
    assert "fp32 has regressed: download" in run.stdout


def test_agent_is_held_to_its_backbones_error(tmp_path):
    folder = tabship.export(write_agent(tmp_path / "agent.pt"), tmp_path / "export", fp16_compute=False).folder
    (tmp_path / "prompts.txt").write_text("Rain in Quito\nLock it\n")
    options = {"cases": tmp_path / "prompts.txt", "tie_margin": 1}
    tabship.parity(folder, json=tmp_path / "baseline.json", **options)
    assert tabship.parity(folder, baseline=tmp_path / "baseline.json", **options).passed
    with editing_graph(folder, "model.fp16.onnx") as graph:
        scale_last_product(graph, "blocks.1", 1.02)
    report = tabship.parity(folder, baseline=tmp_path / "baseline.json", **options)
    assert (report.passed, report.verdicts[0].status) == (False, "passed")
    assert "relative error of hidden" in " ".join(report.problems)


def crossed(count):
    return Crossings(threshold=0.8, decisions=100, fell=count // 2, rose=count - count // 2)


@pytest.mark.parametrize(
    ("variant", "figure", "before", "tolerated", "too_much"),
    [
        ("int8", "mean_dp", 0.02, 0.0254, 0.0256),
        ("int8", "worst_dp", 0.08, 0.124, 0.126),
        ("int8", "changed_tops", 8, 12, 13),
        ("int8", "crossings", crossed(0), crossed(2), crossed(3)),
        ("int8", "relative_errors", {"hidden": 0.01}, {"hidden": 0.0129}, {"hidden": 0.0131}),
        ("fp32", "mean_dp", 1e-7, 1e-5, 1.1e-5),
        ("fp32", "worst_dp", 1e-6, 5e-5, 5.2e-5),
        ("int8", "download_bytes", 400_000_000, 404_010_000, 404_010_001),
    ],
)
def test_each_tolerance_is_as_documented(variant, figure, before, tolerated, too_much, earlier):
    def report_with(value):
        report = earlier[1].model_copy(deep=True)
        (verdict,) = (verdict for verdict in report.verdicts if verdict.variant == variant)
        setattr(verdict if figure == "download_bytes" else verdict.metrics, figure, value)
        return report

    baseline = Baseline(Path("baseline.json"), report_with(before))
    assert [baseline.applied(report_with(value)).passed for value in (tolerated, too_much)] == [True, False]
    assert Baseline(baseline.path, report_with(too_much)).applied(report_with(before)).passed


def test_sample_is_held_to_the_baseline(earlier):
    sample = earlier[1].verdicts[0].model_copy(update={"cases": 2}, deep=True)
    now, baseline = earlier[1].model_copy(update={"verdicts": [sample]}), Baseline(Path("baseline.json"), earlier[1])
    assert baseline.applied(now).passed
    worst = np.full(len(sample.by_case.case_ids), 0.14, "<f4")
    sample.by_case.columns["worst"] = base64.b64encode(worst.tobytes()).decode()
    assert not baseline.applied(now).passed


def test_run_without_a_like_one_is_held_to_its_size_alone(earlier):
    change, why = {"backend": "wasm"}, "did not run"
    now = earlier[1].model_copy(update={"verdicts": [earlier[1].verdicts[0].model_copy(update=change, deep=True)]})
    now.verdicts[0].metrics.worst_dp = 0.14
    baseline = Baseline(Path("baseline.json"), earlier[1])
    assert baseline.applied(now).passed
    assert why in baseline.applied(now).verdicts[0].baseline.note
    now.verdicts[0].download_bytes *= 2
    assert not baseline.applied(now).passed


def test_baseline_that_proves_nothing_is_refused(rerun, site, tmp_path):
    other = write_cases(tmp_path / "other.jsonl", ["One", "Two", "Three"])
    assert_refused(rerun(cases=other), rerun.baseline, "other cases (3 private)", "--json")
    with editing_json(rerun.baseline) as baseline:
        baseline["verdicts"] = [baseline["verdicts"][0] | {"variant": "fp16"}]
    assert_refused(rerun(), "is about fp16 of tiny, not int8 of tiny, fp32 of tiny")
    for path, cause in {
        site / "verdicts.json": "a site's record",
        site / "site.json": "not a tabship report",
        tmp_path / "absent.json": "does not exist",
    }.items():
        rerun.baseline = path
        assert_refused(rerun(), path, cause)


def test_budget_fails_only_the_variants_over_it(rerun, earlier):
    int8, fp32 = (verdict.download_bytes for verdict in earlier[1].verdicts)
    assert rerun("--max-size", f"int8={int8}B,fp32={fp32}").returncode == 0
    assert rerun("--max-size", f"int8={int8 - 1}").returncode == 1
    run = rerun("--max-size", "1MB")
    assert (run.returncode, run.stdout.count("over the budget of 1 MB")) == (1, 1)
    assert "fp32 on cpu (fp32 compute): failed: the download is" in run.stdout
    for value in ("big", "0", "-1MB", "450Mbit", "int8=", "int3=1MB", "1,5GB"):
        assert_refused(rerun(f"--max-size={value}"), "--max-size")


def test_sizes_are_decimal_unless_they_say_otherwise():
    assert [*map(parse_size, ("450MB", "1.5 GiB", "2kb", "12"))] == [450_000_000, 3 * 2**29, 2000, 12]
