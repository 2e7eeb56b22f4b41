"""Weighing the members of every family by their evidence."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import at_least, each, lowest, where
from ...compute.linalg import add_scaled, apply, dot, set_scaled, sum_of
from ...compute.sources import compiled, leaf
from ...tuned import MISFIT_SLACK
from .family import Family, Members
from .scaled import Scaled, in_noise_units

COUNTS = 0.01  # the weight within its family from which a member's misfit sets the standard


class Traits(NamedTuple):
    """Those of ``Family``, as arrays, and where each family's members start among all."""

    starts: Array
    within: Array
    temperature: Array
    head_start: Array
    decisive: Array


@leaf
def _share_out(evidence: Array, temperature: float, weights: Array) -> float:
    """Turn log evidence into weights that sum to 1, and return the highest."""
    best, total = -np.inf, 1e-300
    for k in range(evidence.size):
        best = max(best, evidence[k])
    for k in range(evidence.size):
        weights[k] = np.exp((evidence[k] - best) / temperature) if evidence[k] > -np.inf else 0.0
        total += weights[k]
    set_scaled(weights, 1.0 / total, weights)
    return best


@compiled
def _weigh(evidence: Array, misfit: Array, traits: Traits, weights: Array) -> None:
    families = traits.within.size
    leads, shares, claims, leader = np.empty(families), np.empty(families), np.empty(families), 0
    for f in range(families):
        own = weights[traits.starts[f] : traits.starts[f + 1]]
        leads[f] = (
            _share_out(evidence[traits.starts[f] : traits.starts[f + 1]], traits.within[f], own)
            + traits.head_start[f]
        )
        claims[f], leader = (
            own[int(traits.decisive[f])] if traits.decisive[f] >= 0 else 0.0,
            f if leads[f] > leads[leader] else leader,
        )
    _share_out(leads, traits.temperature[leader], shares)
    unclaimed, least = max(1.0 - sum_of(claims), 0.0), np.inf
    for m in each(weights.size):
        least = lowest(least, where(weights[m] > COUNTS, misfit[m], np.inf))
    for f in range(families):
        share = max(claims[f] + unclaimed * shares[f], 1e-200)
        for m in each(traits.starts[f], traits.starts[f + 1]):
            logarithm = np.log(weights[m] * share + 1e-300) - 0.5 * at_least(
                misfit[m] - least - MISFIT_SLACK, 0.0
            )
            weights[m] = where(weights[m] > 0.0, logarithm, -np.inf)
    _share_out(weights, 1.0, weights)


@entry
def _average_each(
    curves: Scaled, masses: Array, evidence: Array, traits: Traits, weights: Array, means: Array
) -> None:
    misfit = np.empty(evidence.shape[1])
    for k in paced(len(means)):
        means[k, :], weights[k, :] = 0.0 if curves.noise[k] > 0.0 else np.nan, 0.0
        if curves.noise[k] > 0.0:
            matrix, target = in_noise_units(curves, k)
            residual = np.empty(target.size)
            for m in range(misfit.size):
                if evidence[k, m] > -np.inf:
                    apply(matrix, masses[k, m], residual)
                    add_scaled(residual, -1.0, target)
                    misfit[m] = dot(residual, residual)
            _weigh(evidence[k], misfit, traits, weights[k])
            for m in range(misfit.size):
                if weights[k, m] > 0.0:
                    add_scaled(means[k], weights[k, m], masses[k, m])


class Average(NamedTuple):
    """The estimates of a stack, and all that went into them. ``weights`` runs over each family's members in turn."""

    masses: Array
    curves: Scaled
    families: Sequence[Family]
    members: list[Members]
    weights: Array


def average(curves: Scaled, families: Sequence[Family]) -> Average:
    """Fit the families from the last to the first, so that each can leave guesses for those before it."""
    members = [family.fit(curves) for family in families[::-1]][::-1]
    masses, evidence = (np.concatenate(arrays, axis=1) for arrays in list(zip(*members, strict=True))[:2])
    starts = np.array([0, *accumulate(found.evidence.shape[1] for found in members)])
    traits = Traits(
        starts, *np.array([[getattr(f, name) for f in families] for name in Traits._fields[1:]], float)
    )
    weights, means = np.empty(evidence.shape), np.empty(curves.spikes.shape)
    _average_each(curves, masses, evidence, traits, weights, means)
    return Average(means, curves, families, members, weights)
