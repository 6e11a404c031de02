"""Finding a traced graph's layers, by the names of the PyTorch modules that its nodes came from."""

import re
from collections import defaultdict
from collections.abc import Mapping

import onnx_ir as ir

from tabship.exporter.graph.editing import floats

# sentence-transformers wraps the encoder in two modules of its own.
_LAYER_SCOPE = re.compile(r"(?:/0/auto_model)?/((?:\w+/)*layers?)\.(\d+)/")

LayerEnds = Mapping[str, str]
"""By each layer's name in PyTorch, from first to last, the name of the node that gives its output."""


def find_layers(graph: ir.Graph) -> LayerEnds:
    """Nothing unless the graph has just one stack of several layers. ALBERT's shared ones are not found."""
    stacks: dict[str, dict[int, str]] = defaultdict(dict)
    for node in graph:
        if match := _LAYER_SCOPE.match(node.name or ""):
            readers = [reader for value in floats(node.outputs[:1]) for reader in value.consumers()]
            if node.outputs[0].is_graph_output() or any(
                not (reader.name or "").startswith(match[0]) for reader in readers
            ):
                stacks[match[1].replace("/", ".")][int(match[2])] = str(node.name)
    if len(stacks) != 1:
        return {}
    ((name, ends),) = stacks.items()
    complete = len(ends) > 1 and sorted(ends) == list(range(len(ends)))
    return {f"{name}.{index}": ends[index] for index in sorted(ends)} if complete else {}


def layer_outputs(graph: ir.Graph, ends: LayerEnds) -> dict[str, ir.Value]:
    nodes = {node.name: node for node in graph}
    return {layer: nodes[name].outputs[0] for layer, name in ends.items()}
