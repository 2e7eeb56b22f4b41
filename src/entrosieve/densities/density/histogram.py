"""A very large sample without ties, reduced in one pass that is four times as fast as sorting it."""

from typing import Any

import numpy as np

from ...compute.arrays import Array, constant
from ...compute.jit import entry, paced

LARGE = 100_000
GLIMPSE, TAIL = 8192, 4  # values that set the cells, and how many at each end of them lie outside
SHIFT, CELLS = 44, 2**14  # 256 cells an octave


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


def histogram(x: Array) -> tuple[Array, Array] | None:
    """Return the sorted means of narrow cells and their counts, or None where only a sort will do."""
    if x.size < LARGE:
        return None
    glimpse = np.sort(x[np.random.default_rng(0).integers(x.size, size=GLIMPSE)])
    low, median, high = glimpse[[TAIL, GLIMPSE // 2, -TAIL]]
    if not np.isfinite(glimpse).all() or np.mean(np.diff(glimpse) == 0) > GLIMPSE / x.size + 0.002:
        return None
    spread = glimpse[GLIMPSE * 5 // 8] - glimpse[GLIMPSE * 3 // 8]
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
    return values[order], np.r_[counts, np.ones(outside)][order]
