"""fp16 arithmetic on a CPU.

onnxruntime's CPU provider runs most of an fp16 graph in fp32, and so hides overflow. Here every fp16 value is instead
an fp32 value that has been through fp16. What happens inside a fused kernel is still not seen.
"""

from collections.abc import Sequence

import onnx_ir as ir

_HALF, _FLOAT = ir.DataType.FLOAT16, ir.DataType.FLOAT


def _cast(value: ir.Value, dtype: ir.DataType) -> ir.Node:
    node = ir.node("Cast", [value], {"to": int(dtype)})
    node.outputs[0].name = f"{value.name}/{dtype.name}"
    node.outputs[0].dtype = dtype
    return node


def _redirect_uses(replacement: ir.Value, uses: Sequence[tuple[ir.Node, int]]) -> None:
    for user, index in uses:
        user.replace_input_with(index, replacement)


def emulate_fp16(graph: ir.Graph) -> None:
    """Rewrite, in place, a graph whose values all carry their element type."""
    nodes = list(graph)
    for weight in graph.initializers.values():
        if weight.dtype == _HALF:
            uses = list(weight.uses())
            widened = _cast(weight, _FLOAT)
            graph.insert_before(nodes[0], widened)
            _redirect_uses(widened.outputs[0], uses)
    # A cache comes back in as it went out: in fp32, and made of values that are rounded already.
    for cached in graph.inputs:
        if cached.dtype == _HALF:
            cached.dtype = _FLOAT
    for node in nodes:
        for value in node.outputs:
            if value.dtype != _HALF:
                continue
            if node.op_type == "Cast":
                node.attributes["to"] = ir.AttrInt64("to", int(_FLOAT))
            value.dtype = _FLOAT
            uses = list(value.uses())
            narrowed = _cast(value, _HALF)
            widened = _cast(narrowed.outputs[0], _FLOAT)
            graph.insert_after(node, [narrowed, widened])
            _redirect_uses(widened.outputs[0], uses)
