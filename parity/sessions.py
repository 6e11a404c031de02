"""Running an exported graph on the CPU."""

from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime

from tabship.core.manifest import Graph
from tabship.exporter.families.protocol import PAST, Arrays, RunGraph
from tabship.parity.emulation import emulate_fp16

_ERRORS_ONLY = 3


def open_graph(folder: Path, graph: Graph) -> RunGraph:
    """A graph that computes in fp16 is emulated."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    model: str | bytes = str(folder / graph.file)
    if graph.compute == "fp16":
        emulated = ir.load(folder / graph.file)
        emulate_fp16(emulated.graph)
        model = ir.to_proto(emulated).SerializeToString()
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder.resolve()))
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    empty_cache = {
        cached.name: np.zeros([size if isinstance(size, int) else 0 for size in cached.shape], np.float32)
        for cached in session.get_inputs()
        if cached.name.startswith(PAST)
    }

    def run(feeds: Arrays) -> Arrays:
        return dict(zip(names, session.run(names, {**empty_cache, **feeds}), strict=True))

    return run
