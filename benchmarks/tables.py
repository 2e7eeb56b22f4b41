"""The classifier and the selector on ordinary tables, against the explainable boosting machine."""

import warnings

import numpy as np
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import entrosieve as es

from .harness import duration, gain, table
from .public_tables import UNSEEN, load


def validated(model, X, y):
    """Return the log loss and the mean seconds to fit."""
    folds = StratifiedKFold(3, shuffle=True, random_state=1)
    found = cross_validate(model, X, y, cv=folds, scoring="neg_log_loss", error_score="raise")
    return -found["test_score"].mean(), found["fit_time"].mean()


def row(name, figures):
    ours, selected, machine, boosting = figures
    return (
        name,
        *(f"{loss:.3f} / {duration(time)}" for loss, time in (ours, machine, boosting)),
        f"{selected[0] / ours[0]:.3f}",
    )


def public():
    from interpret.glassbox import ExplainableBoostingClassifier

    ours = es.ComparisonClassifier()
    selected = make_pipeline(es.ScoreSelector().set_output(transform="pandas"), ours)
    models = (
        ours,
        selected,
        ExplainableBoostingClassifier(n_jobs=1),
        HistGradientBoostingClassifier(early_stopping=True, random_state=0),
    )
    figures = []
    for source in UNSEEN:
        X, y = load(*source)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        ours.fit(X[::5], y[::5])  # to warm up
        figures.append([validated(model, X, y) for model in models])
        own, _, *losses = (loss for loss, _ in figures[-1])
        gain(
            "Log loss, ordinary tables",
            ("explainable boosting", "boosting")[np.argmin(losses)],
            min(losses) / own,
        )
        yield row(f"{source[1]}, {len(X):,} x {X.shape[1]}", figures[-1])
    yield row("**geometric mean**", stats.gmean(figures))


def with_copies(X, noise, rng):
    return np.hstack([X + noise * X.std(axis=0) * rng.normal(size=X.shape) for _ in range(4)])


def redundancy():
    rng = np.random.default_rng(0)
    linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    studies = [
        (name, *loader(return_X_y=True), size, f_classif, linear, "neg_log_loss")
        for name, loader, size in (
            ("wine", load_wine, 4),
            ("breast cancer", load_breast_cancer, 4),
            ("digits", load_digits, 16),
        )
    ]
    friedman = make_friedman1(1000, 20, noise=1, random_state=0)
    studies.append(
        (
            "Friedman's regression",
            *friedman,
            5,
            f_regression,
            HistGradientBoostingRegressor(),
            "neg_mean_squared_error",
        )
    )
    for name, X, y, size, test, model, loss in studies:
        for title, copied in (
            ("as it is", X),
            ("exact copies", with_copies(X, 0, rng)),
            ("noisy copies", with_copies(X, 0.1, rng)),
        ):
            selectors = (
                es.ScoreSelector(size, skip_redundant=True),
                es.ScoreSelector(size),
                SelectKBest(test, k=size),
            )
            yield (
                name,
                title,
                size,
                *(
                    -cross_val_score(make_pipeline(s, model), copied, y, scoring=loss).mean()
                    for s in selectors
                ),
            )


def main():
    warnings.simplefilter("ignore")
    table(
        "Redundant features",
        "Five-fold log loss of logistic regression, or squared error of boosting, on the features kept. With copies each feature is there four times.",
        ("Table", "Features", "Kept", "`skip_redundant=True`", "By rank", "`SelectKBest`, F test"),
        redundancy(),
    )
    table(
        "Ordinary tables",
        "Log loss / time to fit, by three-fold cross-validation on one thread, on tables that were not tuned on. The explainable boosting machine has its defaults, which average 14 fits, and boosting stops early. The last column is our log loss behind the default `ScoreSelector`, over that without it.",
        ("Table", "entrosieve", "Explainable boosting", "Histogram boosting", "Selected"),
        public(),
    )


if __name__ == "__main__":
    main()
