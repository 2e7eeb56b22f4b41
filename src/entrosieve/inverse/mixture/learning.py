"""Empirical Bayes: the prior that makes a sample of a stack's own curves likeliest (extreme deconvolution)."""

import numpy as np

from ...compute.arrays import Array
from ...tuned import LESSONS, RARE
from .cells import Cells, Mixture
from .coding import Coding
from .matching import match
from .signal import PLAIN_SIGNAL, signal_in

LEAST_TAUGHT = 8.0  # curves, below which a component is left as it was
LOYALTY = 2.0  # the curves that a component's first covariance counts as


def _chances(found: Array, before: Array, steps: int) -> Array:
    """Re-estimate the components' chances alone, from the responsibilities at earlier ones."""
    likelihood, chances = found / before, before
    for _ in range(steps):
        chances = chances * ((1 / np.maximum(likelihood @ chances, 1e-300)) @ likelihood) / len(found)
    return chances


def _moved(
    cells: Cells,
    coding: Coding,
    mixture: Mixture,
    shares: Array,
    points: Array,
    precision: Array,
    novelty: Array,
) -> Mixture:
    """Take one step for each component's mean and covariance. ``shares`` are (point, component)."""
    first, means, covariances = cells.mixture.some(mixture.cell), [], []
    for k, (analysis, synthesis, variance) in enumerate(
        zip(mixture.analysis, mixture.synthesis, mixture.variance, strict=True)
    ):
        rows = np.flatnonzero(shares[:, k] > 0.01)
        weights, noise = shares[rows, k] * novelty[rows], 1 / precision[rows, None]
        coordinates, trust = (points[rows] - mixture.mean[k]) @ analysis.T, 1 / (variance + noise)
        turn = first.synthesis[k] @ analysis.T
        original = turn.T * first.variance[k] @ turn
        # The cell's own spread is the prior of the mean, whose error is added to the covariance.
        doubt = original @ np.linalg.inv(np.eye(variance.size) + (weights @ trust)[:, None] * original)
        home = analysis @ (first.mean[k] - mixture.mean[k])
        shift = home + doubt @ (weights @ (trust * (coordinates - home)))
        clean = (coordinates - shift) * variance * trust
        scatter = clean.T * weights @ clean + np.diag(weights @ (variance * trust * noise))
        covariance = (scatter + LOYALTY * np.diag(np.minimum(variance, original.diagonal()))) / (
            weights.sum() + LOYALTY
        ) + doubt / LESSONS
        mean = mixture.mean[k] + shift @ synthesis
        means.append(np.maximum(mean, 0.1 * mixture.mean[k]) if coding.counts else mean)
        covariances.append(synthesis.T @ covariance @ synthesis)
    mean = np.array(means)
    mean = mean / mean.sum(axis=1, keepdims=True) if coding.counts else mean
    return Mixture.of(
        coding,
        mixture.cell,
        mixture.kind,
        np.exp(mixture.log_chance),
        mean,
        np.array(covariances),
        cells.least_variance,
    )


def learnt(
    cells: Cells, coding: Coding, points: Array, precision: Array, novelty: Array
) -> tuple[Mixture, float]:
    """Return the prior of the curves that have a signal, and the log odds against having one.

    ``novelty`` is the share of each point's precision that no other point of the sample has too.
    """
    found = match(cells.mixture, points, precision, coding.counts)
    if not (lit := signal_in(coding, points, precision, found.evidence)).any():
        return cells.mixture, PLAIN_SIGNAL
    chances = _chances(found.chances[lit], np.exp(cells.mixture.log_chance), 30)
    odds = PLAIN_SIGNAL
    if coding.counts:
        odds = float(np.clip(np.log((lit.size - lit.sum() + 1) / lit.sum()), -1, PLAIN_SIGNAL))
    return _taught(cells, coding, chances, points[lit], precision[lit], novelty[lit]), odds


def _taught(
    cells: Cells, coding: Coding, chances: Array, points: Array, precision: Array, novelty: Array
) -> Mixture:
    """Return the components that many curves have moved, beside the first ones for rare curves."""
    before, is_common = np.exp(cells.mixture.log_chance), chances * len(points) > LEAST_TAUGHT
    rest = np.where(is_common, 0, chances) + RARE * before
    if not is_common.any():
        smoothed = (rest * len(points) + LEAST_TAUGHT * before) / (len(points) + LEAST_TAUGHT)
        return cells.mixture._replace(log_chance=np.log(smoothed))
    broad = cells.mixture._replace(log_chance=np.log(rest))
    taught = cells.mixture.some(is_common)._replace(log_chance=np.log(chances[is_common]))
    others = match(broad, points, precision, coding.counts).evidence
    for _ in range(round(LESSONS)):
        found = match(taught, points, precision, coding.counts)
        shares = found.chances * np.exp(found.evidence - np.logaddexp(found.evidence, others))[:, None]
        counts = shares.sum(axis=0)
        if not (kept := np.flatnonzero(counts > LEAST_TAUGHT / 2)).size:
            break
        taught = taught._replace(log_chance=np.log(np.maximum(counts, 1e-9) / len(points))).some(kept)
        taught = _moved(cells, coding, taught, shares[:, kept], points, precision, novelty)
    return taught.beside(broad)
