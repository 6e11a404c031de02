"""Tensors that are worked out only where they are read, so that a chain of operators becomes one expression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from numpy.typing import NDArray

from tabship.bundles.engines.kernels.expressions import Expression, Load, Memory, NotLowerable, Reduce, parts_of
from tabship.bundles.engines.kernels.indices import COLUMN, ONE, ROW, ZERO, Index, product

Shape = tuple[Index, ...]
Place = Sequence[Index]


@dataclass(frozen=True)
class Tensor:
    shape: Shape
    at: Callable[[Place], Expression]
    memory: Memory | None = None
    """If one holds all of it, and in order."""
    constant: NDArray[Any] | None = None
    """If the graph's own file holds it."""

    @property
    def row_count(self) -> Index:
        return product(self.shape[:-1])

    @property
    def element(self) -> Expression:
        """At `ROW` and `COLUMN`, with every axis but the last counted as rows."""
        return reshaped(self, (self.row_count, self.shape[-1])).at([ROW, COLUMN])

    @property
    def first(self) -> Expression:
        """Every element is worked out in the same way as this one."""
        return self.at([ZERO] * len(self.shape))

    @property
    def needs_arithmetic(self) -> bool:
        return not isinstance(self.first, Load | float)

    @property
    def needs_loop(self) -> bool:
        return any(isinstance(part, Reduce) for part in parts_of(self.first))

    def length(self, axis: int) -> int:
        if (length := self.shape[axis].constant) is None:
            raise NotLowerable("it needs an axis of fixed length")
        return length

    def broadcast_at(self, place: Place) -> Expression:
        own = place[len(place) - len(self.shape) :]
        return self.at([ZERO if length == ONE else index for index, length in zip(own, self.shape, strict=True)])


def held(memory: Memory, shape: Shape, offset: Index = ZERO) -> Tensor:
    whole = memory if offset == ZERO else None
    return Tensor(shape, lambda place: Load(memory, offset + _address(place, shape)), whole)


def _address(place: Place, shape: Shape) -> Index:
    return reduce(lambda total, axis: total * axis[1] + axis[0], zip(place, shape, strict=True), ZERO)


def reshaped(tensor: Tensor, shape: Shape) -> Tensor:
    if tensor.memory:
        return held(tensor.memory, shape)
    old, new = ([axis for axis, length in enumerate(lengths) if length != ONE] for lengths in (tensor.shape, shape))
    moves_only_ones = [tensor.shape[axis] for axis in old] == [shape[axis] for axis in new]

    def at(place: Place) -> Expression:
        if moves_only_ones:
            found = {before: place[after] for before, after in zip(old, new, strict=True)}
        else:
            found, rest = {}, _address(place, shape)
            for axis in reversed(old[1:]):
                found[axis], rest = rest % tensor.shape[axis], rest // tensor.shape[axis]
            found[old[0]] = rest
        return tensor.at([found.get(axis, ZERO) for axis in range(len(tensor.shape))])

    return Tensor(shape, at)


def sliced(tensor: Tensor, axis: int, start: Index, length: Index) -> Tensor:
    axis %= len(tensor.shape)
    shape = (*tensor.shape[:axis], length, *tensor.shape[axis + 1 :])
    return Tensor(shape, lambda place: tensor.at([*place[:axis], place[axis] + start, *place[axis + 1 :]]))


def broadcast_shape(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    lengths = [set(axis) - {ONE} for axis in zip(*((ONE,) * (rank - len(s)) + s for s in shapes), strict=True)]
    if any(len(different) > 1 for different in lengths):
        raise NotLowerable("its operands' shapes may differ")
    return tuple(next(iter(length), ONE) for length in lengths)
