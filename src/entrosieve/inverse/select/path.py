"""Choosing measurements one at a time, and keeping as many as repay their cost."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, summed
from ...compute.linalg import add_scaled, dot, set_scaled, solve_transposed, sum_of
from ...compute.sources import compiled, leaf
from ...entropy.family import SIGNED
from ...tuned import POINT_COST, SHARPER
from ..problem.survey import Curves, survey_of
from .candidates import Candidates, add_row, deflate
from .multipliers import State, new_state, refit
from .search import Search, move_to, new_search, next_indices, project, refit_or_restart
from .stop import DEPENDENT, EXHAUSTED, INDICES, NOISE, TOLERANCE, Rule, relative_variance

EXTRA = 3  # points past the noise, for a narrow distribution
FIRST_STRIDE = 4
RICH = 150  # directions of a kernel, past which each fit doubles the points


class Paths(NamedTuple):
    """A row for each curve, padded with -1 and NaN. ``multipliers[:, 0]`` is z; ``squares[:, k]`` is after k steps."""

    selected: Array
    multipliers: Array
    squares: Array
    masses: Array
    stop: Array


@leaf
def _is_narrow(state: State) -> bool:
    cut = 0
    for j in each(state.mass.size):
        cut += summed(state.mass[j] == 0.0)
    return 2 * cut > state.mass.size


@compiled
def _sharpen(search: Search, trail: Array, kept: int, reached: int, state: State) -> int:
    """Go on from ``kept`` points while the distribution grows only a little sharper, and return the new number.

    The first fit to reach the noise is the broadest that the data allow. Where most bins are cut off, the truth is
    sharper, and the cut-off keeps a further point from running away.
    """
    most, before, last = SHARPER * dot(state.mass, state.mass), state.mass.copy(), min(kept + EXTRA, reached)
    for size in range(kept + 1, last + 1):
        move_to(search, size, trail[size], state)
        if dot(state.mass, state.mass) > most:  # go only part of the way
            change = state.mass - before
            along, square = dot(before, change), dot(change, change)
            add_scaled(
                before, (np.sqrt(along**2 + square * (most - dot(before, before))) - along) / square, change
            )
            project(search, last, before, trail[size], state, 1e-5)
            break
        set_scaled(before, 1.0, state.mass)
    return last


@compiled
def _walk(
    search: Search, candidates: Candidates, rule: Rule, first: int, tolerance: float, out: Paths, k: int
) -> None:
    most, (length, bins), selected, squares = (
        rule.most,
        search.objective.matrix.shape,
        out.selected[k],
        out.squares[k],
    )
    state, trial, fresh = (
        new_state(most, length, bins),
        new_state(most, length, bins),
        new_state(most, length, bins),
    )
    squares[0] = move_to(search, 0, search.uniform.coefficients, state) + search.outside
    move_to(search, 0, state.coefficients, search.uniform)
    trail, gains = np.zeros((most + 1, most + 1)), np.ones(most + 1)
    trail[0], best_residual, change = state.coefficients, state.residual.copy(), np.empty(length)
    size, kept, wanted, stop, in_strides = 0, 0, 0, rule.stop, rule.stop == NOISE and length > RICH
    while True:
        # Gains come in pairs, so look ahead until even the best possible fit could not repay the cost.
        attainable = state.square[0] - (0.0 if search.objective.power == SIGNED else search.least)
        cost = POINT_COST * search.variance
        is_done = attainable + squares[kept] - squares[size] <= cost * (size + 1 - kept)
        if (rule.stop == NOISE and is_done and (size >= wanted or attainable < search.small)) or (
            rule.stop == TOLERANCE and squares[size] <= tolerance**2
        ):
            break
        if size == most:
            fell_short = rule.stop == TOLERANCE or (rule.stop == NOISE and kept == size and not is_done)
            stop = EXHAUSTED if fell_short else stop
            break
        # A long path takes several points between fits, which would otherwise cost the fourth power of its length.
        picks = selected[
            size : min(size + (max(size, FIRST_STRIDE) if in_strides and size >= FIRST_STRIDE else 1), most)
        ]
        if rule.stop == INDICES:
            picks[0], count = rule.indices[size], 1
        else:
            count = next_indices(search, candidates.span, state, size, attainable, picks, gains)
        added = 0
        while added < count and add_row(
            candidates, picks[added], search.rows, search.triangle, size + added + 1
        ):
            deflate(search.coordinates, picks[added], search.moves[0])
            added += 1
        if not added:
            if rule.stop != NOISE or (count and not is_done):
                stop = DEPENDENT if rule.stop == INDICES else EXHAUSTED
            break
        if in_strides and search.objective.power != SIGNED and sum_of(search.best) > 0.0:
            project(search, size + added, search.best, state.coefficients, state, 1e-3)
            refit(
                search.objective,
                search.rows[: size + added + 1],
                state,
                trial,
                search.tangents,
                0.1 * attainable,
            )
        else:
            refit_or_restart(search, size + added, attainable, state, trial, fresh)
        fall = (squares[size] - state.square[0] - search.outside) / sum_of(gains[:added])
        for step in range(added):
            squares[size + step + 1] = squares[size + step] - fall * gains[step]
        size += added
        trail[size], squares[size] = state.coefficients, state.square[0] + search.outside
        set_scaled(change, 1.0, best_residual)
        add_scaled(change, -1.0, state.residual)
        cost *= (size - kept) * relative_variance(
            change[: len(rule.covariance) - first], rule.covariance, first, size - kept
        )
        if rule.stop != NOISE or squares[kept] - squares[size] > cost:
            kept, wanted = size, size + EXTRA * (not in_strides and _is_narrow(state))
            set_scaled(best_residual, 1.0, state.residual)
    move_to(search, kept, trail[kept], state)
    if rule.stop == NOISE and wanted > kept:
        further = _sharpen(search, trail, kept, size, state)
        if state.square[0] + search.outside < squares[kept]:
            squares[further] = state.square[0] + search.outside
            squares[kept:further], kept = np.maximum(squares[kept:further], squares[further]), further
        else:
            move_to(search, kept, trail[kept], state)
    selected[kept:], squares[kept + 1 :], out.stop[k] = -1, np.nan, stop
    set_scaled(out.masses[k], state.total[0], state.mass)
    set_scaled(out.multipliers[k, : kept + 1], 1.0, state.coefficients)
    solve_transposed(search.triangle, out.multipliers[k, : kept + 1])


@entry
def _walk_each(
    curves: Curves,
    surveys: Any,
    candidates: Candidates,
    rule: Rule,
    tolerances: Array,
    power: float,
    out: Paths,
) -> None:
    for k in paced(len(curves.targets)):
        if rule.stop != NOISE or not np.isnan(surveys.noise[k]):
            search = new_search(curves, k, survey_of(surveys, k), candidates, rule, power)
            _walk(search, candidates, rule, surveys.first[k], tolerances[k], out, k)


def trace(
    curves: Curves, surveys: Any, candidates: Candidates, rule: Rule, tolerances: Array, power: float
) -> Paths:
    """Return the path of each curve."""
    count = len(curves.targets)
    multipliers, squares = np.full((2, count, rule.most + 1), np.nan)
    masses = np.full((count, curves.matrix.shape[1]), np.nan)
    paths = Paths(np.full((count, rule.most), -1), multipliers, squares, masses, np.full(count, rule.stop))
    _walk_each(curves, surveys, candidates, rule, tolerances, power, paths)
    return paths
