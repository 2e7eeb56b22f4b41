"""Draws of the distribution from the ensemble's posterior."""

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import entry, paced
from ..compute.linalg import dot, set_scaled, solve_transposed
from .ensemble import MAX_PEAKS, Ensemble
from .laplace import cost_at, factorise, follow, linearise, new_fitter
from .models import AMPLITUDE, COARSEST, RATIO, Model, Sines, sines_on

DRAWS, MAP_DRAWS = 400, 100
WIDENING = 1.25  # allows for true shapes that neither family has
SMOOTH_SHARE = 0.3
RIPPLE, RIPPLE_LENGTH = 0.48, 0.8  # over the height and the width of the peaks


@entry
def _draw(found: Ensemble, sines: Sines, row: int, normals: Array, out: Array) -> None:
    """Draw from one model's Laplace approximation, bent to keep the fit, and shortened where it cannot."""
    scale, size, mass, width, spread = found.models[row]
    model = Model(int(scale), int(size), mass, width, spread)
    fitter = new_fitter(found.matrix, found.target, sines, MAX_PEAKS)
    set_scaled(fitter.here.theta[: model.size], 1.0, found.thetas[row])
    least = cost_at(fitter, model, fitter.here)
    linearise(fitter, model)
    factorise(fitter, model.size, 0.0)
    step = np.empty(model.size)
    for k in paced(len(out)):
        set_scaled(step, 1.0, normals[k])
        allowed = least + 1.5 * dot(step, step) + 6.0
        solve_transposed(fitter.factor, step)
        for _ in range(40):
            if follow(fitter, model, step, 6, allowed) <= allowed:
                break
            set_scaled(step, 0.75, step)
        set_scaled(out[k], 1.0, fitter.trial.mass)


def posterior_draws(found: Ensemble, sines: Sines, freedom: int, rng: np.random.Generator) -> Array:
    """Return draws of the masses. ``freedom`` is that of the noise estimate, or 0 where it was given."""
    count = DRAWS if sines.cosines[1].shape[1] == 1 else MAP_DRAWS
    weights = found.weights**0.5
    smooth = np.arange(weights.size) < len(sines.counts)
    if weights[smooth].sum() > 0.05:
        weights[smooth] *= max(
            1, SMOOTH_SHARE / (1 - SMOOTH_SHARE) * weights[~smooth].sum() / weights[smooth].sum()
        )
    edges = np.round(np.r_[0, weights.cumsum()] / weights.sum() * count).astype(int)
    stretch = WIDENING * (np.sqrt(freedom / rng.chisquare(freedom, count)) if freedom else np.ones(count))
    draws = np.empty((count, found.masses.shape[1]))
    for row in np.flatnonzero(np.diff(edges)).tolist():
        part = slice(edges[row], edges[row + 1])
        normals = (
            rng.standard_normal((part.stop - part.start, int(found.models[row, 1]))) * stretch[part, None]
        )
        _draw(found, sines, row, normals, draws[part])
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
            np.round(np.log(COARSEST / (RIPPLE_LENGTH * width + 1e-9)) / np.log(RATIO)),
            0,
            len(sines.counts) - 1,
        )
    )
    size = sines.counts[scale]
    shapes = sines.spectra[scale, :size, None] * sines.values[:size] * np.sqrt(mass.size / AMPLITUDE)
    shapes *= RIPPLE * mass**0.75 * mass.max() ** 0.25
    _, seen, directions = np.linalg.svd(matrix @ shapes.T, full_matrices=False)
    normals = rng.standard_normal((count, size))
    return (normals - (normals @ directions.T * seen**2 / (1 + seen**2)) @ directions) @ shapes
