"""A curve as a point of a few coordinates, without its size, and with one number for its precision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from ...kernels.magnitudes import RAYLEIGH
from ...noise.magnitude import rice_table
from ...noise.significance import normal_score, student_score

MOST_COORDINATES = 20
CHANCE_OUTLIER = 0.8  # in the normal score of the largest of many residuals
# The first coordinates tell where a magnitude is near its floor, and so has less scatter.
LEVELS, ROUNDS = 4, 6
MOST_SHARED = 300  # residuals that a stack's noise counts as


class Coded(NamedTuple):
    """A row or a value for each curve. Points are averaged by their precisions."""

    points: Array
    precision: Array  # the photons, or the squared signal-to-noise of the whole curve
    size: Array
    noise: Array
    flaw: Array  # as a normal score: of more scatter than ``noise``, or of one outlier

    def some(self, rows: Array | slice) -> "Coded":
        return Coded(*(values[rows] for values in self))


class Levels(NamedTuple):
    """How the noise differs among a stack's curves: its usual variance, which counts as so many residuals."""

    variance: float = 0.0
    freedom: float = 0.0


@dataclass(frozen=True)
class Normal:
    """Curves with normal noise, along the directions that the prior's own take.

    What lies outside them shows the noise. Magnitudes have that as a last coordinate, which ties their floor to it.
    """

    whiten: Callable[[Array], Array]
    basis: Array
    used: Array
    has_floor: bool
    levels: Levels = Levels()  # noqa: RUF009
    typical: float = 1.0  # the median noise of the measurements, over the least
    counts: ClassVar[bool] = False

    def moderated(self, noise: Array) -> Self:
        """Let the noise of a stack's curves, each estimated alone, inform one another's (Smyth's moderation)."""
        from scipy.special import digamma, polygamma

        logs = 2 * np.log(noise)
        middle, half = np.median(logs), max(self.freedom, 1) / 2
        usual = logs[np.abs(logs - middle) <= 6 * np.median(np.abs(logs - middle))]
        excess = max(usual.var() - polygamma(1, half), 2 / MOST_SHARED)
        variance = np.exp(usual.mean() - digamma(half) + np.log(half))
        return replace(self, levels=Levels(variance, min(2 / excess, self.freedom * noise.size)))

    @classmethod
    def spanning(
        cls,
        curves: Array,
        whiten: Callable[[Array], Array],
        used: Array,
        has_floor: bool,
        finest: float,
        spare: bool,
    ) -> Self:
        """Keep the directions along which the curves vary by ``finest`` of their size, and rows to ``spare`` for the noise."""
        white, count = whiten(curves), int(used.sum())
        white = white / np.maximum(np.linalg.norm(white, axis=1, keepdims=True), 1e-300)
        _, singular, directions = np.linalg.svd(white, full_matrices=False)
        most = min(count - spare * max(count // 3, 2), MOST_COORDINATES)
        return cls(
            whiten, directions[singular > finest * np.sqrt(len(white))][: max(most, 1)].T, used, has_floor
        )

    @property
    def freedom(self) -> int:
        return int(self.used.sum()) - self.basis.shape[1]

    @property
    def certainty(self) -> float:
        """The residuals that the noise is known from."""
        return self.freedom + self.levels.freedom

    def _with_floor(self, coordinates: Array, sigma: Array) -> Array:
        return np.c_[coordinates, np.sqrt(2 * self.freedom) * sigma] if self.has_floor else coordinates

    def exact(self, curves: Array, sigma: Array) -> tuple[Array, Array]:
        """Return the points and the sizes of curves without noise, but with its floor."""
        coordinates = self._with_floor(self.whiten(curves) @ self.basis, sigma)
        size = np.maximum(np.linalg.norm(coordinates, axis=1), 1e-300)
        return coordinates / size[:, None], size

    def code(self, curves: Array, sigma: Array | None, is_real: bool) -> Coded:
        white = self.whiten(curves)
        # Dividing by a power of two keeps the squares in range, whatever the units.
        unit = np.ldexp(1.0, np.frexp(np.abs(white).max(axis=1))[1])
        white = white / unit[:, None]
        coordinates = white @ self.basis
        is_magnitude = (white.min(axis=1) >= 0) & (self.has_floor and is_real)
        residuals = np.square(white - coordinates @ self.basis.T)
        outside = (self.used - np.square(self.basis).sum(axis=1)).clip(0)
        own = squares = residuals.sum(axis=1) / max(self.freedom, 1) + 1e-30
        level = coordinates[:, :LEVELS] @ self.basis[:, :LEVELS].T
        for _ in range(ROUNDS * self.has_floor):
            variance = rice_table(level / np.sqrt(own)[:, None])[1] @ outside / outside.sum()
            own = squares / np.where(is_magnitude, variance, 1.0)
        weight = self.levels.freedom / max(self.levels.freedom + self.freedom, 1)
        noise = (
            np.sqrt(weight * self.levels.variance / unit / unit + (1 - weight) * own)
            if sigma is None
            else sigma / unit
        )
        flaw = np.full(own.size, -np.inf)
        if self.freedom > 1:
            largest = (residuals / np.maximum(outside, 0.02)).max(axis=1)
            outlier = (
                student_score(largest / np.maximum(self.freedom * squares - largest, 1e-6), self.freedom - 1)
                - CHANCE_OUTLIER
            )
            flaw = np.maximum(
                normal_score(
                    self.freedom * own / noise**2, self.freedom, self.certainty if sigma is None else np.inf
                ),
                outlier,
            )
        coordinates = self._with_floor(coordinates, noise * is_magnitude)
        energy = np.square(coordinates).sum(axis=1)
        size = np.sqrt(np.maximum(energy - (coordinates.shape[1] - 1) * noise**2, 0.25 * energy + 1e-60))
        return Coded(coordinates / size[:, None], (size / noise) ** 2, size * unit, noise * unit, flaw)

    def spread(self, points: Array) -> Array:
        """Return each coordinate's noise at a precision of 1."""
        return np.ones(points.shape)

    def deviance(self, points: Array, means: Array) -> Array:
        """Return each point's chi-square about its mean at a precision of 1."""
        return np.square(points - means).sum(axis=1)

    def null(self) -> Array:
        """Return the point of a curve without signal."""
        curve = RAYLEIGH * self.used[None] * self.has_floor
        return self.exact(curve, np.ones(1) * self.has_floor)[0][0]

    def without_signal(self, coded: Coded) -> dict[str, Array]:
        """Return the terms of curves that are only noise."""
        return {"floor": RAYLEIGH * coded.noise * (coded.points[:, -1] > 0)} if self.has_floor else {}


@dataclass(frozen=True)
class Counted:
    """Histograms of counts, summed into a few wider channels. The point is the share in each."""

    channels: Array
    counts: ClassVar[bool] = True
    freedom: ClassVar[int] = 0
    typical: ClassVar[float] = 1.0
    certainty: ClassVar[float] = np.inf

    def exact(self, curves: Array, sigma: Array) -> tuple[Array, Array]:
        size = curves.sum(axis=1)
        return curves / size[:, None], size

    def code(self, curves: Array, sigma: Array | None, is_real: bool) -> Coded:
        counts = curves @ self.channels
        size = counts.sum(axis=1)
        noise = np.sqrt(np.abs(size) / self.channels.sum())
        return Coded(
            counts / np.maximum(size, 1e-300)[:, None], size, size, noise, np.full(size.size, -np.inf)
        )

    def spread(self, points: Array) -> Array:
        return np.sqrt(np.maximum(points, 1e-12))

    def deviance(self, points: Array, means: Array) -> Array:
        ratios = np.maximum(points, 1e-300) / np.maximum(means, 1e-12)
        return 2 * (points * np.log(ratios)).sum(axis=1).clip(0)

    def null(self) -> Array:
        return self.channels.sum(axis=0) / self.channels.sum()

    def without_signal(self, coded: Coded) -> dict[str, Array]:
        return {"baseline": coded.noise**2}


Coding = Normal | Counted
