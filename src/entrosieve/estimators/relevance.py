"""A model whose priors the data set, and which takes in the products of terms that its errors ask for.

A term's prior variance is its feature's, or its pair's, times that of its kind. Both follow the evidence by MacKay's
fixed point, so features that add nothing to the others fade.
"""

import numpy as np
from scipy import linalg, optimize, special

from .. import tuned
from ..compute.arrays import Array
from .linear import Linear, cross_entropy
from .terms import GAP

ROUNDS, PAIRS_A_ROUND, BLOCKS_A_ROUND, MOST_PRODUCTS = 3, 40, 6, 200
FACTOR_SCORES, MOST_FACTORS = 4, 400  # that may be multiplied: of each feature, and in all
KINDS = 8  # gaps, levels, four scores, the finer ones, and products
FADED = 1e-3  # the share of a weight that the data decide, below which its term is dropped


class _Fit:
    """The state of the regression. The design is (terms, rows), and its first row is the constant."""

    def __init__(self, design: Array, members: Array, features: Array, orders: Array) -> None:
        self.members, self.totals = np.ascontiguousarray(members.T), members.sum(axis=1)
        self.design = np.vstack([np.ones(len(members)), design])
        self.weights = np.zeros((len(self.members), len(self.design)))
        self.weights[:, 0] = np.log(self.members.sum(axis=1) + 0.5)
        self.weights -= self.weights.mean(axis=0)
        self.usual = np.where(orders == 0, 1.0, tuned.CURVE_PRIOR / np.maximum(orders, 1) ** 2)
        self.variances, self.owners, self.kinds = 0.1 * self.usual, features, np.minimum(orders, 4) - GAP
        self.sources = np.arange(len(design))  # its place among the singles and then the pairs

    def errors(self) -> tuple[Array, Array]:
        """Return the residuals, and one curvature a row for all the classes."""
        chances = special.softmax(self.weights @ self.design, axis=0)
        curvature = self.totals * (chances * (1 - chances)).sum(axis=0) / (len(chances) - 1)
        return self.members - self.totals * chances, curvature

    def solve(self) -> Array:
        """Find the likeliest weights, and return the share of each that the data decide."""
        ridge, scaled = np.r_[1e-2, 1 / self.variances], self.design * np.sqrt(self.errors()[1])
        root = linalg.lapack.dtrtri(np.linalg.cholesky(scaled @ scaled.T + np.diag(ridge)), lower=1)[0]

        def loss(steps: Array) -> tuple[float, Array]:
            weights = self.weights + steps.reshape(self.weights.shape) @ root
            value, slope = cross_entropy(weights @ self.design, self.members, self.totals)
            return value + 0.5 * np.vdot(ridge * weights, weights), (
                (slope @ self.design.T + ridge * weights) @ root.T
            ).ravel()

        best = optimize.minimize(
            loss, np.zeros(self.weights.size), jac=True, method="L-BFGS-B", options={"gtol": 0.03}
        )
        self.weights = self.weights + best.x.reshape(self.weights.shape) @ root
        return (1 - ridge * np.square(root).sum(axis=0))[1:].clip(1e-9)

    def revise(self) -> None:
        """Solve, move the variances towards the most evidence, and drop what has faded."""
        decided = self.solve()
        counts, squares = decided * (len(self.members) - 1), np.square(self.weights[:, 1:]).sum(axis=0)
        for index, pooling in (self.kinds, 0.0), (self.owners, tuned.POOLED_RELEVANCE):
            own = np.unique(index, return_inverse=True)[1]
            count, now = (
                np.bincount(own, counts),
                np.bincount(own, self.variances / self.usual) / np.bincount(own),
            )
            wanted = now * np.bincount(own, squares / self.variances) / count + 1e-12
            typical = np.exp(np.average(np.log(wanted), weights=count))
            factors = (count * wanted + pooling * typical) / (count + pooling) / now
            self.variances = (self.variances * factors[own].clip(0.05, 20)).clip(1e-7, 30)
        kept = (decided > FADED) | (decided == decided.max())
        for name in "usual", "variances", "owners", "kinds", "sources":
            setattr(self, name, getattr(self, name)[kept])
        self.design, self.weights = self.design[np.r_[True, kept]], self.weights[:, np.r_[True, kept]]

    def extend(self, products: Array, variances: Array, owners: Array, first: int) -> None:
        count = len(products)
        self.design, self.weights = (
            np.vstack([self.design, products]),
            np.pad(self.weights, ((0, 0), (0, count))),
        )
        self.usual, self.variances = (
            np.r_[self.usual, np.full(count, tuned.CURVE_PRIOR)],
            np.r_[self.variances, variances],
        )
        self.owners, self.kinds = np.r_[self.owners, owners], np.r_[self.kinds, np.full(count, KINDS - 1)]
        self.sources = np.r_[self.sources, first + np.arange(count)]

    def model(self, singles: Array, pairs: Array, centres: Array) -> Linear:
        self.solve()
        alone, weights = self.sources < singles.size, self.weights[:, 1:].T
        own = self.sources[~alone] - singles.size
        return Linear(
            singles[self.sources[alone]],
            weights[alone],
            self.weights[:, 0],
            pairs[own],
            centres[own],
            weights[~alone],
        )


def _telling_products(
    factors: Array, owners: Array, open_pairs: Array, errors: Array, curvature: Array
) -> tuple[Array, Array, Array]:
    """Return the pairs of centred (factors, rows) that a score test finds, and a prior variance for each.

    A product may stand out alone, or all the products of two features may together.
    """
    squares = np.square(factors, dtype=np.float32) * np.sqrt(curvature, dtype=np.float32)
    narrow, freedom = factors.astype(np.float32), len(errors) - 1
    sums = np.array([(narrow * row.astype(np.float32)) @ narrow.T for row in errors[1:]])
    information = squares @ squares.T + 1e-6
    forms = open_pairs * (np.square(sums).sum(axis=0) + np.square(sums.sum(axis=0))) / information
    variances = np.zeros(forms.shape)

    own = np.unique(owners, return_inverse=True)[1]
    members = np.eye(own.max() + 1)[own]
    counts, together, informed = (
        members.T @ part @ members for part in (open_pairs, forms, open_pairs * information)
    )
    chances = np.where(counts > 1, special.chdtrc(freedom * counts, together), 1)
    for best in np.argsort(chances, axis=None, kind="stable")[:BLOCKS_A_ROUND]:
        if chances.flat[best] < min(tuned.CHANCE_BLOCKS / np.count_nonzero(counts), 0.05):
            a, b = np.unravel_index(best, chances.shape)
            variances[np.ix_(own == a, own == b)] = (together[a, b] / freedom - counts[a, b]) / informed[a, b]

    best = np.argsort(-forms, axis=None, kind="stable")[:PAIRS_A_ROUND]
    best = best[forms.flat[best] > special.chdtri(freedom, min(tuned.CHANCE_PAIRS / open_pairs.sum(), 0.01))]
    variances.flat[best] = 0.5 * (forms.flat[best] / freedom - 1) / information.flat[best]
    chosen = np.flatnonzero(open_pairs & (variances > 0))
    chosen = np.sort(
        chosen[np.argsort(-(variances * information).flat[chosen], kind="stable")[:MOST_PRODUCTS]]
    )
    return *np.divmod(chosen, len(factors)), variances.flat[chosen]


def relevant_models(
    terms: Array, members: Array, ranking: Array, most: int, features: Array, orders: Array
) -> list[Linear]:
    """Return the model of the ``most`` first terms of the ranking, and that with products too."""
    singles, pairs, centres = np.sort(ranking[:most]), np.empty((0, 2), int), np.empty((0, 2))
    fit = _Fit(terms.T[singles], members, features[singles], orders[singles])
    for _ in range(3):
        fit.revise()
    models = [fit.model(singles, pairs, centres)]
    # Two features can matter together and not alone, so first scores are tried whatever their own evidence.
    able = ranking[orders[ranking] < FACTOR_SCORES]
    able = able[np.argsort((orders[able] > 0) & (np.arange(able.size) > MOST_FACTORS // 4), kind="stable")][
        :MOST_FACTORS
    ]
    owners, open_pairs = features[able], features[able][:, None] < features[able]
    for _ in range(ROUNDS):
        if not open_pairs.any():
            break
        errors, curvature = fit.errors()
        middle = (factors := terms.T[able]) @ curvature / curvature.sum()
        factors -= middle[:, None]
        a, b, variances = _telling_products(factors, owners, open_pairs, errors, curvature)
        if not a.size:
            break
        fit.extend(
            factors[a] * factors[b],
            variances,
            (owners[a] + 1) * (features.max() + 1) + owners[b],
            singles.size + len(pairs),
        )
        pairs, centres = np.r_[pairs, np.c_[able[a], able[b]]], np.r_[centres, np.c_[middle[a], middle[b]]]
        open_pairs[a, b] = False
        fit.revise()
        models[1:] = [fit.model(singles, pairs, centres)]
    return [models[0], models[-1]]
