"""Theorem 1 of the 2001 paper: choosing measurements one at a time, and when to stop."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import entry, paced
from ..compute.lanes import each, highest, summed
from ..compute.linalg import (
    add_scaled,
    apply,
    dot,
    orthogonalise,
    products,
    remove_direction,
    set_scaled,
    solve_transposed,
    squared_norms,
)
from ..compute.sources import compiled, leaf
from ..entropy.family import SHANNON, SIGNED
from .multipliers import Objective, State, evaluate, jacobian, new_state, refit
from .pilot import Curves, Pilot, pilot_of

PENALTY = 10.0  # the fall in chi-square that a measurement must buy
CHUNK = 1024
STALLED, SLOW = 0.01, 0.7  # shares of the squared residual that could still be removed
NOISE, SIZE, TOLERANCE, INDICES, EXHAUSTED, DEPENDENT = range(6)


class Candidates(NamedTuple):
    """The kernel's rows: exactly, as ``kron(left, right)``, and as unit rows in the basis ``span``."""

    left: Array
    right: Array
    span: Array
    coordinates: Array


class Rule(NamedTuple):
    """How to stop. ``covariance`` is that of the compressed noise over its least variance, or empty."""

    stop: int
    most: int
    tolerance: float
    indices: Array
    covariance: Array


class Path(NamedTuple):
    """``multipliers[0]`` is z, and ``squares[k]`` the squared residual after k steps.

    For a stack, each field has a leading axis over the curves, and the rows are padded with -1 and NaN.
    """

    selected: Array
    multipliers: Array
    squares: Array
    mass: Array
    total: float
    stop: int


@compiled
def best_candidate(moves: Array, residual: Array, coordinates: Array, cutoff: float) -> tuple[int, float]:
    """Return the candidate with the largest gain by Eq. 29, and that gain. Its vector is ``moves @ coordinates[i]``."""
    images, best, most = np.empty((min(CHUNK, len(coordinates)), len(moves))), 0, 0.0
    squares, alongs = np.empty(len(images)), np.empty(len(images))
    for start in range(0, len(coordinates), CHUNK):
        block = coordinates[start : start + CHUNK]
        products(block, moves, images, False)
        squared_norms(images[: len(block)], squares)
        apply(images[: len(block)], residual, alongs)
        contenders = 0
        for i in each(len(block)):
            contenders += summed(alongs[i] ** 2 * (1.0 + 1e-7) > most * squares[i])
        for i in range(len(block) if contenders else 0):
            square, along = squares[i], alongs[i]
            # A vector this short is rounding noise, which would let the units decide the pick.
            if square > cutoff**2 and along**2 * (1.0 + 1e-7) > most * square:
                norm = np.sqrt(dot(block[i], block[i]))
                # Equal gains go to the best conditioned candidate, not to rounding.
                gain = along**2 / square * (1.0 + 1e-7 * norm)
                if norm > 100 * cutoff and gain > most:
                    best, most = start + i, gain
    return best, most


@compiled
def deflated_moves(objective: Objective, state: State, rows: Array, span: Array, tangents: Array) -> Array:
    """Return the Jacobian along ``span``, at unit norm, less what the chosen rows can do (Eq. 25)."""
    size, length = len(rows) - 1, objective.target.size
    basis, moves = np.empty((size, length)), np.empty((len(span), length))
    notes = np.empty((2, max(size, len(span))))
    jacobian(objective, state, rows[1:], tangents, basis, notes)
    jacobian(objective, state, span, tangents, moves, notes)
    norm = 1e-300
    for k in range(len(moves)):
        norm += dot(moves[k], moves[k])
    norm, rank = np.sqrt(norm), 0
    for k in range(size):
        left = orthogonalise(basis[k], basis[:rank], notes[0])
        if left > 1e-13 * norm:
            set_scaled(basis[rank], 1.0 / left, basis[k])
            rank += 1
    transposed = np.empty((length, len(span)))
    for k in range(len(moves)):
        orthogonalise(moves[k], basis[:rank], notes[0])
        for j in each(length):
            transposed[j, k] = moves[k, j] / norm
    return transposed


@leaf
def add_row(candidates: Candidates, index: int, rows: Array, triangle: Array, size: int) -> bool:
    """Append a kernel row to the orthonormal ``rows``; say whether it is independent of them."""
    left = candidates.left[index // len(candidates.right)]
    right = candidates.right[index % len(candidates.right)]
    row, largest = rows[size], 1e-300
    for i in range(left.size):
        set_scaled(row[i * right.size : (i + 1) * right.size], left[i], right)
    for i in each(row.size):
        largest = highest(largest, abs(row[i]))
    set_scaled(row, 1.0 / largest, row)
    length = triangle[size, size] = orthogonalise(row, rows[:size], triangle[size])
    set_scaled(triangle[size], largest, triangle[size])
    set_scaled(row, 1.0 / length, row)
    return length > 1e-13


@leaf
def deflate(coordinates: Array, index: int, direction: Array) -> None:
    """Remove one candidate's direction from all of them."""
    chosen = coordinates[index]
    set_scaled(direction, 1.0 / np.sqrt(max(dot(chosen, chosen), 1e-300)), chosen)
    remove_direction(coordinates, direction)
    set_scaled(chosen, 0.0, direction)


@leaf
def _variance_along(change: Array, covariance: Array, first: int) -> float:
    """Return the relative noise variance along a change of the prediction."""
    variance = 0.0
    for j in range(change.size if covariance.size else 0):
        variance += change[j] * dot(change, covariance[first + j, first:])
    return variance / dot(change, change) if variance > 0.0 else 1.0


@compiled
def _trace(
    matrix: Array, target: Array, pilot: Pilot, candidates: Candidates, rule: Rule, power: float, total: float
) -> Path:
    """Select measurements for one compressed curve. ``total`` is NaN where it is to be fitted."""
    signed = power == SIGNED
    # Without a noise level to stop at, every row counts.
    last = pilot.last if rule.stop == NOISE else len(matrix)
    outside = max(pilot.outside - dot(target[pilot.last : last], target[pilot.last : last]), 0.0)
    matrix, target = matrix[pilot.first : last], target[pilot.first : last]
    length, bins = matrix.shape
    # No distribution with less mass than this fits, and at zero mass every gradient would vanish.
    strength = 0.0
    for j in range(length):
        strength += dot(matrix[j], matrix[j])
    least_total = 0.1 * np.sqrt(
        max((1 - 1e-9) * dot(target, target) - pilot.least, 0.0) / max(strength, 1e-300)
    )
    objective = Objective(matrix, target, power, total, -np.inf if signed else least_total)
    variance = pilot.noise**2 if pilot.noise > 0 else 1e-14
    small = 1e-30 if signed else 0.01 * variance
    cutoff = 1e-14 if signed else 1e-11
    if rule.stop == NOISE:  # what is weaker still could only fit the noise
        cutoff = min(1e-6, 0.1 * pilot.noise / np.sqrt(dot(target, target) + 1e-300))

    most, rank = rule.most, len(candidates.span)
    rows, triangle = np.empty((most + 1, bins)), np.empty((most + 1, most + 1))
    rows[0, :], triangle[0, 0] = 1.0 / np.sqrt(bins), np.sqrt(bins)
    selected, squares = np.empty(most, np.int64), np.empty(most + 1)
    tangents, direction = np.empty((max(most, rank), bins)), np.empty(rank)
    coordinates = candidates.coordinates.copy()
    state, trial = new_state(most, length, bins), new_state(most, length, bins)
    state.coefficients[0] = 0.0 if power == SHANNON else 1.0
    squares[0] = evaluate(objective, rows[:1], state, tangents[0]) + outside
    uniform, fresh = new_state(most, length, bins), new_state(most, length, bins)
    uniform.coefficients[0] = state.coefficients[0]
    evaluate(objective, rows[:1], uniform, tangents[0])
    best, best_residual, kept, fall = state.coefficients.copy(), state.residual.copy(), 0, 0.0
    change, stop = np.empty(length), rule.stop

    for size in range(most + 1):
        if rule.stop == TOLERANCE and squares[size] <= rule.tolerance**2:
            break
        # Gains come in pairs, so look ahead until even the best possible fit could not repay the penalty.
        attainable = state.scalars[1] - (0.0 if signed else pilot.least)
        if rule.stop == NOISE and attainable + fall <= PENALTY * variance * (size + 1 - kept):
            break
        if size == most:
            stop = EXHAUSTED if rule.stop == TOLERANCE or (rule.stop == NOISE and kept == size) else stop
            break
        if rule.stop == INDICES:
            index = rule.indices[size]
        else:
            index, gain = 0, 0.0
            # Bins that are cut off have no gradient: when the rest offer little, look from the uniform state.
            for viewpoint in (state, uniform):
                moves = deflated_moves(objective, viewpoint, rows[: size + 1], candidates.span, tangents)
                candidate, offered = best_candidate(moves, state.residual, coordinates, cutoff)
                if offered > gain:
                    index, gain = candidate, offered
                if signed or gain > STALLED * attainable:
                    break
            if not gain > 0.0:
                stop = NOISE if rule.stop == NOISE else EXHAUSTED
                break
            deflate(coordinates, index, direction)
        if not add_row(candidates, index, rows, triangle, size + 1):
            stop = DEPENDENT if rule.stop == INDICES else EXHAUSTED
            break
        selected[size] = index
        state, trial = refit(objective, rows[: size + 2], state, trial, tangents, small)
        # A step that gains little may be stuck behind the cut-off, which a fresh start is not.
        if size > 1 and state.scalars[1] - pilot.least > max(SLOW * attainable, PENALTY * variance):
            set_scaled(fresh.coefficients, 1.0, uniform.coefficients)
            evaluate(objective, rows[: size + 2], fresh, tangents[0])
            fresh, trial = refit(objective, rows[: size + 2], fresh, trial, tangents, small)
            if fresh.scalars[1] < state.scalars[1] - small:
                state, fresh = fresh, state
        squares[size + 1] = state.scalars[1] + outside
        fall = squares[kept] - squares[size + 1]
        set_scaled(change, 1.0, best_residual)
        add_scaled(change, -1.0, state.residual)
        relative = _variance_along(change, rule.covariance, pilot.first)
        # Past a pair of steps, unweighted fits trade noisy points against precise ones: assume the worst.
        for j in range(len(rule.covariance) if size - kept > 1 else 0):
            relative = max(relative, rule.covariance[j, j])
        if rule.stop != NOISE or fall / (variance * relative) > PENALTY * (size + 1 - kept):
            kept, fall = size + 1, 0.0
            set_scaled(best_residual, 1.0, state.residual)
            set_scaled(best, 1.0, state.coefficients)

    set_scaled(state.coefficients, 1.0, best)
    evaluate(objective, rows[: kept + 1], state, tangents[0])
    multipliers = state.coefficients[: kept + 1]
    solve_transposed(triangle, multipliers)
    return Path(selected[:kept], multipliers, squares[: kept + 1], state.mass, state.scalars[0], stop)


@entry
def _trace_each(
    curves: Curves, pilots: Any, candidates: Candidates, rule: Rule, tolerances: Array, power: float, out: Any
) -> None:
    for k in paced(len(curves.targets)):
        if rule.stop != NOISE or not np.isnan(pilots.noise[k]):
            own = Rule(rule.stop, rule.most, tolerances[k], rule.indices, rule.covariance)
            found = _trace(
                curves.matrix,
                curves.targets[k],
                pilot_of(pilots, k),
                candidates,
                own,
                power,
                curves.totals[k],
            )
            size, out.total[k], out.stop[k] = found.selected.size, found.total, found.stop
            for j in range(size):
                out.selected[k, j] = found.selected[j]
            set_scaled(out.multipliers[k, : size + 1], 1.0, found.multipliers)
            set_scaled(out.squares[k, : size + 1], 1.0, found.squares)
            set_scaled(out.mass[k], 1.0, found.mass)


def trace(curves: Curves, pilots: Any, candidates: Candidates, rule: Rule, unit: Array, power: float) -> Any:
    """Return the paths of a stack. ``unit`` is the user's norm of a residual whose compressed norm is 1."""
    count = len(curves.targets)
    multipliers, squares = np.full((2, count, rule.most + 1), np.nan)
    masses = np.full((count, curves.matrix.shape[1]), np.nan)
    fields: Any = (
        np.full((count, rule.most), -1),
        multipliers,
        squares,
        masses,
        np.full(count, np.nan),
        np.full(count, rule.stop),
    )
    _trace_each(
        curves, pilots, candidates, rule, np.atleast_1d(rule.tolerance / unit), power, paths := Path(*fields)
    )
    return paths
