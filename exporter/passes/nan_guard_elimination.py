"""Bypassing `Where(IsNaN(p), 0, p)` after a softmax. It is for rows that see no token, and leaves the GPU."""

import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.editing import is_weight, redirect


def drop_nan_guards(graph: ir.Graph) -> None:
    """The answers stay the same: guards go only if the masks are finite, for then such a row is even and not NaN."""
    constants = (value.const_value for value in graph.initializers.values() if not is_weight(value))
    if any(
        tensor is not None and tensor.dtype == FLOAT and (tensor.numpy() == -float("inf")).any() for tensor in constants
    ):
        return
    for where in (node for node in graph if node.op_type == "Where"):
        condition, _, guarded = where.inputs
        test, softmax = (value.producer() if value else None for value in (condition, guarded))
        if guarded and test and softmax and (test.op_type, softmax.op_type) == ("IsNaN", "Softmax"):
            redirect(where.outputs[0], guarded)
