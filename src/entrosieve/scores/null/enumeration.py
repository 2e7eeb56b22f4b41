"""Exact p-values for several groups, where a feature has few enough labellings to list them."""

import math
from functools import lru_cache

import numpy as np

from ...compute.arrays import Array
from ...compute.sources import leaf
from ..orthonormal import BASES
from ..ranks import level_scores

MOST_LABELLINGS = 40_000
MOST_ITEMS = 24


@leaf
def tie_pattern(counts: Array, sizes: Array) -> int:
    """Return a code for the ties if the labellings of all values but the commonest are few; otherwise 0."""
    mode, samples, labellings = 0, 0.0, 0.0
    for level in range(counts.size):
        mode, samples = level if counts[level] > counts[mode] else mode, samples + counts[level]
    for g in range(sizes.size):
        labellings -= math.lgamma(sizes[g] + 1.0)
    items = samples - counts[mode]
    labellings = min(labellings + math.lgamma(samples + 1.0), items * math.log(sizes.size))
    if labellings > math.log(MOST_LABELLINGS) or items > MOST_ITEMS:
        return 0
    ends = seen = 0
    for level in range(counts.size):
        if level != mode:
            seen += int(counts[level])
            ends |= 1 << seen
    return ends << 8 | mode


@lru_cache(maxsize=64)
def _null(pattern: int, sizes: tuple[float, ...], basis: int) -> tuple[Array, Array]:
    """Return the first score's quadratic form under each labelling, ascending, and the probability from there on."""
    members = np.array(sizes)
    mode, samples = pattern & 255, members.sum()
    others = np.diff([0, *(bit for bit in range(MOST_ITEMS + 1) if pattern >> (bit + 8) & 1)])
    scores = level_scores(np.insert(others, mode, samples - others.sum()), 1, BASES[basis])[0]
    steps = np.repeat(np.delete(scores, mode) - scores[mode], others)
    room, sums = members[None], members[None] * scores[mode]
    chance, squares = np.ones(1), np.full(1, samples * scores[mode] ** 2)
    for placed, step in enumerate(steps):
        state, group = np.nonzero(room)
        chance = chance[state] * room[state, group] / (samples - placed)
        squares = squares[state] + step * (2 * sums[state, group] + step) / members[group]
        if placed + 1 < steps.size:  # the last table would have a row for each labelling, times the groups
            room, sums, each = room[state], sums[state], np.arange(state.size)
            room[each, group] -= 1
            sums[each, group] += step
    forms = squares * (1 - 1 / samples)
    order = np.argsort(forms)
    return forms[order], chance[order][::-1].cumsum()[::-1]


def make_exact(log_pvalues: Array, patterns: Array, forms: Array, sizes: Array, basis: int) -> None:
    """Overwrite the log p-values of the features that have a pattern."""
    for pattern in np.unique(patterns[patterns > 0]):
        which = patterns == pattern
        values, beyond = _null(int(pattern), tuple(sizes), basis)
        places = np.searchsorted(values, forms[which] - 1e-9 * (1 + forms[which]))
        log_pvalues[which] = np.log(np.minimum(beyond[np.minimum(places, values.size - 1)], 1))
