"""The test of a sample against the member of a family that was fitted to it.

Fitting takes away the departures from the quantile plot that the parameters can mimic. Samples drawn from the fit, and fitted in
their turn, show what is left to chance; it is tested along its own directions, the smoothest first.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ...compute.arrays import Array
from ...compute.orthogonal import whitening
from ...scores.ranks import level_scores
from .references import Fitter

SCORES = 6
MOST_VALUES = 500  # in a drawn sample: the null changes little beyond
DRAWS = 10_000, 1000, 250  # for the normal, for other quick fits, and for the rest
SMOOTHEST = 0.1  # the first direction's head start: for a normal, that of skew
COUNTED = 10  # draws beyond a statistic, with fewer than which the tail is extrapolated


class Null(NamedTuple):
    centre: Array
    transform: Array
    statistics: Array  # sorted


@lru_cache(maxsize=4)
def _basis(size: int) -> Array:
    return np.vstack([np.ones(size), level_scores(np.ones(size), SCORES, "hermite")]) / np.sqrt(size)


def _components(u: Array, free: int) -> Array:
    """Return the scores' sums over the departures of a normal quantile plot, without the first ``free``."""
    size = u.shape[-1]
    departures = special.ndtri(np.sort(u).clip(1e-12, 1 - 1e-12)) - special.ndtri(
        (np.arange(size) + 0.5) / size
    )
    return departures @ _basis(size)[free:].T


def _statistic(z: Array) -> Array:
    """Average the Bayes factors of the first two directions alone, and of ever more together."""
    squares = z * z
    logs = np.concatenate([squares[..., :2], squares.cumsum(axis=-1)[..., 1:]], axis=-1) * 0.45
    return special.logsumexp(logs - 1.15 * np.r_[-SMOOTHEST, 1, 2 : z.shape[-1] + 1], axis=-1)


def _positions(fitter: Fitter, samples: Array, fits: Array) -> Array:
    """Return the mid-distribution of each row of samples under its own row of parameters."""
    columns = fits.T[..., None]
    below = fitter.family.cdf(samples, *columns)
    return below - fitter.family.pmf(samples, *columns) / 2 if hasattr(fitter.family, "pmf") else below


def _free(fitter: Fitter, fit: tuple[float, ...]) -> int:
    return min(len(fit) - len(fitter.fixed), 4)


@lru_cache(maxsize=64)
def _null(family: object, fixed: tuple[tuple[str, float], ...], fit: tuple[float, ...], size: int) -> Null:
    fitter, rng, found = Fitter(family, dict(fixed)), np.random.default_rng(0), []
    is_normal = fitter.family.name == "norm"
    for _ in range((DRAWS[0] if is_normal else DRAWS[2 - fitter.is_quick]) // DRAWS[2]):
        samples = fitter.family.rvs(*fit, size=(DRAWS[2], size), random_state=rng)
        fits = fitter.of_rows(samples, fit)
        found.append(_components(_positions(fitter, samples, fits), _free(fitter, fit)))
    components = np.vstack(found)
    components = components[np.isfinite(components).all(axis=1)]
    centre = components.mean(axis=0)
    transform = whitening(np.cov(components.T), np.full(centre.size, 1e3))
    return Null(centre, transform, np.sort(_statistic((components - centre) @ transform.T)))


def fitted_test(fitter: Fitter, fit: tuple[float, ...], x: Array) -> float:
    """Return the log p-value."""
    own = _components(_positions(fitter, x[None], np.array([fit])), _free(fitter, fit))[0]
    standard = (
        fit if hasattr(fitter.family, "pmf") else (*fit[:-2], 0.0, 1.0)
    )  # place and scale change nothing
    null = _null(fitter.family, tuple(fitter.fixed.items()), standard, min(x.size, MOST_VALUES))
    observed, draws = _statistic((own - null.centre) @ null.transform.T), null.statistics
    if (beyond := np.count_nonzero(draws >= observed)) >= COUNTED:
        return float(np.log((beyond + 1) / (draws.size + 1)))
    # Like Shapiro and Wilk's, the statistic has a lognormal tail.
    places = np.array([draws.size // 4, COUNTED])
    logs, deviates = np.log(np.r_[draws[-places], observed] - draws[0]), special.ndtri(places / draws.size)
    return float(
        special.log_ndtr(deviates[1] + (logs[2] - logs[1]) * np.diff(deviates)[0] / (logs[1] - logs[0]))
    )
