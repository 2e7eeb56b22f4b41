"""Counts as a shallower run would have given them. The draws depend on the data alone, not on any block."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import any_of, at_least, at_most, each, final, index_of, running, summed, where
from ...compute.sources import inlined, interpreted_as
from ..matrices.columns import Columns, longest_column, relabelled

ODD, OTHER_ODD = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D  # multipliers that mix all the bits
MOST_INVERTED = 20.0  # the mean up to which a binomial is drawn exactly


class Thinning(NamedTuple):
    """For each sample: the counts in a linear unit, the chance that one stays, and the depth that is left."""

    per_unit: Array
    keep: Array
    depth: Array
    seeds: Array


def seeds_for(kept: Array) -> Array:
    """Number the samples that are kept, so that those left out change nothing."""
    return _mixed(kept.cumsum() * kept)


def thinned(columns: Columns, thinning: Thinning, cells: Array) -> Columns:
    """Return the thinned counts over their depth, from a block of linear values with each sample its own cell."""
    out = np.empty(columns.values.size)
    _thin(columns, thinning, out, out.view(np.int64))
    return relabelled(columns, out, cells)


@inlined
def _mixed(bits: Any) -> Any:
    bits = (bits ^ ((bits >> 32) & 0xFFFFFFFF)) * ODD
    return (bits ^ ((bits >> 32) & 0xFFFFFFFF)) * OTHER_ODD


@inlined
def _uniform(bits: Any) -> Any:
    return ((bits >> 12) + 2**51 + 0.5) * 2.0**-52


@interpreted_as(lambda base, power: base**power)
@inlined
def _raised(base: Any, power: Any) -> Any:
    """Take a small whole power without a branch on it."""
    if power > 15:
        return base**power
    result = 1.0
    for bit in range(4):
        result, base = result * (1.0 + (base - 1.0) * ((power >> bit) & 1)), base * base
    return result


@inlined
def _binomial(trials: Any, chance: Any, noise: Any) -> Any:
    """Draw by inversion, for a chance of up to a half; or, where the mean is large, from a skewed normal."""
    large = trials * chance > MOST_INVERTED
    few = where(large, 0.0, trials)
    term, drawn, k = _raised(1.0 - chance, np.int64(few)), 0.0 * few, 0.0
    left = _uniform(noise) - term
    while any_of((left > 0.0) & (k < few)):
        drawn = drawn + ((left > 0.0) & (k < few))
        term = term * ((few - k) * chance / ((k + 1.0) * (1.0 - chance)))
        left, k = left - term, k + 1.0
    if any_of(large):
        z = np.sqrt(-2.0 * np.log(_uniform(noise))) * np.cos(2.0 * np.pi * _uniform(_mixed(noise)))
        mean = trials * chance
        value = mean + z * np.sqrt(mean * (1.0 - chance)) + (1.0 - 2.0 * chance) * (z * z - 1.0) / 6.0
        drawn = where(large, at_most(at_least(np.rint(value), 0.0), trials), drawn)
    return drawn


@entry
def _thin(columns: Columns, thinning: Thinning, out: Array, out_bits: Array) -> None:
    doubtful = np.empty(longest_column(columns) + 1, np.uint32)
    for column in paced(columns.starts.size - 1):
        first, stop = columns.starts[column], columns.starts[column + 1]
        values, counts, bits = columns.values[first:stop], out[first:stop], out_bits[first:stop]
        rows = columns.cells if columns.dense else columns.cells[first:stop]
        key = 0  # of the feature, from its counts, since its place differs from one container's blocks to another's
        for i in each(values.size):
            row = np.uint32(rows[i])
            count = np.rint(values[i] * thinning.per_unit[row])
            counts[i] = where((count > 0.0) & (count < 2.0**53), count, 0.0)
            key += summed(thinning.seeds[row] * (bits[i] >> 32))
        # By Bernoulli's inequality most draws are plainly zero. Setting the others aside spares a branch on each.
        waiting = 0
        for i in each(values.size):
            row = np.uint32(rows[i])
            keep, noise = thinning.keep[row], _mixed(thinning.seeds[row] + key)
            is_open = (counts[i] > 0.0) & (_uniform(noise) > 1.0 - counts[i] * at_most(keep, 1.0 - keep))
            waiting = running(waiting, is_open)
            doubtful[np.uint64(waiting - is_open)] = index_of(i)
            plain = counts[i] * (keep > 0.5) / thinning.depth[row]
            counts[i] = where(is_open, counts[i], where(counts[i] > 0.0, plain, values[i]))
        for k in each(final(waiting)):
            at = doubtful[k]
            row = np.uint32(rows[at])
            keep = thinning.keep[row]
            fewer = _binomial(counts[at], at_most(keep, 1.0 - keep), _mixed(thinning.seeds[row] + key))
            counts[at] = where(keep > 0.5, counts[at] - fewer, fewer) / thinning.depth[row]
