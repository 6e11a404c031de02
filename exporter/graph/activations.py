"""Activation functions, under transformers' names for them."""

import math
from collections.abc import Callable
from typing import Literal

import onnx_ir as ir

from tabship.exporter.graph.operators import Operators

Activation = Literal["gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu", "swish"]
"""Those that an encoder's layers may have."""


def _tanh_gelu(operators: Operators, x: ir.Value) -> ir.Value:
    b = operators.builder
    cubic = b.op("Mul", x, b.op("Add", b.op("Mul", b.op("Mul", x, x), 0.044715), 1.0))
    # (1 + tanh(u)) / 2 is the sigmoid of 2u.
    return b.op("Mul", x, b.op("Sigmoid", b.op("Mul", cubic, 2 * math.sqrt(2 / math.pi))))


def _silu(operators: Operators, x: ir.Value) -> ir.Value:
    return operators.builder.op("Mul", x, operators.builder.op("Sigmoid", x))


ACTIVATIONS: dict[str, Callable[[Operators, ir.Value], ir.Value]] = {
    "gelu": lambda operators, x: operators.gelu(x),
    "gelu_new": _tanh_gelu,
    "gelu_pytorch_tanh": _tanh_gelu,
    "linear": lambda _, x: x,
    "relu": lambda operators, x: operators.builder.op("Relu", x),
    "sigmoid": lambda operators, x: operators.builder.op("Sigmoid", x),
    "silu": _silu,
    "swish": _silu,
    "tanh": lambda operators, x: operators.builder.op("Tanh", x),
}
