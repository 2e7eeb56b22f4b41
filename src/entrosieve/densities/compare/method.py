"""``compare``: how one sample differs from another, or from a distribution."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...compute.arrays import Array, numbers, whole
from ...compute.progress import waiting
from ...scores.null.combination import combination
from ...scores.null.single import pooled_test
from ...scores.orthonormal import MAX_DEGREE, legendre
from ...scores.ranks import level_scores
from ...scores.words import words_for
from ..neyman import quadrature, tilts
from .references import Fitter, family_of, is_discrete, untied
from .result import Comparison
from .summed import Summed, has_only_masses

DEGREES, TESTED = 8, 4  # the most that are fitted and tested by default
CELLS, POPULATION = 4096, 1e10  # a distribution stands in as a very large sample
NEGLIGIBLE_TIES = 0.05  # of the ties' effect on the mean second score, in standard errors
LIKELIHOOD_WEIGHT = 1e-3
MULTIPLIER_SPREAD = 1.5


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
    _, levels, counts = np.unique(np.r_[x, other], return_inverse=True, return_counts=True)
    shares = counts / counts.sum()
    bias = np.sum(shares**3 - shares / counts.sum() ** 2) * np.sqrt(x.size)
    tied = bool(bias > NEGLIGIBLE_TIES or counts.size <= DEGREES)
    return Pool(
        counts.astype(float), levels[: x.size], (shares.cumsum() - shares / 2)[levels[: x.size]], tied
    )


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
    for atom in getattr(reference, "atoms", ()):  # its values share its step evenly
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
    shares = pool.counts / pool.counts.sum()
    # x is part of the pool, which leaves its mean scores less room to vary.
    size = sample.size / (1 - sample.size / pool.counts.sum())
    top = max(most, TESTED)
    if pool.tied:
        scores, prior = level_scores(pool.counts, top), shares
        means = scores @ np.bincount(pool.levels, minlength=shares.size) / sample.size
    else:
        (scores, prior), means = quadrature(top, 400), legendre(pool.u, top).mean(axis=0)
    ridge = np.full(means.size, shrink / (MULTIPLIER_SPREAD**2 * size))
    fits = list(tilts(scores, prior, means, ridge, range(means.size + 1)))
    finite = (
        next((m for m, fit in enumerate(fits) if not fit.converged or fit.log_partition > 700), len(fits)) - 1
    )
    if degree is not None and finite < min(degree, means.size):
        raise ValueError(
            f"x is too concentrated for a finite fit of degree {degree}: lower it, or use shrink=True"
        )
    most = min(most, finite)
    gains = [
        size * (fit.multipliers @ means[:m] - fit.log_partition) for m, fit in enumerate(fits[: most + 1])
    ]
    penalty = 0.5 * np.log(max(sample.size * sample.size / size, 20))
    chosen = most if degree is not None else int(np.argmax(gains - penalty * np.arange(most + 1)))

    z = np.empty(degree or TESTED)
    log_pvalue = pooled_test(pool.counts, pool.levels.astype(np.uint32), combination(z.size, 1), z)
    difference = str(words_for(z))
    if fitter and fit:
        from .fitted import fitted_test

        log_pvalue, difference = fitted_test(fitter, fit, sample), "shape"
    elif not is_sample and most:
        # Values that the reference all but rules out show in the likelihood long before they do in ranks.
        by_likelihood = np.log(
            special.chdtrc(np.arange(1, most + 1), 2 * np.maximum(gains[1:], 0)).min() / LIKELIHOOD_WEIGHT
            + 1e-300
        )
        if by_likelihood < log_pvalue and log_pvalue > np.log(0.01):
            log_pvalue, difference = by_likelihood, "shape"
    # The band allows for all the tested scores, even where fewer were kept.
    wide = fits[min(max(chosen, TESTED), finite)]
    return Comparison(
        degree=chosen,
        multipliers=fits[chosen].multipliers,
        log_partition=np.array([fit.log_partition for fit in fits[1 : most + 1]]),
        log10_pvalue=log_pvalue / np.log(10),
        difference=difference,
        parameters=fitter.spelt(fit) if fitter and fit else None,
        sizes=(sample.size, int(pool.counts.sum()) - sample.size if is_sample else None),
        band_terms=np.r_[-wide.log_partition, wide.multipliers],
        covariance=(np.linalg.pinv(wide.hessian) - np.diag(np.arange(len(wide.hessian)) == 0)) / size,
        steps=(shares.cumsum(), scores) if pool.tied else None,
    )
