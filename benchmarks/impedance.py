"""Impedance, on closed-form circuits."""

import warnings
from contextlib import suppress
from functools import cache

import numpy as np

import entrosieve as es

from .harness import clock, duration, table
from .instruments import FREQUENCIES, arc, measured

S = 2j * np.pi * FREQUENCIES
DRAWS = 60
# The impedance, its arcs' resistances in the order of their time constants, and the constant noise.
CIRCUITS = {
    "inductive loop": (
        0.02 + arc(0.1, 2e-3, 0.9) + arc(0.05, 0.05, 0.9) + arc(-0.03, 2),
        (0.1, 0.05, -0.03),
        0,
    ),
    "lossy cable": (
        0.05 + 1 / (1 / 0.5 + 1 / (1e-6 * S)) + arc(0.1, 1e-4, 0.9) + arc(0.15, 2e-3, 0.9),
        (0.1, 0.15),
        0,
    ),
    "blocking electrode": (20 + arc(200, 1e-4, 0.9) + 1 / (2e-5 * S**0.8), (200,), 0),
    "ideal elements": (10 + arc(50, 1e-3) + arc(200, 0.2), (50, 200), 0),
    "no series resistance": (arc(100, 0.01) + arc(100, 0.6), (100, 100), 0.2),
    "a loop between two arcs": (
        5 + arc(40, 1e-4, 0.9) + arc(-10, 1e-2, 0.9) + arc(30, 1),
        (40, -10, 30),
        0,
    ),
    "a battery with cable and diffusion": (
        0.03
        + 1 / (1 / 0.2 + 1 / (5e-7 * S))
        + arc(0.01, 3e-4, 0.85)
        + arc(0.02, 2e-2, 0.85)
        + 0.004 / S**0.5,
        (0.01, 0.02),
        0,
    ),
    "a solid electrolyte": (
        arc(3e3, 1e-5, 0.95) + arc(5e3, 4e-4, 0.85) + 1 / (3e-6 * S**0.9),
        (3e3, 5e3),
        1,
    ),
    "a fuel cell with loop and cable (not tuned on)": (
        0.06
        + 1 / (1 / 2 + 1 / (2e-6 * S))
        + arc(0.05, 5e-4, 0.95)
        + arc(0.3, 0.03, 0.95)
        + arc(-0.08, 3, 0.95),
        (0.05, 0.3, -0.08),
        0,
    ),
    "a coating (not tuned on)": (
        100 + arc(2e4, 3e-5, 0.95) + arc(1e5, 0.02, 0.9) + 1 / (1e-4 * S**0.7),
        (2e4, 1e5),
        0,
    ),
    "a supercapacitor (not tuned on)": (
        0.5 + 2e-7 * S + arc(1.5, 2e-3, 0.85) + 1 / (0.2 * S**0.96),
        (1.5,),
        0,
    ),
}
# Each is a function of i w, which gives the distribution too.
SHAPES = {
    "ZARC": lambda s: 50 / (1 + (0.01 * s) ** 0.8),
    "two ZARCs": lambda s: 50 / (1 + (1e-3 * s) ** 0.7) + 50 / (1 + (0.05 * s) ** 0.7),
    "Havriliak-Negami": lambda s: 50 / (1 + (0.1 * s) ** 0.8) ** 0.6,
    "Gerischer": lambda s: 50 / (1 + 0.1 * s) ** 0.5,
    "flat": lambda s: 50 / np.log(1e3) * (np.log(1 + 1 / (1e-3 * s)) - np.log(1 + 1 / s)),
}
CELL = 10 + arc(50, 1e-3, 0.85), arc(100, 0.1, 0.85)


def spectra(clean, floor=0.0, share=0.002, draws=DRAWS):
    rng = np.random.default_rng(0)
    return [measured(rng, clean, share * (floor != 0.2), floor) for _ in range(draws)]


def is_invalid(fit):
    return any("Kramers" in warning for warning in fit.warnings)


def circuit_row(name):
    clean, arcs, floor = CIRCUITS[name]
    kernel = es.kernels.drt(FREQUENCIES)
    fits, times = zip(*(clock(lambda z=z: es.invert(kernel, z)) for z in spectra(clean, floor)), strict=True)
    areas = [fit.peaks().query("share > 0.03").area.to_numpy() for fit in fits]
    found = [own.size == len(arcs) and np.allclose(own, arcs, rtol=0.2, atol=0) for own in areas]
    shares = (
        np.mean(found),
        np.mean([is_invalid(fit) for fit in fits]),
        np.mean([bool(fit.warnings) for fit in fits]),
    )
    return name, *(f"{share:.0%}" for share in shares), duration(np.median(times))


def binned(shape, grid):
    """Return the resistance in each bin, from the jump of the impedance across the negative axis."""
    step = np.log(grid[1] / grid[0])
    times = grid[:, None] * np.exp(step * ((np.arange(400) + 0.5) / 400 - 0.5))
    return step * np.abs(shape(np.exp(1j * (np.pi - 1e-6)) / times).imag).mean(axis=1) / np.pi


def shape_row(name):
    kernel = es.kernels.drt(FREQUENCIES)
    truth, errors = binned(SHAPES[name], kernel.grid), []
    for share in 0.001, 0.01:
        fits = [es.invert(kernel, z) for z in spectra(10 + SHAPES[name](S), share=share, draws=30)]
        errors.append(np.mean([np.abs(fit.distribution - truth).sum() / truth.sum() / 2 for fit in fits]))
    return name, *errors


@cache
def peer_misfits(drift):
    import pyimpspec

    found = []
    for z in drifting(drift):
        with warnings.catch_warnings(action="ignore"), suppress(pyimpspec.exceptions.KramersKronigError):
            found.append(
                pyimpspec.perform_kramers_kronig_test(
                    pyimpspec.DataSet(FREQUENCIES, z), admittance=False, num_procs=1
                ).pseudo_chisqr
            )
    return found


def drifting(drift):
    """The slow arc's resistance grows by this share over a sweep of three cycles a point and a second between."""
    elapsed = np.cumsum(1 + 3 / FREQUENCIES)
    return spectra(CELL[0] + CELL[1] * (1 + drift * elapsed / elapsed[-1]), draws=40)


def drift_row(drift):
    ours = np.mean([is_invalid(es.invert(es.kernels.drt(FREQUENCIES), z)) for z in drifting(drift)])
    theirs = np.mean(np.array(peer_misfits(drift)) > np.quantile(peer_misfits(0), 0.95))
    return f"{drift:.0%}", f"{ours:.0%}", f"{theirs:.0%}"


if __name__ == "__main__":
    table(
        "Circuits",
        f"{DRAWS} spectra of each, from 100 kHz to 10 mHz, with 0.2% of noise or a constant one. Arcs are found if the peaks of over 3% "
        "are the true ones, each within 20% in resistance.",
        ("Circuit", "Arcs found", "Called invalid", "Any warning", "Time"),
        map(circuit_row, CIRCUITS),
    )
    table(
        "Distributions of relaxation times",
        "Mean total-variation error on 30 spectra, at two levels of noise.",
        ("Distribution", "0.1%", "1%"),
        map(shape_row, SHAPES),
    )
    table(
        "A drifting cell",
        "How often 40 sweeps are said to break Kramers-Kronig, when an arc's resistance grows during each. pyimpspec is told to test the impedance. It gives no verdict, so "
        "its pseudo chi-square is cut where it passes 95% of the steady sweeps, which a user could not know.",
        ("Drift", "entrosieve", "pyimpspec"),
        map(drift_row, (0, 0.02, 0.05, 0.1)),
    )
