"""The smooth family: the square of a Gaussian process, at each of a ladder of length scales."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import at_least, each, highest
from ...compute.linalg import apply, combine, dot, set_scaled
from ...compute.sources import compiled, leaf
from ...tuned import (
    COARSEST_SCALE,
    FIRST_SCALE,
    SCALE_RATIO,
    SINE_MARGIN,
    SMOOTH_HEAD_START,
)
from .family import Family, Members
from .laplace import STEPS, Fitter, laplace, new_fitter, record
from .normals import Normals
from .scaled import ADEQUATE, CLEARLY_WORSE, Scaled
from .sines import Sines, sines_on


class Square(NamedTuple):
    """The square of a sum of the first ``size`` sines, with room for the calculations on it."""

    size: int
    mass: float
    spectrum: Array
    sines: Sines
    coefficients: Array
    pull: Array
    line: Array
    table: Array


@compiled
def _model(sines: Sines, scale: int, mass: float) -> Square:
    across, along = sines.cosines
    room = np.empty(len(sines.values)), np.empty(sines.values.shape[1]), np.empty(across.shape[1])
    table = np.empty((len(along), len(across)))
    return Square(sines.counts[scale], mass, sines.spectra[scale], sines, room[0], room[1], room[2], table)


@leaf
def _masses(model: Square, theta: Array, mass: Array, parts: Array) -> None:
    for k in each(theta.size):
        model.coefficients[k] = theta[k] * model.spectrum[k] * np.sqrt(model.mass)
    combine(model.coefficients[: theta.size], model.sines.values, parts[0])
    for i in each(mass.size):
        mass[i] = parts[0, i] ** 2


@leaf
def _tangents(model: Square, theta: Array, parts: Array, tangents: Array) -> None:
    for k in range(theta.size):
        factor = 2.0 * model.spectrum[k] * np.sqrt(model.mass)
        for i in each(tangents.shape[1]):
            tangents[k, i] = factor * parts[0, i] * model.sines.values[k, i]


@leaf
def _add_curvature(model: Square, fitter: Fitter) -> None:
    """Add the term that holds the amplitude at zero where the data push the mass down.

    It is ``sines @ diag(pull) @ sines.T``, and products of sines are sums of cosines.
    """
    (across, along), orders = model.sines.cosines, model.sines.orders
    spectrum, pull, line, table, hessian = model.spectrum, model.pull, model.line, model.table, fitter.hessian
    combine(fitter.here.residual, fitter.matrix, pull)
    for i in each(pull.size):
        pull[i] = at_least(-pull[i], 0.0)
    rows, columns, width = 0, 0, along.shape[1]
    for k in each(model.size):
        rows, columns = highest(rows, 2 * orders[k, 0] + 1), highest(columns, 2 * orders[k, 1] + 1)
    for j in range(columns if width > 1 else 1):
        for i in range(line.size if width > 1 else 0):
            line[i] = dot(along[j], pull[i * width :])
        apply(across[:rows], line if width > 1 else pull, table[j])
    for j in range(model.size):
        factor, row = model.mass * spectrum[j], hessian[j]
        if width == 1:  # the orders count up from 1
            near, far = table[0, j::-1], table[0, j + 2 :]
            for k in each(j + 1):
                row[k] += (near[k] - far[k]) * factor * spectrum[k]
            continue
        for k in each(j + 1):
            close, apart = abs(orders[j, 0] - orders[k, 0]), orders[j, 0] + orders[k, 0]
            low, high = abs(orders[j, 1] - orders[k, 1]), orders[j, 1] + orders[k, 1]
            value = table[low, close] - table[low, apart] - table[high, close] + table[high, apart]
            row[k] += 0.5 * value * factor * spectrum[k]


_fit, _draw = laplace(_masses, _tangents, _add_curvature)


@leaf
def _start_near(model: Square, amplitude: Array, theta: Array) -> None:
    """Set the parameters close to an amplitude, leaving out what their prior would not allow."""
    sines = model.sines.values
    apply(sines[: model.size], amplitude, theta)
    for k in range(model.size):
        spread, norm = model.spectrum[k], dot(sines[k], sines[k]) * (1 + 2 * SINE_MARGIN)
        theta[k] *= spread / (np.sqrt(model.mass) * (norm * spread**2 + 0.003))


@compiled
def _climb(curves: Scaled, k: int, sines: Sines, first: int, members: Members) -> None:
    """Fit finer length scales from ``first`` on while the evidence rises, and then coarser ones."""
    fitter, scales, best = new_fitter(curves, k, len(sines.values), 1), len(sines.counts), -np.inf
    amplitude, adequate = np.empty(sines.values.shape[1]), curves.least[k] + ADEQUATE
    for direction in range(1, -2, -2):
        set_scaled(amplitude, 1.0, curves.amplitude[k])
        for scale in range(first + min(direction, 0), scales if direction > 0 else -1, direction):
            model = _model(sines, scale, curves.mass[k])
            _start_near(model, amplitude, fitter.here.theta)
            evidence = _fit(
                fitter, model, -2 * best if scale == scales - 1 else min(adequate, -2 * best), STEPS
            )
            record(fitter, model.size, evidence, members, k, scale)
            # A scale far too coarse to fit at all says nothing of the finer ones.
            fits = evidence > -adequate - 4.0 * len(fitter.target)
            if evidence < best + 1.0 and (direction < 0 or fits or evidence < best - CLEARLY_WORSE):
                break
            best = max(best, evidence)
            for j in each(amplitude.size):
                amplitude[j] = np.sqrt(fitter.here.mass[j])
        if best > members.evidence[k, first]:
            break


@entry
def _fit_each(curves: Scaled, sines: Sines, members: Members) -> None:
    scales, bins, is_map = len(sines.counts), sines.values.shape[1], sines.cosines[1].shape[1] > 1
    for k in paced(len(curves.targets)):
        if curves.noise[k] > 0.0 and curves.ordered and curves.width[k] > 0.0:
            first = min(2, scales - 1) if is_map else 0
            while (
                first < scales - 1
                and COARSEST_SCALE / SCALE_RATIO**first > FIRST_SCALE * curves.width[k] / bins
            ):
                first += 1
            _climb(curves, k, sines, first, members)


@entry
def _draw_first(curves: Scaled, sines: Sines, scale: int, theta: Array, normals: Array, out: Array) -> None:
    _draw(
        new_fitter(curves, 0, len(sines.values), 1), _model(sines, scale, curves.mass[0]), theta, normals, out
    )


class Smooth(Family):
    def __init__(self) -> None:
        self.head_start = SMOOTH_HEAD_START

    def fit(self, curves: Scaled) -> Members:
        sines = sines_on(curves.shape)
        _fit_each(curves, sines, members := Members.blank(curves, len(sines.counts), len(sines.values)))
        return members

    def draw(self, curves: Scaled, members: Members, member: int, normals: Normals) -> Array:
        sines, out = sines_on(curves.shape), np.empty((normals.widening.size, curves.matrix.shape[1]))
        _draw_first(
            curves, sines, member, members.parameters[0, member], normals.of(sines.counts[member]), out
        )
        return out
