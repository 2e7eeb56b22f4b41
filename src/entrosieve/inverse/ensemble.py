"""Fitting every model that the data might favour, and weighing them by their evidence."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import entry, paced
from ..compute.lanes import each
from ..compute.linalg import add_scaled, dot, set_scaled
from ..compute.sources import compiled, leaf
from .laplace import Fitter, fit, new_fitter
from .models import (
    COARSEST,
    LINE_SPREAD,
    LINE_WIDTH,
    RATIO,
    WIDTH,
    WIDTH_SPREAD,
    Model,
    Sines,
    peak_of,
    project,
    set_peak,
)
from .pilot import Curves, Pilot, pilot_of

MAX_PEAKS = 5
STEPS, SPARE_STEPS = 80, 8
MAX_SIGNAL = 1e6  # the curve's norm over its noise
PEAK_COST = 0.5  # in log evidence, for each peak after the first
LINE_COSTS = 3.3, 2.0  # for sharp lines, and for each after the first
START = 3.0  # the first length scale tried, over the peaks' width
# Neither family holds the truth, so their evidence is taken with salt: it is divided by these.
FOR_PEAKED, FOR_SMOOTH, BETWEEN_SCALES = 14.0, 3.5, 2.0
HEAD_START = 5.0  # of the smooth models, which pay for every empty stretch of the grid
SLACK = 8.0  # the chi-square by which a model may fall short of the best and keep its weight


class Ensemble(NamedTuple):
    """A curve in units of its noise, and a row for each model: the smooth ones, the peaked, the lines."""

    matrix: Array
    target: Array
    models: Array
    thetas: Array
    masses: Array
    evidence: Array
    misfit: Array
    weights: Array


@leaf
def _merge_closest(clusters: Array, count: int) -> None:
    """Merge the two neighbours of (weight, area, position, variance) that differ least, by Ward's rule."""
    best, least = 0, np.inf
    for k in range(count - 1):
        a, b = clusters[k], clusters[k + 1]
        loss = a[0] * b[0] / (a[0] + b[0]) * abs(a[2] - b[2]) ** 2
        if loss < least:
            best, least = k, loss
    a, b = clusters[best], clusters[best + 1]
    share = b[0] / (a[0] + b[0])
    a[3] = (1 - share) * a[3] + share * b[3] + share * (1 - share) * (a[2] - b[2]) ** 2
    a[0], a[1], a[2] = a[0] + b[0], a[1] + b[1], a[2] + share * (b[2] - a[2])
    for k in range(best + 1, count - 1):
        set_scaled(clusters[k], 1.0, clusters[k + 1])


@leaf
def _record(found: Ensemble, at: int, fitter: Fitter, model: Model, evidence: float) -> None:
    row = found.models[at]
    row[0], row[1], row[2], row[3], row[4] = model
    set_scaled(found.thetas[at, : model.size], 1.0, fitter.here.theta)
    set_scaled(found.masses[at], 1.0, fitter.here.mass)
    found.evidence[at], found.misfit[at] = evidence, dot(fitter.here.residual, fitter.here.residual)


@compiled
def _fit_peaked(
    fitter: Fitter, found: Ensemble, clusters: Array, count: int, mass: float, needed: float, amplitude: Array
) -> float:
    """Fit one peak, two and so on while the evidence holds up, and then the best as sharp lines.

    Sets ``amplitude`` from the best fit, and returns its typical width: 0 where sharp lines explain all.
    """
    bins, theta, offset = amplitude.size, fitter.here.theta, len(fitter.sines.counts)
    starts, most = np.empty((MAX_PEAKS, MAX_PEAKS, 4)), min(count, MAX_PEAKS)
    for size in range(count, 0, -1):
        for k in range(size if size <= MAX_PEAKS else 0):
            set_scaled(starts[size - 1, k], 1.0, clusters[k])
        if size > 1:
            _merge_closest(clusters, size)
    best, chosen, typical = -np.inf, 0, 0.0
    for peaks in range(1, most + 1):
        model = Model(-1, 3 * peaks, mass, WIDTH, WIDTH_SPREAD)
        for k in range(peaks):
            _, area, position, variance = starts[peaks - 1, k]
            set_peak(model, theta, k, bins, area, position, np.sqrt(variance + (0.4 * WIDTH * bins) ** 2))
        # A peak that the data hardly need would wander for long, and change little.
        spare = peaks > 1 and found.misfit[offset + peaks - 2] < needed - 50.0 - len(fitter.target)
        evidence = fit(fitter, model, needed, SPARE_STEPS if spare else STEPS) - PEAK_COST * (peaks - 1)
        _record(found, offset + peaks - 1, fitter, model, evidence)
        if evidence > best:
            best, chosen = evidence, peaks
        elif found.misfit[offset + peaks - 1] < needed - 50.0:
            break
    if not chosen:
        return float(bins)
    broad = Model(-1, 3 * chosen, mass, WIDTH, WIDTH_SPREAD)
    lines = Model(-1, 3 * chosen, mass, LINE_WIDTH, LINE_SPREAD)
    for k in range(chosen):
        area, position, width = peak_of(broad, found.thetas[offset + chosen - 1], k, bins)
        set_peak(lines, theta, k, bins, area, position, LINE_WIDTH * bins)
        typical += area / (mass * width)
    for j in each(bins):
        amplitude[j] = np.sqrt(found.masses[offset + chosen - 1, j])
    if typical * WIDTH * bins > 1.2:
        evidence = fit(fitter, lines, -2 * best, STEPS) - LINE_COSTS[0] - LINE_COSTS[1] * (chosen - 1)
        _record(found, offset + MAX_PEAKS, fitter, lines, evidence)
        if evidence > best + 1.0 and found.misfit[offset + MAX_PEAKS] < needed - 50.0:
            return 0.0
    return 1.0 / typical


@compiled
def _fit_smooth(
    fitter: Fitter, found: Ensemble, first: int, mass: float, needed: float, start: Array
) -> None:
    """Fit finer length scales from ``first`` on while the evidence rises, and then coarser ones."""
    sines, best = fitter.sines, -np.inf
    amplitude = np.empty(start.size)
    for direction in range(1, -2, -2):
        set_scaled(amplitude, 1.0, start)
        for scale in range(first + min(direction, 0), len(sines.counts) if direction > 0 else -1, direction):
            model = Model(scale, sines.counts[scale], mass, 0.0, 0.0)
            project(model, sines, amplitude, fitter.here.theta)
            finest = scale == len(sines.counts) - 1
            evidence = fit(fitter, model, -2 * best if finest else min(needed, -2 * best), STEPS)
            _record(found, scale, fitter, model, evidence)
            if evidence < best + 1.0 and (
                direction < 0 or evidence > -needed - 4.0 * len(fitter.target) or evidence < best - 20
            ):
                break
            best = max(best, evidence)
            for j in each(start.size):
                amplitude[j] = np.sqrt(fitter.here.mass[j])
        if best > found.evidence[first]:
            break


@leaf
def _share_out(evidence: Array, temperature: float, weights: Array) -> float:
    """Turn log evidence into weights that sum to 1, and return the highest."""
    best, total = -np.inf, 1e-300
    for k in range(evidence.size):
        best = max(best, evidence[k])
    for k in range(evidence.size):
        weights[k] = np.exp((evidence[k] - best) / temperature) if evidence[k] > -np.inf else 0.0
        total += weights[k]
    set_scaled(weights, 1.0 / total, weights)
    return best


@leaf
def _weigh(found: Ensemble, scales: int) -> None:
    weights, least = found.weights, np.inf
    smooth = _share_out(found.evidence[:scales], BETWEEN_SCALES, weights[:scales])
    peaked = _share_out(found.evidence[scales:], 1.0, weights[scales:])
    lead = peaked - smooth - HEAD_START
    share = (1.0 - weights[-1]) / (1.0 + np.exp(lead / (FOR_PEAKED if lead > 0.0 else FOR_SMOOTH)))
    for k in range(weights.size):
        least = min(least, found.misfit[k]) if weights[k] > 0.01 else least
    for k in range(weights.size):
        if weights[k] > 0.0:
            family = max(share if k < scales else 1.0 - share, 1e-200)
            weights[k] = np.log(weights[k] * family + 1e-300) - 0.5 * max(
                found.misfit[k] - least - SLACK, 0.0
            )
        else:
            weights[k] = -np.inf
    _share_out(weights, 1.0, weights)


@compiled
def _fit_ensemble(
    matrix: Array, target: Array, pilot: Pilot, sines: Sines, total: float, room: Ensemble, mean: Array
) -> int:
    """Fit one compressed curve, and set ``mean`` to the estimate. Returns the rows of ``room`` in use."""
    bins, rows = matrix.shape[1], pilot.last - pilot.first
    used = target[pilot.first : pilot.last]
    noise = max(pilot.noise * pilot.doubt, np.sqrt(dot(used, used)) / MAX_SIGNAL)
    scaled, data = room.matrix[: rows + (total > 0)], room.target[: rows + (total > 0)]
    visibility, amplitude = np.empty(bins), np.empty(bins)
    visibility[:] = 0.0
    for i in range(rows):
        set_scaled(scaled[i], 1.0 / noise, matrix[pilot.first + i])
        data[i] = used[i] / noise
        for j in each(bins):
            visibility[j] += scaled[i, j] ** 2
    brightest = 1e-300
    for j in range(bins):
        visibility[j] = np.sqrt(visibility[j])
        brightest = max(brightest, visibility[j])
    # Spikes of the pilot count only as far as the data can see them.
    clusters, count, mass = np.empty((bins, 4)), 0, 0.0
    for j in range(bins):
        seen = pilot.distribution[j] * visibility[j]
        area = seen / max(visibility[j], 0.01 * brightest) * seen**2 / (seen**2 + 25.0)
        amplitude[j] = area
        if area > 0.0:
            clusters[count, 0], clusters[count, 1], clusters[count, 2], clusters[count, 3] = (
                area,
                area,
                j,
                0.0,
            )
            count, mass = count + 1, mass + area
    mass = total if total > 0 else mass + 1.0 / brightest
    if total > 0:
        scaled[rows, :] = 3.0 * brightest + 1e3 / total
        data[rows] = total * scaled[rows, 0]

    fitter, scales = new_fitter(scaled, data, sines, MAX_PEAKS), len(sines.counts)
    found = Ensemble(
        scaled, data, room.models, room.thetas, room.masses, room.evidence, room.misfit, room.weights
    )
    found.evidence[:] = -np.inf
    for j in range(bins):
        amplitude[j] = np.sqrt(mass / bins)
    width, needed = float(bins), pilot.least / noise**2 + rows + 60.0
    is_map = sines.cosines[1].shape[1] > 1
    first = min(2, scales - 1) if is_map else 0
    if count and not is_map:
        width = _fit_peaked(fitter, found, clusters, count, mass, needed, amplitude)
        while first < scales - 1 and COARSEST / RATIO**first > START * width / bins:
            first += 1
    if width > 0.0:
        _fit_smooth(fitter, found, first, mass, needed, amplitude)
    _weigh(found, scales)
    mean[:] = 0.0
    for k in range(found.weights.size):
        if found.weights[k] > 0.0:
            add_scaled(mean, found.weights[k], found.masses[k])
    return len(data)


@entry
def _fit_each(curves: Curves, pilots: Any, sines: Sines, room: Ensemble, means: Array) -> int:
    rows = 0
    for k in paced(len(means)):
        if not np.isnan(pilots.noise[k]):
            pilot = pilot_of(pilots, k)
            rows = _fit_ensemble(
                curves.matrix, curves.targets[k], pilot, sines, curves.totals[k], room, means[k]
            )
    return rows


def fit_ensembles(curves: Curves, pilots: Any, sines: Sines) -> tuple[Array, Ensemble]:
    """Return each curve's estimate, NaN where its noise is not known, and the last curve's models."""
    (rows, bins), most = curves.matrix.shape, len(sines.counts) + MAX_PEAKS + 1
    thetas, means = (
        np.empty((most, max(len(sines.values), 3 * MAX_PEAKS))),
        np.full((len(curves.targets), bins), np.nan),
    )
    room = Ensemble(
        np.empty((rows + 1, bins)),
        np.empty(rows + 1),
        np.empty((most, 5)),
        thetas,
        np.empty((most, bins)),
        *np.empty((3, most)),
    )
    rows = _fit_each(curves, pilots, sines, room, means)
    return means, room._replace(matrix=room.matrix[:rows], target=room.target[:rows])
