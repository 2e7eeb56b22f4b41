"""The scale on which a small study is nearest to normal. Arrays are (features, samples), with NaN for gaps."""

import numpy as np

from ...compute.arrays import Array
from ..trends import trend_at
from .model import Layout, centred, fit, is_partition, ratio

MOST_DISPERSED = 3.0
NEWTON_STEPS = 6
MARGIN = 5.0  # in log likelihood, by which a bend must win
TRIED = 500  # features on which the scale is chosen


def _expected(counts: Array, exposure: Array, terms: Array) -> Array:
    """Return the means of a Poisson regression."""
    members = terms if is_partition(terms) else np.ones((len(terms), 1))
    means = exposure * (ratio(counts @ members, exposure @ members) @ members.T)
    for _ in range(0 if members is terms else NEWTON_STEPS):
        excess = ratio(counts, means) - 1
        means = means * np.exp((excess - centred(excess, means, terms)).clip(-1.5, 1.5))
    return means


def of_counts(counts: Array, depth: Array, layout: Layout, levels: Array) -> tuple[Array, Array]:
    """Return values much like log ratios, and their weights.

    They are negative binomial deviance residuals from a model without groups, so that their sums of squares are
    deviances, and a shallow sample is neither biased nor given its neighbours' weight.
    """
    exposure, counts = depth * ~np.isnan(counts), np.nan_to_num(counts)
    means = _expected(counts, exposure, layout.strata)
    poisson = fit(ratio(counts, means), means, layout)
    excess = ratio(ratio(poisson.squares, poisson.freedom) - 1, means.mean(axis=1)).clip(-1, MOST_DISPERSED)
    dispersion = trend_at(levels, levels, excess).clip(1e-3)[:, None]
    deviances = counts * np.log(np.maximum(ratio(counts, means), 1e-300))
    deviances -= (counts + 1 / dispersion) * np.log((1 + dispersion * counts) / (1 + dispersion * means))
    weights = means / (1 + dispersion * means)
    return np.sign(counts - means) * np.sqrt(ratio(2 * np.maximum(deviances, 0), weights)), weights


def of_intensities(values: Array, layout: Layout) -> tuple[Array, Array]:
    """Return the values or their inverse hyperbolic sine, which is a log past its bend, whichever is likelier."""
    weights = np.isfinite(values).astype(float)
    values = np.where(weights > 0, values, 0)
    values /= max(np.abs(values).max(), 1e-300)
    step = -(-len(values) // TRIED)
    some, known = values[::step], weights[::step]
    sizes = np.abs(some[some != 0])

    def likelihood(transformed: Array, log_slopes: Array) -> float:
        found = fit(transformed, known, layout)
        spread = np.log(found.squares + 1e-12 * found.squares.mean() + 1e-300) / 2
        return float(found.freedom @ (ratio((log_slopes * known).sum(axis=1), known.sum(axis=1)) - spread))

    best, chosen = likelihood(some, np.zeros(1)) + MARGIN, None
    for bend in np.quantile(sizes, [0, 0.05, 0.25, 0.5, 0.8]) * [0.1, 1, 1, 1, 1] if sizes.size else ():
        if (tried := likelihood(np.arcsinh(some / bend), -np.log(np.hypot(some, bend)))) > best:
            best, chosen = tried, bend
    return values if chosen is None else np.arcsinh(values / chosen), weights
