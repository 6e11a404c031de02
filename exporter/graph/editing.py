"""What the passes share for changing a finished graph."""

from collections.abc import Callable, Iterable

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from tabship.exporter.graph.builder import FLOAT, Builder

# Shapes, axes and the like are smaller than this, and onnx's own tools need to see their values.
_MIN_WEIGHT_VALUES = 64


class Splicer(Builder):
    """A builder that adds to the end of an existing graph. Two on one graph need different scopes."""

    def __init__(self, graph: ir.Graph, scope: str) -> None:
        super().__init__("fp32")
        self._graph, self.scope = graph, scope

    def initializer(self, tensor: ir.TensorProtocol) -> ir.Value:
        if not isinstance(tensor, ir.ExternalTensor):
            tensor.name = f"{self.scope}/{tensor.name}"
        return super().initializer(tensor)


def is_weight(value: ir.Value | None) -> bool:
    """A constant float matrix, or a tensor of more axes."""
    tensor = value.const_value if value is not None else None
    is_float = tensor is not None and tensor.dtype.is_floating_point()
    return tensor is not None and is_float and len(tensor.shape) >= 2 and tensor.size >= _MIN_WEIGHT_VALUES


def floats(values: Iterable[ir.Value | None]) -> list[ir.Value]:
    return [value for value in values if value is not None and value.dtype == FLOAT]


def inputs_of(graph: ir.Graph) -> dict[str, ir.Value]:
    return {str(value.name): value for value in graph.inputs if value.const_value is None}


def redirect(old: ir.Value, new: ir.Value) -> None:
    """Whatever read `old` now reads `new`. An output of the graph keeps its name and shape."""
    if old.is_graph_output():
        name, old.name = old.name, f"{old.name}/replaced"
        new.name, new.type, new.shape = name, old.type, old.shape
    old.replace_all_uses_with(new, replace_graph_outputs=True)


def tidy(model: ir.Model) -> None:
    """Put the nodes in order, and drop whatever no output needs."""
    model.graph.sort()
    RemoveUnusedNodesPass()(model)


def as_input(graph: ir.Graph, name: str) -> None:
    """Turn a constant into an input."""
    value = graph.initializers.pop(name)
    tensor = value.const_value
    assert tensor is not None
    value.const_value, value.dtype, value.shape = None, tensor.dtype, ir.Shape(tensor.shape.numpy())
    if not value.is_graph_input():
        graph.inputs.append(value)


def through_onnx(
    model: ir.Model,
    change: Callable[[onnx.ModelProto], onnx.ModelProto],
    hidden: Callable[[ir.Value], bool] = is_weight,
) -> ir.Model:
    """Apply a tool that copies whole protobufs. It sees the `hidden` constants as inputs, without their bytes."""
    skeleton = model.clone()
    graph = skeleton.graph
    tensors = {name: value.const_value for name, value in graph.initializers.items() if hidden(value)}
    for name in tensors:
        as_input(graph, name)
    changed = ir.serde.deserialize_model(change(ir.serde.serialize_model(skeleton)))
    for value in [value for value in changed.graph.inputs if value.name in tensors]:
        changed.graph.inputs.remove(value)
        value.const_value = tensors[str(value.name)]
        changed.graph.register_initializer(value)
    return changed
