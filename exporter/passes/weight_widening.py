"""Turning a graph over fp16 weight files into one over the same files widened to fp32.

The exported graph casts each weight, and the runtime folds those casts at load. In a browser that takes up to 4.5 times
the weights' size in WASM memory. The page instead converts the bytes as they arrive, which doubles every offset.
"""

from pathlib import Path

import onnx_ir as ir

from tabship.exporter.graph.builder import FLOAT, HALF, serialized


def widened_graph(path: Path) -> bytes | None:
    """The answers stay the same. None unless every external tensor is fp16 and is only ever cast to fp32."""
    model = ir.load(path)
    graph = model.graph
    external = [
        (value, value.const_value)
        for value in graph.initializers.values()
        if isinstance(value.const_value, ir.ExternalTensor)
    ]
    if not external or not all(_only_widened(value) for value, _ in external):
        return None
    for value, half in external:
        value.dtype = FLOAT
        value.const_value = ir.ExternalTensor(
            half.location, 2 * (half.offset or 0), 2 * half.nbytes, FLOAT, shape=half.shape, name=half.name
        )
        for cast in value.consumers():
            ir.convenience.replace_all_uses_with(cast.outputs[0], value)
            graph.remove(cast, safe=True)
    return serialized(model)


def _only_widened(weight: ir.Value) -> bool:
    return weight.dtype == HALF and all(
        node.op_type == "Cast" and node.attributes["to"].value == FLOAT for node in weight.consumers()
    )
