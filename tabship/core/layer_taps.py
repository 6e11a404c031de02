"""Where each layer's output is in a graph. It is noted in the metadata, so that a shipped graph has no extra output."""

import json
from typing import NamedTuple

import onnx_ir as ir

_KEY = "tabship.layers"


class Tap(NamedTuple):
    layer: str
    value: ir.Value
    scale: float
    """The value is this multiple of PyTorch's."""


def note_taps(model: ir.Model, taps: list[Tap]) -> None:
    if taps:
        model.metadata_props[_KEY] = json.dumps([[tap.layer, tap.value.name, tap.scale] for tap in taps])


def noted_taps(model: ir.Model) -> list[Tap]:
    """From the input to the output. There are none if another tool has dropped the note or renamed a value."""
    values = {value.name: value for node in model.graph for value in node.outputs}
    noted = json.loads(model.metadata_props.get(_KEY, "[]"))
    if any(name not in values for _, name, _ in noted):
        return []
    return [Tap(layer, values[name], scale) for layer, name, scale in noted]
