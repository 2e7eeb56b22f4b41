"""The solvers, over a block of curves that share one compressed kernel."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import compiled, entry
from ..compute.linalg import set_scaled
from .ensemble import fit_ensemble
from .models import Sines
from .path import NOISE, Candidates, Rule, trace
from .pilot import Pilot, survey


class Curves(NamedTuple):
    """The arguments of ``survey``, with a row or a value for each curve, and any given totals."""

    matrix: Array
    singular: Array
    fixed: int
    measurements: int
    targets: Array
    outside: Array
    levels: Array
    inflation: Array
    totals: Array


class Fits(NamedTuple):
    """For each curve: its masses, and what its pilot found."""

    masses: Array
    first: Array
    noise: Array
    freedom: Array
    least: Array


@compiled
def _survey(curves: Curves, k: int, out: Fits) -> Pilot:
    pilot = survey(
        curves.matrix,
        curves.singular,
        curves.fixed,
        curves.measurements,
        curves.targets[k],
        curves.outside[k],
        curves.levels[k],
        curves.inflation[k],
    )
    out.first[k], out.noise[k], out.freedom[k], out.least[k] = (
        pilot.first,
        pilot.noise,
        pilot.freedom,
        pilot.outside + pilot.least,
    )
    return pilot


@entry
def invert_each(curves: Curves, sines: Sines, out: Fits) -> None:
    for k in range(len(curves.targets)):
        pilot = _survey(curves, k, out)
        if not np.isnan(pilot.noise):
            fit_ensemble(curves.matrix, curves.targets[k], pilot, sines, curves.totals[k], out.masses[k])


@entry
def select_each(
    curves: Curves,
    candidates: Candidates,
    rule: Rule,
    tolerances: Array,
    power: float,
    out: Fits,
    selected: Array,
    multipliers: Array,
) -> None:
    for k in range(len(curves.targets)):
        pilot = _survey(curves, k, out)
        if rule.stop != NOISE or not np.isnan(pilot.noise):
            own = Rule(rule.stop, rule.most, tolerances[k], rule.indices, rule.covariance)
            found = trace(curves.matrix, curves.targets[k], pilot, candidates, own, power, curves.totals[k])
            set_scaled(out.masses[k], found.total, found.mass)
            for j in range(min(found.selected.size, selected.shape[1])):
                selected[k, j], multipliers[k, j] = found.selected[j], found.multipliers[j + 1]
