"""The estimators on ordinary tables: words, gaps, pairs, weights and redundancy."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.datasets import load_digits, load_wine, make_friedman1
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

import entrosieve as es


def customers(rng, size=1500):
    """Return a frame, labels, and their true chances."""
    frame = pd.DataFrame(rng.normal(size=(size, 6)), columns=list("abcdef"))
    frame["plan"], frame["name"] = rng.choice(["basic", "plus", "team"], size), [f"C{k}" for k in range(size)]
    frame.loc[rng.random(size) < 0.3, "c"] = np.nan
    chances = special.expit(
        2 * np.tanh(frame.a) * np.tanh(frame.b) * 2 + 1.5 * (frame.plan == "team") - 2 * frame.c.isna()
    )
    return frame, rng.random(size) < chances, chances


def test_pairs_categories_and_gaps_are_learnt_and_named(rng):
    (X, y, _), (new, truth, chances) = customers(rng), customers(rng)
    model = es.ComparisonClassifier().fit(X, y)
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, chances) + 0.025
    top = model.explain().head(3).fillna("")
    assert set(zip(top.feature, top.partner, top.difference, strict=True)) == {
        ("a", "b", "interaction"),
        ("plan", "", "more team"),
        ("c", "", "fewer gaps"),
    }
    assert model.feature_importances_[-1] == 0
    logits = model.contributions(new).sum(axis=2) + model.intercept_
    np.testing.assert_allclose(special.softmax(logits, axis=1), model.predict_proba(new))
    assert np.isfinite(model.predict_proba(new.assign(plan="unheard of"))).all()
    with pytest.raises(ValueError, match="'a' held numbers"):
        model.predict(new.assign(a="high"))


def test_a_table_of_counts_is_its_rows():
    cells = pd.DataFrame({"p": list("aabbaabb"), "q": list("uvuvuvuv")})
    y, counts = np.arange(8) // 4, np.array([90, 10, 10, 90, 10, 90, 90, 10])
    weighted = es.ComparisonClassifier().fit(cells, y, counts).predict_proba(cells)
    np.testing.assert_allclose(weighted[:4, 1], [0.1, 0.9, 0.9, 0.1], atol=0.04)
    repeated = es.ComparisonClassifier().fit(cells.loc[cells.index.repeat(counts)], y.repeat(counts))
    np.testing.assert_allclose(repeated.predict_proba(cells), weighted)
    shares = es.ComparisonClassifier().fit(cells, y, (counts + np.eye(8)[1] * -9) / 400).predict_proba(cells)
    np.testing.assert_allclose(shares[2:4], weighted[2:4], atol=0.05)


def test_large_weights_and_repeated_individuals_give_no_false_confidence(rng):
    X, y, new = rng.normal(size=(80, 30)), rng.integers(2, size=80), rng.normal(size=(300, 30))
    visits, patient = rng.normal(X.repeat(3, axis=0), 0.05), np.arange(240) // 3
    weighted = es.ComparisonClassifier().fit(X, y, rng.integers(900, 1100, 80))
    grouped = es.ComparisonClassifier().fit(visits, y[patient], groups=patient)
    for model in weighted, grouped:
        assert model.predict_proba(new).max(axis=1).mean() < 0.68
    named = es.ComparisonClassifier().fit(
        pd.DataFrame(visits).add_prefix("x").assign(patient=patient), y[patient]
    )
    assert named.predict_proba(pd.DataFrame(new).add_prefix("x").assign(patient=0)).max(axis=1).mean() < 0.68


@pytest.mark.parametrize(
    "selector",
    [
        SelectFromModel(es.ComparisonClassifier(), max_features=3),
        RFE(es.ComparisonClassifier(), n_features_to_select=3, step=4),
    ],
)
def test_the_classifier_drives_selectors(selector, rng):
    X, y = load_wine(return_X_y=True)
    assert selector.fit(np.c_[X, rng.normal(size=(178, 6))], y).get_support()[:13].sum() == 3


def test_words_pass_through_a_pipeline(rng):
    X, y, _ = customers(rng)
    steps = es.ScoreSelector(), es.ScoreTransformer(1, add_indicator=True)
    pipeline = make_pipeline(*steps, LogisticRegression()).set_output(transform="pandas").fit(X, y)
    assert pipeline[:2].get_feature_names_out()[-4:].tolist() == [
        "plan=basic",
        "plan=plus",
        "plan=team",
        "c=gaps",
    ]
    np.testing.assert_allclose(pipeline[:2].transform(X).std(ddof=0).iloc[-4:], 1)
    plain = make_pipeline(es.ScoreSelector(), es.ComparisonClassifier()).fit(X, y)
    assert plain.score(X, y) > 0.62


def test_the_default_selector_keeps_the_discoveries(rng):
    selector = es.ScoreSelector().fit(*load_digits(return_X_y=True))
    np.testing.assert_array_equal(selector.get_support(), selector.screening_.qvalue <= 0.05)
    assert selector.get_support().sum() > 50
    noise = rng.normal(size=(100, 30)), np.arange(100) % 2
    assert [es.ScoreSelector(fdr=fdr).fit(*noise).get_support().sum() for fdr in (None, 0.01)] == [1, 0]


@pytest.mark.parametrize("k", [5, None])
def test_redundant_features_are_skipped(k, rng):
    X, y = make_friedman1(1000, 10, noise=1, random_state=0)
    chosen = (
        es.ScoreSelector(k, skip_redundant=True)
        .fit(np.tile(X, 3) + rng.normal(0, 0.002, (1000, 30)), y)
        .selected_
    )
    assert sorted(chosen % 10) == [0, 1, 2, 3, 4]


def test_dates_mean_the_same_in_any_unit(rng):
    y = np.arange(200) % 2
    frame = pd.DataFrame(
        {"day": pd.Timestamp("2020") + pd.to_timedelta(100 * y + rng.integers(100, size=200), "D")}
    )
    assert es.ComparisonClassifier().fit(frame, y).score(frame.astype("datetime64[ns]"), y) > 0.97
