"""A-optimal design: the rows whose measurement leaves the least expected squared error.

``rows`` is (candidates, rows of each, coefficients) in units of the noise. The coefficients have a N(0, 1)
prior, and ``importance`` is the error that a unit of each one's variance makes. ``correlation`` is
that of the candidates' noise, if any.
"""

from typing import Any

import numpy as np

from ...compute.arrays import Array

SWEEPS = 5


def covariance_after(rows: Array, chosen: Any, correlation: Array | None = None) -> Array:
    """Return the posterior covariance of the prior's coefficients after measuring the chosen candidates."""
    size, measured = rows.shape[-1], rows[chosen]
    if correlation is not None and len(measured):
        lower = np.linalg.cholesky(correlation[np.ix_(chosen, chosen)])
        measured = np.linalg.solve(lower, measured.reshape(len(measured), -1))
    root = np.linalg.inv(np.linalg.qr(np.vstack([measured.reshape(-1, size), np.eye(size)]), mode="r"))
    return root @ root.T


def _best(
    rows: Array, importance: Array, chosen: list[int], allowed: Array, correlation: Array | None
) -> int:
    """Return the candidate that lowers the expected squared error most."""
    covariance = covariance_after(rows, chosen, correlation)
    if (
        correlation is not None and chosen
    ):  # a candidate brings only what the chosen ones' noise does not foretell
        shares = np.linalg.solve(correlation[np.ix_(chosen, chosen)], correlation[chosen]).T
        left = np.maximum(1 - (shares * correlation[:, chosen]).sum(axis=1), 1e-12)
        rows = (rows - np.tensordot(shares, rows[chosen], 1)) / np.sqrt(left)[:, None, None]
    moves = (rows.reshape(-1, rows.shape[-1]) @ covariance).reshape(rows.shape)
    gains = np.where(allowed, (moves**2 @ importance / (1 + (moves * rows).sum(axis=-1))).sum(axis=-1), -1.0)
    gains[chosen] = -1.0
    return int(np.argmax(gains))


def best_rows(
    rows: Array, importance: Array, size: int, allowed: Array, correlation: Array | None = None
) -> Array:
    """Choose greedily, exchange while that helps, and return the choice with the most useful first."""
    chosen: list[int] = []
    for _ in range(size):
        chosen.append(_best(rows, importance, chosen, allowed, correlation))
    for _ in range(SWEEPS if size <= 64 else 0):
        before = list(chosen)
        for k in range(size):
            chosen[k] = _best(rows, importance, chosen[:k] + chosen[k + 1 :], allowed, correlation)
        if chosen == before:
            break
    ordered: list[int] = []
    among = None if correlation is None else correlation[np.ix_(chosen, chosen)]
    for _ in range(size):
        ordered.append(_best(rows[chosen], importance, ordered, np.ones(size, bool), among))
    return np.array(chosen)[ordered]
