"""What a family of distributions is to ``invert``: a few members fitted to each curve, with their evidence."""

from typing import NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from .scaled import Scaled, in_noise_units


class Members(NamedTuple):
    """Arrays of shape (curves, members, ...). A member that was not fitted has evidence -inf."""

    masses: Array
    evidence: Array  # the log probability of the data, less that of a perfect fit
    parameters: Array  # whatever ``draw`` needs, padded with NaN

    @classmethod
    def blank(cls, curves: Scaled, members: int, parameters: int) -> Self:
        shape = len(curves.targets), members
        return cls(
            np.empty((*shape, curves.matrix.shape[1])),
            np.full(shape, -np.inf),
            np.full((*shape, parameters), np.nan),
        )


class Normals(NamedTuple):
    """A source of normal errors: a row for each draw, each widened by its own factor."""

    rng: np.random.Generator
    widening: Array

    def of(self, size: int) -> Array:
        return self.rng.standard_normal((self.widening.size, size)) * self.widening[:, None]


class Family:
    """Override ``members_of``; or ``fit``, to take a whole stack in compiled code, and ``draw``."""

    within = 1.0  # the temperature of the evidence among its members
    temperature = 1.0  # of its lead over the other families, when it leads
    head_start = 0.0
    decisive = -1  # a member whose weight within the family is the family's outright, if there is one
    least_draws = 0.0  # its share of the draws, where it has any weight

    def members_of(self, matrix: Array, target: Array) -> tuple[Array, Array]:
        """Return the members' masses and log evidence for ``target = matrix @ mass + N(0, 1)``."""
        raise NotImplementedError

    def fit(self, curves: Scaled) -> Members:
        """Fit a whole stack."""
        found = {
            k: self.members_of(*in_noise_units(curves, k)) for k in np.flatnonzero(curves.noise > 0).tolist()
        }
        members = Members.blank(curves, max((len(evidence) for _, evidence in found.values()), default=0), 0)
        for k, (masses, evidence) in found.items():
            members.masses[k, : len(evidence)], members.evidence[k, : len(evidence)] = masses, evidence
        return members

    def draw(self, curves: Scaled, members: Members, member: int, normals: Normals) -> Array:
        """Return draws of the first curve's masses about one member."""
        return np.tile(members.masses[0, member], (normals.widening.size, 1))
