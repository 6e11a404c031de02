"""Rounding a matrix piece by piece, so that the columns (as in GPTQ) and rows to come make up for the error so far."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from tabship.exporter.calibration.moments import LowRank
from tabship.exporter.tensors import Floats
from tabship.exporter.weights.grids import GridFor, Levels
from tabship.exporter.weights.quantize import OUTLIER_COLUMNS, in_blocks
from tabship.exporter.weights.tuning import Rounded

# Inputs are less alike in use than in any sample. Each column is taken to hold this much of its own besides.
_DAMPING = 0.2
_ROW_DAMPING = 0.3
# So that a column which the sample never used still counts for something.
_FLOOR = 0.01
_COLUMNS_AT_A_TIME = 32
# Rows make up only for those of earlier bands. More bands gain nothing.
_BANDS = 4


class _Band(NamedTuple):
    rows: NDArray[np.intp]
    directions: Floats
    """[rows, rank]: how an error in each row moves the outputs that matter."""
    remedy: Floats
    """[rank, rows]: this band's part in undoing such a move."""


def _product(left: Floats, right: Floats) -> Floats:
    # All of this module's products are PyTorch's or einsum's, since NumPy's threads would fight for the cores.
    return (torch.from_numpy(left) @ torch.from_numpy(right)).numpy()


def _importance(energy: Floats) -> Floats:
    return energy + (_FLOOR * np.median(energy) or np.float32(1e-20))


def _bands(outputs: LowRank) -> list[_Band]:
    """The weightiest rows first, since they have the most others left to make up for them."""
    directions, importance = outputs.directions, _importance(outputs.diagonal)
    own = np.maximum(importance - np.square(directions).sum(axis=1), 0) + _ROW_DAMPING * importance
    bands, reach = [], torch.eye(directions.shape[1], dtype=torch.float64)
    for rows in reversed(np.array_split(np.argsort(-importance, kind="stable"), min(_BANDS, len(own)))):
        # The least-squares remedy over this band and the later ones, by Woodbury's identity.
        moves = torch.from_numpy(directions[rows]).double()
        ease = moves.T / torch.from_numpy(own[rows])
        reach = reach + ease @ moves
        bands.append(_Band(rows, directions[rows], torch.linalg.solve(reach, ease).float().numpy()))
    return bands[::-1]


class Compensator:
    """With the inputs' moments `L Lᵀ`, an error `E` in a band of rows costs `|E L|²`.

    `L` is lower triangular, so column k of `E L` is settled once columns k and later are. Going from last to first,
    each column can therefore be aimed at cancelling what the later ones left there.
    """

    def __init__(self, weights: Floats, inputs: Floats, outputs: LowRank, spare_outliers: bool) -> None:
        self._importance = _importance(np.diag(inputs))
        # Outliers come first, to be settled last: they are not rounded, so they take up error and add none.
        peaks = np.abs(weights).max(axis=0)
        worst_first = np.argsort(-self._importance * peaks**2, kind="stable")
        self._outliers = np.sort(worst_first[: OUTLIER_COLUMNS * spare_outliers]).astype(np.int32)
        by_importance = np.argsort(self._importance, kind="stable")
        self._order = np.concatenate([self._outliers, by_importance[~np.isin(by_importance, self._outliers)]])
        # With a diagonal of ones, the damping keeps the factor well within fp32.
        order, sizes = torch.from_numpy(self._order), torch.from_numpy(np.sqrt(self._importance[self._order]))
        correlations = torch.from_numpy(inputs)[order][:, order].div_(sizes).div_(sizes[:, None])
        factor = torch.linalg.cholesky(correlations.fill_diagonal_(1 + _DAMPING), upper=True).mul_(sizes)
        self._pivots: Floats = factor.diagonal().square().numpy()
        self._pull: Floats = factor.div_(factor.diagonal().clone()[:, None]).contiguous().numpy()
        self._weights, self._bands = weights, _bands(outputs)
        self._row_shares = _importance(outputs.diagonal) / _importance(outputs.diagonal).mean()

    def _without_outliers(self) -> Floats:
        rest = self._weights.copy()
        rest[:, self._outliers] = 0
        return rest

    def stake(self) -> float:
        """The expected square of what rounding does to the model's output, if a block's step were its largest weight.

        It compares across a model's matrices.
        """
        peaks = np.abs(in_blocks(self._without_outliers())).max(axis=2)
        pivots = np.zeros_like(self._pivots)
        pivots[self._order[len(self._outliers) :]] = self._pivots[len(self._outliers) :]
        return float(np.einsum("r,rb,b->", self._row_shares, np.square(peaks), in_blocks(pivots[None])[0].sum(axis=1)))

    def fit(self, grid_for: GridFor) -> Rounded:
        rest, spared = self._without_outliers(), len(self._outliers)
        grid = grid_for(rest, self._importance)
        levels, outliers = np.empty(rest.shape, np.int8), np.empty((len(rest), spared), np.float32)
        moved = np.zeros((rest.shape[1], len(self._bands[0].remedy)), np.float32)
        for band in self._bands:
            weights, steps, lowest = (
                self._by_column(array, band) for array in (self._weights, grid.steps, grid.lowest)
            )
            aims = weights + _product(moved, band.remedy)
            chosen, errors = self._round(aims, steps, lowest, lowest + grid.span)
            settled = aims - errors
            moved += _product(weights - settled, band.directions)
            levels[band.rows], outliers[band.rows] = chosen[np.argsort(self._order)].T, settled[:spared].T
        return Rounded(grid.pack(levels), self._outliers, outliers)

    def _by_column(self, array: Floats, band: _Band) -> Floats:
        """One column to a row, in the order of the factor."""
        columns: Floats = np.broadcast_to(array, self._weights.shape)[band.rows].T[self._order]
        return columns

    def _round(self, weights: Floats, steps: Floats, lowest: Floats, highest: Floats) -> tuple[Levels, Floats]:
        spared = len(self._outliers)
        aims, levels, errors = weights.copy(), np.zeros_like(weights), np.zeros_like(weights)
        for end in range(len(weights), 0, -_COLUMNS_AT_A_TIME):
            start = max(end - _COLUMNS_AT_A_TIME, 0)
            aims[start:end] += _product(self._pull[start:end, end:], errors[end:])
            for k in reversed(range(start, end)):
                settled = aim = aims[k]
                aim += np.einsum("k,kr->r", self._pull[k, k + 1 : end], errors[k + 1 : end])
                if k >= spared:
                    settled = np.minimum(np.maximum(np.rint(aim / steps[k]), lowest[k]), highest[k], out=levels[k])
                    settled = settled * steps[k]
                np.subtract(weights[k], settled, out=errors[k])
        return levels.astype(np.int8), errors
