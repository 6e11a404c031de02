"""The operators that need no kernel of their own, since each is an expression of its inputs."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Literal

import onnx_ir as ir

from tabship.bundles.engines.kernels.expressions import (
    Expression,
    Feed,
    NotLowerable,
    Reduce,
    Stored,
    apply,
    memories_of,
)
from tabship.bundles.engines.kernels.indices import INNER, ONE, ZERO, Index, product
from tabship.bundles.engines.kernels.patterns import Operator
from tabship.bundles.engines.kernels.program import Program
from tabship.bundles.engines.kernels.tensors import Place, Tensor, broadcast_shape, held, reshaped, sliced

# WebGPU promises a kernel 8 buffers. An expression may get one for each memory, and its step needs some too.
_MAX_MEMORIES = 6
_TO_THE_END = 2**31 - 1


def elementwise(function: str, program: Program, *operands: Tensor) -> Tensor:
    shape = broadcast_shape(*(operand.shape for operand in operands))
    is_crowded = len(memories_of(tuple(operand.first for operand in operands))) > _MAX_MEMORIES
    ready = [
        program.reusable(operand) if is_crowded or (operand.needs_loop and operand.shape != shape) else operand
        for operand in operands
    ]
    return Tensor(shape, lambda place: apply(function, *(operand.broadcast_at(place) for operand in ready)))


def _integers(tensor: Tensor) -> list[int]:
    if tensor.constant is None:
        raise NotLowerable("its axes or sizes are not constant")
    return [int(value) for value in tensor.constant.flat]


def _cast(_: Program, x: Tensor, to: int) -> Tensor:
    """Whatever is read becomes fp32."""
    if to != ir.DataType.FLOAT:
        raise NotLowerable(f"it converts to {ir.DataType(to)}")
    return x


def _clip(program: Program, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    x = elementwise("max", program, x, low) if low else x
    return elementwise("min", program, x, high) if high else x


def _quick_gelu(_: Program, x: Tensor, alpha: float = 1.702) -> Tensor:
    return Tensor(x.shape, lambda place: apply("swish", x.at(place), alpha))


def _reduced(kind: Literal["sum", "largest"], program: Program, x: Tensor, axes: Sequence[int]) -> Tensor:
    if [axis % len(x.shape) for axis in axes] != [len(x.shape) - 1]:
        raise NotLowerable("it reduces another axis than the last")
    x = program.stored(x) if x.needs_loop else x
    return Tensor((*x.shape[:-1], ONE), lambda place: Reduce(kind, x.shape[-1], x.at([*place[:-1], INNER])))


def _softmax(program: Program, x: Tensor, axis: int = -1) -> Tensor:
    x = program.reusable(x)
    powers = elementwise("exp", program, elementwise("sub", program, x, _reduced("largest", program, x, [axis])))
    return elementwise("div", program, powers, _reduced("sum", program, powers, [axis]))


def small_product(program: Program, a: Tensor, b: Tensor) -> Tensor:
    if len(b.shape) != 2:
        raise NotLowerable("its second operand is a batch of matrices")
    a, b = program.reusable(a), program.reusable(b)

    def at(place: Place) -> Expression:
        return Reduce("sum", b.shape[0], apply("mul", a.at([*place[:-1], INNER]), b.at([INNER, place[-1]])))

    return Tensor((*a.shape[:-1], b.shape[1]), at)


def _reshape(_: Program, x: Tensor, wanted: Tensor) -> Tensor:
    lengths = _integers(wanted)
    known = {axis: Index.of(n) if n else x.shape[axis] for axis, n in enumerate(lengths) if n >= 0}
    rest = product(x.shape) // product(known.values())
    return reshaped(x, tuple(known.get(axis, rest) for axis in range(len(lengths))))


def _unsqueeze(_: Program, x: Tensor, axes: Tensor) -> Tensor:
    rank, lengths = len(x.shape) + len(_integers(axes)), iter(x.shape)
    added = {axis % rank for axis in _integers(axes)}
    return reshaped(x, tuple(ONE if axis in added else next(lengths) for axis in range(rank)))


def _squeeze(_: Program, x: Tensor, axes: Tensor) -> Tensor:
    dropped = {axis % len(x.shape) for axis in _integers(axes)}
    return reshaped(x, tuple(length for axis, length in enumerate(x.shape) if axis not in dropped))


def _transpose(_: Program, x: Tensor, perm: Sequence[int] = ()) -> Tensor:
    order = list(perm or reversed(range(len(x.shape))))
    shape = tuple(x.shape[axis] for axis in order)
    return Tensor(shape, lambda place: x.at([place[order.index(axis)] for axis in range(len(order))]))


def _slice(_: Program, x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor) -> Tensor:
    for start, end, axis in zip(*map(_integers, (starts, ends, axes)), strict=True):
        length = x.shape[axis]
        first, stop = (
            length + edge if edge < 0 else length if edge >= (length.constant or _TO_THE_END) else Index.of(edge)
            for edge in (start, end)
        )
        x = sliced(x, axis, first, stop - first)
    return x


def _split(_: Program, x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, parts: int) -> list[Tensor]:
    lengths = _integers(sizes) if sizes else [x.length(axis) // parts] * parts
    starts = accumulate(lengths, initial=0)
    return [sliced(x, axis, Index.of(start), Index.of(length)) for start, length in zip(starts, lengths, strict=False)]


def _concat(program: Program, *parts: Tensor, axis: int) -> Tensor:
    if axis not in (-1, len(parts[0].shape) - 1):
        raise NotLowerable("it joins along another axis than the last")
    starts = list(accumulate((part.shape[-1] for part in parts), initial=ZERO))
    result, target = program.result((*parts[0].shape[:-1], starts[-1]))
    for start, part in zip(starts, parts, strict=False):
        program.write(part, target.from_column(start))
    return result


def _gather(program: Program, data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    axis, indices = axis % len(data.shape), program.reusable(indices)
    end = axis + len(indices.shape)
    if isinstance(indices.memory, Feed):
        indices.memory.below.append(data.shape[axis])

    def at(place: Place) -> Expression:
        return data.at([*place[:axis], Index.of(indices.at(place[axis:end])), *place[end:]])

    return Tensor((*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :]), at)


def _gather_blocks(
    program: Program,
    data: Tensor,
    indices: Tensor,
    scales: Tensor,
    *,
    bits: int,
    block_size: int,
    gather_axis: int,
    quantize_axis: int,
) -> Tensor:
    if not isinstance(packed := data.memory, Stored) or quantize_axis != len(data.shape) - 1:
        raise NotLowerable("its blocks do not run along the last axis of a stored table")
    unpacked = Stored(packed.name, packed.tensor, "u4") if bits == 4 else packed
    levels = held(unpacked, (*data.shape[:-1], data.shape[-1] * (8 // bits)))

    def at(place: Place) -> Expression:
        block = ZERO if scales.shape[-1] == ONE else place[-1] // block_size
        return apply("mul", apply("sub", levels.at(place), 2.0 ** (bits - 1)), scales.at([*place[:-1], block]))

    return _gather(program, Tensor(levels.shape, at), indices, gather_axis)


_FUNCTIONS = {"GreaterOrEqual": "at_least"} | {
    name: name.lower()
    for name in ["Abs", "Add", "Div", "Gelu", "Log", "Mul", "Neg", "Relu", "Sigmoid", "Sqrt", "Sub", "Tanh"]
}
OPERATORS: dict[str, Operator] = {
    **{name: partial(elementwise, function) for name, function in _FUNCTIONS.items()},
    "Cast": _cast,
    "Clip": _clip,
    "Concat": _concat,
    "Gather": _gather,
    "GatherBlockQuantized": _gather_blocks,
    "QuickGelu": _quick_gelu,
    "ReduceMax": partial(_reduced, "largest"),
    "ReduceSum": lambda program, x, axes: _reduced("sum", program, x, _integers(axes)),
    "Reshape": _reshape,
    "Slice": _slice,
    "Softmax": _softmax,
    "Split": _split,
    "Squeeze": _squeeze,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
