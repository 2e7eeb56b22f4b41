"""Groups that were sequenced to different depths, brought to the same.

Dividing by depth leaves a shallower sample noisier. So each sample is thinned to the depth that the shallowest
group has at the same quantile. Groups that are far shallower than the others are met in passes of their own.
"""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array, rounded
from ...scores.orthonormal import LEGENDRE
from ...scores.settings import Scores
from ..matrices.columns import Columns
from .groups import Groups, Question
from .thinning import Thinning, seeds_for, thinned

LEVEL = 0.02  # a difference in depth that is likelier than this is one that a permutation would make as well
KNOTS = np.linspace(-3.5, 3.5, 57)  # normal scores at which the groups' depths are matched
WORTH_A_PASS = 1.3  # the factor of depth that a further pass must save
TIER_RATIO = 1.5  # of the depths that share a pass against a reference
LOWER_TIERS = 0.2  # their share of a group's test


class Tier(NamedTuple):
    """One pass: some of the groups at one depth, the rows of the result that it bears on, and its share of each."""

    design: Groups
    question: Question
    thinning: Thinning
    groups: Array
    rows: Array
    shares: Array


def differ_in(design: Groups, depth: Array) -> bool:
    """Say whether any group differs from the rest in a figure of each sample."""
    column = Columns(np.array([0, depth.size]), np.array(depth, float), design.cells, True)
    tests = design.each_against(None, Scores(4, LEGENDRE, 4), column).log_pvalues[0]
    return bool(tests.min() < np.log(LEVEL / (tests.size if tests.size > 2 else 1)))


def _kept_shares(design: Groups, depth: Array) -> Array:
    """Return the share of each sample's counts that leaves the groups of a stratum alike in depth."""
    from scipy import special

    samples = np.flatnonzero(design.cells >= 0)
    samples = samples[np.lexsort((depth[samples], design.cells[samples]))]
    logs = np.log(depth[samples])
    cells, starts, cell, sizes = np.unique(design.cells[samples], True, True, True)
    places = (special.ndtr(KNOTS) * sizes[:, None] - 0.5).clip(0, sizes[:, None] - 1)
    curves = np.interp(starts[:, None] + places, np.arange(logs.size), logs)

    # A small group's curve is low by chance as often as not, so it sets the target only past its own error.
    _, firsts, stratum = np.unique(cells // design.names.size, True, True)
    spread = np.std(logs - (np.bincount(cell, logs) / sizes)[cell])
    error = np.sqrt(2 * np.pi * special.ndtr(KNOTS) * special.ndtr(-KNOTS) * np.exp(KNOTS**2))
    doubt = np.sqrt(np.maximum(1 / sizes - 2 / np.bincount(stratum, sizes)[stratum], 0))
    targets = np.minimum.reduceat(curves + spread * np.outer(doubt, error), firsts)[stratum]

    scores = special.ndtri((np.arange(logs.size) - starts[cell] + 0.5) / sizes[cell])
    places = cell * KNOTS.size + np.interp(scores, KNOTS, np.arange(KNOTS.size))
    keep = np.ones(depth.size)
    keep[samples] = np.exp(np.interp(places, np.arange(curves.size), np.minimum(targets - curves, 0).ravel()))
    return keep


def thinning_for(design: Groups, unit: Array, depth: Array, first: Array | float = 1.0) -> Thinning:
    """``first`` is a share to thin each sample to before the groups are matched."""
    keep = first * _kept_shares(design, depth * first)
    # Depths that are equal but for rounding must tie.
    return Thinning(1 / unit, keep, rounded(depth * keep, bits=16), seeds_for(design.cells >= 0))


def _ladder(levels: Array, sizes: Array) -> list[Array]:
    """Return all the groups, and then ever fewer, whenever the depth gained outweighs the samples lost."""
    order = np.argsort(levels, kind="stable")
    left, rungs = sizes[order][::-1].cumsum()[::-1], [0]
    for k in range(1, levels.size - 1):
        gain = np.exp(levels[order[k]] - levels[order[rungs[-1]]]) * (left[k] / left[rungs[-1]]) ** 1.5
        rungs += [k] * bool(gain > WORTH_A_PASS)
    return [np.sort(order[k:]) for k in rungs]


def tiers_for(design: Groups, question: Question, unit: Array, depth: Array) -> list[Tier]:
    kept, group, stratum = design.members()
    sizes, logs = design.sizes.sum(axis=0), np.log(depth[kept])
    logs -= (np.bincount(stratum, logs) / np.maximum(np.bincount(stratum), 1))[stratum]
    levels = np.bincount(group, logs) / sizes + logs.std() / np.sqrt(sizes)
    if (reference := question.reference) is None:
        sets = _ladder(levels, sizes)
    else:
        steps = np.maximum(levels[reference] - levels, 0) // np.log(TIER_RATIO)
        others = np.unique(np.delete(steps, reference))
        sets = [np.union1d(np.flatnonzero(steps == step), [reference]) for step in others]
    tiers, asked = [], question.groups(sizes.size)
    rows = [np.arange(1) if question.together else np.flatnonzero(np.isin(asked, groups)) for groups in sets]
    passes = np.bincount(np.concatenate(rows))
    for k, (groups, own) in enumerate(zip(sets, rows, strict=True)):
        part = design.only(groups)
        thinning = thinning_for(part, unit, depth)
        lower = passes[own] - 1
        shares = np.where(k < lower, LOWER_TIERS / np.maximum(lower, 1), 1 - LOWER_TIERS * (lower > 0))
        place = None if reference is None else int(np.searchsorted(groups, reference))
        tiers.append(Tier(part, question._replace(reference=place), thinning, groups, own, shares))
    return tiers


def answer_in_tiers(tiers: list[Tier], rows: int, scores: Scores, columns: Columns) -> tuple[Array, ...]:
    """Return ``Groups.answer`` from each row's best pass, given linear values with each sample its own cell."""
    out: list[Array] = []
    for tier in tiers:
        found = list(
            tier.design.answer(tier.question, scores, thinned(columns, tier.thinning, tier.design.cells))
        )
        if len(tiers) == 1:
            return tuple(found)
        if tier.question.together:
            found[0], found[3] = np.abs(found[0]), tier.groups[found[3]]
        if not out:
            out = [np.ones((len(part), rows, *part.shape[2:]), part.dtype) for part in found]
        found[1] = np.minimum(found[1] - np.log(tier.shares), 0)
        features, own = np.nonzero(found[1] <= out[1][:, tier.rows])
        for whole, part in zip(out, found, strict=True):
            whole[features, tier.rows[own]] = part[features, own]
    return tuple(out)
