"""The second moments of a matrix's inputs and of its outputs' gradients, which say what an error in it costs."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tabship.exporter.tensors import Floats

_BAND = 256
_RANK = 128
_RIDGE = 1e-4
# A few tokens matter thousands of times more than the rest. Taken at face value, they would be the whole sample.
_TEMPERING = 0.25


class Moments:
    """The sum of `x xᵀ` over tokens. It is symmetric, so only bands of its lower half take time and memory."""

    def __init__(self, width: int) -> None:
        self._width = width
        ends = [min(start + _BAND, width) for start in range(0, width, _BAND)]
        self._bands = [torch.zeros(end - index * _BAND, end) for index, end in enumerate(ends)]

    def add(self, tokens: Tensor) -> None:
        for band in self._bands:
            height, end = band.shape
            band.addmm_(tokens[:, end - height : end].T, tokens[:, :end])

    def whole(self) -> Floats:
        whole = np.empty((self._width, self._width), np.float32)
        for band in self._bands:
            height, end = band.shape
            whole[end - height : end, :end] = band.numpy()
            whole[:end, end - height : end] = band.numpy().T
        return whole


class LowRank(NamedTuple):
    """Off its diagonal, the matrix is about `directions @ directions.T`."""

    diagonal: Floats
    directions: Floats


@cache
def _random_probes(width: int) -> Tensor:
    return torch.randn(width, min(_RANK, -(-width // 4)), generator=torch.Generator().manual_seed(0))


class Sketch:
    """The same sum as `Moments`, seen only through random probes (Nyström's method). A wide output costs little."""

    def __init__(self, width: int) -> None:
        self._probes = _random_probes(width)
        self._diagonal, self._probed = torch.zeros(width), torch.zeros(self._probes.shape)

    def add(self, tokens: Tensor) -> None:
        self._diagonal += torch.linalg.vecdot(tokens, tokens, dim=0)
        self._probed.addmm_(tokens.T, tokens @ self._probes)

    def low_rank(self) -> LowRank:
        probed = self._probed.double()
        values, vectors = torch.linalg.eigh(self._probes.double().T @ probed)
        directions = probed @ vectors / (values.abs() + _RIDGE * values.abs().mean() + 1e-300).sqrt()
        return LowRank(self._diagonal.numpy(), directions.float().numpy())


class Sensitivity:
    """Of one matrix. An error `E` in it costs about `trace(Eᵀ outputs E inputs)`."""

    def __init__(self, shape: tuple[int, int], rows_alike: bool = False) -> None:
        """`rows_alike` is for a row to a token: rounding some with more care would show which the cases used."""
        self._rows, self._inputs = shape[0], Moments(shape[1])
        self._outputs = None if rows_alike else Sketch(shape[0])
        self._stakes = self._tempered = 0.0

    def add(self, tokens: Tensor, gradients: Tensor) -> None:
        """Each token counts by how far an error in its product would move the model's output."""
        length, pull = (torch.linalg.vector_norm(rows, dim=1, keepdim=True).double() for rows in (tokens, gradients))
        stakes = (length * pull).square() / gradients.shape[1]
        tempered = stakes**_TEMPERING
        self._stakes += float(stakes.sum())
        self._tempered += float(tempered.sum())
        self._inputs.add(tokens * torch.nan_to_num(tempered.sqrt() / length).float())
        if self._outputs:
            self._outputs.add(gradients * torch.nan_to_num(tempered.sqrt() / pull).float())

    def inputs(self) -> Floats:
        """At a scale that compares across a model's matrices."""
        return self._inputs.whole() * np.float32(self._stakes / (self._tempered or 1))

    def outputs(self) -> LowRank:
        """At any scale."""
        if self._outputs:
            return self._outputs.low_rank()
        return LowRank(np.ones(self._rows, np.float32), np.zeros((self._rows, 1), np.float32))
