"""What a comparison is adjusted for: strata, and a basis of functions of the covariates.

A false discovery needs a function of the covariates that both the feature and the contrast follow, and that the basis
lacks. The contrast is the same for all features, so the basis is grown until nothing more predicts it.
"""

from collections.abc import Iterator
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.orthogonal import orthonormal_rows
from ...scores.ranks import mid_ranks, rank_scores

SAMPLES_A_TERM = 12  # for the curves that every basis has
MOST_CANDIDATES, MOST_VALUES, MOST_ADDED = 600, 4 * 10**7, 40
MOST_CONTRASTS = 64
CHANCE = 0.2  # that a term is added for nothing
SHARED = 2.0  # times what chance explains of the features, which a term must
STEPS, FINEST = 32, 14
CLASS_SIZE, MOST_CLASSES = 25, 16


class Adjustment(NamedTuple):
    """``strata`` is sparse indicators, (samples, strata), or None for one. ``basis`` is orthonormal rows."""

    strata: Any
    basis: Array

    def centred(self, rows: Array, known: Array | None = None) -> Array:
        """Take out the strata's means from (sets, rows, samples), over the samples that each set knows."""
        mask = np.ones((1, 1, rows.shape[-1])) if known is None else known[:, None]
        rows = rows if known is None else rows * mask
        if self.strata is None:
            means = rows.sum(axis=-1, keepdims=True) / np.maximum(mask.sum(axis=-1, keepdims=True), 1)
        else:
            means = _times(
                _times(rows, self.strata) / np.maximum(_times(mask, self.strata), 1), self.strata.T
            )
        return rows - (means if known is None else means * mask)

    def among(self, known: Array | None) -> tuple[Array, Array]:
        """Return the basis for each set of known samples, and the degrees of freedom that it leaves."""
        mask = np.ones((1, self.basis.shape[1])) if known is None else known
        basis = self.basis[None]
        if known is not None:
            basis = orthonormal_rows(self.centred(basis, known), basis)
        strata = 1 if self.strata is None else np.count_nonzero(mask @ self.strata, axis=1)
        return basis, mask.sum(axis=1) - strata - basis.any(axis=2).sum(axis=1)

    def residuals(self, rows: Array, known: Array | None = None, basis: Array | None = None) -> Array:
        """Return what is left of (sets, rows, samples). With ``known``, give the basis that ``among`` found."""
        rows = self.centred(rows, known)
        if basis is None or len(basis) == 1:
            own = self.basis if basis is None else basis[0]
            return rows - _times(_times(rows, own.T), own) if len(own) else rows
        return rows - (rows @ basis.mT) @ basis

    def with_terms(self, terms: Array) -> "Adjustment":
        if not len(terms):
            return self
        new = orthonormal_rows(self.residuals(terms[None]), terms[None])[0]
        return self._replace(basis=np.vstack([self.basis, new[new.any(axis=1)]]))

    def ordered(self, order: Array) -> "Adjustment":
        return Adjustment(None if self.strata is None else self.strata[order], self.basis[:, order])


def _times(rows: Array, matrix: Any) -> Array:
    """Multiply in one call, which a sparse matrix needs and a dense one gains by."""
    return (rows.reshape(-1, rows.shape[-1]) @ matrix).reshape(*rows.shape[:-1], matrix.shape[1])


def _candidates(linear: Array, curved: list[Array], index: Array) -> Iterator[Array]:
    """Yield further functions of the covariates, the likeliest first. ``index`` is the contrasts' fit so far."""
    for fitted in index:
        yield from rank_scores(fitted.round(9), 6).T
    for values in curved:
        yield from (
            values**2,
            values**3,
            *rank_scores(values, FINEST).T,
            rank_scores(values, 1, "hermite")[:, 0],
        )
    yield from (a * b for a, b in combinations(linear, 2))
    for values in curved:
        ranks = mid_ranks(values)
        yield from (1.0 * (ranks > k / STEPS) for k in range(1, STEPS))
    scores = [rank_scores(values, 2).T for values in linear[:MOST_ADDED]]
    yield from (a * b for first, second in combinations(scores, 2) for a in first for b in second)


def _sharpest_steps(curved: list[Array], left: Array) -> Iterator[Array]:
    """Yield each covariate's cut at which the running sum of some residuals strays furthest."""
    for values in curved:
        order = np.argsort(values)
        sums = np.square(left[:, order].cumsum(axis=1)).sum(axis=0)
        yield 1.0 * (values > values[order[np.argmax(sums[:-1] * (np.diff(values[order]) > 0))]])


def _predictors(adjustment: Adjustment, terms: Array, targets: Array, most: float, least: float) -> list[int]:
    """Choose terms one at a time, while chance would not give one as good, nor one worth ``least`` a target."""
    from scipy import special

    floors = 1e-8 * np.vecdot(terms, terms)
    terms, left = (adjustment.residuals(rows[None])[0] for rows in (terms, targets))
    needed = max(special.chdtri(len(left), CHANCE / len(terms)), least * len(left))
    freedom, chosen = adjustment.among(None)[1][0], list[int]()
    while len(chosen) < min(most, MOST_ADDED):
        norms = np.vecdot(terms, terms)
        gains = np.square(terms @ left.T) @ (1 / np.maximum(np.vecdot(left, left), 1e-9))
        best = int(np.argmax(gains := np.where(norms > floors, gains / np.maximum(norms, 1e-300), 0)))
        if gains[best] * (freedom - len(chosen)) < needed:
            break
        chosen.append(best)
        unit = terms[best] / np.sqrt(norms[best])
        terms, left = (rows - np.outer(rows @ unit, unit) for rows in (terms, left))
    return chosen


def linear_adjustment(covariates: Array, stratum: Array) -> tuple[Adjustment, Array, list[Array]]:
    """Return the linear adjustment, the covariates that vary, and those with room for a curve."""
    strata = indicators(np.unique(stratum, return_inverse=True)[1]) if np.ptp(stratum) else None
    linear = covariates.T[np.ptp(covariates, axis=0) > 0]
    linear = (linear - linear.mean(axis=1, keepdims=True)) / np.ptp(linear, axis=1, keepdims=True)
    adjustment = Adjustment(strata, np.empty((0, stratum.size))).with_terms(linear)
    return adjustment, linear, [values for values in linear if np.unique(values).size > 2]


def adjustment_for(covariates: Array, stratum: Array, contrasts: Array) -> Adjustment:
    """Take (samples, covariates) with categories as indicators, and (contrasts, samples)."""
    (adjustment, linear, curved), samples = linear_adjustment(covariates, stratum), stratum.size
    if not len(linear):
        return adjustment
    room = adjustment.among(None)[1][0] // SAMPLES_A_TERM - 1
    if curved and (degree := int(min(room / len(curved), samples ** (1 / 3) - 1.5, 8))) > 1:
        adjustment = adjustment.with_terms(np.vstack([rank_scores(values, degree).T for values in curved]))
    contrasts = contrasts[:MOST_CONTRASTS]
    left = orthonormal_rows(adjustment.residuals(contrasts[None]), contrasts[None])[0]
    left = left[left.any(axis=1)]
    index = contrasts[: 3 * (len(linear) > 1)] @ adjustment.basis.T @ adjustment.basis
    every = chain(_sharpest_steps(curved, left), _candidates(linear, curved, index))
    terms = np.array(list(islice(every, min(MOST_CANDIDATES, MOST_VALUES // samples))))
    if not (len(terms) and len(left)):
        return adjustment
    return adjustment.with_terms(terms[_predictors(adjustment, terms, left, room, 0)])


def shared_terms(covariates: Array, stratum: Array, contrasts: Array, features: Array) -> Array:
    """Return (samples, terms) of the covariates that many features follow: a few samples' contrasts cannot show them."""
    adjustment, linear, curved = linear_adjustment(covariates, stratum)
    adjustment = adjustment.with_terms(contrasts)
    terms = np.array(list(islice(_candidates(linear, curved, linear[:0]), MOST_CANDIDATES))).reshape(
        -1, stratum.size
    )
    most = adjustment.among(None)[1][0] // (SAMPLES_A_TERM // 2)
    return terms[
        _predictors(adjustment, terms, features, most, SHARED) if len(terms) and len(features) else []
    ].T


def indicators(codes: Array) -> Any:
    """Return a sparse (samples, levels)."""
    from scipy import sparse

    return sparse.csr_array((np.ones(codes.size), codes, np.arange(codes.size + 1)))


def classes_of(fitted: Array) -> Array:
    """Number classes of samples whose contrasts are predicted alike, by halving along the widest direction."""
    classes = np.zeros(fitted.shape[1], int)
    for new in range(1, MOST_CLASSES):
        best: tuple[float, Any] = 1e-12 * classes.size, None
        for members in map(np.flatnonzero, classes == np.arange(new)[:, None]):
            part = fitted[:, members] - fitted[:, members].mean(axis=1, keepdims=True)
            spreads, directions = np.linalg.eigh(part @ part.T)
            along = (directions[:, -1] @ part).round(9)
            upper = along > 0
            if spreads[-1] > best[0] and CLASS_SIZE <= upper.sum() <= members.size - CLASS_SIZE:
                best = spreads[-1], members[upper]
        if best[1] is None:
            break
        classes[best[1]] = new
    return classes
