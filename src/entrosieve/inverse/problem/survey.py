"""A first look at a compressed curve: its noise, its useful rank and whether it needs a baseline."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.linalg import dot, set_scaled
from ...compute.sources import compiled, leaf
from ...tuned import BASELINE_GAIN, MODEL_ERROR_POWER
from .nnls import nnls

NOISE_FLOOR = 1e-7  # of the curve's norm: data with less noise count as noise-free
SPARE_ROWS = 2


class Curves(NamedTuple):
    """A compressed kernel, and a row or a value for each of its curves."""

    matrix: Array
    singular: Array
    fixed: int
    measurements: int
    targets: Array
    outside: Array
    levels: Array  # of the noise: NaN where it is to be estimated
    inflation: Array
    totals: Array  # NaN where they are to be fitted


class Survey(NamedTuple):
    """Rows ``first:last`` are to be fitted. ``noise`` is NaN where it cannot be estimated.

    For a stack, each field has a leading axis over the curves.
    """

    first: int
    last: int
    noise: float
    freedom: int
    outside: float  # the squared residual that no distribution can remove
    least: float  # and what the best non-negative one leaves inside the rows
    distribution: Array
    model_error: float  # a factor on the noise: 1, or more where no distribution fits


@leaf
def _useful_rows(singular: Array, mass: float, noise: float) -> int:
    """Count the directions along which even one sharp line of this mass would show in the noise."""
    count = 0
    while count < singular.size and singular[count] * mass > 0.5 * noise:
        count += 1
    return min(count + SPARE_ROWS, singular.size)


@compiled
def _survey(
    matrix: Array,
    singular: Array,
    fixed: int,
    count: int,
    target: Array,
    outside: float,
    noise: float,
    inflation: float,
) -> Survey:
    """Fit by non-negative least squares, and estimate the noise from the residual unless it is given.

    An estimate is multiplied by ``inflation``, which allows for correlation between neighbours.
    """
    terms = len(matrix) - singular.size
    energy = dot(target[fixed:], target[fixed:]) + outside
    floor = NOISE_FLOOR * np.sqrt(max(energy, 1e-10))
    # A deliberately low guess of the noise keeps every row that can matter.
    spare = count - len(matrix)
    guess = noise if noise > 0 else (0.2 * np.sqrt(outside / spare) if spare > 7 else 0.0)
    mass = np.sqrt(energy * matrix.shape[1]) / max(singular[0], 1e-300)
    last = terms + _useful_rows(singular, mass, max(guess, floor))
    beyond = outside + dot(target[last:], target[last:])

    first, distribution = fixed, np.empty(matrix.shape[1])
    least, bins = nnls(matrix[fixed:last], target[fixed:last], 1e-4 * floor**2, distribution)
    if terms > fixed:
        variance = max(noise**2 if noise > 0 else beyond / max(count - last, 1), floor**2)
        if least > 0.3 * BASELINE_GAIN * variance or count - last < 8:
            other = np.empty(matrix.shape[1])
            lesser, fewer = nnls(matrix[terms:last], target[terms:last], 1e-4 * floor**2, other)
            freedom = count - terms - fewer
            needed = BASELINE_GAIN
            if not noise > 0:
                variance = max(inflation**2 * (beyond + lesser) / max(freedom, 1), floor**2)
                needed = freedom * np.expm1(BASELINE_GAIN / (freedom - 0.5)) if freedom > 1 else np.inf
            if least - lesser > needed * variance:
                first, least, bins, distribution = terms, lesser, fewer, other

    freedom = count - first - bins
    if not noise > 0:
        noise = inflation * np.sqrt((beyond + least) / freedom) if freedom > 1 else np.nan
        # An exact fit proves that there is no noise only if the kernel could not have fitted any.
        if noise <= floor and bins > 0 and spare <= 0 and singular[-1] > 1e-4 * singular[0]:
            noise = np.nan
    else:
        freedom = 0
    if not np.isnan(noise):
        noise = max(noise, floor)
        shorter = min(last, terms + max(_useful_rows(singular, mass, noise), bins))
        dropped = dot(target[shorter:last], target[shorter:last])
        last, beyond, least = shorter, beyond + dropped, max(least - dropped, 0.0)
    expected = max(last - first - bins, 2)
    excess = least / noise**2 / expected
    model_error = excess**MODEL_ERROR_POWER if excess > 1 + 8 / np.sqrt(expected) + 10 / expected else 1.0
    return Survey(first, last, noise, freedom, beyond, least, distribution, model_error)


@compiled
def survey_of(stack: Any, k: int) -> Survey:
    first, last, noise, freedom, outside, least, distribution, model_error = stack
    return Survey(
        first[k], last[k], noise[k], freedom[k], outside[k], least[k], distribution[k], model_error[k]
    )


@entry
def _survey_each(curves: Curves, out: Any) -> None:
    for k in paced(len(curves.targets)):
        found = _survey(
            curves.matrix,
            curves.singular,
            curves.fixed,
            curves.measurements,
            curves.targets[k],
            curves.outside[k],
            curves.levels[k],
            curves.inflation[k],
        )
        out.first[k] = found.first
        out.last[k] = found.last
        out.noise[k] = found.noise
        out.freedom[k] = found.freedom
        out.outside[k], out.least[k], out.model_error[k] = found.outside, found.least, found.model_error
        set_scaled(out.distribution[k], 1.0, found.distribution)


def surveyed(curves: Curves) -> Any:
    """Return the survey of each curve."""
    count = len(curves.targets)
    first, last, freedom = np.empty((3, count), np.int64)
    noise, outside, least, model_error = np.empty((4, count))
    fields: Any = (
        first,
        last,
        noise,
        freedom,
        outside,
        least,
        np.empty((count, curves.matrix.shape[1])),
        model_error,
    )
    _survey_each(curves, surveys := Survey(*fields))
    return surveys


def has_signal(gain: ArrayLike, noise: ArrayLike, freedom: ArrayLike, needed: float) -> Array:
    """Say whether the best distribution lowers the squared residual of none by more than noise would."""
    # An estimated noise may be too low.
    allowance = np.where(np.equal(freedom, 0), 1, 1 + 8 / np.maximum(freedom, 1))
    return np.greater(gain, needed * allowance * np.square(noise))


def cost_without(matrix: Array, target: Array, found: Survey, bins: Array) -> float:
    """Return the rise in chi-square when ``bins`` must be empty."""
    rows = slice(found.first, found.last)
    rest = np.ascontiguousarray(matrix[rows][:, ~bins])
    return (_least_squares(rest, target[rows]) - found.least) / (found.noise * found.model_error) ** 2


@entry
def _least_squares(matrix: Array, target: Array) -> float:
    return nnls(matrix, target, 0.0, np.empty(matrix.shape[1]))[0]
