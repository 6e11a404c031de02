"""Joining steps. A short call's time goes on the count of dispatches, and a long one's on passes over memory."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from tabship.bundles.engines.kernels.expressions import Apply, Expression, Load, Memory, ProductResult, memories_of
from tabship.bundles.engines.kernels.indices import COLUMN, ROW, ZERO
from tabship.bundles.engines.kernels.program import Program, rows_read_by
from tabship.bundles.engines.kernels.steps import InputNorm, Map, Norm, Product, Step


def fuse(program: Program) -> None:
    """Each step that can is merged into the only one that reads its result."""
    steps, readers = dict(enumerate(program.steps)), defaultdict[Memory | None, list[int]](list)
    for place, step in steps.items():
        for memory in memories_of(step) - {step.target.memory}:
            readers[memory].append(place)
    for output in program.outputs.values():
        del readers[output.memory][:]
    for merge in (_finished_product, _normed_product):
        for place in list(steps):
            match readers[steps[place].target.memory]:
                case [reader] if merged := merge(steps[place], steps[reader]):
                    for memory in memories_of(steps.pop(place)):
                        readers[memory] = list({reader if at == place else at for at in readers[memory]})
                    steps[reader] = merged
    program.steps = list(steps.values())


def _finished_product(product: Step, reader: Step) -> Product | None:
    """A bias, an activation, a gate or a residual sum is applied before the product is stored."""
    if not (isinstance(product, Product) and isinstance(reader, Map) and product.rows == reader.rows):
        return None
    halves = (product.columns // reader.columns).constant
    if halves not in (1, 2) or product.value != ProductResult(0):
        return None
    result, own = product.target.memory, ROW * product.columns + COLUMN
    value = _replaced(reader.value, {Load(result, own + reader.columns * n): ProductResult(n) for n in range(halves)})
    if result in memories_of(value):
        return None
    return replace(product, columns=reader.columns, target=reader.target, value=value, halves=halves)


def _replaced(value: Expression, loads: Mapping[Expression, Expression]) -> Expression:
    if isinstance(value, Apply):
        return Apply(value.function, tuple(_replaced(operand, loads) for operand in value.operands))
    return loads.get(value, value)


def _normed_product(norm: Step, reader: Step) -> Product | None:
    """An RMS norm scales a whole row by one number, which can be applied after the product."""
    if not (isinstance(norm, Norm) and isinstance(reader, Product)) or norm.centered or norm.bias or reader.norm:
        return None
    source = rows_read_by(norm.value, norm.columns)
    if not source or (source.offset, source.stride) != (ZERO, norm.columns) or norm.columns.constant != reader.depth:
        return None
    merged = replace(reader, input=replace(reader.input, memory=source.memory), norm=InputNorm(norm.gain, norm.epsilon))
    return None if norm.target.memory in memories_of(merged) else merged
