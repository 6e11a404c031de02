"""Cutting a traced graph down to one layer, which a software GPU can run in good time."""

import onnx_ir as ir

from tabship.exporter.graph.editing import redirect, tidy
from tabship.exporter.traced.layers import LayerEnds, layer_outputs


def cut_to_first_layer(model: ir.Model, ends: LayerEnds) -> ir.Model:
    """A copy with the same inputs and outputs, in which whatever follows the last layer follows the first."""
    cut = model.clone()
    first, *_, last = layer_outputs(cut.graph, ends).values()
    redirect(last, first)
    tidy(cut)
    return cut
