"""How much each row counts, and in which fold it is held out. A row of weight 3 is the same as three copies."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array

FOLDS = 5
SPARSEST = 20  # possible rows for each one seen, up to which copies arise by chance


class Folds(NamedTuple):
    """``rows`` lists one of each set of copies, in an order that the input's order does not change."""

    rows: Array
    weights: Array
    held: Array  # (folds, rows): the weight that each holds out


def as_counts(weights: Array) -> Array:
    """Undo the scale of counts that were scaled. Other fractions give the average row one sample's worth."""
    if not (weights % 1).any():
        return weights
    ratios = weights / weights[weights > 0].min()
    return (
        ratios.round()
        if np.allclose(ratios, ratios.round(), 0, 1e-6)
        else weights / weights[weights > 0].mean()
    )


def folds_for(terms: Array, levels: Array, labels: Array, weights: Array, groups: Array | None) -> Folds:
    """``levels`` counts each column's distinct values.

    Copies stay in one fold, or each would vouch for the other. But where few rows are possible at all, copies
    are separate samples, and are dealt out as such.
    """
    keys = terms @ np.random.default_rng(0).normal(size=(terms.shape[1], 2)) / np.sqrt(terms.shape[1])
    order = np.lexsort((keys[:, 0], labels))
    is_new = np.r_[
        True, (np.abs(np.diff(keys[order], axis=0)) > 1e-9).any(axis=1) | (np.diff(labels[order]) != 0)
    ]
    rows, weights = order[is_new], np.add.reduceat(weights[order], np.flatnonzero(is_new))
    folds = np.arange(FOLDS)[:, None]
    are_samples = np.log(np.maximum(levels, 1)).sum() < np.log(SPARSEST * rows.size)
    if are_samples and groups is None:
        copies = np.ceil(weights - 1e-9).clip(1)
        dealt = (np.r_[0, copies.cumsum()] + folds) // FOLDS
        return Folds(rows, weights, weights * (np.diff(dealt) / copies))
    place = np.arange(rows.size)
    if groups is not None:
        _, first, own = np.unique(groups[rows], return_index=True, return_inverse=True)
        place = np.argsort(np.argsort(first))[own]
    weights = weights / np.median(weights)
    return Folds(rows, weights, weights * (place % FOLDS == folds))
