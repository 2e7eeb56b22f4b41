"""Draws of the distribution from every reading, family and member that the data leave in question."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...tuned import DOUBT, WIDENING
from ..problem.grid_error import alike
from .averaging import NONE, odds_of
from .normals import Normals
from .readings import Reading
from .scaled import Scaled

DRAWS, MAP_DRAWS = 400, 100
SHARP = 0.25  # of a line's height: the most that lies two bins away


class Draws(NamedTuple):
    """Masses as the families drew them and with their fine detail, and the first row that each draw fitted."""

    masses: Array
    detailed: Array
    first: Array


def _binned(curves: Scaled, draws: Array) -> Array:
    """Move the sharp lines of most draws wholly into their nearest bins, where they may well lie.

    A fit must share a line among neighbours to place it between them.
    """
    masses, chosen = draws.reshape(-1, *curves.shape).copy(), np.arange(len(draws)) % 4 > 0
    for side, like in enumerate(alike(curves.matrix, curves.shape) if curves.ordered else ()):
        mass = np.moveaxis(masses, side + 1, -1)
        padded = np.pad(mass, [(0, 0)] * (mass.ndim - 1) + [(2, 2)])
        far_left, left, _, right, far_right = (padded[..., k : k + mass.shape[-1]] for k in range(5))
        is_line = (mass > left) & (mass >= right) & (np.maximum(far_left, far_right) < SHARP * mass)
        is_line = (is_line.T & chosen).T
        up = like * is_line[..., 1:] * np.maximum(left - far_left, 0)[..., 1:]
        down = like * is_line[..., :-1] * np.maximum(right - far_right, 0)[..., :-1]
        mass[..., 1:] += up - down
        mass[..., :-1] -= up - down
    return masses.reshape(draws.shape)


def posterior_draws(readings: list[Reading], rng: np.random.Generator) -> Draws:
    """Return draws of the first curve's masses."""
    lead, freedom = np.max([reading.evidence for reading in readings], axis=0), readings[0].surveys.freedom[0]
    sources = [
        (reading, family, members)
        for reading in readings
        for family, members in zip(reading.average.families, reading.average.members, strict=True)
    ]
    odds = []
    for reading, _, members in sources:
        best = np.fmax.reduce(members.evidence, axis=1, initial=NONE)
        lag = np.minimum(lead - reading.evidence + reading.average.evidence - best, 100)
        odds.append(odds_of(members.evidence, best)[0] * np.exp(-((lag / DOUBT) ** 2)))
    count = DRAWS if len(readings[0].average.curves.shape) == 1 else MAP_DRAWS
    shares = np.concatenate(odds).cumsum()
    counts = iter(np.diff(np.round(shares / shares[-1] * count).astype(int), prepend=0))
    parts = []
    for (reading, family, members), own in zip(sources, odds, strict=True):
        curves, masses = reading.average.curves, []
        for member in range(own.size):
            if size := next(counts):
                # An estimated noise is uncertain too.
                doubt = np.sqrt(freedom / rng.chisquare(freedom, size)) if freedom else np.ones(size)
                masses.append(family.draw(curves, members, member, Normals(rng, WIDENING * doubt)))
        if masses:
            drawn = np.concatenate(masses)
            kept = np.maximum(drawn, 0)
            kept *= (drawn.sum(axis=1).clip(0) / kept.sum(axis=1).clip(1e-150))[:, None]
            detailed = _binned(curves, family.detailed(curves, drawn, rng))
            parts.append((kept, detailed, np.full(len(drawn), curves.first[0])))
    return Draws(*map(np.concatenate, zip(*parts, strict=True)))
