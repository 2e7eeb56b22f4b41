"""The parametric distributions G of Neyman's model ``f(x) = g(x) d(G(x))``, and their fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ...compute.arrays import Array
from .normal_mixtures import normal_mixtures
from .points import Points

FREEDOMS = 1.0, 2.0, 4.0, 8.0


@dataclass(frozen=True)
class Base:
    """A family on x, or on the distance (or log distance) from an ``anchor`` on one ``side``, cut to ``bounds``.

    ``values`` is rows of (share, mean, deviation) for "normal", (centre, scale, freedom) for "student",
    (shape, scale) for "gamma", and unused for "uniform".
    """

    family: str
    values: Array
    bounds: tuple[float, float]
    anchor: float = 0.0
    side: int = 0
    logarithmic: bool = False

    def _variable(self, x: Array) -> Array:
        if not self.side:
            return x
        distance = np.maximum(self.side * (x - self.anchor), 1e-300)
        return np.log(distance) if self.logarithmic else distance

    def _whole_cdf(self, x: Array) -> Array:
        t = self._variable(x)
        with np.errstate(over="ignore"):
            if self.family == "normal":
                value = (
                    special.ndtr((t[..., None] - self.values[:, 1]) / self.values[:, 2]) @ self.values[:, 0]
                )
            elif self.family == "student":
                value = special.stdtr(self.values[2], (t - self.values[0]) / self.values[1])
            elif self.family == "gamma":
                value = special.gammainc(self.values[0], t / self.values[1])
            else:
                value = t
        return 1 - value if self.side < 0 else value

    @cached_property
    def _ends(self) -> tuple[float, float]:
        low, high = self._whole_cdf(np.array(self.bounds))
        return low, max(high - low, 1e-300)

    def cdf(self, x: Array) -> Array:
        return ((self._whole_cdf(x) - self._ends[0]) / self._ends[1]).clip(0, 1)

    def logpdf(self, x: Array) -> Array:
        t = self._variable(x)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.family == "normal":
                shares, means, deviations = self.values.T
                terms = np.log(shares / deviations) - 0.5 * ((t[..., None] - means) / deviations) ** 2
                value = log_sum(terms) - 0.5 * np.log(2 * np.pi)
            elif self.family == "student":
                centre, scale, freedom = self.values
                constant = special.betaln(0.5, freedom / 2) + np.log(scale * np.sqrt(freedom))
                value = (
                    -(freedom + 1) * np.log(np.hypot(1, (t - centre) / (scale * np.sqrt(freedom)))) - constant
                )
            elif self.family == "gamma":
                shape, scale = self.values
                value = (
                    special.xlogy(shape - 1, t / scale) - t / scale - special.gammaln(shape) - np.log(scale)
                )
            else:
                value = np.zeros(t.shape)
            value = value - np.log(self._ends[1]) - (t if self.logarithmic else 0)
        inside = (
            (x >= self.bounds[0])
            & (x <= self.bounds[1])
            & (self.side * np.sign(x - self.anchor) >= 0)
            & np.isfinite(x)
        )
        return np.where(inside, value, -np.inf)


def log_sum(terms: Array) -> Array:
    """Return ``log(sum(exp(terms)))`` along the last axis, in a tenth of the time that SciPy takes on short arrays."""
    top = np.maximum(terms.max(axis=-1), -1e300)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(terms - top[..., None]).sum(axis=-1))


def student(points: Points, freedom: float, bounds: tuple[float, float]) -> Base:
    low, centre, high = points.quantile([0.25, 0.5, 0.75])
    scale = max((high - low) / 1.6, points.resolution, 1e-6 * np.ptp(points.x))
    for _ in range(8):
        weights = points.weights / (freedom + ((points.x - centre) / scale) ** 2)
        centre = weights @ points.x / weights.sum()
        scale = max(
            np.sqrt(weights @ (points.x - centre) ** 2 / weights.sum()), 0.5 * points.resolution, 0.1 * scale
        )
    return Base("student", np.array([centre, scale, freedom]), bounds)


def _gamma(distance: Array, weights: Array, least_shape: float) -> Array:
    mean = np.average(distance, weights=weights)
    gap = max(np.log(mean) - np.average(np.log(distance), weights=weights), 1e-7)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # Minka's start, and one of his steps
    shape = 1 / (
        1 / shape
        + (np.log(shape) - special.digamma(shape) - gap) / (shape - shape**2 * special.zeta(2, shape))
    )
    return np.array([max(shape, least_shape), mean / max(shape, least_shape)])


def candidates(
    points: Points, bounds: tuple[float, float], zero: float, cost: float
) -> Iterator[tuple[Base, float]]:
    """Yield fitted bases, each with its number of parameters. ``zero`` is where the data's own zero lies."""
    x, weights = points.x, points.weights
    for components in normal_mixtures(points, 3 * cost):
        yield Base("normal", components, bounds), 3 * len(components) - 1
    if np.ptp(x) > 3.5 * np.ptp(points.quantile([0.25, 0.75])):
        yield (
            max(
                (student(points, freedom, bounds) for freedom in FREEDOMS),
                key=lambda base: weights @ base.logpdf(x),
            ),
            3,
        )

    # Where no bound is given, the data may still end abruptly, just beyond their extremes.
    margins = (
        np.abs(points.quantile([0.1, 0.9]) - x[[0, -1]]) / max(0.1 * points.size, 1)
        + points.resolution / 8
        + 1e-12
    )
    ends = [
        bound if np.isfinite(bound) else edge
        for bound, edge in zip(bounds, x[[0, -1]] + margins * [-1, 1], strict=True)
    ]
    yield Base("uniform", np.empty(0), (ends[0], ends[1])), 1.5 * np.isinf(bounds).sum()
    side = 1 if np.average(x, weights=weights) >= points.quantile(0.5) else -1
    anchors = [
        (bound, towards, True) for bound, towards in zip(bounds, (1, -1), strict=True) if np.isfinite(bound)
    ]
    if np.isinf(bounds[side < 0]):
        anchors.append((ends[side < 0], side, False))
    if bounds[0] < zero < x[0] < zero + 5 * np.ptp(x):
        anchors.append((zero, 1, True))
    for anchor, towards, known in anchors:
        distance = (towards * (x - anchor))[::towards]
        if distance[0] <= 0:  # values on the bound itself
            distance = np.maximum(distance, distance[distance > 0][0] / 2)
        finite = not known or (x == anchor).any() or points.resolution > 0
        yield (
            Base(
                "gamma", _gamma(distance, weights[::towards], 1.0 if finite else 0.0), bounds, anchor, towards
            ),
            2 + 1.5 * (not known),
        )
        if known and not (x == anchor).any():
            logs = Points(np.log(distance), weights[::towards], points.resolution / np.median(distance))
            for components in normal_mixtures(logs, 3 * cost):
                yield Base("normal", components, bounds, anchor, towards, True), 3 * len(components) - 1
                if distance[-1] < 6 * np.exp(logs.quantile(0.5)):  # mixtures on x itself do as well
                    break
