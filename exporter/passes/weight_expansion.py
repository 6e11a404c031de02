"""Turning a graph over quantized matrices into one over the same matrices expanded to floats.

On WASM, MatMulNBits expands its weights on every call. The page instead expands each matrix once, as the runtime asks
for it from a file that exists nowhere. A plan tells lib/engines/onnxruntime/expanded-file.js what that file is made of.
"""

from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir
from pydantic import BaseModel

from tabship.core.documents import Document

_FILE_NAME = "expanded.data"
_BLOCK = 32
_FLOAT, _HALF, _BYTE = ir.DataType.FLOAT, ir.DataType.FLOAT16, ir.DataType.UINT8
_BEFORE_ROTATION = ("Add", "Split", "Reshape")

Span = tuple[str, int, int]
"""A weight file, and the first byte and the length of a tensor in it."""


class ExpandedMatrix(BaseModel):
    """Stored as `outputs` rows of blocks of 32 integers, and expanded to `inputs` rows of floats."""

    offset: int = 0
    inputs: int
    outputs: int
    half: bool
    """It is expanded to fp16, and not to fp32."""
    bits: int
    values: Span
    scales: Span
    """One for each block: a byte that multiplies its row's scale if there are `row_scales`, and fp16 if not."""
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
    """None if there is nothing to expand. A product whose weights are stored in another way stays as it is."""
    model = ir.load(path)
    graph, plan = model.graph, Plan(matrices=[])
    weights: dict[str, ir.Value] = {}
    for node in list(graph):
        if (matrix := _matrix_of(node)) is None:
            continue
        name = f"{_input(node, 1).name}/{'fp16' if matrix.half else 'fp32'}"
        if name not in weights:
            matrix.offset = sum(earlier.bytes for earlier in plan.matrices)
            plan.matrices.append(matrix)
            weights[name] = _weight(name, matrix)
            graph.register_initializer(weights[name])
        _multiply_plainly(graph, node, weights[name])
    if not weights:
        return None
    tensors = (value.const_value for value in graph.initializers.values())
    sizes = [tensor.nbytes for tensor in tensors if isinstance(tensor, ir.ExternalTensor)]
    return ExpandedGraph(bytes(ir.to_proto(model).SerializeToString(deterministic=True)), plan, sizes)


def _input(node: ir.Node, index: int) -> ir.Value:
    value = node.inputs[index]
    assert value is not None
    return value


def _span(value: ir.Value, dtype: ir.DataType) -> Span | None:
    tensor = _before_casts(value).const_value
    if not isinstance(tensor, ir.ExternalTensor) or tensor.dtype != dtype:
        return None
    return str(tensor.location), tensor.offset or 0, tensor.nbytes


def _before_casts(value: ir.Value) -> ir.Value:
    while (node := value.producer()) and node.op_type == "Cast":
        value = _input(node, 0)
    return value


def _matrix_of(node: ir.Node) -> ExpandedMatrix | None:
    if node.op_type != "MatMulNBits" or len(node.inputs) > 4:
        return None
    sizes = {name: attribute.value for name, attribute in node.attributes.items()}
    bits = sizes.get("bits", 4)
    values, scales, row_scales = _span(_input(node, 1), _BYTE), _span(_input(node, 2), _HALF), None
    if (product := _before_casts(_input(node, 2)).producer()) and product.op_type == "Mul":
        row_scales = _span(_input(product, 1), _FLOAT)
        scales = _span(_input(product, 0), _BYTE) if row_scales else None
    has_zero_points = len(node.inputs) == 4
    zero_points = _span(_input(node, 3), _BYTE) if has_zero_points else None
    if not (values and scales and sizes["block_size"] == _BLOCK and bits in (4, 8)):
        return None
    if has_zero_points and not zero_points:
        return None
    return ExpandedMatrix(
        inputs=sizes["K"],
        outputs=sizes["N"],
        half=_input(node, 2).dtype == _HALF and not _is_rotated(node.outputs[0]),
        bits=bits,
        values=values,
        scales=scales,
        row_scales=row_scales,
        zero_points=zero_points,
    )


def _is_rotated(value: ir.Value) -> bool:
    """Whether it holds queries and keys. A GPU sums plain fp16 products in fp16, which costs these the most."""
    return any(
        node.op_type == "RotaryEmbedding" or (node.op_type in _BEFORE_ROTATION and any(map(_is_rotated, node.outputs)))
        for node in value.consumers()
    )


def _weight(name: str, matrix: ExpandedMatrix) -> ir.Value:
    dtype, shape = _HALF if matrix.half else _FLOAT, ir.Shape((matrix.inputs, matrix.outputs))
    tensor = ir.ExternalTensor(_FILE_NAME, matrix.offset, matrix.bytes, dtype, shape=shape, name=name)
    return ir.Value(name=name, type=ir.TensorType(dtype), shape=shape, const_value=tensor)


def _multiply_plainly(graph: ir.Graph, product: ir.Node, weight: ir.Value) -> None:
    x, result = _input(product, 0), product.outputs[0]
    # Unlike `x`, the scales have a known type in every graph.
    widens = _input(product, 2).dtype == _HALF and weight.dtype == _FLOAT

    def add(op_type: str, *inputs: ir.Value, **attributes: int) -> ir.Value:
        name = f"{product.name}/{op_type}{attributes.get('to', '')}"
        node = ir.node(op_type, inputs, attributes, name=name)
        node.outputs[0].name = name
        graph.insert_before(product, node)
        return node.outputs[0]

    if widens:
        plain = add("Cast", add("MatMul", add("Cast", x, to=int(_FLOAT)), weight), to=int(_HALF))
    else:
        plain = add("MatMul", x, weight)
    plain.name, plain.type, plain.shape = result.name, result.type, result.shape
    ir.convenience.replace_all_uses_with(result, plain, replace_graph_outputs=True)
    _drop_if_unused(graph, result)


def _drop_if_unused(graph: ir.Graph, value: ir.Value) -> None:
    if value.uses():
        return
    if node := value.producer():
        sources = dict.fromkeys(filter(None, node.inputs))
        graph.remove(node, safe=True)
        for source in sources:
            _drop_if_unused(graph, source)
    else:
        graph.initializers.pop(str(value.name), None)
