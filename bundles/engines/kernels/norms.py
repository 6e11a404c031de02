"""LayerNorm and the RMS norm, alone or after a sum."""

from functools import partial

import onnx_ir as ir

from tabship.bundles.engines.kernels.expressions import NotLowerable
from tabship.bundles.engines.kernels.general_operators import elementwise
from tabship.bundles.engines.kernels.indices import Index
from tabship.bundles.engines.kernels.patterns import Lowering, Op, attributes_of, number_in
from tabship.bundles.engines.kernels.program import Program
from tabship.bundles.engines.kernels.steps import Norm
from tabship.bundles.engines.kernels.tensors import Tensor

_MEAN_SQUARE = Op("ReduceMean", Op("Mul", "x", "x"), axes=[-1])
_RMS_NORM = Op("Mul", Op("Div", "x", Op("Sqrt", Op("Add", _MEAN_SQUARE, "epsilon"))), "gain")


def norm(
    program: Program,
    x: Tensor,
    gain: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    centered: bool = True,
) -> Tensor:
    if axis != -1 or gain.shape != x.shape[-1:] or not gain.memory or (bias and not bias.memory):
        raise NotLowerable("it needs a stored gain for each element of the last axis")
    result, target = program.result(x.shape)
    width = Index.of(x.length(-1))
    program.steps.append(
        Norm(x.row_count, width, target, x.element, gain.memory, bias.memory if bias else None, epsilon, centered)
    )
    return result


def norm_of_sum(node: ir.Node) -> Lowering:
    epsilon, centered = attributes_of(node)["epsilon"], node.op_type == "SkipLayerNormalization"
    keeps_sum = any(total.uses() or total.is_graph_output() for total in node.outputs[3:])
    if node.inputs[3 + centered :] or any(statistic.uses() for statistic in node.outputs[1:3]):
        raise NotLowerable("it adds a bias to the sum, or gives its statistics")

    def emit(program: Program, update: Tensor, stream: Tensor, *weights: Tensor) -> list[Tensor | None]:
        total = elementwise("add", program, update, stream)
        total = program.stored(total) if keeps_sum else total
        return [norm(program, total, *weights, epsilon=epsilon, centered=centered), None, None, total]

    return Lowering(node.inputs, emit)


def spelled_out_norm(node: ir.Node) -> Lowering | None:
    found = _RMS_NORM.match(node.outputs[0])
    if not found or (epsilon := number_in(found["epsilon"])) is None:
        return None
    return Lowering([found["x"], found["gain"]], partial(norm, epsilon=epsilon, centered=False))
