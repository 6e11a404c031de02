"""Attention in each form that tabship writes, with its rotation, its mask and its cache as one step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import onnx_ir as ir

from tabship.bundles.engines.kernels.expressions import Feed, History, NotLowerable
from tabship.bundles.engines.kernels.indices import PAST, Index
from tabship.bundles.engines.kernels.masks import MaskInputs, hiding, mask_inputs
from tabship.bundles.engines.kernels.patterns import Lowering, Op, attributes_of, number_in
from tabship.bundles.engines.kernels.program import Program
from tabship.bundles.engines.kernels.steps import Attention, Mask, Rotation, Rows
from tabship.bundles.engines.kernels.tensors import Tensor, held

# A wider head leaves a workgroup's memory no room for several keys.
_MAX_HEAD_WIDTH = 256


def _for_each_part(table: str, at_zero: float) -> Op:
    padded = Op("Pad", Op("Concat", table, table, axis=-1), "pads", at_zero)
    return Op("Reshape", Op("Gather", padded, "positions"), f"{table} shape")


def _by_head(x: Op | str) -> Op:
    return Op("Transpose", Op("Reshape", x, "by token"), perm=[0, 2, 1, 3])


# An encoder turns a token's query, key and value as three rows, the last by an angle of 0.
_TURNED = Op(
    "RotaryEmbedding", Op("Reshape", "x", "parts"), [0], _for_each_part("cos", 1.0), _for_each_part("sin", 0.0)
)
_ALL_ROTATED = Op("Split", Op("Reshape", _TURNED, "tokens"), axis=-1)
_ROTATED = Op("RotaryEmbedding", "x", "positions", "cos", "sin")
_KEYS, _VALUES = (Op("Concat", f"past {name}", _by_head(name), axis=2) for name in ("k", "v"))
_LATER = Op("Sub", Op("Unsqueeze", Op("Concat", "past positions", "new positions"), [1, 2]), "query positions")
_STACKED = Op("Reshape", _by_head(Op("Mul", "q", "scale")), "stacked")
_SCORES = Op("Add", Op("MatMul", _STACKED, Op("Transpose", _KEYS, perm=[0, 1, 3, 2])), hiding(Op("Relu", _LATER)))
_CONTEXT = Op("Reshape", Op("MatMul", Op("Softmax", _SCORES, axis=-1), _VALUES), "by head")
_SPELLED_OUT = Op("Reshape", Op("Transpose", _CONTEXT, perm=[0, 2, 1, 3]), [0, 0, -1])


class _Columns(NamedTuple):
    """Of a value that may hold others beside them, which spares a copy."""

    whole: ir.Value
    start: Callable[[int], int] = lambda _: 0
    """From the whole's width."""


def _columns_of(value: ir.Value) -> _Columns:
    node, place = value.producer(), value.index() or 0
    if not node or node.op_type != "Split" or attributes_of(node).get("axis") != -1 or not (whole := node.inputs[0]):
        return _Columns(value)
    if not node.inputs[1:]:
        return _Columns(whole, lambda width: width // len(node.outputs) * place)
    sizes = node.inputs[1] and node.inputs[1].const_value
    return _Columns(whole, lambda _: int(sizes.numpy()[:place].sum())) if sizes else _Columns(value)


@dataclass
class _Found:
    """Everything of one attention."""

    parts: Sequence[_Columns]
    """The queries, the keys and the values."""
    heads: int
    shared_heads: int
    scale: float | None
    head_width: Callable[[Mapping[ir.Value, Tensor]], int]
    tables: Mapping[str, ir.Value] = field(default_factory=dict)
    """RoPE's `cos` and `sin`, and perhaps its `positions`."""
    interleaved: bool = False
    mask: MaskInputs | None = None
    cache_name: str | None = None

    def lowering(self) -> Lowering:
        marks = self.mask.by_role.values() if self.mask else ()
        inputs = list(dict.fromkeys([*(part.whole for part in self.parts), *self.tables.values(), *marks]))
        return Lowering(inputs, lambda program, *tensors: self._emit(program, dict(zip(inputs, tensors, strict=True))))

    def _emit(self, program: Program, tensors: Mapping[ir.Value, Tensor]) -> Tensor:
        width, asking = self.head_width(tensors), tensors[self.parts[0].whole]
        if width > _MAX_HEAD_WIDTH:
            raise NotLowerable(f"its heads are wider than {_MAX_HEAD_WIDTH}")
        rows = {whole: program.rows(tensors[whole]) for whole in dict.fromkeys(part.whole for part in self.parts)}
        q, k, v = (rows[whole].from_column(start(tensors[whole].length(-1))) for whole, start in self.parts)
        result, target = program.result((*asking.shape[:-1], Index.of(self.heads * width)))
        scale, rotation = self.scale or width**-0.5, self._rotation(tensors, width)
        seen: dict[str, Any] = {}
        if self.mask:
            marks = {role: _feed(tensors[value]) for role, value in self.mask.by_role.items()}
            seen["mask"] = Mask(**marks, radius=self.mask.radius)
        else:
            seen["cache"] = History(str(self.cache_name), 2 * self.shared_heads * -(-width // 4) * 4)
        sizes = (asking.row_count, result.shape[-1], target)
        program.steps.append(Attention(*sizes, q, k, v, self.heads, self.shared_heads, scale, rotation, **seen))
        return result

    def _rotation(self, tensors: Mapping[ir.Value, Tensor], width: int) -> Rotation | None:
        if not self.tables:
            return None
        cos, sin = tensors[self.tables["cos"]], tensors[self.tables["sin"]]
        if not (cos.memory and sin.memory) or 2 * cos.length(1) != width:
            raise NotLowerable("its rotation has no stored table for a whole head")
        positions = _feed(tensors[self.tables["positions"]]) if "positions" in self.tables else None
        if positions:
            positions.below.append(cos.shape[0])
        return Rotation(cos.memory, sin.memory, positions, self.interleaved)

    def take_rotation(self, q: ir.Value, k: ir.Value, v: ir.Value) -> None:
        """Set `parts`, from before their rotation if they have one."""
        if (joint := _ALL_ROTATED.match(q)) and (split := q.producer()) and list(split.outputs) == [q, k, v]:
            self.parts = [_Columns(joint["x"], _columns_of(part).start) for part in (q, k, v)]
            self.tables = {name: joint[name] for name in ("cos", "sin", "positions")}
            return
        if (of_q := _ROTATED.match(q)) and (of_k := _ROTATED.match(k)) and {**of_q, "x": k} == {**of_k, "x": k}:
            self.interleaved = bool((node := q.producer()) and attributes_of(node).get("interleaved"))
            q, k, self.tables = of_q.pop("x"), of_k["x"], of_q
        self.parts = [_columns_of(part) for part in (q, k, v)]


def _feed(tensor: Tensor) -> Feed:
    if not isinstance(tensor.memory, Feed) or not tensor.memory.is_integer:
        raise NotLowerable("its positions or segments are not among the graph's inputs")
    return tensor.memory


def _share_of_width(value: ir.Value, heads: int) -> Callable[[Mapping[ir.Value, Tensor]], int]:
    """For an encoder, whose queries, keys and values are as wide as each other."""
    node = value.producer()
    whole = joint["x"] if (joint := _ALL_ROTATED.match(value)) else _columns_of(value).whole
    count = len(node.outputs) if node and whole is not value else 1
    return lambda tensors: tensors[whole].length(-1) // count // heads


def encoder_attention(node: ir.Node) -> Lowering:
    match node.inputs, attributes_of(node):
        case [ir.Value() as q, ir.Value() as k, ir.Value() as v, None, None, bias], {"num_heads": heads, **others}:
            found = _Found([], heads, heads, others.pop("scale", None), _share_of_width(v, heads))
            found.mask = mask_inputs(bias)
            found.take_rotation(q, k, v)
            if not others:
                return found.lowering()
    raise NotLowerable("it is not an encoder's, with a bias as its only mask")


def _cached(past_keys: ir.Value | None, heads: int, scale: float | None) -> _Found:
    match list(past_keys.shape or ()) if past_keys and past_keys.is_graph_input() else ():
        case [1, int(shared_heads), _, int(width)] if past_keys:
            return _Found([], heads, shared_heads, scale, lambda _: width, cache_name=past_keys.name)
    raise NotLowerable("its cache is not an input for one sequence")


def decoder_attention(node: ir.Node) -> Lowering:
    q, k, v, past_keys, _, _, _, *tables = node.inputs
    settings = attributes_of(node)
    if settings.keys() - {"num_heads", "kv_num_heads", "scale", "do_rotary"} or not q:
        raise NotLowerable("it has a window, a cap or an interleaved rotation")
    found = _cached(past_keys, settings["num_heads"], settings.get("scale"))
    if k and v:
        found.take_rotation(q, k, v)
    else:
        width = found.head_width({})
        starts = (0, found.heads * width, (found.heads + found.shared_heads) * width)
        found.parts = [_Columns(q, lambda _, start=start: start) for start in starts]  # type: ignore[misc]
    if settings.get("do_rotary"):
        found.tables = dict(zip(("cos", "sin"), filter(None, tables), strict=True))
    return found.lowering()


def spelled_out_attention(node: ir.Node) -> Lowering | None:
    """A decoder's, whose heads are of a width that onnxruntime's own operator does not take."""
    if not (named := _SPELLED_OUT.match(node.outputs[0])) or not (shape := named["by head"].const_value):
        return None
    found = _cached(named["past k"], int(shape.numpy()[1]), number_in(named["scale"]))
    found.take_rotation(named["q"], named["k"], named["v"])
    return found.lowering()


def earlier_rows(node: ir.Node) -> Lowering | None:
    """A convolution's input after the last few rows of the run before."""
    tail, new = (*node.inputs, None)[:2]
    match list(tail.shape or ()) if tail and tail.is_graph_input() and len(node.inputs) == 2 else ():
        case [1, int(count), int(width)] if tail and attributes_of(node)["axis"] == 1:
            history = History(str(tail.name), width, lead=count)
        case _:
            return None

    def emit(program: Program, x: Tensor) -> Tensor:
        program.write(x, Rows(history, (PAST + count) * width, x.shape[-1]))
        return held(history, (x.shape[0], x.shape[1] + count, x.shape[2]), PAST * width)

    return Lowering([new], emit)
