"""Each curve averaged with those of its neighbours that are like it, in widening rings (adaptive weights)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, summed
from ...compute.linalg import add_scaled
from ...noise.significance import normal_score
from ...tuned import BORROWED, LIKENESS
from .cells import Mixture
from .coding import Coded, Coding

RADII = {1: (1.0, 2.0, 6.0), 2: (1.5, 2.3, 3.7), 3: (1.0, 1.8, 2.5)}  # of the rings, by the number of axes
GUIDES = 4  # directions along which likeness is judged
ALIKE = 4.0  # standard errors of correlation, from which the curves along an axis are neighbours
STRANGE = 4.0  # and of difference, from which a curve is unlike the mean of its neighbours


class Patch(NamedTuple):
    """A box of a stack. ``rows`` gives each place's row among the coded curves, or -1."""

    rows: Array
    coded: Coded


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


@entry
def _average(
    index: Array,
    places: Array,
    offsets: Array,
    nearness: Array,
    guide: Array,
    doubt: Array,
    likeness: float,
    precision: Array,
    values: Array,
    noise: Array,
    means: Array,
    variances: Array,
) -> None:
    for p in paced(places.size):
        means[p], variances[p], total, own = 0.0, 0.0, 0.0, index[places[p]]
        for k in range(offsets.size):
            other = index[places[p] + offsets[k]]
            if other < 0:
                continue
            distance = -1.0 * guide.shape[1]
            for j in each(guide.shape[1]):
                distance += summed((guide[own, j] - guide[other, j]) ** 2 / (doubt[own, j] + doubt[other, j]))
            if distance < 6.0 * likeness:
                weight = nearness[k] * precision[other] * np.exp(-max(distance, 0.0) / likeness)
                total += weight
                add_scaled(means[p], weight, values[other])
                add_scaled(variances[p], weight * weight, noise[other])
        means[p] /= total
        variances[p] /= total * total


def _runs(patches: Sequence[Patch], axis: int, length: int) -> list[Coded]:
    """Return the first curves of all runs of neighbours along an axis, then the second, and so on."""
    found = []
    for index, coded in patches:
        line = np.moveaxis(index, axis, 0)
        rows = np.array([line[k : max(len(line) - length + 1, 0) + k].ravel() for k in range(length)])
        found.append([coded.some(part) for part in rows[:, (rows >= 0).all(axis=0)]])
    return [Coded(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*found, strict=True)]


def _correlation(a: Array, b: Array) -> float:
    """Return the standard errors by which rows point the same way. They are cosines, so that no few rows decide."""
    a, b = (rows - np.median(rows, axis=0) for rows in (a, b))
    a, b = (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300) for rows in (a, b))
    cosines = ((a - a.mean(axis=0)) * (b - b.mean(axis=0))).sum(axis=1)
    return float(cosines.sum() / max(np.linalg.norm(cosines), 1e-300))


def _texture(
    triples: list[list[Coded]], spread: Array, guides: Array, counts: bool
) -> tuple[Array, Array, float]:
    """From second differences away from edges, return the directions in which neighbours truly differ, and the variances.

    Return also what is left of the noise in them: less than 1 where neighbours share theirs, as after interpolation.
    """
    bends, noises = [], []
    for a, b, c in triples:
        apart = np.square((a.points - c.points) / spread @ guides).sum(axis=1) / (
            1 / a.precision + 1 / c.precision
        )
        noise = 1 / b.precision + (1 / a.precision + 1 / c.precision) / 4
        level = apart <= np.median(apart) * 2 if apart.size else apart > 0
        # Faint curves show no texture, and in counts their noise is mostly that of the background.
        level &= noise < 3 * np.sum(1 / noise) / max(np.sum(noise**-2.0), 1e-300)
        bends.append(((b.points - (a.points + c.points) / 2) / spread / np.sqrt(noise)[:, None])[level])
        noises.append(noise[level])
    bend, noise = np.concatenate(bends), np.concatenate(noises)
    if len(bend) < 5 * spread.size:
        return np.empty((spread.size, 0)), np.empty(0), 1.0
    for _ in range(3):
        variance, directions = np.linalg.eigh(bend.T @ bend / len(bend))
        is_usual = (np.square(bend @ directions) < 14 * np.maximum(variance, 1)).all(axis=1)
        bend, noise = bend[is_usual], noise[is_usual]
    # Noise alone spreads the eigenvalues up to Marchenko and Pastur's edge.
    left = 1.0 if counts or np.median(variance) > 0.85 else max(float(np.median(variance)), 0.05)
    real = variance > 0.05 + left * (1 + np.sqrt(2 * spread.size / len(bend))) ** 2
    return directions[:, real], (variance[real] - left) / np.mean(1.5 / noise), left


@dataclass(frozen=True)
class Neighbourhood:
    """Which axes of a stack have neighbours, and how those differ. Directions are in coordinates over ``spread``."""

    axes: tuple[int, ...]
    spread: Array
    guides: Array
    directions: Array
    texture: Array
    own_noise: float

    @classmethod
    def of(cls, patches: Sequence[Patch], coding: Coding, prior: Mixture) -> Self:
        coded = Coded(*map(np.concatenate, zip(*(patch.coded for patch in patches), strict=True)))
        mean = np.average(coded.points, axis=0, weights=coded.precision)
        spread, scores = np.maximum(coding.spread(mean), 1e-3), {}
        # Where the curves are too faint to show how they differ, the prior says how they might.
        apart = (prior.mean - mean) / spread
        apart *= (np.exp(prior.log_chance / 2) / np.maximum(np.square(apart).sum(axis=1), 0.01))[:, None]
        variance, expected = np.linalg.eigh(shared := apart.T @ apart)
        shared *= 10 * np.sqrt(coded.size.size * mean.size) / max(variance[-1], 1e-300)
        for axis in range(patches[0].rows.ndim):
            a, b = (
                (run.points - mean) / spread * np.sqrt(run.precision)[:, None]
                for run in _runs(patches, axis, 2)
            )
            if len(a) > 8:
                scores[axis] = max(_correlation(a @ part, b @ part) for part in (expected, expected[:, -2:]))
                shared += a.T @ b + b.T @ a
        # An image that is even but for a few spots shows no correlation, and borrowing does one in no order no harm.
        ranked = sorted(scores, key=lambda axis: -scores[axis])
        alike = [axis for axis in ranked if scores[axis] > ALIKE] or ranked * (len(ranked) > 1)
        axes = tuple(sorted(alike[: len(RADII)]))
        guides = np.linalg.eigh(shared)[1][:, -GUIDES:]
        none = np.empty((mean.size, 0)), np.empty(0), 1.0
        return cls(
            axes,
            spread,
            guides,
            *(
                _texture([_runs(patches, axis, 3) for axis in axes], spread, guides, coding.counts)
                if axes
                else none
            ),
        )

    def halo(self, sides: int) -> list[int]:
        """Return how far along each axis a curve's answer reaches."""
        reach = sum(map(int, RADII.get(len(self.axes), ())))
        return [reach * (axis in self.axes) for axis in range(sides)]

    @property
    def changes(self) -> Array:
        """The texture's directions as changes of a point, one a row."""
        return self.directions.T * self.spread

    def borrow(self, patch: Patch, coding: Coding) -> Borrowed:
        points, precision = patch.coded[:2]
        if not self.axes or not precision.size:
            return Borrowed.nothing(patch.coded)
        reach = int(RADII[len(self.axes)][-1])
        index = np.ascontiguousarray(
            np.pad(
                patch.rows,
                [(reach * (k in self.axes),) * 2 for k in range(patch.rows.ndim)],
                constant_values=-1,
            )
        )
        places, strides = (
            np.flatnonzero(index >= 0),
            np.array(index.strides)[list(self.axes)] // index.itemsize,
        )
        steps = np.array(list(product(range(-reach, reach + 1), repeat=len(self.axes))))
        own, lengths = points / self.spread @ self.guides, np.linalg.norm(steps, axis=1)
        noise = (np.square(coding.spread(points) / self.spread) @ np.square(self.guides)).clip(
            0.3
        ) / precision[:, None]
        noise += np.square(self.guides.T @ self.directions) @ self.texture
        guide, doubt = own, noise
        for radius in (radii := RADII[len(self.axes)]):
            values, noises = (
                (np.ascontiguousarray(points), 1 / precision[:, None])
                if radius == radii[-1]
                else (own, noise)
            )
            ring, means, variances = lengths <= radius, np.empty(values.shape), np.empty(noises.shape)
            nearness = 1 - (lengths[ring] / (radius + 1)) ** 2
            _average(
                index.ravel(),
                places,
                steps[ring] @ strides,
                nearness,
                guide,
                doubt,
                LIKENESS,
                np.ascontiguousarray(precision),
                values,
                noises,
                means,
                variances,
            )
            guide, doubt = means, variances
        # Along the texture a curve keeps as much of its own as Wiener's filter would.
        kept = self.texture / (self.texture + 1 / precision[:, None])
        means += (points - means) / self.spread @ self.directions * kept @ self.changes
        independent = self.own_noise ** (
            0.7 * len(self.axes)
        )  # about what a Gaussian blur of the noise leaves
        is_alike = normal_score(precision * coding.deviance(points, means), points.shape[1]) < STRANGE
        borrowed = precision + BORROWED * (independent / variances[:, 0] - precision).clip(0) * is_alike
        errors = np.sqrt(kept * (1 / precision - 1 / borrowed)[:, None].clip(0))
        return Borrowed(np.where(is_alike[:, None], means, points), borrowed, errors, self.changes)
