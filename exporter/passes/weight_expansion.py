"""Turning a graph over quantized matrices into one over the same matrices expanded to floats.

On WASM, MatMulNBits expands its weights on every call. The page instead expands each matrix once, as the runtime asks
for it from a file that exists nowhere. A plan tells lib/engines/onnxruntime/expanded-file.js what that file is made of.
"""

from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass
from pydantic import BaseModel

from tabship.core.documents import Document
from tabship.exporter.graph.builder import FLOAT, HALF, serialized
from tabship.exporter.weights.layout import BlockLayout

_FILE_NAME = "expanded.data"
_BEFORE_ROTATION = ("Add", "Split", "Reshape")

Span = tuple[str, int, int]
"""A weight file, and the first byte and the length of a tensor in it."""


class ExpandedMatrix(BaseModel):
    """Stored as a `BlockLayout` of `outputs` rows, and expanded to `inputs` rows of floats."""

    offset: int
    inputs: int
    outputs: int
    half: bool
    """It is expanded to fp16, and not to fp32."""
    bits: int
    values: Span
    scales: Span
    row_scales: Span | None
    zero_points: Span | None

    @property
    def bytes(self) -> int:
        return self.inputs * self.outputs * (2 if self.half else 4)


class Plan(Document):
    format: str = "tabship-expansion"
    version: int = 1
    file: str = _FILE_NAME
    matrices: list[ExpandedMatrix]


@dataclass(frozen=True)
class ExpandedGraph:
    graph: bytes
    plan: Plan
    tensor_bytes: list[int]
    """Of every weight as the runtime is given it, expanded or not."""


def expanded_graph(path: Path) -> ExpandedGraph | None:
    """The weights' values stay the same, and an embedding stays packed. None if there is nothing to expand."""
    model = ir.load(path)
    graph, plan = model.graph, Plan(matrices=[])
    for node in [node for node in graph if node.op_type == "MatMulNBits"]:
        if not (layout := BlockLayout.of(node)):
            continue
        # Unlike the first input, the scales have a known type in every graph.
        in_fp16 = node.inputs[2] is not None and node.inputs[2].dtype == HALF
        half = in_fp16 and not _is_rotated(node.outputs[0])
        name = f"{layout.values.name}/{'fp16' if half else 'fp32'}"
        if name not in graph.initializers:
            matrix = ExpandedMatrix(
                offset=sum(earlier.bytes for earlier in plan.matrices),
                inputs=node.attributes["K"].as_int(),
                outputs=node.attributes["N"].as_int(),
                half=half,
                bits=layout.bits,
                **{part: value and _span(value) for part, value in layout._asdict().items()},
            )
            plan.matrices.append(matrix)
            graph.register_initializer(_weight(name, matrix))
        _multiply_plainly(graph, node, graph.initializers[name], widens=in_fp16 and not half)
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


def _is_rotated(value: ir.Value) -> bool:
    """Whether it holds queries and keys. A GPU sums plain fp16 products in fp16, which costs these the most."""
    return any(
        node.op_type == "RotaryEmbedding" or (node.op_type in _BEFORE_ROTATION and any(map(_is_rotated, node.outputs)))
        for node in value.consumers()
    )


def _weight(name: str, matrix: ExpandedMatrix) -> ir.Value:
    dtype, shape = HALF if matrix.half else FLOAT, ir.Shape((matrix.inputs, matrix.outputs))
    tensor = ir.ExternalTensor(_FILE_NAME, matrix.offset, matrix.bytes, dtype, shape=shape, name=name)
    return ir.val(name, dtype, shape, const_value=tensor)


def _multiply_plainly(graph: ir.Graph, product: ir.Node, weight: ir.Value, widens: bool) -> None:
    def add(op_type: str, *inputs: ir.Value | None, **attributes: int) -> ir.Value:
        name = f"{product.name}/{op_type}{attributes.get('to', '')}"
        graph.insert_before(product, node := ir.node(op_type, inputs, attributes, outputs=[ir.val(name)], name=name))
        return node.outputs[0]

    x, (result,) = product.inputs[0], product.outputs
    if widens:
        plain = add("Cast", add("MatMul", add("Cast", x, to=int(FLOAT)), weight), to=int(HALF))
    else:
        plain = add("MatMul", x, weight)
    plain.name, plain.type, plain.shape = result.name, result.type, result.shape
    result.replace_all_uses_with(plain, replace_graph_outputs=True)
