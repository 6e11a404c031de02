"""Bringing a graph to tabship's opset. Optimum's default is 18, at which reductions and Split changed signature."""

import onnx
import onnx_ir as ir

from tabship.exporter.graph.builder import OPSET
from tabship.exporter.graph.editing import through_onnx

_SET_ASIDE = "tabship.unconverted"


def at_our_opset(model: ir.Model) -> ir.Model:
    """The model itself, or a copy that gives the same answers. onnx's errors say what does not convert."""
    return model if model.opset_imports.get("") == OPSET else through_onnx(model, _converted)


def _converted(proto: onnx.ModelProto) -> onnx.ModelProto:
    """onnx cannot bring Split down from 18, where it only gained `num_outputs`. So it is kept from seeing those."""
    if any(not opset.domain and opset.version > OPSET for opset in proto.opset_import):
        for node in (node for node in proto.graph.node if node.op_type == "Split"):
            node.domain = _SET_ASIDE
            for count in [attribute for attribute in node.attribute if attribute.name == "num_outputs"]:
                node.attribute.remove(count)
    proto.opset_import.add(domain=_SET_ASIDE, version=1)
    converted = onnx.version_converter.convert_version(proto, OPSET)
    for node in (node for node in converted.graph.node if node.domain == _SET_ASIDE):
        node.domain = ""
    converted.opset_import.remove(next(opset for opset in converted.opset_import if opset.domain == _SET_ASIDE))
    return converted
