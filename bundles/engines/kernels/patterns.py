"""Finding groups of nodes that one kernel replaces."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir

from tabship.bundles.engines.kernels.tensors import Tensor


class Lowering(NamedTuple):
    """How to make a node's outputs. Nodes that only the replaced group needed are left out of the plan."""

    inputs: Sequence[ir.Value | None]
    emit: Callable[..., Tensor | Sequence[Tensor | None]]
    """Takes the `Program`, and a tensor for each of `inputs`."""


class Op:
    """A pattern. An operand is another pattern, a name to capture it under, or the value of a constant."""

    def __init__(self, op_type: str, *operands: "Op | str | float | list[int]", **attributes: Any) -> None:
        self._op_type, self._operands, self._attributes = op_type, operands, attributes

    def match(self, value: ir.Value | None) -> dict[str, ir.Value] | None:
        found: dict[str, ir.Value] = {}
        return found if self._matches(value, found) else None

    def _matches(self, value: ir.Value | None, found: dict[str, ir.Value]) -> bool:
        node = value.producer() if value else None
        if node is None or node.op_type != self._op_type or len(node.inputs) != len(self._operands):
            return False
        given = attributes_of(node)
        if not all(np.array_equal(given.get(name, ()), wanted) for name, wanted in self._attributes.items()):
            return False
        return all(_fits(pattern, operand, found) for pattern, operand in zip(self._operands, node.inputs, strict=True))


def _fits(pattern: "Op | str | float | list[int]", value: ir.Value | None, found: dict[str, ir.Value]) -> bool:
    if value is None:
        return False
    if isinstance(pattern, Op):
        return pattern._matches(value, found)
    if isinstance(pattern, str):
        return found.setdefault(pattern, value) is value
    return isinstance(value.const_value, ir.TensorProtocol) and np.array_equal(value.const_value.numpy(), pattern)


def attributes_of(node: ir.Node) -> dict[str, Any]:
    return {name: attribute.value for name, attribute in node.attributes.items()}


def number_in(value: ir.Value) -> float | None:
    constant = value.const_value
    return float(constant.numpy().item()) if constant is not None and constant.size == 1 else None


Finder = Callable[[ir.Node], Lowering | None]
Operator = Callable[..., Tensor | Sequence[Tensor | None]]
"""Takes the `Program`, a node's inputs and, by name, its attributes."""
