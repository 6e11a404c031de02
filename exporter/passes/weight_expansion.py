"""Turning a graph over quantized matrices into one over the same matrices expanded to floats.

On WASM, MatMulNBits expands its weights on every call. The page instead expands each matrix once, as the runtime asks
for it from a file that exists nowhere. A plan tells lib/engines/onnxruntime/expanded-file.js what that file is made of.
"""

from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from tabship.exporter.graph.builder import FLOAT, serialized
from tabship.exporter.weights.expansion import FILE_NAME, ExpandedMatrix, Plan, Span
from tabship.exporter.weights.layout import BlockLayout


@dataclass(frozen=True)
class ExpandedGraph:
    graph: bytes
    plan: Plan
    tensor_bytes: list[int]
    """Of every weight as the runtime is given it, expanded or not."""


def expanded_graph(path: Path) -> ExpandedGraph | None:
    """Of a graph that computes in fp32. An embedding stays packed. None if there is nothing to expand."""
    model = ir.load(path)
    graph, plan = model.graph, Plan(matrices=[])
    for node in [node for node in graph if node.op_type == "MatMulNBits"]:
        if not (layout := BlockLayout.of(node)):
            continue
        name = f"{layout.values.name}/fp32"
        if name not in graph.initializers:
            matrix = ExpandedMatrix(
                offset=sum(earlier.bytes for earlier in plan.matrices),
                inputs=node.attributes["K"].as_int(),
                outputs=node.attributes["N"].as_int(),
                bits=layout.bits,
                **{part: value and _span(value) for part, value in layout._asdict().items()},
            )
            plan.matrices.append(matrix)
            graph.register_initializer(_weight(name, matrix))
        _multiply_plainly(graph, node, graph.initializers[name])
    if not plan.matrices:
        return None
    RemoveUnusedNodesPass()(model)
    tensors = (value.const_value for value in graph.initializers.values())
    sizes = [tensor.nbytes for tensor in tensors if isinstance(tensor, ir.ExternalTensor)]
    return ExpandedGraph(serialized(model), plan, sizes)


def _span(stored: ir.Value) -> Span:
    tensor = stored.const_value
    assert isinstance(tensor, ir.ExternalTensor)
    return str(tensor.location), tensor.offset or 0, tensor.nbytes


def _weight(name: str, matrix: ExpandedMatrix) -> ir.Value:
    shape = ir.Shape((matrix.inputs, matrix.outputs))
    tensor = ir.ExternalTensor(FILE_NAME, matrix.offset, matrix.bytes, FLOAT, shape=shape, name=name)
    return ir.val(name, FLOAT, shape, const_value=tensor)


def _multiply_plainly(graph: ir.Graph, product: ir.Node, weight: ir.Value) -> None:
    graph.insert_before(product, node := ir.node("MatMul", [product.inputs[0], weight], name=f"{product.name}/MatMul"))
    (plain,), (result,) = node.outputs, product.outputs
    plain.name, plain.type, plain.shape = result.name, result.type, result.shape
    result.replace_all_uses_with(plain, replace_graph_outputs=True)
