"""A graph's plan as the page reads it. The library's `engines/kernels/plan.js` describes the format."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import onnx_ir as ir

from tabship.bundles.engines.kernels.buffers import StoredLayout, work_slots
from tabship.bundles.engines.kernels.expressions import (
    Apply,
    Feed,
    History,
    Load,
    Memory,
    NotLowerable,
    ProductResult,
    Reduce,
    Stored,
    memories_of,
    parts_of,
)
from tabship.bundles.engines.kernels.fusion import fuse
from tabship.bundles.engines.kernels.indices import Division, Index, Size
from tabship.bundles.engines.kernels.lowering import lower
from tabship.bundles.engines.kernels.program import Program
from tabship.bundles.engines.kernels.steps import Blocks, Floats, Step

_BITS = {"f32": 32, "i32": 32, "f16": 16, "u8": 8, "u4": 4}
_MAX_BINDINGS = 8


@dataclass(frozen=True)
class Plan:
    document: bytes
    constants: bytes
    largest_buffer_bytes: int


def plan_of(graph: Path, constants_file: str) -> Plan:
    """Raises `NotLowerable`. No weight file is read."""
    loaded = ir.load(graph).graph
    program = lower(loaded)
    fuse(program)
    writer = _Writer(program, constants_file, [n for n in loaded.inputs[0].shape or () if not isinstance(n, int)][-1])
    if (most := max(map(writer.buffer_count, program.steps))) > _MAX_BINDINGS:
        raise NotLowerable(f"one step reads {most} buffers, and WebGPU promises {_MAX_BINDINGS}")
    document = json.dumps(writer.document(), separators=(",", ":")).encode()
    return Plan(document, bytes(writer.stored.constants), max(buffer.bytes for buffer in writer.stored.buffers))


class _Writer:
    def __init__(self, program: Program, constants_file: str, tokens: ir.SymbolicDim) -> None:
        self._program = program
        found = dict.fromkeys(part for part in parts_of(tuple(program.steps)) if isinstance(part, Memory))
        self._numbers = {memory: number for number, memory in enumerate(found)}
        self._slot_lengths, self._slots = work_slots(program.steps, (t.memory for t in program.outputs.values()))
        self._sizes = {Size("past"): 0, Size(str(tokens.value)): 1}
        self.stored = StoredLayout(constants_file)
        self.stored.add(memory for memory in found if isinstance(memory, Stored))

    def document(self) -> dict[str, Any]:
        outputs = {name: {"memory": t.memory, "shape": t.shape} for name, t in self._program.outputs.items()}
        body = {
            "buffers": self.stored.buffers,
            "slots": self._slot_lengths,
            "memories": [self._described(memory) for memory in self._numbers],
            "steps": self._program.steps,
            "outputs": outputs,
        }
        written = self._written(body)
        return {"format": "tabship-plan", "version": 1, "sizes": [size.name for size in self._sizes], **written}

    def buffer_count(self, step: Step) -> int:
        return len(set(map(self._buffer_of, memories_of(step))))

    def _buffer_of(self, memory: Memory) -> tuple[str, object]:
        match memory:
            case Stored():
                return "stored", self.stored.places[memory.name][0]
            case Feed():
                return "feeds", None
            case History():
                return "history", memory
        return "work", self._slots[memory]

    def _described(self, memory: Memory) -> dict[str, Any]:
        match memory:
            case Stored(name, _, type):
                buffer, offset_bytes = self.stored.places[name]
                return {"kind": "stored", "type": type, "buffer": buffer, "offset": offset_bytes * 8 // _BITS[type]}
            case Feed(name, shape, is_integer, below):
                type = "i32" if is_integer else "f32"
                return {"kind": "feed", "type": type, "name": name, "shape": shape, "below": list(dict.fromkeys(below))}
            case History(_, width, lead):
                return {"kind": "history", "type": "f32", "width": width, "lead": lead}
        return {"kind": "work", "type": "f32", "slot": self._slots[memory]}

    def _written(self, value: Any) -> Any:
        match value:
            case None | str() | int() | float():
                return value
            case list() | tuple():
                return [self._written(item) for item in value]
            case dict():
                return {name: self._written(item) for name, item in value.items()}
            case Memory():
                return self._numbers[value]
            case Size():
                return ["size", self._sizes.setdefault(value, len(self._sizes))]
            case Index(terms):
                products = [_joined("mul", [*self._written(t), *[n] * (n != 1 or not t)]) for t, n in terms]
                return _joined("add", products or [0])
            case Apply(function, operands):
                return [function, *self._written(operands)]
            case Division() | Reduce():
                return self._written(list(vars(value).values()))
            case Load(memory, address):
                return self._written(["load", memory, address])
            case ProductResult(half):
                return ["product", half]
        kind = {"kind": type(value).__name__.lower()} if isinstance(value, Step | Blocks | Floats) else {}
        return kind | {field.name: self._written(getattr(value, field.name)) for field in fields(value)}


def _joined(function: str, operands: list[Any]) -> Any:
    return operands[0] if len(operands) == 1 else [function, _joined(function, operands[:-1]), operands[-1]]
