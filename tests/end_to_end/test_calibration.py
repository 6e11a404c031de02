"""`--calibrate` and int4, from the command line to the browser."""

import shutil
from functools import partial
from unittest.mock import Mock

import onnx_ir as ir
import pytest

import tabship
from support.calibrating import short_calibration, weights_of  # noqa: F401
from support.checks import write_short_cases
from support.files import QUESTIONS, STATES, assert_refused, editing_graph, write_cases
from tabship.core.manifest import Export
from tabship.core.progress import SILENT
from tabship.exporter.calibration import calibrate
from tiny_checkpoint import write_checkpoint
from tiny_text import NLI_LABELS, write_classifier, write_embedder

SHALLOW = {"num_hidden_layers": 2}
SHALLOW_KINDS = {
    "nli": partial(write_classifier, labels=NLI_LABELS, config=SHALLOW | {"classifier_pooling": "mean"}),
    "regression": partial(write_classifier, labels=["score"], config=SHALLOW | {"problem_type": "regression"}),
    "embedder": partial(write_embedder, config=SHALLOW),
}
OWN_STATES = [f"Parcel {number} went to the wrong depot." for number in range(12)]


@pytest.fixture(scope="module")
def calibrated(checkpoint, int8_export, tmp_path_factory):
    """It replaces a copy of another export, and keeps PyTorch's answers from that."""
    folder = shutil.copytree(int8_export, tmp_path_factory.mktemp("calibrated") / "export")
    return tabship.export(checkpoint, folder, precision="int8,int4", calibrate=True, fp16_compute=False)


@pytest.fixture
def one_batch(monkeypatch):
    """For tests of which cases are taken, and not of what is learnt from them."""
    monkeypatch.setattr(calibrate, "MAX_TOKENS", 400)


def test_calibrated_int8_is_about_as_small_and_closer_and_int4_is_smaller(calibrated, int8_export, tmp_path):
    (plain,) = tabship.parity(shutil.copytree(int8_export, tmp_path / "plain")).verdicts
    int8, int4 = tabship.parity(calibrated.folder).verdicts
    assert (int8.status, int4.status) == ("passed", "passed")
    assert int8.metrics.mean_dp < plain.metrics.mean_dp
    assert int4.download_bytes < int8.download_bytes < 1.02 * plain.download_bytes
    assert (int4.limits.max_mean_dp, int4.limits.max_worst_dp) == (0.06, 0.35)
    record = calibrated.manifest.calibration
    assert record.tokens >= 3000 and record.own_cases == 0 and {4} < set(record.bits["int4"].values())


def test_calibrated_int8_keeps_the_weightiest_tokens_exact(calibrated, int8_export):
    def exact_rows(folder):
        graph = ir.load(folder / "model.int8.onnx").graph
        lookup = next(node for node in graph if node.op_type == "MatMul" and "embeddings" in node.name)
        return lookup.inputs[1].const_value.shape[0]

    assert exact_rows(calibrated.folder) > exact_rows(int8_export)


def test_int4_is_calibrated_unasked_and_the_same_each_time(calibrated, checkpoint, tmp_path):
    again = tabship.export(checkpoint, tmp_path / "export", precision="int8,int4")
    assert [variant.calibrated for variant in again.manifest.variants] == [False, True]
    same = {name for name, sha256 in weights_of(again).items() if weights_of(calibrated)[name] == sha256}
    assert same == {"model.int4.0.data"}


def test_int4_without_its_zero_points_fails_the_gate(calibrated, few_cases, tmp_path):
    copy = shutil.copytree(calibrated.folder, tmp_path / "export")
    with editing_graph(copy, "model.int4.onnx") as graph:
        for node in graph:
            if node.op_type == "MatMulNBits":
                node.resize_inputs(3)
    int8, int4 = tabship.parity(copy, cases=few_cases, explain=True).verdicts
    assert (int8.status, int4.status) == ("passed", "failed")
    assert int4.explanation.summary and "--precision int6" in int4.advice


@pytest.mark.slow
def test_int4_passes_in_the_browser_and_the_site_says_nothing_of_the_cases(checkpoint, tmp_path):
    own = write_cases(tmp_path / "own.jsonl", OWN_STATES)
    cases = write_short_cases(tmp_path / "cases.jsonl")
    built = tabship.build(checkpoint, tmp_path / "site", precision="int4", calibrate=own, cases=cases)
    assert built.passed
    assert {verdict.backend for verdict in built.check.verdicts if verdict.status == "passed"} == {"wasm", "webgpu"}
    published = b"".join(path.read_bytes() for path in built.site.rglob("*.json*"))
    assert b"wrong depot" not in published
    assert not any(state.encode() in published for state in built.export.manifest.calibration.states)


@pytest.mark.parametrize("kind", ["nli", "regression", "embedder"])
@pytest.mark.slow
def test_classifiers_and_embedders_calibrate(kind, tmp_path):
    source = SHALLOW_KINDS[kind](tmp_path / kind)
    tabship.export(source, tmp_path / "web", precision="int8,int4", fp16_compute=False)
    plain, int4 = (verdict.metrics.errors.mean for verdict in tabship.parity(tmp_path / "web").verdicts)
    # Plain rounding's error grows with its step, which is 17 times int8's. 1 − cosine grows with the square.
    assert plain < int4 < plain * 17 ** (2 if kind == "embedder" else 1)
    tabship.export(source, tmp_path / "portable", target="portable", calibrate=True)
    assert tabship.parity(tmp_path / "portable").passed


def test_the_trained_agent_meets_int4s_limits_on_errors(tmp_path):
    export = tabship.export("demo:agent", tmp_path / "export", precision="int4", fp16_compute=False)
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("What is the weather in Porto?\nWork out 12 * 14, then note it down.\nThanks a lot.\n")
    (verdict,) = tabship.parity(export.folder, cases=prompts).verdicts
    # Whether a model this small also meets the tie margin turns on the processor's last bits.
    assert verdict.metrics.mean_dp < verdict.limits.max_mean_dp and verdict.metrics.same_texts["call"] == 3
    assert max(verdict.metrics.relative_errors.values()) < verdict.limits.max_relative_error


def test_parity_cases_are_kept_out_of_calibration(cli, calibrated, checkpoint, few_cases, one_batch, tmp_path):
    own = write_cases(tmp_path / "own.jsonl", [*OWN_STATES, *STATES[:2]], {"only": QUESTIONS["only"]})
    run = cli("export", checkpoint, "--out", tmp_path / "export", "--calibrate", own, "--cases", few_cases)
    assert run.returncode == 0 and "left 2 cases out of calibration" in run.stderr
    assert "12 of them yours" in run.stdout
    assert weights_of(Export.open(tmp_path / "export")).items().isdisjoint(weights_of(calibrated).items())
    assert "took part in calibration" not in cli("parity", tmp_path / "export", "--cases", few_cases).stderr
    assert "12 of the cases" in cli("parity", tmp_path / "export", "--cases", own).stderr


def test_runs_too_long_to_learn_from_are_named(one_batch, tmp_path):
    checkpoint = write_checkpoint(tmp_path / "model", {"num_hidden_layers": 1}, {"max_len": 1100, "head_layers": 0})
    own = write_cases(tmp_path / "own.jsonl", ["word " * 1200], {"upset": QUESTIONS["upset"]})
    progress = Mock(wraps=SILENT)
    tabship.export(checkpoint, tmp_path / "export", calibrate=own, progress=progress)
    assert "Calibration learned nothing from 1 of" in str(progress.warn.call_args_list)


def test_the_flag_alone_takes_the_built_in_cases(cli, calibrated, checkpoint, tmp_path):
    assert cli("export", checkpoint, "--calibrate", "--out", tmp_path / "export").returncode == 0
    assert weights_of(Export.open(tmp_path / "export")).items() < weights_of(calibrated).items()


def test_an_export_is_kept_until_its_calibration_cases_change(checkpoint, one_batch, tmp_path):
    def written_at(states):
        own = write_cases(tmp_path / "own.jsonl", states)
        tabship.export(checkpoint, tmp_path / "export", calibrate=own, fp16_compute=False, reuse=True)
        return (tmp_path / "export/manifest.json").stat().st_mtime_ns

    assert written_at(OWN_STATES) == written_at(OWN_STATES) != written_at(OWN_STATES[1:])


@pytest.mark.parametrize(("written", "read"), [("true", True), ('"builtin"', "builtin"), ('"own.csv"', None)])
def test_settings_take_a_file_or_a_switch(written, read, tmp_path):
    (tmp_path / "tabship.toml").write_text(f"calibrate = {written}\n")
    assert tabship.read_config(tmp_path / "tabship.toml")["calibrate"] == (read or tmp_path / "own.csv")


def test_calibrating_floats_is_said_to_be_idle(cli, checkpoint, tmp_path):
    run = cli("export", checkpoint, "--out", tmp_path / "export", "--precision", "fp16", "--calibrate")
    assert run.returncode == 0 and "idle for fp16" in run.stderr


def test_what_cannot_be_calibrated_is_refused(cli, checkpoint, few_cases, tmp_path):
    export = ("export", checkpoint, "--out", tmp_path / "export")
    agent = ("export", "demo:agent", *export[2:])
    assert_refused(cli(*agent, "--precision", "int4", "--target", "portable"), "--target web")
    assert_refused(cli(*export, "--calibrate", tmp_path / "gone.jsonl"), "gone.jsonl")
    assert_refused(cli(*export, "--calibrate", few_cases, "--cases", few_cases), "Split the file")
    assert not (tmp_path / "export").exists()
