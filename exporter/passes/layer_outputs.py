"""Giving a graph an output for each layer that it has noted, so that a fault can be traced to one."""

import onnx_ir as ir

from tabship.core.layer_taps import noted_taps
from tabship.exporter.families.protocol import LAYER


def add_layer_outputs(model: ir.Model) -> dict[str, float]:
    """In place; the other outputs stay the same. By each new output's name, its multiple of PyTorch's value."""
    taps = noted_taps(model)
    for tap in taps:
        # Under fp16 emulation, only a node that reads a value sees it rounded.
        output = ir.val(LAYER + tap.layer, ir.DataType.FLOAT)
        model.graph.append(ir.node("Cast", [tap.value], {"to": int(ir.DataType.FLOAT)}, outputs=[output]))
        model.graph.outputs.append(output)
    return {LAYER + tap.layer: tap.scale for tap in taps}
