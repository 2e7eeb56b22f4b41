"""What a field expects of a weak curve, such as one pixel's, as examples drawn from its prior."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array


class Examples(NamedTuple):
    """Draws, one a row. They come in ``bands`` of equal size, each of which is halved into cells ``splits`` times.

    An estimate blends only examples of one ``kind``, such as those with the same terms switched on.
    """

    distributions: Array
    parameters: dict[str, Array]
    curves: Array
    chance: float
    splits: int
    kind: int = 0
    bands: int = 1


class Prior(NamedTuple):
    examples: list[Examples]
    powers: Mapping[
        str, float
    ]  # of the curve's size, with which the distribution and terms grow; otherwise 0
    channels: Array | None = (
        None  # for counts: sums a histogram into the wider channels of the examples' curves
    )
    spread: float = 1.0  # by which to multiply the examples' spread in what no curve can show


def log_uniform(rng: np.random.Generator, low: float, high: float, size: int) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def peaks_at(grid: Array, centres: Array, widths: Array | float) -> Array:
    """Return a log-normal peak of unit mass for each centre. One of no width is as sharp as the grid allows."""
    x = np.log(grid).astype(np.float32)
    steps, middle = np.abs(np.gradient(x)), np.log(centres).clip(x.min(), x.max()).astype(np.float32)
    order = np.argsort(x)
    spread = np.hypot(widths, 0.5 * np.interp(middle, x[order], steps[order])).astype(np.float32)
    masses = np.square((x - middle[:, None]) / spread[:, None])
    masses = np.exp(np.minimum(masses, 60, out=masses) / -2, out=masses) * steps
    return masses / masses.sum(axis=1, keepdims=True)


def mixtures(
    rng: np.random.Generator, grid: Array, low: float, high: float, size: int, widest: float
) -> Array:
    """Return two or three peaks of any place and share."""
    shares = rng.exponential(size=(3, size)).astype(np.float32)
    shares[2] *= rng.random(size) < 0.3
    return sum(
        (
            share[:, None] * peaks_at(grid, log_uniform(rng, low, high, size), widest * rng.random(size) ** 2)
            for share in shares / shares.sum(axis=0)
        ),
        np.zeros((), np.float32),
    )
