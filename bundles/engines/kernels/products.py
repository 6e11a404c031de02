"""Products with a stored matrix."""

import onnx_ir as ir

from tabship.bundles.engines.kernels.expressions import Load, NotLowerable, ProductResult, Stored
from tabship.bundles.engines.kernels.general_operators import small_product
from tabship.bundles.engines.kernels.indices import COLUMN, ROW, Index
from tabship.bundles.engines.kernels.patterns import Lowering, Op, attributes_of
from tabship.bundles.engines.kernels.program import Program
from tabship.bundles.engines.kernels.steps import Blocks, Floats, Product
from tabship.bundles.engines.kernels.tensors import Tensor

_BLOCK = 32
# A sum this short, as over a matrix's outlying columns, costs less within the step that reads it than in its own.
_MAX_INLINE_DEPTH = 16
_SCALES = Op("Mul", Op("Cast", "codes"), "row_scales")


def _product(program: Program, x: Tensor, matrix: Blocks | Floats, columns: int) -> Tensor:
    given = program.rows(x)
    result, target = program.result((*x.shape[:-1], Index.of(columns)))
    program.steps.append(Product(x.row_count, Index.of(columns), target, given, x.length(-1), matrix, ProductResult(0)))
    return result


def mat_mul(program: Program, x: Tensor, matrix: Tensor) -> Tensor:
    match matrix.element:
        case Load(Stored(type="f32" | "f16") as values, address) if len(matrix.shape) == 2:
            by_depth, by_column = address.factor_of("row"), address.factor_of("column")
            if address == ROW * by_depth + COLUMN * by_column and matrix.length(0) > _MAX_INLINE_DEPTH:
                return _product(program, x, Floats(values, by_depth, by_column), matrix.length(1))
    return small_product(program, x, matrix)


def quantized_product(node: ir.Node) -> Lowering:
    x, values, scales, zero_points, *others = (*node.inputs, None)
    sizes, coded = attributes_of(node), _SCALES.match(scales)
    if not coded or any(others) or sizes["block_size"] != _BLOCK or sizes["bits"] not in (4, 8):
        raise NotLowerable(f"its matrix is not in blocks of {_BLOCK}, with 4 or 8 bits and coded scales")

    def emit(program: Program, x: Tensor, *parts: Tensor | None) -> Tensor:
        values, codes, row_scales, zero_points = (part.memory if part else None for part in parts)
        if not (values and codes and row_scales):
            raise NotLowerable("its matrix is not stored")
        return _product(program, x, Blocks(sizes["bits"], values, codes, row_scales, zero_points), sizes["N"])

    return Lowering([x, values, coded["codes"], coded["row_scales"], zero_points], emit)
