"""Light scattering, on photons that are counted from a simulated speckle and put through a correlator."""

from functools import cache

import numpy as np
from scipy import optimize, stats

import entrosieve as es

from .harness import clock, duration, gain, table
from .instruments import OPTICS, correlogram

# Log-normal peaks of intensity: the median radius in nm, the width in its log, and the share.
SAMPLES = {
    "latex, 60 nm (tuned on)": [(60, 0.05, 1)],
    "broad, 60 nm (tuned on)": [(60, 0.35, 1)],
    "two peaks, 10 and 150 nm (tuned on)": [(10, 0.15, 0.4), (150, 0.15, 0.6)],
    "protein, 4 nm": [(4, 0.12, 1)],
    "liposomes, 120 nm": [(120, 0.25, 1)],
    "very broad, 40 nm": [(40, 0.6, 1)],
    "a trace of aggregates": [(20, 0.1, 0.85), (200, 0.3, 0.15)],
}
RUNS, RIDGES = 40, (0, *np.geomspace(1e-3, 10, 9))
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(4)


@cache
def runs(name):
    rng, peaks = np.random.default_rng(0), SAMPLES[name]
    radii = np.concatenate([radius * np.exp(width * NODES) for radius, width, _ in peaks])
    shares = np.concatenate([share * WEIGHTS / WEIGHTS.sum() for *_, share in peaks])
    return [correlogram(rng, radii, shares) for _ in range(RUNS)]


def truth_on(grid, name):
    edges = np.log(grid[0]) + (np.arange(grid.size + 1) - 0.5) * np.log(grid[1] / grid[0])
    return sum(
        share * np.diff(stats.norm.cdf(edges, np.log(radius), width))
        for radius, width, share in SAMPLES[name]
    )


def errors(masses, truth, grid):
    """Return the total variation, and the earth mover's distance in the log of the radius."""
    excess = masses / masses.sum() - truth
    return np.abs(excess).sum() / 2, np.abs(excess.cumsum()).sum() * np.log(grid[1] / grid[0])


def root_nnls(kernel, curve, ridge):
    """Fit g1 as far as it stands clear of the noise, with a penalty on its second differences, as CONTIN does."""
    clear = kernel.used & (np.minimum.accumulate(curve) > 0.02)
    field, bends = np.sqrt(curve[clear]), np.diff(np.eye(kernel.grid.size), 2, axis=0)
    matrix = np.r_[kernel.matrix[clear] * field[:, None], ridge * bends]
    return optimize.nnls(matrix, np.r_[field**2, np.zeros(len(bends))], maxiter=10_000)[0]


def row(name):
    kernel = es.kernels.dls(runs(name)[0][0], unit="s", angle=90, **OPTICS)
    truth, curves = truth_on(kernel.grid, name), [curve for _, curve in runs(name)]
    fits, times = zip(*(clock(lambda y=y: es.invert(kernel, y)) for y in curves), strict=True)
    size = kernel.derived(truth, {})["mean_radius"]
    value, low, high = np.transpose([fit.statistics()["mean_radius"] for fit in fits]) / size
    ours = np.mean([errors(fit.distribution, truth, kernel.grid) for fit in fits], axis=0)
    tried = [[errors(root_nnls(kernel, y, ridge), truth, kernel.grid) for y in curves] for ridge in RIDGES]
    peer = np.mean(tried, axis=1).min(axis=0)
    gain("Light scattering", "smoothed NNLS, told its best strength", peer[0] / ours[0])
    return (
        name,
        f"{np.mean((low <= 1) & (high >= 1)):.0%}",
        f"{np.median(high - low) / (3.92 * np.sqrt(np.mean((value - 1) ** 2))):.2f}",
        *("{:.2f}, {:.2f}".format(*pair) for pair in (ours, peer)),
        duration(np.median(times)),
    )


if __name__ == "__main__":
    table(
        "Light scattering",
        f"{RUNS} runs of 4 s at 200 kHz for each sample, counted photon by photon through a multiple-tau correlator. The width is the "
        "95% interval's over what the Z-average's true scatter needs. Errors are the total variation, and the earth mover's distance "
        "in the log of the radius. NNLS fits the root of the curve, smoothed at whichever of ten strengths is best for that sample and error, which a user could not know.",
        ("Sample", "Z-average covered", "Width", "Errors", "NNLS", "Time"),
        map(row, SAMPLES),
    )
