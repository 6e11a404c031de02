"""Graphs written straight from the weights, for any task on any encoder that `graph/` describes."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx_ir as ir
from pydantic import ValidationError

from tabship.core.documents import validate
from tabship.core.manifest import RouteName, Variant
from tabship.core.names import Precision, Target
from tabship.exporter.families.protocol import ExportOptions
from tabship.exporter.graph.activations import ACTIVATIONS
from tabship.exporter.graph.bert import BERT_CONFIGS
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.encoder import Encoder, HeadLayer
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.modernbert import HeadedConfig
from tabship.exporter.tensors import Shapes, Tensors, TensorView, sources_in, with_modern_norm
from tabship.exporter.text.folder import TextFolder
from tabship.exporter.text.graph_ends import finish_embedding, packed_inputs, padded_inputs
from tabship.exporter.text.meta import Layout, Pooling, TextMeta
from tabship.exporter.text.model import TextModel
from tabship.exporter.text.routes import Network
from tabship.exporter.text.supported_classes import require_all_used
from tabship.exporter.text.task import Embedding, Task
from tabship.exporter.text.tokenizer import special_ids
from tabship.exporter.variants import Blueprint
from tabship.exporter.vocabulary.trimming import kept_ids
from tabship.exporter.weights.registry import TEXT_WEIGHT_FORMATS


def builds(source: TextFolder) -> bool:
    if source.is_traced or source.model_type not in BERT_CONFIGS:
        return not source.is_traced and source.model_type == "modernbert"
    try:
        BERT_CONFIGS[source.model_type].model_validate(source.config)
    except ValidationError as error:
        # A kind of BERT that is not built here. Any other fault is one to report.
        return all(fault["type"] != "literal_error" for fault in error.errors())
    return True


def _encoder_of(source: TextFolder) -> Encoder:
    if source.model_type == "modernbert":
        return HeadedConfig.read(source.config_path)
    remedy = "Correct it, or restore the file."
    return validate(BERT_CONFIGS[source.model_type], source.config, str(source.config_path), remedy)


class DirectRoute:
    name: RouteName = "direct"

    def __init__(self, source: TextFolder, task: Task) -> None:
        self._source, self._task = source, task
        self._encoder = encoder = _encoder_of(source)
        self._head: Sequence[HeadLayer] = ()
        self._pooling: Pooling | None = None
        if isinstance(task, Embedding):
            self._pooling = task.pooling
        elif task.token_layer:
            self._head = encoder.token_head(task.width, task.token_layer)
        else:
            self._head = encoder.text_head(task.width)
            self._pooling = encoder.classifier_pooling if isinstance(encoder, HeadedConfig) else "cls"
        self._prefix = f"{encoder.base_name}." if self._head else ""

        own = encoder.shapes(self._prefix)
        of_head = {name: shape for layer in self._head for name, shape in layer.shapes(encoder.hidden_size).items()}
        used = self._used_tensors({**own, **of_head})
        homes = [used, *task.tensors] if isinstance(task, Embedding) else [used]
        self.parameters = sum(home.parameters for home in homes)
        self.multiply_adds_per_token = sum(math.prod(own[name]) for name in own if "embeddings." not in name)
        self.weight_files, self.reference_files = source.tensors.files, list[Path]()
        stacked = {name: [(used, part) for part in parts] for name, parts in encoder.joined(self._prefix).items()}
        self._tensors = TensorView(used.path, sources_in(*homes) | stacked)

    def _used_tensors(self, expected: Shapes) -> Tensors:
        """Under the names of the model that runs, which for an embedder is the bare encoder."""
        stored, sources = self._source.tensors, {}
        for stored_name in stored.shapes:
            name = stored_name if self._prefix else stored_name.removeprefix(f"{self._encoder.base_name}.")
            sources[with_modern_norm(name)] = [(stored, stored_name)]
        used = TensorView(stored.path, {name: sources[name] for name in sources if name in expected})
        used.require_exactly(expected, str(self._source.config_path))
        user = f"the model of {self._source.config_path}"
        require_all_used(sources.keys() - expected.keys(), stored.path, user, has_head=bool(self._prefix))
        return used

    @property
    def positions(self) -> int:
        unplaced = self._encoder.unplaced_id
        return self._encoder.max_position_embeddings - (0 if unplaced is None else unplaced + 1)

    def layout(self, target: Target) -> Layout:
        encoder, task, is_packed = self._encoder, self._task, target == "web"
        return Layout(
            feeds="packed" if is_packed else "padded",
            token_types=encoder.has_types,
            rotary=is_packed and encoder.is_rotary,
            unplaced_id=encoder.unplaced_id,
            pooling=self._pooling,
            pooling_mask=not is_packed and isinstance(task, Embedding) and task.skips_prompt,
        )

    def blueprint(self, options: ExportOptions, meta: TextMeta) -> Blueprint:
        kept = kept_ids(self._source.tokenizer, meta.scripts)
        return Blueprint(options, self._tensors, partial(self._build, meta), TEXT_WEIGHT_FORMATS, kept_ids=kept)

    def write_variant(
        self, folder: Path, precision: Precision, options: ExportOptions, model: TextModel[Any]
    ) -> Variant:
        return self.blueprint(options, model.meta).write(folder, precision)

    def network(self) -> Network:
        from tabship.exporter.text.network import TransformersNetwork

        return TransformersNetwork(self._source, self._task)

    def _build(self, meta: TextMeta, layers: Layers) -> None:
        b, task = layers.builder, self._task
        inputs = packed_inputs(b, meta) if meta.feeds == "packed" else padded_inputs(b, meta)
        states, scale = self._encoder.encode(layers, self._prefix, inputs.tokens, special_ids(self._source.tokenizer))

        # What follows is little work, so fp32 costs nothing.
        b.scope, b.float_type = "pooling", FLOAT
        read = b.scale(inputs.pool(b.cast(states)), 1 / scale)
        # The other classifiers can only take their first token.
        if isinstance(task, Embedding) or (self._pooling and isinstance(self._encoder, HeadedConfig)):
            b.tap("pooling", read)
        if isinstance(task, Embedding):
            output = finish_embedding(layers, task, read)
        else:
            output = self._logits(layers, read)
            if meta.feeds == "padded" and task.columns:
                for name, column in zip(task.columns, b.split(output, task.width), strict=True):
                    b.output(b.op("Squeeze", column, b.ints(2)), name, inputs.axes)
        b.output(output, task.output, [*inputs.axes, task.width])
        b.tap(task.output, output)

    def _logits(self, layers: Layers, x: ir.Value) -> ir.Value:
        b, operators = layers.builder, layers.operators
        for layer in self._head:
            b.scope = layer.name.partition(".")[0]
            x = ACTIVATIONS[layer.activation](operators, layers.float_linear(x, f"{layer.name}."))
            if layer.norm:
                x = operators.norm(x, layers.norm(layer.norm, layer.norm_epsilon, 1, 1))
                b.tap(b.scope, x)
        return x
