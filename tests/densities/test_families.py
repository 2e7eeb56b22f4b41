"""Our own arithmetic for the bases agrees with NumPy's and SciPy's, compiled and interpreted."""

import numpy as np
import pytest
from scipy import stats

from entrosieve.compute.elementary import exponentials
from entrosieve.densities.density.families import FAMILIES, SERIES_SHAPE
from entrosieve.densities.neyman import legendre_means
from entrosieve.scores.orthonormal import legendre

LEVELS = np.r_[
    np.geomspace(1e-40, 0.01, 200), np.linspace(0.01, 0.99, 200), 1 - np.geomspace(0.01, 1e-15, 50)
]
CASES = [
    ("normal", [[1, 2, 3]], stats.norm(2, 3)),
    *(("student", [2, 3, freedom], stats.t(freedom, 2, 3)) for freedom in (1, 2, 4, 8)),
    *(("gamma", [a, 3], stats.gamma(a, scale=3)) for a in (0.2, 1, 2.5, 40, SERIES_SHAPE, 2 * SERIES_SHAPE)),
]


@pytest.mark.parametrize(("family", "values", "truth"), CASES)
def test_curves_are_scipys(family, values, truth, interpreted):
    x = np.r_[truth.ppf(LEVELS), 1e6]

    def curves():
        return FAMILIES[family](x, np.array(values, float))

    for found in curves(), interpreted(curves):
        np.testing.assert_allclose(found, [truth.cdf(x), truth.pdf(x)], rtol=1e-9)
    assert FAMILIES[family](np.array([np.inf]), np.array(values, float))[0] == 1


def test_the_exponential():
    x = np.r_[np.linspace(-700, 700, 10_001), -800, -np.inf, np.nan]
    np.testing.assert_allclose(exponentials(x), np.exp(x), rtol=1e-13)
    assert 1e307 < exponentials(np.array([np.inf]))[0] < np.inf


def test_mean_scores(rng):
    u, shares = rng.random(100), rng.dirichlet(np.ones(100))
    np.testing.assert_allclose(legendre_means(u, shares, 32), shares @ legendre(u, 32), atol=1e-13)
