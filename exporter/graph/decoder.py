"""The blocks of a pre-norm decoder: RMS norms, grouped attention with RoPE, and a SwiGLU feed-forward."""

from dataclasses import dataclass

import onnx_ir as ir

from tabship.exporter.graph.causal import Causal
from tabship.exporter.graph.layers import Layers
from tabship.exporter.graph.operators import Norm


@dataclass(frozen=True)
class Decoder:
    """The matrices that multiply one input are stacked, as `qkv` and `gate_up`: time goes on the count of products.

    The residual stream is `causal.scale` times PyTorch's. The norms' gains see to that, so it costs no node.
    """

    layers: Layers
    causal: Causal
    epsilon: float

    def add_and_norm(
        self, stream: ir.Value, update: ir.Value | None, name: str, scale: float = 1.0
    ) -> tuple[ir.Value, ir.Value]:
        """Return the updated stream, and `scale` times its normalised copy."""
        norm = self._norm(name, scale)
        if update is None:
            return stream, self.causal.norm(stream, norm)
        return self.causal.add_and_norm(stream, update, norm)

    def attention(self, x: ir.Value, prefix: str, cache: str | None = None) -> ir.Value:
        """`x` is at the stream's scale. The cache is named after the builder's scope, unless `cache` says otherwise."""
        causal, cache = self.causal, cache or self.layers.builder.scope
        projected = self.layers.linear(x, f"{prefix}.qkv.", causal.scale)
        if f"{prefix}.q_norm.weight" in self.layers.tensors:
            q, k, v = causal.split(projected)
            context = causal.attend(self._placed(q, f"{prefix}.q_norm"), self._placed(k, f"{prefix}.k_norm"), v, cache)
        else:
            context = causal.rotate_and_attend(projected, cache)
        return self.layers.linear(context, f"{prefix}.o.", causal.scale)

    def feed_forward(self, stream: ir.Value, update: ir.Value, block: str) -> tuple[ir.Value, ir.Value]:
        """Add `update`, and return the stream with its next update. Kept apart, their sum is fused with a norm."""
        layers, b = self.layers, self.layers.builder
        # The gate's product squares it.
        root = self.causal.scale**0.5
        stream, normed = self.add_and_norm(stream, update, f"{block}.ffn_norm", root)
        width = layers.tensors.shapes[f"{block}.ffn.down.weight"][1]
        gate, up = b.split_into(layers.linear(normed, f"{block}.ffn.gate_up.", root), width, width)
        gated = b.op("Mul", self.causal.silu(gate, root), up)
        return stream, layers.linear(gated, f"{block}.ffn.down.", self.causal.scale)

    def _norm(self, name: str, scale: float) -> Norm:
        return self.layers.norm(name, self.epsilon, self.causal.scale, scale)

    def _placed(self, heads: ir.Value, norm: str) -> ir.Value:
        b, causal = self.layers.builder, self.causal
        by_head = causal.norm(b.reshape(heads, 0, 0, -1, causal.geometry.heads.width), self._norm(norm, causal.scale))
        return causal.rotate(b.reshape(by_head, 0, 0, -1))
