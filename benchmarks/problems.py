"""Families of inverse problems that are unlike one another. Continuous shapes are made on a finer grid than is inverted on."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from .decays import FINE, Tikhonov


class Problem(NamedTuple):
    matrix: np.ndarray
    data: np.ndarray
    truth: np.ndarray
    sigma: float | None  # given only where there are too few points to estimate it
    summits: np.ndarray  # of the true peaks, in bins
    has_summits: bool = True  # or some only mark a flat top, an edge or a slope


# A kernel takes positions from 0 to 1.


def decay(rng, u, points):
    return np.exp(-np.outer(np.geomspace(1e-3, 1, points), 1e3 * 2000.0**-u))


def gaussian_blur(rng, u, points):
    return np.exp(-0.5 * ((np.linspace(-0.03, 1.03, points)[:, None] - u) / rng.uniform(0.015, 0.04)) ** 2)


def lorentzian_blur(rng, u, points):
    return 1 / (1 + ((np.linspace(-0.1, 1.1, points)[:, None] - u) / rng.uniform(0.015, 0.05)) ** 2)


def abel(rng, u, points):
    """The path of each ray through thin shells, seen by pixels of finite width."""
    edges = np.linspace(0, 1.1, points + 1)[:, None]
    return np.diff(np.arcsin(np.minimum(edges / (0.05 + u), 1)), axis=0)


def dipolar(rng, u, points):
    """Double electron-electron resonance, from 2 to 6 nm."""
    from scipy.special import fresnel

    phase = np.outer(np.linspace(1e-6, rng.uniform(2, 4), points), 2 * np.pi * 52.04 / (2 + 4 * u) ** 3)
    sine, cosine = fresnel(root := np.sqrt(6 * phase / np.pi))
    return (np.cos(phase) * cosine + np.sin(phase) * sine) / root


def thermal(rng, u, points):
    """A fermion's correlator in imaginary time."""
    energy = rng.uniform(20, 60) * (u - 0.5)
    return np.exp(-np.outer(np.linspace(0, 1, points), energy) - np.logaddexp(0, -energy))


def spectra(rng, u, points):
    """A library of unrelated spectra, of four bands each."""
    centres, widths, heights = rng.uniform([0, 0.01, 0.2], [1, 0.08, 1], (u.size, 4, 3)).T
    return (
        heights * np.exp(-0.5 * ((np.linspace(0, 1, points)[:, None, None] - centres) / widths) ** 2)
    ).sum(axis=1)


def random(rng, u, points):
    return rng.normal(size=(points, u.size))


# A shape returns masses at those positions, and where its peaks are.


def _places(rng, count):
    return 0.08 + 0.84 * (np.arange(count) + rng.uniform(0.25, 0.75, count)) / count


def _bells(rng, u, count, widths):
    places = _places(rng, count)
    bells = 1 / np.cosh(((u - places[:, None]) / rng.uniform(*widths, (count, 1))).clip(-99, 99)) ** 2
    return rng.uniform(0.3, 1, count) / bells.sum(axis=1) @ bells, places


def _lines(rng, u, count):
    mass, at = np.zeros(u.size), np.searchsorted(u, _places(rng, count))
    mass[at] = rng.uniform(0.3, 1, count)
    return mass, u[at]


def lines(rng, u):
    return _lines(rng, u, rng.integers(4, 13))


def few_lines(rng, u):
    return _lines(rng, u, rng.integers(1, 4))


def many_peaks(rng, u):
    return _bells(rng, u, rng.integers(6, 12), (0.008, 0.018))


def few_peaks(rng, u):
    return _bells(rng, u, rng.integers(1, 4), (0.02, 0.08))


def steps(rng, u):
    edges = _places(rng, 2 * rng.integers(1, 4)).reshape(-1, 2, 1)
    return rng.uniform(0.4, 1, len(edges)) @ ((edges[:, 0] < u) & (u < edges[:, 1])), edges.mean(axis=(1, 2))


def flat(rng, u):
    return 1.0 * ((rng.uniform(0.05, 0.3) < u) & (u < rng.uniform(0.7, 0.95))), np.array([0.5])


def lines_on_a_hump(rng, u):
    (sharp, at), (hump, top) = _lines(rng, u, rng.integers(2, 6)), _bells(rng, u, 1, (0.12, 0.25))
    return rng.uniform(0.3, 1.5) * sharp / sharp.sum() + hump / hump.sum(), np.r_[at, top]


def edge(rng, u):
    (bell, at), side = _bells(rng, u, 1, (0.03, 0.06)), rng.integers(2)
    tail = np.exp(-np.abs(u - side) / rng.uniform(0.03, 0.12))
    return bell + tail / tail.sum(), np.r_[at, side]


def sparse(rng, u):
    mass = rng.permutation(u.size) < rng.integers(3, 9)
    return mass * rng.uniform(0.2, 1, u.size), u[mass]


def dense(rng, u):
    return rng.gamma(1.5, size=u.size), u


# The shape, the kernel, the points, the bins, and whether the truth lies on the bins.
TUNING = {
    "lines, Gaussian blur": (lines, gaussian_blur, 300, 150, True),
    "lines between bins, decay": (few_lines, decay, 200, 100, False),
    "many peaks, Lorentzian blur": (many_peaks, lorentzian_blur, 250, 120, False),
    "steps, Gaussian blur": (steps, gaussian_blur, 200, 120, False),
    "steps, decay": (steps, decay, 150, 90, False),
    "lines between bins, thermal": (few_lines, thermal, 150, 90, False),
    "flat, decay": (flat, decay, 150, 80, False),
    "lines on a hump, Gaussian blur": (lines_on_a_hump, gaussian_blur, 240, 120, True),
    "edge, Abel": (edge, abel, 120, 80, False),
    "few peaks, dipolar": (few_peaks, dipolar, 200, 100, False),
    "sparse, random, 80 x 200": (sparse, random, 80, 200, True),
    "dense, spectra": (dense, spectra, 150, 25, True),
}
HELD_OUT = {
    "lines between bins, Lorentzian blur": (lines, lorentzian_blur, 300, 150, False),
    "lines, dipolar": (few_lines, dipolar, 250, 100, True),
    "many peaks, Abel": (many_peaks, abel, 150, 120, False),
    "many peaks, Gaussian blur, 60 x 150": (many_peaks, gaussian_blur, 60, 150, False),
    "steps, Abel, 50 x 100": (steps, abel, 50, 100, False),
    "steps, dipolar": (steps, dipolar, 200, 100, False),
    "few peaks, thermal": (few_peaks, thermal, 100, 100, False),
    "lines on a hump, Lorentzian blur": (lines_on_a_hump, lorentzian_blur, 240, 120, True),
    "edge, decay": (edge, decay, 150, 100, False),
    "flat, Lorentzian blur": (flat, lorentzian_blur, 200, 100, False),
    "sparse, spectra, 60 x 100": (sparse, spectra, 60, 100, True),
    "dense, random": (dense, random, 90, 60, True),
}
FAMILIES = TUNING | HELD_OUT


def problem(family, seed):
    shape, kernel, points, bins, on_bins = FAMILIES[family]
    rng, fine = np.random.default_rng([seed, points, bins]), 1 if on_bins else FINE
    u = (np.arange(bins * fine) + 0.5) / (bins * fine)
    (mass, summits), full = shape(rng, u), kernel(rng, u, points)
    clean = full @ mass / mass.sum()
    sigma = np.abs(clean).max() / np.exp(rng.uniform(np.log(50), np.log(1000)))
    truth = mass.reshape(bins, fine).sum(axis=1) / mass.sum()
    given = sigma if points < bins else None
    return Problem(
        full[:, fine // 2 :: fine].copy(),
        rng.normal(clean, sigma),
        truth,
        given,
        summits * bins - 0.5,
        shape not in (steps, flat, dense, edge, lines_on_a_hump),
    )


def peers(p):
    """Return the estimates of NNLS, and of Tikhonov's ridge by GCV and by the chi-square rule."""
    ridge = Tikhonov(p.matrix)
    plain = optimize.nnls(p.matrix, p.data, maxiter=100 * p.truth.size)[0]
    return plain, ridge.gcv(p.data), ridge.chi_square(p.data, p.sigma)
