"""Each curve averaged with those of its neighbours that are like it, in widening rings (adaptive weights)."""

from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, summed
from ...compute.linalg import add_scaled
from ...noise.significance import normal_score
from ...tuned import BORROWED, LIKENESS
from .coding import Coded, Coding
from .neighbours import RADII, Neighbourhood, Patch

STRANGE = 4.0  # standard errors, from which a curve is unlike the mean of its neighbours
# The power of ``own_noise`` that a Gaussian blur of the noise leaves of a mean's precision, an axis.
SHARED_NOISE = 0.7


class Borrowed(NamedTuple):
    """Points, with their precision. ``errors`` are (point, direction): a point's own part along each of the texture's."""

    points: Array
    precision: Array
    errors: Array
    changes: Array  # those directions

    @classmethod
    def nothing(cls, coded: Coded) -> Self:
        count, size = coded.points.shape
        return cls(coded.points, coded.precision, np.empty((count, 0)), np.empty((0, size)))

    def some(self, rows: Array | slice) -> "Borrowed":
        return Borrowed(self.points[rows], self.precision[rows], self.errors[rows], self.changes)


class Ring(NamedTuple):
    """The flat ``rows`` of a padded patch, the ``places`` of its curves in them, and the steps to their neighbours."""

    rows: Array
    places: Array
    offsets: Array
    nearness: Array

    @classmethod
    def of(cls, patch: Patch, axes: tuple[int, ...], radius: float) -> Self:
        reach = int(radius)
        margins = [(reach * (k in axes),) * 2 for k in range(patch.rows.ndim)]
        rows = np.ascontiguousarray(np.pad(patch.rows, margins, constant_values=-1))
        steps = np.array(list(product(range(-reach, reach + 1), repeat=len(axes))))
        lengths, strides = np.linalg.norm(steps, axis=1), np.array(rows.strides)[list(axes)] // rows.itemsize
        nearness = 1 - (lengths / (radius + 1)) ** 2
        return cls(
            rows.ravel(),
            np.flatnonzero(rows >= 0),
            steps[lengths <= radius] @ strides,
            nearness[lengths <= radius],
        )


class Measured(NamedTuple):
    """A row for each curve."""

    values: Array
    variances: Array


@entry
def _average(
    ring: Ring, guide: Measured, likeness: float, precision: Array, own: Measured, out: Measured
) -> None:
    (at, doubt), (means, variances) = guide, out
    for p in paced(ring.places.size):
        means[p], variances[p], total = 0.0, 0.0, 0.0
        for k in range(ring.offsets.size):
            other = ring.rows[ring.places[p] + ring.offsets[k]]
            if other < 0:
                continue
            distance = -1.0 * at.shape[1]
            for j in each(at.shape[1]):
                distance += summed((at[p, j] - at[other, j]) ** 2 / (doubt[p, j] + doubt[other, j]))
            if distance < 6.0 * likeness:
                weight = ring.nearness[k] * precision[other] * np.exp(-max(distance, 0.0) / likeness)
                total += weight
                add_scaled(means[p], weight, own.values[other])
                add_scaled(variances[p], weight * weight, own.variances[other])
        means[p] /= total
        variances[p] /= total * total


def _local_means(around: Neighbourhood, patch: Patch, coding: Coding) -> Measured:
    """The inner rings only sharpen the guide by which the last one weighs the points themselves."""
    points, precision = map(np.ascontiguousarray, patch.coded[:2])
    noise = np.square(coding.spread(points) / around.spread) @ np.square(around.guides)
    rough = np.square(around.guides.T @ around.directions) @ around.texture
    guide = first = Measured(
        points / around.spread @ around.guides, noise.clip(0.3) / precision[:, None] + rough
    )
    for radius in (radii := RADII[len(around.axes)]):
        own = Measured(points, 1 / precision[:, None]) if radius == radii[-1] else first
        out = Measured(*(np.empty(part.shape) for part in own))
        _average(Ring.of(patch, around.axes, radius), guide, LIKENESS, precision, own, out)
        guide = out
    return guide


def borrow(around: Neighbourhood, patch: Patch, coding: Coding) -> Borrowed:
    points, precision = patch.coded[:2]
    if not around.axes or not precision.size:
        return Borrowed.nothing(patch.coded)
    means, variances = _local_means(around, patch, coding)
    # Along the texture a curve keeps as much of its own as Wiener's filter would.
    kept = around.texture / (around.texture + 1 / precision[:, None])
    means += (points - means) / around.spread @ around.directions * kept @ around.changes
    is_alike = normal_score(precision * coding.deviance(points, means), points.shape[1]) < STRANGE
    together = around.own_noise ** (SHARED_NOISE * len(around.axes)) / variances[:, 0]
    borrowed = precision + BORROWED * (together - precision).clip(0) * is_alike
    errors = np.sqrt(kept * (1 / precision - 1 / borrowed)[:, None].clip(0))
    return Borrowed(np.where(is_alike[:, None], means, points), borrowed, errors, around.changes)
