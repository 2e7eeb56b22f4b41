"""P-values against enumeration, closed forms and long permutation runs."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import entrosieve as es
from benchmarks.screening import null_rates, power, studies


@pytest.fixture(autouse=True)
def _by_ranks_alone(monkeypatch):
    """Each column here is a draw of its own, and must not learn from the others."""
    monkeypatch.setattr("entrosieve.screening.analysis.LEAST_SHARING", np.inf)


def labellings(sizes):
    """Every way to label samples with groups of these sizes, one a row."""
    rows = [np.zeros(sum(sizes), int)]
    for group, size in enumerate(sizes[1:], 1):
        rows = [
            np.where(np.isin(np.arange(row.size), chosen), group, row)
            for row in rows
            for chosen in itertools.combinations(np.flatnonzero(row == 0), size)
        ]
    return np.array(rows)


@pytest.mark.parametrize("sizes", [(3, 3), (5, 7), (1, 14), (3, 3, 3), (2, 3, 4)])
@pytest.mark.parametrize("levels", [3, 6, 1000])
def test_small_cases_equal_exact_enumeration(sizes, levels, rng):
    x, every = np.r_[0, 1, rng.integers(levels, size=sum(sizes) - 2)], labellings(sizes)
    ranks = stats.rankdata(x) - (x.size + 1) / 2
    forms = sum(((every == g) @ ranks) ** 2 / size for g, size in enumerate(sizes))
    exact = (forms >= forms[:, None] - 1e-9).mean(axis=1)
    found = es.screen(x[np.argsort(every, kind="stable")].T, np.sort(every[0]))
    np.testing.assert_allclose(found.pvalue, exact, rtol=1e-9)


@pytest.mark.parametrize("sizes", [(11, 19), (5, 200), (40, 45)])
def test_degree_one_is_the_exact_wilcoxon_test(sizes, rng):
    y = np.repeat([0, 1], sizes)
    X = rng.normal(size=(y.size, 60)) + np.outer(y, np.linspace(0, 3, 60))
    exact = stats.mannwhitneyu(X[y == 0], X[y == 1], method="exact").pvalue
    found = es.screen(X, y, degree=1).pvalue
    np.testing.assert_allclose(found[exact > 1e-6], exact[exact > 1e-6], rtol=0.25)
    np.testing.assert_allclose(np.log(found), np.log(exact), rtol=0.05, atol=0.05)


def test_large_samples_approach_kruskal_wallis(rng):
    y = np.arange(3000) % 4
    X = rng.poisson(3 + 0.07 * y[:, None], (3000, 30))
    expected = stats.kruskal(*(X[y == g] for g in range(4))).pvalue
    np.testing.assert_allclose(es.screen(X, y, degree=1).pvalue, expected, rtol=0.15)


@pytest.mark.parametrize(("present", "members"), [(3, 50), (40, 20), (200, 100)])
def test_a_rare_feature_has_its_hypergeometric_tail(present, members):
    y, hits = np.arange(5000) < members, np.arange(1, min(present, 12) + 1)
    hits = hits[hits > 2 * present * members / 5000 + 0.5]
    X = np.array(
        [(np.arange(5000) >= members - k) & (np.arange(5000) < members - k + present) for k in hits]
    ).T
    np.testing.assert_allclose(
        es.screen(X, y).pvalue, stats.hypergeom.sf(hits - 1, 5000, present, members), rtol=0.05
    )


@pytest.mark.parametrize("pairs", [5, 20, 45, 200])
def test_pairs_give_signed_ranks(pairs, rng):
    before = rng.normal(size=(pairs, 12))
    after = before + rng.normal(np.linspace(0, 4, 12) / np.sqrt(pairs), size=before.shape)
    found = es.screen(np.r_[before, after], np.repeat([0, 1], pairs), strata=np.tile(np.arange(pairs), 2))
    expected = stats.wilcoxon(after, before, method="exact" if pairs < 50 else "approx", correction=True)
    np.testing.assert_allclose(found.pvalue, expected.pvalue, rtol=1e-6)
    assert found.test == "signed ranks"


@pytest.mark.parametrize("zeros", [0.2, 0.3])
def test_five_cells_against_many_with_a_minority_of_zeros(zeros, rng):
    values = np.maximum(np.arange(1500) - 1500 * zeros, 0)
    pvalues = es.markers(rng.permuted(np.tile(values, (500, 1)), axis=1).T, np.arange(1500) // 5).pvalue
    assert np.mean(pvalues <= 1e-3) < 1.3e-3
    assert pvalues.min() > 1e-7


def test_equal_differences_give_the_sign_test():
    wins = np.arange(10, 21)
    X = np.vstack([np.zeros((20, 11)), np.where(np.arange(20)[:, None] < wins, 1, -1)])
    found = es.screen(X, np.repeat([0, 1], 20), strata=np.tile(np.arange(20), 2))
    np.testing.assert_allclose(found.pvalue, [stats.binomtest(k, 20).pvalue for k in wins])


def test_continuous_null_of_eleven_and_nineteen():
    rates = null_rates(np.arange(30), (11, 19), 2_000_000, [1e-2, 1e-3, 1e-4])
    assert ((rates > 0.7) & (rates < 1.3)).all()


@pytest.mark.parametrize(
    ("values", "sizes", "options"),
    [
        (np.r_[np.zeros(30), np.arange(30) // 8 + 1], (20, 40), {}),
        (np.r_[np.zeros(130), np.arange(1, 21)], (140, 10), {}),
        (np.r_[np.zeros(108), np.arange(12) // 5 + 1], (5, 15, 100), {}),
        (np.arange(60), (5, 20, 35), {}),
        (np.arange(18), (3,) * 6, {}),
        (np.arange(40), (15, 25), {"degree": 8, "basis": "cosine"}),
        (np.arange(40), (15, 25), {"basis": "hermite"}),
    ],
)
def test_tied_rare_and_unbalanced_nulls(values, sizes, options):
    rates = null_rates(values, sizes, 400_000, [0.05, 1e-3, 1e-4], **options)
    assert ((rates > 0.5) & (rates < 2)).all()


def test_the_far_tail_is_finite_and_ordered(rng):
    y = np.arange(20_000) < 8000
    found = es.screen(rng.normal(size=(y.size, 1)) + np.outer(y, [0.7, 1, 2, 3, 4, 5, 30]), y)
    assert (found.pvalue == 0).all()
    assert (np.diff(found.log10_pvalue) < 0).all()
    labelling = -(special.gammaln(20_001) - special.gammaln(8001) - special.gammaln(12_001)) / np.log(10)
    assert labelling - 1e-6 <= found.log10_pvalue[-1] < 0.98 * labelling


def test_qvalues_are_benjamini_hochberg(rng):
    found = es.screen(
        rng.normal(size=(40, 300)) + np.outer(np.arange(40) % 2, np.linspace(0, 2, 300)), np.arange(40) % 2
    )
    np.testing.assert_allclose(found.qvalue, stats.false_discovery_control(found.pvalue))


def test_power():
    (_, ours, wilcoxon, _), *others = power(2000)
    assert ours > wilcoxon - 0.03
    assert all(ours > max(peers) for _, ours, *peers in others)


def test_as_many_discoveries_as_wilcoxon(shared):
    for _, X, labels in studies():
        if len(groups := np.unique(labels)) == 2:
            theirs = stats.mannwhitneyu(
                X[labels == groups[0]], X[labels == groups[1]], method="asymptotic"
            ).pvalue
            assert (es.screen(X, labels).qvalue <= 0.05).sum() >= 0.9 * (
                stats.false_discovery_control(theirs) <= 0.05
            ).sum()


@pytest.mark.parametrize("members", [5, 20, 100, 778])
def test_shuffled_cells_give_no_discoveries(kang, members, rng):
    X, runs = kang.X.tocsc(), [rng.permutation(kang.n_obs) < members for _ in range(200)]
    assert np.mean([es.screen(X, y).qvalue.min() <= 0.05 for y in runs]) <= 0.08
    np.testing.assert_allclose(es.markers(X, runs[0]).pvalue[1], es.screen(X, runs[0]).pvalue)
