"""The peaked family: sums of one to five Gaussians on the bins' numbers, and the best of them as sharp lines."""

import math
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, index_of
from ...compute.linalg import add_scaled
from ...compute.sources import compiled, interpreted_as, leaf
from ...tuned import (
    AREA_SPREAD,
    LINE_COST,
    LINE_WIDTH,
    LINE_WIDTH_SPREAD,
    LINES_COST,
    NARROW,
    PEAK_COST,
    PEAK_WIDTH,
    PEAK_WIDTH_SPREAD,
    PEAKS_TEMPERATURE,
    POSITION_SPREAD,
)
from .family import Family, Members, Normals
from .laplace import STEPS, Fitter, laplace, new_fitter, record
from .scaled import ADEQUATE, GOOD, Scaled

MAX_PEAKS = 5
LINES = MAX_PEAKS  # the member after the sums
SPARE_STEPS = 8  # for a peak that the data hardly need, which would wander for long and change little
BLUR = 0.2  # variance, in bins, that lets the sharpest peak move smoothly between them


class Sum(NamedTuple):
    """Three parameters for each peak, and the prior's total, typical width and spread of the log width."""

    size: int
    mass: float
    width: float
    spread: float


@leaf
def peak_of(model: Sum, theta: Array, k: int, bins: int) -> tuple[float, float, float]:
    """Return the area, position and width of peak k, in bins."""
    area = model.mass * 3.0 / model.size * np.exp(AREA_SPREAD * theta[3 * k])
    position = 0.5 * (bins - 1) + POSITION_SPREAD * bins * theta[3 * k + 1]
    return area, position, model.width * bins * np.exp(model.spread * theta[3 * k + 2])


@leaf
def set_peak(model: Sum, theta: Array, k: int, bins: int, area: float, position: float, width: float) -> None:
    """Undo ``peak_of``."""
    theta[3 * k] = np.log(area * model.size / (3.0 * model.mass)) / AREA_SPREAD
    theta[3 * k + 1] = (position - 0.5 * (bins - 1)) / (POSITION_SPREAD * bins)
    theta[3 * k + 2] = np.log(width / (model.width * bins)) / model.spread


@interpreted_as(
    lambda out, mean, variance, top: np.multiply(
        top, np.exp((np.arange(out.size) - mean) ** 2 / (-2 * variance)), out=out
    )
)
@leaf
def _bell(out: Array, mean: float, variance: float, top: float) -> None:
    """Fill in a Gaussian. Its neighbouring values differ by a factor that itself changes by a constant one."""
    centre = int(min(max(mean + 0.5, 0.0), out.size - 1.0)) if mean == mean else 0
    height, shrink = top * np.exp(-0.5 * (centre - mean) ** 2 / variance), np.exp(-1.0 / variance)
    out[:] = 0.0
    for side in range(-1, 2, 2):
        value, i, factor = height, centre, np.exp(-(0.5 + side * (centre - mean)) / variance)
        while 0 <= i < out.size and value > 1e-12 * height:
            out[i] = value
            value, factor, i = value * factor, factor * shrink, i + side


@leaf
def _masses(model: Sum, theta: Array, mass: Array, parts: Array) -> None:
    mass[:] = 0.0
    for k in range(model.size // 3):
        area, position, width = peak_of(model, theta, k, mass.size)
        variance = width**2 + BLUR
        _bell(parts[k], position, variance, area / np.sqrt(2.0 * math.pi * variance))
        add_scaled(mass, 1.0, parts[k])


@leaf
def _tangents(model: Sum, theta: Array, parts: Array, tangents: Array) -> None:
    bins = tangents.shape[1]
    for k in range(model.size // 3):
        _, position, width = peak_of(model, theta, k, bins)
        precision = 1.0 / (width**2 + BLUR)
        for i in each(bins):
            away = (index_of(i) - position) * precision
            tangents[3 * k, i] = parts[k, i] * AREA_SPREAD
            tangents[3 * k + 1, i] = parts[k, i] * away * POSITION_SPREAD * bins
            tangents[3 * k + 2, i] = parts[k, i] * (away * away - precision) * width**2 * model.spread


@leaf
def _no_curvature(model: Sum, fitter: Fitter) -> None:
    """Gauss and Newton's Hessian is enough."""


_fit, _draw = laplace(_masses, _tangents, _no_curvature)


@compiled
def _clustered(spikes: Array, peaks: int) -> tuple[Array, Array, Array]:
    """Return the areas, positions and variances of so many clusters, by merging neighbours by Ward's rule."""
    area, position, variance, count = np.empty(spikes.size), np.empty(spikes.size), np.empty(spikes.size), 0
    for j in range(spikes.size):
        area[count], position[count], variance[count] = spikes[j], j, 0.0
        count += spikes[j] > 0.0
    for size in range(count, peaks, -1):
        a, least = 0, np.inf
        for k in range(size - 1):
            loss = area[k] * area[k + 1] / (area[k] + area[k + 1]) * (position[k] - position[k + 1]) ** 2
            if loss < least:
                a, least = k, loss
        share, apart = area[a + 1] / (area[a] + area[a + 1]), position[a + 1] - position[a]
        variance[a] = (1 - share) * variance[a] + share * variance[a + 1] + share * (1 - share) * apart**2
        area[a], position[a] = area[a] + area[a + 1], position[a] + share * apart
        for k in range(a + 1, size - 1):
            area[k], position[k], variance[k] = area[k + 1], position[k + 1], variance[k + 1]
    return area[: min(count, peaks)], position, variance


@compiled
def _fit_sums(fitter: Fitter, curves: Scaled, k: int, members: Members) -> int:
    """Fit one peak, two and so on while the evidence holds up, and return the best number."""
    bins, good = curves.matrix.shape[1], curves.least[k] + GOOD
    best, chosen, misfit = -np.inf, 0, np.inf
    for peaks in range(1, MAX_PEAKS + 1):
        areas, positions, variances = _clustered(curves.spikes[k], peaks)
        if areas.size < peaks:
            break
        model = Sum(3 * peaks, curves.mass[k], PEAK_WIDTH, PEAK_WIDTH_SPREAD)
        for j in range(peaks):
            width = np.sqrt(variances[j] + (0.4 * PEAK_WIDTH * bins) ** 2)
            set_peak(model, fitter.here.theta, j, bins, areas[j], positions[j], width)
        steps = SPARE_STEPS if misfit < good - len(fitter.target) else STEPS
        evidence = _fit(fitter, model, curves.least[k] + ADEQUATE, steps) - PEAK_COST * (peaks - 1)
        misfit = record(fitter, model.size, evidence, members, k, peaks - 1)
        if evidence > best:
            best, chosen = evidence, peaks
        elif misfit < good:
            break
    return chosen


@compiled
def _try_lines(fitter: Fitter, curves: Scaled, k: int, peaks: int, members: Members) -> float:
    """Fit the best sum as lines, if it is narrow. Return its typical width, or 0 where they explain all."""
    bins, mass, best = curves.matrix.shape[1], curves.mass[k], members.evidence[k, peaks - 1]
    broad = Sum(3 * peaks, mass, PEAK_WIDTH, PEAK_WIDTH_SPREAD)
    lines = Sum(3 * peaks, mass, LINE_WIDTH, LINE_WIDTH_SPREAD)
    sharpness = 0.0
    for j in range(peaks):
        area, position, width = peak_of(broad, members.parameters[k, peaks - 1], j, bins)
        set_peak(lines, fitter.here.theta, j, bins, area, position, LINE_WIDTH * bins)
        sharpness += area / (mass * width)
    if sharpness * PEAK_WIDTH * bins > NARROW:
        evidence = _fit(fitter, lines, -2 * best, STEPS) - LINES_COST - LINE_COST * (peaks - 1)
        misfit = record(fitter, lines.size, evidence, members, k, LINES)
        if evidence > best + 1.0 and misfit < curves.least[k] + GOOD:
            return 0.0
    return 1.0 / sharpness


@entry
def _fit_each(curves: Scaled, members: Members) -> None:
    for k in paced(len(curves.targets)):
        if curves.noise[k] > 0.0:
            fitter = new_fitter(curves, k, 3 * MAX_PEAKS, MAX_PEAKS)
            peaks = _fit_sums(fitter, curves, k, members)
            if peaks:
                curves.width[k] = _try_lines(fitter, curves, k, peaks, members)
                for j in each(curves.matrix.shape[1]):
                    curves.amplitude[k, j] = np.sqrt(members.masses[k, peaks - 1, j])


@entry
def _draw_first(curves: Scaled, model: Sum, theta: Array, normals: Array, out: Array) -> None:
    _draw(new_fitter(curves, 0, model.size, MAX_PEAKS), model, theta, normals, out)


class Gaussians(Family):
    decisive = LINES  # no smooth model is as sharp

    def __init__(self) -> None:
        self.temperature = PEAKS_TEMPERATURE

    def fit(self, curves: Scaled) -> Members:
        members = Members.blank(curves, MAX_PEAKS + 1, 3 * MAX_PEAKS)
        if len(curves.shape) == 1:
            _fit_each(curves, members)
        return members

    def draw(self, curves: Scaled, members: Members, member: int, normals: Normals) -> Array:
        theta, out = members.parameters[0, member], np.empty((normals.widening.size, curves.matrix.shape[1]))
        prior = (LINE_WIDTH, LINE_WIDTH_SPREAD) if member == LINES else (PEAK_WIDTH, PEAK_WIDTH_SPREAD)
        model = Sum(int(np.count_nonzero(~np.isnan(theta))), float(curves.mass[0]), *prior)
        _draw_first(curves, model, theta, normals.of(model.size), out)
        return out
