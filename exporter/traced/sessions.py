"""Running a graph that is still in memory."""

from pathlib import Path

import onnx_ir as ir
import onnxruntime

from tabship.exporter.families.protocol import Arrays, RunGraph
from tabship.exporter.graph.editing import as_input, is_weight

# An error is raised as well as logged.
_FATAL_ONLY = 4


def open_in_memory(model: ir.Model, weights_folder: Path | None = None) -> RunGraph:
    """Nodes run in the graph's order, and unfused. Feeds that the graph does not take are passed over."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if weights_folder:
        folder = str(weights_folder.resolve())
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)

    # Weights go in as feeds, since a protobuf ends at 2 GiB and would be one more copy of them.
    skeleton, weights = model.clone(), {}
    for name, value in list(skeleton.graph.initializers.items()):
        if (tensor := value.const_value) is not None and is_weight(value) and not isinstance(tensor, ir.ExternalTensor):
            weights[name] = tensor.numpy()
            as_input(skeleton.graph, name)
    content = ir.serde.serialize_model(skeleton).SerializeToString()
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    taken, given = ([value.name for value in values] for values in (session.get_inputs(), session.get_outputs()))

    def run(feeds: Arrays) -> Arrays:
        offered = {**weights, **feeds}
        return dict(zip(given, session.run(given, {name: offered[name] for name in taken}), strict=True))

    return run
