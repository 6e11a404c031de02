"""Running an exported graph on the CPU."""

from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime

from tabship.core.errors import InputError
from tabship.core.manifest import Graph
from tabship.exporter.families.protocol import PAST, PAST_KEY_VALUES, Arrays, RunGraph
from tabship.exporter.passes.fp16_emulation import emulate_fp16
from tabship.exporter.passes.layer_outputs import add_layer_outputs

_ERRORS_ONLY = 3
_WHY_NO_LAYERS = (
    "A traced graph says so only if its layers form one numbered stack, as BERT's do. "
    "For any other graph, run `tabship export` again."
)


def open_graph(folder: Path, graph: Graph) -> RunGraph:
    """A graph that computes in fp16 is emulated."""
    if graph.compute == "fp16":
        return _open_in_memory(folder, graph, ir.load(folder / graph.file))
    return _open(str(folder / graph.file), onnxruntime.SessionOptions())


def open_tapped_graph(folder: Path, graph: Graph) -> RunGraph:
    """The same graph, giving each layer's output as well, in PyTorch's scale. The file stays as it is."""
    model = ir.load(folder / graph.file)
    if not (scales := add_layer_outputs(model)):
        raise InputError(f"{folder / graph.file} does not say where its layers are. {_WHY_NO_LAYERS}")
    run = _open_in_memory(folder, graph, model)
    return lambda feeds: {name: array / scales.get(name, 1) for name, array in run(feeds).items()}


def _open_in_memory(folder: Path, graph: Graph, model: ir.Model) -> RunGraph:
    if graph.compute == "fp16":
        emulate_fp16(model.graph)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder.resolve()))
    return _open(ir.to_proto(model).SerializeToString(), options)


def _open(model: str | bytes, options: onnxruntime.SessionOptions) -> RunGraph:
    options.log_severity_level = _ERRORS_ONLY
    # Idle threads would spin through all the work between two runs, and keep a core from it.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    empty_cache = {
        cached.name: np.zeros([size if isinstance(size, int) else 0 for size in cached.shape], np.float32)
        for cached in session.get_inputs()
        if cached.name.startswith((PAST, PAST_KEY_VALUES))
    }

    def run(feeds: Arrays) -> Arrays:
        return dict(zip(names, session.run(names, {**empty_cache, **feeds}), strict=True))

    return run
