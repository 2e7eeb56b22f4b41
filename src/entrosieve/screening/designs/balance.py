"""The sizes of differences between groups that have been given the same covariates.

Each sample is weighted by its contrast's residual, so two sides' means differ by a regression's coefficient.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ...compute.arrays import Array
from ..matrices.columns import Columns
from ..matrices.tallies import Tallies
from .design import Design

LEAST_WEIGHT = 0.01  # that the gaps must leave of a side


class Balance(NamedTuple):
    weights: Array  # (samples, sides x groups), which add up to 1 on each side
    spreads: Array  # of what the adjustment leaves of each group's indicator


def balance_of(designs: list[Design]) -> Balance:
    weights, spreads = [], []
    for design in designs:
        inside = design.contrasts.reshape(-1, design.edges[-1])[: 0 if design.ordered else None]
        left = design.adjustment.residuals(inside[None])[0]
        squares = np.maximum(np.vecdot(left, left), 1e-9)
        sides = np.stack([left * inside, left * (inside - 1)]) / squares[:, None]
        weights.append(np.where(design.cells >= 0, sides[..., design.cells], 0))
        spreads.append(left.std(axis=1))
    by_sample = np.hstack(weights).reshape(-1, designs[0].cells.size).T
    return Balance(np.ascontiguousarray(by_sample), np.concatenate(spreads))


def balanced_sums(columns: Columns, balance: Array) -> tuple[Array, Array]:
    """Return the weighted sums of a block's values, and the weights of its gaps."""
    shape = columns.starts.size - 1, len(balance)

    def summed(values: Array) -> Array:
        if columns.dense:
            return values.reshape(shape) @ balance
        return sparse.csr_array((values, columns.cells, columns.starts), shape) @ balance

    nothing = np.zeros((shape[0], balance.shape[1]))
    if not balance.size:
        return nothing, nothing
    with np.errstate(invalid="ignore"):  # of infinite values
        if not (absent := np.isnan(columns.values)).any():
            return summed(columns.values), nothing
        return summed(np.where(absent, 0, columns.values)), summed(1.0 * absent)


def balanced_sides(
    sums: Array, lost: Array, balance: Array, counts: Array, tallies: Tallies
) -> tuple[Array, Array]:
    """Return the counts and totals, as (sides, features, groups), that have the weighted means."""
    sums, left = (
        part.reshape(len(sums), 2, -1).swapaxes(0, 1) for part in (sums, balance.sum(axis=0) - lost)
    )
    means = sums / np.where(left > LEAST_WEIGHT, left, np.nan)
    # Weights can be negative, but the mean of positive values cannot.
    means = np.where((tallies.sums >= 0).all(axis=1)[:, None], np.maximum(means, 0), means)
    return counts * (left > LEAST_WEIGHT), means * counts


def adjusted_auc(correlations: Array, spreads: Array) -> Array:
    """Return the chance of being the higher of two samples with the same covariates, as if the scores were normal."""
    first = correlations.clip(-1 + 1e-12, 1 - 1e-12)
    return special.ndtr(first / np.sqrt(2 - 2 * first**2) / np.maximum(spreads, 1e-9))
