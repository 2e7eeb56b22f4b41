"""``compare``: how one sample differs from another, or from a distribution."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...compute.arrays import Array, numbers, whole
from ...compute.progress import waiting
from ...scores.null.combination import combination
from ...scores.null.single import pooled_test
from ...scores.orthonormal import MAX_DEGREE
from ...scores.ranks import level_scores
from ..neyman import legendre_means
from .model import DEGREES, TESTED, Model
from .references import Fitter, family_of, is_discrete, untied
from .result import Comparison
from .summed import Summed, has_only_masses

CELLS, POPULATION = 4096, 1e10  # a distribution stands in as a very large sample
NEGLIGIBLE_TIES = 0.05  # of the ties' effect on the mean second score, in standard errors
LIKELIHOOD_WEIGHT = 1e-3


class Pool(NamedTuple):
    """The counts of the pool's distinct values, which of them each member of x has, and its u."""

    counts: Array
    levels: Array
    u: Array
    tied: bool


def sample_of(values: ArrayLike, name: str, least: int) -> Array:
    """Return a sample without its NaN."""
    sample = numbers(values, name)
    if sample.ndim == 2 and sample.shape[1] == 1:
        sample = sample[:, 0]
    if sample.ndim != 1:
        raise ValueError(f"{name} must be one sample, a one-dimensional array, but has shape {sample.shape}")
    sample = sample[~np.isnan(sample)]
    if sample.size < least:
        raise ValueError(f"{name} has too few values: {sample.size}, where at least {least} are needed")
    return sample


def _with_sample(x: Array, other: Array) -> Pool:
    pooled = np.concatenate([x, other])
    pooled.sort()
    is_edge = np.ones(pooled.size + 1, bool)
    np.not_equal(pooled[1:], pooled[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    counts = (edges[1:] - edges[:-1]).astype(float)
    levels = pooled[edges[:-1]].searchsorted(np.sort(x))  # in order, the search stays in the cache
    bias = (counts @ (counts * counts) - pooled.size) / pooled.size**3 * math.sqrt(x.size)
    u = (edges[levels] + 0.5 * counts[levels]) / pooled.size
    return Pool(counts, levels, u, bool(bias > NEGLIGIBLE_TIES or counts.size <= DEGREES))


def _with_distribution(x: Array, reference: Any) -> Pool:
    try:
        low, high = reference.support()
    except TypeError as error:
        raise ValueError(f"the reference needs its parameters, as in scipy.stats.gamma(2): {error}") from None
    if np.isnan(low):
        raise ValueError("the reference's parameters are not valid: its cdf is NaN")
    table: Any = Summed(reference, x[np.isfinite(x)]) if has_only_masses(reference) else reference
    u, quantile = np.asarray(table.cdf(x), float), getattr(table, "ppf", None) or table.icdf
    discrete = table is not reference or is_discrete(reference)
    outside = (x < low) | (x > high)
    if discrete:
        outside |= ~(reference.logpmf(x) > -np.inf)
    if outside.any():
        raise ValueError(
            f"{outside.sum()} values of x, such as {x[outside][0]:g}, are outside the reference's support, so x cannot "
            "come from it: check the reference's parameters and the units"
        )
    for atom in () if discrete else getattr(reference, "atoms", ()):  # its values share its step evenly
        tied = x == atom
        u[tied] -= reference.pmf(atom) * (np.arange(tied.sum()) + 0.5) / max(tied.sum(), 1)
    edges, middle = np.linspace(0, 1, CELLS + 1), u
    if discrete:
        middle = u - reference.pmf(x) / 2
        steps = np.r_[
            0,
            1,
            u,
            2 * middle - u,
            table.cdf(np.unique(np.linspace(quantile(edges[1]), quantile(edges[-2]), CELLS).round())),
        ]
        edges = np.unique(steps.clip(0, 1).round(9))
    levels = (np.searchsorted(edges, middle) - 1).clip(0, edges.size - 2)
    counts = np.round(np.diff(edges) * POPULATION) + np.bincount(levels, minlength=edges.size - 1)
    return Pool(counts, levels, middle, bool(discrete))


@waiting("Comparing")
def compare(x: ArrayLike, reference: Any, degree: int | None = None, shrink: bool = True) -> Comparison:
    """Estimate the comparison density of ``x``: its density over the reference's, at each quantile u.

    The model is ``d(u) = exp(multipliers @ scores(u)) / Z`` (Mukhopadhyay, Parzen and Lahiri 2012, Eq. 6). Where
    there are ties, d is a step function and the scores are orthonormal under them. NaN is left out.

    Parameters
    ----------
    x
        The sample.
    reference
        The other group, in which case x is set against the two pooled, as in the paper; or a SciPy
        distribution, continuous or discrete, whose parameters were not fitted to x; or a family without
        parameters, such as ``scipy.stats.norm`` or "gamma", which is fitted, and the p-value allows for that.
    degree
        How many scores. By default 0 to 8, by Schwarz's penalised likelihood.
    shrink
        Shrink the multipliers slightly, which keeps the fit finite for groups that do not overlap.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> found = compare(rng.normal(0, 2, 300), rng.normal(0, 1, 300))
    >>> found.degree, found.difference
    (2, 'wider')
    """
    sample, most = sample_of(x, "x", 2), DEGREES if degree is None else whole(degree, "degree", 0, MAX_DEGREE)
    fitter = fit = None
    if (family := family_of(reference)) is not None:
        sample = sample if hasattr(family, "pmf") else untied(sample)
        fitter = Fitter.of(family, sample)
        reference = family(*(fit := fitter(sample)))
    is_sample = not hasattr(reference, "cdf")
    pool = (
        _with_sample(sample, sample_of(reference, "reference", 2))
        if is_sample
        else _with_distribution(sample, reference)
    )
    total, top = float(pool.counts.sum()), max(most, TESTED)
    if pool.tied:
        steps = pool.counts / total, level_scores(pool.counts, top)
        means = steps[1] @ np.bincount(pool.levels, minlength=pool.counts.size) / sample.size
    else:
        steps, means = None, legendre_means(pool.u, np.full(sample.size, 1 / sample.size), top)
    # x is part of the pool, which leaves its mean scores less room to vary.
    size = sample.size / (1 - sample.size / total)
    model = Model(means, sample.size, size, steps, None if degree is None else most, bool(shrink))
    if degree is not None and model.degree < min(degree, means.size):
        raise ValueError(
            f"x is too concentrated for a finite fit of degree {degree}: lower it, or use shrink=True"
        )

    z = np.empty(degree or TESTED)
    log_pvalue = pooled_test(pool.counts, pool.levels.astype(np.uint32), combination(z.size, 1), z)
    components: Array | None = z
    if fitter and fit:
        from .fitted import fitted_test

        log_pvalue, components = fitted_test(fitter, fit, sample), None
    elif not is_sample and log_pvalue > np.log(0.01) and (gains := model.gains[1:]).size:
        # Values that the reference all but rules out show in the likelihood long before they do in ranks.
        by_likelihood = np.log(
            special.chdtrc(np.arange(1, gains.size + 1), 2 * np.maximum(gains, 0)).min() / LIKELIHOOD_WEIGHT
            + 1e-300
        )
        if by_likelihood < log_pvalue:
            log_pvalue, components = by_likelihood, None
    return Comparison(
        log10_pvalue=log_pvalue / math.log(10),
        parameters=fitter.spelt(fit) if fitter and fit else None,
        sizes=(sample.size, int(total) - sample.size if is_sample else None),
        _components=components,
        _model=model,
    )
