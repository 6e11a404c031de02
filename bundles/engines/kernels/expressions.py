"""What a step works out for one element, and the memory that it reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import onnx_ir as ir

from tabship.bundles.engines.kernels.indices import Index


class NotLowerable(Exception):
    """The message says what the kernels lack."""


@dataclass(eq=False)
class Memory:
    """Elements in a row."""

    name: str


@dataclass(eq=False)
class Stored(Memory):
    tensor: ir.TensorProtocol = field(repr=False)
    type: Literal["f32", "f16", "i32", "u8", "u4"] = field(repr=False)


@dataclass(eq=False)
class Feed(Memory):
    shape: tuple[Index, ...] = field(repr=False)
    is_integer: bool = field(repr=False)
    below: list[Index] = field(default_factory=list, repr=False)
    """The lengths of the axes that it indexes. A GPU would read past their ends without an error."""


@dataclass(eq=False)
class Work(Memory):
    """fp32 that lasts for one run."""

    length: Index = field(repr=False)


@dataclass(eq=False)
class History(Memory):
    """A decoder's cache: `lead` rows of zeros, and then a row of fp32 for each token so far."""

    width: int = field(repr=False)
    lead: int = field(default=0, repr=False)


@dataclass(frozen=True)
class Load:
    memory: Memory
    address: Index


@dataclass(frozen=True)
class Apply:
    function: str
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class Reduce:
    """Over `INNER`, from 0 up to `length`."""

    kind: Literal["sum", "largest"]
    length: Index
    value: "Expression"


@dataclass(frozen=True)
class ProductResult:
    """Within a product's step, its own result. Half 1 is half a row further on."""

    half: int


Expression = float | Load | Apply | Reduce | ProductResult


def apply(function: str, *operands: Expression) -> Apply:
    return Apply(function, operands)


def parts_of(whole: object) -> Iterator[object]:
    """An expression, index or step, and everything within it. Memory is not looked into."""
    yield whole
    if not isinstance(whole, Memory):
        for part in whole if isinstance(whole, tuple) else getattr(whole, "__dict__", {}).values():
            yield from parts_of(part)


def memories_of(whole: object) -> set[Memory]:
    return {part for part in parts_of(whole) if isinstance(part, Memory)}
