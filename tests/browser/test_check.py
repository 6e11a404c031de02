"""The browser gate, in real Chromium. WebGPU is SwiftShader wherever there is no GPU."""

import json
import shutil

import onnx_ir as ir
import pytest

import tabship
from support import js_tokenizers
from support.checks import LEAST, PACKED, WASM_FLAGS, write_short_cases, write_short_example
from support.differential import rounding_slips
from support.files import (
    QUESTIONS,
    STATES,
    assert_refused,
    drop_window,
    editing_graph,
    editing_json,
    hashes,
    write_cases,
)
from support.labels import labelled
from tabship.bundles.check import plan, runner
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS
from tabship.parity.reports import summary, tables
from tabship.parity.verdicts.verdict import Report
from tiny_checkpoint import write_checkpoint


def by_run(report, weights="packed"):
    return {(v.variant, v.compute, v.backend): v for v in report.verdicts if v.weights == weights}


def recorded(site):
    verdicts = json.loads((site / "verdicts.json").read_text())["verdicts"]
    usual = (v for v in verdicts if v["weights"] == "packed" and "--engine" not in v["reason"])
    return {(v["variant"], v["compute"], v["backend"]): v for v in usual}


@pytest.fixture
def few_cases(tmp_path):
    return write_short_cases(tmp_path / "few.jsonl")


@pytest.fixture
def small(int8_export, tmp_path, few_cases):
    """An int8 export with a few private cases, and a function that bundles it and checks it on those."""

    def check(**options):
        if not check.site.exists():
            bundle()
        return tabship.check(check.site, **PACKED | {"reference": check.export} | options)

    def bundle():
        tabship.bundle(check.export, check.site, examples=write_short_example(tmp_path / "example.jsonl"))

    check.bundle = bundle
    check.export, check.site = shutil.copytree(int8_export, tmp_path / "export"), tmp_path / "site"
    tabship.parity(check.export, cases=few_cases)
    return check


@pytest.mark.slow
def test_every_variant_passes_on_both_backends_with_nothing_on_the_cpu(export_copy, few_cases, tmp_path):
    site = tmp_path / "site"
    tabship.parity(export_copy, cases=few_cases)
    tabship.bundle(export_copy, site, examples=write_short_example(tmp_path / "example.jsonl"))
    report = tabship.check(site, reference=export_copy, require="webgpu,wasm", chromium_flags=SOFTWARE_FLAGS)
    assert report.passed
    assert set(by_run(report, "expanded")) == {("int8", "fp32", "wasm")}
    assert [v.variant for v in report.verdicts if v.engine == "kernels"] == ["int8", "fp16", "fp32"]
    by_name = tabship.check(
        site, reference=export_copy, backend="webgpu", engine="onnxruntime", chromium_flags=SOFTWARE_FLAGS
    )
    assert (by_name.passed, len(by_name.verdicts)) == (True, 5)
    for verdict in (*report.verdicts, *by_name.verdicts):
        if verdict.compute == "fp16":
            assert (verdict.status, verdict.reason) == ("not run", "the adapter has no shader-f16")
            continue
        assert (verdict.status, verdict.cases, verdict.cases_total) == ("passed", 3, 3)
        if verdict.backend == "webgpu":
            assert ("swiftshader" in verdict.adapter, verdict.cpu_nodes) == (True, [])
    record = Report.read(site / "verdicts.json").verdicts
    assert {v.key: v.status for v in record if v.browser} == {
        v.key: v.status for v in (*report.verdicts, *by_name.verdicts)
    }
    assert "few.jsonl" not in (site / "verdicts.json").read_text()


@pytest.mark.slow
def test_address_alone_is_enough(cli, int8_site, tmp_path):
    with tabship.serve(int8_site, port=0) as url:
        run = cli("check", url + "index.html", "--backend", "wasm", "--json", tmp_path / "report.json")
        assert_refused(cli("check", url + "lib"), "site.json", "404")
    assert run.returncode == 0
    verdicts = json.loads((tmp_path / "report.json").read_text())["verdicts"]
    assert [verdict["metrics"]["decisions"] >= 100 for verdict in verdicts] == [True] * 2


@pytest.mark.slow
def test_two_models_one_portable_and_one_parallel_with_mmberts_tokenizer(tmp_path):
    encoder, agent = {"num_hidden_layers": 2}, {"head_layers": 1}
    checkpoint = write_checkpoint(tmp_path / "tiny", encoder, agent)
    parallel = agent | {"option_layout": "parallel"}
    other = write_checkpoint(tmp_path / "other", encoder | {"hidden_size": 48}, parallel, js_tokenizers.gemma_style())
    portable = tabship.export(checkpoint, tmp_path / "a", target="portable").folder
    exports, example = [portable, tabship.export(other, tmp_path / "b").folder], tmp_path / "example.jsonl"
    tabship.bundle(exports, tmp_path / "my site", examples=write_short_example(example))
    report = tabship.check(tmp_path / "my site", budget=0.001, **PACKED)
    assert report.passed, [verdict.reason for verdict in report.verdicts]
    assert {verdict.model for verdict in report.verdicts if verdict.status == "passed"} == {"tiny", "other"}
    # A portable graph may leave the GPU. That is reported, and is no failure.
    assert any("Cast" in node for node in report.verdicts[0].cpu_nodes)


def test_wrong_graph_fails_on_both_backends(small):
    with editing_graph(small.export, "model.int8.onnx") as graph:
        drop_window(graph)
    report = small(max_worst_dp=0.02)
    assert not report.passed
    for backend in ("wasm", "webgpu"):
        assert "worst Δp" in by_run(report)["int8", "fp32", backend].reason
        assert recorded(small.site)["int8", "fp32", backend]["status"] == "failed"


@pytest.mark.slow
def test_limits_default_to_those_that_parity_used(small, few_cases):
    tabship.parity(small.export, cases=few_cases, max_worst_dp=1e-6)
    assert small(backend="wasm").verdicts[0].status == "failed"
    looser = small(backend="wasm", max_worst_dp=0.15)
    assert (looser.verdicts[0].status, "Make `tabship parity` pass" in looser.problems[0]) == ("passed", True)


def test_node_on_the_cpu_fails_the_web_target(small):
    with editing_graph(small.export, "model.int8.onnx") as graph:
        gelu = next(node for node in graph if node.op_type == "Gelu")
        source = gelu.inputs[0]
        guard = ir.node("IsNaN", [source], name="planted")
        choose = ir.node("Where", [guard.outputs[0], source, source])
        graph.insert_before(gelu, [guard, choose])
        gelu.replace_input_with(0, choose.outputs[0])
    verdict = small(backend="webgpu", software_budget=0.001).verdicts[0]
    assert (verdict.status, verdict.cpu_nodes) == ("failed", ["IsNaN (planted)"])


def test_asking_for_webgpu_and_not_getting_it_fails(small):
    report = small(chromium_flags=["--disable-gpu", "--disable-software-rasterizer"])
    assert not report.passed
    assert {v.backend: v.status for v in report.verdicts} == {"webgpu": "failed", "wasm": "passed"}
    assert recorded(small.site)["int8", "fp32", "webgpu"]["status"] == "not run"


@pytest.mark.slow
def test_large_model_on_a_software_gpu_runs_whole_on_its_shortest_cases(small, monkeypatch, tmp_path):
    monkeypatch.setattr(plan, "_MAX_SOFTWARE_MULTIPLY_ADDS", 1000)
    monkeypatch.setattr(plan, "SOFTWARE_SAMPLE_S", 0.001)
    tabship.parity(small.export, cases=write_cases(tmp_path / "long first.jsonl", STATES[::-1]))
    report = small()
    on_gpu, on_wasm = report.verdicts
    assert (report.passed, on_gpu.sampled, on_gpu.cases, on_wasm.cases) == (True, True, 2, 3)
    assert 0 < on_gpu.longest_case_tokens < on_wasm.longest_case_tokens
    stated = f"the shortest, of up to {on_gpu.longest_case_tokens} tokens, through every layer"
    assert any(stated in text for _, text in summary.lines(report))


def test_a_sample_goes_on_while_only_an_average_is_beyond_its_limit(small, tmp_path):
    tabship.parity(small.export, cases=write_cases(tmp_path / "many.jsonl", [f"Parcel {n}." for n in range(12)]))
    (verdict,) = small(backend="wasm", budget=0.001, max_mean_dp=0).verdicts
    assert (verdict.status, verdict.metrics.decisions) == ("failed", 40)


@pytest.mark.slow
def test_paths_that_run_at_once_get_the_verdicts_of_one_at_a_time(site_copy):
    alone, together = (tabship.check(site_copy, **LEAST | {"weights": None, "jobs": jobs}) for jobs in (1, 3))
    assert (together.passed, len(together.verdicts), together) == (True, 4, alone)


def test_too_small_a_sample_is_not_a_pass(small, monkeypatch):
    monkeypatch.setattr(runner, "MIN_SAMPLE_DECISIONS", 9)
    report = small(backend="wasm")
    assert (report.passed, report.verdicts[0].status, report.verdicts[0].cases) == (False, "not run", 3)
    assert report.verdicts[0].reason == "the time covered 8 decisions; a pass needs 9"


@pytest.mark.slow
def test_frozen_page_is_stopped_from_outside_and_voids_earlier_verdicts(small):
    small.bundle()
    with editing_json(small.site / "verdicts.json") as record:
        for verdict in record["verdicts"]:
            verdict["status"] = "passed"
    with (small.site / "lib" / "model.js").open("a") as source:
        source.write("Model.prototype.trace = () => { for (;;); };")
    report = small(backend="wasm", timeout=6)
    assert "did not respond within 6 s" in report.verdicts[0].reason
    assert recorded(small.site)["int8", "fp32", "webgpu"]["status"] == "not run"


@pytest.mark.slow
def test_predict_in_the_browser_equals_predict_on_the_cpu(site, tmp_path):
    # The four long questions do not fit one row.
    cases = write_cases(tmp_path / "cases.jsonl", STATES[1:])
    expected = list(tabship.predict(site, cases))
    for backend in ("wasm", "webgpu"):
        for found, wanted in zip(
            tabship.predict(site, cases, backend=backend, precision="int8"), expected, strict=True
        ):
            assert sum(rounding_slips(found, wanted)) <= 2


def test_build_replaces_the_site_only_when_every_gate_passes(cli, checkpoint, few_cases, tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    command = ["build", checkpoint, "--out", site, "--work", work, "--cases", few_cases, *WASM_FLAGS]
    assert cli(*command).returncode == 0
    assert json.loads((site / "verdicts.json").read_text())["passed"]
    before = hashes(site)

    run = cli(*command, "--max-worst-dp", "0", "--title", "New")
    assert (run.returncode, "--precision fp16" in run.stdout) == (1, True)
    assert not json.loads((work / "reports" / "parity.json").read_text())["passed"]
    assert (work / "export" / "model.int8.onnx").exists()
    assert not (work / "reports" / "check.json").exists()

    assert cli(*command, "--timeout", "0.001", "--title", "New").returncode == 1
    assert not json.loads((work / "reports" / "check.json").read_text())["passed"]
    assert "New" in (work / "rejected-site" / "index.html").read_text()
    assert hashes(site) == before
    assert cli(*command).returncode == 0
    assert not (work / "rejected-site").exists()


@pytest.mark.slow
def test_one_private_question_is_topped_up_and_cannot_erase_a_failure(cli, small, tmp_path):
    tabship.parity(small.export, cases=write_cases(tmp_path / "one.jsonl", ["Hi"], {"q": QUESTIONS["desk"]}))
    assert not small(backend="wasm", reference=None, budget=0.001, max_worst_dp=0).passed
    run = cli("check", small.site, *WASM_FLAGS, "--reference", small.export, "--json", tmp_path / "r.json")
    assert (run.returncode, "still records a failure" in run.stdout) == (1, True)
    assert json.loads((tmp_path / "r.json").read_text())["verdicts"][0]["metrics"]["decisions"] >= 8
    assert recorded(small.site)["int8", "fp32", "wasm"]["status"] == "failed"
    assert small(backend="wasm", reference=None).passed
    assert recorded(small.site)["int8", "fp32", "wasm"]["status"] == "passed"


@pytest.mark.slow
def test_reports_threshold_budget_and_baseline_in_the_browser(cli, small, few_cases, tmp_path):
    on_cpu = tabship.parity(small.export, cases=few_cases, threshold=0.5).verdicts[0]
    baseline = tmp_path / "baseline.json"
    (verdict,) = small(backend="wasm", json=baseline, html=tmp_path / "report.html").verdicts
    assert (verdict.download_bytes, verdict.metrics.crossings) == (on_cpu.download_bytes, on_cpu.metrics.crossings)
    assert "Charged twice." in (tmp_path / "report.html").read_text()
    assert "Charged twice." not in (small.site / "verdicts.json").read_text()
    assert_refused(cli("check", small.site, "--baseline", baseline), "other cases (3 private)", "built-in")

    # Another backend's arithmetic is the kind of noise that a baseline has to bear.
    with editing_json(baseline) as report:
        report["verdicts"][0]["metrics"] = on_cpu.metrics.model_dump()
    rerun = small(backend="wasm", baseline=baseline)
    assert (rerun.passed, len(rerun.verdicts[0].baseline.changes)) == (True, 5)

    with editing_json(baseline) as report:
        report["verdicts"][0]["download_bytes"] //= 2
    failed = small(backend="wasm", baseline=baseline, max_size="100kB")
    assert "int8 has regressed: download" in failed.problems[-1]
    assert "over the budget of 100 kB" in recorded(small.site)["int8", "fp32", "wasm"]["reason"]


def test_browser_is_scored_too_and_the_site_learns_no_label(int8_export, tmp_path):
    folder = shutil.copytree(int8_export, tmp_path / "export")
    cases = labelled(tmp_path / "cases.jsonl", [{"desk": "faults", "grade": "SECRET"}] * 4)
    on_cpu = tabship.parity(folder, cases=cases).verdicts[0]
    tabship.bundle(folder, tmp_path / "site", examples=cases)
    (in_browser,) = tabship.check(tmp_path / "site", backend="wasm", reference=folder, **PACKED).verdicts
    assert in_browser.accuracy.pytorch == on_cpu.accuracy.pytorch
    assert (in_browser.accuracy.variant.right, in_browser.labels_left_out) == (on_cpu.accuracy.variant.right, 4)
    for path in (tmp_path / "site").rglob("*.json*"):
        text = path.read_text()
        assert not any(word in text for word in ("SECRET", '"right_options":{"', "calibration_error", "cases.jsonl:"))

    cut_short = in_browser.model_copy(update={"accuracy": in_browser.accuracy.model_copy(update={"labels": 3})})
    names = [row[0] for row in tables.accuracy([cut_short, on_cpu]).rows]
    assert names == ["PyTorch", on_cpu.label, "PyTorch, on the same 3", in_browser.label]
