"""Running an exported graph on the CPU."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime

from tabship.core.errors import InputError
from tabship.core.manifest import Graph
from tabship.exporter.families.protocol import PAST, PAST_KEY_VALUES, Arrays, RunGraph

_ERRORS_ONLY = 3
_WHY_NO_LAYERS = (
    "A traced graph says so only if its layers form one numbered stack, as BERT's do. "
    "For any other graph, run `tabship export` again."
)


def open_graph(folder: Path, graph: Graph, threads: int | None = None) -> RunGraph:
    """A graph that computes in fp16 is emulated."""
    if graph.compute == "fp16":
        return _open_changed(folder, graph, taps=False)[0]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    return _open(str(folder / graph.file), options)


def open_tapped_graph(folder: Path, graph: Graph) -> RunGraph:
    """The same graph, giving each layer's output as well, in PyTorch's scale. The file stays as it is."""
    run, scales = _open_changed(folder, graph, taps=True)
    return lambda feeds: {name: array / scales.get(name, 1) for name, array in run(feeds).items()}


def _open_changed(folder: Path, graph: Graph, taps: bool) -> tuple[RunGraph, Mapping[str, float]]:
    # Here, because onnx_ir takes over a second to import.
    import onnx_ir as ir

    from tabship.exporter.passes.fp16_emulation import emulate_fp16
    from tabship.exporter.passes.layer_outputs import add_layer_outputs

    model = ir.load(folder / graph.file)
    scales = add_layer_outputs(model) if taps else {}
    if taps and not scales:
        raise InputError(f"{folder / graph.file} does not say where its layers are. {_WHY_NO_LAYERS}")
    if graph.compute == "fp16":
        emulate_fp16(model.graph)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder.resolve()))
    return _open(ir.to_proto(model).SerializeToString(), options), scales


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
