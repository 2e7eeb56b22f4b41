"""Which of a stack's curves are neighbours, and how alike those are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from .cells import Mixture
from .coding import Coded, Coding

RADII = {1: (1.0, 2.0, 6.0), 2: (1.5, 2.3, 3.7), 3: (1.0, 1.8, 2.5)}  # of the rings, by the number of axes
GUIDES = 4  # directions along which likeness is judged
ALIKE = 4.0  # standard errors of correlation, from which the curves along an axis are neighbours


class Patch(NamedTuple):
    """A box of a stack. ``rows`` gives each place's row among the coded curves, or -1."""

    rows: Array
    coded: Coded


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
    bends, noises = [np.empty((0, spread.size))], [np.empty(0)]
    for a, b, c in triples:
        apart = np.square((a.points - c.points) / spread @ guides).sum(axis=1)
        apart /= 1 / a.precision + 1 / c.precision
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
        triples = [_runs(patches, axis, 3) for axis in axes]
        return cls(axes, spread, guides, *_texture(triples, spread, guides, coding.counts))

    def halo(self, sides: int) -> list[int]:
        """Return how far along each axis a curve's answer reaches."""
        reach = sum(map(int, RADII.get(len(self.axes), ())))
        return [reach * (axis in self.axes) for axis in range(sides)]

    @property
    def changes(self) -> Array:
        """The texture's directions as changes of a point, one a row."""
        return self.directions.T * self.spread
