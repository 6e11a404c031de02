"""The operations that differ by target: fused for onnxruntime-web, or spelled in standard ONNX."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from tabship.core.names import Target
from tabship.exporter.graph.builder import FLOAT, MICROSOFT, Builder

Rotate = Callable[[ir.Value], Sequence[ir.Value]]
"""From the joined queries, keys and values to the three, with the first two rotated."""


@dataclass(frozen=True)
class Norm:
    gain: ir.Value
    bias: ir.Value | None
    epsilon: float


@dataclass(frozen=True)
class Heads:
    count: int
    width: int


class Operators(ABC):
    """Activations are shaped [batch, tokens, features] throughout."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def norm(self, x: ir.Value, norm: Norm) -> ir.Value:
        return self.builder.op("LayerNormalization", x, norm.gain, norm.bias, axis=-1, epsilon=norm.epsilon)

    @abstractmethod
    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        """Return the updated residual stream, and its normalised copy."""

    @abstractmethod
    def gelu(self, x: ir.Value) -> ir.Value:
        """The exact form, by the error function."""

    @abstractmethod
    def rotary(self, positions: ir.Value, heads: Heads, theta: float, max_tokens: int) -> Rotate:
        """Return a function that applies rotate-half RoPE at the int64 `positions`."""

    @abstractmethod
    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, bias: ir.Value, heads: Heads, scale: float) -> ir.Value:
        """Softmax attention. `bias` broadcasts to [batch, heads, queries, keys]."""


def rope_frequencies(heads: Heads, theta: float) -> NDArray[np.float32]:
    exponents = np.arange(0, heads.width, 2) / heads.width
    return np.asarray(theta**-exponents, dtype=np.float32)


def rope_tables(b: Builder, frequencies: NDArray[np.float32], max_tokens: int) -> tuple[ir.Value, ir.Value]:
    """The cosines and sines, each [positions, pairs]."""
    # The product is rounded to fp32 as PyTorch's is.
    angles = np.outer(np.arange(max_tokens, dtype=np.float32), frequencies).astype(np.float64)
    return b.constant(np.cos(angles)), b.constant(np.sin(angles))


class FusedOperators(Operators):
    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        operands = (update, stream, norm.gain, norm.bias)
        return self.builder.skip_norm("SkipLayerNormalization", *operands, epsilon=norm.epsilon)

    def gelu(self, x: ir.Value) -> ir.Value:
        return self.builder.op("Gelu", x, domain=MICROSOFT)

    def rotary(self, positions: ir.Value, heads: Heads, theta: float, max_tokens: int) -> Rotate:
        # One dispatch in place of two: a token's query, key and value are three rows, and the last is turned by 0.
        b, pairs, width = self.builder, heads.width // 2, heads.count * heads.width

        def for_each_row(table: ir.Value, at_zero: float) -> ir.Value:
            # The runtime pads the table once, at load, if it is fp32. Its shader for fp16 does not compile in Firefox.
            wide = b.cast(table, FLOAT)
            padded = b.cast(b.op("Pad", b.concat([wide, wide]), b.ints(0, 0, 0, pairs), at_zero))
            return b.reshape(b.op("Gather", padded, positions), -1, pairs)

        cos, sin = map(for_each_row, rope_tables(b, rope_frequencies(heads, theta), max_tokens), (1.0, 0.0))

        def in_rows(x: ir.Value, axis: str, columns: int) -> ir.Value:
            # The runtime reuses a buffer only for a shape that it knows to be the same, and clears every other one.
            reshaped = b.reshape(x, 1, -1, columns)
            reshaped.shape = ir.Shape([1, axis, columns])
            return reshaped

        def rotate(joined: ir.Value) -> Sequence[ir.Value]:
            # A single position is the first row's, from which the others count on.
            rows = b.op("RotaryEmbedding", in_rows(joined, "parts", width), b.ints(0), cos, sin, domain=MICROSOFT)
            return b.split(in_rows(rows, "tokens", 3 * width), 3)

        return rotate

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, bias: ir.Value, heads: Heads, scale: float) -> ir.Value:
        return self.builder.op(
            "MultiHeadAttention", q, k, v, None, None, bias, domain=MICROSOFT, num_heads=heads.count, scale=scale
        )


class StandardOperators(Operators):
    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        total = self.builder.op("Add", stream, update)
        return total, self.norm(total, norm)

    def gelu(self, x: ir.Value) -> ir.Value:
        b = self.builder
        error_function = b.op("Erf", b.op("Div", x, math.sqrt(2)))
        return b.op("Mul", b.op("Mul", x, 0.5), b.op("Add", error_function, 1.0))

    def rotary(self, positions: ir.Value, heads: Heads, theta: float, max_tokens: int) -> Rotate:
        # Angles are computed per call, so that a caller may go beyond `max_tokens`.
        b = self.builder
        frequencies = rope_frequencies(heads, theta)
        doubled = b.constant(np.concatenate([frequencies, frequencies]), np.float32)
        angles = b.op("Mul", b.unsqueeze(b.cast(positions, FLOAT), 2, 3), doubled)
        signs = b.constant(np.repeat([-1, 1], heads.width // 2), np.float32)
        cos, signed_sin = b.cast(b.op("Cos", angles)), b.cast(b.op("Mul", b.op("Sin", angles), signs))

        def turned(x: ir.Value) -> ir.Value:
            x = b.reshape(x, 0, 0, heads.count, heads.width)
            swapped = b.concat(b.split(x, 2)[::-1])
            return b.reshape(b.op("Add", b.op("Mul", x, cos), b.op("Mul", swapped, signed_sin)), 0, 0, -1)

        def rotate(joined: ir.Value) -> Sequence[ir.Value]:
            q, k, v = b.split(joined, 3)
            return turned(q), turned(k), v

        return rotate

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, bias: ir.Value, heads: Heads, scale: float) -> ir.Value:
        b = self.builder

        def by_head(x: ir.Value, *order: int) -> ir.Value:
            return b.op("Transpose", b.reshape(x, 0, 0, heads.count, heads.width), perm=order)

        scores = b.scale(b.op("MatMul", by_head(q, 0, 2, 1, 3), by_head(k, 0, 2, 3, 1)), scale)
        context = b.op("MatMul", b.op("Softmax", b.op("Add", scores, bias), axis=-1), by_head(v, 0, 2, 1, 3))
        return b.reshape(b.op("Transpose", context, perm=(0, 2, 1, 3)), 0, 0, -1)


OPERATORS: dict[Target, Callable[[Builder], Operators]] = {"web": FusedOperators, "portable": StandardOperators}
