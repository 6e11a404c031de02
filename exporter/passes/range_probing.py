"""Giving a graph an output for the largest magnitude in each of its float tensors."""

from collections.abc import Iterable

import onnx_ir as ir

from tabship.exporter.graph.builder import HALF
from tabship.exporter.graph.editing import Splicer, floats

# These add up what they read, or its squares, and a kernel may do so in the type that it is given.
_SUMS = {"ReduceMean": "ReduceL1", "ReduceSum": "ReduceL1"} | dict.fromkeys(
    ("LayerNormalization", "LpNormalization", "ReduceL2", "ReduceSumSquare"), "ReduceSumSquare"
)


def add_range_probes(graph: ir.Graph) -> dict[str, list[str]]:
    """The other outputs stay the same. By each new output's name, the nodes that read, give or add up its tensor."""
    b, nodes = Splicer(graph, "probe"), list(graph)
    touched: dict[str, list[str]] = {}

    def probe(magnitudes: ir.Value, about: Iterable[ir.Node], after: ir.Node | None = None) -> None:
        peak = b.op("ReduceMax", magnitudes, keepdims=0)
        graph.outputs.append(peak)
        touched[str(peak.name)] = [str(node.name) for node in about]
        if after:
            # Its tensors then need not be kept for the probe.
            graph.insert_after(after, [graph[-2], graph[-1]])

    for constant in floats(graph.initializers.values()):
        probe(b.op("Abs", constant), constant.consumers())
    for node in nodes:
        # Stored weights are fp16 already.
        if not any(source is not None and source.dtype == HALF for source in node.inputs):
            for value in floats(node.outputs):
                probe(b.op("Abs", value), [node, *value.consumers()], node)
        if node.op_type in _SUMS and floats(node.inputs[:1]):
            axes = node.attributes.get_ints("axes", [-1])
            probe(b.op(_SUMS[node.op_type], node.inputs[0], axes=list(axes)), [node], node)
    return touched
