"""A radix sort of 64-bit keys that carry a label, several times faster than a comparison sort."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import each, final, index_of, running
from ..compute.sources import compiled, interpreted_as, leaf

DIGIT = 11  # bits a pass: the counters then stay in the first cache
SHORT = 24


class Sorter(NamedTuple):
    packed: Array
    spare: Array
    spare_labels: Array
    low_digits: Array  # how often each value occurs
    high_digits: Array
    starts: Array  # of the runs that are still to be sorted
    stops: Array


@compiled
def new_sorter(size: int) -> Sorter:
    return Sorter(
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int32),
        np.empty(1 << DIGIT, np.uint32),
        np.empty(1 << DIGIT, np.uint32),
        np.empty(size // SHORT + 2, np.int64),
        np.empty(size // SHORT + 2, np.int64),
    )


@leaf
def _insertion_sort(keys: Array, labels: Array) -> None:
    for i in range(1, keys.size):
        key, label, j = keys[i], labels[i], i
        while j > 0 and keys[j - 1] > key:
            keys[j], labels[j] = keys[j - 1], labels[j - 1]
            j -= 1
        keys[j], labels[j] = key, label


@leaf
def _bit_length(value: int) -> int:
    length = 0
    while value > 0:
        value >>= 1
        length += 1
    return length


@leaf
def _scatter(source: Array, counters: Array, shift: int, out: Array) -> None:
    """Order ``source`` by one digit, given how often each of its values occurs."""
    start, mask = 0, counters.size - 1
    for digit in range(counters.size):
        start, counters[digit] = start + counters[digit], start
    for i in range(source.size):
        value = source[i]
        at = np.uint64((value >> shift) & mask)
        place = counters[at]
        counters[at], out[place] = place + 1, value


@leaf
def _sort_by_prefix(keys: Array, labels: Array, sorter: Sorter) -> None:
    """Order by the leading bits in which the keys differ, and leave those bits in ``packed``."""
    size, low, high = keys.size, keys[0], keys[0]
    for i in range(size):
        low, high = min(low, keys[i]), max(high, keys[i])
    bits = _bit_length(size) + (2 if size < 128 else 6)
    passes = 1 if size < 128 else 2
    digit = min((bits + passes - 1) // passes, DIGIT)
    # Halving first keeps the range of keys of both signs from overflowing.
    shift = max(_bit_length((high >> 1) - (low >> 1) + 1) + 1 - passes * digit, 0)
    base, mask = low >> shift, (1 << digit) - 1
    if ((high >> shift) - base) >> (passes * digit):
        shift += 1
        base = low >> shift
    packed, spare = sorter.packed[:size], sorter.spare[:size]
    first, second = sorter.low_digits[: mask + 1], sorter.high_digits[: mask + 1]
    for i in range(mask + 1):
        first[i] = second[i] = 0
    source = spare if passes == 1 else packed
    for i in range(size):
        prefix = (keys[i] >> shift) - base
        source[i] = (prefix << 32) | i
        first[np.uint64(prefix & mask)] += 1
        second[np.uint64(prefix >> digit)] += passes - 1
    if passes == 2:
        _scatter(packed, first, 32, spare)
    _scatter(spare, first if passes == 1 else second, 32 + (passes - 1) * digit, packed)
    for i in range(size):
        spare[i], sorter.spare_labels[i] = keys[i], labels[i]
    for i in range(size):
        origin = np.uint32(packed[i])
        keys[i], labels[i] = spare[origin], sorter.spare_labels[origin]


def _by_argsort(keys: Array, labels: Array, sorter: Sorter) -> None:
    order = np.argsort(keys, kind="stable")
    keys[:], labels[:] = keys[order], labels[order]


@interpreted_as(_by_argsort)
@leaf
def sort_labelled(keys: Array, labels: Array, sorter: Sorter) -> None:
    """Sort ``keys`` in place, and move ``labels`` with them."""
    if keys.size <= SHORT:
        _insertion_sort(keys, labels)
        return
    starts, stops, packed, waiting = sorter.starts, sorter.stops, sorter.packed, 1
    starts[0], stops[0] = 0, keys.size
    while waiting:
        waiting -= 1
        offset, stop = starts[waiting], stops[waiting]
        part, tags = keys[offset:stop], labels[offset:stop]
        _sort_by_prefix(part, tags, sorter)
        done = 0
        for i in range(part.size - 1):
            if part[i + 1] < part[i] and i >= done:
                start, done = i, i + 1
                while start > 0 and packed[start - 1] >> 32 == packed[i] >> 32:
                    start -= 1
                while done < part.size and packed[done] >> 32 == packed[i] >> 32:
                    done += 1
                if done - start <= SHORT:
                    _insertion_sort(part[start:done], tags[start:done])
                else:
                    starts[waiting], stops[waiting] = offset + start, offset + done
                    waiting += 1


@leaf
def count_runs(ordered: Array, first: int, counts: Array, levels: Array) -> int:
    """Number the distinct values from ``first`` on, count each, and return the next number."""
    if not ordered.size:
        return first
    level, later, numbers = first, ordered[1:], levels[1:]
    levels[0], counts[first] = first, 1.0
    for i in each(later.size):  # a level's last value leaves the count of all up to it
        level = running(level, later[i] != ordered[i])
        numbers[i], counts[np.uint64(level)] = level, index_of(i) + 2
    _undo_running_sum(counts[first : final(level) + 1])
    return final(level) + 1


@interpreted_as(lambda sums: np.subtract(sums[1:], sums[:-1], out=sums[1:]))
@leaf
def _undo_running_sum(sums: Array) -> None:
    below = 0.0
    for i in range(sums.size):
        below, sums[i] = sums[i], sums[i] - below
