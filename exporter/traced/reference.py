"""The reference for a folder without PyTorch weights: its own fp32 graph, before tabship has changed any node."""

from functools import cached_property
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from numpy.typing import NDArray

from tabship.exporter.families.protocol import Arrays, RunGraph
from tabship.exporter.text.network import EmbeddingEnd
from tabship.exporter.text.task import Embedding, Task
from tabship.exporter.traced.layers import LayerEnds, layer_outputs
from tabship.exporter.traced.sessions import open_in_memory


class GraphNetwork:
    def __init__(self, model: ir.Model, task: Task, ends: LayerEnds) -> None:
        self._model, self._task, self._ends = model, task, ends
        self._output = str(model.graph.outputs[0].name)
        self._embedding = EmbeddingEnd(task) if isinstance(task, Embedding) else None

    def output(self, inputs: Arrays) -> NDArray[Any]:
        return self._finish(self._run(_with_types(inputs)), inputs)

    def layers(self, inputs: Arrays) -> Arrays:
        tapped = self._model.clone()
        states = layer_outputs(tapped.graph, self._ends)
        tapped.graph.outputs.extend(value for value in states.values() if not value.is_graph_output())
        outputs = open_in_memory(tapped)(_with_types(inputs))
        found = {layer: outputs[str(value.name)][0] for layer, value in states.items()}
        end = self._finish(outputs, inputs)
        return {**found, self._task.output: end.reshape(-1, end.shape[-1])}

    @cached_property
    def _run(self) -> RunGraph:
        return open_in_memory(self._model)

    def _finish(self, outputs: Arrays, inputs: Arrays) -> NDArray[Any]:
        output = outputs[self._output]
        return self._embedding(torch.from_numpy(output), inputs)[self._task.output] if self._embedding else output


def _with_types(inputs: Arrays) -> Arrays:
    """A model whose tokenizer gives no types takes them all to be 0."""
    return {"token_type_ids": np.zeros_like(inputs["input_ids"]), **inputs}
