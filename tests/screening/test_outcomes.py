"""``screen`` with an ordered outcome."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse, stats

import entrosieve as es
from benchmarks.relations import course, discoveries, spearman


def test_the_first_comoment_is_spearmans_correlation(rng):
    y = rng.poisson(20, 300) / 2
    X = rng.poisson(np.outer(y, [0, 0.02, 0.2]) + 1).astype(float)
    X[:40, 2] = np.nan
    found = es.screen(X, y, degree=1)
    expected = np.array([stats.spearmanr(x, y) for x in X.T[:2]])
    np.testing.assert_allclose(found.correlation[:2], expected[:, 0])
    np.testing.assert_allclose(found.pvalue[:2], expected[:, 1], rtol=0.1)
    assert found.correlation[2] == pytest.approx(stats.spearmanr(X[40:, 2], y[40:])[0], abs=0.005)


@pytest.mark.parametrize("covariates", [None, np.arange(1500) % 7])
def test_relations_are_named_and_drawn(covariates, rng):
    t = rng.random(1500)
    shapes = {
        "rises": course("late rise", t),
        "falls": -course("switch", t),
        "peaks": course("pulse", t),
        "dips": course("U", t),
        "cycles": course("two cycles", t),
    }
    frame = pd.DataFrame({word: rng.normal(means) for word, means in shapes.items()})
    frame["spreads"], frame["narrows"] = rng.normal(0, 1 + 2 * t), rng.normal(0, 3 - 2 * t)
    frame["more gaps"] = np.where(rng.random(1500) < t, np.nan, rng.normal(size=1500))
    found = pickle.loads(pickle.dumps(es.screen(frame, np.exp(3 * t), covariates=covariates)))
    assert found.difference.tolist() == list(frame)
    assert found.qvalue.max() < 1e-10
    assert "read as ordered" in str(found)
    assert len(found.plot_comparisons(top=4).figure.axes) == 5


@pytest.mark.parametrize("size", [12, 200])
def test_trends_are_found_as_spearman_finds_them(size, rng):
    y = rng.normal(size=size)
    X = rng.normal(np.outer(y, np.arange(3000) < 600) * 3.8 / size**0.5)
    assert discoveries(es.screen(X, y).pvalue, 600)[0] >= 0.95 * discoveries(spearman(X, y), 600)[0]


@pytest.mark.parametrize("zeros", [(0, 0), (0.9, 0), (0, 0.8), (0.9, 0.8)])
def test_ties_and_zeros_leave_the_level(zeros, rng):
    X = rng.poisson(3, (120, 20_000)) * (rng.random((120, 20_000)) >= zeros[0])
    y = rng.lognormal(size=120).round(1) * (rng.random(120) >= zeros[1])
    pvalues = es.screen(X, y, normalize=False).pvalue
    assert 0.01 < np.mean(pvalues <= 0.05) < 0.06
    assert np.mean(pvalues <= 0.001) < 0.0016


@pytest.mark.parametrize("covariates", [False, True])
@pytest.mark.parametrize(
    "container", [sparse.csr_array, sparse.csc_array, zarr.array, lambda X: da.from_array(X, (90, 7))]
)
def test_every_container_and_a_feature_alone_agree(container, covariates, rng):
    y, z = rng.normal(size=200), rng.normal(size=200) if covariates else None
    X = rng.normal(size=(200, 15)) * (rng.random((200, 15)) < np.linspace(0, 1, 15))
    X[:9, 5] = y[3] = np.nan
    expected = es.screen(X, y, covariates=z).pvalue
    np.testing.assert_allclose(es.screen(container(X), y, covariates=z).pvalue, expected, rtol=1e-8)
    np.testing.assert_allclose(es.screen(X[:, [-1]], y, covariates=z).pvalue, expected[-1:], rtol=1e-8)


@pytest.mark.parametrize(
    ("y", "is_ordered"),
    [
        (np.arange(600) % 60 + 20, True),
        (np.arange(600) % 30, False),
        (np.array([0, 0.1, 1])[np.arange(600) % 3], True),
        (np.array([0.5, 1.5])[np.arange(600) % 2], False),
        (np.random.default_rng(0).negative_binomial(2, 0.3, 600), True),
        (pd.Categorical(["low", "mid", "high"] * 200, ["low", "mid", "high"], ordered=True), True),
        (pd.Categorical(np.arange(600) % 60 + 20), False),
        (pd.Series(pd.date_range("2020", periods=600, tz="UTC")), True),
        (pd.date_range("2020", periods=600).date, True),
        (pd.date_range("2020", periods=600).strftime("%Y-%m-%d").tolist(), True),
        (["2020-01-01", "2020-02-01", "2020-03-01"] * 200, False),
    ],
)
def test_how_y_is_read(y, is_ordered, rng):
    X = rng.normal(size=(600, 2))
    assert isinstance(es.screen(X, y), es.Relations) == is_ordered
    assert isinstance(es.screen(X, y, outcome="ordered"), es.Relations)


def test_the_reading_can_be_overridden_or_refused(rng):
    X = rng.normal(size=(600, 2))
    assert es.screen(X, np.arange(600) % 60 + 20, outcome="groups").groups.size == 60
    for y, message in (["a", "b", "c"] * 200, "words"), (np.ones(600), "only one value"):
        with pytest.raises(ValueError, match=message):
            es.screen(X, y, outcome="ordered")


def test_depth_along_the_outcome_is_no_discovery(rng):
    t, rates = rng.random(1500), rng.lognormal(-0.5, 1, 400)
    means = rates * (rng.lognormal(0, 0.3, 1500) * (0.4 + t))[:, None]
    means[:, :10] *= np.exp(t - 0.5)[:, None]
    sure = es.screen(sparse.csr_array(rng.poisson(means)), t).qvalue <= 0.05
    assert (sure[:10].sum() >= 7, sure[10:].sum() <= 3) == (True, True)


def test_depth_as_the_outcome_within_strata_is_no_discovery(rng):
    depth, rates = rng.lognormal(6.5, 0.5, 1200), rng.dirichlet(np.ones(400))
    counts = rng.poisson(np.outer(depth, rates))
    assert np.count_nonzero(es.screen(counts, depth, strata=np.arange(1200) % 8).qvalue <= 0.05) <= 2


def test_replicates_count_once(rng):
    donor, age = np.repeat(np.arange(70), 30), rng.uniform(20, 80, 70)
    X = rng.normal(rng.normal(size=(70, 200))[donor])
    found = es.screen(X, age[donor], replicates=donor)
    np.testing.assert_allclose(
        found.pvalue, es.screen(X.reshape(70, 30, -1).mean(axis=1), age).pvalue, rtol=1e-6
    )
    t = rng.random(donor.size)
    X += 2 * (t[:, None] - 0.5) * rng.normal(size=(70, 200))[donor]  # each donor's own slope
    X[:, 0] += 3 * t
    within = es.screen(X, t, replicates=donor)
    assert np.flatnonzero(within.qvalue <= 0.01).tolist() == [0]
