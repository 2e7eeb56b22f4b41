"""Mixtures of normal distributions, grown one component at a time by expectation-maximisation."""

import math
from collections.abc import Iterator

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry
from ...compute.lanes import at_most, each, sum_of_products, summed, where
from ...compute.linalg import sum_of
from .points import Points

MOST_COMPONENTS = 10
PRIOR_SAMPLES = 1.0  # pull each variance towards a share of the whole, which keeps it off zero


@entry
def _improve(x: Array, weights: Array, components: Array, typical: float, least: float, steps: int) -> float:
    """Improve rows of (share, mean, deviation) in place, and return the log likelihood before the last step."""
    count = len(components)
    parts, totals, size = np.empty((count, x.size)), np.empty(x.size), sum_of(weights)
    likelihood = -np.inf
    for _ in range(steps):
        previous, likelihood, totals[:] = likelihood, 0.0, 1e-290
        for k in range(count):
            share, mean, deviation = components[k]
            height, rate = share / deviation / math.sqrt(2 * math.pi), 1.0 / deviation
            for i in each(x.size):
                square = ((x[i] - mean) * rate) ** 2
                parts[k, i] = height * where(
                    square < 60.0, np.exp(-0.5 * at_most(square, 60.0)), 1e-13 * (60.0 / square) ** 8
                )
                totals[i] += parts[k, i]
        for i in each(x.size):
            likelihood += sum_of_products(weights[i], np.log(totals[i]))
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


def _proposals(points: Points, components: Array) -> Iterator[Array]:
    """Yield starts with one more component: where the data most exceed the fit, and by splitting the largest."""
    from scipy import special

    x, size = points.x, points.size
    shares, means, deviations = components.T
    edges = np.r_[x[0], (x[1:] + x[:-1]) / 2, x[-1]]
    fitted = special.ndtr((edges[:, None] - means) / deviations) @ shares * size
    seen = np.r_[0, points.weights.cumsum()]
    best = -np.inf, 0, 0
    for span in {max(x.size // parts, 2) for parts in (4, 8, 16, 32, 64)}:
        observed, expected = seen[span:] - seen[:-span], fitted[span:] - fitted[:-span] + 0.5
        excess = (observed * np.log(observed / expected) - observed + expected) * (observed > expected)
        best = max(best, (excess.max(), int(excess.argmax()), span))
    _, first, span = best
    share = np.clip(
        (seen[first + span] - seen[first] - 0.7 * (fitted[first + span] - fitted[first])) / size,
        0.5 / size,
        0.5,
    )
    width = max((edges[first + span] - edges[first]) / 3, points.resolution, 1e-6 * deviations.min())
    yield np.vstack([components * [1 - share, 1, 1], [share, x[first + span // 2], width]])
    largest = np.argmax(shares * deviations)
    share, mean, deviation = components[largest]
    halves = [[share / 2, mean + side * 0.75 * deviation, 0.65 * deviation] for side in (-1, 1)]
    yield np.vstack([np.delete(components, largest, axis=0), halves])


def normal_mixtures(points: Points, cost: float) -> Iterator[Array]:
    """Yield mixtures of 1, 2, ... components while they come near to repaying ``cost`` each."""
    x, weights, size = points.x, points.weights, points.size
    mean = weights @ x / size
    deviation = np.sqrt(weights @ (x - mean) ** 2 / size)
    components = np.array([[1.0, mean, deviation]])
    yield components
    spread = min(deviation, np.ptp(points.quantile([0.1, 0.9])) / 2 + 1e-3 * deviation)
    best, failures = -size * (np.log(deviation * np.sqrt(2 * np.pi)) + 0.5) - cost, 0
    for count in range(2, min(MOST_COMPONENTS, int(size / 8)) + 1):
        fixed = 0.5 * spread / count, 0.6 * points.resolution
        starts = list(_proposals(points, components))
        components = max(starts, key=lambda start: _improve(x, weights, start, *fixed, 8))
        score = _improve(x, weights, components, *fixed, 60) - cost * count
        best, failures = max(best, score), 0 if score > best else failures + 1
        if score > best - 15:
            yield components
        if failures >= (3 if score > best - 12 else 1):
            return
