"""A stack of curves in units of their noise, with first guesses: what a family is fitted to."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import at_least, each, highest
from ...compute.linalg import dot, set_scaled, sum_of
from ...compute.sources import compiled
from ...tuned import VISIBLE
from ..problem.survey import Curves

MAX_SIGNAL = 1e6  # a curve's norm over its noise
# A fit is adequate within this chi-square, beyond one a row, of the best non-negative one; and good at the second.
ADEQUATE, GOOD = 60.0, 10.0


class Scaled(NamedTuple):
    """But for the first two, each field has a leading axis over the curves. A family may improve the last two."""

    sides: tuple[int, int]  # of the grid; the second is 0 unless it is a map's
    matrix: Array
    targets: Array
    first: Array
    last: Array
    noise: Array  # NaN for a curve that is not to be fitted
    totals: Array  # NaN where they are not known
    pins: Array  # the weight of the row that holds a known total
    mass: Array  # about which the priors are centred
    least: Array  # the chi-square of the best non-negative fit, plus one a row
    spikes: Array  # that fit, as far as the data can see it
    amplitude: Array  # the root of the best guess
    width: Array  # of its features, in bins; 0 where sharp lines explain all

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(filter(None, self.sides))


@compiled
def in_noise_units(curves: Scaled, k: int) -> tuple[Array, Array]:
    """Return the matrix and the target of curve k, whose residual is white noise of size 1."""
    first, rows, pinned = curves.first[k], curves.last[k] - curves.first[k], int(curves.totals[k] > 0)
    matrix, target = np.empty((rows + pinned, curves.matrix.shape[1])), np.empty(rows + pinned)
    for i in range(rows):
        set_scaled(matrix[i], 1.0 / curves.noise[k], curves.matrix[first + i])
        target[i] = curves.targets[k, first + i] / curves.noise[k]
    if pinned:
        matrix[rows, :], target[rows] = curves.pins[k], curves.totals[k] * curves.pins[k]
    return matrix, target


@entry
def _guess(surveys: Any, out: Scaled) -> None:
    bins = out.matrix.shape[1]
    visibility = np.empty(bins)
    for k in paced(len(out.targets)):
        used = out.targets[k, out.first[k] : out.last[k]]
        found = surveys.distribution[k]
        total = out.totals[k]
        noise = max(surveys.noise[k] * surveys.model_error[k], np.sqrt(dot(used, used)) / MAX_SIGNAL)
        out.noise[k], visibility[:], brightest = np.nan if np.isnan(surveys.noise[k]) else noise, 0.0, 1e-300
        for i in range(out.first[k], out.last[k]):
            for j in each(bins):
                visibility[j] += (out.matrix[i, j] * (1.0 / noise)) ** 2
        for j in each(bins):
            visibility[j] = np.sqrt(visibility[j])
            brightest = highest(brightest, visibility[j])
        for j in each(bins):
            seen = found[j] * visibility[j]
            out.spikes[k, j] = (
                seen / at_least(visibility[j], 0.01 * brightest) * seen**2 / (seen**2 + VISIBLE**2)
            )
        out.mass[k] = total if total > 0 else sum_of(out.spikes[k]) + 1.0 / brightest
        out.pins[k], out.least[k] = 3.0 * brightest + 1e3 / total, surveys.least[k] / noise**2 + used.size
        out.amplitude[k, :], out.width[k] = np.sqrt(out.mass[k] / bins), bins


def scaled(curves: Curves, surveys: Any, shape: tuple[int, ...]) -> Scaled:
    count, bins = surveys.distribution.shape
    (noise, pins, mass, least, width), (spikes, amplitude) = np.empty((5, count)), np.empty((2, count, bins))
    given = (shape[0], sum(shape[1:])), curves.matrix, curves.targets, surveys.first, surveys.last
    _guess(surveys, out := Scaled(*given, noise, curves.totals, pins, mass, least, spikes, amplitude, width))
    return out
