import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import entrosieve as es
from benchmarks.classification import MODELS, spread_only, validated
from benchmarks.screening import studies
from entrosieve.estimators import classifier


@parametrize_with_checks(
    [
        es.ScoreTransformer(),
        es.ScoreSelector(),
        es.ScoreSelector(skip_redundant=True),
        es.ComparisonClassifier(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_transformer_gives_the_training_scores_and_keeps_names(rng):
    frame = pd.DataFrame({"a": rng.normal(size=50), "b": rng.poisson(2, 50)})
    transformer = es.ScoreTransformer(2).set_output(transform="pandas")
    found = transformer.fit_transform(frame)
    assert found.columns.tolist() == ["a_S1", "a_S2", "b_S1", "b_S2"]
    np.testing.assert_allclose(
        found, np.hstack([es.rank_scores(frame[name], 2) for name in frame]), atol=1e-12
    )
    new = transformer.transform(pd.DataFrame({"a": [1e9], "b": [np.nan]}))
    np.testing.assert_allclose(new.iloc[0], [*found.iloc[frame.a.argmax(), :2], 0, 0])


@pytest.mark.parametrize(
    "selector",
    [es.ScoreSelector(), es.ScoreSelector(10), es.ScoreSelector(fdr=0.001), SelectKBest(es.score_func)],
)
def test_selectors_find_planted_features(selector, rng):
    X, y = spread_only(rng)
    X[y == 1, :10] *= 3
    assert selector.fit(X, y).get_support(indices=True).tolist() == list(range(10))


def test_pipeline_grid_search_and_pickle(rng):
    X, y = spread_only(rng)
    pipeline = make_pipeline(es.ScoreSelector(), es.ScoreTransformer(), LogisticRegression())
    search = GridSearchCV(pipeline, {"scoreselector__k": [1, 10]}, n_jobs=2, cv=3).fit(X, y)
    assert pickle.loads(pickle.dumps(search)).score(X, y) > 0.9


@pytest.mark.parametrize("screened_first", [False, True])
def test_spread_alone_is_learnt_with_calibrated_probabilities(screened_first, rng, monkeypatch):
    if screened_first:
        monkeypatch.setattr(classifier, "MOST_SCORES", 1)
    (X, y), (new, truth) = spread_only(rng), spread_only(rng)
    model = es.ComparisonClassifier().fit(X, y)
    assert model.score(new, truth) > 0.88
    assert model.predict_proba(new).max(axis=1).mean() == pytest.approx(model.score(new, truth), abs=0.06)
    top = model.explain().head(8)
    assert (set(top.feature) < set(range(10)), set(top.difference)) == (True, {"wider"})
    logits = model.contributions(new).sum(axis=2) + model.intercept_
    np.testing.assert_array_equal(logits.argmax(axis=1), model.predict(new))
    shuffled = es.ComparisonClassifier().fit(X, rng.permutation(y))
    assert log_loss(truth, shuffled.predict_proba(new)) < 0.74


def test_explanations_hold_of_the_data_when_features_are_correlated():
    X, y = load_breast_cancer(return_X_y=True)
    shifts = es.ComparisonClassifier().fit(X, y).explain().query("difference in ('higher', 'lower')")
    higher = np.median(X[y == 1], axis=0) > np.median(X[y == 0], axis=0)
    assert len(shifts) > 20
    np.testing.assert_array_equal(shifts.difference == "higher", higher[shifts.feature])


def test_sparse_nan_and_class_weights(rng):
    y = np.arange(150) % 3
    X = rng.poisson(0.5 + y[:, None] * (np.arange(30) < 5)).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    dense = es.ComparisonClassifier().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        es.ComparisonClassifier().fit(sparse.csr_array(X), y).predict_proba(sparse.csr_array(X)), dense
    )
    weighted = es.ComparisonClassifier(class_weight={0: 5, 1: 1, 2: 1}).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(weighted[:, 0] / weighted[:, 1], 5 * dense[:, 0] / dense[:, 1])


def test_better_than_the_usual_classifiers_on_the_public_studies(shared):
    figures = [[validated(model, X, y, 1)[:2] for model in MODELS.values()] for _, X, y in studies()]
    (error, loss), *others = np.mean(figures, axis=0)
    assert loss < min(other[1] for other in others)
    assert error <= min(other[0] for other in others) + 1 / 62 / len(figures)  # one of colon's samples
