"""Choosing measurements one at a time, and keeping as many as repay their cost."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.linalg import add_scaled, dot, set_scaled, solve_transposed
from ...compute.sources import compiled, leaf
from ...entropy.family import SHANNON, SIGNED
from ...tuned import POINT_COST, SLOW, STALLED
from ..problem.survey import Curves, Survey, survey_of
from .candidates import Candidates, add_row, best_candidate, deflate, deflated_moves
from .multipliers import Objective, State, copy_state, evaluate, new_state, refit
from .stop import DEPENDENT, EXHAUSTED, INDICES, NOISE, TOLERANCE, Rule, relative_variance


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


@leaf
def _next_index(search: Search, span: Array, state: State, size: int, attainable: float) -> int:
    """Return the best candidate, and remove its direction from the others; or -1 if none gains anything."""
    index, gain = -1, 0.0
    # Bins that are cut off have no gradient: when the rest offer little, look from the uniform state.
    for viewpoint in (state, search.uniform):
        moves = search.moves
        deflated_moves(search.objective, viewpoint, search.rows[: size + 1], span, search.tangents, moves)
        candidate, offered = best_candidate(moves, state.residual, search.coordinates, search.cutoff)
        if offered > gain:
            index, gain = candidate, offered
        if search.objective.power == SIGNED or gain > STALLED * attainable:
            break
    if index >= 0:
        deflate(search.coordinates, index, search.moves[0])
    return index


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


@compiled
def _walk(
    search: Search, candidates: Candidates, rule: Rule, first: int, tolerance: float, out: Paths, k: int
) -> None:
    most = rule.most
    length, bins = search.objective.matrix.shape
    selected = out.selected[k]
    squares = out.squares[k]
    state = new_state(most, length, bins)
    trial = new_state(most, length, bins)
    fresh = new_state(most, length, bins)
    squares[0] = _move_to(search, 0, search.uniform.coefficients, state) + search.outside
    _move_to(search, 0, state.coefficients, search.uniform)
    best, best_residual, change = state.coefficients.copy(), state.residual.copy(), np.empty(length)
    kept, stop = 0, rule.stop
    for size in range(most + 1):
        # Gains come in pairs, so look ahead until even the best possible fit could not repay the cost.
        attainable = state.square[0] - (0.0 if search.objective.power == SIGNED else search.least)
        cost = POINT_COST * search.variance * (size + 1 - kept)
        if (rule.stop == NOISE and attainable + squares[kept] - squares[size] <= cost) or (
            rule.stop == TOLERANCE and squares[size] <= tolerance**2
        ):
            break
        if size == most:
            stop = EXHAUSTED if rule.stop == TOLERANCE or (rule.stop == NOISE and kept == size) else stop
            break
        index = (
            rule.indices[size]
            if rule.stop == INDICES
            else _next_index(search, candidates.span, state, size, attainable)
        )
        if index < 0:
            stop = NOISE if rule.stop == NOISE else EXHAUSTED
            break
        if not add_row(candidates, index, search.rows, search.triangle, size + 1):
            stop = DEPENDENT if rule.stop == INDICES else EXHAUSTED
            break
        _refit(search, size + 1, attainable, state, trial, fresh)
        selected[size], squares[size + 1] = index, state.square[0] + search.outside
        set_scaled(change, 1.0, best_residual)
        add_scaled(change, -1.0, state.residual)
        cost *= relative_variance(change, rule.covariance, first, size + 1 - kept)
        if rule.stop != NOISE or squares[kept] - squares[size + 1] > cost:
            kept = size + 1
            set_scaled(best_residual, 1.0, state.residual)
            set_scaled(best, 1.0, state.coefficients)
    _move_to(search, kept, best, state)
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
