"""Values that repeat: exact ones, which keep their mass, and rounded ones, which are spread over their step."""

import numpy as np

from ...compute.arrays import Array
from .points import MOST, Points

FEW = 12  # distinct values, among which a frequent one is just a mode
HEAP = 5  # the fewest repeats
PREFERRED = 0.05  # the share of a decade's values that a coarser unit must account for


def _heaps(repeats: Array) -> Array:
    """Mark the values that repeat far more than their neighbours."""
    if repeats.max() < HEAP or (repeats.size <= FEW and np.count_nonzero(repeats > 1) > 2):
        return np.zeros(repeats.size, bool)
    heaps = repeats >= HEAP
    around = np.pad(repeats, 2, constant_values=1)[np.add.outer(np.flatnonzero(heaps), [0, 1, 3, 4])]
    heaps[heaps] = repeats[heaps] > 3 * np.sort(around, axis=1)[:, 2] + 2
    return heaps


def atoms(x: Array, repeats: Array) -> Array:
    """Mark the distinct values that no rounding explains, such as the zeros of zero-inflated data."""
    if x.size <= FEW and repeats.sum() > 3 * x.size:
        steps = np.diff(x) / np.diff(x).min()
        if x.size < 4 or np.abs(steps - steps.round()).max() > 0.05 or steps.max() > 10:  # no regular step
            return (repeats > 1) | (np.count_nonzero(repeats == 1) < 3)
    heaps = _heaps(repeats)
    if heaps.all() or np.count_nonzero(~heaps) < 3:
        return np.full(x.size, heaps.any())
    if heaps.sum() <= 3 and np.mean(repeats[~heaps] > 1) < 0.05:
        return heaps
    if x.size > FEW and _significant_cells(x[x != 0]):
        return heaps & (x == 0)
    exact = (x == 0) | (repeats > 0.3 * repeats.sum())
    for end, step in (0, 1), (-1, -1):  # unless it only continues a steep slope
        near, far = repeats[end + step], repeats[end + 2 * step]
        exact[end] = x[end] == 0 or near < HEAP or repeats[end] > 3 * near * max(near / far, 1)
    return heaps & exact


def are_copies(x: Array, repeats: Array) -> bool:
    """Say whether values repeat, as in a resample, that are too irregular to have been rounded."""
    if x.size <= 2 * FEW or np.mean(repeats > 1) <= 0.1 or repeats.max() >= 8 * repeats.mean():
        return False
    gaps = np.diff(x)
    return bool(gaps.min() < 0.05 * np.median(gaps) and not is_table(x))


def is_table(x: Array) -> bool:
    """Say whether sorted values are spaced like a histogram's bins."""
    gaps = np.diff(x)
    if gaps.size < 2 or not gaps.all():
        return False
    growth = np.diff(np.log(gaps))
    return bool(np.median(np.abs(growth - np.median(growth) * (gaps.size > 3))) < 0.1)


def _is_geometric(gaps: Array) -> bool:
    growth = np.diff(np.log(gaps))
    return bool(np.median(growth) > 0.02 and np.median(np.abs(growth / np.median(growth) - 1)) < 0.1)


def _divides(unit: float | Array, x: Array) -> Array:
    return np.abs(x / unit - np.round(x / unit)) < 1e-6


def _significant_cells(x: Array) -> tuple[Array, Array] | None:
    """Return the middle and width of what rounds to each value, if all have just one or two significant digits.

    A power of ten gathers a narrow cell from below and a wide one from above.
    """
    if not 0 < 2 * x[0] < x[-1]:
        return None
    decades = 10.0 ** np.floor(np.log10(x) + 1e-9)
    for steps in decades, decades / 10:
        if _divides(steps, x).all():
            # Values with one step throughout may have few digits too, but show no finer step in a lower decade.
            finest = steps[~_divides(10 * steps, x)]
            if np.unique(finest).size < 2:
                return None
            below = np.where(np.isclose(x / decades, 1), steps / 10, steps) / 2
            return x + (steps / 2 - below) / 2, steps / 2 + below
    return None


def roundings(x: Array, repeats: Array) -> tuple[Array, Array]:
    """Return some units, and the chance that each distinct value was rounded to each. The first is the finest seen.

    People round to 5, 10, 50 and so on as they please, and large amounts further. Each decade's mix of units shows
    in its excess of their multiples.
    """
    span = np.ptp(Points(x, repeats, 0.0).quantile([0.05, 0.95]))
    if not span > 1e-9 * np.abs(x).max():
        return np.zeros(1), np.ones((x.size, 1))
    ladder = np.outer(10.0 ** (np.floor(np.log10(span)) + np.arange(-6, 1)), [1, 5]).ravel()
    exact = ladder[_divides(ladder, x[:, None]).all(axis=0)]
    step = exact[-1] * np.gcd.reduce(np.round(x / exact[-1]).astype(np.int64)) if exact.size else 1e-9 * span
    units = np.r_[
        step,
        ladder[(ladder > 1.5 * step) & (ladder <= span / 4) & (_divides(step, ladder) | (not exact.size))],
    ]
    likelihood = _divides(units, x[:, None]) * units / step
    likelihood[:, 0], chances = 1, np.eye(units.size)[np.zeros(x.size, int)]
    decades = np.floor(np.log10(np.maximum(np.abs(x), 1e-300)) + 1e-9)
    for decade in np.unique(decades[(repeats >= HEAP) & (x != 0)]):
        rows = decades == decade
        own, counts = likelihood[rows] * ((units <= 10.0**decade) | (units == step)), repeats[rows]
        shares = np.full(units.size, 1 / units.size)
        for _ in range(60):
            shares = shares * ((counts / (own @ shares)) @ own) / counts.sum()
        if counts @ np.log(own @ shares) > 8 and shares[0] < 1 - PREFERRED:
            chances[rows] = own * shares / (own @ shares)[:, None]
    return units, chances


def are_round_amounts(x: Array, repeats: Array) -> bool:
    """Tell whole numbers that were rounded from counts."""
    units, chances = roundings(x[x != 0], repeats[x != 0]) if x.size > FEW else (np.zeros(1), np.ones((1, 1)))
    return bool(
        units[0] > 1.5 or (units.size > 1 and np.average(chances[:, 0], weights=repeats[x != 0]) < 0.75)
    )


def unrounded(x: Array, weights: Array, repeats: Array, bounds: tuple[float, float]) -> Points:
    """Spread each distinct value over the step that it was rounded to, and any other heap wider."""
    if repeats.max() < HEAP and np.mean(repeats > 1) <= 0.3:
        return Points(x, weights, 0.0)
    gaps = np.diff(x)
    resolution = float(np.quantile(gaps, 0.25)) if np.mean(repeats > 1) > 0.3 else 0.0
    width, heaped = np.full(x.size, resolution), _heaps(repeats)
    if resolution and x.size > FEW:  # a step that grows with the value
        width = np.where(repeats >= HEAP, np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]), width)
    cells = _significant_cells(x) if resolution and x.size > FEW else None
    if cells:  # the steps differ tenfold, and a median would ignore the wide ones
        heaped[:], resolution = False, float(np.average(cells[1], weights=weights))
    elif resolution and x.size > FEW and _is_geometric(gaps):  # each bin reaches halfway to the next
        edges = np.r_[x[0] - gaps[0] / 2, x[1:] - gaps / 2, x[-1] + gaps[-1] / 2]
        cells = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        resolution = float(np.quantile(cells[1], 0.5, weights=weights, method="inverted_cdf"))
    x, width = cells or (x, width)
    units, chances = (
        roundings(x, repeats)
        if x.size > FEW and repeats.max() >= HEAP and not cells
        else (np.zeros(1), np.ones((x.size, 1)))
    )
    heaped &= chances[:, 0] > 0.5
    width[heaped] = max(0.15 * np.ptp(Points(x, repeats, 0.0).quantile([0.1, 0.9])), resolution)
    value, unit = np.nonzero(chances > 1e-3)
    widths, masses = np.maximum(width[value], units[unit] * (unit > 0)), weights[value] * chances[value, unit]
    masses *= weights.sum() / masses.sum()
    if not widths.any():
        return Points(x, weights, 0.0)
    if unit.any():
        resolution = float(np.quantile(widths, 0.5, weights=masses, method="inverted_cdf"))
        widths[x[value] == 0] = resolution  # a multiple of every unit
    elif x.size > 10 * MOST:
        return Points(x, weights, float(widths.max()) / 2)
    spread, count = widths > 0, 12 if unit.any() else int(np.clip(4 * MOST // x.size, 4, 48))
    pieces = (np.arange(count) + 0.5) / count - 0.5
    moved = (x[value[spread], None] + widths[spread, None] * pieces).ravel()
    low, high = (
        max(bounds[0], x[0] - min(width[0], resolution) / 2 if x[0] else 0.0),
        min(bounds[1], x[-1] + resolution / 2),
    )
    every = np.r_[x[value[~spread]], high - np.abs(high - low - np.abs(moved - low))]
    order = np.argsort(every)
    return Points(
        every[order],
        np.r_[masses[~spread], np.repeat(masses[spread] / pieces.size, pieces.size)][order],
        resolution,
    )
