"""The prior of a voxel's echoes: myelin water, the water in and between cells, and fluid; or else any peaks."""

import numpy as np

from ..compute.arrays import Array
from ..noise.magnitude import rice_table
from ..tuned import MYELIN_SPREAD, MYELIN_T2, UNSEEN_SPREAD, WIDEST_POOL
from .magnitudes import RAYLEIGH
from .phase_graph import PhaseGraph
from .priors import Examples, Prior, log_uniform, mixtures, peaks_at

CELL = 128  # examples
MOST_MYELIN, TAILS = 0.35, 5  # its share, and the degrees of freedom of its log T2
CELLULAR, CELLULAR_SPREAD = 0.078, 0.28  # seconds, and in their log
FLUID = 0.15, 2.5  # seconds
NOISE, FAINT = (1e-3, 0.05), (0.04, 0.5)  # over the signal at time zero


def _tissue(rng: np.random.Generator, graph: PhaseGraph, size: int, has_fluid: bool) -> Array:
    def pool(seconds: Array) -> Array:
        return peaks_at(graph.t2, seconds * graph.second, rng.uniform(0, WIDEST_POOL, size))

    myelin = MOST_MYELIN * rng.beta(1, 1.8, (size, 1)).astype(np.float32)
    masses = myelin * pool(MYELIN_T2 * np.exp(MYELIN_SPREAD * rng.standard_t(TAILS, size).clip(-3, 3)))
    masses += (1 - myelin) * pool(rng.lognormal(np.log(CELLULAR), CELLULAR_SPREAD, size))
    if has_fluid:
        fluid = np.minimum(1.1 * rng.random((size, 1), np.float32) ** 2, 1)
        slow = FLUID[1] * (FLUID[0] / FLUID[1]) ** (rng.random(size) ** 1.5)
        masses += fluid * (pool(slow) - masses)
    return masses


def _measured(
    rng: np.random.Generator,
    graph: PhaseGraph,
    masses: Array,
    chance: float,
    noise: tuple[float, float] = NOISE,
) -> Examples:
    size = len(masses)
    angles = np.rint(180 - 90 * rng.beta(1, 2.2, size))
    sigma = log_uniform(rng, *noise, size) * (rng.random(size) < 0.9)
    echoes, unit = np.abs(graph.echoes(masses, angles)), np.maximum(sigma, 1e-9)[:, None]
    echoes += unit * rice_table(echoes / unit)[0]
    return Examples(
        masses, {"flip_angle": angles, "floor": RAYLEIGH * sigma}, echoes, chance, round(np.log2(size / CELL))
    )


def voxel_prior(rng: np.random.Generator, graph: PhaseGraph) -> Prior:
    anything = mixtures(rng, graph.t2, graph.t2.min(), graph.t2.max(), 64 * CELL, 0.5)
    examples = [
        _measured(rng, graph, _tissue(rng, graph, 128 * CELL, False), 0.6),
        _measured(rng, graph, _tissue(rng, graph, 128 * CELL, True), 0.35),
        _measured(rng, graph, anything, 0.04),
        _measured(rng, graph, _tissue(rng, graph, 16 * CELL, True), 0.01, FAINT),
    ]
    return Prior(examples, {"distribution": 1, "floor": 1}, spread=UNSEEN_SPREAD)
