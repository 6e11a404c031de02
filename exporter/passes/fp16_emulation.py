"""fp16 arithmetic on a CPU.

onnxruntime's CPU provider runs most of an fp16 graph in fp32, and so hides overflow. Here every fp16 value is instead
an fp32 value that has been through fp16. What happens inside a fused kernel is still not seen.
"""

import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT, HALF


def _cast(value: ir.Value, dtype: ir.DataType) -> ir.Node:
    return ir.node("Cast", [value], {"to": int(dtype)}, outputs=[ir.val(f"{value.name}/{dtype.name}", dtype)])


def emulate_fp16(graph: ir.Graph) -> None:
    """The graph's values must all carry their element type. Its fp16 inputs and outputs become fp32."""
    nodes = list(graph)
    for weight in graph.initializers.values():
        if weight.dtype == HALF:
            uses, widened = list(weight.uses()), _cast(weight, FLOAT)
            graph.insert_before(nodes[0], widened)
            for user, index in uses:
                user.replace_input_with(index, widened.outputs[0])
    # A cache comes back in as it went out: in fp32, and made of values that are rounded already.
    for cached in graph.inputs:
        if cached.dtype == HALF:
            cached.dtype = FLOAT
    for node in nodes:
        for value in (value for value in node.outputs if value.dtype == HALF):
            if node.op_type == "Cast":
                node.attributes["to"] = ir.AttrInt64("to", int(FLOAT))
            value.dtype = FLOAT
            uses, narrowed = list(value.uses()), _cast(value, HALF)
            widened = _cast(narrowed.outputs[0], FLOAT)
            graph.insert_after(node, [narrowed, widened])
            for user, index in uses:
                user.replace_input_with(index, widened.outputs[0])
