"""Draws of the distribution from the average's posterior."""

import numpy as np

from ...compute.arrays import Array
from ...tuned import COARSEST_SCALE, RIPPLE, RIPPLE_LENGTH, SCALE_RATIO, WIDENING
from .averaging import Average
from .family import Normals
from .sines import sines_on

DRAWS, MAP_DRAWS = 400, 100


def posterior_draws(found: Average, freedom: int, rng: np.random.Generator) -> Array:
    """Return draws of the first curve's masses. ``freedom`` is that of the noise estimate, or 0 where it was given."""
    count, weights = DRAWS if len(found.curves.shape) == 1 else MAP_DRAWS, found.weights[0] ** 0.5
    places = [(f, m) for f, members in enumerate(found.members) for m in range(members.evidence.shape[1])]
    for f, family in enumerate(found.families):
        own = np.array([owner == f for owner, _ in places])
        if weights[own].sum() > 0.05:
            odds = family.least_draws / (1 - family.least_draws)
            weights[own] *= max(1, odds * weights[~own].sum() / weights[own].sum())
    edges = np.round(np.r_[0, weights.cumsum()] / weights.sum() * count).astype(int)
    widening = WIDENING * (np.sqrt(freedom / rng.chisquare(freedom, count)) if freedom else np.ones(count))
    draws = np.empty((count, found.masses.shape[1]))
    for row in np.flatnonzero(np.diff(edges)).tolist():
        (f, member), part = places[row], slice(edges[row], edges[row + 1])
        draws[part] = found.families[f].draw(
            found.curves, found.members[f], member, Normals(rng, widening[part])
        )
    return draws


def ripples(matrix: Array, estimate: Array, count: int, rng: np.random.Generator) -> Array:
    """Return detail finer than any model's that the data cannot rule out: a flat top, a shoulder, a cusp.

    It is drawn in proportion to the estimate, and conditioned on leaving the fit alone.
    """
    mass, shape = estimate.ravel(), estimate.shape
    sines = sines_on(shape)
    steepness = sum((np.diff(estimate, axis=k) ** 2).sum() * n**2 for k, n in enumerate(shape))
    width = np.sqrt(len(shape) * (mass @ mass) / (2 * steepness + 1e-300))
    scale = int(
        np.clip(
            np.round(np.log(COARSEST_SCALE / (RIPPLE_LENGTH * width + 1e-9)) / np.log(SCALE_RATIO)),
            0,
            len(sines.counts) - 1,
        )
    )
    size = sines.counts[scale]
    shapes = sines.spectra[scale, :size, None] * sines.values[:size] * np.sqrt(mass.size)
    shapes *= RIPPLE * mass**0.75 * mass.max() ** 0.25
    _, seen, directions = np.linalg.svd(matrix @ shapes.T, full_matrices=False)
    normals = rng.standard_normal((count, size))
    return (normals - (normals @ directions.T * seen**2 / (1 + seen**2)) @ directions) @ shapes
