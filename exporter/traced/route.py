"""From one fp32 graph, traced now or earlier, to each variant."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes import common

from tabship.core.errors import InputError, first_line
from tabship.core.manifest import RouteName, Variant
from tabship.core.names import Compute, Precision, Target
from tabship.exporter.families.protocol import Arrays, ExportOptions
from tabship.exporter.graph.builder import OPSET
from tabship.exporter.graph.editing import Splicer, floats, inputs_of, is_weight, tidy
from tabship.exporter.passes.embedding_pooling import append_embedding
from tabship.exporter.passes.fp16_conversion import downstream, to_fp16
from tabship.exporter.passes.gemm_splitting import split_gemms
from tabship.exporter.passes.idle_cast_elimination import drop_idle_casts
from tabship.exporter.passes.interface_fitting import fit_interface
from tabship.exporter.passes.nan_guard_elimination import drop_nan_guards
from tabship.exporter.passes.opset_conversion import at_our_opset
from tabship.exporter.passes.type_inference import with_types
from tabship.exporter.passes.weight_storing import Storer
from tabship.exporter.text.folder import ONNX_NAME, TextFolder
from tabship.exporter.text.meta import Layout, TextMeta
from tabship.exporter.text.model import TextModel
from tabship.exporter.text.routes import Network
from tabship.exporter.text.task import Embedding, Task
from tabship.exporter.text.tokenizer import special_ids
from tabship.exporter.traced import onnx_folder
from tabship.exporter.traced.fp16_ranges import nodes_beyond_fp16, padded_sample
from tabship.exporter.traced.layers import LayerEnds, find_layers, layer_outputs
from tabship.exporter.traced.optimum_extra import require_extra
from tabship.exporter.traced.sessions import open_in_memory
from tabship.exporter.traced.tracing import trace
from tabship.exporter.variants import planned_graphs
from tabship.exporter.vocabulary.trimming import kept_ids
from tabship.exporter.weights.store import WeightStore

# Over int8 weights, fp16 arithmetic saves no memory and measures slower.
_COMPUTES: dict[Precision, tuple[Compute, ...]] = {"fp32": ("fp32",), "fp16": ("fp16", "fp32"), "int8": ("fp32",)}
# These count their positions from 2.
_OFFSET_POSITIONS = ("roberta", "xlm-roberta", "camembert", "mpnet")
_INVALID = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)


def cleaned(model: ir.Model) -> ir.Model:
    """The same answers from a plain form: every constant an initializer, every value typed, every node named."""
    common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(model)
    common.RemoveInitializersFromInputsPass()(model)
    common.IdentityEliminationPass()(model)
    # The tracer notes where in the source each node came from, by absolute path.
    common.ClearMetadataAndDocStringPass()(model)
    common.NameFixPass()(model)
    model = with_types(model)
    for rewrite in (drop_idle_casts, drop_nan_guards, split_gemms):
        rewrite(model.graph)
    tidy(model)
    return model


class OptimumRoute:
    name: RouteName = "optimum"

    def __init__(self, source: TextFolder, task: Task) -> None:
        self._source, self._task = source, task
        self._traced_already = source.is_traced
        require_extra(source.config_path, source.model_type, self._traced_already)
        self._pytorch = onnx_folder.checkpoint_around(source) if self._traced_already else source
        self.weight_files = [
            *(onnx_folder.graph_files(source.path) if self._traced_already else []),
            *(self._pytorch.tensors.files if self._pytorch else []),
        ]
        self.reference_files = [self._pytorch.config_path] if self._pytorch and self._traced_already else []
        self._origin = source.path / ONNX_NAME if self._traced_already else source.path
        self._remedy = onnx_folder.EXPORT_AGAIN if self._traced_already else "Fine-tune a BERT-like encoder instead."

    def _original(self) -> ir.Model:
        source, task = self._source, self._task
        model = onnx_folder.read_graph(source.path) if self._traced_already else trace(source, task)
        fit_interface(model, task, self._origin, self._remedy)
        return model

    @cached_property
    def _model(self) -> ir.Model:
        original = self._original()
        try:
            model = at_our_opset(original)
        except (RuntimeError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
            opset, cause = original.opset_imports.get(""), first_line(error).rpartition(": ")[2]
            raise InputError(
                f"{self._origin} is at opset {opset}, and does not convert to {OPSET} ({cause}). {self._remedy}"
            ) from error
        try:
            return cleaned(model)
        except _INVALID as error:
            raise InputError(f"{self._origin}: the graph is not valid ({first_line(error)}). {self._remedy}") from error

    @cached_property
    def _ends(self) -> LayerEnds:
        return find_layers(self._model.graph)

    @property
    def parameters(self) -> int:
        constants = floats(self._model.graph.initializers.values())
        steps = self._task.tensors if isinstance(self._task, Embedding) else []
        traced = sum(
            tensor.size for value in constants if (tensor := value.const_value) is not None and tensor.size > 1
        )
        return traced + sum(tensors.parameters for tensors in steps)

    @property
    def multiply_adds_per_token(self) -> int:
        weights = (node.inputs[1] for node in self._model.graph if node.op_type == "MatMul")
        return sum(
            value.const_value.size for value in weights if is_weight(value) and value and value.const_value is not None
        )

    @property
    def positions(self) -> int | None:
        stated = self._source.config.get("max_position_embeddings")
        return (
            stated - 2 * (self._source.model_type in _OFFSET_POSITIONS)
            if isinstance(stated, int) and stated > 0
            else None
        )

    def layout(self, target: Target) -> Layout:
        return Layout(
            feeds="padded",
            token_types="token_type_ids" in inputs_of(self._model.graph),
            pooling_mask=isinstance(self._task, Embedding) and self._task.skips_prompt,
        )

    def blueprint(self, options: ExportOptions, meta: TextMeta) -> None:
        return None

    def write_variant(
        self, folder: Path, precision: Precision, options: ExportOptions, model: TextModel[Any]
    ) -> Variant:
        store = WeightStore(folder, f"model.{precision}")
        tokenizer = self._source.tokenizer
        ids = special_ids(tokenizer), kept_ids(tokenizer, model.meta.scripts)
        storer = Storer(store, precision, options.target, self._origin, *ids)
        whole = storer.stored(self._model)
        # What follows the layers is little work, and stays in fp32.
        ending = [*layer_outputs(whole.graph, self._ends).values()][-1:] or list(whole.graph.outputs)
        if isinstance(self._task, Embedding):
            append_embedding(whole, self._task, storer.unquantized, self._origin)

        samples = list(model.sample_feeds())
        samples.append(padded_sample(samples, model.meta.pad_id))
        self._require_running(whole, folder, samples[-1])
        self._require_padding_ignored(samples[-1])

        graphs = planned_graphs(precision, _COMPUTES[precision], options.fp16_compute is not False)
        for graph in graphs:
            try:
                if graph.compute == "fp16":
                    kept = nodes_beyond_fp16(whole, folder, samples) | downstream(ending)
                    self._save(to_fp16(whole, kept), folder / graph.file)
                else:
                    self._save(whole.clone(), folder / graph.file)
            except _INVALID as error:
                remedy = "Export with --no-fp16-compute." if graph.compute == "fp16" else self._remedy
                raise InputError(
                    f"{self._origin}: {graph.file} is not valid ({first_line(error)}). {remedy}"
                ) from error
        return Variant(
            precision=precision,
            weights=store.files,
            graphs=graphs,
            largest_tensor_bytes=store.largest_tensor_bytes,
            route="optimum",
            reference="pytorch" if self._pytorch else "onnx",
        )

    def _require_running(self, model: ir.Model, folder: Path, feeds: Arrays) -> None:
        """A tracer may freeze its example's size into the graph, or write a node that has no kernel."""
        try:
            open_in_memory(model, folder)(feeds)
        except Exception as error:  # onnxruntime's errors share no class.
            raise InputError(f"{self._origin}: the graph does not run ({first_line(error)}). {self._remedy}") from error

    def _require_padding_ignored(self, padded: Arrays) -> None:
        """The gates put one text at a time, so they would not see an answer that changes in a batch."""
        run = open_in_memory(self._model, self._source.path)
        unpadded = {name: rows[:, :-1] for name, rows in padded.items()}
        alone, in_a_batch = (next(iter(run(feeds).values())) for feeds in (unpadded, padded))
        # The graph may have a row for each token.
        if not np.allclose(in_a_batch[:, : alone.shape[1]], alone, rtol=1e-2, atol=1e-3, equal_nan=True):
            raise InputError(
                f"{self._origin}: padding changes this model's answers, so it would be wrong in batches. "
                f"Set `pad_token_id` in {self._source.config_path} to the one that it was trained with."
            )

    def _save(self, model: ir.Model, path: Path) -> None:
        b = Splicer(model.graph, "saved")
        for layer, value in layer_outputs(model.graph, self._ends).items():
            b.tap(layer, value)
        if self._ends:
            b.tap(self._task.output, model.graph.outputs[0])
        b.save(path)
        onnx.checker.check_model(path, full_check=True)

    def network(self) -> Network:
        from tabship.exporter.text.network import TransformersNetwork
        from tabship.exporter.traced.reference import GraphNetwork

        if self._pytorch:
            return TransformersNetwork(self._pytorch, self._task)
        return GraphNetwork(self._original(), self._task, self._ends)
