"""The one solver for maximum entropy under linear constraints."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import entry
from ..compute.lanes import each, sum_of_products, summed
from ..compute.linalg import add_scaled, apply, combine, dot, products, set_scaled
from ..compute.newton import factor_damped, newton_step
from ..compute.sources import compiled, leaf
from .family import LOG, SHANNON, masses

MAX_STEPS = 300
EXACT = 1e-12  # a tolerance for constraints of size 1


class States(NamedTuple):
    v: Array
    mass: Array
    slope: Array


@leaf
def _dual(
    features: Array,
    targets: Array,
    prior: Array,
    power: float,
    ridge: Array,
    multipliers: Array,
    offset: Array,
    work: States,
) -> float:
    """Return the dual objective, and bring ``work`` up to date."""
    v, mass, slope = work
    combine(multipliers, features, v)
    add_scaled(v[: offset.size], 1.0, offset)
    masses(v, power, mass, slope)
    value = -dot(multipliers, targets)
    for k in each(multipliers.size):
        value += summed(0.5 * ridge[k] * multipliers[k] ** 2)
    for i in each(v.size):
        integral = (
            np.log(mass[i]) if power == LOG else mass[i] * (1.0 if power == SHANNON else v[i] / (power + 1.0))
        )
        value += sum_of_products(prior[i], integral)
        mass[i] *= prior[i]
        slope[i] *= prior[i]
    return value


@compiled
def dual_solution(
    features: Array,
    targets: Array,
    prior: Array,
    power: float,
    ridge: Array,
    multipliers: Array,
    mass: Array,
    hessian: Array,
    offset: Array,
    tolerance: float,
) -> float:
    """Find ``mass = prior * family(offset + multipliers @ features)`` with ``features @ mass = targets``.

    Newton's method, from the given multipliers, on the convex dual. A ``ridge`` above zero relaxes its
    constraint to ``features @ mass = targets - ridge * multiplier``. A row of ones among the features
    fixes the total. Fills in ``hessian``, and returns the largest violation left. ``offset`` may be empty.
    """
    size, states = features.shape
    work = States(np.empty(states), np.empty(states), np.empty(states))
    weighted, factor = np.empty((size, states)), np.empty((size, size))
    gradient, step, trial = np.empty(size), np.empty(size), np.empty(size)
    value = _dual(features, targets, prior, power, ridge, multipliers, offset, work)
    damping = 1e-13
    violation = np.inf
    for _ in range(MAX_STEPS):
        set_scaled(mass, 1.0, work.mass)
        apply(features, mass, gradient)
        violation = largest = 0.0
        for k in range(size):
            gradient[k] = targets[k] - gradient[k] - ridge[k] * multipliers[k]
            violation = max(violation, abs(gradient[k]))
            for i in each(states):
                weighted[k, i] = features[k, i] * work.slope[i]
        products(weighted, features, hessian, True)
        for k in range(size):
            hessian[k, k] += ridge[k]
            largest = max(largest, hessian[k, k])
            for i in each(k):
                hessian[i, k] = hessian[k, i]
        if violation < tolerance:
            break
        moved = False
        while damping < 1e10 and not moved:
            if factor_damped(hessian, size, 1.0 + damping, damping * (1e-6 * largest + 1e-12), factor):
                set_scaled(step, 1.0, gradient)
                promise, length = newton_step(factor, step), 1.0
                # So close to the optimum the objective no longer resolves a step, but the gradient does.
                rounding = 1e-14 * (abs(value) + abs(dot(multipliers, targets)) + 1.0)
                if promise < 1e-10 * rounding:
                    return violation
                while length > 1e-4 and not moved:
                    set_scaled(trial, 1.0, multipliers)
                    add_scaled(trial, length, step)
                    after = _dual(features, targets, prior, power, ridge, trial, offset, work)
                    moved = after <= value - 0.1 * length * promise + rounding
                    value, length = after if moved else value, length * 0.4
            damping = max(damping * 0.01, 1e-13) if moved else damping * 1e3
        if not moved or value < -1e15:
            break
        set_scaled(multipliers, 1.0, trial)
    return violation


@entry
def solve_dual(*arguments: Any) -> float:
    """``dual_solution`` for Python. An entry that loops call too would never have its machine code kept."""
    return dual_solution(*arguments)
