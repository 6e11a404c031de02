"""Giving a traced graph the inputs and the one output that a page expects."""

from pathlib import Path

import numpy as np
import onnx_ir as ir

from tabship.core.errors import InputError
from tabship.exporter.graph.builder import FLOAT, INT64
from tabship.exporter.graph.editing import Splicer, inputs_of, redirect, tidy
from tabship.exporter.text.task import Embedding, Task

_NEEDED, _OPTIONAL = {"input_ids", "attention_mask"}, {"token_type_ids", "position_ids"}
# The second is the name that an export through sentence-transformers gives it.
_TOKEN_STATES = ("last_hidden_state", "token_embeddings")


def fit_interface(model: ir.Model, task: Task, origin: Path, remedy: str) -> None:
    """Make a head's logits or an encoder's tokens the output, and work out positions inside.

    That output's values stay the same. A graph that does not suit the task raises `InputError`.
    """
    graph = model.graph
    inputs = inputs_of(graph)
    if not _NEEDED <= inputs.keys() <= _NEEDED | _OPTIONAL:
        raise InputError(f"{origin}: the graph takes {', '.join(inputs):.200}, not just a text's tokens. {remedy}")
    for name, value in inputs.items():
        if value.dtype != INT64 or value.shape is None or list(map(type, value.shape)) != [ir.SymbolicDim] * 2:
            raise InputError(f"{origin}: `{name}` is {value.dtype} {value.shape}, not int64 of any size. {remedy}")
    columns = [value for name in task.columns for value in graph.outputs if value.name == name]
    if columns and len(columns) == task.width and (axes := columns[0].shape) is not None:
        b = Splicer(graph, "columns")
        b.output(b.concat([b.unsqueeze(column, 2) for column in columns]), task.output, [*map(str, axes), task.width])
    names = _TOKEN_STATES if isinstance(task, Embedding) else (task.output,)
    output = next((value for value in graph.outputs if value.name in names), None)
    if (
        output is None
        or output.shape is None
        or len(output.shape) != (3 if isinstance(task, Embedding) or task.token_layer else 2)
    ):
        found = ", ".join(f"{value.name} {value.shape}" for value in graph.outputs)
        raise InputError(f"{origin}: the graph gives {found:.200}, and not this task's {names[0]}. {remedy}")
    if not isinstance(task, Embedding):
        if isinstance(width := output.shape[-1], int) and width != task.width:
            raise InputError(f"{origin}: the graph gives {width} logits for {task.width} labels. {remedy}")
        output.shape = ir.Shape([*output.shape[:-1], task.width])
    for other in [value for value in graph.outputs if value is not output]:
        graph.outputs.remove(other)
        other.name = f"{other.name}/unused"
    if positions := inputs.get("position_ids"):
        b = Splicer(graph, "positions")
        counted = b.op("CumSum", b.cast(inputs["attention_mask"], FLOAT), b.constant(1, np.int32))
        redirect(positions, b.cast(b.op("Relu", b.op("Sub", counted, 1.0)), INT64))
        graph.inputs.remove(positions)
    tidy(model)
