"""Moving a traced graph's weights into a variant's files, in that variant's format."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from tabship.core.errors import InputError
from tabship.core.names import Precision, Target
from tabship.exporter.graph.builder import INT32, Builder
from tabship.exporter.graph.editing import Splicer, is_weight, redirect, tidy
from tabship.exporter.tensors import Floats, Matrix, TensorDict
from tabship.exporter.weights.formats import BlockInt8Format
from tabship.exporter.weights.quantize import BLOCK
from tabship.exporter.weights.registry import TEXT_WEIGHT_FORMATS
from tabship.exporter.weights.store import WeightStore

# A tracer may put these between the input and the table.
_SAME_IDS = ("Cast", "Reshape")


class RuntimeInt8Format(BlockInt8Format):
    """Matrices by onnxruntime's weight-only quantizer. That has no 8-bit form of a table, so tables are as ever."""

    @cached_property
    def _quantizer(self) -> Any:
        # Importing it would set up logging for the whole process, unless there is a handler already.
        logging.root.addHandler(placeholder := logging.NullHandler())
        from onnxruntime.quantization import matmul_nbits_quantizer as nbits

        logging.root.removeHandler(placeholder)
        return nbits.DefaultWeightOnlyQuantizer(nbits.DefaultWeightOnlyQuantConfig(BLOCK, is_symmetric=True, bits=8))

    def _quantize(self, matrix: Matrix, values: Floats) -> Sequence[NDArray[Any]]:
        blocks, scales, _ = self._quantizer.qbits_block_quant(np.ascontiguousarray(values.T))
        return [blocks, self._narrow(matrix, scales)]


class Storer:
    """Graphs that go through the same one share its files. Vectors stay in each graph, in fp32."""

    def __init__(
        self,
        store: WeightStore,
        precision: Precision,
        target: Target,
        origin: Path,
        special_ids: Sequence[int],
        kept_ids: Sequence[int] | None,
    ) -> None:
        chosen = TEXT_WEIGHT_FORMATS[precision, target]
        self._format = (RuntimeInt8Format if chosen is BlockInt8Format else chosen)(store)
        self.unquantized = TEXT_WEIGHT_FORMATS["fp32" if precision == "fp32" else "fp16", target](store)
        self._store, self._origin, self._special_ids, self._kept_ids = store, origin, special_ids, kept_ids

    def stored(self, model: ir.Model) -> ir.Model:
        """A copy that reads its weights from the files, and still computes in fp32. Only their rounding differs."""
        copy = model.clone()
        b = Splicer(copy.graph, "weights")
        for weight in [value for value in copy.graph.initializers.values() if is_weight(value)]:
            self._store_one(b, weight)
        tidy(copy)
        return copy

    def _store_one(self, b: Builder, weight: ir.Value) -> None:
        assert weight.const_value is not None
        name, values = str(weight.name), weight.const_value.numpy()
        peak = np.abs(values).max()
        if np.isnan(peak):
            raise InputError(f"{self._origin}: `{name}` holds NaN. Use a checkpoint saved before it diverged.")
        storage = self.unquantized.float_storage
        if peak > np.finfo(storage).max:
            # Such as a table of masks. It stays in the graph, as it is.
            return
        for node, place in list(weight.uses()):
            if values.ndim == 2 and (node.op_type, place) == ("MatMul", 1):
                assert node.inputs[0] is not None
                product = self._format.multiply(b, node.inputs[0], self._matrix(f"{name}.T", values.T))
                redirect(node.outputs[0], product)
            elif values.ndim == 2 and (node.op_type, place) == ("Gather", 0) and not node.attributes.get_int("axis"):
                assert node.inputs[1] is not None
                redirect(node.outputs[0], self._look_up(b, node.inputs[1], name, values))
            else:
                (tensor,) = self._store.tensors(f"{name}/whole", lambda: [values.astype(storage)])
                node.replace_input_with(place, b.cast(b.initializer(tensor)))

    def _look_up(self, b: Builder, ids: ir.Value, name: str, table: Floats) -> ir.Value:
        """Only the vocabulary is quantized. Positions and types are few, and every token has their error."""
        source: ir.Value | None = ids
        while source is not None and (node := source.producer()) and node.op_type in _SAME_IDS:
            source = node.inputs[0]
        rows, matrix = b.cast(ids, INT32), self._matrix(name, table)
        if source is not None and source.name == "input_ids":
            return self._format.embed_kept(b, rows, matrix, self._special_ids, self._kept_ids)
        return self.unquantized.embed(b, rows, matrix, self._special_ids)

    def _matrix(self, name: str, values: Floats) -> Matrix:
        return Matrix(TensorDict(self._origin, {name: values}), name)
