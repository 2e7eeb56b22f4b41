"""Bayesian A-optimal design: how often to measure each candidate, to leave the least expected squared error.

With coefficients that are N(0, 1) beforehand, and n_i measurements of the row r_i in units of its noise,

    C = (I + sum_i n_i r_i r_i')^-1,    loss = trace(G' C G),

where each column of G is a quantity's gradient. k more measurements of r lower the loss by
k |G' C r|^2 / (1 + k r' C r). A design is the array of the n_i.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array

SWEEPS = 6
MOST_EXCHANGED = 64  # points, beyond which the greedy choice stands
MANY = 2000  # candidates, beyond which those alike are searched as one
ALIKE = 0.01  # of the largest row
UNSEEN = 1e-3  # a signal-to-noise ratio
LOTS = 16  # in which the budget is first handed out
POINT_PRICE = 0.002  # of the loss, for one more distinct point, lest repeats spread over neighbours
ROUNDING = 1 + 1e-12  # lets a budget pay for costs that sum to it


class Criterion(NamedTuple):
    rows: Array  # (candidates, rows of each, coefficients)
    aims: Array  # G
    correlation: Array | None = None  # of the candidates' noise

    def whitened(self, chosen: Array) -> Array:
        """Return the rows of some candidates, with independent noise."""
        rows = self.rows[chosen]
        if self.correlation is None or not chosen.size:
            return rows
        lower = np.linalg.cholesky(self.correlation[np.ix_(chosen, chosen)])
        return np.linalg.solve(lower, rows.reshape(chosen.size, -1)).reshape(rows.shape)

    def root(self, design: Array) -> Array:
        """Return a square root of C, which keeps the digits that C itself would lose at low noise."""
        chosen, size = np.flatnonzero(design), self.rows.shape[-1]
        measured = self.whitened(chosen) * np.sqrt(design[chosen])[:, None, None]
        measured = measured.reshape(-1, size)
        if 2 * len(measured) > size:
            return np.linalg.inv(np.linalg.qr(np.vstack([measured, np.eye(size)]), mode="r"))
        directions, strength, _ = np.linalg.svd(measured.T, full_matrices=False)  # quicker for a few rows
        return np.eye(size) - (directions * (1 - 1 / np.hypot(1, strength))) @ directions.T

    def variances(self, design: Array) -> Array:
        return np.square(self.root(design).T @ self.aims).sum(axis=0)

    def loss(self, design: Array) -> float:
        return float(self.variances(design).sum())

    def gains(self, design: Array, more: Array) -> tuple[Array, float]:
        """Return what ``more`` measurements of each candidate would take off the loss, and that loss."""
        rows, chosen, root = self.rows, np.flatnonzero(design), self.root(design)
        if self.correlation is not None and chosen.size:
            # A candidate brings only what the chosen ones' noise does not foretell.
            shares = np.linalg.solve(self.correlation[np.ix_(chosen, chosen)], self.correlation[chosen]).T
            left = np.maximum(1 - (shares * self.correlation[:, chosen]).sum(axis=1), 1e-12)
            rows = (rows - np.tensordot(shares, rows[chosen], 1)) / np.sqrt(left)[:, None, None]
        seen, aims = rows.reshape(-1, rows.shape[-1]) @ root, root.T @ self.aims
        useful, whole = (np.einsum("ij,ij->i", x, x).reshape(len(rows), -1) for x in (seen @ aims, seen))
        return (more[:, None] * useful / (1 + more[:, None] * whole)).sum(axis=1), float(np.sum(aims**2))


class Limits(NamedTuple):
    allowed: Array
    size: int  # the most distinct points
    cost: Array
    budget: float
    repeats: bool = False


def filled(criterion: Criterion, limits: Limits, design: Array, lots: int = LOTS) -> Array:
    """Spend what a design leaves of the budget, each lot where it gains most for its price."""
    design, cost = design.copy(), limits.cost
    lot = (limits.budget * ROUNDING - design @ cost) / lots
    while True:
        left, is_new = limits.budget * ROUNDING - design @ cost, design == 0
        places = limits.size - np.count_nonzero(design)
        is_open = limits.allowed & (cost <= left) & np.where(is_new, places > 0, limits.repeats)
        if not is_open.any():
            return design
        more = np.maximum(min(lot, left) // cost, 1) if limits.repeats else np.ones(cost.size)
        gains, loss = criterion.gains(design, more)
        if limits.repeats:
            worth = (gains - POINT_PRICE * (loss - gains) * is_new) / (more * cost if lots > 1 else 1)
        else:  # the price is in time or in places, whichever runs out first
            worth = gains / np.maximum(cost / left, 1 / places)
        best = np.argmax(np.where(is_open, worth, -np.inf))
        design[best] += more[best]


def _thinned(design: Array, limits: Limits) -> Iterator[Array]:
    """Yield the design with some measurements taken back. It may be changed in place meanwhile."""
    for point in np.flatnonzero(design):
        for count in np.unique(np.ceil(design[point] / np.array([1, 3, 10, 50])))[::-1]:
            if count <= design[point]:
                yield design - count * (np.arange(design.size) == point)
    if np.ptp(limits.cost) > 0:  # a dear point may need the time of several cheap ones
        yield design // 2
        for count in range(2, min(int(np.count_nonzero(design)), 8) + 1):
            cheapest = np.argsort(np.where(design > 0, limits.cost, np.inf))[:count]
            yield design * np.isin(np.arange(design.size), cheapest, invert=True)


def exchanged(criterion: Criterion, limits: Limits, design: Array) -> Array:
    """Move measurements elsewhere while that helps."""

    def score(design: Array) -> float:
        return criterion.loss(design) * (1 + POINT_PRICE * limits.repeats) ** np.count_nonzero(design)

    design, least = design.copy(), score(design)
    for _ in range(SWEEPS if np.count_nonzero(design) <= MOST_EXCHANGED else 0):
        before = least
        for rest in _thinned(design, limits):
            trial = filled(criterion, limits, rest, 1)
            if (trial != design).any() and (found := score(trial)) < least:
                design[:], least = trial, found
        if least > (1 - 1e-4) * before:
            break
    return design


def _unlike(criterion: Criterion, limits: Limits) -> Array:
    """Return the candidates to search: of very many, one from each run that has all but the same rows and cost."""
    kept = np.flatnonzero(limits.allowed)
    if kept.size <= MANY or criterion.correlation is not None:
        return np.arange(limits.cost.size)
    rows = criterion.rows[kept].reshape(kept.size, -1)
    steps = np.linalg.norm(np.diff(rows, axis=0), axis=1) / (np.linalg.norm(rows, axis=1).max() or 1.0)
    runs = np.cumsum(steps + np.abs(np.diff(np.log(limits.cost[kept])))) // ALIKE
    few = kept[np.r_[True, np.diff(runs[:-1], prepend=0) > 0, True]]
    return few if limits.repeats or few.size >= 10 * limits.size else kept


def _condensed(criterion: Criterion, most: float) -> Criterion:
    """Drop the directions that ``most`` measurements cannot show. One unseen coefficient holds their loss."""
    rows, aims = criterion.rows, criterion.aims
    if criterion.correlation is not None:
        return criterion
    triangle = np.linalg.qr(rows.reshape(-1, len(aims)), mode="r")
    _, strength, directions = np.linalg.svd(triangle, full_matrices=False)
    directions = directions[strength * np.sqrt(most) > UNSEEN]
    seen = directions @ aims
    unseen = np.linalg.norm(aims - directions.T @ seen)
    aims = np.pad(np.linalg.qr(seen.T, mode="r").T, (0, 1))
    aims[-1, -1] = unseen
    return Criterion(rows @ np.pad(directions.T, ((0, 0), (0, 1))), aims)


def best_design(criterion: Criterion, limits: Limits, *, rough: bool = False) -> Array:
    """Fill the budget greedily and then, unless a ``rough`` design will do, exchange."""
    kept, design = _unlike(criterion, limits), np.zeros(limits.cost.size)
    limits = limits._replace(allowed=limits.allowed[kept], cost=limits.cost[kept])
    most = limits.budget / limits.cost.min() if limits.repeats else 1
    criterion = _condensed(criterion._replace(rows=criterion.rows[kept]), most)
    first = filled(criterion, limits, design[kept])
    design[kept] = first if rough else exchanged(criterion, limits, first)
    return design


def in_order(criterion: Criterion, design: Array) -> tuple[Array, Array]:
    """Return a design's points with the most useful first, and the loss after each with its repeats."""
    chosen = np.flatnonzero(design)
    among = None if criterion.correlation is None else criterion.correlation[np.ix_(chosen, chosen)]
    own, done = Criterion(criterion.rows[chosen], criterion.aims, among), np.zeros(chosen.size)
    order, losses = [], []
    for _ in chosen:
        gains, loss = own.gains(done, design[chosen])
        best = np.argmax(np.where(done > 0, -1.0, gains))
        done[best] = design[chosen[best]]
        order.append(chosen[best])
        losses.append(loss)
    return np.array(order), np.r_[losses[1:], own.loss(done)]


def best_rows(criterion: Criterion, size: int, allowed: Array) -> Array:
    """Return the best distinct candidates at equal cost, the most useful first."""
    return in_order(criterion, best_design(criterion, Limits(allowed, size, np.ones(allowed.size), size)))[0]
