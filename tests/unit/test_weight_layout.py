"""The layout that the passes read, and the expansion of what an earlier release stored."""

import tarfile
from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime
import pytest

from tabship.exporter.graph.builder import FLOAT, Builder
from tabship.exporter.passes.weight_expansion import Plan, expanded_graph
from tabship.exporter.passes.weight_storing import RuntimeInt8Format
from tabship.exporter.tensors import Matrix, TensorDict
from tabship.exporter.weights.formats import BlockInt8Format, HalfFormat
from tabship.exporter.weights.grids import nibble_grid
from tabship.exporter.weights.layout import BlockLayout
from tabship.exporter.weights.narrow_formats import NarrowFormat
from tabship.exporter.weights.store import WeightStore
from tabship.exporter.weights.tuning import Rounded, Tuning

ROWS, COLUMNS = 5, 70
WEIGHTS = np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).astype(np.float32)


def write_product(weight_format, folder):
    grid = nibble_grid(WEIGHTS, np.ones(COLUMNS, np.float32))
    tuning = Tuning({"w": Rounded(grid.pack(grid.nearest(WEIGHTS)), [], [])}, [], 0)
    weights = weight_format(WeightStore(folder, "w"), tuning if weight_format is NarrowFormat else None)
    b, matrix = Builder("fp32"), Matrix(TensorDict(folder, {"w": WEIGHTS}), "w")
    b.output(weights.multiply(b, b.input("x", FLOAT, [COLUMNS, COLUMNS]), matrix), "y", [COLUMNS, ROWS])
    b.save(folder / "product.onnx")
    return folder / "product.onnx"


def decoded(layout):
    def integers(part):
        stored = part.const_value.numpy().reshape(ROWS, -1).astype(np.float32)
        return stored if layout.bits == 8 else np.stack([stored % 16, stored // 16], -1).reshape(ROWS, -1)

    scales = layout.scales.const_value.numpy().reshape(ROWS, -1).astype(np.float32)
    scales = scales * layout.row_scales.const_value.numpy() if layout.row_scales else scales
    zeros = integers(layout.zero_points)[:, : scales.shape[1], None] if layout.zero_points else 2 ** (layout.bits - 1)
    return ((integers(layout.values).reshape(ROWS, -1, 32) - zeros) * scales[..., None]).reshape(ROWS, -1)[:, :COLUMNS]


@pytest.mark.parametrize(("weight_format", "bits"), [(BlockInt8Format, 8), (NarrowFormat, 4), (RuntimeInt8Format, 8)])
def test_the_layout_describes_the_matrix_that_the_runtime_multiplies_by(weight_format, bits, tmp_path):
    path = write_product(weight_format, tmp_path)
    (layout,) = filter(None, map(BlockLayout.of, ir.load(path).graph))
    (transposed,) = onnxruntime.InferenceSession(path).run(None, {"x": np.eye(COLUMNS, dtype=np.float32)})
    assert layout.bits == bits
    np.testing.assert_allclose(decoded(layout), transposed.T, atol=1e-5)


def test_floats_have_no_blocks_and_nothing_to_expand(tmp_path):
    path = write_product(HalfFormat, tmp_path)
    assert not any(map(BlockLayout.of, ir.load(path).graph))
    assert expanded_graph(path) is None


def test_stored_exports_have_layouts_and_expand_to_what_their_sites_hold(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/version-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = list(tmp_path.glob("*/site/*.expanded.onnx"))
    assert len(stored) == 8
    for path in stored:
        packed = path.parents[1] / "site.work/export" / path.name.replace(".expanded", "")
        expanded = expanded_graph(packed)
        if "compute-fp16" in path.name:
            continue
        assert expanded.graph == path.read_bytes()
        assert expanded.plan == Plan.read(path.with_suffix(".json"))
        lookups = [node for node in ir.load(packed).graph if node.op_type == "GatherBlockQuantized"]
        assert {BlockLayout.of(node).bits for node in lookups} == {8}
