"""The operations of a causal decoder that differ by target: fused and cached for the web, or standard ONNX."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import onnx_ir as ir

from tabship.exporter.families.protocol import PAST, PAST_KEY_VALUES, PRESENT
from tabship.exporter.graph import masks
from tabship.exporter.graph.builder import FLOAT, INT32, INT64, MICROSOFT, Builder
from tabship.exporter.graph.operators import Heads, Norm, rope_tables
from tabship.exporter.tensors import Floats

# GroupQueryAttention takes no other head widths.
_FUSED_WIDTH_STEP = 8
_FUSED_ROTATION_STEP = 16
_CACHED = ("key", "value")


@dataclass(frozen=True)
class Geometry:
    heads: Heads
    shared_heads: int
    """The count of key and value heads."""
    frequencies: Floats
    """RoPE's, one for each pair of channels."""
    max_tokens: int
    interleaved: bool = True
    """A pair is two neighbouring channels, and not one from each half of the head."""
    rotation_gain: float = 1.0
    """By how much RoPE lengthens a query, and a key."""


class Causal(ABC):
    """Declares the graph's inputs. Activations are [batch, tokens, features]."""

    ids: ir.Value
    axes: tuple[int | str, str]
    """Those of `ids`."""

    def __init__(self, builder: Builder, geometry: Geometry, scale: float = 1.0) -> None:
        """Queries, keys and values come at `scale` times their true size."""
        self.builder = builder
        self.geometry = geometry
        self.scale = scale
        self._score_scale = geometry.heads.width**-0.5 * (geometry.rotation_gain / scale) ** 2
        self._cos, self._sin = rope_tables(builder, geometry.frequencies, geometry.max_tokens)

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
    def silu(self, x: ir.Value, scale: float) -> ir.Value:
        """Both `x` and the result are at `scale` times their true size."""

    @abstractmethod
    def rotate(self, x: ir.Value) -> ir.Value: ...

    @abstractmethod
    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        """`layer` names this call's cache."""

    @abstractmethod
    def with_previous(self, x: ir.Value, count: int, width: int, layer: str) -> ir.Value:
        """`x` after the `count` tokens that came before it, which are zeros at the start."""

    def split(self, joined: ir.Value) -> Sequence[ir.Value]:
        """Into the queries, the keys and the values."""
        heads, shared = self.geometry.heads, self.geometry.shared_heads
        return self.builder.split_into(joined, heads.count * heads.width, *[shared * heads.width] * 2)

    def rotate_and_attend(self, joined: ir.Value, layer: str) -> ir.Value:
        q, k, v = self.split(joined)
        return self.attend(self.rotate(q), self.rotate(k), v, layer)

    def _cached(self, prefix: str, layer: str) -> list[ir.Value]:
        """The inputs for the earlier tokens' keys and values."""
        b, shape = self.builder, (1, self.geometry.shared_heads, "past", self.geometry.heads.width)
        return [b.input(f"{prefix}{layer}.{part}", b.float_type, shape) for part in _CACHED]

    def _keep(self, layer: str, *present: ir.Value) -> None:
        shape = (1, self.geometry.shared_heads, "total", self.geometry.heads.width)
        for part, value in zip(_CACHED, present, strict=True):
            self.builder.output(value, f"{PRESENT}{layer}.{part}", shape)

    def _extended(self, prefix: str, layer: str, k: ir.Value, v: ir.Value) -> tuple[ir.Value, ir.Value]:
        """The keys and the values of all tokens so far, by head."""
        pairs = zip(self._cached(prefix, layer), (k, v), strict=True)
        keys, values = (self.builder.concat([old, self._by_head(new)], axis=2) for old, new in pairs)
        self._keep(layer, keys, values)
        return keys, values

    def _by_head(self, x: ir.Value) -> ir.Value:
        """[batch, heads, tokens, width]"""
        by_token = self.builder.reshape(x, 0, 0, -1, self.geometry.heads.width)
        return self.builder.op("Transpose", by_token, perm=(0, 2, 1, 3))

    def _attend_plainly(self, q: ir.Value, keys: ir.Value, values: ir.Value, bias: ir.Value) -> ir.Value:
        """`keys` and `values` are by head. A group's queries are stacked, so that no key is copied for them."""
        b, heads, shared = self.builder, self.geometry.heads, self.geometry.shared_heads
        stacked = b.reshape(self._by_head(b.scale(q, self._score_scale)), 0, shared, -1, heads.width)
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

    def __init__(self, builder: Builder, geometry: Geometry, scale: float = 1.0) -> None:
        super().__init__(builder, geometry, scale)
        self.ids = builder.input("input_ids", INT32, self.axes)
        self._rotary_positions = builder.input("rotary_positions", INT64, self.axes)
        self._positions = builder.input("positions", FLOAT, self.axes)
        self._last_position = builder.input("last_position", INT32, [1])
        self._total_length = builder.input("total_length", INT32, [1])

    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        return self.builder.skip_norm(
            "SkipSimplifiedLayerNormalization", update, stream, norm.gain, epsilon=norm.epsilon
        )

    def silu(self, x: ir.Value, scale: float) -> ir.Value:
        return self.builder.op("QuickGelu", x, domain=MICROSOFT, alpha=1 / scale)

    def rotate(self, x: ir.Value) -> ir.Value:
        operands = (x, self._rotary_positions, self._cos, self._sin)
        interleaved = int(self.geometry.interleaved)
        return self.builder.op("RotaryEmbedding", *operands, domain=MICROSOFT, interleaved=interleaved)

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        if self.geometry.heads.width % _FUSED_WIDTH_STEP:
            return self._attend_plainly(q, *self._extended(PAST, layer, k, v), self._bias)
        return self._attend_fused((q, k, v), layer)

    def rotate_and_attend(self, joined: ir.Value, layer: str) -> ir.Value:
        # Only half-split pairs are fused: no test covers the fused kernel's interleaved rotation.
        if self.geometry.interleaved or self.geometry.heads.width % _FUSED_ROTATION_STEP:
            return super().rotate_and_attend(joined, layer)
        return self._attend_fused((joined, None, None), layer, self._cos, self._sin)

    def _attend_fused(self, new: Sequence[ir.Value | None], layer: str, *tables: ir.Value) -> ir.Value:
        """With RoPE's `tables`, the one node rotates too."""
        settings: dict[str, Any] = {"num_heads": self.geometry.heads.count, "kv_num_heads": self.geometry.shared_heads}
        settings |= {"do_rotary": 1} if tables else {}
        settings |= {"scale": self._score_scale} if self.scale != self.geometry.rotation_gain else {}
        operands = (*new, *self._cached(PAST, layer), self._last_position, self._total_length, *tables)
        context, *present = self.builder.node("GroupQueryAttention", *operands, outputs=3, domain=MICROSOFT, **settings)
        self._keep(layer, *present)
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

    axes: tuple[int | str, str] = ("batch", "seq")

    def __init__(self, builder: Builder, geometry: Geometry, scale: float = 1.0) -> None:
        super().__init__(builder, geometry, scale)
        b = builder
        self.ids = b.input("input_ids", INT64, self.axes)
        positions, key_positions = self._positions()
        self._bias = self._stacked_bias(b.cast(positions, FLOAT), b.cast(key_positions, FLOAT))
        # [1, tokens, 1, pairs, 2] if interleaved and [1, tokens, 1, 2, pairs] if not, to broadcast over heads
        self._pair_axis = axis = 4 if geometry.interleaved else 3
        cos, sin = (b.unsqueeze(b.op("Gather", table, positions), 2, axis) for table in (self._cos, self._sin))
        self._turn = b.concat([cos, sin], axis), b.concat([b.op("Neg", sin), cos], axis)

    def _positions(self) -> tuple[ir.Value, ir.Value]:
        """Of the queries and of the keys."""
        b = self.builder
        length = b.op("Squeeze", b.op("Shape", self.ids, start=1))
        positions = b.unsqueeze(b.op("Range", 0, length, 1), 0)
        return positions, positions

    def add_and_norm(self, stream: ir.Value, update: ir.Value, norm: Norm) -> tuple[ir.Value, ir.Value]:
        total = self.builder.op("Add", stream, update)
        return total, self.norm(total, norm)

    def silu(self, x: ir.Value, scale: float) -> ir.Value:
        b = self.builder
        return b.op("Mul", x, b.op("Sigmoid", b.scale(x, 1 / scale)))

    def rotate(self, x: ir.Value) -> ir.Value:
        b, pairs = self.builder, self.geometry.heads.width // 2
        paired = b.reshape(x, 0, 0, -1, *((pairs, 2) if self.geometry.interleaved else (2, pairs)))
        parts = b.split_into(paired, 1, 1, axis=self._pair_axis)
        turned = b.op("Add", *(b.op("Mul", part, turn) for part, turn in zip(parts, self._turn, strict=True)))
        return b.reshape(turned, 0, 0, -1)

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        return self._attend_plainly(q, self._by_head(k), self._by_head(v), self._bias)

    def with_previous(self, x: ir.Value, count: int, width: int, layer: str) -> ir.Value:
        return self.builder.op("Pad", x, self.builder.ints(0, count, 0, 0, 0, 0))


class StandardCachedCausal(StandardCausal):
    """Standard ONNX with a cache, under the names that Optimum gives a decoder's inputs and outputs."""

    axes = (1, "new")

    def _positions(self) -> tuple[ir.Value, ir.Value]:
        b = self.builder
        positions = b.input("position_ids", INT64, self.axes)
        total = b.op("Add", b.op("Squeeze", b.slice(positions, 1, -1)), 1)
        return positions, b.unsqueeze(b.op("Range", 0, total, 1), 0)

    def attend(self, q: ir.Value, k: ir.Value, v: ir.Value, layer: str) -> ir.Value:
        return self._attend_plainly(q, *self._extended(PAST_KEY_VALUES, layer, k, v), self._bias)
