"""What taking a modulus does to NMR data: a decay ends on a floor, and a recovery loses its sign."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..compute.arrays import Array
from ..noise.magnitude import rice_mean
from .base import Kernel, Quick
from .linear import Estimate, LinearModel, multiply, term
from .nuisance import Nuisance

RAYLEIGH = np.sqrt(np.pi / 2)  # the floor, over the noise of one channel
OWN_FLOOR = 1.913  # a single magnitude's floor, over its scatter
ROUNDS = 5
PLAIN = 6.0  # the chi-square by which a floor must fit better than an offset
ANY_FLIP, FIRST_FLIP = 1.5, 8.0  # by which a misfit must fall to turn any points, and the first alone
SHALLOWEST, DEEPEST = 1.4, 2.1  # the inversions that are believed of the first point alone, and of any


def _lift(signal: Array, floor: Array) -> Array:
    """Return what a floor adds to a signal."""
    sigma = np.maximum(floor / RAYLEIGH, 1e-8 * np.abs(signal).max(axis=-1, keepdims=True) + 1e-300)
    return np.where(floor > 0, sigma * rice_mean(signal.clip(0) / sigma)[0] - signal, 0.0)


class Floor(Nuisance):
    """The level at which a magnitude ends, by Rice's distribution. ``floors`` finds it."""

    names, adapts = ("floor",), False

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        if about is None or "floor" not in about.parameters:
            return model
        lift = _lift(multiply(model.factors, about.distribution), term(about.parameters, "floor"))
        return replace(model, target=model.target - lift).at(floor=about.parameters["floor"])

    def adjust(self, rows: Array, estimate: Estimate) -> Array:
        floor, baseline = (term(estimate.parameters, name) for name in ("floor", "baseline"))
        return rows + _lift(rows - baseline, floor) if floor.any() else rows


def floors(kernel: Kernel, curves: Array, quick: Callable[[Array], Quick]) -> Estimate | None:
    """Fit a floor to the curves that could be magnitudes, and keep it where it is likelier than an offset.

    A single magnitude shows itself by never crossing zero, though it ends within its own noise. The mean of many
    has little noise, but falls to its floor faster than any decay falls to an offset.
    """
    from scipy.special import ndtr

    stack, last = np.atleast_2d(curves), kernel.order[-max(kernel.order.size // 8, 1) :]
    inside = stack[:, kernel.order]
    rows = np.flatnonzero(
        (inside.min(axis=1) >= 0) & (stack[:, last].mean(axis=1) < 0.3 * inside.max(axis=1))
    )
    if kernel.order.size < 8 or not rows.size:
        return None
    plain = quick(stack[rows])
    masses, offset, noise = plain.estimate.distribution, plain.estimate.parameters["baseline"], plain.noise
    fit = multiply(kernel.factors, masses) + offset[:, None]
    end, crossings = fit[:, last].mean(axis=1), ndtr(-fit[:, kernel.order] / noise[:, None]).sum(axis=1)
    single = (
        (noise < end) & (end < OWN_FLOOR * noise * (1 + 1.5 / np.sqrt(kernel.order.size))) & (crossings > 0.1)
    )
    doubtful = np.flatnonzero(single | ((offset > noise) & (plain.excess > PLAIN)))
    if not doubtful.size:
        return None
    rows, masses, least = rows[doubtful], masses[doubtful], (RAYLEIGH * noise * single)[doubtful]
    floor, single, squares = np.maximum(offset[doubtful], least), single[doubtful], plain.squares[doubtful]
    kept, gains, active = single.copy(), np.full(rows.size, -np.inf), np.arange(rows.size)
    for _ in range(ROUNDS):
        found = quick(
            stack[rows[active]] - _lift(multiply(kernel.factors, masses[active]), floor[active, None])
        )
        masses[active] = found.estimate.distribution
        floor[active] = np.maximum(floor[active] + found.estimate.parameters["baseline"], least[active])
        gain = (squares[active] - found.squares) / found.noise**2
        kept[active] = single[active] | (gain > np.maximum(PLAIN, found.excess - 2 * PLAIN))
        # The rounds converge, so a floor that would fall short even at the last one's pace is given up.
        hopeful = single[active] | (gain + ROUNDS * np.abs(gain - gains[active]) > PLAIN)
        gains[active], active = gain, active[hopeful]
        if not active.size:
            break
    if not kept.any():
        return None
    distributions, levels = np.zeros((len(stack), kernel.grid.size)), np.zeros(len(stack))
    distributions[rows], levels[rows] = masses, floor * kept
    return Estimate(distributions, {"floor": levels})


def signed_again(kernel: Kernel, curves: Array, quick: Callable[[Array], Quick]) -> Array:
    """Give the start of a recovery its sign back: the null is before the lowest point, or after it, or there is none."""
    stack, order = np.atleast_2d(curves), kernel.order
    inside = stack[:, order]
    lowest = inside.argmin(axis=1)
    rows = np.flatnonzero(
        (inside.min(axis=1) >= 0)
        & (inside.min(axis=1) < 0.7 * inside[:, -1])
        & (inside[:, 0] < 1.5 * inside[:, -1])
    )
    if not rows.size:
        return curves
    rank = np.full(stack.shape[1], np.inf)
    rank[order] = np.arange(order.size)
    flipped = np.maximum(lowest[rows] + np.array([[-order.size], [0], [1], [-1], [2]]), 0)
    versions = stack[rows] * np.where(rank < flipped[..., None], -1, 1)
    found = quick(versions.reshape(-1, stack.shape[1]))
    squares, inversion = (
        values.reshape(flipped.shape) for values in (found.squares, found.estimate.parameters["inversion"])
    )
    # Any first point can be made negative, at the price of one more fast component.
    alone = (flipped == 1) & (lowest[rows] == 0)
    too_deep = 0.1 * stack[rows, order[-1]] * np.maximum(inversion - DEEPEST, 0)
    squares = np.where(flipped > 0, squares * np.where(alone, FIRST_FLIP, ANY_FLIP) + too_deep**2, squares)
    squares[alone & (inversion < SHALLOWEST)] = np.inf
    signed = stack.copy()
    signed[rows] = versions[squares.argmin(axis=0), np.arange(rows.size)]
    return signed.reshape(curves.shape)
