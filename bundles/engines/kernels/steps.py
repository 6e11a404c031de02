"""The steps of a plan, each of which is one dispatch. The library's `engines/kernels/plan.js` has the same fields."""

from dataclasses import dataclass, replace

from tabship.bundles.engines.kernels.expressions import Expression, Feed, History, Memory, Stored
from tabship.bundles.engines.kernels.indices import Index


@dataclass(frozen=True)
class Rows:
    """Element `column` of `row` is at `offset + row * stride + column`."""

    memory: Memory
    offset: Index
    stride: Index

    def from_column(self, column: Index | int) -> "Rows":
        return replace(self, offset=self.offset + column)


@dataclass(frozen=True)
class Step:
    rows: Index
    columns: Index
    target: Rows


@dataclass(frozen=True)
class Map(Step):
    value: Expression


@dataclass(frozen=True)
class Norm(Step):
    value: Expression
    gain: Memory
    bias: Memory | None
    epsilon: float
    centered: bool
    """A LayerNorm, as opposed to an RMS norm."""


@dataclass(frozen=True)
class Blocks:
    """A matrix in `MatMulNBits`' own layout."""

    bits: int
    values: Memory
    scale_codes: Memory
    row_scales: Memory
    zero_points: Memory | None


@dataclass(frozen=True)
class Floats:
    values: Stored
    depth_stride: int
    column_stride: int


@dataclass(frozen=True)
class InputNorm:
    gain: Memory
    epsilon: float


@dataclass(frozen=True)
class Product(Step):
    input: Rows
    depth: int
    matrix: Blocks | Floats
    value: Expression
    """What is stored for each result."""
    halves: int = 1
    """With 2, the matrix has twice `columns`, and `value` joins a result from each half."""
    norm: InputNorm | None = None
    """An RMS norm that comes first."""


@dataclass(frozen=True)
class Rotation:
    cos: Memory
    sin: Memory
    positions: Feed | None
    """Without them, the tokens follow on from the cache."""
    interleaved: bool


@dataclass(frozen=True)
class Mask:
    """A token sees those of its segment that are within `radius` positions, unless they are of another group."""

    segments: Feed
    groups: Feed | None = None
    positions: Feed | None = None
    radius: int = 0
    askers: Feed | None = None
    """The token behind each query, if not every token has one."""


@dataclass(frozen=True)
class Attention(Step):
    """There is a row for each query."""

    queries: Rows
    keys: Rows
    values: Rows
    heads: int
    shared_heads: int
    scale: float
    rotation: Rotation | None
    mask: Mask | None = None
    cache: History | None = None
    """In place of a mask. A row has the rotated keys and then the values, each head padded to a multiple of 4."""
