"""What a family of distributions is to ``invert``: a few members fitted to each curve, with their evidence."""

from typing import NamedTuple, Self

import numpy as np

from ...compute.arrays import Array
from .normals import Normals
from .ripples import ripples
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
            np.zeros((*shape, curves.matrix.shape[1])),
            np.full(shape, -np.inf),
            np.full((*shape, parameters), np.nan),
        )


class Family:
    """Override ``members_of``; or ``fit``, to take a whole stack in compiled code, and ``draw``."""

    head_start = 0.0  # in log evidence
    is_sharp = False  # whether a blend with other families would spoil its members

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

    def detailed(self, curves: Scaled, draws: Array, rng: np.random.Generator) -> Array:
        """Return its draws with the detail that it cannot have, which matters for single bins but not for whole peaks."""
        if not curves.ordered:
            return draws
        mean = np.maximum(draws.mean(axis=0), 0).reshape(curves.shape)
        return draws + ripples(in_noise_units(curves, 0)[0], mean, Normals(rng, np.ones(len(draws))))
