"""Working out each value's element type afresh. onnx-ir's own inference keeps stale types, and passes over a clash."""

import onnx
import onnx_ir as ir

from tabship.exporter.graph.editing import through_onnx


def with_types(model: ir.Model) -> ir.Model:
    """A copy with the same nodes, whose inner values have element types and no shapes. It raises if types clash."""
    return through_onnx(model, _inferred)


def _inferred(proto: onnx.ModelProto) -> onnx.ModelProto:
    del proto.graph.value_info[:]
    inferred = onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True)
    for info in inferred.graph.value_info:
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    return inferred
