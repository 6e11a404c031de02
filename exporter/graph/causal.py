"""The operations of a causal decoder that differ by target: fused and cached for the web, or standard ONNX."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import onnx_ir as ir

from tabship.core.manifest import Target
from tabship.exporter.families.protocol import PAST, PRESENT
from tabship.exporter.graph import masks
from tabship.exporter.graph.builder import FLOAT, MICROSOFT, Builder
from tabship.exporter.graph.operators import Heads, Norm, rope_tables

_INT32, _INT64 = ir.DataType.INT32, ir.DataType.INT64
# GroupQueryAttention takes no other head widths.
_FUSED_WIDTH_STEP = 8


@dataclass(frozen=True)
class Geometry:
    heads: Heads
    shared_heads: int
    """The count of key and value heads."""
    rope_theta: float
    max_tokens: int


class Causal(ABC):
    """Declares the graph's inputs. Activations are [batch, tokens, features], and RoPE turns neighbouring pairs."""

    ids: ir.Value
    axes: tuple[int | str, str]
    """Those of `ids`."""

    def __init__(self, builder: Builder, geometry: Geometry) -> None:
        self.builder = builder
        self.geometry = geometry
        self._cos, self._sin = rope_tables(builder, geometry.heads, geometry.rope_theta, geometry.max_tokens)

    def norm(self, x: ir.Value, norm: Norm) -> ir.Value:
        """RMS norm. It squares in fp32, and not by Pow, whose fusion some runtimes fail to load."""
        b = self.builder
        wide = b.cast(x, FLOAT)
        mean_square = b.op("ReduceMean", b.op("Mul", wide, wide), axes=[-1])
        return b.op("Mul", b.cast(b.op("Div", wide, b.op("Sqrt", b.op("Add", mean_square, norm.epsilon)))), norm.gain)

    @abstractmethod
    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        """Return the updated residual stream, and its normalised copy."""

    @abstractmethod
    def silu(self, x: ir.Value) -> ir.Value: ...

    @abstractmethod
    def rotate(self, x: ir.Value) -> ir.Value: ...

    @abstractmethod
    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        """`layer` names this call's cache."""

    @abstractmethod
    def with_previous(self, x: ir.Value, count: int, width: int, layer: str) -> ir.Value:
        """`x` after the `count` tokens that came before it, which are zeros at the start."""

    def _by_head(self, x: ir.Value) -> ir.Value:
        """[batch, heads, tokens, width]"""
        by_token = self.builder.reshape(x, 0, 0, -1, self.geometry.heads.width)
        return self.builder.op("Transpose", by_token, perm=(0, 2, 1, 3))

    def _attend_plainly(self, q: ir.Value, keys: ir.Value, values: ir.Value, bias: ir.Value) -> ir.Value:
        """`keys` and `values` are by head. A group's queries are stacked, so that no key is copied for them."""
        b, heads, shared = self.builder, self.geometry.heads, self.geometry.shared_heads
        stacked = b.reshape(self._by_head(b.scale(q, heads.width**-0.5)), 0, shared, -1, heads.width)
        scores = b.op("MatMul", stacked, b.op("Transpose", keys, perm=(0, 1, 3, 2)))
        context = b.op("MatMul", b.op("Softmax", b.op("Add", scores, bias), axis=-1), values)
        by_token = b.op("Transpose", b.reshape(context, 0, heads.count, -1, heads.width), perm=(0, 2, 1, 3))
        return b.reshape(by_token, 0, 0, -1)

    def _stacked_bias(self, query_positions: ir.Value, key_positions: ir.Value) -> ir.Value:
        b, group = self.builder, self.geometry.heads.count // self.geometry.shared_heads
        return masks.attention_bias(b, [masks.after_query(b, b.concat([query_positions] * group), key_positions)])


class CachedCausal(Causal):
    """A run reads only the new tokens of one sequence. What it needs of earlier ones comes in as `past.*`."""

    axes = (1, "new")

    def __init__(self, builder: Builder, geometry: Geometry) -> None:
        super().__init__(builder, geometry)
        self.ids = builder.input("input_ids", _INT32, self.axes)
        self._rotary_positions = builder.input("rotary_positions", _INT64, self.axes)
        self._positions = builder.input("positions", FLOAT, self.axes)
        self._last_position = builder.input("last_position", _INT32, [1])
        self._total_length = builder.input("total_length", _INT32, [1])

    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        return self.builder.skip_norm(
            "SkipSimplifiedLayerNormalization", update, stream, norm.gain, epsilon=norm.epsilon
        )

    def silu(self, x: ir.Value) -> ir.Value:
        return self.builder.op("QuickGelu", x, domain=MICROSOFT, alpha=1.0)

    def rotate(self, x: ir.Value) -> ir.Value:
        operands = (x, self._rotary_positions, self._cos, self._sin)
        return self.builder.op("RotaryEmbedding", *operands, domain=MICROSOFT, interleaved=1)

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        b, heads, shared = self.builder, self.geometry.heads, self.geometry.shared_heads
        names = (f"{layer}.key", f"{layer}.value")
        past = [b.input(PAST + name, b.float_type, [1, shared, "past", heads.width]) for name in names]
        if heads.width % _FUSED_WIDTH_STEP:
            keys, values = (b.concat([old, self._by_head(new)], axis=2) for old, new in zip(past, (k, v), strict=True))
            context = self._attend_plainly(q, keys, values, self._bias)
        else:
            operands = (q, k, v, *past, self._last_position, self._total_length)
            counts: dict[str, Any] = {"num_heads": heads.count, "kv_num_heads": shared}
            context, keys, values = b.node("GroupQueryAttention", *operands, outputs=3, domain=MICROSOFT, **counts)
        for name, present in zip(names, (keys, values), strict=True):
            b.output(present, PRESENT + name, [1, shared, "total", heads.width])
        return context

    @cached_property
    def _bias(self) -> ir.Value:
        # The keys' positions are cached too, since counting them with Shape and Range would leave the GPU.
        b = self.builder
        seen = b.concat([b.input(f"{PAST}positions", FLOAT, [1, "past"]), self._positions])
        b.output(seen, f"{PRESENT}positions", [1, "total"])
        return self._stacked_bias(self._positions, seen)

    def with_previous(self, x: ir.Value, count: int, width: int, layer: str) -> ir.Value:
        b = self.builder
        joined = b.concat([b.input(f"{PAST}{layer}.tail", b.float_type, [1, count, width]), x], axis=1)
        b.output(b.slice(joined, 1, -count), f"{PRESENT}{layer}.tail", [1, count, width])
        return joined


class StandardCausal(Causal):
    """A run reads whole sequences, which may be padded on the right."""

    axes = ("batch", "seq")

    def __init__(self, builder: Builder, geometry: Geometry) -> None:
        super().__init__(builder, geometry)
        b = builder
        self.ids = b.input("input_ids", _INT64, self.axes)
        length = b.op("Squeeze", b.op("Shape", self.ids, start=1))
        positions = b.unsqueeze(b.op("Range", b.constant(0, "int64"), length, b.constant(1, "int64")), 0)
        self._bias = self._stacked_bias(*[b.cast(positions, FLOAT)] * 2)
        # [1, tokens, 1, pairs, 2], to broadcast over heads
        cos, sin = (b.unsqueeze(b.op("Gather", table, positions), 2, 4) for table in (self._cos, self._sin))
        self._turn = b.concat([cos, sin]), b.concat([b.op("Neg", sin), cos])

    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        total = self.builder.op("Add", stream, update)
        return total, self.norm(total, norm)

    def silu(self, x: ir.Value) -> ir.Value:
        return self.builder.op("Mul", x, self.builder.op("Sigmoid", x))

    def rotate(self, x: ir.Value) -> ir.Value:
        b = self.builder
        parts = b.split_into(b.reshape(x, 0, 0, -1, self.geometry.heads.width // 2, 2), 1, 1)
        turned = b.op("Add", *(b.op("Mul", part, turn) for part, turn in zip(parts, self._turn, strict=True)))
        return b.reshape(turned, 0, 0, -1)

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        return self._attend_plainly(q, self._by_head(k), self._by_head(v), self._bias)

    def with_previous(self, x: ir.Value, count: int, width: int, layer: str) -> ir.Value:
        return self.builder.op("Pad", x, self.builder.ints(0, count, 0, 0, 0, 0))


CAUSAL: dict[Target, Callable[[Builder, Geometry], Causal]] = {"web": CachedCausal, "portable": StandardCausal}
