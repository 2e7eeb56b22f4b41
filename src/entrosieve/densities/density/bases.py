"""The parametric distributions G of Neyman's model ``f(x) = g(x) d(G(x))``, and their fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ...compute.arrays import Array
from ...compute.jit import entry
from ...compute.lanes import each, sum_of_products, summed
from .families import FAMILIES
from .normal_mixtures import MOST_COMPONENTS, normal_mixtures
from .points import Points

FREEDOMS = 1.0, 2.0, 4.0, 8.0
OUT_OF_REACH = 50.0  # in log evidence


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

    def _whole(self, x: Array) -> tuple[Array, Array]:
        """Return the cdf and the density before they are cut to the bounds."""
        curves = FAMILIES[self.family]
        if not self.side:
            return curves(x, self.values)
        away = x - self.anchor if self.side > 0 else self.anchor - x
        distance = np.maximum(away, 1e-300)
        cdf, pdf = curves(np.log(distance) if self.logarithmic else distance, self.values)
        pdf[away < 0] = 0
        return cdf if self.side > 0 else 1 - cdf, pdf / distance if self.logarithmic else pdf

    @cached_property
    def cut(self) -> tuple[float, float]:
        """The family's mass below the bounds, and between them."""
        with np.errstate(over="ignore"):
            low, high = self._whole(np.array(self.bounds))[0]
        return low, max(high - low, 1e-300)

    def at(self, x: Array) -> tuple[Array, Array]:
        """Return the cdf, which rounding may take just past 0 or 1, and the density at a vector without NaN."""
        cdf, pdf = self._whole(x)
        if self.bounds == (-np.inf, np.inf):
            return cdf, pdf
        (low, high), (below, between) = self.bounds, self.cut
        return ((cdf - below) / between).clip(0, 1), np.where((x >= low) & (x <= high), pdf / between, 0.0)


class Fit(NamedTuple):
    """A base, its penalised log likelihood, and its cdf at the points."""

    base: Base
    evidence: float
    u: Array


def _judged(base: Base, points: Points, penalty: float) -> Fit:
    u, pdf = base.at(points.x)
    return Fit(base, points.weights @ np.log(pdf + 1e-307) - penalty, u)


@entry
def _fit_student(x: Array, weights: Array, centre: float, scale: float, least: float, values: Array) -> None:
    """Fill in the centre and the scale for the freedom that ``values`` ends with, by reweighting."""
    pulls, freedom = np.empty(x.size), values[2]
    for _ in range(8):
        total = moment = scatter = 0.0
        for i in each(x.size):
            pulls[i] = weights[i] / (freedom + ((x[i] - centre) / scale) ** 2)
            total += summed(pulls[i])
            moment += sum_of_products(pulls[i], x[i])
        centre = moment / total
        for i in each(x.size):
            scatter += sum_of_products(pulls[i], (x[i] - centre) ** 2)
        scale = max(math.sqrt(scatter / total), least, 0.1 * scale)
    values[0], values[1] = centre, scale


def students(points: Points, freedoms: tuple[float, ...], bounds: tuple[float, float]) -> Iterator[Base]:
    x, weights, resolution = points
    low, centre, high = points.quantile([0.25, 0.5, 0.75])
    scale = max((high - low) / 1.6, resolution, 1e-6 * (x[-1] - x[0]))
    for freedom in freedoms:
        _fit_student(x, weights, centre, scale, 0.5 * resolution, values := np.full(3, freedom))
        yield Base("student", values, bounds)


def _gamma(distance: Array, weights: Array, least_shape: float) -> Array:
    shares = weights / weights.sum()
    mean = shares @ distance
    gap = max(np.log(mean) - shares @ np.log(distance), 1e-7)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # Minka's start, and one of his steps
    shape = 1 / (
        1 / shape
        + (np.log(shape) - special.digamma(shape) - gap) / (shape - shape**2 * special.zeta(2, shape))
    )
    return np.array([max(shape, least_shape), mean / max(shape, least_shape)])


def candidates(points: Points, bounds: tuple[float, float], zero: float, cost: float) -> Iterator[Fit]:
    """Yield fitted bases, which pay ``cost`` for each parameter. ``zero`` is where the data's own zero lies."""
    x, weights, size = points.x, points.weights, points.size
    first, lower, median, upper, ninth = points.quantile([0.1, 0.25, 0.5, 0.75, 0.9])
    best = -np.inf

    def judged(base: Base, parameters: float) -> Fit:
        nonlocal best
        best = max(best, (fit := _judged(base, points, cost * parameters)).evidence)
        return fit

    def mixtures(variable: Points, *placing: Any) -> Iterator[Fit]:
        """Each component gains less than the last, as a rule, so stop once all the rest could not catch up."""
        before = -np.inf
        for components in normal_mixtures(variable, 3 * cost):
            yield (fit := judged(Base("normal", components, bounds, *placing), 3 * len(components) - 1))
            gain, before = fit.evidence - before, fit.evidence
            if fit.evidence + max(gain, 0) * (MOST_COMPONENTS - len(components)) < best - OUT_OF_REACH:
                return

    if x[-1] - x[0] > 3.5 * (upper - lower):
        yield max(
            (judged(base, 3) for base in students(points, FREEDOMS, bounds)), key=lambda fit: fit.evidence
        )

    # Where no bound is given, the data may still end abruptly, just beyond their extremes.
    is_open, tenth, margin = [*map(math.isinf, bounds)], max(0.1 * size, 1), points.resolution / 8 + 1e-12
    ends = (
        x[0] - ((first - x[0]) / tenth + margin) if is_open[0] else bounds[0],
        x[-1] + ((x[-1] - ninth) / tenth + margin) if is_open[1] else bounds[1],
    )
    yield judged(Base("uniform", np.empty(0), ends), 1.5 * sum(is_open))
    side = 1 if weights @ x / size >= median else -1
    anchors = [
        (bound, towards, True) for bound, towards in zip(bounds, (1, -1), strict=True) if math.isfinite(bound)
    ]
    if is_open[side < 0]:
        anchors.append((ends[side < 0], side, False))
    if bounds[0] < zero < x[0] < zero + 5 * (x[-1] - x[0]):
        anchors.append((zero, 1, True))
    for anchor, towards, known in anchors:
        distance, ordered = (towards * (x - anchor))[::towards], weights[::towards].copy()
        if touches := distance[0] <= 0:  # values on the bound itself
            distance = np.maximum(distance, distance[distance > 0][0] / 2)
        finite = not known or touches or points.resolution > 0
        values = _gamma(distance, ordered, 1.0 if finite else 0.0)
        yield judged(Base("gamma", values, bounds, anchor, towards), 2 + 1.5 * (not known))
        if known and not touches:
            logs = Points(
                np.log(distance), ordered, points.resolution and points.resolution / np.median(distance)
            )
            # Unless the tail is long, mixtures on x itself do as well.
            is_short = distance[-1] < 6 * np.exp(logs.quantile(0.5))
            yield from islice(mixtures(logs, anchor, towards, True), 1 if is_short else None)
    yield from mixtures(points)
