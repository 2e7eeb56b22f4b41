"""Choosing measurements one at a time, and keeping as many as repay their cost."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, summed
from ...compute.linalg import add_scaled, apply, dot, set_scaled, solve_transposed, sum_of
from ...compute.sources import compiled, leaf
from ...entropy.dual import solve_dual
from ...entropy.family import SHANNON, SIGNED
from ...tuned import POINT_COST, SHARPER, SLOW, STALLED
from ..problem.survey import Curves, Survey, emptying_rows, survey_of
from .candidates import Candidates, add_row, best_candidate, deflate, deflated_moves, several_candidates
from .multipliers import Objective, State, copy_state, evaluate, new_state, refit
from .stop import DEPENDENT, EXHAUSTED, INDICES, NOISE, TOLERANCE, Rule, relative_variance

EXTRA = 3  # points past the noise, for a narrow distribution
SOFT = 1e-6  # how far a projection may miss its measurements, for each unit of their multipliers
FIRST_STRIDE = 4
RICH = 150  # directions of a kernel, past which each fit doubles the points


class Paths(NamedTuple):
    """A row for each curve, padded with -1 and NaN. ``multipliers[:, 0]`` is z; ``squares[:, k]`` is after k steps."""

    selected: Array
    multipliers: Array
    squares: Array
    masses: Array
    stop: Array


class Search(NamedTuple):
    """One curve, the rows chosen for it so far, and room to work."""

    objective: Objective
    outside: float  # the squared residual in the directions that are left out
    least: float  # and what no distribution can remove within the others
    best: Array  # the non-negative masses that leave no more
    variance: float
    small: float  # a fall in the squared residual that does not matter
    cutoff: float  # a candidate's length that is rounding noise
    rows: Array  # orthonormal: the constant, then the chosen
    triangle: Array  # the kernel's rows in terms of those
    coordinates: Array  # of the candidates, less the chosen directions
    tangents: Array
    moves: Array
    uniform: State


@compiled
def _new_search(
    curves: Curves, k: int, survey: Survey, candidates: Candidates, rule: Rule, power: float
) -> Search:
    signed, whole_target = power == SIGNED, curves.targets[k]
    # Without a noise level to stop at, every row counts.
    last = survey.last if rule.stop == NOISE else len(curves.matrix)
    outside = max(
        survey.outside - dot(whole_target[survey.last : last], whole_target[survey.last : last]), 0.0
    )
    matrix, target = curves.matrix[survey.first : last], whole_target[survey.first : last]
    emptying = emptying_rows(curves, survey.first)
    if len(emptying):
        matrix, target = np.vstack((matrix, emptying)), np.append(target, 0.0)
    (length, bins), strength = matrix.shape, 0.0
    for j in range(length):
        strength += dot(matrix[j], matrix[j])
    # No distribution with less mass than this fits, and at zero mass every gradient would vanish.
    least_total = 0.1 * np.sqrt(
        max((1 - 1e-9) * dot(target, target) - survey.least, 0.0) / max(strength, 1e-300)
    )
    objective = Objective(matrix, target, power, curves.totals[k], -np.inf if signed else least_total)
    variance = survey.noise**2 if survey.noise > 0 else 1e-14
    small, cutoff = (1e-30, 1e-14) if signed else (0.01 * variance, 1e-11)
    if rule.stop == NOISE:  # what is weaker still could only fit the noise
        cutoff = min(1e-6, 0.1 * survey.noise / np.sqrt(dot(target, target) + 1e-300))
    rows, triangle = np.empty((rule.most + 1, bins)), np.empty((rule.most + 1, rule.most + 1))
    rows[0, :], triangle[0, 0] = 1.0 / np.sqrt(bins), np.sqrt(bins)
    tangents = np.empty((max(rule.most, len(candidates.span)), bins))
    uniform = new_state(rule.most, length, bins)
    uniform.coefficients[0] = 0.0 if power == SHANNON else 1.0
    coordinates = candidates.coordinates.copy()
    return Search(
        objective,
        outside,
        survey.least,
        survey.distribution,
        variance,
        small,
        cutoff,
        rows,
        triangle,
        coordinates,
        tangents,
        np.empty((length, len(candidates.span))),
        uniform,
    )


@leaf
def _move_to(search: Search, size: int, coefficients: Array, state: State) -> float:
    set_scaled(state.coefficients, 1.0, coefficients)
    return evaluate(search.objective, search.rows[: size + 1], state, search.tangents[0])


@compiled
def _project(search: Search, size: int, mass: Array, start: Array, state: State, precision: float) -> None:
    """Move to the distribution of most entropy that gives the chosen measurements as ``mass`` does."""
    rows, found, power = search.rows[: size + 1], start.copy(), search.objective.power
    wanted, hessian, ridge = np.empty(size + 1), np.empty((size + 1, size + 1)), np.full(size + 1, SOFT)
    apply(rows, mass / sum_of(mass), wanted)
    tolerance = precision * np.sqrt(dot(wanted, wanted))
    solve_dual(
        rows,
        wanted,
        np.ones(mass.size),
        power,
        ridge,
        found[: size + 1],
        state.mass,
        hessian,
        np.empty(0),
        tolerance,
    )
    _move_to(search, size, found, state)


@compiled
def _next_indices(
    search: Search, span: Array, state: State, size: int, attainable: float, picks: Array, gains: Array
) -> int:
    """Fill in the best candidates, as many as there is room for, and count them."""
    count, gain = 0, 0.0
    # Bins that are cut off have no gradient: when the rest offer little, look from the uniform state.
    for viewpoint in (state, search.uniform):
        moves = search.moves
        deflated_moves(search.objective, viewpoint, search.rows[: size + 1], span, search.tangents, moves)
        if picks.size > 1:
            count = several_candidates(moves, state.residual, search.coordinates, search.cutoff, picks, gains)
            if count:
                break
        candidate, offered = best_candidate(moves, state.residual, search.coordinates, search.cutoff)
        if offered > gain:
            picks[0], gains[0], count, gain = candidate, offered, 1, offered
        if search.objective.power == SIGNED or gain > STALLED * attainable:
            break
    worthwhile = 0
    while worthwhile < count and gains[worthwhile] > POINT_COST * search.variance:
        worthwhile += 1
    return worthwhile if 2 * worthwhile > count else count


@leaf
def _refit(search: Search, size: int, attainable: float, state: State, trial: State, fresh: State) -> None:
    objective, rows = search.objective, search.rows[: size + 1]
    refit(objective, rows, state, trial, search.tangents, search.small)
    # A step that gains little may be stuck behind the cut-off, which a fresh start is not.
    if size > 2 and state.square[0] - search.least > max(SLOW * attainable, POINT_COST * search.variance):
        _move_to(search, size, search.uniform.coefficients, fresh)
        refit(objective, rows, fresh, trial, search.tangents, search.small)
        if fresh.square[0] < state.square[0] - search.small:
            copy_state(state, fresh)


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
        _move_to(search, size, trail[size], state)
        if dot(state.mass, state.mass) > most:  # go only part of the way
            change = state.mass - before
            along, square = dot(before, change), dot(change, change)
            add_scaled(
                before, (np.sqrt(along**2 + square * (most - dot(before, before))) - along) / square, change
            )
            _project(search, last, before, trail[size], state, 1e-5)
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
    squares[0] = _move_to(search, 0, search.uniform.coefficients, state) + search.outside
    _move_to(search, 0, state.coefficients, search.uniform)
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
            stop = (
                EXHAUSTED
                if rule.stop == TOLERANCE or (rule.stop == NOISE and kept == size and not is_done)
                else stop
            )
            break
        # A long path takes several points between fits, which would otherwise cost the fourth power of its length.
        picks = selected[
            size : min(size + (max(size, FIRST_STRIDE) if in_strides and size >= FIRST_STRIDE else 1), most)
        ]
        if rule.stop == INDICES:
            picks[0], count = rule.indices[size], 1
        else:
            count = _next_indices(search, candidates.span, state, size, attainable, picks, gains)
        added = 0
        while added < count and add_row(
            candidates, picks[added], search.rows, search.triangle, size + added + 1
        ):
            deflate(search.coordinates, picks[added], search.moves[0])
            added += 1
        if not added:
            stop = (
                DEPENDENT
                if rule.stop == INDICES
                else NOISE
                if rule.stop == NOISE and (is_done or not count)
                else EXHAUSTED
            )
            break
        if in_strides and search.objective.power != SIGNED and sum_of(search.best) > 0.0:
            _project(search, size + added, search.best, state.coefficients, state, 1e-3)
            refit(
                search.objective,
                search.rows[: size + added + 1],
                state,
                trial,
                search.tangents,
                0.1 * attainable,
            )
        else:
            _refit(search, size + added, attainable, state, trial, fresh)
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
    _move_to(search, kept, trail[kept], state)
    if rule.stop == NOISE and wanted > kept:
        further = _sharpen(search, trail, kept, size, state)
        if state.square[0] + search.outside < squares[kept]:
            squares[further] = state.square[0] + search.outside
            squares[kept:further], kept = np.maximum(squares[kept:further], squares[further]), further
        else:
            _move_to(search, kept, trail[kept], state)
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
            search = _new_search(curves, k, survey_of(surveys, k), candidates, rule, power)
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
