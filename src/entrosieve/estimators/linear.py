"""Logits that are linear in terms and in products of two terms."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array


class Linear(NamedTuple):
    """``logits = terms[:, singles] @ weights + products @ pair_weights + intercepts``."""

    singles: Array
    weights: Array
    intercepts: Array
    pairs: Array  # (pairs, 2) of terms
    centres: Array  # that are taken from each before they are multiplied
    pair_weights: Array

    @classmethod
    def additive(cls, singles: Array, weights: Array, intercepts: Array) -> "Linear":
        return cls(singles, weights, intercepts, np.empty((0, 2), int), np.empty((0, 2)), weights[:0])

    def products(self, terms: Array) -> Array:
        return (terms[:, self.pairs[:, 0]] - self.centres[:, 0]) * (
            terms[:, self.pairs[:, 1]] - self.centres[:, 1]
        )

    def logits(self, terms: Array) -> Array:
        return (
            terms[:, self.singles] @ self.weights + self.products(terms) @ self.pair_weights + self.intercepts
        )


def blended(models: list[Linear], shares: Array, offset: Array) -> Linear:
    """Return the model whose logits are a weighted sum of these models', plus an offset."""
    kept = [(model, share) for model, share in zip(models, shares, strict=False) if share] or [
        (models[0], 0.0)
    ]
    singles, place = np.unique(np.concatenate([model.singles for model, _ in kept]), return_inverse=True)
    weights = np.zeros((singles.size, offset.size))
    np.add.at(weights, place, np.vstack([share * model.weights for model, share in kept]))
    return Linear(
        singles,
        weights,
        offset + sum(share * model.intercepts for model, share in kept),
        np.vstack([model.pairs for model, _ in kept]),
        np.vstack([model.centres for model, _ in kept]),
        np.vstack([share * model.pair_weights for model, share in kept]),
    )


def cross_entropy(logits: Array, members: Array, totals: Array) -> tuple[float, Array]:
    """Return the loss of weighted rows and its gradient in the logits, which are overwritten. All are (classes, rows)."""
    logits -= logits.max(axis=0)
    chances = np.exp(logits)
    sums = chances.sum(axis=0)
    return totals @ np.log(sums) - np.vdot(members, logits), chances * (totals / sums) - members
