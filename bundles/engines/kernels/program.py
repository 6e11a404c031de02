"""The steps that a lowering has made so far."""

from dataclasses import dataclass, field
from itertools import count

from tabship.bundles.engines.kernels.expressions import Load, Work, parts_of
from tabship.bundles.engines.kernels.indices import COLUMN, ROW, ZERO, Index, product
from tabship.bundles.engines.kernels.steps import Map, Rows, Step
from tabship.bundles.engines.kernels.tensors import Shape, Tensor, held


@dataclass
class Program:
    steps: list[Step] = field(default_factory=list)
    outputs: dict[str, Tensor] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=count)

    def result(self, shape: Shape) -> tuple[Tensor, Rows]:
        """New memory, as its readers see it and as a step's target."""
        work = Work(str(next(self._numbers)), product(shape))
        return held(work, shape), Rows(work, ZERO, shape[-1])

    def write(self, tensor: Tensor, target: Rows) -> None:
        self.steps.append(Map(tensor.row_count, tensor.shape[-1], target, tensor.element))

    def stored(self, tensor: Tensor) -> Tensor:
        if isinstance(tensor.memory, Work):
            return tensor
        result, target = self.result(tensor.shape)
        self.write(tensor, target)
        return result

    def reusable(self, tensor: Tensor) -> Tensor:
        """The same, but cheap to read more than once."""
        return self.stored(tensor) if tensor.needs_arithmetic else tensor

    def rows(self, tensor: Tensor) -> Rows:
        """Where it lies, after it has been stored if need be."""
        found = rows_read_by(tensor.element, tensor.shape[-1])
        return found or self.rows(self.stored(tensor))


def rows_read_by(value: object, columns: Index) -> Rows | None:
    """If all that an expression does is to read whole rows of a run's own results."""
    if not isinstance(value, Load) or not isinstance(value.memory, Work):
        return None
    stride = Index.of(value.address.factor_of("row"))
    if value.address == ROW * columns + COLUMN:
        stride = columns
    offset = value.address - ROW * stride - COLUMN
    is_plain = not any(part in ("row", "column") or isinstance(part, Load) for part in parts_of(offset))
    return Rows(value.memory, offset, columns if stride == ZERO else stride) if is_plain else None
