"""A parametric model's best fit, its evidence by Laplace's approximation, and draws from its posterior.

A model is a named tuple with a ``size``, the number of its parameters, which have a N(0, 1) prior.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import paced
from ...compute.lanes import each
from ...compute.linalg import add_scaled, apply, combine, dot, products, set_scaled, solve_transposed
from ...compute.newton import factor_damped, newton_step
from ...compute.sources import compiled, leaf
from .family import Members
from .scaled import Scaled, in_noise_units

CONVERGED = 0.05  # fall in chi-square
STEPS = 80


class Point(NamedTuple):
    theta: Array
    mass: Array
    parts: Array  # what the model keeps of its masses for their tangents
    residual: Array


class Fitter(NamedTuple):
    """A compressed curve in units of its noise, and room to fit it."""

    matrix: Array
    target: Array
    here: Point
    trial: Point
    tangents: Array
    jacobian: Array
    hessian: Array
    factor: Array
    step: Array
    bend: Array
    promised: Array
    missed: Array


@compiled
def new_fitter(curves: Scaled, k: int, size: int, parts: int) -> Fitter:
    matrix, target = in_noise_units(curves, k)
    rows, bins = matrix.shape
    here = Point(np.empty(size), np.empty(bins), np.empty((parts, bins)), np.empty(rows))
    trial = Point(np.empty(size), np.empty(bins), np.empty((parts, bins)), np.empty(rows))
    tangents = np.empty((size, bins))
    jacobian = np.empty((size, rows))
    hessian = np.empty((size, size))
    factor = np.empty((size, size))
    step, bend, promised, missed = np.empty(size), np.empty(size), np.empty(rows), np.empty(rows)
    return Fitter(
        matrix, target, here, trial, tangents, jacobian, hessian, factor, step, bend, promised, missed
    )


@leaf
def record(fitter: Fitter, size: int, evidence: float, members: Members, k: int, member: int) -> float:
    """Keep the present fit as a member of curve k, and return its chi-square."""
    set_scaled(members.parameters[k, member, :size], 1.0, fitter.here.theta)
    set_scaled(members.masses[k, member], 1.0, fitter.here.mass)
    members.evidence[k, member] = evidence
    return dot(fitter.here.residual, fitter.here.residual)


@leaf
def _factorise(fitter: Fitter, size: int, damping: float) -> bool:
    return factor_damped(fitter.hessian, size, 1.0 + 1e-14, 1.0 + damping, fitter.factor)


def laplace(
    masses_of: Callable[..., None], tangents_of: Callable[..., None], add_curvature: Callable[..., None]
) -> tuple[Callable[..., float], Callable[..., None]]:
    """Return ``fit`` and ``draw`` for one kind of model. Numba compiles them anew for each."""

    @leaf
    def cost_at(fitter: Fitter, model: Any, point: Point) -> float:
        """Bring ``point`` up to date with its parameters; return chi-square plus the prior's penalty."""
        theta = point.theta[: model.size]
        masses_of(model, theta, point.mass, point.parts)
        apply(fitter.matrix, point.mass, point.residual)
        for i in each(point.residual.size):
            point.residual[i] = fitter.target[i] - point.residual[i]
        return dot(point.residual, point.residual) + dot(theta, theta)

    @leaf
    def linearise(fitter: Fitter, model: Any) -> None:
        """Fill in the Jacobian and the lower half of the Hessian, less the prior's identity."""
        size, here = model.size, fitter.here
        tangents_of(model, here.theta[:size], here.parts, fitter.tangents)
        products(fitter.tangents[:size], fitter.matrix, fitter.jacobian, False)
        products(fitter.jacobian[:size], fitter.jacobian[:size], fitter.hessian, True)
        add_curvature(model, fitter)

    @leaf
    def follow(fitter: Fitter, model: Any, corrections: int, enough: float) -> float:
        """Move ``trial`` a step from ``here``, bending it back to the fit that the linear model promised.

        The data allow only a thin curved valley, which a straight step leaves at once.
        """
        size, here, trial, bend = model.size, fitter.here, fitter.trial, fitter.bend[: model.size]
        combine(fitter.step[:size], fitter.jacobian, fitter.promised)
        for k in each(size):
            trial.theta[k] = here.theta[k] + fitter.step[k]
        cost = cost_at(fitter, model, trial)
        for _ in range(corrections):
            if not cost > enough:
                break
            for i in each(fitter.missed.size):
                fitter.missed[i] = trial.residual[i] - here.residual[i] + fitter.promised[i]
            apply(fitter.jacobian[:size], fitter.missed, bend)
            newton_step(fitter.factor, bend)
            add_scaled(trial.theta[:size], 1.0, bend)
            before, cost = cost, cost_at(fitter, model, trial)
            if not cost < before:
                add_scaled(trial.theta[:size], -1.0, bend)
                return cost_at(fitter, model, trial)
        return cost

    @leaf
    def fit(fitter: Fitter, model: Any, cost_to_beat: float, steps: int) -> float:
        """Minimise from ``here``, and return the log evidence. Gives up on a cost that settles far too high."""
        size, here, trial, step = model.size, fitter.here, fitter.trial, fitter.step[: model.size]
        cost = cost_at(fitter, model, here)
        damping = cost / 30.0
        for _ in range(steps):
            linearise(fitter, model)
            gain = promise = 0.0
            while damping < 1e20 and not gain > 0.1 * promise:
                if _factorise(fitter, size, damping):
                    apply(fitter.jacobian[:size], here.residual, step)
                    add_scaled(step, -1.0, here.theta)
                    promise = newton_step(fitter.factor, step)
                    gain = cost - follow(fitter, model, 2, cost - 0.8 * promise)
                    if promise < 1e-3 * CONVERGED:
                        break
                if not gain > 0.1 * promise:
                    damping = 5.0 * damping + 1.0
            if not gain > 0.0:
                break
            set_scaled(here.theta[:size], 1.0, trial.theta)
            set_scaled(here.mass, 1.0, trial.mass)
            set_scaled(here.residual, 1.0, trial.residual)
            for k in range(min(size, len(here.parts))):
                set_scaled(here.parts[k], 1.0, trial.parts[k])
            cost -= gain
            converged = (gain < CONVERGED and damping < 1.0) or gain < 0.01 * CONVERGED
            if converged or cost - cost_to_beat > 20 * gain * (1 + damping / cost):
                break
            damping *= 0.1 if gain > 0.6 * promise else 0.7
        if not (cost < np.inf and _factorise(fitter, size, 0.0)):
            return -np.inf
        evidence = -0.5 * cost
        for k in range(size):
            evidence -= np.log(fitter.factor[k, k])
        return evidence

    @compiled
    def draw(fitter: Fitter, model: Any, theta: Array, normals: Array, out: Array) -> None:
        """Draw about ``theta``: bent to keep the fit, and shortened where it cannot."""
        step = fitter.step[: model.size]
        set_scaled(fitter.here.theta[: model.size], 1.0, theta)
        least = cost_at(fitter, model, fitter.here)
        linearise(fitter, model)
        _factorise(fitter, model.size, 0.0)
        for k in paced(len(out)):
            set_scaled(step, 1.0, normals[k])
            allowed = least + 1.5 * dot(step, step) + 6.0
            solve_transposed(fitter.factor, step)
            for _ in range(40):
                if follow(fitter, model, 6, allowed) <= allowed:
                    break
                set_scaled(step, 0.75, step)
            set_scaled(out[k], 1.0, fitter.trial.mass)

    return fit, draw
