"""Synthetic decays with known distributions, and SciPy's NNLS with Tikhonov to compare against."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

BINS, FINE = 100, 9
SHAPES = {
    "normal": lambda x: np.exp(-(x**2) / 2),
    "skewed": lambda x: np.exp(-((x / np.where(x < 0, 1.4, 0.6)) ** 2) / 2),
    "triangle": lambda x: np.maximum(1 - np.abs(x) / 2.45, 0),
    "gumbel": lambda x: np.exp(-1.28 * x - np.exp(np.minimum(-1.28 * x, 50))),
    "logistic": lambda x: 1 / np.cosh(np.clip(0.91 * x, -50, 50)) ** 2,
    "dome": lambda x: np.maximum(1 - x**2 / 5, 0),
    "plateau": lambda x: np.exp(-((np.abs(x) / 1.75) ** 6)),
}
TUNING_SHAPES = ("normal", "skewed", "triangle", "plateau")
REPORT_SHAPES = ("normal", "gumbel", "logistic", "dome")


class Decay(NamedTuple):
    time: np.ndarray
    grid: np.ndarray
    matrix: np.ndarray
    data: np.ndarray
    truth: np.ndarray
    sigma: float


def decay(seed, shapes=REPORT_SHAPES, widths=(0.12, 0.6), peaks=(1, 3)):
    """Draw peaks of the given widths in log time, on a grid nine times finer than the one inverted on."""
    rng = np.random.default_rng(seed)
    points = int(np.exp(rng.uniform(np.log(48), np.log(2000))))
    time = np.arange(1, points + 1) / points if rng.random() < 0.7 else np.geomspace(1e-3, 1, points)
    nodes, step = np.linspace(np.log(time[0]), np.log(3), BINS, retstep=True)
    fine = (nodes[:, None] + step * (np.arange(FINE) - FINE // 2) / FINE).ravel()
    mass = np.zeros(fine.size)
    for _ in range(rng.integers(peaks[0], peaks[1] + 1)):
        centre = rng.uniform(np.log(4 * time[0]), np.log(0.4))
        peak = SHAPES[rng.choice(shapes)]((fine - centre) / np.exp(rng.uniform(*np.log(widths))))
        mass += rng.uniform(0.3, 1) * peak / peak.sum()
    mass /= mass.sum()
    sigma = 1 / np.exp(rng.uniform(np.log(50), np.log(2000)))
    data = np.exp(-np.outer(time, np.exp(-fine))) @ mass + sigma * rng.standard_normal(points)
    grid = np.exp(nodes)
    return Decay(time, grid, np.exp(-np.outer(time, 1 / grid)), data, mass.reshape(BINS, FINE).sum(1), sigma)


def total_variation(estimate, truth):
    return np.abs(estimate - truth).sum(axis=-1) / 2


class Tikhonov:
    """Ridge NNLS on the kernel's SVD, which is its fastest form."""

    def __init__(self, matrix):
        left, self.singular, right = np.linalg.svd(matrix, full_matrices=False)
        kept = self.singular > 1e-9 * self.singular[0]
        self.left, self.core = left[:, kept], (self.singular[:, None] * right)[kept]

    def _solver(self, data):
        inside = self.left.T @ data
        outside = max(data @ data - inside @ inside, 0)
        bins = self.core.shape[1]

        def solve(log_ridge):
            stacked = np.vstack([self.core, np.exp(log_ridge) * np.eye(bins)])
            x = optimize.nnls(stacked, np.r_[inside, np.zeros(bins)], maxiter=50 * bins)[0]
            return x, np.sum((self.core @ x - inside) ** 2) + outside

        return solve, np.log(self.singular[0] * np.array([1e-6, 0.3]))

    def chi_square(self, data, sigma=None):
        """The ridge that raises the least chi-square by 2% or, if the noise is known, to the number of points."""
        solve, (low, high) = self._solver(data)
        wanted = max(1.02 * solve(low)[1], data.size * (sigma or 0) ** 2)
        if solve(high)[1] <= wanted:
            return solve(high)[0]
        return solve(optimize.brentq(lambda x: np.log(solve(x)[1] / wanted), low, high, xtol=0.05))[0]

    def gcv(self, data):
        """The ridge that minimises generalised cross-validation."""
        solve, bounds = self._solver(data)

        def criterion(log_ridge):
            freedom = np.sum(self.singular**2 / (self.singular**2 + np.exp(2 * log_ridge)))
            return solve(log_ridge)[1] / (data.size - freedom) ** 2

        return solve(optimize.minimize_scalar(criterion, bounds=bounds, options={"xatol": 0.05}).x)[0]
