"""Features that add to one another: Theorem 1 of the 2001 paper, on the scores of the 2012 paper.

Each step takes the feature whose terms, made orthogonal to those chosen, most reduce what is left of the target.
"""

import numpy as np
from scipy import special

from ..compute.arrays import Array
from ..compute.orthogonal import orthonormal_rows

FAINT = 0.02  # of a term's variance: a remainder this small counts half, as it is mostly a copy's noise
CHANCE = 0.25  # that a step goes by noise, at which the choice ends or falls back on the ranking


def least_redundant(
    terms: Array, features: Array, orders: Array, targets: Array, size: int | None
) -> list[int]:
    """Choose from (samples, terms) for (targets, samples). Without a ``size``, stop when nothing adds."""
    samples, count = len(terms), int(features.max()) + 1
    centred = targets - targets.mean(axis=1, keepdims=True)
    left = orthonormal_rows(centred[None])[0]
    left = left[left.any(axis=1)]
    norms, sums = np.vecdot(terms.T, terms.T), left @ terms
    alone, basis = np.square(sums).sum(axis=0) / samples, np.empty((0, samples))
    needed = special.chdtri(len(left), CHANCE / (np.count_nonzero(norms) or 1))
    chosen, is_informed = list[int](), True
    while len(chosen) < min(count if size is None else size, count):
        variance = float(np.square(left).mean()) * samples / (samples - len(basis)) + 1e-12
        forms = np.square(sums).sum(axis=0) / (norms + FAINT * samples) / variance
        gains = np.maximum(forms - len(left) * (1 + (orders > 0)), 0)
        is_open = ~np.isin(features, chosen)
        is_informed = is_informed and forms[is_open].max() > needed
        if not is_informed and size is None and chosen:
            break
        worth = np.bincount(features, gains if is_informed else alone * np.maximum(norms / samples, 0) ** 2)
        worth[chosen] = -1
        chosen.append(best := int(np.argmax(worth.round(9))))
        for term in np.flatnonzero(
            (features == best) & ((gains > 0) | (orders <= 0) | (len(basis) < samples / 20))
        ):
            unit = terms[:, term] - (basis @ terms[:, term]) @ basis
            if unit @ unit > 1e-6 * samples and len(basis) < samples / 2:
                unit /= np.linalg.norm(unit)
                along, taken = unit @ terms, left @ unit
                norms, sums, left = (
                    norms - along**2,
                    sums - np.outer(taken, along),
                    left - np.outer(taken, unit),
                )
                basis = np.vstack([basis, unit])
    return chosen
