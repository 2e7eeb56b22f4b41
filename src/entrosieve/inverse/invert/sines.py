"""Sines on a grid, whose random sums are Gaussian processes at a ladder of length scales."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...tuned import COARSEST_SCALE, SCALE_RATIO, SINE_MARGIN

REACH = 3.6  # frequency times length scale, beyond which sines are left out
MAX_SINES, MAX_MAP_SINES = 1500, 400


class Sines(NamedTuple):
    """Sines on a grid, slowest first, with the standard deviation of each at every length scale."""

    values: Array  # (sines, bins)
    orders: Array  # (sines, 2): half-waves along each side of the grid
    cosines: tuple[Array, Array]  # along each side, for products of sines
    spectra: Array  # (scales, sines)
    counts: Array  # the sines in use at each scale


@lru_cache(maxsize=4)
def sines_on(shape: tuple[int, ...]) -> Sines:
    """Return the basis for a curve's grid or a map's."""
    sides = (*shape, 1)[:2]
    phases = [np.pi * ((np.arange(n) + 0.5) / n + SINE_MARGIN) / (1 + 2 * SINE_MARGIN) for n in sides]
    ranges = [np.arange(1, int(n * (1 + 2 * SINE_MARGIN)) + 2 if n > 1 else 2) for n in sides]
    orders = np.stack(np.meshgrid(*ranges, indexing="ij"), axis=-1).reshape(-1, 2)
    frequency = np.linalg.norm(orders[:, : len(shape)], axis=1) * np.pi / (1 + 2 * SINE_MARGIN)
    slowest = np.argsort(frequency, kind="stable")[: MAX_SINES if len(shape) == 1 else MAX_MAP_SINES]
    orders, frequency = orders[slowest], frequency[slowest]
    finest = (0.9 if len(shape) == 1 else 1.2) / frequency[-1]
    scales = COARSEST_SCALE / SCALE_RATIO ** np.arange(
        max(int(np.log(COARSEST_SCALE / finest) / np.log(SCALE_RATIO)), 0) + 1
    )
    reach = np.outer(scales, frequency)
    spectra = np.exp(-(reach**2) / 4) * (reach <= max(REACH, reach[0, 0]))
    first, second = (np.sin(np.outer(orders[:, k], phases[k])) for k in (0, 1))
    values = (first[:, :, None] * second[:, None, :]).reshape(len(orders), -1)
    spectra *= np.sqrt(1.0 / (spectra**2 @ (values**2).sum(axis=1)))[:, None]
    across, along = (np.cos(np.outer(np.arange(2 * orders[:, k].max() + 1), phases[k])) for k in (0, 1))
    return Sines(values, orders, (across, along), spectra, np.count_nonzero(spectra, axis=1))
