"""A very large sample without ties, but for a few heaps, reduced in one pass that is four times as fast as sorting it."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, constant
from ...compute.jit import entry, paced

LARGE = 100_000
GLIMPSE, TAIL = 8192, 4  # values that set the cells, and how many at each end of them lie outside
SHIFT, CELLS = (
    43,
    2**15,
)  # 512 cells an octave: with half as many, sharp shapes are fitted worse than after a sort
HEAPED, MOST_HEAPS = 20, 3  # repeats in the glimpse that mark a heap, and how many heaps may be set aside


class Cells(NamedTuple):
    """Sorted means of narrow cells, and their counts. If there are heaps, ``repeats`` has their counts, and else 1."""

    means: Array
    counts: Array
    repeats: Array | None


@entry
def _tally(
    x: Array, low: float, high: float, centre: float, floor: float, counts: Array, sums: Array, tails: Array
) -> int:
    """Count and sum the values in cells of equal ratio about the centre; keep those outside as they are."""
    outside, origin, counts[:], sums[:] = 0, np.float64(floor).view(np.int64) >> SHIFT, 0.0, 0.0
    for k in paced(x.size):
        value = x[k]
        if low < value < high:
            step: Any = min(
                (np.float64(abs(value - centre) + floor).view(np.int64) >> SHIFT) - origin, CELLS - 1
            )
            cell = np.uint64(CELLS + (step ^ -np.int64(value < centre)))
            counts[cell] += 1.0
            sums[cell] += value
        elif outside < tails.size:
            tails[outside] = value
            outside += 1
    return outside


def histogram(x: Array) -> Cells | None:
    """Return a sample as cells, or None where only a sort will do."""
    if x.size < LARGE:
        return None
    glimpse = np.sort(x[np.random.default_rng(0).integers(x.size, size=GLIMPSE)])
    heaps = np.unique(glimpse[HEAPED:][glimpse[HEAPED:] == glimpse[:-HEAPED]])
    if not heaps.size:
        return _cells(x, glimpse)
    glimpse = glimpse[~np.isin(glimpse, heaps)]
    if (
        heaps.size > MOST_HEAPS
        or glimpse.size < GLIMPSE / 10
        or _has_ties(glimpse, x.size * glimpse.size / GLIMPSE)
    ):
        return None
    at_heaps = x == heaps[:, None]
    if not (rest := _cells(x.compress(~at_heaps.any(axis=0)), glimpse)):
        return None
    places, sizes = rest.means.searchsorted(heaps), [np.count_nonzero(row) for row in at_heaps]
    return Cells(
        np.insert(rest.means, places, heaps),
        np.insert(rest.counts, places, sizes),
        np.insert(np.ones(rest.means.size), places, sizes),
    )


def _has_ties(glimpse: Array, size: float) -> bool:
    """Say whether more values repeat than were drawn twice from a sample of this size."""
    return bool(np.mean(glimpse[1:] == glimpse[:-1]) > glimpse.size / size + 0.002)


def _cells(x: Array, glimpse: Array) -> Cells | None:
    low, median, high = glimpse[[TAIL, glimpse.size // 2, -TAIL]]
    if not np.isfinite(glimpse).all() or _has_ties(glimpse, x.size):
        return None
    spread = glimpse[glimpse.size * 5 // 8] - glimpse[glimpse.size * 3 // 8]
    centre, floor = (0.0, low) if 0 < low < spread else (median, spread)
    (counts, sums), tails = np.empty((2, 2 * CELLS)), np.empty(x.size // 50)
    outside = _tally(constant(x), low, high, centre, floor, counts, sums, tails)
    counts, sums = counts[counts > 0], sums[counts > 0]
    if (
        outside == tails.size
        or counts.max() > 0.01 * x.size
        or not np.isfinite(np.r_[sums, tails[:outside]]).all()
    ):
        return None
    values = np.r_[sums / counts, tails[:outside]]
    order = np.argsort(values)
    return Cells(values[order], np.r_[counts, np.ones(outside)][order], None)
