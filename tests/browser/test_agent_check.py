"""The browser gate on agents: the graphs under onnxruntime-web, and the heads and grounding in JavaScript."""

import json

import onnx
import pytest

import tabship
from support.checks import PACKED, sabotage
from tiny_agent import write_agent

pytestmark = pytest.mark.slow

DROP_IN_FILES = ("model.fp16.onnx", "heads.json", "meta.json", "dispatch_heads.json")
PROMPTS = "Rain in Quito, then lock the screen\nWas kostet 3 * 4 in Zürich? 😀 <|user|>\n"


def built(folder, build=(), **config):
    (folder / "prompts.txt").write_text(PROMPTS)
    (folder / "example.txt").write_text("Hi")
    options = PACKED | {"cases": folder / "prompts.txt", "examples": folder / "example.txt", "require": "webgpu,wasm"}
    agent = write_agent(folder / "agent.pt", max_seq_len=224, **config)
    return tabship.build(agent, folder / "site", **options, **dict(build))


def passes(report):
    return [verdict for verdict in report.verdicts if verdict.status == "passed"]


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    config = {"layer_types": ["attn", "conv", "attn"], "qk_norm": True, "embed_dim": 16}
    return built(tmp_path_factory.mktemp("hybrid"), {"precision": "fp32,int8"}, **config)


def test_cached_graphs_give_pytorchs_plans_on_both_backends(hybrid):
    assert hybrid.passed, [verdict.reason for verdict in hybrid.report.verdicts]
    found = {(verdict.variant, verdict.backend): verdict for verdict in passes(hybrid.check)}
    assert set(found) == {(variant, backend) for variant in ("fp32", "int8") for backend in ("webgpu", "wasm")}
    for backend in ("webgpu", "wasm"):
        exact = found["fp32", backend]
        assert (exact.metrics.agreement, exact.metrics.same_texts["plan"]) == (1, exact.cases)
        assert exact.metrics.max_logit_diff <= 1e-4
    assert found["int8", "webgpu"].cpu_nodes == []
    # It reads bytes, and has no tokenizer to compare.
    assert {verdict.tokenizer_strings for verdict in found.values()} == {0}


def test_looped_model_with_narrow_heads(tmp_path):
    result = built(tmp_path, d_model=24, n_heads=6, n_kv_heads=3, n_layers=1, n_loops=2, tie_embeddings=False)
    assert result.passed, [verdict.reason for verdict in result.report.verdicts]


def test_portable_site_runs_the_four_files_that_localagents_page_takes(tmp_path):
    result = built(tmp_path, {"target": "portable"})
    assert result.passed, [verdict.reason for verdict in result.report.verdicts]
    for name in DROP_IN_FILES:
        assert (result.site / name).read_bytes() == (result.export.folder / name).read_bytes()
        assert f"agent.pt:{name}" in result.check.files
    assert [path.name for path in result.site.glob("model.*")] == ["model.fp16.onnx"]
    onnx.checker.check_model(result.site / "model.fp16.onnx", full_check=True)
    assert [(v.backend, v.status) for v in result.check.verdicts] == [("webgpu", "passed"), ("wasm", "passed")]


@pytest.mark.parametrize(
    ("module", "right", "wrong", "reason"),
    [
        ("heads.js", "pointer.end_W", "pointer.start_W", "a top answer changed"),
        ("transcript.js", "{ arguments: values", "{ args: values", "although no decision changed"),
    ],
)
def test_wrong_javascript_fails(module, right, wrong, reason, hybrid, tmp_path):
    tabship.bundle(hybrid.export.folder, tmp_path / "site")
    sabotage(tmp_path / "site", f"families/agent/{module}", right, wrong)
    report = tabship.check(tmp_path / "site", backend="wasm", **PACKED)
    exact, rounded = (verdict for verdict in report.verdicts if verdict.compute == "fp32")
    assert (exact.status, rounded.status) == ("failed", "failed")
    assert reason in exact.reason
    assert not json.loads((tmp_path / "site" / "verdicts.json").read_text())["passed"]
