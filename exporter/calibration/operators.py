"""The ONNX operators that tabship's own graphs use, in PyTorch, so that gradients can flow through those graphs.

Each takes its node's inputs in order and its attributes by name, and covers only the uses that the builders make of it.
"""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor
from torch.nn import functional

_TYPES = {ir.DataType.FLOAT: torch.float32, ir.DataType.INT32: torch.int32, ir.DataType.INT64: torch.int64}


def _gather(data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    axis %= data.ndim
    picked = data.index_select(axis, indices.flatten().long() % data.shape[axis])
    return picked.reshape(data.shape[:axis] + indices.shape + data.shape[axis + 1 :])


def _gather_by_row(data: Tensor, indices: Tensor, batch_dims: int) -> Tensor:
    return data[torch.arange(len(data))[:, None], indices[..., 0]]


def _reshape(x: Tensor, shape: Tensor) -> Tensor:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape.tolist())])


def _unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    for axis in sorted(axes.tolist()):
        x = x.unsqueeze(axis)
    return x


def _slice(x: Tensor, start: Tensor, end: Tensor, axis: Tensor) -> Tensor:
    return x[(*[slice(None)] * (int(axis) % x.ndim), slice(int(start), int(end)))]


def _pad(x: Tensor, pads: Tensor, value: Tensor | float = 0.0) -> Tensor:
    return functional.pad(x, pads.reshape(2, -1).T.flip(0).flatten().tolist(), value=float(value))


def _layer_norm(x: Tensor, gain: Tensor, bias: Tensor | None = None, *, epsilon: float, axis: int = -1) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], gain, bias, epsilon)


def _rms_norm(x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], gain, epsilon)


def _after_sum(norm: Callable[..., Tensor]) -> Callable[..., tuple[Tensor | None, ...]]:
    def add_and_norm(update: Tensor, stream: Tensor, *weights: Tensor, epsilon: float) -> tuple[Tensor | None, ...]:
        total = update + stream
        return norm(total, *weights, epsilon=epsilon), None, None, total

    return add_and_norm


def _rotate(x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor, interleaved: int = 0) -> Tensor:
    if positions.ndim == 1:
        positions = positions + torch.arange(x.shape[1])[None]
    pairs, cos, sin = cos.shape[-1], cos[positions][:, :, None], sin[positions][:, :, None]
    axis = -1 if interleaved else -2
    first, second = x.unflatten(-1, (-1, pairs, 2) if interleaved else (-1, 2, pairs)).unbind(axis)
    return torch.stack([first * cos - second * sin, second * cos + first * sin], axis).flatten(2)


def _by_head(x: Tensor, count: int) -> Tensor:
    return torch.unflatten(x, -1, (count, -1)).transpose(1, 2)


def _attend(q: Tensor, k: Tensor, v: Tensor, _: None, __: None, bias: Tensor, num_heads: int, scale: float) -> Tensor:
    q, k, v = (_by_head(x, num_heads) for x in (q, k, v))
    return functional.scaled_dot_product_attention(q, k, v, bias, scale=scale).transpose(1, 2).flatten(2)


def _attend_causally(
    q: Tensor, k: Tensor | None, v: Tensor | None, past_k: Tensor, past_v: Tensor, *rest: Tensor, **settings: Any
) -> tuple[Tensor, Tensor, Tensor]:
    """Without `k` and `v`, `q` holds all three, and `rest` ends with the tables that rotate them."""
    count, shared = settings["num_heads"], settings["kv_num_heads"]
    if k is None or v is None:
        q, k, v = q.split([heads * past_k.shape[-1] for heads in (count, shared, shared)], -1)
        q, k = (_rotate(x, torch.tensor([past_k.shape[2]]), rest[-2], rest[-1]) for x in (q, k))
    k, v = (torch.cat([past, _by_head(new, shared)], 2) for past, new in ((past_k, k), (past_v, v)))
    visible = torch.ones(q.shape[1], k.shape[2], dtype=torch.bool).tril(past_k.shape[2])
    context = functional.scaled_dot_product_attention(_by_head(q, count), k, v, visible, enable_gqa=True)
    return context.transpose(1, 2).flatten(2), k, v


OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "ArgMax": lambda x, axis: x.argmax(axis, keepdim=True),
    "Cast": lambda x, to: x.to(_TYPES[ir.DataType(to)]),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Cos": torch.cos,
    "CumSum": lambda x, axis: x.cumsum(int(axis)),
    "Div": torch.div,
    "Erf": torch.erf,
    "Gather": _gather,
    "GatherND": _gather_by_row,
    "Gelu": functional.gelu,
    "GreaterOrEqual": torch.ge,
    "GroupQueryAttention": _attend_causally,
    "LayerNormalization": _layer_norm,
    "Log": torch.log,
    "MatMul": torch.matmul,
    "Mul": torch.mul,
    "MultiHeadAttention": _attend,
    "Neg": torch.neg,
    "Pad": _pad,
    "QuickGelu": lambda x, alpha: x * torch.sigmoid(alpha * x),
    "Range": lambda start, end, step: torch.arange(int(start), int(end), int(step)),
    "ReduceMax": lambda x, axes: x.amax(tuple(axes), keepdim=True),
    "ReduceMean": lambda x, axes: x.mean(tuple(axes), keepdim=True),
    "ReduceSum": lambda x, axes: x.sum(axes.tolist(), keepdim=True),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "RotaryEmbedding": _rotate,
    "Shape": lambda x, start=0: torch.tensor(x.shape[start:]),
    "Sigmoid": torch.sigmoid,
    "Sin": torch.sin,
    "SkipLayerNormalization": _after_sum(_layer_norm),
    "SkipSimplifiedLayerNormalization": _after_sum(_rms_norm),
    "Slice": _slice,
    "Softmax": lambda x, axis: x.softmax(axis),
    "Split": lambda x, widths=None, *, axis, parts: (
        x.chunk(parts, axis) if widths is None else x.split(widths.tolist(), axis)
    ),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(axes.tolist()),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm=(1, 0): x.permute(tuple(perm)),
    "Unsqueeze": _unsqueeze,
}
