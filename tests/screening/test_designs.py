"""Groups are the fast special case of a design."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse, stats

import entrosieve as es
from entrosieve.scores.orthonormal import LEGENDRE
from entrosieve.scores.settings import Scores
from entrosieve.screening.designs.design import Design
from entrosieve.screening.matrices.encoding import Encoding
from entrosieve.screening.study import Study


def run_design(X, contrasts, degree=4):
    design = Design(contrasts)
    return Study(X, design, Encoding(), 1).over_features(
        partial(design.test, Scores(degree, LEGENDRE, degree)), ""
    )


@pytest.mark.parametrize("groups", [2, 4])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_groups_are_their_indicators(groups, container, rng):
    y = rng.integers(groups, size=2000)
    X = rng.poisson(np.geomspace(0.5, 9, 12) * (1 + 0.05 * y[:, None])).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    components, log_pvalues, *_ = run_design(container(X), np.eye(groups)[y][:, 1:])
    expected = es.screen(X, y)
    np.testing.assert_allclose(components, expected.components, atol=1e-12)
    np.testing.assert_allclose(log_pvalues / np.log(10), expected.log10_pvalue, rtol=0.01, atol=0.15)


def test_a_contrast_of_ranks_is_spearmans_correlation(rng):
    y = rng.normal(size=300)
    X = rng.normal(np.outer(y, [0, 0.1, 0.2]))
    components, log_pvalues, *_ = run_design(X, es.mid_ranks(y)[:, None], degree=1)
    expected = np.array([stats.spearmanr(x, y) for x in X.T])
    np.testing.assert_allclose(components[:, 0], expected[:, 0])
    np.testing.assert_allclose(np.exp(log_pvalues), expected[:, 1], rtol=0.05)
