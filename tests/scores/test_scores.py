import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import entrosieve as es

samples = st.lists(st.integers(-6, 6) | st.floats(-1e6, 1e6), min_size=2, max_size=200).map(np.array)
bases = st.sampled_from(["legendre", "cosine", "hermite"])


def plain_components(x, y, degree=4):
    """Eq. 4 by SciPy's ranks and a QR factorisation, for two groups."""
    u = (stats.rankdata(x) - 0.5) / len(x)
    found = min(degree, len(set(u)) - 1)
    q, r = np.linalg.qr(np.polynomial.legendre.legvander(2 * u - 1, found))
    scores = (q * np.sign(r.diagonal())).T[1:]
    return np.array([np.corrcoef(score, y)[0, 1] for score in scores] + [0] * (degree - found))


@given(samples)
def test_mid_ranks_have_parzens_mean_and_variance(x):
    u, shares = es.mid_ranks(x), np.unique(x, return_counts=True)[1] / x.size
    np.testing.assert_allclose(u, (stats.rankdata(x) - 0.5) / x.size)
    assert u.var() == pytest.approx((1 - (shares**3).sum()) / 12)
    np.testing.assert_allclose(es.mid_quantile(x, u), x, atol=1e-6)


@given(samples, bases, st.integers(1, 16), st.sampled_from([0, 100_000]))
def test_scores_are_orthonormal_under_ties(x, basis, degree, zeros):
    x = np.r_[x, np.zeros(zeros)]
    scores = np.column_stack([np.ones(x.size), es.rank_scores(x, degree, basis)])
    assert scores.shape[1] == min(degree + 1, np.unique(x).size)
    np.testing.assert_allclose(scores.T @ scores / x.size, np.eye(scores.shape[1]), atol=1e-9)


@pytest.mark.parametrize("basis", ["legendre", "cosine", "hermite"])
def test_without_ties_the_scores_are_the_classical_functions(basis):
    x = np.arange(200_000)
    u, j = es.mid_ranks(x)[:, None], np.arange(1, 4)
    expected = {
        "legendre": np.sqrt(2 * j + 1) * special.eval_sh_legendre(j, u),
        "cosine": np.sqrt(2) * np.cos(j * np.pi * (1 - u)),
        "hermite": special.eval_hermitenorm(j, special.ndtri(u)) / np.sqrt(special.factorial(j)),
    }[basis]
    np.testing.assert_allclose(es.rank_scores(x, 3, basis)[2000:-2000], expected[2000:-2000], atol=0.01)


@given(st.integers(0, 10**6), st.sampled_from([5, 30, 127, 128, 3000]))
def test_components_match_a_plain_computation_and_ignore_increasing_transforms(seed, n):
    rng = np.random.default_rng(seed)
    y, x = rng.permutation(n) % 2, rng.normal(size=n)
    close = 1 + 1e-12 * x.round(2) + 1e9 * (x > 2)
    X = np.column_stack([x, x.round(), rng.poisson(0.7, n), close, x * 10.0 ** rng.integers(-300, 300, n)])
    found = es.screen(X, y)
    np.testing.assert_allclose(found.components, [plain_components(x, y) for x in X.T], atol=1e-7)
    np.testing.assert_allclose(es.screen(np.exp(X[:, :3]) - 7, y).score, found.score[:3], atol=1e-12)


def test_first_component_is_wilcoxon_or_kruskal_wallis(rng):
    x = rng.poisson(2, 90)
    for groups in 2, 3:
        y = np.arange(90) % groups
        expected = stats.kruskal(*(x[y == g] for g in range(groups))).statistic
        assert 89 * es.screen(x[:, None], y, degree=1).score[0] == pytest.approx(expected)


def test_colon_reference_values(colon):
    raw, standardised, tumor = colon
    found = es.screen(raw, tumor)
    assert ((found.ranking[:3] + 1).tolist(), found.gap) == ([1671, 249, 493], 3)
    assert found.score.max() == pytest.approx(0.4661, abs=5e-5)
    np.testing.assert_allclose(found.components[492], [-0.6367, -0.1801, 0.0605, 0.0854], atol=5e-5)
    found = es.screen(standardised, tumor)
    assert ((found.ranking[:8] + 1).tolist(), found.gap) == ([377, 493, 249, 267, 1635, 765, 245, 1423], 8)
    np.testing.assert_allclose(found.score[found.ranking[[0, 7, 8]]], [0.5580, 0.4876, 0.4431], atol=5e-5)


def test_names_come_from_a_frame_and_a_constant_scores_zero():
    frame = pd.DataFrame({"flat": 3.0, "step": [0, 0, 0, 1, 1, 1], "group": list("aaabbb")})
    table = es.screen(frame, "group").to_frame()
    assert table.score.to_dict() == pytest.approx({"flat": 0, "step": 1})


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((0, 3)), [], "empty"),
        (np.ones((4, 3)), [1, 1, 1, 1], "only one group"),
        (np.ones((4, 3)), [0, 1, 0], "4 rows"),
        (np.ones(4), [0, 1, 0, 1], "samples, features"),
        (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), "c", "no column 'c'"),
        (pd.DataFrame({"a": [1, "two"]}), [0, 1], "holds 'two'"),
    ],
)
def test_bad_input_names_its_cause(X, y, message):
    with pytest.raises(ValueError, match=message):
        es.screen(X, y)
