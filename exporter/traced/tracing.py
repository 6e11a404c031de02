"""A PyTorch checkpoint to an fp32 graph, by Optimum."""

import warnings
from typing import Any

import onnx_ir as ir

from tabship.core.errors import InputError, first_line
from tabship.core.held_files import scratch_folder
from tabship.exporter.graph.builder import OPSET
from tabship.exporter.text.folder import ONNX_NAME, TextFolder
from tabship.exporter.text.task import Task

_KNOWN_ARCHITECTURES = "https://huggingface.co/docs/optimum/exporters/onnx/overview"


def trace(source: TextFolder, task: Task) -> ir.Model:
    """The graph holds its weights in memory. An embedder's ends with the encoder."""
    from optimum.exporters.onnx import export

    from tabship.exporter.text.network import load_model

    describe = _description_of(source, task)
    model = load_model(source, task)
    with scratch_folder() as scratch, warnings.catch_warnings():
        # The tracer warns of every branch that it might have frozen. The gate's cases of many lengths settle that.
        warnings.simplefilter("ignore")
        path = scratch / ONNX_NAME
        try:
            export(model, describe(model.config), path, opset=OPSET, disable_dynamic_axes_fix=True)
        except Exception as error:  # Whatever the architecture's own code raises under the tracer.
            raise InputError(
                f"{source.config_path}: Optimum could not trace this {source.model_type} model at opset {OPSET} "
                f"({first_line(error)}). Fine-tune a BERT-like encoder instead."
            ) from error
        del model
        return ir.external_data.load_to_model(ir.load(path))


def _description_of(source: TextFolder, task: Task) -> Any:
    """Optimum's class for the architecture's inputs and outputs."""
    # Importing it fills the register.
    import optimum.exporters.onnx.model_configs  # noqa: F401
    from optimum.exporters.tasks import TasksManager

    name = task.optimum_task
    try:
        return TasksManager.get_exporter_config_constructor(
            "onnx", task=name, model_type=source.model_type, library_name="transformers"
        )
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{source.config_path}: Optimum does not know the architecture {source.model_type!r:.60} for {name}, and "
            f"tabship never runs a checkpoint's own code. Use a model of a kind listed at {_KNOWN_ARCHITECTURES}."
        ) from error
