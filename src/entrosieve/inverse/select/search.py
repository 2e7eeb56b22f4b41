"""One curve's search for its measurements, and the moves that it can make."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.linalg import apply, dot, set_scaled, sum_of
from ...compute.sources import compiled, leaf
from ...entropy.dual import dual_solution
from ...entropy.family import SHANNON, SIGNED
from ...tuned import POINT_COST, SLOW, STALLED
from ..problem.survey import Curves, Survey, emptying_rows
from .candidates import Candidates, best_candidate, deflated_moves, several_candidates
from .multipliers import Objective, State, copy_state, evaluate, new_state, refit
from .stop import NOISE, Rule

SOFT = 1e-6  # how far a projection may miss its measurements, for each unit of their multipliers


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
def new_search(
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
def move_to(search: Search, size: int, coefficients: Array, state: State) -> float:
    set_scaled(state.coefficients, 1.0, coefficients)
    return evaluate(search.objective, search.rows[: size + 1], state, search.tangents[0])


@compiled
def project(search: Search, size: int, mass: Array, start: Array, state: State, precision: float) -> None:
    """Move to the distribution of most entropy that gives the chosen measurements as ``mass`` does."""
    rows, found, power = search.rows[: size + 1], start.copy(), search.objective.power
    wanted, hessian, ridge = np.empty(size + 1), np.empty((size + 1, size + 1)), np.full(size + 1, SOFT)
    apply(rows, mass / sum_of(mass), wanted)
    tolerance = precision * np.sqrt(dot(wanted, wanted))
    dual_solution(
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
    move_to(search, size, found, state)


@compiled
def next_indices(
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
def refit_or_restart(
    search: Search, size: int, attainable: float, state: State, trial: State, fresh: State
) -> None:
    objective, rows = search.objective, search.rows[: size + 1]
    refit(objective, rows, state, trial, search.tangents, search.small)
    # A step that gains little may be stuck behind the cut-off, which a fresh start is not.
    if size > 2 and state.square[0] - search.least > max(SLOW * attainable, POINT_COST * search.variance):
        move_to(search, size, search.uniform.coefficients, fresh)
        refit(objective, rows, fresh, trial, search.tangents, search.small)
        if fresh.square[0] < state.square[0] - search.small:
            copy_state(state, fresh)
