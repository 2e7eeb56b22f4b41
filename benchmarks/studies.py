"""Simulated small studies. Each has a tenth of its features changed, by amounts that its size can partly detect."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from .harness import SHARED


class Study(NamedTuple):
    X: np.ndarray
    group: np.ndarray
    pair: np.ndarray | None
    changed: np.ndarray
    for_peers: np.ndarray  # on the scale that an analyst would give to limma

    def outcome(self, qvalues):
        """Return the true and the false discoveries at 5%."""
        found = np.nan_to_num(qvalues, nan=1) <= 0.05
        return np.array([np.sum(found & self.changed), np.sum(found & ~self.changed)])


def _layout(rng, size, features):
    """Return the groups, the pairs, what changes, and its changes in standard errors."""
    changed = np.arange(features) < features // 10
    effects = changed * rng.choice([-1, 1], features) * rng.uniform(2, 6, features)
    return np.repeat([0, 1], size), np.tile(np.arange(size), 2), changed, effects * np.sqrt(2 / size)


def intensities(kind, size, paired, seed, features=3000):
    """Log intensities, whose standard deviations vary from feature to feature and fall with the level."""
    rng = np.random.default_rng(seed)
    group, pair, changed, effects = _layout(rng, size, features)
    level, shape = rng.normal(8, 1.5, features), (2 * size, features)
    spread = 0.3 * np.exp(rng.normal(0, 0.35, features) - 0.1 * (level - 8))
    noise = rng.standard_t(3, shape) / 1.3 if kind == "heavy tails" else rng.normal(size=shape)
    if kind == "outliers":
        noise += (rng.random(shape) < 0.02) * rng.normal(0, 10, shape)
    if kind == "spread":  # half of the changes
        wider = changed & (np.arange(features) % 2 == 0)
        effects[wider] = 0
        noise[size:, wider] *= 4
    X = level + spread * (
        noise + np.outer(group, effects) + paired * rng.normal(0, 1.5, (size, features))[pair]
    )
    return Study(2**X if kind == "raw intensities" else X, group, pair if paired else None, changed, X)


def counts(kind, size, paired, seed, features=3000):
    """Negative binomial reads from libraries of unequal size."""
    rng = np.random.default_rng(seed)
    group, pair, changed, effects = _layout(rng, size, features)
    means = rng.lognormal(3.5, 2, features)
    dispersions = (0.06 + 1 / means.clip(5)) * rng.lognormal(0, 0.5, features)
    logs = 0.35 * np.outer(group - 0.5, effects) + paired * rng.normal(0, 0.4, (size, features))[pair]
    rates = means * np.exp(logs) * rng.lognormal(0, 0.4, (2 * size, 1))
    X = rng.poisson(rng.gamma(1 / dispersions, rates * dispersions))
    return Study(X, group, pair if paired else None, changed, X)


def donors(size, seed, features=2000):
    """Return cells of donors that differ among themselves and in how many cells they gave, and each cell's donor."""
    rng = np.random.default_rng(seed)
    group, _, changed, effects = _layout(rng, size, features)
    rates = rng.lognormal(-1.5, 1.5, features) * np.exp(0.35 * np.outer(group - 0.5, effects))
    rates *= np.exp(rng.lognormal(np.log(0.25), 0.3, features) * rng.normal(size=rates.shape))
    donor = np.repeat(np.arange(2 * size), rng.integers(40, 400, 2 * size))
    X = rng.poisson(rng.gamma(3, rates[donor] / 3) * rng.lognormal(0, 0.4, (donor.size, 1)))
    sums = pd.DataFrame(X).groupby(donor).sum().to_numpy()
    return Study(X, group[donor], None, changed, sums), donor


@cache
def _patients():
    return pd.read_csv(SHARED / "expression" / "Leukemia_hgu95av2.gct", sep="\t", skiprows=2).iloc[:, 2:]


def leukaemia(size, seed):
    """Patients of one kind, split at random, with changes added. limma gets the customary floor and logs."""
    frame, rng = _patients(), np.random.default_rng(seed)
    values, kinds = frame.to_numpy().T, frame.columns.str[:3].to_numpy()
    if size > 12:  # there are 24 of each kind
        rows = np.stack(
            [rng.permutation(np.flatnonzero(kinds == kind))[:size] for kind in np.unique(kinds)], axis=1
        )
        rows = rows.ravel()[: 2 * size]
    else:
        rows = rng.permutation(np.flatnonzero(kinds == np.unique(kinds)[seed % 2]))[: 2 * size]
    X = values[rows][:, rng.permutation(values.shape[1])]
    group, _, changed, effects = _layout(rng, size, X.shape[1])
    X = X * np.exp(0.45 * np.outer(group - 0.5, effects))
    return Study(X, group, None, changed, np.log2(X.clip(20)))
