"""What the tests of the route through Optimum share."""

import sys
from unittest import mock

import onnx
import pytest

from tabship.exporter.traced.optimum_extra import has_extra

NEEDS_OPTIMUM = [pytest.mark.optimum, pytest.mark.skipif(not has_extra(), reason="needs the optimum extra")]
TEXTS = ["Charged twice.", "", ["Is it late?", "The ferry left on time."], "The night ferry left the harbour. " * 30]
SINGLE_TEXTS = [text for text in TEXTS if isinstance(text, str)]


def optimum_cli(checkpoint, out, task, *options):
    """The command itself, in this process, which spares it the imports."""
    from optimum.commands.optimum_cli import main

    arguments = ["export", "onnx", "--model", checkpoint, "--task", task, *options, out]
    with mock.patch.object(sys, "argv", ["optimum-cli", *map(str, arguments)]):
        main()
    return out


def assert_valid_at_opset_17(export):
    """Returns the operators that its graphs use."""
    operators = set()
    for graph in (graph for variant in export.manifest.variants for graph in variant.graphs):
        onnx.checker.check_model(export.folder / graph.file, full_check=True)
        model = onnx.load(export.folder / graph.file, load_external_data=False)
        assert {opset.domain: opset.version for opset in model.opset_import}[""] == 17
        for node in model.graph.node:
            operators.add((node.domain, node.op_type))
            assert "num_outputs" not in {attribute.name for attribute in node.attribute}
            assert node.op_type != "ReduceMean" or len(node.input) == 1
        assert [value.type.tensor_type.elem_type for value in model.graph.output] == [onnx.TensorProto.FLOAT]
    return operators
