"""From an ONNX graph to steps."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from typing import Literal

import onnx_ir as ir

from tabship.bundles.engines.kernels import attention, general_operators, norms, products
from tabship.bundles.engines.kernels.expressions import Feed, NotLowerable, Stored
from tabship.bundles.engines.kernels.indices import Index, Size
from tabship.bundles.engines.kernels.patterns import Finder, Lowering, Operator, attributes_of
from tabship.bundles.engines.kernels.program import Program
from tabship.bundles.engines.kernels.tensors import Tensor, held
from tabship.exporter.families.protocol import PAST, PRESENT

_OPERATORS: dict[str, Operator] = {
    **general_operators.OPERATORS,
    "LayerNormalization": norms.norm,
    "MatMul": products.mat_mul,
}
# By the type of a group's last node.
_FINDERS: dict[str, Finder] = {
    "Concat": attention.earlier_rows,
    "GroupQueryAttention": attention.decoder_attention,
    "MatMulNBits": products.quantized_product,
    "Mul": norms.spelled_out_norm,
    "MultiHeadAttention": attention.encoder_attention,
    "Reshape": attention.spelled_out_attention,
    "SkipLayerNormalization": norms.norm_of_sum,
    "SkipSimplifiedLayerNormalization": norms.norm_of_sum,
}
_STORED_TYPES: dict[ir.DataType, Literal["f32", "f16", "i32", "u8"]] = {
    ir.DataType.FLOAT: "f32",
    ir.DataType.FLOAT16: "f16",
    ir.DataType.INT32: "i32",
    ir.DataType.UINT8: "u8",
}


def lower(graph: ir.Graph) -> Program:
    """Raises `NotLowerable`, with the operator that is the cause. A decoder's cache is no input or output here."""
    outputs = [value for value in graph.outputs if not str(value.name).startswith(PRESENT)]
    lowerings = _needed(graph, outputs)
    readers = Counter(value for lowering in lowerings.values() for value in set(lowering.inputs)) + Counter(outputs)
    program, known = Program(), dict[ir.Value, Tensor]()

    def tensor_of(value: ir.Value) -> Tensor:
        if value not in known:
            known[value] = _given(value)
        return known[value]

    for node, (inputs, emit) in lowerings.items():
        with _blaming(node):
            results = emit(program, *(value and tensor_of(value) for value in inputs))
        for value, result in zip(node.outputs, [results] if isinstance(results, Tensor) else results, strict=False):
            if result:
                known[value] = program.reusable(result) if readers[value] > 1 else result
    program.outputs = {str(value.name): program.stored(tensor_of(value)) for value in outputs}
    return program


def _needed(graph: ir.Graph, outputs: list[ir.Value]) -> dict[ir.Node, Lowering]:
    wanted: set[ir.Value | None] = set(outputs)
    found = {}
    for node in reversed(graph):
        if wanted.intersection(node.outputs):
            with _blaming(node):
                found[node] = (node.op_type in _FINDERS and _FINDERS[node.op_type](node)) or _alone(node)
            wanted.update(found[node].inputs)
    return dict(reversed(found.items()))


def _alone(node: ir.Node) -> Lowering:
    if node.op_type not in _OPERATORS:
        raise NotLowerable("there is no kernel for it")
    operator, attributes = _OPERATORS[node.op_type], attributes_of(node)
    # At opset 17, only its outputs say how many parts a Split makes.
    attributes |= {"parts": len(node.outputs)} if node.op_type == "Split" else {}
    try:
        signature(operator).bind(None, *node.inputs, **attributes)
    except TypeError:
        raise NotLowerable("it has other inputs or attributes than its kernel takes") from None
    return Lowering(node.inputs, lambda *operands: operator(*operands, **attributes))


@contextmanager
def _blaming(node: ir.Node) -> Iterator[None]:
    try:
        yield
    except NotLowerable as cause:
        raise NotLowerable(f"the operator {node.op_type} cannot be lowered, since {cause}") from None


def _given(value: ir.Value) -> Tensor:
    """An input or an initializer."""
    name, stored = str(value.name), value.const_value
    if stored is None:
        if not value.is_graph_input() or name.startswith(PAST) or value.shape is None or value.dtype is None:
            raise NotLowerable(f"it reads `{name}`, which the kernels keep in a form of their own")
        shape = tuple(Index.of(n if isinstance(n, int) else Size(str(n.value))) for n in value.shape)
        return held(Feed(name, shape, value.dtype.is_integer()), shape)
    shape = tuple(map(Index.of, stored.shape.numpy()))
    constant = None if isinstance(stored, ir.ExternalTensor) else stored.numpy()
    if constant is not None and not shape:
        return Tensor(shape, lambda _: float(constant), constant=constant)
    if stored.dtype == ir.DataType.INT64 and constant is not None:
        stored = ir.Tensor(constant.clip(-(2**31), 2**31 - 1).astype("int32"))
    if stored.dtype not in _STORED_TYPES:
        raise NotLowerable(f"it reads a tensor of {stored.dtype}")
    return replace(held(Stored(name, stored, _STORED_TYPES[stored.dtype]), shape), constant=constant)
