"""Mixtures of normal distributions, grown one component at a time by expectation-maximisation."""

from collections.abc import Iterator

import numpy as np

from ...compute.arrays import Array
from ...compute.elementary import exp, log
from ...compute.jit import entry
from ...compute.lanes import each, highest, index_of, lowest, running, sum_of_products, summed, where
from ...compute.linalg import set_scaled, sum_of
from ...compute.sources import compiled, leaf
from .families import ROOT_TWO_PI, fill_normal
from .points import Points

MOST_COMPONENTS = 10
PRIOR_SAMPLES = 1.0  # pull each variance towards a share of the whole, which keeps it off zero


@compiled
def _improve(x: Array, weights: Array, components: Array, typical: float, least: float, steps: int) -> float:
    """Improve rows of (share, mean, deviation) in place, and return the log likelihood before the last step."""
    count = len(components)
    parts, totals, size = np.empty((count, x.size)), np.empty(x.size), sum_of(weights)
    rates, likelihood = np.empty(count), -np.inf
    for _ in range(steps):
        previous, likelihood = likelihood, 0.0
        for i in each(x.size):
            totals[i] = 1e-290
        for k in range(count):  # apart, or the compiler would divide at every point
            rates[k] = 1.0 / components[k, 2]
        for k in range(count):
            mean, rate = components[k, 1], rates[k]
            height = components[k, 0] * rate / ROOT_TWO_PI
            for i in each(x.size):
                square = ((x[i] - mean) * rate) ** 2
                far = 60.0 / square
                far *= far
                far *= far
                parts[k, i] = height * where(square < 60.0, exp(-0.5 * square), 1e-13 * far * far)
                totals[i] += parts[k, i]
        for i in each(x.size):
            likelihood += sum_of_products(weights[i], log(totals[i]))
            totals[i] = weights[i] / totals[i]
        for k in range(count):
            mass, first, second = 1e-9, 0.0, 0.0
            for i in each(x.size):
                part, away = parts[k, i] * totals[i], x[i] - components[k, 1]
                mass += summed(part)
                first += sum_of_products(part, away)
                second += sum_of_products(part * away, away)
            scatter = max(second - first**2 / mass, 0.0)
            components[k, 0] = (mass + 0.5) / (size + 0.5 * count)
            components[k, 1] += first / mass
            components[k, 2] = max(
                np.sqrt((scatter + PRIOR_SAMPLES * typical**2) / (mass + PRIOR_SAMPLES)), least
            )
        if abs(likelihood - previous) < 0.05 + 1e-6 * size:
            break
    return likelihood


@compiled
def _add_at_excess(x: Array, weights: Array, resolution: float, old: Array, new: Array) -> None:
    """Fill in a start with one more component, on the run of points that most exceed the fit."""
    count, size = x.size, sum_of(weights)
    edges, seen, fitted, excess = (
        np.empty(count + 1),
        np.empty(count + 1),
        np.empty(count + 1),
        np.empty(count + 1),
    )
    edges[0], edges[count], seen[0], below = x[0], x[count - 1], 0.0, 0.0
    for i in each(count - 1):
        edges[1:][i] = 0.5 * (x[i] + x[1:][i])
    for i in each(count):
        seen[1:][i] = below = running(below, weights[i])
    fill_normal(edges, old, fitted, excess)
    most, first, span = -np.inf, 0, 0
    for halvings in range(6, 1, -1):
        length, top, place = max(count >> halvings, 2), -np.inf, count
        seen_after, fitted_after = seen[length:], fitted[length:]
        for i in each(seen_after.size):
            observed, expected = seen_after[i] - seen[i], (fitted_after[i] - fitted[i]) * size + 0.5
            excess[i] = where(
                observed > expected, observed * log(observed / expected) - observed + expected, 0.0
            )
        for i in each(seen_after.size):
            top = highest(top, excess[i])
        for i in each(seen_after.size):
            place = lowest(place, where(excess[i] == top, index_of(i), count))
        if top > most or (top == most and place >= first):
            most, first, span = top, place, length
    surplus = (seen[first + span] - seen[first]) / size - 0.7 * (fitted[first + span] - fitted[first])
    share, width = (
        min(max(surplus, 0.5 / size), 0.5),
        max((edges[first + span] - edges[first]) / 3, resolution),
    )
    narrowest = np.inf
    for k in range(len(old)):
        _set(new[k], old[k, 0] * (1 - share), old[k, 1], old[k, 2])
        narrowest = min(narrowest, old[k, 2])
    _set(new[len(old)], share, x[first + span // 2], max(width, 1e-6 * narrowest))


@leaf
def _split_largest(old: Array, new: Array) -> None:
    """Fill in a start with one more component, by splitting the one with the most share times deviation."""
    largest, last = 0, len(old) - 1
    for k in range(len(old)):
        if old[k, 0] * old[k, 2] > old[largest, 0] * old[largest, 2]:
            largest = k
    for k in range(last):
        set_scaled(new[k], 1.0, old[k + (k >= largest)])
    share, mean, deviation = old[largest, 0], old[largest, 1], old[largest, 2]
    _set(new[last], share / 2, mean - 0.75 * deviation, 0.65 * deviation)
    _set(new[last + 1], share / 2, mean + 0.75 * deviation, 0.65 * deviation)


@leaf
def _set(component: Array, share: float, mean: float, deviation: float) -> None:
    component[0], component[1], component[2] = share, mean, deviation


@entry
def _grow(x: Array, weights: Array, resolution: float, typical: float, old: Array, new: Array) -> float:
    """Fit one more component, from whichever start is ahead after a few steps. Return the log likelihood."""
    split, least = np.empty((len(new), 3)), 0.6 * resolution
    _add_at_excess(x, weights, resolution, old, new)
    _split_largest(old, split)
    if _improve(x, weights, split, typical, least, 8) > _improve(x, weights, new, typical, least, 8):
        for k in range(len(new)):
            set_scaled(new[k], 1.0, split[k])
    return _improve(x, weights, new, typical, least, 60)


def normal_mixtures(points: Points, cost: float) -> Iterator[Array]:
    """Yield mixtures of 1, 2, ... components while they come near to repaying ``cost`` each."""
    x, weights, size = points.x, points.weights, points.size
    mean = weights @ x / size
    deviation = np.sqrt(weights @ (x - mean) ** 2 / size)
    components = np.array([[1.0, mean, deviation]])
    yield components
    low, high = points.quantile([0.1, 0.9])
    spread = min(deviation, (high - low) / 2 + 1e-3 * deviation)
    best, failures = -size * (np.log(deviation * ROOT_TWO_PI) + 0.5) - cost, 0
    for count in range(2, min(MOST_COMPONENTS, int(size / 8)) + 1):
        old, components = components, np.empty((count, 3))
        score = _grow(x, weights, points.resolution, 0.5 * spread / count, old, components) - cost * count
        best, failures = max(best, score), 0 if score > best else failures + 1
        if score > best - 15:
            yield components
        if failures >= (3 if score > best - 12 else 1):
            return
