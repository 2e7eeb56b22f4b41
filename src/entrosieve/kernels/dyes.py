"""The prior of a pixel's photons: one lifetime or a few, over a background, behind a response that may be shifted."""

from itertools import product

import numpy as np

from ..compute.arrays import Array
from .photon_terms import Excitation
from .priors import Examples, Prior, log_uniform, mixtures, peaks_at

CELL, CHANNELS = 32, 28  # examples in a cell, and the channels that a histogram is summed into
SINGLE, SHIFTED = 0.85, 0.05  # the chances of one lifetime, and of a shift
# Dark counts over the photons, from and to; their chance; and the bands and splits of single lifetimes and of mixtures.
BACKGROUNDS = (
    (1e-3, 0.1, 0.7, (72, 1), (1, 8)),
    (0.1, 0.6, 0.22, (48, 0), (1, 4)),
    (0.6, 2.0, 0.05, (48, 0), (1, 3)),
    (2.0, 12.0, 0.03, (12, 1), None),
)
SHIFTED_BACKGROUNDS = ((1e-3, 0.3, 1.0, (12, 3), (1, 6)),)
SHIFTS = np.sinh(np.linspace(-2.6, 2.6, 24)) / 2  # in widths of the response


def _wider_channels(mean: Array, order: Array) -> Array:
    """Return the matrix that sums channels: few where the mean decay is bright or steep, many where it is neither."""
    light = mean[order] / mean[order].sum()
    steepness = np.abs(np.gradient(np.sqrt(light)))
    weights = light + steepness / max(steepness.sum(), 1e-300) * 0.7 + 0.5 / order.size
    groups = np.unique(
        ((weights.cumsum() - weights / 2) / weights.sum() * CHANNELS).astype(int), return_inverse=True
    )[1]
    channels = np.zeros((mean.size, groups.max() + 1))
    channels[order, groups] = 1
    return channels


def _moved(grid: Array, by: float) -> Array:
    """Return the matrix that adds to every lifetime."""
    return peaks_at(grid, np.maximum(grid + by, grid.min()), 0.0)


def pixel_prior(rng: np.random.Generator, timing: Excitation, order: Array, doubt: float) -> Prior:
    """``doubt`` is how far the response may be off in time, in a way that no decay can show."""
    pulse, grid = timing.pulse, timing.pulse.lifetimes
    periods = [pulse.span, 0.0] if timing.period is None else [timing.period]
    shifts = [(np.array([timing.shift or 0.0]), 1 - SHIFTED * (timing.shift is None), BACKGROUNDS)]
    shifts += [(SHIFTS * pulse.width, SHIFTED, SHIFTED_BACKGROUNDS)] * (timing.shift is None)  # type: ignore[list-item]
    low, high = max(grid.min(), pulse.width / 3), min(grid.max(), 0.8 * pulse.span)
    low, high = (low, high) if low < high else (grid.min(), grid.max())
    mean = pulse.decays(timing.shift or 0.0, periods[0]) @ ((grid >= low) & (grid <= high))
    channels, examples = _wider_channels(mean.clip(0), order), []
    for account, (period, (moves, chance, backgrounds)) in enumerate(product(periods, shifts)):
        matrices = [
            channels.T @ np.c_[pulse.decays(shift, period), pulse.light(shift, period)].clip(0)
            for shift in moves.tolist()
        ]
        for (least, most, share, *layouts), is_mixed in product(backgrounds, (0, 1)):
            if (layout := layouts[is_mixed]) is None:
                continue
            size = CELL * layout[0] << layout[1]
            if is_mixed:
                masses = mixtures(rng, grid, low, max(high / 1.5, low), size, 0.4)
            else:
                masses = peaks_at(grid, np.sort(log_uniform(rng, low, high, size)), 0.0)
            baseline, chosen = (
                log_uniform(rng, least, most, size) / order.size,
                rng.integers(moves.size, size=size),
            )
            scatter = rng.exponential(0.05, size) * (rng.random(size) < 0.15 * is_mixed)
            curves = np.outer(baseline, channels.sum(axis=0))
            for k, matrix in enumerate(matrices):
                rows = np.flatnonzero(chosen == k)
                curves[rows] += np.c_[masses[rows], scatter[rows]] @ matrix.T
            if doubt:
                masses[::2], masses[1::2] = (
                    masses[::2] @ _moved(grid, doubt),
                    masses[1::2] @ _moved(grid, -doubt),
                )
            terms = {
                "baseline": baseline,
                "scatter": scatter,
                "shift": moves[chosen],
                "period": np.full(size, period),
            }
            odds = chance * share * (1 - SINGLE if is_mixed else SINGLE) / len(periods)
            examples.append(
                Examples(masses, terms, curves, odds, layout[1], 2 * account + is_mixed, layout[0])
            )
    return Prior(examples, {"distribution": 1, "baseline": 1, "scatter": 1}, channels)
