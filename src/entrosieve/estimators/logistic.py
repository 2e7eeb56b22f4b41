"""The conditional maximum-entropy model: logistic regression on scores, with priors from their importance."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ..compute.arrays import Array
from ..tuned import HIGHER_SCORES, SPARSE_SHARE

FOLDS = 5
MOST_TERMS = 600
VARIANCES = 20.0, 400.0  # of the logits under the prior
ENOUGH_HELD_OUT = 1000


class Linear(NamedTuple):
    """``logits = scores[:, terms] @ coefficients + intercepts``."""

    terms: Array
    coefficients: Array
    intercepts: Array

    def logits(self, scores: Array) -> Array:
        return scores[:, self.terms] @ self.coefficients + self.intercepts


def _priors(sums: Array, counts: Array, degree: int) -> tuple[Array, Array]:
    """Return the most telling terms and their prior variances, from each class's sums of orthonormal scores."""
    squares = (
        np.square(sums) @ (1 / np.maximum(counts, 1)) - np.square(sums @ np.ones(counts.size)) / counts.sum()
    )
    evidence = (
        np.maximum(squares, 0).reshape(-1, degree) * np.r_[1, np.full(degree - 1, HIGHER_SCORES)]
    ).ravel()
    terms = np.argpartition(-evidence, min(MOST_TERMS, evidence.size) - 1)[:MOST_TERMS]
    terms = terms[np.argsort(-evidence[terms], kind="stable")]
    if evidence.size > MOST_TERMS:
        variances = evidence[terms] - evidence[terms[-1]] + 1e-9
        return terms, variances / variances.sum()
    # Among few features one may hold all the signal, so part of the prior follows the Bayes factors.
    alone = special.softmax(-0.5 * counts.sum() * np.log1p(-np.minimum(evidence[terms] / counts.sum(), 0.99)))
    return terms, (1 - SPARSE_SHARE) * (evidence[terms] + 1e-9) / (
        evidence + 1e-9
    ).sum() + SPARSE_SHARE * alone


def _regress(design: Array, members: Array, variances: tuple[float, ...]) -> list[tuple[Array, Array]]:
    """Return the coefficients and intercepts of multinomial ridge regression, for rising prior variances."""
    centre = design.mean(axis=0)
    centred = design - centre
    # In the design's principal axes the problem is as small as it can be, and nearly diagonal.
    if len(design) < design.shape[1]:
        strength, left = np.linalg.eigh(centred @ centred.T)
        axes = centred.T @ (left / np.sqrt(np.maximum(strength, 1e-12)))
    else:
        strength, axes = np.linalg.eigh(centred.T @ centred)
    kept = strength > 1e-9
    axes, rows = axes[:, kept], np.column_stack([centred @ axes[:, kept], np.ones(len(design))])
    weights, found = np.zeros((rows.shape[1], members.shape[1])), []
    for variance in variances:
        ridge = np.r_[np.full(kept.sum(), 1 / variance), 1e-2][:, None]
        scale = 1 / np.sqrt(0.02 * np.r_[strength[kept], len(design)][:, None] + ridge)

        def loss(flat: Array, ridge: Array = ridge, scale: Array = scale) -> tuple[float, Array]:
            w = flat.reshape(len(scale), -1) * scale
            logits = rows @ w
            logits -= logits.max(axis=1, keepdims=True)
            chances = np.exp(logits)
            totals = chances.sum(axis=1, keepdims=True)
            value = np.log(totals).sum() - np.vdot(members, logits) + 0.5 * np.vdot(ridge * w, w)
            return value, ((rows.T @ (chances / totals - members) + ridge * w) * scale).ravel()

        best = optimize.minimize(
            loss, (weights / scale).ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "gtol": 3e-3}
        )
        weights = best.x.reshape(weights.shape) * scale
        found.append((axes @ weights[:-1], weights[-1] - centre @ axes @ weights[:-1]))
    return found


def fit_logistic(scores: Array, labels: Array, classes: int, degree: int, testable: Array) -> Linear:
    """Fit, with the prior's strength and the logits' temperature set by cross-validation on the ``testable`` rows.

    Terms are chosen anew inside each fold, so that noise cannot look like signal.
    """
    members = np.eye(classes)[labels]
    sums, counts = scores.T @ members, members.sum(axis=0)

    def fit(out: Array, variances: tuple[float, ...]) -> list[Linear]:
        terms, prior = _priors(
            sums - scores.T @ (members * out[:, None]), counts - members[out].sum(axis=0), degree
        )
        fits = _regress(scores[:, terms][~out] * np.sqrt(prior), members[~out], variances)
        return [
            Linear(terms, coefficients * np.sqrt(prior)[:, None], intercepts)
            for coefficients, intercepts in fits
        ]

    fold = np.empty(labels.size, int)
    fold[np.lexsort((np.random.default_rng(0).random(labels.size), labels))] = np.arange(labels.size) % FOLDS
    fold[~testable | (counts[labels] < 2)] = -1
    held, tested = np.zeros((len(VARIANCES), *members.shape)), np.zeros(labels.size, bool)
    for k in range(FOLDS):
        if (out := fold == k).any() and tested.sum() < ENOUGH_HELD_OUT:
            held[:, out], tested = [model.logits(scores)[out] for model in fit(out, VARIANCES)], tested | out

    # Softened labels, as in Platt's scaling, keep a small sample without errors from claiming certainty.
    softness = 1 / (tested.sum() + classes)
    wanted, base = members[tested] * (1 - softness) + softness / classes, np.log(counts / counts.sum())
    gains = np.r_[0, np.geomspace(0.05, 4, 40)]
    logits = base + gains[:, None, None, None] * (held[:, tested] - base)
    losses = (
        -(wanted * special.log_softmax(logits, axis=-1)).sum(axis=(-1, -2))
        + 0.5 * np.log(gains + 0.3)[:, None] ** 2
    )
    gain, choice = np.unravel_index(np.argmin(losses), losses.shape)
    model = fit(np.zeros(labels.size, bool), VARIANCES[: choice + 1])[-1]
    return Linear(
        model.terms, gains[gain] * model.coefficients, base + gains[gain] * (model.intercepts - base)
    )
