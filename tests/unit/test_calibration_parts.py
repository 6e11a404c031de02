"""The pieces of calibration, each against an independent answer."""

from pathlib import Path

import numpy as np
import pytest
import torch

import tabship
from calibration_cases import as_json, drawn_rows
from tabship.core.outcomes import Case
from tabship.core.progress import SILENT
from tabship.exporter.calibration import sample
from tabship.exporter.calibration.batching import answer_in_batches
from tabship.exporter.calibration.compensation import Compensator
from tabship.exporter.calibration.moments import LowRank, Moments, Sketch
from tabship.exporter.calibration.observer import Observer
from tabship.exporter.families.protocol import ExportOptions
from tabship.exporter.source import locate
from tabship.exporter.weights.grids import nibble_grid
from tabship.parity.cpu_session import open_graph
from tiny_agent import write_agent
from tiny_checkpoint import write_checkpoint
from tiny_text import KINDS

MODELS = {
    "decision": lambda path: write_checkpoint(path, {"num_hidden_layers": 2}),
    "agent": lambda path: write_agent(path.with_suffix(".pt")),
    "hybrid agent": lambda path: write_agent(
        path.with_suffix(".pt"), tie_embeddings=False, qk_norm=True, n_layers=2, layer_types=["conv", "attn"]
    ),
    "looped agent": lambda path: write_agent(path.with_suffix(".pt"), embed_dim=12, n_loops=2, n_layers=2),
    **{kind: KINDS[kind] for kind in ("classifier", "nli", "modernbert-embedder")},
    "embedder": lambda path: KINDS["embedder"](path, dense=48),
}


@pytest.mark.parametrize("kind", MODELS)
def test_the_observer_answers_as_onnxruntime_does_and_sees_every_matrix(kind, tmp_path):
    located = locate(str(MODELS[kind](tmp_path / "model")), None, None, SILENT)
    for target in ("web", "portable"):
        export = tabship.export(located.path, tmp_path / target, precision="fp32", target=target)
        model, graph = located.family.open_model(export.folder), export.manifest.variants[0].graphs[0]
        observer = Observer(located.family.open_checkpoint(located.path).blueprint(ExportOptions(target)))
        found = model.probe_logits(lambda feeds, observer=observer: observer.run_together([feeds])[0], target)
        assert found == pytest.approx(model.probe_logits(open_graph(export.folder, graph), target), abs=0.02)
        assert observer.tokens >= 64
        assert [key for key, seen in observer.observed.items() if not seen.sensitivity.inputs().any()] == []
    judged = set(map(sample.fingerprint, model.builtin_cases()))
    _, builtin = sample.Sample().draw(model, SILENT)
    assert len(builtin) > 100 and judged.isdisjoint(map(sample.fingerprint, builtin))


@pytest.mark.parametrize("kind", ["decision", "agent", "nli"])
def test_cases_answered_together_get_the_answers_that_they_get_alone(kind, tmp_path):
    located = locate(str(MODELS[kind](tmp_path / "model")), None, None, SILENT)
    export = tabship.export(located.path, tmp_path / "export", precision="fp32")
    model, graph = located.family.open_model(export.folder), export.manifest.variants[0].graphs[0]
    observer = Observer(located.family.open_checkpoint(located.path).blueprint(ExportOptions("web")))
    cases, sizes = model.calibration_cases()[:16], []

    def run_together(runs):
        sizes.append(len(runs))
        return observer.run_together(runs)

    answered = list(answer_in_batches(lambda run: model.answerer(run, "web"), cases, run_together))
    assert sorted(case.name for case, _ in answered) == sorted(case.name for case in cases) and max(sizes) > 2
    alone = model.answerer(open_graph(export.folder, graph), "web")
    for case, outcome in answered:
        for found, expected in zip(outcome.decisions, alone(case).decisions, strict=True):
            assert found.probabilities == pytest.approx(expected.probabilities, abs=0.005)


def test_a_sketch_recovers_moments_of_low_rank():
    random, sketch = torch.Generator().manual_seed(0), Sketch(200)
    tokens = torch.randn(300, 10, generator=random) @ torch.randn(10, 200, generator=random)
    sketch.add(tokens[:100])
    sketch.add(tokens[100:])
    found, whole = sketch.low_rank(), (tokens.T @ tokens).numpy()
    np.testing.assert_allclose(found.diagonal, np.diag(whole), rtol=1e-4)
    assert np.linalg.norm(found.directions @ found.directions.T - whole) < 0.01 * np.linalg.norm(whole)


def _unrelated(rows):
    return LowRank(np.ones(rows, np.float32), np.zeros((rows, 1), np.float32))


def test_moments_in_bands_are_the_whole_product():
    tokens, moments = torch.randn(40, 600, generator=torch.Generator().manual_seed(0)), Moments(600)
    moments.add(tokens[:25])
    moments.add(tokens[25:])
    np.testing.assert_allclose(moments.whole(), tokens.T @ tokens, atol=1e-4)


def _unpacked(values, codes, row_scales, zero_points, columns):
    """As the MatMulNBits operator defines it."""

    def nibbles(packed):
        return np.stack([packed & 15, packed >> 4], -1).reshape(*packed.shape[:-1], -1).astype(np.float32)

    levels = nibbles(values) - nibbles(zero_points)[:, : codes.shape[1], None]
    return (levels * (codes * row_scales)[:, :, None]).reshape(len(values), -1)[:, :columns]


def test_compensation_halves_the_error_of_a_product_over_correlated_inputs():
    random, columns = np.random.default_rng(0), 150
    mixing = random.normal(size=(columns, columns)) / np.arange(1, columns + 1)[:, None]
    fitted_on, tried_on = (random.normal(size=(2000, columns)) @ mixing for _ in range(2))
    weights = random.normal(size=(24, columns)).astype(np.float32)
    grid = nibble_grid(weights, np.ones(columns, np.float32))
    fitted = Compensator(weights, (fitted_on.T @ fitted_on).astype(np.float32), _unrelated(24), False).fit(nibble_grid)
    nearest, compensated = (
        np.linalg.norm(tried_on @ (weights - _unpacked(*arrays, columns)).T)
        for arrays in (grid.pack(grid.nearest(weights)), fitted.arrays)
    )
    assert compensated < nearest / 2


def test_scales_take_few_bits_unless_outliers_dwarf_the_other_blocks():
    weights = np.random.default_rng(0).normal(size=(64, 256)).astype(np.float32)
    tops, errors = [], []
    for outlier in (1, 200):
        weights[:, 0] = outlier
        grid = nibble_grid(weights, np.ones(256, np.float32))
        arrays = grid.pack(grid.nearest(weights))
        tops.append(arrays[1].max())
        errors.append(np.linalg.norm((weights - _unpacked(*arrays, 256))[:, 32:]))
    assert tops[0] < 32 and tops[1] > 127 and errors[1] < 1.1 * errors[0]


def test_rows_make_up_for_each_other_where_few_directions_of_the_output_matter():
    random = np.random.default_rng(0)
    weights, directions = (random.normal(size=shape).astype(np.float32) for shape in ((256, 64), (256, 4)))
    alone, together = (
        Compensator(weights, np.eye(64, dtype=np.float32), outputs, False).fit(nibble_grid).arrays
        for outputs in (_unrelated(256), LowRank(np.square(directions).sum(1), directions))
    )
    errors = [np.linalg.norm(directions.T @ (weights - _unpacked(*arrays, 64))) for arrays in (alone, together)]
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("moments", [np.zeros((40, 40)), np.ones((40, 40)), np.diag([1e30, *[0] * 39])])
def test_inputs_that_say_little_still_give_a_fair_rounding(moments):
    weights = np.random.default_rng(0).normal(size=(8, 40)).astype(np.float32)
    rounded = Compensator(weights, moments.astype(np.float32), _unrelated(8), False).fit(nibble_grid)
    assert np.linalg.norm(weights - _unpacked(*rounded.arrays, 40)) < 0.25 * np.linalg.norm(weights)


def test_held_out_cases_share_no_state_with_the_rest():
    cases = [Case(name=str(number), state=f"state {number // 2}") for number in range(60)]
    tried, rest = sample.held_out(cases, 8)
    assert len(tried) == 8 and len(rest) >= 40
    assert {case.state for case in tried}.isdisjoint(case.state for case in rest)


def test_the_script_rebuilds_the_built_in_cases():
    assert as_json(drawn_rows()) == Path(sample.__file__).with_name("builtin_cases.json").read_text(encoding="utf-8")
