"""A thin layer over onnx-ir for writing graphs by hand."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike, DTypeLike
from onnx_ir.passes.common import RemoveUnusedNodesPass

from tabship.core.layer_taps import Tap, note_taps
from tabship.core.names import Compute
from tabship.core.version import __version__

OPSET = 17
IR_VERSION = 8
MICROSOFT = "com.microsoft"
FLOAT, HALF, INT32, INT64 = ir.DataType.FLOAT, ir.DataType.FLOAT16, ir.DataType.INT32, ir.DataType.INT64
FLOAT_TYPES: dict[Compute, ir.DataType] = {"fp32": FLOAT, "fp16": HALF}
_TO_THE_END = 2**31 - 1

Operand = ir.Value | float | None


class Builder:
    """Collects nodes. Every value gets an element type, which the fp16 emulation relies on."""

    def __init__(self, compute: Compute) -> None:
        self.compute = compute
        self.float_type = FLOAT_TYPES[compute]
        """The type of new constants and casts. A stretch of an fp16 graph may set it to fp32."""
        self.scope = "input"
        """Prefixes the names of new nodes, so that a report can say which layer a node is in."""
        self._graph = ir.Graph([], [], nodes=[], name="tabship", opset_imports={"": OPSET})
        self._constants: dict[tuple[str, tuple[int, ...], bytes], ir.Value] = {}
        self._taps: list[Tap] = []

    def input(self, name: str, dtype: ir.DataType, shape: Sequence[int | str]) -> ir.Value:
        value = ir.val(name, dtype, shape)
        self._graph.inputs.append(value)
        return value

    def output(self, value: ir.Value, name: str, shape: Sequence[int | str]) -> None:
        value.name = name
        value.shape = ir.Shape(shape)
        self._graph.outputs.append(value)

    def tap(self, layer: str, value: ir.Value, scale: float = 1.0) -> None:
        """Note that `value` is `scale` times the output of PyTorch's `layer`. It adds no node and no output."""
        self._taps.append(Tap(layer, value, scale))

    def finished(self) -> ir.Model:
        """Without what no output needs."""
        model = ir.Model(self._graph, ir_version=IR_VERSION, producer_name="tabship", producer_version=__version__)
        RemoveUnusedNodesPass()(model)
        return model

    @property
    def output_names(self) -> list[str]:
        return [str(value.name) for value in self._graph.outputs]

    def initializer(self, tensor: ir.TensorProtocol) -> ir.Value:
        """The same value each time for a tensor that is used again."""
        if known := self._graph.initializers.get(str(tensor.name)):
            return known
        value = ir.Value(name=tensor.name, type=ir.TensorType(tensor.dtype), const_value=tensor)
        self._graph.register_initializer(value)
        return value

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> ir.Value:
        """A small tensor stored in the graph itself, in the compute type by default."""
        array = np.asarray(values, dtype=dtype or self.float_type.numpy(), order="C")
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = self.initializer(ir.Tensor(array, name=f"constant_{len(self._constants)}"))
        return self._constants[key]

    def ints(self, *values: int) -> ir.Value:
        return self.constant(values, np.int64)

    def node(
        self,
        op_type: str,
        *operands: Operand,
        outputs: int,
        domain: str = "",
        dtype: ir.DataType | None = None,
        **attributes: Any,
    ) -> Sequence[ir.Value]:
        """Add a node. Plain numbers, and the outputs unless `dtype` is given, take the first value's type."""
        leading_type = next(operand.dtype for operand in operands if isinstance(operand, ir.Value))
        assert leading_type is not None
        inputs = [
            self.constant(operand, leading_type.numpy()) if isinstance(operand, int | float) else operand
            for operand in operands
        ]
        while inputs[-1] is None:
            inputs.pop()
        name = f"{self.scope}/{op_type}_{len(self._graph)}"
        node = ir.node(op_type, inputs, attributes, domain=domain, num_outputs=outputs, name=name)
        for index, value in enumerate(node.outputs):
            value.name = f"{name}:{index}"
            value.dtype = dtype or leading_type
        if domain:
            self._graph.opset_imports[domain] = 1
        self._graph.append(node)
        return node.outputs

    def op(self, op_type: str, *operands: Operand, **settings: Any) -> ir.Value:
        return self.node(op_type, *operands, outputs=1, **settings)[0]

    def cast(self, value: ir.Value, dtype: ir.DataType | None = None) -> ir.Value:
        """Convert to `dtype`, or to the compute type."""
        dtype = dtype or self.float_type
        return value if value.dtype == dtype else self.op("Cast", value, to=int(dtype), dtype=dtype)

    def scale(self, value: ir.Value, factor: float) -> ir.Value:
        return value if factor == 1 else self.op("Mul", value, factor)

    def unsqueeze(self, value: ir.Value, *axes: int) -> ir.Value:
        return self.op("Unsqueeze", value, self.ints(*axes))

    def reshape(self, value: ir.Value, *shape: int) -> ir.Value:
        return self.op("Reshape", value, self.ints(*shape))

    def split(self, value: ir.Value, count: int) -> Sequence[ir.Value]:
        return self.node("Split", value, outputs=count, axis=-1)

    def split_into(self, value: ir.Value, *widths: int, axis: int = -1) -> Sequence[ir.Value]:
        """For graphs that other pages load: on WebGPU, onnxruntime-web 1.20 mistakes widths that are left unsaid."""
        return self.node("Split", value, self.ints(*widths), outputs=len(widths), axis=axis)

    def slice(self, value: ir.Value, axis: int, start: int, end: int | None = None) -> ir.Value:
        return self.op(
            "Slice", value, self.ints(start), self.ints(_TO_THE_END if end is None else end), self.ints(axis)
        )

    def skip_norm(self, op_type: str, *operands: Operand, epsilon: float) -> tuple[ir.Value, ir.Value]:
        """One of onnxruntime's norms of a sum. Return the sum, and its normalised copy."""
        normed, mean, deviation, total = self.node(op_type, *operands, outputs=4, domain=MICROSOFT, epsilon=epsilon)
        mean.name = deviation.name = ""
        mean.type = deviation.type = None
        return total, normed

    def concat(self, values: Sequence[ir.Value], axis: int = -1) -> ir.Value:
        return values[0] if len(values) == 1 else self.op("Concat", *values, axis=axis)

    def save(self, path: Path, self_contained: bool = False) -> None:
        """Write the graph. Its external tensors are on disk beside it already, and are copied in if asked."""
        model = self.finished()
        note_taps(model, self._taps)
        if self_contained:
            ir.external_data.set_base_dir(self._graph, path.parent)
            ir.external_data.load_to_model(model)
        path.write_bytes(serialized(model))


def serialized(model: ir.Model) -> bytes:
    """The same bytes each time, without the external tensors' contents."""
    return bytes(ir.to_proto(model).SerializeToString(deterministic=True))
