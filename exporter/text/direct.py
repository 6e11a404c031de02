"""Graphs written straight from the weights: ModernBERT classifiers, and BERT and ModernBERT embedders."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Any, Literal

import onnx_ir as ir
from pydantic import BaseModel, ValidationError, field_validator

from tabship.core.documents import validate
from tabship.core.manifest import RouteName, Variant
from tabship.core.names import Precision, Target
from tabship.exporter.families.protocol import ExportOptions
from tabship.exporter.graph import bert, modernbert
from tabship.exporter.graph.activations import ACTIVATIONS
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.layers import Layers
from tabship.exporter.tensors import Shapes, Tensors, TensorView, sources_in
from tabship.exporter.text.folder import TextFolder
from tabship.exporter.text.graph_ends import finish_embedding, packed_inputs, padded_inputs
from tabship.exporter.text.meta import Layout, TextMeta
from tabship.exporter.text.model import TextModel
from tabship.exporter.text.routes import Network
from tabship.exporter.text.supported_classes import require_all_used
from tabship.exporter.text.task import Embedding, Task
from tabship.exporter.text.tokenizer import special_ids
from tabship.exporter.variants import Blueprint
from tabship.exporter.weights.registry import TEXT_WEIGHT_FORMATS

_OLD_NORM_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


class _HeadConfig(BaseModel):
    classifier_pooling: Literal["cls", "mean"] = "cls"
    classifier_bias: bool = False
    classifier_activation: str = "gelu"

    @field_validator("classifier_activation")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ACTIVATIONS:
            raise ValueError(f"it should be one of {', '.join(ACTIVATIONS)}")
        return name


def builds(source: TextFolder, task: Task) -> bool:
    if source.is_traced:
        return False
    if source.model_type != "bert" or not isinstance(task, Embedding):
        return source.model_type == "modernbert"
    try:
        bert.BertConfig.model_validate(source.config)
    except ValidationError as error:
        # A kind of BERT that is not built here. Any other fault is one to report.
        return all(fault["type"] != "literal_error" for fault in error.errors())
    return True


class DirectRoute:
    name: RouteName = "direct"

    def __init__(self, source: TextFolder, task: Task) -> None:
        self._source, self._task = source, task
        origin, remedy = str(source.config_path), "Correct it, or restore the file."
        self._prefix = "" if isinstance(task, Embedding) else "model."
        self._encoder: bert.BertConfig | modernbert.EncoderConfig
        if source.model_type == "bert":
            self._encoder = validate(bert.BertConfig, source.config, origin, remedy)
            expected, joined = self._encoder.shapes(), self._encoder.joined()
        else:
            self._encoder = modernbert.EncoderConfig.read(source.config_path)
            expected, joined = self._encoder.shapes(self._prefix), {}
        self._head = validate(_HeadConfig, {} if isinstance(task, Embedding) else source.config, origin, remedy)

        used = self._used_tensors({**expected, **self._head_shapes()})
        homes = [used, *task.tensors] if isinstance(task, Embedding) else [used]
        self.parameters = sum(home.parameters for home in homes)
        self.multiply_adds_per_token = sum(math.prod(expected[name]) for name in expected if "embeddings." not in name)
        self.weight_files, self.reference_files = source.tensors.files, list[Path]()
        stacked = {name: [(used, part) for part in parts] for name, parts in joined.items()}
        self._tensors = TensorView(used.path, sources_in(*homes) | stacked)

    def _used_tensors(self, expected: Shapes) -> Tensors:
        """Under the names of the model that runs, which for an embedder is the bare encoder."""
        stored, sources = self._source.tensors, {}
        for stored_name in stored.shapes:
            name = stored_name if self._prefix else re.sub(r"^(bert|model)\.", "", stored_name)
            for old, new in _OLD_NORM_NAMES.items():
                name = name.replace(old, new)
            sources[name] = [(stored, stored_name)]
        used = TensorView(stored.path, {name: sources[name] for name in sources if name in expected})
        used.require_exactly(expected, str(self._source.config_path))
        user = f"the model of {self._source.config_path}"
        require_all_used(sources.keys() - expected.keys(), stored.path, user, has_head=bool(self._prefix))
        return used

    def _head_shapes(self) -> Shapes:
        if isinstance(self._task, Embedding):
            return {}
        assert isinstance(self._encoder, modernbert.EncoderConfig)
        width, labels = self._encoder.hidden_size, self._task.width
        return {
            "head.dense.weight": (width, width),
            **({"head.dense.bias": (width,)} if self._head.classifier_bias else {}),
            "head.norm.weight": (width,),
            **({"head.norm.bias": (width,)} if self._encoder.norm_bias else {}),
            "classifier.weight": (labels, width),
            "classifier.bias": (labels,),
        }

    def layout(self, target: Target) -> Layout:
        is_bert, task = isinstance(self._encoder, bert.BertConfig), self._task
        return Layout(
            feeds="packed" if target == "web" else "padded",
            token_types=is_bert,
            rotary=target == "web" and not is_bert,
            pooling=task.pooling if isinstance(task, Embedding) else self._head.classifier_pooling,
            pooling_mask=target != "web" and isinstance(task, Embedding) and task.skips_prompt,
        )

    def blueprint(self, options: ExportOptions, meta: TextMeta) -> Blueprint:
        return Blueprint(options, self._tensors, partial(self._build, meta), TEXT_WEIGHT_FORMATS)

    def write_variant(
        self, folder: Path, precision: Precision, options: ExportOptions, model: TextModel[Any]
    ) -> Variant:
        return self.blueprint(options, model.meta).write(folder, precision)

    def network(self) -> Network:
        from tabship.exporter.text.network import TransformersNetwork

        return TransformersNetwork(self._source, self._task)

    def _build(self, meta: TextMeta, layers: Layers) -> None:
        b, encoder, exact_ids = layers.builder, self._encoder, special_ids(self._source.tokenizer)
        inputs = packed_inputs(b, meta) if meta.feeds == "packed" else padded_inputs(b, meta)
        if isinstance(encoder, bert.BertConfig):
            states, scale = bert.encode(layers, encoder, inputs.tokens, exact_ids), 1.0
        else:
            states = modernbert.encode(layers, encoder, self._prefix, inputs.tokens, exact_ids)
            scale = layers.stream_scale

        # What follows is a row for each text, so fp32 costs nothing.
        b.scope, b.float_type = "pooling", FLOAT
        pooled = b.scale(inputs.pool(b.cast(states)), 1 / scale)
        b.tap("pooling", pooled)
        task = self._task
        output = finish_embedding(layers, task, pooled) if isinstance(task, Embedding) else self._logits(layers, pooled)
        b.output(output, task.output, [inputs.text_axis, task.width])
        b.tap(task.output, output)

    def _logits(self, layers: Layers, pooled: ir.Value) -> ir.Value:
        assert isinstance(self._encoder, modernbert.EncoderConfig)
        b, operators = layers.builder, layers.operators
        b.scope = "head"
        hidden = ACTIVATIONS[self._head.classifier_activation](operators, layers.float_linear(pooled, "head.dense."))
        normed = operators.norm(hidden, layers.norm("head.norm", self._encoder.norm_eps, 1, 1))
        b.tap("head", normed)
        b.scope = "classifier"
        return layers.float_linear(normed, "classifier.")
