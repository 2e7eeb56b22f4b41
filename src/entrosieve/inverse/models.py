"""The two families of distributions that ``invert`` averages. Each has parameters with a N(0, 1) prior.

A *smooth* distribution is the square of a sum of sines, whose spectrum makes the sum a Gaussian process
with one length scale. A *peaked* one is a sum of Gaussian peaks. Both live on the bins' numbers.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import each, index_of
from ..compute.linalg import add_scaled, apply, combine, dot
from ..compute.sources import interpreted_as, leaf

MARGIN = 0.12  # of the grid, on each side, over which the sines fall to zero
COARSEST, RATIO = 0.25, 1.7  # length scales, as shares of the grid
REACH = 3.6  # frequency times length scale, beyond which sines are left out
MAX_SINES, MAX_MAP_SINES = 1500, 400
AMPLITUDE = 1.0

# Priors of a peak: its log area about an equal share, its position, and its log width in grids.
AREA_SPREAD, POSITION_SPREAD = 0.7, 0.3
WIDTH, WIDTH_SPREAD = 0.05, 0.65
LINE_WIDTH, LINE_SPREAD = 0.004, 0.7


class Sines(NamedTuple):
    """Sines on a grid, slowest first, with the standard deviation of each at every length scale."""

    values: Array  # (sines, bins)
    orders: Array  # (sines, 2): half-waves along each side of the grid
    cosines: tuple[Array, Array]  # along each side, for products of sines
    spectra: Array  # (scales, sines)
    counts: Array  # the sines in use at each scale


class Model(NamedTuple):
    """A smooth model at a length ``scale``, or with scale -1 a peaked one. It has ``size`` parameters."""

    scale: int
    size: int
    mass: float
    width: float
    spread: float


@lru_cache(maxsize=4)
def sines_on(shape: tuple[int, ...]) -> Sines:
    """Return the basis for a curve's grid or a map's."""
    sides = (*shape, 1)[:2]
    phases = [np.pi * ((np.arange(n) + 0.5) / n + MARGIN) / (1 + 2 * MARGIN) for n in sides]
    ranges = [np.arange(1, int(n * (1 + 2 * MARGIN)) + 2 if n > 1 else 2) for n in sides]
    orders = np.stack(np.meshgrid(*ranges, indexing="ij"), axis=-1).reshape(-1, 2)
    frequency = np.linalg.norm(orders[:, : len(shape)], axis=1) * np.pi / (1 + 2 * MARGIN)
    slowest = np.argsort(frequency, kind="stable")[: MAX_SINES if len(shape) == 1 else MAX_MAP_SINES]
    orders, frequency = orders[slowest], frequency[slowest]
    finest = (0.9 if len(shape) == 1 else 1.2) / frequency[-1]
    scales = COARSEST / RATIO ** np.arange(max(int(np.log(COARSEST / finest) / np.log(RATIO)), 0) + 1)
    reach = np.outer(scales, frequency)
    spectra = np.exp(-(reach**2) / 4) * (reach <= max(REACH, reach[0, 0]))
    first, second = (np.sin(np.outer(orders[:, k], phases[k])) for k in (0, 1))
    values = (first[:, :, None] * second[:, None, :]).reshape(len(orders), -1)
    spectra *= np.sqrt(AMPLITUDE / (spectra**2 @ (values**2).sum(axis=1)))[:, None]
    across, along = (np.cos(np.outer(np.arange(2 * orders[:, k].max() + 1), phases[k])) for k in (0, 1))
    return Sines(values, orders, (across, along), spectra, np.count_nonzero(spectra, axis=1))


@leaf
def peak_of(model: Model, theta: Array, k: int, bins: int) -> tuple[float, float, float]:
    """Return the area, position and width of peak k, in bins."""
    area = model.mass * 3.0 / model.size * np.exp(AREA_SPREAD * theta[3 * k])
    position = 0.5 * (bins - 1) + POSITION_SPREAD * bins * theta[3 * k + 1]
    return area, position, model.width * bins * np.exp(model.spread * theta[3 * k + 2])


@leaf
def set_peak(
    model: Model, theta: Array, k: int, bins: int, area: float, position: float, width: float
) -> None:
    """Undo ``peak_of``."""
    theta[3 * k] = np.log(area * model.size / (3.0 * model.mass)) / AREA_SPREAD
    theta[3 * k + 1] = (position - 0.5 * (bins - 1)) / (POSITION_SPREAD * bins)
    theta[3 * k + 2] = np.log(width / (model.width * bins)) / model.spread


BLUR = 0.2  # variance, in bins, that lets the sharpest peak move smoothly between them


@interpreted_as(
    lambda out, mean, variance, top: np.multiply(
        top, np.exp((np.arange(out.size) - mean) ** 2 / (-2 * variance)), out=out
    )
)
@leaf
def _bell(out: Array, mean: float, variance: float, top: float) -> None:
    """Fill in a Gaussian. Its neighbouring values differ by a factor that itself changes by a constant one."""
    centre = int(min(max(mean + 0.5, 0.0), out.size - 1.0)) if mean == mean else 0
    height, shrink = top * np.exp(-0.5 * (centre - mean) ** 2 / variance), np.exp(-1.0 / variance)
    out[:] = 0.0
    for side in range(-1, 2, 2):
        value, i, factor = height, centre, np.exp(-(0.5 + side * (centre - mean)) / variance)
        while 0 <= i < out.size and value > 1e-12 * height:
            out[i] = value
            value, factor, i = value * factor, factor * shrink, i + side


@leaf
def distribution_of(
    model: Model, sines: Sines, theta: Array, mass: Array, parts: Array, scratch: Array
) -> None:
    """Fill in the masses. ``parts`` keeps the amplitude, or each peak, for ``tangents_of``."""
    bins = mass.size
    if model.scale >= 0:
        for k in each(theta.size):
            scratch[k] = theta[k] * sines.spectra[model.scale, k] * np.sqrt(model.mass)
        combine(scratch[: theta.size], sines.values, parts[0])
        for i in each(bins):
            mass[i] = parts[0, i] ** 2
        return
    mass[:] = 0.0
    for k in range(model.size // 3):
        area, position, width = peak_of(model, theta, k, bins)
        variance = width**2 + BLUR
        _bell(parts[k], position, variance, area / np.sqrt(2.0 * math.pi * variance))
        add_scaled(mass, 1.0, parts[k])


@leaf
def tangents_of(model: Model, sines: Sines, theta: Array, parts: Array, tangents: Array) -> None:
    """Set row k to the masses' derivative by parameter k."""
    bins = tangents.shape[1]
    if model.scale >= 0:
        for k in range(theta.size):
            factor = 2.0 * sines.spectra[model.scale, k] * np.sqrt(model.mass)
            for i in each(bins):
                tangents[k, i] = factor * parts[0, i] * sines.values[k, i]
        return
    for k in range(model.size // 3):
        _, position, width = peak_of(model, theta, k, bins)
        precision = 1.0 / (width**2 + BLUR)
        for i in each(bins):
            away = (index_of(i) - position) * precision
            tangents[3 * k, i] = parts[k, i] * AREA_SPREAD
            tangents[3 * k + 1, i] = parts[k, i] * away * POSITION_SPREAD * bins
            tangents[3 * k + 2, i] = parts[k, i] * (away * away - precision) * width**2 * model.spread


@leaf
def add_curvature(model: Model, sines: Sines, pull: Array, work: Array, hessian: Array) -> None:
    """Add the term that holds a smooth amplitude at zero where the data push the mass down.

    It is ``sines @ diag(pull) @ sines.T``, and products of sines are sums of cosines.
    """
    across, along = sines.cosines
    orders, spectrum = sines.orders, sines.spectra[model.scale]
    rows, columns = 0, 0
    for k in range(model.size):
        rows, columns = max(rows, 2 * orders[k, 0] + 1), max(columns, 2 * orders[k, 1] + 1)
    table, line, width = work[:-1], work[-1, : across.shape[1]], along.shape[1]
    for j in range(columns if width > 1 else 1):
        for i in range(line.size):
            line[i] = dot(along[j], pull[i * width :])
        apply(across[:rows], line, table[j])
    for j in range(model.size):
        for k in each(j + 1):
            near, far = abs(orders[j, 0] - orders[k, 0]), orders[j, 0] + orders[k, 0]
            low, high = abs(orders[j, 1] - orders[k, 1]), orders[j, 1] + orders[k, 1]
            value = table[low, near] - table[low, far]
            if width > 1:
                value = 0.5 * (value - table[high, near] + table[high, far])
            hessian[j, k] += value * model.mass * spectrum[j] * spectrum[k]


@leaf
def project(model: Model, sines: Sines, amplitude: Array, theta: Array) -> None:
    """Set a smooth model's parameters close to an amplitude, leaving out what its prior would not allow."""
    apply(sines.values[: model.size], amplitude, theta)
    for k in range(model.size):
        spread, norm = sines.spectra[model.scale, k], dot(sines.values[k], sines.values[k]) * (1 + 2 * MARGIN)
        theta[k] *= spread / (np.sqrt(model.mass) * (norm * spread**2 + 0.003))
