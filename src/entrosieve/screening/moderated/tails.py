"""The tails of the shift's null, learnt from all the features.

A small group's mean keeps the skew and the heavy tails of its values, which the laws of t and F do not allow for.
Tests of decoy groups show by how much. On normal data they follow those laws, and the p-values stay as they are.
"""

import numpy as np
from scipy import special

from ... import tuned
from ...compute.arrays import Array
from ..findings import benjamini_hochberg
from .decoys import Decoys, decoys_for, directions_of, shape_of
from .model import Layout, Model, Side, fit, ratio
from .variances import Prior

DRAWS, LEAST_DECOYS = 300_000, 10
KNOTS = 8


def _chi_squares(values: Array, weights: Array, prior: Prior, layout: Layout, directions: Array) -> Array:
    """Return Bartlett's form of F as (features, decoys), with the sign of the last contrast."""
    found, leverages = fit(values, weights, layout), np.square(directions).sum(axis=1)
    residuals, rank = found.residuals * np.sqrt(weights), leverages[0].sum()
    explained = np.zeros((len(values), len(directions)))
    for term in directions.swapaxes(0, 1):
        explained += np.square(part := residuals @ term.T)
    if not weights.all():
        explained = ratio(explained, (weights > 0) @ leverages.T / rank)
    variance, freedom = prior.posterior(found.squares, found.freedom)
    shares = ratio(explained, (variance * freedom)[:, None]).clip(max=1 - 1e-12)
    return np.copysign(np.log1p(-shares) * (freedom - rank / 2 - 1).clip(0)[:, None], part)


def _escaping(model: Model, rows: Array, members: Array) -> Array:
    """Say, as (rows, decoys), where outliers would not have been drawn in, had the decoy's groups been real.

    They escape if they make up half of a group, or stand less far from it than the outliers that were caught.
    """
    values, weights, tame = model.values[rows], model.weights[rows], model.tame[rows]
    residuals = fit(tame, weights, model.layout).residuals + values - tame
    residuals *= np.sqrt(ratio(weights, model.variance[rows, None]))
    outliers = values != tame
    worst = np.abs(residuals * outliers).argmax(axis=1)
    furthest = np.take_along_axis(residuals, worst[:, None], axis=1)
    least_caught = np.quantile(np.square(furthest), 0.1)
    escaping = np.zeros((rows.size, len(members)), bool)
    for group in members.swapaxes(0, 1):
        sizes = group.sum(axis=1)
        falls = np.square(furthest - residuals @ group.T / sizes) * sizes / (sizes - 1).clip(1)
        escaping |= (2.0 * outliers @ group.T >= sizes) | (group.T[worst] & (falls < least_caught))
    return escaping


def _null(model: Model, layout: Layout, decoys: Decoys) -> Array:
    """Test the decoys in what ``layout`` leaves of each feature."""
    directions, members = (part[: max(DRAWS // len(model.values), LEAST_DECOYS)] for part in decoys)
    null = _chi_squares(model.tame, model.weights, model.prior, layout, directions)
    outliers = model.values != model.tame
    if (rows := np.flatnonzero(outliers.any(axis=1))).size:
        prior = Prior(*(part[rows] for part in model.prior))
        wild = _chi_squares(model.values[rows], model.weights[rows], prior, layout, directions)
        null[rows] = np.where(_escaping(model, rows, members), wild, null[rows])
    return null


def _raised(pvalues: Array, ordered: Array, draws: float, rank: int) -> Array:
    """Raise each p-value to the share of the ``draws`` that pass it. ``ordered`` ends with their largest."""
    top = int(0.1 * draws)
    if top < 4 * tuned.TAIL_DRAWS:
        return pvalues
    counts = np.geomspace(top, tuned.TAIL_DRAWS, KNOTS).astype(int)
    nominal = np.log(special.chdtrc(rank, ordered[-counts].clip(0)).clip(1e-300))
    actual = np.maximum(np.log((counts - tuned.TAIL_DOUBT * np.sqrt(counts)) / draws), nominal)
    slope = min(ratio(actual[KNOTS // 2] - actual[-1], nominal[KNOTS // 2] - nominal[-1]), 1)
    logs = np.log(pvalues.clip(1e-300))
    within = np.interp(-logs, np.r_[0, -nominal], np.r_[0, actual])
    return np.exp(within + slope * np.minimum(logs - nominal[-1], 0))


def of_f(model: Model, pvalues: Array) -> Array:
    """Correct the p-values of all the groups together.

    Small groups leave too little in their residuals for as many decoys, so these shuffle the values themselves, of the
    features that show no change.
    """
    groups, strata = model.layout
    real = directions_of(groups.T[None], strata)
    decoys = decoys_for(groups.T, real, strata, thinned=False)
    if not (rank := round(np.square(real).sum())) or not decoys.members.size:
        return pvalues
    null = _null(model, Layout(np.ones((len(groups), 1)), strata), decoys)
    null = np.abs(null[benjamini_hochberg(pvalues) > 0.05])
    return _raised(pvalues, np.sort(null, axis=None), null.size, rank)


def of_t(model: Model, side: Side, t: Array, pvalues: Array, nulls: dict[bytes, Array]) -> Array:
    """Correct the p-values of one side, each tail by itself. Sides of one shape share what is kept in ``nulls``.

    The decoys are tested in the residuals, where no group's change can reach them.
    """
    is_smaller = 2 * side.inside.sum() <= side.taken.sum()
    terms = 1.0 * (side.inside if is_smaller else side.taken & ~side.inside)[None]
    real = np.zeros((1, *terms.shape))
    real[..., side.taken] = directions_of(terms[None, :, side.taken], model.layout.strata[side.taken])
    sizes = np.abs(real[np.abs(real) > 1e-9])
    if np.allclose(sizes, sizes[:1]):  # in equal groups the skew cancels, and heavy tails only shrink t
        return pvalues
    if (key := shape_of(real).round(6).tobytes()) not in nulls:
        decoys = decoys_for(terms, real, np.hstack(model.layout), thinned=True)
        nulls[key] = np.sort(_null(model, model.layout, decoys) if decoys.members.size else [], axis=None)
    null = nulls[key]
    upper, lower = (_raised(pvalues, tail, null.size / 2, 1) for tail in (null, -null[::-1]))
    return np.where((t > 0) == is_smaller, upper, lower)
