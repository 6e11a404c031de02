"""A chat model's graph: new tokens and a cache in, the last token's logits and the longer cache out."""

from collections.abc import Iterator

import onnx_ir as ir

from tabship.core.names import Target
from tabship.exporter.families.chat.config import DecoderConfig
from tabship.exporter.families.chat.tied_weights import HEAD, tables
from tabship.exporter.graph.builder import FLOAT
from tabship.exporter.graph.causal import CachedCausal, Geometry, StandardCachedCausal
from tabship.exporter.graph.decoder import Decoder
from tabship.exporter.graph.layers import Layers
from tabship.exporter.tensors import Matrix, Tensors, TensorView

# SmolLM2-135M's residual stream passes 25,000, and fp16 ends at 65,504. Its root must be a power of two as well.
_FP16_STREAM_SCALE = 1 / 4
# Keeps the square root's gradient finite.
_LEAST_PROBABILITY = 1e-12

_Part = tuple[str, str, tuple[int, ...]]
"""A tensor's name for `Decoder`, its name in the checkpoint, and its shape."""


def _block_parts(config: DecoderConfig) -> Iterator[_Part]:
    width, inner, is_qwen = config.hidden_size, config.intermediate_size, config.model_type == "qwen2"
    queries, keys = (count * config.heads.width for count in (config.heads.count, config.shared_heads))
    attention_bias, mlp_bias = config.attention_bias and not is_qwen, config.mlp_bias and not is_qwen
    yield "attn_norm.weight", "input_layernorm.weight", (width,)
    yield "ffn_norm.weight", "post_attention_layernorm.weight", (width,)
    for ours, theirs, shape, has_bias in (
        ("attn.qkv", "self_attn.q_proj", (queries, width), attention_bias or is_qwen),
        ("attn.qkv", "self_attn.k_proj", (keys, width), attention_bias or is_qwen),
        ("attn.qkv", "self_attn.v_proj", (keys, width), attention_bias or is_qwen),
        ("attn.o", "self_attn.o_proj", (width, queries), attention_bias),
        ("ffn.gate_up", "mlp.gate_proj", (inner, width), mlp_bias),
        ("ffn.gate_up", "mlp.up_proj", (inner, width), mlp_bias),
        ("ffn.down", "mlp.down_proj", (width, inner), mlp_bias),
    ):
        yield f"{ours}.weight", f"{theirs}.weight", shape
        if has_bias:
            yield f"{ours}.bias", f"{theirs}.bias", shape[:1]


def decoder_tensors(stored: Tensors, config: DecoderConfig, described_by: str) -> Tensors:
    """The checkpoint's tensors, checked, and then renamed and stacked as `Decoder` expects."""
    table = (config.vocab_size, config.hidden_size)
    parts: list[_Part] = [(ours, theirs, table) for ours, theirs in tables(stored, config.tie_word_embeddings).items()]
    parts.insert(1, ("norm.weight", "model.norm.weight", table[1:]))
    for index in range(config.num_hidden_layers):
        parts += [(f"layers.{index}.{a}", f"model.layers.{index}.{b}", shape) for a, b, shape in _block_parts(config)]
    # Some savers write a tied head out, and older ones RoPE's frequencies.
    spare = {name: shape for name, shape in stored.shapes.items() if name == HEAD or name.endswith(".inv_freq")}
    stored.require_exactly(spare | {theirs: shape for _, theirs, shape in parts}, described_by)
    sources: dict[str, list[tuple[Tensors, str]]] = {}
    for ours, theirs, _ in parts:
        sources.setdefault(ours, []).append((stored, theirs))
    return TensorView(stored.path, sources)


def build(config: DecoderConfig, target: Target, layers: Layers) -> None:
    b = layers.builder
    logits = _logits(layers, b.slice(_hidden(config, target, layers), 1, -1))
    b.output(logits, "logits", [1, 1, config.vocab_size])


def build_rehearsal(config: DecoderConfig, target: Target, layers: Layers) -> None:
    """The roots of every token's probabilities. A distance between those is a divergence between the predictions."""
    b = layers.builder
    probabilities = b.op("Softmax", _logits(layers, _hidden(config, target, layers)), axis=-1)
    b.output(b.op("Sqrt", b.op("Add", probabilities, _LEAST_PROBABILITY)), "roots", [1, "new", config.vocab_size])


def _hidden(config: DecoderConfig, target: Target, layers: Layers) -> ir.Value:
    b = layers.builder
    scale = _FP16_STREAM_SCALE if b.compute == "fp16" else 1.0
    shape = (config.heads, config.shared_heads, config.frequencies, config.max_tokens)
    geometry = Geometry(*shape, interleaved=False, rotation_gain=config.rotation_gain)
    causal = (CachedCausal if target == "web" else StandardCachedCausal)(b, geometry, scale)
    decoder = Decoder(layers, causal, config.rms_norm_eps)
    stream = b.cast(b.scale(layers.weights.embed_tied(b, causal.ids, Matrix(layers.tensors, "embed")), scale))
    update, previous = None, "embed"
    for index in range(config.num_hidden_layers):
        b.scope = block = f"layers.{index}"
        stream, normed = decoder.add_and_norm(stream, update, f"{block}.attn_norm", scale)
        b.tap(previous, stream, scale)
        previous = block
        stream, update = decoder.feed_forward(stream, decoder.attention(normed, f"{block}.attn", str(index)), block)
    b.scope = "output"
    stream, hidden = decoder.add_and_norm(stream, update, "norm")
    b.tap(previous, stream, scale)
    b.tap("norm", hidden)
    return hidden


def _logits(layers: Layers, hidden: ir.Value) -> ir.Value:
    table = Matrix(layers.tensors, "head" if "head" in layers.tensors else "embed")
    return layers.builder.cast(layers.weights.score(layers.builder, hidden, table), FLOAT)
