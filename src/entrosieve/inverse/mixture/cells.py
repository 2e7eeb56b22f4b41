"""A prior's examples, cut into cells so small that in each the distribution is linear in the curve."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from ...kernels.linear import Estimate
from ...kernels.magnitudes import RAYLEIGH
from ...kernels.priors import Prior
from .coding import Coding

RANK = 8  # directions of a cell
EVENNESS = 0.35  # the power of their variances by which directions are levelled before they are cut


class Mixture(NamedTuple):
    """Normal components. Each has a mean point and ``RANK`` directions, which are white at a precision of 1."""

    cell: Array
    kind: Array
    log_chance: Array
    mean: Array
    analysis: Array  # from a point to its coordinates
    synthesis: Array  # and back
    variance: Array

    @classmethod
    def of(
        cls,
        coding: Coding,
        cell: Array,
        kind: Array,
        chance: Array,
        mean: Array,
        covariance: Array,
        least: float,
    ) -> Self:
        spread = coding.spread(mean)[:, None, :]
        variance, directions = np.linalg.eigh(covariance / spread / spread.mT)
        variance, directions = variance[:, ::-1][:, :RANK], directions.mT[:, ::-1][:, :RANK]
        parts = mean, directions / spread, directions * spread, np.maximum(variance, least)
        return cls(cell, kind, np.log(chance), *map(np.ascontiguousarray, parts))

    def some(self, rows: Array) -> "Mixture":
        return Mixture(*(values[rows] for values in self))

    def beside(self, other: "Mixture") -> "Mixture":
        return Mixture(*map(np.concatenate, zip(self, other, strict=True)))


class Readout(NamedTuple):
    """Some quantities in each component: at its mean, their slopes along its directions, and what no curve can tell."""

    base: Array
    slopes: Array
    variance: Array


def _cut(points: Array, bands: int, splits: int) -> Array:
    """Halve the points again and again across their longest direction. Return those of each cell."""
    centred = points - points.mean(axis=0)
    variance, directions = np.linalg.eigh(centred.T @ centred)
    scales = np.maximum(variance, 1e-4 * variance[-1] + 1e-300) ** EVENNESS
    levelled = (centred @ directions / scales)[:, -RANK:]
    cells = np.arange(len(points)).reshape(bands, -1)
    for _ in range(splits):
        inside = levelled[cells]
        inside -= inside.mean(axis=1, keepdims=True)
        order = np.argsort((inside @ np.linalg.eigh(inside.mT @ inside)[1][..., -1:])[..., 0], axis=1)
        cells = np.take_along_axis(cells, order, axis=1).reshape(2 * len(cells), -1)
    return cells


@dataclass(frozen=True)
class Cells:
    """``values`` are (cell, example, bins and then terms), for curves of size 1. ``weights`` regress them on a cell's coordinates."""

    names: tuple[str, ...]
    powers: Array
    values: Array
    coordinates: Array
    weights: Array
    mixture: Mixture
    least_variance: float
    spread: float
    # The change of a point with each bin, where cells are so large that it has to be watched.
    columns: Array | None = None

    @classmethod
    def of(cls, prior: Prior, coding: Coding, least_variance: float) -> Self:
        names = tuple(dict.fromkeys(name for examples in prior.examples for name in examples.parameters))
        bins = prior.examples[0].distributions.shape[1]
        powers = np.array([prior.powers.get(name, 0.0) for name in ("distribution",) * bins + names], float)
        parts = []
        for examples in prior.examples:
            terms = {name: np.zeros(len(examples.curves)) for name in ("floor", *names)} | examples.parameters
            points, size = coding.exact(examples.curves, terms["floor"] / RAYLEIGH)
            values = np.column_stack(
                [examples.distributions, *(terms[name].astype(np.float32) for name in names)]
            ).astype(np.float32)
            values[:, :bins] /= (size ** powers[0]).astype(np.float32)[:, None]
            values[:, bins:] /= size[:, None] ** powers[bins:]
            cells = _cut(points / coding.spread(points.mean(axis=0)), examples.bands, examples.splits)
            each = np.ones(len(cells), np.int64)
            parts.append(
                (values[cells], points[cells], each * examples.kind, each * examples.chance / len(cells))
            )
        values, points, kind, chance = map(np.concatenate, zip(*parts, strict=True))
        mean, count = points.mean(axis=1), points.shape[1]
        points -= mean[:, None]
        mixture = Mixture.of(
            coding, np.arange(kind.size), kind, chance, mean, points.mT @ points / count, least_variance
        )
        coordinates = points @ mixture.analysis.mT
        weights = coordinates.mT / (count * (mixture.variance + least_variance))[..., None]
        return cls(names, powers, values, coordinates, weights, mixture, least_variance, prior.spread)

    def estimate(self, values: Array) -> Estimate:
        """Split values into the distribution and the terms."""
        bins = self.powers.size - len(self.names)
        return Estimate(
            values[..., :bins], {name: values[..., bins + k] for k, name in enumerate(self.names)}
        )

    def regressed(self, values: Array) -> Readout:
        """Regress quantities of the examples on each cell's own coordinates."""
        base = values.mean(axis=1, dtype=float)
        centred = values - base[:, None]
        slopes = self.weights @ centred
        centred -= self.coordinates @ slopes
        return Readout(
            base, slopes, np.einsum("kmq,kmq->kq", centred, centred) * (self._allowance / values.shape[1])
        )

    def unseen(self, cells: Array, rng: np.random.Generator) -> Array:
        """Return what the regression leaves of a random example of each of these cells."""
        distinct, which = np.unique(cells, return_inverse=True)
        centred = self.values[distinct] - self.values[distinct].mean(axis=1, keepdims=True, dtype=float)
        left = centred - self.coordinates[distinct] @ (self.weights[distinct] @ centred)
        return left[which, rng.integers(left.shape[1], size=cells.size)] * np.sqrt(self._allowance)

    @property
    def _allowance(self) -> float:
        """On what the regression leaves, whose slopes were fitted to the same examples."""
        return self.spread**2 * self.values.shape[1] / (self.values.shape[1] - RANK)

    def carried(self, readout: Readout, mixture: Mixture) -> Readout:
        """Return a regression in the coordinates of components that have moved within their cells."""
        own = self.mixture.some(mixture.cell)
        base, slopes, variance = (part[mixture.cell] for part in readout)
        moved = (mixture.mean - own.mean)[:, None] @ own.analysis.mT
        return Readout(base + (moved @ slopes)[:, 0], mixture.synthesis @ own.analysis.mT @ slopes, variance)
