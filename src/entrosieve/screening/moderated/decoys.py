"""Groups that mean nothing, but whose means keep as much of the values' skew and tails as the real ones do."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.orthogonal import orthonormal_rows

CANDIDATES, MOST_DECOYS = 600, 100


class Decoys(NamedTuple):
    """Orthonormal contrasts, and who is in their groups. Both are (decoys, terms, samples), with the best first."""

    directions: Array
    members: Array


def directions_of(terms: Array, others: Array) -> Array:
    """Make (sets, terms, samples) orthonormal, beyond the columns of ``others``. A term that adds nothing is zero."""
    basis = orthonormal_rows(others.T[None])[0]
    return orthonormal_rows(terms - terms @ basis.T @ basis, terms)


def shape_of(directions: Array) -> Array:
    """Return, for each set of contrasts, the shares of the values' skewness and excess kurtosis that it keeps."""
    leverages = np.square(directions).sum(axis=1)
    sizes = directions[:, 0] if directions.shape[1] == 1 else np.sqrt(leverages)
    return np.stack([np.vecdot(sizes, leverages), np.vecdot(leverages, leverages)], axis=1)


def decoys_for(terms: Array, real: Array, others: Array, thinned: bool) -> Decoys:
    """Shuffle (terms, samples), and keep the shuffles most like the ``real`` contrasts in shape and least in direction.

    Residuals are nearer to normal than values, so it may take a group that is ``thinned`` to keep as much.
    """
    rng, size = np.random.default_rng(0), terms.shape[1]
    members = terms[:, rng.permuted(np.tile(np.arange(size), (CANDIDATES, 1)), axis=1)].swapaxes(0, 1)
    if thinned:
        members = members * (rng.random(members.shape) < rng.uniform(0.3, 1.5, (CANDIDATES, 1, 1)))
    directions = directions_of(members, others)
    leverages = np.square(directions).sum(axis=1)
    probes = np.square(directions @ rng.random(size)).sum(axis=1)  # alike for decoys that span the same
    kept = np.unique(probes.round(9), return_index=True)[1]
    kept = kept[np.isclose(leverages[kept].sum(axis=1), np.square(real).sum())]
    overlaps = directions[kept] @ real.mT
    faults = np.abs(shape_of(directions[kept]) - shape_of(real)).sum(axis=1)
    faults += np.square(overlaps @ overlaps.mT).sum(axis=(1, 2))
    best = kept[np.argsort(faults.round(9), kind="stable")[: min(MOST_DECOYS, -(-kept.size // 4))]]
    return Decoys(directions[best], members[best] != 0)
