"""How a table holds counts, if it does: raw, normalised, or past recovery."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ...compute.arrays import Array, rounded
from .bands import joined_over, take_columns, take_rows
from .rows import least_positive, positives, totals
from .scales import LINEAR, Hints, Scale, scale_of
from .size_factors import size_factors

LEAST_GENES, LEAST_CELLS = 50, 60
RUN, WIDTH = 64, 1024  # a glimpse is three runs of rows, thinned out to so many columns
MOST_BULK = 10**8  # values, up to which size factors are found in memory


@dataclass(frozen=True)
class Encoding:
    """What is known of the samples. A table that is not counts has only a scale."""

    scale: Scale = LINEAR
    unit: Array | None = None  # the linear value of one count
    depth: Array | None = None
    divided: bool = False  # whether the values have yet to be divided by the depth
    detection: Array | None = None  # what orders the samples by depth, once the counts are lost
    regressed: bool = False  # on depth

    @property
    def compared(self) -> Scale:
        """The scale of the values once they are normalised."""
        return LINEAR if self.divided else self.scale

    def of_samples(self, kept: Array) -> Self:
        arrays: dict[str, Any] = {
            name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)

    def normalised(self, values: Array, samples: Any) -> Array:
        """Return stored values as they are compared. ``samples`` picks each one's sample."""
        return (
            self.scale.linear(values) / self.depth[samples]
            if self.divided and self.depth is not None
            else values
        )


def glimpse(matrix: Any) -> Array:
    """Return the first, middle and last rows, which any container can give quickly."""
    samples, features = matrix.shape
    run = max(min(RUN, 2**21 // features), 4)
    starts = (0, (samples - run) // 2, samples - run)
    return take_rows(
        matrix, [slice(0, samples)] if samples <= 3 * run else [slice(k, k + run) for k in starts]
    )


def _are_counts(values: Array) -> bool:
    """Tell counts from scores, genotypes, pixels and intensities, which are whole numbers too."""
    low, high, means = values.min(), values.max(), values.mean(axis=0)
    if not (0 <= low <= 10 and 0 < high < np.inf and means.min() < 100):
        return False
    at_an_end = np.count_nonzero(values == high) + np.count_nonzero(values == low) * (low > 0)
    if at_an_end >= max(0.01 * np.count_nonzero(values), 5):
        return False
    return bool(np.median(values.var(axis=0, ddof=1)[means > 0] / means[means > 0]) >= 0.7)


def _standardised(values: Array) -> Array:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, np.inf)


def _rise_together(counts: Array) -> bool:
    """Say whether the genes share a factor, as they do unless every sample has the same depth."""
    scores = _standardised(counts)
    return bool(scores.sum(axis=1).var() > 1.5 * np.count_nonzero(scores.any(axis=0)))


def _raw_depth(matrix: Any, counts: Array, scale: Scale) -> Array:
    """Return the size factors of bulk samples, the totals of cells, or NaN if a value is negative."""
    found = joined_over(matrix, np.add, partial(totals, scale), "Summing counts")
    complete = np.count_nonzero(counts.all(axis=0))
    is_bulk = complete >= max(0.3 * np.count_nonzero(counts.any(axis=0)), LEAST_GENES)
    if is_bulk and np.prod(matrix.shape) <= MOST_BULK and np.isfinite(found).all():
        return size_factors(scale.linear(take_rows(matrix, [slice(0, matrix.shape[0])]).T))
    return np.where(found == 0, 1.0, found)


def _past_recovery(matrix: Any, values: Array, scale: Scale, step: int) -> Encoding:
    """Find a stand-in for depth if the table looks like cells whose counts are lost."""

    def counting() -> Encoding:
        return Encoding(scale, detection=joined_over(matrix, np.add, positives, "Counting genes"))

    if scale.plus_one and np.mean(values == 0) > 0.5:  # divided by the genes' lengths, for one
        return counting()
    # Centred genes are mostly a little below their mean, which is where their zeros went.
    if not np.mean(values < 0) > 0.6 or not np.isfinite(values).all():
        return Encoding(scale)
    ordered = np.sort(values, axis=0)
    above, levels = (ordered > ordered[0]).sum(), (np.diff(ordered, axis=0) > 0).sum()
    if above < 0.7 * values.size:
        return counting() if levels > above / 2 else Encoding(scale)
    # Regression makes every zero a function of depth, so rare genes agree in their ranks, but not in value.
    scores = _standardised(values)
    rare = np.argsort(-(scores**3).mean(axis=0), kind="stable")[: LEAST_GENES // 2]
    ranks = _standardised(values[:, rare].argsort(axis=0).argsort(axis=0))
    by_rank, by_value = (part.T @ part / len(part) for part in (ranks, scores[:, rare]))
    if np.median(np.abs(by_rank)) < 0.4 + np.median(np.abs(by_value)):
        return Encoding(scale)
    signs = np.sign(by_rank[np.abs(by_rank).sum(axis=1).argmax()])
    places = (take_columns(matrix, rare * step) * signs).argsort(axis=0).argsort(axis=0)
    return Encoding(scale, detection=np.median(places, axis=1), regressed=True)


def encoding_of(matrix: Any, normalize: bool | None, hints: Hints) -> Encoding:
    """Find out what a matrix holds. ``normalize`` says whether it has a depth to remove, if the caller knows."""
    rows, (samples, features) = glimpse(matrix), matrix.shape
    scale, kind = scale_of(rows, hints)
    if normalize is False:
        return Encoding(scale)
    if kind == "multiples":
        least = scale.linear(joined_over(matrix, np.minimum, least_positive, "Recovering counts"))
        least = np.minimum(least, least[np.isfinite(least)].max())  # for empty samples
        return Encoding(scale, least, rounded(1 / least, bits=20))
    step = -(-features // WIDTH)
    values = rows[:, ::step]
    if kind != "whole" and not normalize:
        is_large = features >= LEAST_GENES and samples >= LEAST_CELLS
        return _past_recovery(matrix, values, scale, step) if is_large else Encoding(scale)
    scale = scale if kind == "whole" else LINEAR
    counts = np.fmax(scale.linear(values), 0).round()
    if not normalize and not (features >= LEAST_GENES and not (values < 0).any() and _are_counts(counts)):
        return Encoding(scale)
    unit = np.ones(samples) if kind == "whole" else None
    if not normalize and not _rise_together(counts):
        return Encoding(scale, unit)
    depth = _raw_depth(matrix, counts, scale)
    if np.isfinite(depth).all():
        return Encoding(scale, unit, depth, divided=True)
    if normalize:
        raise ValueError(
            "normalize needs counts, but X has negative or infinite values: use the layer of raw counts"
        )
    return Encoding(scale)
