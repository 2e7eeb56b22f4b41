"""A-optimal design: the rows whose measurement leaves the least expected squared error.

``rows`` is (candidates, rows of each, coefficients) in units of the noise. The coefficients have a N(0, 1)
prior, and ``importance`` is the error that a unit of each one's variance makes.
"""

import numpy as np

from ..compute.arrays import Array

SWEEPS = 5


def covariance_after(rows: Array) -> Array:
    """Return the posterior covariance of the prior's coefficients after these measurements."""
    size = rows.shape[-1]
    root = np.linalg.inv(np.linalg.qr(np.vstack([rows.reshape(-1, size), np.eye(size)]), mode="r"))
    return root @ root.T


def _best(rows: Array, importance: Array, chosen: list[int], allowed: Array) -> int:
    """Return the candidate that lowers the expected squared error most."""
    moves = (rows.reshape(-1, rows.shape[-1]) @ covariance_after(rows[chosen])).reshape(rows.shape)
    gains = np.where(allowed, (moves**2 @ importance / (1 + (moves * rows).sum(axis=-1))).sum(axis=-1), -1.0)
    gains[chosen] = -1.0
    return int(np.argmax(gains))


def best_rows(rows: Array, importance: Array, size: int, allowed: Array) -> Array:
    """Choose greedily, exchange while that helps, and return the choice with the most useful first."""
    chosen: list[int] = []
    for _ in range(size):
        chosen.append(_best(rows, importance, chosen, allowed))
    for _ in range(SWEEPS if size <= 64 else 0):
        before = list(chosen)
        for k in range(size):
            chosen[k] = _best(rows, importance, chosen[:k] + chosen[k + 1 :], allowed)
        if chosen == before:
            break
    ordered: list[int] = []
    for _ in range(size):
        ordered.append(_best(rows[chosen], importance, ordered, np.ones(size, bool)))
    return np.array(chosen)[ordered]
