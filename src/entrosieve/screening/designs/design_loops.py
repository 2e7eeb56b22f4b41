"""The compiled loops of a design in which every sample is a cell of its own."""

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import add_at, at_most, each, index_of, running, summed, where
from ...compute.linalg import products, set_scaled, sum_of
from ...compute.sources import leaf
from ...scores.null.comoments import Cloud
from ...scores.profile import REUSED, Profile, Sample, count_levels, new_profile, new_sample, score_levels
from ...scores.sorting import Sorter, new_sorter
from ..matrices.columns import Columns, longest_column
from ..matrices.sorted_column import read_column


@leaf
def _score(
    columns: Columns,
    bits: Array,
    column: int,
    everyone: Array,
    basis: int,
    sample: Sample,
    sorter: Sorter,
    profile: Profile,
) -> int:
    """Sort and score a column, and return the level of its zeros, or -1."""
    read_column(columns, bits, column, everyone, sample, sorter)
    stored, known = sample.starts[1], sum_of(sample.sizes[0])
    count, zero = count_levels(sample.keys[:stored], known - stored, profile.counts, profile.levels)
    score_levels(profile, 0, count, basis)
    return zero


@entry
def place_scores(
    columns: Columns, bits: Array, chosen: Array, basis: int, scores: Array, known: Array
) -> None:
    """Fill in (chosen features, scores, samples), and which samples have a value."""
    _, degree, samples = scores.shape
    longest, everyone = longest_column(columns), np.empty((1, samples))
    sorter, sample = new_sorter(longest), new_sample(longest, 1, samples)
    profile = new_profile(longest, 1, 1, degree)
    everyone[:] = 1.0
    for f in paced(chosen.size):
        zero = _score(columns, bits, chosen[f], everyone, basis, sample, sorter, profile)
        set_scaled(known[f], 1.0, sample.sizes[0])
        for j in range(degree):
            own, out = profile.scores[j], scores[f, j]
            set_scaled(out, own[zero] if zero >= 0 else 0.0, known[f])
            for i in each(sample.starts[1]):
                out[np.uint32(sample.groups[i])] = own[profile.levels[i]]


@leaf
def _merge_levels(profile: Profile, scale: float, points: Array, weights: Array, bins: Array) -> None:
    """Put neighbouring levels together. By the roots of the counts, a rare level and a heavy one both stay apart."""
    counts, total, below = profile.counts[: profile.starts[1]], 0.0, 0.0
    for i in each(counts.size):
        total += summed(np.sqrt(counts[i]))
    weights[:] = 0.0
    for i in each(counts.size):
        below = running(below, np.sqrt(counts[i]))
        middle = (below - 0.5 * np.sqrt(counts[i])) * (weights.size / total)
        bins[i] = at_most(middle, weights.size - 1.0)
        add_at(weights, bins[i], counts[i])
    for j in range(len(points)):
        points[j] = 0.0
        for i in each(counts.size):
            add_at(points[j], bins[i], counts[i] * profile.scores[j, i])
        for i in each(weights.size):
            points[j, i] = where(weights[i] > 0.0, points[j, i] * scale / weights[i], 0.0)


@entry
def correlate(
    columns: Columns,
    bits: Array,
    contrasts: Array,
    by_row: Array,
    basis: int,
    out: Array,
    cloud: Cloud,
    sets: Array,
) -> None:
    """Correlate each feature's scores with (samples, contrasts) that are orthonormal, and never visit a zero.

    ``by_row`` is their transpose. ``sets`` gets each feature's place in the cloud, which those without ties share, or -1 if it has gaps.
    """
    features, degree, width = out.shape
    longest, samples = longest_column(columns), len(contrasts)
    sorter, sample = new_sorter(longest), new_sample(longest, 1, samples)
    profile, everyone = new_profile(longest, 1, 1, degree), np.empty((1, samples))
    memory, bins = (
        np.empty((degree + width) * max(longest, min(3 * longest, samples))),
        np.empty(longest + 1, np.uint32),
    )
    everyone[:], last = 1.0, -1
    for f in paced(features):
        zero = _score(columns, bits, f, everyone, basis, sample, sorter, profile)
        stored, sets[f] = sample.starts[1], -1
        if sum_of(profile.counts[: profile.starts[1]]) < samples:
            continue
        scale = 1.0 / (profile.spreads[0] * np.sqrt(samples)) if profile.degrees[0] else 0.0
        is_full = 3 * stored > samples  # then the scores go to the contrasts, and otherwise the other way
        size = samples if is_full else stored
        own = memory[: degree * size].reshape(degree, size)
        others = by_row if is_full else memory[degree * size : (degree + width) * size].reshape(width, size)
        for j in range(degree):
            scores, row = profile.scores[j], own[j]
            base = scores[zero] if zero >= 0 else 0.0  # the contrasts sum to zero, so any level may be
            for i in each(size if size > stored else 0):
                row[i] = 0.0
            for i in each(stored):
                row[np.uint32(sample.groups[i] if is_full else index_of(i))] = scale * (
                    scores[profile.levels[i]] - base
                )
        for k in range(0 if is_full else width):
            for i in each(stored):
                others[k, i] = contrasts[np.uint32(sample.groups[i]), k]
        products(own, others, out[f], False)
        if not profile.state[REUSED]:
            last = f
            _merge_levels(profile, scale, cloud.points[f], cloud.weights[f], bins)
            for j in range(profile.degrees[0]):
                cloud.grams[f, 0, j, j] = 1.0
        sets[f] = last
