"""The parts of the decision benchmark that could mislead without failing."""

import onnx_ir as ir
import pytest

from decision_fidelity import compare, pytorch_answers
from decision_kernels import split_into_nibbles
from decision_targets import judge
from decision_work import CLEANED, INT8, TRACED, Results, Timing
from tabship.core.manifest import Export, Graph
from tabship.exporter.families.decision.model import DecisionModel
from tabship.parity.cpu_session import open_graph


def test_two_4_bit_products_give_the_8_bit_ones_answers(int8_export, tmp_path):
    model = ir.load(int8_export / "model.int8.onnx")
    split_into_nibbles(model.graph)
    assert {node.attributes["bits"].value for node in model.graph if node.op_type == "MatMulNBits"} == {4}
    ir.save(model, tmp_path / "model.int8.onnx", external_data="nibbles.data")
    rows = pytorch_answers(Export.open(int8_export), [], tmp_path)[:4]
    graph, answerer = Graph(file="model.int8.onnx", compute="fp32"), DecisionModel(int8_export).answerer
    whole, split = (compare(answerer(open_graph(folder, graph), "web"), rows) for folder in (int8_export, tmp_path))
    assert split.mean_dp == pytest.approx(whole.mean_dp, abs=1e-5)
    assert split.worst_dp == pytest.approx(whole.worst_dp, abs=1e-5)


def timing(model, backend, one_ms, **changes):
    usual = {"device": "", "software": False, "threads": 2, "stages_ms": {"read": one_ms}}
    return Timing(model=model, backend=backend, median_ms={"one": one_ms}, **usual | changes)


def test_a_target_is_judged_on_a_pages_own_path_and_on_real_hardware():
    timings = [
        timing(TRACED, "wasm", 300),
        timing(CLEANED, "wasm", 140),
        timing(INT8, "wasm", 100),
        timing(INT8, "wasm", 10, default=False),
        timing(TRACED, "webgpu", 900, software=True),
        timing(INT8, "webgpu", 1, software=True),
    ]
    rows = {name: rest for name, _, *rest in judge(Results(checkpoint_sha256="", timings=timings), {INT8: 446})}
    assert rows["WASM on 2 threads, *one*, speed-up over cleaned int8"] == ["1.4", "missed"]
    assert rows["WASM, cached weights to a ready model, speed-up over traced"] == ["3", "met"]
    assert rows["GPU, *one*, speed-up over traced int8"] == ["", "not measured"]
    assert rows["int8 download, MB"] == ["446", "missed"]
