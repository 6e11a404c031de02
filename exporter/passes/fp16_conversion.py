"""From a graph that computes in fp32 over fp16 weights, to one that computes in fp16 wherever that is safe."""

from collections.abc import Iterable

import onnx
import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT, HALF
from tabship.exporter.graph.editing import floats, through_onnx, tidy
from tabship.exporter.passes.idle_cast_elimination import drop_idle_casts
from tabship.exporter.passes.type_inference import with_types


def downstream(values: Iterable[ir.Value]) -> set[str]:
    """The nodes that these values reach by way of fp32 tensors."""
    reached: set[str] = set()
    waiting = list(values)
    while waiting:
        for node in waiting.pop().consumers():
            if node.name not in reached:
                reached.add(str(node.name))
                waiting += floats(node.outputs)
    return reached


def to_fp16(model: ir.Model, kept_in_fp32: set[str]) -> ir.Model:
    """A copy with the same inputs and output.

    Besides the nodes named, all that no weight reaches stays in fp32: masks, positions and rotary angles.
    """
    from onnxconverter_common.float16 import convert_float_to_float16

    stored = (value for value in model.graph.initializers.values() if value.dtype == HALF)
    reached = downstream(cast.outputs[0] for weight in stored for cast in weight.consumers())
    # This includes every cast to fp32, which the converter would otherwise retype without changing its `to`:
    # https://github.com/microsoft/onnxconverter-common/issues/320
    blocked = kept_in_fp32 | {str(node.name) for node in model.graph if node.name not in reached}

    def convert(proto: onnx.ModelProto) -> onnx.ModelProto:
        converted: onnx.ModelProto = convert_float_to_float16(
            proto, keep_io_types=True, node_block_list=sorted(blocked), check_fp16_ready=False
        )
        return converted

    # Shown the constants, the converter would clip them at 10,000, and break those that both kinds of node read.
    half = through_onnx(model, convert, lambda value: value.dtype is not None and value.dtype.is_floating_point())
    _widen_output(half.graph)
    half = with_types(half)
    # Between two nodes that stay in fp32, the converter still goes through fp16 if a third reads the value.
    drop_idle_casts(half.graph)
    tidy(half)
    return half


def _widen_output(graph: ir.Graph) -> None:
    """Despite `keep_io_types`, the converter narrows an output whose node stays in fp32."""
    (output,) = graph.outputs
    widened = ir.val(output.name, FLOAT, output.shape)
    output.name = f"{output.name}/narrowed"
    graph.append(ir.node("Cast", [output], {"to": int(FLOAT)}, outputs=[widened], name="output/Cast"))
    graph.outputs[0] = widened
