"""Running one of tabship's own graphs in PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from tabship.exporter.calibration.operators import OPERATORS
from tabship.exporter.families.protocol import Arrays


def _on_each_run(operator: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *inputs, **attributes: [operator(*of_run, **attributes) for of_run in zip(*inputs, strict=True)]


class Interpreter:
    """Takes several runs through the graph in step. `own_operators` get each input as a list, with an item for each."""

    def __init__(self, graph: ir.Graph, own_operators: Mapping[str, Callable[..., list[Tensor]]]) -> None:
        self._graph = graph
        self._constants = {
            value: torch.tensor(value.const_value.numpy())
            for value in graph.initializers.values()
            if value.const_value is not None
        }
        operators = {**{name: _on_each_run(operator) for name, operator in OPERATORS.items()}, **own_operators}
        self._steps = [(node, partial(operators[node.op_type], **_attributes(node))) for node in graph]
        self._last_readers = {value: node for node in graph for value in node.inputs if value}

    def run(self, runs: Sequence[Arrays]) -> list[dict[str, Tensor]]:
        known = [self._constants | self._inputs(feeds) for feeds in runs]
        for node, operator in self._steps:
            results = operator(*([values[value] if value else None for values in known] for value in node.inputs))
            for values, result in zip(known, results, strict=True):
                values.update(zip(node.outputs, [result] if isinstance(result, Tensor) else result, strict=True))
                for value in filter(None, node.inputs):
                    if self._last_readers[value] is node and not value.is_graph_output():
                        values.pop(value, None)
        return [{str(value.name): values[value] for value in self._graph.outputs} for values in known]

    def _inputs(self, feeds: Arrays) -> dict[ir.Value, Tensor]:
        """One that is left out is an empty cache."""
        inputs = {}
        for value in self._graph.inputs:
            sizes = [size if isinstance(size, int) else 0 for size in value.shape or ()]
            inputs[value] = torch.tensor(feeds[str(value.name)]) if value.name in feeds else torch.zeros(sizes)
        return inputs


def _attributes(node: ir.Node) -> dict[str, Any]:
    attributes = {name: attribute.value for name, attribute in node.attributes.items()}
    # At opset 17, only its outputs say how many parts a Split makes.
    return attributes | {"parts": len(node.outputs)} if node.op_type == "Split" else attributes
