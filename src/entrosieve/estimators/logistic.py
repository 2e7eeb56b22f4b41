"""The conditional maximum-entropy model: logistic regression on scores, with priors from their importance."""

import numpy as np
from scipy import optimize, special

from .. import tuned
from ..compute.arrays import Array
from .folds import Folds
from .linear import Linear, blended, cross_entropy
from .relevance import relevant_models

MOST_TERMS, MOST_RELEVANT = 600, 300
VARIANCES = 20.0, 400.0  # of the logits under the prior
ENOUGH_HELD_OUT = 1500
LEAST_ROWS = 50  # for priors that the data set; there must also be more rows than features
# What cross-validation chooses from: shares of the two dense models, the relevant one, and that with products.
BLENDS = np.array(
    [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0.5, 0.5, 0], [0.1, 0, 0.9, 0], [0, 0.5, 0, 0.5], [0.1, 0, 0, 0.9]]
)


def _evidence(sums: Array, counts: Array, orders: Array) -> Array:
    """Return each term's chi-square, from each class's sums of it."""
    squares = (
        np.square(sums) @ (1 / np.maximum(counts, 1e-9))
        - np.square(sums @ np.ones(counts.size)) / counts.sum()
    )
    return np.maximum(squares, 0) * np.where(orders > 0, tuned.HIGHER_SCORES, 1)


def _priors(evidence: Array, size: float) -> tuple[Array, Array]:
    """Return the most telling terms and their prior variances."""
    terms = np.argpartition(-evidence, min(MOST_TERMS, evidence.size) - 1)[:MOST_TERMS]
    terms = terms[np.argsort(-evidence[terms], kind="stable")]
    if evidence.size > MOST_TERMS:
        variances = evidence[terms] - evidence[terms[-1]] + 1e-9
        return terms, variances / variances.sum()
    # Among few features one may hold all the signal, so part of the prior follows the Bayes factors.
    alone = special.softmax(-0.5 * size * np.log1p(-np.minimum(evidence[terms] / size, 0.99)))
    shared = (evidence[terms] + 1e-9) / (evidence + 1e-9).sum()
    return terms, (1 - tuned.SPARSE_SHARE) * shared + tuned.SPARSE_SHARE * alone


def _regress(design: Array, members: Array, variances: tuple[float, ...]) -> list[tuple[Array, Array]]:
    """Return the coefficients and intercepts of multinomial ridge regression, for rising prior variances."""
    totals, members = members.sum(axis=1), np.ascontiguousarray(members.T)
    centre = totals @ design / totals.sum()
    centred = design - centre
    scaled = centred * np.sqrt(totals)[:, None]
    # In the design's principal axes the problem is as small as it can be, and nearly diagonal.
    if len(design) < design.shape[1]:
        strength, left = np.linalg.eigh(scaled @ scaled.T)
        axes = scaled.T @ (left / np.sqrt(np.maximum(strength, 1e-12)))
    else:
        strength, axes = np.linalg.eigh(scaled.T @ scaled)
    kept = strength > 1e-9
    axes, rows = axes[:, kept], np.vstack([axes[:, kept].T @ centred.T, np.ones(len(design))])
    weights, found = np.zeros((len(members), len(rows))), []
    for variance in variances:
        ridge = np.r_[np.full(kept.sum(), 1 / variance), 1e-2]
        scale = 1 / np.sqrt(0.02 * np.r_[strength[kept], totals.sum()] + ridge)

        def loss(flat: Array, ridge: Array = ridge, scale: Array = scale) -> tuple[float, Array]:
            w = flat.reshape(-1, scale.size) * scale
            value, slope = cross_entropy(w @ rows, members, totals)
            return value + 0.5 * np.vdot(ridge * w, w), ((slope @ rows.T + ridge * w) * scale).ravel()

        best = optimize.minimize(
            loss, (weights / scale).ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "gtol": 3e-3}
        )
        weights = best.x.reshape(weights.shape) * scale
        found.append((axes @ weights.T[:-1], weights.T[-1] - centre @ axes @ weights.T[:-1]))
    return found


def _choice(held: Array, members: Array, base: Array) -> tuple[Array, float]:
    """Return the blend of (models, rows, classes) of held-out logits that does best, and its gain."""
    blends = BLENDS[~BLENDS[:, len(held) :].any(axis=1), : len(held)]
    # Softened labels, as in Platt's scaling, keep a small sample without errors from claiming certainty.
    softness, gains = (
        1 / (members.sum() + base.size),
        np.r_[0, np.geomspace(0.05, 0.7, 18), np.geomspace(0.75, 4, 28)],
    )
    wanted = members.T * (1 - softness) + softness * members.sum(axis=1) / base.size
    blended_logits = np.tensordot(blends, (held - base).mT, 1)
    losses = [
        [
            cross_entropy(base[:, None] + gain * logits, wanted, wanted.sum(axis=0))[0]
            for logits in blended_logits
        ]
        for gain in gains
    ]
    costs = 0.5 * np.log(gains + 0.3)[:, None] ** 2 + tuned.PAIRS_PRICE * (blends[:, 3:] > 0).any(axis=1)
    gain, blend = np.unravel_index(np.argmin(np.round(losses + costs, 6)), costs.shape)
    return blends[blend], gains[gain]


def fit_logistic(
    terms: Array, features: Array, orders: Array, labels: Array, folds: Folds, testable: Array
) -> Linear:
    """Fit, with the kind of model and the logits' temperature set by cross-validation on the ``testable`` rows.

    Terms are chosen anew inside each fold, so that noise cannot look like signal.
    """
    indicators = np.eye(labels.max() + 1)[labels[folds.rows]]
    counts, is_tall = folds.weights @ indicators, folds.weights.sum() >= max(LEAST_ROWS, features.max())

    def fit(weights: Array, count: int) -> list[Linear]:
        used, everyone = weights > 0, np.zeros((labels.size, counts.size))
        everyone[folds.rows] = indicators * weights[:, None]
        rows, members = folds.rows[used], everyone[folds.rows[used]]
        evidence = _evidence(terms.T @ everyone, members.sum(axis=0), orders)
        chosen, prior = _priors(evidence, weights.sum())
        fits = _regress(terms[:, chosen][rows] * np.sqrt(prior), members, VARIANCES[:count])
        models = [
            Linear.additive(chosen, slopes * np.sqrt(prior)[:, None], intercepts)
            for slopes, intercepts in fits
        ]
        if count > len(VARIANCES):
            ranking = np.argsort(-evidence.round(9), kind="stable")
            ranking = ranking[varies[ranking]]
            models += relevant_models(
                terms.T.take(rows, axis=1).T, members, ranking, MOST_RELEVANT, features, orders
            )
        return models

    varies = terms.any(axis=0) if is_tall else np.zeros(1, bool)
    count, held, tested = BLENDS.shape[1] if varies.any() else len(VARIANCES), [], list[Array]()
    several = np.bincount(labels[folds.rows], folds.held.astype(bool).sum(axis=0))[labels[folds.rows]] > 1
    for out in folds.held * (testable[folds.rows] & several):
        if out.any() and (out < folds.weights).any() and sum(map(np.sum, tested)) < ENOUGH_HELD_OUT:
            own = terms[folds.rows[out > 0]]
            held.append([model.logits(own) for model in fit(folds.weights - out, count)])
            tested.append((indicators * out[:, None])[out > 0])
    base, (shares, gain) = np.log(counts / counts.sum()), (np.ones(1), 0.5)
    if held:
        shares, gain = _choice(np.concatenate(held, axis=1), np.vstack(tested), base)
    return blended(fit(folds.weights, np.flatnonzero(shares)[-1] + 1), gain * shares, (1 - gain) * base)
