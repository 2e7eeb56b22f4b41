"""Covariates, several strata, and features that are categories."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats

import entrosieve as es
from benchmarks.relations import CONFOUNDERS, adjusted_t, confounded, discoveries


@pytest.mark.parametrize("groups", [2, 4])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_groups_are_their_indicators(groups, container, rng):
    y = rng.integers(groups, size=2000)
    X = rng.poisson(np.geomspace(0.5, 9, 12) * (1 + 0.05 * y[:, None])).astype(float)
    X[rng.random(X.shape) < 0.1 * (np.arange(12) % 2)] = np.nan
    found, expected = es.screen(container(X), y, covariates=np.ones(2000), basis="legendre"), es.screen(X, y)
    np.testing.assert_allclose(found.components, expected.components, atol=1e-10)
    np.testing.assert_allclose(found.log10_pvalue, expected.log10_pvalue, rtol=0.03, atol=0.35)
    sure = expected.pvalue < 0.01
    np.testing.assert_allclose(found.auc[sure], expected.auc[sure], atol=0.01)
    assert found.standout[sure].tolist() == expected.standout[sure].tolist()


def test_components_are_partial_correlations(rng):
    batch, y = rng.integers(3, size=45), rng.random(45) < 0.5
    X = rng.normal(batch[:, None] + y[:, None], size=(45, 5))
    X[:7, 0] = np.nan
    found = es.screen(X, y, covariates=batch.astype(str))
    for x, component in zip(X.T, found.components[:, 0], strict=True):
        known = ~np.isnan(x)
        both = pd.DataFrame(
            {"x": stats.norm.ppf((stats.rankdata(x[known]) - 0.5) / known.sum()), "y": 1.0 * y[known]}
        )
        assert component == pytest.approx((both - both.groupby(batch[known]).transform("mean")).corr().x.y)


@pytest.mark.parametrize("name", CONFOUNDERS)
@pytest.mark.parametrize("kind", ["groups", "counts", "outcome"])
def test_a_confounder_makes_no_false_discoveries(name, kind):
    X, y, covariates, _ = confounded(name, 400, kind, seed=50, changed=0, features=600)
    found = es.screen(X, y, covariates=covariates, normalize=False)
    assert np.count_nonzero(es.screen(X, y, normalize=False).qvalue <= 0.05) > 200
    assert np.count_nonzero(found.qvalue <= 0.05) <= 2
    assert np.mean(found.pvalue <= 0.05) < 0.085


@pytest.mark.parametrize("size", [12, 40, 300])
def test_power_is_near_that_of_the_adjusted_t_test(size):
    X, y, covariates, hidden = confounded("linear", size, "groups", seed=51, changed=500)
    X[:, :500] += 2.0 * y[:, None] * (size < 20)
    true, false = discoveries(es.screen(X, y, covariates=covariates).pvalue, 500)
    assert true >= 0.85 * discoveries(adjusted_t(X, y, hidden), 500)[0] > 50
    assert false <= 0.08 * (true + false)


@pytest.mark.parametrize("reference", [None, "a"])
def test_markers_give_adjusted_fold_changes(reference, rng):
    group = rng.choice(list("abc"), 1500)
    frame = pd.DataFrame(
        {"group": group, "age": rng.normal(group == "c"), "sex": rng.choice(["f", "m"], 1500)}
    )
    frame["aged"] = rng.normal(frame.age + (frame.sex == "m"), 0.3)
    frame["marker"] = rng.normal(-2 * frame.age + (group == "c"), 0.3)
    found = es.markers(frame, "group", reference, covariates=["age", "sex"], log_base=2)
    assert found.features.tolist() == ["aged", "marker"]
    assert (found.pvalue[-1, 0] > 0.01, found.difference[-1, 1]) == (True, "higher")
    np.testing.assert_allclose(found.log2_fold_change[-1], [0, 1], atol=0.07)


def test_covariates_of_donors_count_once(rng):
    donor, age = np.repeat(np.arange(80), 20), rng.normal(size=80)
    y, means = age + rng.normal(size=80) > 0, rng.normal(2 * age[:, None], size=(80, 100))
    X = rng.normal(means[donor])
    found = es.screen(X, y[donor], covariates=age[donor], replicates=donor)
    expected = es.screen(X.reshape(80, 20, -1).mean(axis=1), y, covariates=age)
    np.testing.assert_allclose(found.pvalue, expected.pvalue, rtol=1e-6)


def test_a_covariate_that_the_strata_hold_changes_little(rng):
    donor, y = np.arange(8) // 2, np.arange(8) % 2
    X = rng.normal(4 * np.outer(y, np.arange(300) < 50))
    found = es.screen(X, y, strata=donor, covariates=donor.astype(str))
    assert np.count_nonzero(found.qvalue <= 0.05) == pytest.approx(50, abs=6)


def test_several_strata_are_crossed(rng):
    frame = pd.DataFrame({"x": rng.normal(size=200), "y": rng.integers(2, size=200)})
    frame["site"], frame["sex"] = rng.choice(["p", "q", None], 200), rng.integers(2, size=200)
    expected = es.screen(frame[["x"]], frame.y, strata=frame.site + frame.sex.astype(str))
    for found in (
        es.screen(frame, "y", strata=["site", "sex"]),
        es.screen(frame[["x"]], frame.y, strata=frame[["site", "sex"]]),
    ):
        assert (found.pvalue, found.unlabelled) == (pytest.approx(expected.pvalue), frame.site.isna().sum())


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (np.arange(40) % 2, "fix each sample's label"),
        (np.ones(39), "shape"),
        (np.full(40, np.inf), "infinity"),
        ("age", "no column 'age'"),
    ],
)
def test_bad_covariates_name_their_cause(covariates, message, rng):
    with pytest.raises(ValueError, match=message):
        es.screen(rng.normal(size=(40, 3)), np.arange(40) % 2, covariates=covariates)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_category_gets_pearsons_test_and_identifiers_none(container, rng):
    y = np.sort(rng.integers(3, size=900))
    colour = np.where(
        rng.random(900) < 0.12 * (y == 2), "red", rng.choice(["blue", "green", "red", "white"], 900)
    )
    columns = {
        "name": [f"P{k}" for k in range(900)],
        "colour": colour,
        "x": rng.normal(size=900),
        "patient_id": np.arange(900),
    }
    found = es.screen(container(columns), y)
    expected = stats.chi2_contingency(pd.crosstab(colour, y)).pvalue
    assert found.log10_pvalue[1] == pytest.approx(np.log10(expected), abs=0.2)
    assert (found.ranking[0], found.difference[1], found.standout[1]) == (1, "more red", 2)
    assert found.pvalue[[0, 3]].tolist() == [1, 1]
    assert "identifiers: name, patient_id" in str(found)


def test_categories_with_rare_levels_are_calibrated(rng):
    words = rng.choice(list("abcdefgh"), (150, 500), p=np.array([60, 20, 6, 4, 4, 2, 2, 2]) / 100)
    for y in np.arange(150) < 20, rng.normal(size=150):
        pvalues = es.screen(pd.DataFrame(words), y).pvalue
        assert 0.01 < np.mean(pvalues < 0.05) < 0.075
        assert pvalues.min() > 1e-4
