"""The entropic families: the most entropy under constraints that are softened, at a ladder of strengths.

At q = 1/2 that is Tikhonov's ridge over masses that cannot be negative, and at q = 1 classical maximum entropy.
"""

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import at_least, each, summed
from ...compute.linalg import cholesky, dot, set_scaled
from ...compute.sources import compiled, leaf
from ...entropy.dual import dual_solution
from ...entropy.family import SHANNON, power_of
from ...tuned import ENTROPIC_HEAD_START
from .family import Family, Members
from .normals import Normals
from .scaled import Scaled, in_noise_units, misfit_of, visibilities
from .support import support_cost

RUNGS, STEP = 7, 4.0  # each rung's entropy weighs so many times less than the last's
EASY = 30.0  # the signal-to-noise at which Newton's method needs no start
EMPTY = 0.02  # of an even share
FEW = 5  # directions, which any family can follow
TOLERANCE = 0.05  # of the noise


@leaf
def _divergence(mass: Array, prior: Array, power: float) -> float:
    """Return the entropy that the masses give up."""
    total = 0.0
    for j in each(mass.size):
        ratio = at_least(mass[j] / prior[j], 1e-300)
        total += summed(
            prior[j] * (ratio * (np.log(ratio) - 1.0) + 1.0 if power == SHANNON else 0.5 * ratio**2)
        )
    return total


@compiled
def _descend(curves: Scaled, k: int, power: float, members: Members) -> None:
    """Soften the entropy's hold for as long as the evidence rises. Masses are in units of an even share."""
    matrix, target = in_noise_units(curves, k)
    (rows, bins), share = matrix.shape, curves.mass[k] / matrix.shape[1]
    prior, mass, offset = visibilities(matrix), np.empty(bins), np.empty(bins)
    for j in each(bins):  # mass is not expected where it would not show
        seen = (prior[j] * share) ** 2
        prior[j], offset[j] = seen / (seen + 1.0) + 1e-9, 1e-9
    for i in range(rows):
        set_scaled(matrix[i], share, matrix[i])
    multipliers, ridge, hessian = np.empty(rows), np.empty(rows), np.empty((rows, rows))
    multipliers[:], best = 0.0, -np.inf
    first = int(max(np.log(dot(target, target) / EASY**2 + 1.0) / np.log(STEP**2) - 0.5, 0.0))
    for rung in range(-first, RUNGS):
        weight = STEP ** (2.0 - rung - (rung < 0) * rung)
        ridge[:] = weight
        dual_solution(
            matrix,
            target,
            prior,
            power,
            ridge,
            multipliers,
            mass,
            hessian,
            offset,
            TOLERANCE if rung >= 0 else weight**0.5,
        )
        if rung < 0 or not cholesky(hessian, rows):
            continue
        evidence = -0.5 * misfit_of(matrix, target, mass) - weight * _divergence(mass, prior, power)
        evidence -= np.log(np.diag(hessian) / np.sqrt(weight)).sum()
        # Both entropies empty bins almost for nothing. Shannon's pays for about half of that choice already.
        evidence -= support_cost(mass * (mass > EMPTY), curves.ordered) * (0.5 if power == SHANNON else 1.0)
        # The evidence is that of masses which are unrelated, and so asks for too rough a fit. It goes to the rung before.
        if rung > 0:
            members.evidence[k, rung - 1] = evidence
        if (evidence < best and rung > 1) or rung == RUNGS - 1:
            break
        best, members.parameters[k, rung, 0] = evidence, share / weight
        set_scaled(members.masses[k, rung], share, mass)


@leaf
def _might_lead(curves: Scaled, k: int) -> bool:
    """Say whether the other families leave room, by the evidence of a ridge that lets masses be negative.

    Keeping them positive can gain about one unit for each direction that the data measure.
    """
    best, rows = -np.inf, curves.last[k] - curves.first[k]
    for rung in range(RUNGS):
        spread, evidence = curves.mass[k] / curves.matrix.shape[1] * 2.0**rung / curves.noise[k], 0.0
        for i in range(curves.first[k], curves.last[k]):
            variance = 1.0 + spread**2 * dot(curves.matrix[i], curves.matrix[i])
            evidence -= 0.5 * ((curves.targets[k, i] / curves.noise[k]) ** 2 / variance + np.log(variance))
        best = max(best, evidence)
    return curves.lead[k] < best + rows - FEW


@entry
def _fit_each(curves: Scaled, power: float, members: Members) -> None:
    for k in paced(len(curves.targets)):
        if curves.noise[k] > 0.0 and _might_lead(curves, k):
            _descend(curves, k, power, members)


class Entropic(Family):
    def __init__(self, q: float) -> None:
        self.power, self.head_start = power_of(q), ENTROPIC_HEAD_START

    def fit(self, curves: Scaled) -> Members:
        members = Members.blank(curves, RUNGS - 1, 1)
        if len(curves.shape) == 1:  # a map meets the entropy when it is sharpened
            _fit_each(curves, self.power, members)
        return members

    def draw(self, curves: Scaled, members: Members, member: int, normals: Normals) -> Array:
        """Draw from the normal law that the entropy's curvature implies. An empty bin varies as it could alone."""
        (matrix, _), mass = in_noise_units(curves, 0), members.masses[0, member]
        slope = mass if self.power == SHANNON else (mass > 0) * curves.mass[0] / mass.size
        variance = slope * members.parameters[0, member, 0]
        spread = np.sqrt(
            np.maximum(variance, 1 / (visibilities(matrix) ** 2 + 1 / variance.max(initial=1e-150)))
        )
        return mass + normals.allowed_by(matrix * spread) * spread

    def detailed(self, curves: Scaled, draws: Array, rng: np.random.Generator) -> Array:
        return draws
