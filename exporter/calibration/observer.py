"""Watching a model answer cases: what each matrix is multiplied by, and how much the answers depend on the product."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

from tabship.exporter.calibration.batching import count_tokens
from tabship.exporter.calibration.interpreter import Interpreter
from tabship.exporter.calibration.moments import Sensitivity
from tabship.exporter.calibration.release_memory import trim_heap
from tabship.exporter.families.protocol import PRESENT, Arrays
from tabship.exporter.graph.builder import FLOAT, Builder
from tabship.exporter.tensors import Matrix
from tabship.exporter.variants import Blueprint
from tabship.exporter.weights.formats import WeightFormat
from tabship.exporter.weights.store import WeightStore

# A run's activations are kept for its gradients: about 1.5 MB a token for the 421M model.
MAX_RUN_TOKENS = 1024
# A graph marks a place that holds no option with a logit below this.
_UNUSED_BELOW = -1e3
_DOMAIN = "tabship"


@dataclass(frozen=True)
class Observed:
    matrix: Matrix
    sensitivity: Sensitivity
    is_head: bool
    """It scores a vocabulary."""


class _OpenFormat(WeightFormat):
    """Leaves every product and lookup that a format would quantize to an operator of the observer's."""

    def __init__(self) -> None:
        super().__init__(WeightStore(Path(), "unused"))
        self.matrices: dict[str, Matrix] = {}
        self.tables: dict[str, Matrix] = {}
        self.heads: set[str] = set()
        self.favours_rows = False

    def multiply(self, b: Builder, x: ir.Value, matrix: Matrix) -> ir.Value:
        self.matrices[matrix.key] = matrix
        return b.op("Product", x, domain=_DOMAIN, key=matrix.key)

    def embed(self, b: Builder, ids: ir.Value, table: Matrix, exact_ids: Sequence[int]) -> ir.Value:
        self.favours_rows = True
        return self.embed_tied(b, ids, table)

    def embed_tied(self, b: Builder, ids: ir.Value, table: Matrix) -> ir.Value:
        self.tables[table.key] = table
        return b.op("Lookup", ids, domain=_DOMAIN, dtype=FLOAT, key=table.key)

    def _score_shard(self, b: Builder, x: ir.Value, shard: Matrix) -> ir.Value:
        self.heads.add(shard.key)
        return self.multiply(b, x, shard)

    def _stored(self, b: Builder, key: str, encode: Callable[[], Sequence[NDArray[Any]]]) -> list[ir.Value]:
        return [b.constant(array, array.dtype) for array in encode()]


class _Product(torch.autograd.Function):
    """`x @ weights.T` over fp16 weights, which are widened for a moment, and noted on the way back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, _anchor: Tensor, widened: Callable[[], Tensor], noted: Observed | None) -> Tensor:
        ctx.save_for_backward(x)
        ctx.widened, ctx.noted = widened, noted
        return x @ widened().T

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        if ctx.noted:
            ctx.noted.sensitivity.add(ctx.saved_tensors[0], gradient)
        return gradient @ ctx.widened(), None, None, None


def _narrowed(kept: Tensor) -> Tensor:
    """Activations wait for their gradients in fp16, which is ample for weighing tokens. A norm's statistics stay."""
    if kept.dtype != torch.float32 or kept.ndim < 2 or kept.shape[-1] == 1:
        return kept
    return kept.detach().half().nan_to_num_()


def _restored(kept: Tensor) -> Tensor:
    return kept.float() if kept.dtype == torch.float16 else kept


def _in_one_block(matrices: Mapping[str, Matrix]) -> dict[str, Tensor]:
    """In fp16. The allocator gives one large block back to the system, and would keep many small ones."""
    sizes = [math.prod(matrix.shape) for matrix in matrices.values()]
    parts = torch.split(torch.empty(sum(sizes), dtype=torch.float16), sizes)
    return {
        key: part.view(matrix.shape).copy_(torch.from_numpy(matrix.read()))
        for part, (key, matrix) in zip(parts, matrices.items(), strict=True)
    }


class Observer:
    """Runs a model's graph over its unrounded weights."""

    def __init__(self, blueprint: Blueprint, tokens_only: bool = False) -> None:
        layout = _OpenFormat()
        graph = blueprint.built(layout).finished().graph
        self.observed = {
            key: Observed(matrix, Sensitivity(matrix.shape, key in layout.heads), key in layout.heads)
            for key, matrix in layout.matrices.items()
            if not tokens_only
        }
        self.favours_rows = layout.favours_rows
        """Whether a format will store some tokens' embeddings more exactly than others'."""
        self.token_stakes: dict[int, float] = defaultdict(float)
        """For each token that was met, how far a relative error in its embedding would move the output."""
        self.tokens = 0
        self.overlong_runs = 0
        self._tables, self._only_gaps_count = layout.tables, blueprint.only_gaps_count
        self._weights = _in_one_block(layout.matrices)
        self._widened = torch.empty(max(weights.numel() for weights in self._weights.values()))
        self._interpreter = Interpreter(graph, {"Product": self._product, "Lookup": self._lookup})
        self._anchor = torch.zeros((), requires_grad=True)
        self._random = torch.Generator().manual_seed(0)

    def run_together(self, runs: Sequence[Arrays]) -> list[Arrays]:
        """More than `MAX_RUN_TOKENS` at once are answered, but not observed."""
        count = count_tokens(runs)
        with torch.set_grad_enabled(count <= MAX_RUN_TOKENS), saved_tensors_hooks(_narrowed, _restored):
            results = self._interpreter.run(runs)
            if count <= MAX_RUN_TOKENS:
                torch.stack([self._in_random_direction(outputs) for outputs in results]).sum().backward()
                self.tokens += count
            else:
                self.overlong_runs += len(runs)
        trim_heap()
        return [{name: output.detach().numpy() for name, output in outputs.items()} for outputs in results]

    def release(self) -> None:
        """Free the weights. What was observed stays."""
        self._weights.clear()

    def _in_random_direction(self, outputs: Mapping[str, Tensor]) -> Tensor:
        """Over many runs, the gradient of this weighs every output alike, at one pass for each."""
        first, *others = (output for name, output in outputs.items() if not name.startswith(PRESENT))
        if self._only_gaps_count:
            used = first > _UNUSED_BELOW
            drawn = torch.randn(first.shape, generator=self._random) * used
            centred = (drawn - drawn.sum(-1, keepdim=True) / used.sum(-1, keepdim=True).clamp(1)) * used
            return (first * torch.nn.functional.normalize(centred, dim=-1)).sum()
        # The same relative error counts the same in each output.
        alike = [first, *(other * torch.nan_to_num(first.norm() / other.norm(), posinf=1).detach() for other in others)]
        values = torch.cat([output.flatten() for output in alike])
        return values @ (torch.randint(2, values.shape, generator=self._random) * 2.0 - 1)

    def _product(self, inputs: Sequence[Tensor], key: str) -> list[Tensor]:
        weights, room = self._weights[key], self._widened

        def widened() -> Tensor:
            return room[: weights.numel()].view(weights.shape).copy_(weights)

        rows = [x.flatten(0, -2) for x in inputs]
        # The anchor asks for a gradient, which the first product's input may not.
        product = _Product.apply(torch.cat(rows), self._anchor, widened, self.observed.get(key))  # type: ignore[no-untyped-call]
        parts = product.split([len(of_run) for of_run in rows])
        return [part.reshape(*x.shape[:-1], -1) for part, x in zip(parts, inputs, strict=True)]

    def _lookup(self, inputs: Sequence[Tensor], key: str) -> list[Tensor]:
        table, tokens = self._tables[key], [token for ids in inputs for token in ids.flatten().tolist()]
        rows = torch.from_numpy(table.file.read(table.name, tokens)).requires_grad_()
        energies = rows.detach().square().sum(1)

        def note(gradient: Tensor) -> None:
            for token, stake in zip(tokens, (gradient.square().sum(1) * energies).tolist(), strict=True):
                self.token_stakes[token] += stake

        rows.register_hook(note)
        parts = rows.split([ids.numel() for ids in inputs])
        return [part.reshape(*ids.shape, -1) for part, ids in zip(parts, inputs, strict=True)]
