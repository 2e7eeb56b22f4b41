"""Each component's evidence for each point, and posterior means."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import at_least, each, sum_of_products, summed
from ...compute.linalg import add_scaled
from ...compute.sources import inlined
from .cells import Mixture, Readout

UNSEEN = 0.02  # a variance over that of the noise
FORGOTTEN = 7.0  # the lag in log evidence past which a component does not count
REACH = 3.0  # of a component, in its own standard deviations
STRAIGHT = 0.5  # the gain in log likelihood up to which that of counts is as good as quadratic


class Matches(NamedTuple):
    """``chances`` are (point, component)."""

    chances: Array
    evidence: Array


@inlined
def _coordinates(mixture: Mixture, k: int, point: Array, precision: float, out: Array) -> int:
    """Fill in a point's coordinates along the first directions, which are all that show at its precision. Return how many."""
    for j in range(out.size):
        if precision * mixture.variance[k, j] < UNSEEN:
            return j
        total = 0.0
        for i in each(point.size):
            total += sum_of_products(mixture.analysis[k, j, i], point[i] - mixture.mean[k, i])
        out[j] = total
    return out.size


@inlined
def _counted_gain(mixture: Mixture, k: int, point: Array, steps: Array, seen: int, ratios: Array) -> float:
    """Return what steps from the mean add to the log likelihood of one count."""
    for i in each(point.size):
        ratios[i] = mixture.mean[k, i]
    for j in range(seen):
        for i in each(point.size):
            ratios[i] += steps[j] * mixture.synthesis[k, j, i]
    gain = 0.0
    for i in each(point.size):
        ratio = at_least(ratios[i] / mixture.mean[k, i], 0.05)
        # A series for the logarithm, since the processor can take many square roots at once.
        z = 1.0 - 2.0 / (1.0 + np.sqrt(ratio))
        log = 4.0 * z * (1.0 + z * z * (1 / 3 + z * z * (1 / 5 + z * z * (1 / 7 + z * z / 7))))
        gain += summed(point[i] * log - (ratio - 1.0) * mixture.mean[k, i])
    return gain


@entry
def _match_each(
    mixture: Mixture, points: Array, precision: Array, distances: Array, counts: bool, out: Matches
) -> None:
    """``distances`` are the squared ones from each mean, at a precision of 1."""
    size, rank = mixture.variance.shape
    ratios, steps, radius = np.empty(points.shape[1]), np.empty(rank), np.empty(size)
    for k in range(size):
        radius[k] = REACH * np.sqrt(mixture.variance[k].sum())
    hope = np.empty(size)
    for p in paced(len(points)):
        point, n, best, evidence = points[p], precision[p], -np.inf, out.chances[p]
        for k in each(size):
            hope[k] = mixture.log_chance[k] - n * at_least(np.sqrt(distances[p, k]) - radius[k], 0.0) ** 2 / 2
            evidence[k] = mixture.log_chance[k] - n * distances[p, k] / 2
        nearest = evidence.argmax()
        evidence[:] = -np.inf
        for turn in range(-1, size):
            k = nearest if turn < 0 else turn
            if hope[k] < best - FORGOTTEN or turn == nearest:
                continue
            gain, cost, volume, seen = 0.0, 0.0, 1.0, _coordinates(mixture, k, point, n, steps)
            for j in range(seen):
                widening = 1.0 + n * mixture.variance[k, j]
                pull = n * steps[j] / widening
                step = pull * mixture.variance[k, j]
                gain, cost, volume = (
                    gain + n * step * (steps[j] - step / 2),
                    cost + pull * step / 2,
                    volume * widening,
                )
                steps[j] = step
            misfit = n * distances[p, k] / 2 + cost
            if mixture.log_chance[k] + gain - misfit < best - FORGOTTEN:
                continue
            rest = mixture.log_chance[k] - np.log(volume) / 2 - misfit
            if counts and gain > STRAIGHT and rest + gain > best - FORGOTTEN:
                gain = n * _counted_gain(mixture, k, point, steps, seen, ratios)
            evidence[k] = rest + gain
            best = max(best, evidence[k])
        total = 0.0
        for k in range(size):
            evidence[k] = np.exp(evidence[k] - best) if evidence[k] > best - FORGOTTEN else 0.0
            total += evidence[k]
        for k in each(size):
            evidence[k] /= total
        out.evidence[p] = best + np.log(total)


def distances_from(means: Array, points: Array, counts: bool) -> Array:
    """Return each point's deviance from each mean, at a precision of 1."""
    if counts:
        own, natural, theirs = (points * np.log(np.maximum(points, 1e-300))).sum(axis=1), np.log(means), 0.0
    else:
        own, natural, theirs = np.square(points).sum(axis=1) / 2, means, np.square(means).sum(axis=1) / 2
    found = np.c_[points, own, np.ones(own.size)] @ (
        2 * np.c_[-natural, np.ones(len(means)), theirs + np.zeros(len(means))].T
    )
    return np.maximum(found, 0, out=found)


def match(mixture: Mixture, points: Array, precision: Array, counts: bool) -> Matches:
    distances = distances_from(mixture.mean, points, counts)
    out = Matches(np.empty(distances.shape), np.empty(len(points)))
    _match_each(
        mixture, np.ascontiguousarray(points), np.ascontiguousarray(precision), distances, counts, out
    )
    return out


@entry
def _read_each(
    mixture: Mixture,
    readout: Readout,
    points: Array,
    precision: Array,
    chances: Array,
    means: Array,
    squares: Array,
) -> None:
    """Average every quantity over the likeliest kind; for the last few, sum the squared errors of that over all kinds."""
    (size, rank), first = mixture.variance.shape, means.shape[1] - squares.shape[1]
    steps, count = np.empty(rank), squares.shape[1]
    kinds, overall, here, spread = (
        np.empty(mixture.kind.max() + 1),
        np.empty(count),
        np.empty(count),
        np.empty(count),
    )
    for p in paced(len(points)):
        point, n, mean = points[p], precision[p], means[p]
        kinds[:], overall[:], mean[:], squares[p] = 0.0, 0.0, 0.0, 0.0
        for k in range(size):
            kinds[mixture.kind[k]] += chances[p, k]
        lead = kinds.argmax()
        for k in range(size):
            if chances[p, k] == 0.0:
                continue
            seen = _coordinates(mixture, k, point, n, steps)
            for q in each(count):
                here[q], spread[q] = readout.base[k, first:][q], readout.variance[k, first:][q]
            for j in range(rank):
                doubt = mixture.variance[k, j] / (1.0 + n * mixture.variance[k, j])
                steps[j] = steps[j] * n * doubt if j < seen else 0.0
                slopes = readout.slopes[k, j, first:]
                for q in each(count):
                    here[q] += steps[j] * slopes[q]
                    spread[q] += doubt * slopes[q] ** 2
            for q in each(count):
                overall[q] += chances[p, k] * here[q]
                squares[p, q] += chances[p, k] * (here[q] ** 2 + spread[q])
            if mixture.kind[k] == lead:
                add_scaled(mean, chances[p, k] / kinds[lead], readout.base[k])
                for j in range(seen):
                    add_scaled(mean, chances[p, k] / kinds[lead] * steps[j], readout.slopes[k, j])
        for q in each(count):
            squares[p, q] += mean[first:][q] * (mean[first:][q] - 2 * overall[q])


def read(
    mixture: Mixture, readout: Readout, points: Array, precision: Array, chances: Array, figures: int
) -> tuple[Array, Array]:
    """Return each point's estimate of the quantities, and the variances of the last ``figures`` of them."""
    means, squares = np.empty((len(points), readout.base.shape[1])), np.empty((len(points), figures))
    _read_each(
        mixture,
        readout,
        np.ascontiguousarray(points),
        np.ascontiguousarray(precision),
        chances,
        means,
        squares,
    )
    return means, squares.clip(0)
