"""Fitting the multipliers of the chosen measurements to all the data (Section III of the 2001 paper).

The distribution is ``total * mass(coefficients @ rows)``, where ``rows`` is the constant vector and the
chosen kernel rows, made orthonormal. That keeps the squared condition number of Eq. 23 out of the fit.
"""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import each
from ...compute.linalg import add_scaled, apply, combine, dot, products, set_scaled, sum_of
from ...compute.newton import factor_damped, newton_step
from ...compute.sources import compiled, leaf
from ...entropy.family import SIGNED, normalise

MAX_STEPS = 16


class Objective(NamedTuple):
    """A compressed curve. ``total`` is NaN where it is fitted, and then at least ``least_total``."""

    matrix: Array
    target: Array
    power: float
    total: float
    least_total: float


class State(NamedTuple):
    """One point of the fit. The total and the squared residual are arrays of one, so that they can change."""

    coefficients: Array
    mass: Array
    slope: Array
    prediction: Array
    residual: Array
    total: Array
    square: Array


class SideMoves(NamedTuple):
    """How z and a fitted total move along each direction."""

    z: Array
    total: Array


@compiled
def new_side_moves(directions: int) -> SideMoves:
    return SideMoves(np.empty(directions), np.empty(directions))


@compiled
def new_state(most: int, rows: int, bins: int) -> State:
    coefficients = np.empty(most + 1)
    coefficients[:] = 0.0
    return State(
        coefficients, np.empty(bins), np.empty(bins), np.empty(rows), np.empty(rows), np.empty(1), np.empty(1)
    )


@leaf
def copy_state(target: State, source: State) -> None:
    set_scaled(target.coefficients, 1.0, source.coefficients)
    set_scaled(target.mass, 1.0, source.mass)
    set_scaled(target.slope, 1.0, source.slope)
    set_scaled(target.prediction, 1.0, source.prediction)
    set_scaled(target.residual, 1.0, source.residual)
    target.total[0], target.square[0] = source.total[0], source.square[0]


@leaf
def evaluate(objective: Objective, rows: Array, state: State, scratch: Array) -> float:
    """Bring ``state`` up to date with its coefficients, and return the squared residual."""
    coefficients = state.coefficients[: len(rows)]
    combine(coefficients, rows, scratch)
    scale, shift = normalise(scratch, objective.power, state.mass, state.slope)
    set_scaled(coefficients, scale, coefficients)
    coefficients[0] += shift / rows[0, 0]
    apply(objective.matrix, state.mass, state.prediction)
    total = objective.total
    if np.isnan(total):
        fitted = dot(state.prediction, objective.target) / max(
            dot(state.prediction, state.prediction), 1e-300
        )
        total = max(fitted, objective.least_total)
    set_scaled(state.residual, 1.0, objective.target)
    add_scaled(state.residual, -total, state.prediction)
    state.total[0] = total
    state.square[0] = np.inf if np.isnan(scale) else dot(state.residual, state.residual)
    return state.square[0]


@leaf
def jacobian(
    objective: Objective, state: State, directions: Array, tangents: Array, out: Array, side: SideMoves
) -> None:
    """Set each row of ``out`` to the prediction's change along a direction: Eq. 16, at any q.

    z moves to keep the mass, and a fitted total moves to its best value. ``side`` receives both moves.
    """
    count, slope = len(directions), state.slope
    weight = sum_of(slope)
    apply(directions, slope, side.z)
    for k in range(count):
        mean = side.z[k] = side.z[k] / weight
        for i in each(slope.size):
            tangents[k, i] = state.total[0] * slope[i] * (directions[k, i] - mean)
    products(tangents[:count], objective.matrix, out, False)
    side.total[:count] = 0.0
    if np.isnan(objective.total) and state.total[0] > objective.least_total:
        size = max(dot(state.prediction, state.prediction), 1e-300)
        for k in range(count):
            side.total[k] = dot(out[k], state.prediction) / size
            add_scaled(out[k], -side.total[k], state.prediction)


@compiled
def refit(
    objective: Objective, rows: Array, state: State, trial: State, tangents: Array, small: float
) -> None:
    """Improve ``state`` by Levenberg-Marquardt until a step gains less than ``small``."""
    size = len(rows) - 1
    columns, side = np.empty((size, objective.target.size)), new_side_moves(size)
    gram, factor = np.empty((size, size)), np.empty((size, size))
    gradient, step = np.empty(size), np.empty(size)
    # Below this the cut-off's valleys let rounding errors grow until the units change the answer.
    least_damping = 1e-14 if objective.power == SIGNED else 1e-8
    damping = 0.0
    for _ in range(MAX_STEPS):
        jacobian(objective, state, rows[1:], tangents, columns, side)
        products(columns, columns, gram, True)
        apply(columns, state.residual, gradient)
        mean = 0.0
        for k in range(size):
            mean += gram[k, k] / size
        gain = 0.0
        while damping < 1e6 and not gain > 0.0:
            if factor_damped(gram, size, 1.0 + least_damping + damping, 1e-30 * mean, factor):
                set_scaled(step, 1.0, gradient)
                if newton_step(factor, step) < 0.1 * small:
                    return
                if objective.power == SIGNED:  # linear in total * multipliers, so this step is exact
                    set_scaled(step, state.total[0] / (state.total[0] - dot(step, side.total)), step)
                length = 1.0
                for _halving in range(3):
                    set_scaled(trial.coefficients, 1.0, state.coefficients)
                    add_scaled(trial.coefficients[1 : size + 1], length, step)
                    trial.coefficients[0] -= length * dot(step, side.z) / rows[0, 0]
                    gain = state.square[0] - evaluate(objective, rows, trial, tangents[0])
                    if gain > 0.0:
                        break
                    length *= 0.35
            if not gain > 0.0:
                damping = max(100.0 * damping, 1e-9)
        if not gain > 0.0:
            break
        copy_state(state, trial)
        if gain < small:
            break
        damping *= 0.1
