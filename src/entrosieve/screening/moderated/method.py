"""The tests of a small study, joined to the rank test, which takes over as the samples grow."""

import numpy as np
from scipy import special

from ... import tuned
from ...compute.arrays import Array
from ...scores.null.cauchy import joined
from ...scores.ranks import normal_scores
from ...scores.words import code_of, shift_codes
from ..designs.covariates import adjustment_for
from ..designs.groups import Question
from ..findings import Evidence, benjamini_hochberg
from ..matrices.bands import take_rows
from ..study import Study
from . import scale, tails
from .model import Layout, Model, Side, centred, contrast, fit, occupied, ratio, squares_of
from .outliers import tamed
from .spread import spread_test
from .variances import prior_of

LEAST_COUNT = 15  # of a gene in all the samples together
GROUPS, FEATURES = 10, 2**16  # at most in one model: groups beside a reference, and features


def _is_continuous(values: Array) -> Array:
    """Say which features have few enough ties for a variance to describe them."""
    ordered, count = np.sort(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1)
    distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    middle = np.take_along_axis(ordered, count[:, None] // 2, axis=1)
    commonest = np.count_nonzero(ordered == middle, axis=1)
    return (
        (distinct > np.minimum(count / 2, 6))
        & (commonest <= (count + 1) // 2)
        & ~np.isinf(values).any(axis=1)
    )


def _shares(pvalues: Array, able: Array, fade: float) -> Array:
    """Share the test among shift, spread and ranks, by how many features each finds that the shift does not."""
    found = benjamini_hochberg(pvalues) <= 0.2
    found[1:] &= pvalues[1:] < 0.1 * pvalues[0]
    shares = able * (
        found.sum(axis=1) + tuned.SHARE_PRIOR * np.array([1, tuned.SIDE_SHARE, tuned.SIDE_SHARE])
    )
    return fade * shares / shares.sum() + (1 - fade) * np.array([0, 0, 1])


def _model(raw: Array, depth: Array | None, layout: Layout) -> Model:
    if depth is None:
        values, weights = scale.of_intensities(raw, layout)
        levels = ratio((values * weights).sum(axis=1), weights.sum(axis=1))
    else:
        levels = np.log(np.nansum(raw, axis=1))
        values, weights = scale.of_counts(raw, depth, layout, levels)
    tame = tamed(values, weights, layout, levels)
    found = fit(tame, weights, layout)
    prior = prior_of(found.squares, found.freedom, levels)
    return Model(
        values, tame, weights, layout, found.squares, prior, *prior.posterior(found.squares, found.freedom)
    )


def _shift_test(model: Model, side: Side | None, nulls: dict[bytes, Array]) -> tuple[Array, Array | int]:
    """Return the p-values and the words of one side, or of all the groups together."""
    if side is not None:
        t = ratio(
            contrast(model.tame, model.weights * side.taken, model.layout.strata, side.inside),
            np.sqrt(model.variance),
        )
        return tails.of_t(model, side, t, 2 * special.stdtr(model.freedom, -np.abs(t)), nulls), shift_codes(t)
    contrasts = np.maximum(occupied(model.weights, model.layout.groups) - 1, 1)
    between = (
        squares_of(centred(model.tame, model.weights, model.layout.strata), model.weights) - model.squares
    )
    f = ratio(np.maximum(between, 0) / contrasts, model.variance)
    return tails.of_f(model, special.fdtrc(contrasts, model.freedom, f)), 0


def _tests(
    model: Model, side: Side | None, of_counts: bool, fade: float, by_ranks: Array, nulls: dict[bytes, Array]
) -> tuple[Array, Array]:
    """Return the log p-values of shift, spread and ranks together, and the words of whichever says most."""
    pvalues, words = np.ones((3, by_ranks.size)), np.zeros((3, by_ranks.size), int)
    (pvalues[0], words[0]), pvalues[2] = _shift_test(model, side, nulls), np.exp(by_ranks)
    able = np.array([True, False, pvalues[2].min() < 1e-3])
    is_plain = model.layout.strata.shape[1] == 1 and not of_counts
    if side is not None and is_plain and min(side.inside.sum(), (side.taken & ~side.inside).sum()) > 2:
        values, weights = model.values[:, side.taken], model.weights[:, side.taken]
        pvalues[1], wider = spread_test(values, weights, model.prior, 1.0 * side.inside[side.taken])
        able[1], words[1] = True, np.where(wider, code_of("wider"), code_of("narrower"))
    shares = _shares(pvalues, able, fade)
    logs = np.log(pvalues.clip(1e-300, 1))
    return joined(logs, shares) if shares[0] < 1 else logs[0], np.choose(
        ratio(shares[:, None], pvalues).argmax(axis=0), words
    )


def _values_of(study: Study) -> tuple[Array, Array | None]:
    """Return the labelled samples as (features, samples), and their depths if the values are counts."""
    kept = study.design.cells >= 0
    stored, encoding = take_rows(study.matrix, [slice(0, kept.size)])[kept].T, study.encoding.of_samples(kept)
    if encoding.unit is None:
        return encoding.normalised(stored, slice(None)), None
    depth = np.ones(stored.shape[1]) if encoding.depth is None else encoding.depth
    return encoding.scale.linear(stored) / encoding.unit, depth


def _layout(study: Study, used: Array) -> Layout:
    """Return the model of some of the labelled samples. An outcome enters by its normal scores."""
    kept, group, stratum = study.design.members()
    layout, (outcome, covariates, _) = Layout.of(group[used], stratum[used]), study.traits
    if outcome is not None:
        layout = layout._replace(
            groups=np.hstack([layout.groups, normal_scores(outcome[kept][used])[:, None]])
        )
    if covariates is not None:
        contrasts = layout.groups.T if outcome is None else layout.groups.T[1:]
        basis = adjustment_for(covariates[kept][used], stratum[used], contrasts).basis
        layout = layout._replace(strata=np.hstack([layout.strata, basis.T]))
    return layout


def moderated_tests(study: Study, question: Question, fades: Array, by_ranks: Evidence) -> Evidence:
    """Return the tests of each row, given those by ranks and the share of each that ``fades`` leaves to this one."""
    (raw, depth), (_, group, _) = _values_of(study), study.design.members()
    out = Evidence(*(part.copy() for part in by_ranks))
    asked, small = question.groups(study.design.names.size), np.flatnonzero(fades)
    control = np.ones(group.size, bool) if question.reference is None else group == question.reference
    for rows in [small] if question.reference is None else np.array_split(small, -(-small.size // GROUPS)):
        used = control | np.isin(group, asked[rows])
        values, layout = raw[:, used], _layout(study, used)
        fit_for_it = _is_continuous(values) if depth is None else np.nansum(values, axis=1) >= LEAST_COUNT
        out.counted[:, rows] = (fit_for_it | (depth is None))[:, None]
        count = np.count_nonzero(fit_for_it)
        for features in np.array_split(np.flatnonzero(fit_for_it), -(-count // FEATURES)) if count else ():
            model = _model(values[features], depth if depth is None else depth[used], layout)
            nulls: dict[bytes, Array] = {}
            for row in rows:
                inside = group[used] == asked[row]
                side = None if question.together else Side(inside, inside | control[used])
                out.log_pvalues[features, row], out.words[features, row] = _tests(
                    model, side, depth is not None, fades[row], out.log_pvalues[features, row], nulls
                )
    return out
