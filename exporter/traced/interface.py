"""Giving a traced graph the inputs and the one output that a page expects."""

from pathlib import Path

import numpy as np
import onnx_ir as ir

from tabship.core.errors import InputError
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.layers import Layers
from tabship.exporter.tensors import TensorView
from tabship.exporter.text.direct import finish_embedding
from tabship.exporter.text.inputs import padded_pooling_weights
from tabship.exporter.text.task import Embedding, Task
from tabship.exporter.traced.splicing import Splicer, redirect, tidy
from tabship.exporter.weights.formats import WeightFormat

_INT64 = ir.DataType.INT64
_NEEDED, _OPTIONAL = {"input_ids", "attention_mask"}, {"token_type_ids", "position_ids"}
# The second is the name that an export through sentence-transformers gives it.
TOKEN_STATES = ("last_hidden_state", "token_embeddings")


def inputs_of(graph: ir.Graph) -> dict[str, ir.Value]:
    return {str(value.name): value for value in graph.inputs if value.const_value is None}


def fit_interface(model: ir.Model, task: Task, origin: Path, remedy: str) -> None:
    """Leave only a classifier's logits or an encoder's tokens as the output, and work out positions inside."""
    graph = model.graph
    inputs = inputs_of(graph)
    if not _NEEDED <= inputs.keys() <= _NEEDED | _OPTIONAL:
        raise InputError(f"{origin}: the graph takes {', '.join(inputs):.200}, not just a text's tokens. {remedy}")
    for name, value in inputs.items():
        if value.dtype != _INT64 or value.shape is None or list(map(type, value.shape)) != [ir.SymbolicDim] * 2:
            raise InputError(f"{origin}: `{name}` is {value.dtype} {value.shape}, not int64 of any size. {remedy}")
    wanted = TOKEN_STATES if isinstance(task, Embedding) else (task.output,)
    output = next((value for value in graph.outputs if value.name in wanted), None)
    if output is None or output.shape is None or len(output.shape) != (3 if isinstance(task, Embedding) else 2):
        found = ", ".join(f"{value.name} {value.shape}" for value in graph.outputs)
        raise InputError(f"{origin}: the graph gives {found:.200}, and not this task's {wanted[0]}. {remedy}")
    if not isinstance(task, Embedding):
        if isinstance(width := output.shape[1], int) and width != task.width:
            raise InputError(f"{origin}: the graph gives {width} logits for {task.width} labels. {remedy}")
        output.shape = ir.Shape([output.shape[0], task.width])
    for other in [value for value in graph.outputs if value is not output]:
        graph.outputs.remove(other)
        other.name = f"{other.name}/unused"
    if positions := inputs.get("position_ids"):
        b = Splicer(graph, "positions")
        counted = b.op("CumSum", b.cast(inputs["attention_mask"], FLOAT), b.constant(1, np.int32))
        redirect(positions, b.cast(b.op("Relu", b.op("Sub", counted, 1.0)), _INT64))
        graph.inputs.remove(positions)
    tidy(model)


def append_embedding(model: ir.Model, task: Embedding, weights: WeightFormat, origin: Path) -> None:
    """Pool the encoder's tokens, and give the finished vector in their place."""
    graph = model.graph
    b = Splicer(graph, "pooling")
    states, mask = graph.outputs.pop(), inputs_of(graph)["attention_mask"]
    states.shape = None
    assert mask.shape is not None
    mask_axes = [str(axis) for axis in mask.shape] if task.skips_prompt else None
    shares = b.unsqueeze(padded_pooling_weights(b, task.pooling, b.cast(mask, FLOAT), mask_axes), 1)
    pooled = b.op("Squeeze", b.op("MatMul", shares, states), b.ints(1))
    sources = {name: [(home, name)] for home in task.tensors for name in home.shapes}
    vector = finish_embedding(Layers(b, "portable", TensorView(origin, sources), weights), task, pooled)
    b.output(vector, task.output, [str(mask.shape[0]), task.width])
