"""Layers made from a checkpoint's tensors, in one weight format, for one graph."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from tabship.core.names import Target
from tabship.exporter.graph.builder import Builder
from tabship.exporter.graph.operators import OPERATORS, Norm
from tabship.exporter.tensors import Matrix, Tensors
from tabship.exporter.weights.formats import WeightFormat

# ModernBERT-large's residual stream reaches 28,500, and fp16 ends at 65,504. An fp16 graph therefore carries the
# stream at an eighth of its size. Norms undo any such factor, and a power of two costs no precision.
_FP16_STREAM_SCALE = 1 / 8


class Layers:
    def __init__(
        self,
        builder: Builder,
        target: Target,
        tensors: Tensors,
        weights: WeightFormat,
        kept_ids: Sequence[int] | None = None,
    ) -> None:
        self.builder = builder
        self.operators = OPERATORS[target](builder)
        self.tensors = tensors
        self.weights = weights
        self._kept_ids = kept_ids
        self.stream_scale = _FP16_STREAM_SCALE if builder.compute == "fp16" else 1.0

    def embed(self, ids: ir.Value, name: str, exact_ids: Sequence[int]) -> ir.Value:
        """Look tokens up in a vocabulary's table."""
        return self.weights.embed_kept(self.builder, ids, Matrix(self.tensors, name), exact_ids, self._kept_ids)

    def vector(self, name: str, scale: float = 1.0, dtype: ir.DataType | None = None) -> ir.Value | None:
        """A small tensor times `scale`, or None if the checkpoint has none of that name."""
        if name not in self.tensors:
            return None
        return self.builder.constant(self.tensors.read(name) * np.float32(scale), dtype.numpy() if dtype else None)

    def norm(
        self, prefix: str, epsilon: float, scale_in: float, scale_out: float, dtype: ir.DataType | None = None
    ) -> Norm:
        """A LayerNorm that takes `scale_in` times its true input and gives `scale_out` times its true output."""
        gain = self.vector(f"{prefix}.weight", scale_out, dtype)
        assert gain is not None
        return Norm(gain, self.vector(f"{prefix}.bias", scale_out, dtype), epsilon * scale_in**2)

    def linear(
        self,
        x: ir.Value,
        prefix: str,
        scale: float = 1.0,
        rows: slice = slice(None),
        fragile: bool = False,
        sums_in_fp32: bool = False,
    ) -> ir.Value:
        """Apply `rows` of a linear layer to `scale` times its true input. `prefix` includes its separator."""
        matrix = Matrix(self.tensors, f"{prefix}weight", rows, fragile=fragile, sums_in_fp32=sums_in_fp32)
        product = self.weights.multiply(self.builder, x, matrix)
        return self._add_bias(product, prefix, scale, rows)

    def float_linear(self, x: ir.Value, prefix: str) -> ir.Value:
        """A linear layer that is never quantized, for the small and sensitive ones at a model's end."""
        product = self.weights.multiply_unquantized(self.builder, x, Matrix(self.tensors, f"{prefix}weight"))
        return self._add_bias(product, prefix, 1.0, slice(None))

    def _add_bias(self, product: ir.Value, prefix: str, scale: float, rows: slice) -> ir.Value:
        if f"{prefix}bias" not in self.tensors:
            return product
        assert product.dtype is not None
        bias = self.tensors.read(f"{prefix}bias", rows) * np.float32(scale)
        return self.builder.op("Add", product, self.builder.constant(bias, product.dtype.numpy()))
