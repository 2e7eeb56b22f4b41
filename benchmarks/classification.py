"""Error, log loss and fitting time of ``ComparisonClassifier``, and the speed of the other estimators."""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

import entrosieve as es

from .harness import RACE, SHARED, duration, gain, race, table
from .screening import studies

MODELS = {
    "entrosieve": es.ComparisonClassifier(),
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)),
    "50 best, logistic": make_pipeline(
        StandardScaler(), SelectKBest(k=50), LogisticRegression(max_iter=2000)
    ),
    "random forest": RandomForestClassifier(random_state=0),
}


def validated(model, X, y, repeats=4, seed=1):
    """Return the error, the log loss and the median seconds to fit."""
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=seed)
    found = cross_validate(model, X, y, cv=folds, scoring=("accuracy", "neg_log_loss"), error_score="raise")
    return 1 - found["test_accuracy"].mean(), -found["test_neg_log_loss"].mean(), np.median(found["fit_time"])


def spread_only(rng):
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 500))
    X[y == 1, :10] *= 2.5
    return X, y


def cell(figures):
    return f"{figures[0]:.3f} / {figures[1]:.3f} / {duration(figures[2])}"


def accuracy():
    rows, rng = [], np.random.default_rng(0)
    for name, X, y in studies():
        rows.append([validated(model, X, y) for model in MODELS.values()])
        best = 1 + np.argmin([loss for _, loss, _ in rows[-1][1:]])
        gain("Log loss, expression studies", list(MODELS)[best], rows[-1][best][1] / rows[-1][0][1])
        yield name, *map(cell, rows[-1])
    yield "**mean**", *map(cell, np.mean(rows, axis=0))
    for name, data in (
        ("spread alone", spread_only(rng)),
        ("shuffled labels, even classes", (X, rng.permutation(y))),
    ):
        yield name, *(cell(validated(model, *data, 2)) for model in MODELS.values())
    golub, split = (pd.read_csv(SHARED / "expression" / name) for name in ("golub.csv.gz", "golub_split.csv"))
    X, y, train = golub.iloc[:, 1:].to_numpy(), golub.label.to_numpy(), (split.split == "train").to_numpy()
    wrong = [
        (model.fit(X[train], y[train]).predict(X[~train]) != y[~train]).sum() for model in MODELS.values()
    ]
    yield "Golub's own split", *(f"{count} of {(~train).sum()} wrong" for count in wrong)


def speed():
    for shape in (100, 200), (5000, 300):
        X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
        X[y == 1, :10] += 0.5
        size = f"{shape[0]:,} x {shape[1]:,}"
        yield race(
            "`ComparisonClassifier.fit`",
            f"`ComparisonClassifier.fit`, {size}",
            lambda X=X, y=y: MODELS["entrosieve"].fit(X, y),
            random_forest=lambda X=X, y=y: MODELS["random forest"].fit(X, y),
            boosting=lambda X=X, y=y: HistGradientBoostingClassifier(early_stopping=True).fit(X, y),
            logistic_regression=lambda X=X, y=y: MODELS["logistic regression"].fit(X, y),
        )
        yield race(
            "`ScoreSelector.fit`",
            f"`ScoreSelector.fit`, {size}",
            lambda X=X, y=y: es.ScoreSelector().fit(X, y),
            mutual_information=lambda X=X, y=y: mutual_info_classif(X, y),
            F_test=lambda X=X, y=y: SelectKBest().fit(X, y),
        )
        yield race(
            "`ScoreTransformer`",
            f"`ScoreTransformer.fit_transform`, {size}",
            lambda X=X: es.ScoreTransformer().fit_transform(X),
            QuantileTransformer=lambda X=X: QuantileTransformer().fit_transform(X),
        )


def main():
    warnings.simplefilter("ignore")
    if SHARED.is_dir():
        table(
            "Classification",
            "Error / log loss / time to fit, by five-fold cross-validation repeated four times on the raw tables, one thread.",
            ("Study", *MODELS),
            accuracy(),
        )
    table("Speed of the estimators", "Warm, one thread.", RACE, speed(), alone=True)


if __name__ == "__main__":
    main()
