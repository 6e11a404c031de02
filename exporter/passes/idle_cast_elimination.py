"""Bypassing casts to the type that a value has, and those that undo a cast between fp32 and fp16."""

import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT, HALF
from tabship.exporter.graph.editing import redirect


def drop_idle_casts(graph: ir.Graph) -> None:
    """Every type stays, and at most a rounding to fp16 is lost. The casts are left for `tidy` to remove."""
    for node in graph:
        if node.op_type != "Cast":
            continue
        (source,), (result,) = node.inputs, node.outputs
        assert source is not None
        earlier = source.producer()
        if earlier and earlier.op_type == "Cast" and {source.dtype, result.dtype} == {FLOAT, HALF}:
            source = earlier.inputs[0]
        if source is not None and result.dtype is not None and source.dtype == result.dtype:
            redirect(result, source)
