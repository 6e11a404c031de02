"""The agent's graph: the backbone, from bytes to logits and hidden states. The heads run outside it."""

from dataclasses import dataclass
from functools import reduce

import onnx_ir as ir

from tabship.core.names import Target
from tabship.exporter.families.agent.config import BYTE_VALUES, BackboneConfig
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.causal import CachedCausal, Causal, Geometry, StandardCausal
from tabship.exporter.graph.decoder import Decoder
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.operators import Heads, rope_frequencies
from tabship.exporter.tensors import Matrix, Tensors, TensorView, sources_in

_JOINED = {"attn.qkv": ("attn.q", "attn.k", "attn.v"), "ffn.gate_up": ("ffn.gate", "ffn.up")}


def with_joined_projections(tensors: Tensors, config: BackboneConfig) -> Tensors:
    """Stack the matrices that multiply the same input, as `Decoder` expects."""
    sources = sources_in(tensors)
    for index in range(config.n_layers):
        for joined, parts in _JOINED.items():
            names = [f"blocks.{index}.{part}.weight" for part in parts]
            if names[0] in sources:
                sources[f"blocks.{index}.{joined}.weight"] = [(tensors, name) for name in names]
    return TensorView(tensors.path, sources)


def build(config: BackboneConfig, target: Target, layers: Layers) -> None:
    """`layers` holds the tensors of `with_joined_projections`."""
    heads = Heads(config.n_heads, config.head_width)
    geometry = Geometry(heads, config.n_kv_heads, rope_frequencies(heads, config.rope_theta), config.max_seq_len)
    causal = (CachedCausal if target == "web" else StandardCausal)(layers.builder, geometry)
    _Graph(config, layers, causal).build()


@dataclass(frozen=True)
class _Graph:
    config: BackboneConfig
    layers: Layers
    causal: Causal

    def build(self) -> None:
        config, layers, b = self.config, self.layers, self.layers.builder
        decoder = Decoder(layers, self.causal, config.norm_eps)
        is_factorized = config.embed_width != config.d_model
        # With 256 rows, the tables are too small to be worth quantizing.
        table = layers.weights.unquantized(b, Matrix(layers.tensors, "embed.weight"))
        stream = b.op("Gather", table, self.causal.ids)
        if is_factorized:
            stream = layers.float_linear(stream, "in_proj.")
        update, previous = None, "embed"
        for loop, indices in enumerate(config.schedule()):
            if config.n_loops > 1:
                stream = b.op("Add", stream, b.constant(layers.tensors.read("loop_embed")[loop]))
            for index in indices:
                block = f"blocks.{index}"
                b.scope = config.block_name(loop, index)
                stream, normed = decoder.add_and_norm(stream, update, f"{block}.attn_norm")
                b.tap(previous, stream)
                previous = b.scope
                mixer = decoder.attention if config.mixers[index] == "attn" else self._convolution
                stream, update = decoder.feed_forward(stream, mixer(normed, f"{block}.attn"), block)

        b.scope = "output"
        stream, hidden = decoder.add_and_norm(stream, update, "norm")
        b.tap(previous, stream)
        b.tap("norm", hidden)
        narrowed = layers.float_linear(hidden, "out_proj.") if is_factorized else hidden
        if config.tie_embeddings:
            logits = b.op("MatMul", narrowed, b.op("Transpose", table))
        else:
            logits = layers.float_linear(narrowed, "lm_head.")
        b.tap("lm_head", logits)
        b.output(b.cast(logits, FLOAT), "logits", [*self.causal.axes, BYTE_VALUES])
        b.output(b.cast(hidden, FLOAT), "hidden", [*self.causal.axes, config.d_model])

    def _convolution(self, x: ir.Value, prefix: str) -> ir.Value:
        b, reach = self.layers.builder, self.config.conv_kernel - 1
        gate_in, gate_out, values = b.split_into(
            self.layers.linear(x, f"{prefix}.in_proj."), *[self.config.d_model] * 3
        )
        gated = b.op("Mul", gate_in, values)
        if reach:
            gated = self.causal.with_previous(gated, reach, self.config.d_model, b.scope)
        # A sum of shifted copies, where Conv would want the axes swapped and swapped back.
        taps = self.layers.tensors.read(f"{prefix}.conv.weight")[:, 0].T
        shifted = (b.op("Mul", b.slice(gated, 1, n, n - reach or None), b.constant(tap)) for n, tap in enumerate(taps))
        mixed = reduce(lambda total, term: b.op("Add", total, term), shifted)
        return self.layers.linear(b.op("Mul", gate_out, mixed), f"{prefix}.out_proj.")
