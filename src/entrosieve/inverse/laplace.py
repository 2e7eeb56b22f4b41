"""One model's best fit, its evidence by Laplace's approximation, and draws from its posterior."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import at_least, each
from ..compute.linalg import (
    add_scaled,
    apply,
    cholesky,
    combine,
    dot,
    products,
    set_scaled,
    solve_lower,
    solve_transposed,
)
from ..compute.sources import compiled, leaf
from .models import Model, Sines, add_curvature, distribution_of, tangents_of

CONVERGED = 0.05  # fall in chi-square


class Point(NamedTuple):
    theta: Array
    mass: Array
    parts: Array
    residual: Array


class Fitter(NamedTuple):
    """A compressed curve in units of its noise, and room to fit it."""

    matrix: Array
    target: Array
    sines: Sines
    here: Point
    trial: Point
    tangents: Array
    jacobian: Array
    hessian: Array
    factor: Array
    table: Array
    vectors: Array


@compiled
def new_fitter(matrix: Array, target: Array, sines: Sines, peaks: int) -> Fitter:
    (rows, bins), size = matrix.shape, max(len(sines.values), 3 * peaks)
    thetas, masses, residuals = np.empty((2, size)), np.empty((2, bins)), np.empty((2, rows))
    here = Point(thetas[0], masses[0], np.empty((peaks, bins)), residuals[0])
    trial = Point(thetas[1], masses[1], np.empty((peaks, bins)), residuals[1])
    table = np.empty((len(sines.cosines[1]) + 1, max(len(sines.cosines[0]), bins)))
    squares = np.empty((size, size)), np.empty((size, size))
    vectors = np.empty((5, max(size, rows, bins)))
    return Fitter(
        matrix,
        target,
        sines,
        here,
        trial,
        np.empty((size, bins)),
        np.empty((size, rows)),
        squares[0],
        squares[1],
        table,
        vectors,
    )


@leaf
def cost_at(fitter: Fitter, model: Model, point: Point) -> float:
    """Bring ``point`` up to date with its parameters; return chi-square plus the prior's penalty."""
    theta = point.theta[: model.size]
    distribution_of(model, fitter.sines, theta, point.mass, point.parts, fitter.vectors[4])
    apply(fitter.matrix, point.mass, point.residual)
    for i in each(point.residual.size):
        point.residual[i] = fitter.target[i] - point.residual[i]
    return dot(point.residual, point.residual) + dot(theta, theta)


@compiled
def linearise(fitter: Fitter, model: Model) -> None:
    """Fill in the Jacobian and the lower half of the Hessian, less the prior's identity."""
    size, here = model.size, fitter.here
    tangents_of(model, fitter.sines, here.theta[:size], here.parts, fitter.tangents)
    products(fitter.tangents[:size], fitter.matrix, fitter.jacobian, False)
    products(fitter.jacobian[:size], fitter.jacobian[:size], fitter.hessian, True)
    if model.scale >= 0:
        pull = fitter.vectors[0, : here.mass.size]
        combine(here.residual, fitter.matrix, pull)
        for i in each(pull.size):
            pull[i] = at_least(-pull[i], 0.0)
        add_curvature(model, fitter.sines, pull, fitter.table, fitter.hessian)


@leaf
def factorise(fitter: Fitter, size: int, damping: float) -> bool:
    for k in range(size):
        set_scaled(fitter.factor[k, :k], 1.0, fitter.hessian[k])
        fitter.factor[k, k] = fitter.hessian[k, k] * (1.0 + 1e-14) + 1.0 + damping
    return cholesky(fitter.factor, size)


@leaf
def follow(fitter: Fitter, model: Model, step: Array, corrections: int, enough: float) -> float:
    """Move ``trial`` a step from ``here``, bending it back to the fit that the linear model promised.

    The data allow only a thin curved valley, which a straight step leaves at once.
    """
    size, here, trial = model.size, fitter.here, fitter.trial
    promised, missed = fitter.vectors[1, : here.residual.size], fitter.vectors[2, : here.residual.size]
    bend = fitter.vectors[3, :size]
    combine(step, fitter.jacobian, promised)
    for k in each(size):
        trial.theta[k] = here.theta[k] + step[k]
    cost = cost_at(fitter, model, trial)
    for _ in range(corrections):
        if not cost > enough:
            break
        for i in each(missed.size):
            missed[i] = trial.residual[i] - here.residual[i] + promised[i]
        apply(fitter.jacobian[:size], missed, bend)
        solve_lower(fitter.factor, bend)
        solve_transposed(fitter.factor, bend)
        add_scaled(trial.theta[:size], 1.0, bend)
        before, cost = cost, cost_at(fitter, model, trial)
        if not cost < before:
            add_scaled(trial.theta[:size], -1.0, bend)
            return cost_at(fitter, model, trial)
    return cost


@compiled
def fit(fitter: Fitter, model: Model, hopeless: float, steps: int) -> float:
    """Minimise from ``here`` by damped Newton steps, and return the log evidence.

    Gives up early on a cost that is settling far above ``hopeless``.
    """
    size, here, trial = model.size, fitter.here, fitter.trial
    step = fitter.vectors[0, :size]
    cost = cost_at(fitter, model, here)
    damping = cost / 30.0
    for _ in range(steps):
        linearise(fitter, model)
        gain = promise = 0.0
        while damping < 1e20 and not gain > 0.1 * promise:
            if factorise(fitter, size, damping):
                apply(fitter.jacobian[:size], here.residual, step)
                add_scaled(step, -1.0, here.theta)
                solve_lower(fitter.factor, step)
                promise = dot(step, step)
                solve_transposed(fitter.factor, step)
                gain = cost - follow(fitter, model, step, 2, cost - 0.8 * promise)
                if promise < 1e-3 * CONVERGED:
                    break
            if not gain > 0.1 * promise:
                damping = 5.0 * damping + 1.0
        if not gain > 0.0:
            break
        set_scaled(here.theta[:size], 1.0, trial.theta)
        set_scaled(here.mass, 1.0, trial.mass)
        set_scaled(here.residual, 1.0, trial.residual)
        for k in range(1 if model.scale >= 0 else size // 3):
            set_scaled(here.parts[k], 1.0, trial.parts[k])
        cost -= gain
        if (
            (gain < CONVERGED and damping < 1.0)
            or gain < 0.01 * CONVERGED
            or cost - hopeless > 20 * gain * (1 + damping / cost)
        ):
            break
        damping *= 0.1 if gain > 0.6 * promise else 0.7
    if not (cost < np.inf and factorise(fitter, size, 0.0)):
        return -np.inf
    evidence = -0.5 * cost
    for k in range(size):
        evidence -= np.log(fitter.factor[k, k])
    return evidence
