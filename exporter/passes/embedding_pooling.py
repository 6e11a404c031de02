"""Ending a traced encoder as a directly built one ends: with the pooling, and the modules that follow it."""

from pathlib import Path

import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.editing import Splicer, inputs_of
from tabship.exporter.graph.layers import Layers
from tabship.exporter.tensors import TensorView, sources_in
from tabship.exporter.text.graph_ends import finish_embedding, padded_pooling_weights
from tabship.exporter.text.task import Embedding
from tabship.exporter.weights.formats import WeightFormat


def append_embedding(model: ir.Model, task: Embedding, weights: WeightFormat, origin: Path) -> None:
    """The finished vector replaces the one output, of tokens. If a prompt is not pooled, `pooling_mask` is added."""
    graph = model.graph
    b = Splicer(graph, "pooling")
    states, mask = graph.outputs.pop(), inputs_of(graph)["attention_mask"]
    states.shape = None
    assert mask.shape is not None
    mask_axes = [str(axis) for axis in mask.shape] if task.skips_prompt else None
    shares = b.unsqueeze(padded_pooling_weights(b, task.pooling, b.cast(mask, FLOAT), mask_axes), 1)
    pooled = b.op("Squeeze", b.op("MatMul", shares, states), b.ints(1))
    vector = finish_embedding(
        Layers(b, "portable", TensorView(origin, sources_in(*task.tensors)), weights), task, pooled
    )
    b.output(vector, task.output, [str(mask.shape[0]), task.width])
