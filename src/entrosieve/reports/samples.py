"""Reports of ``screen``, ``markers``, ``classify``, ``compare`` and ``density``."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..scores.words import WORDS
from .page_tables import Table, plain_heading
from .report import Plot, Report

if TYPE_CHECKING:
    from ..densities.compare.result import Comparison
    from ..densities.density.result import Density
    from ..estimators.assessment import Assessment
    from ..screening.markers.result import Markers
    from ..screening.screen.result import Screening

TEST = (
    "Each feature's mid-ranks were turned into {degree} orthonormal scores, and its importance is the sum of their squared "
    "correlations with the {target} (Mukhopadhyay, Parzen and Lahiri 2012). {tests} Q-values are Benjamini and Hochberg's. {steps}"
)
TESTS = {
    "moderated": "The moderated test shares variances among the features (Smyth 2004), on a scale chosen from the data and with "
    "outliers drawn in. It was joined to tests of spread and of ranks by a Cauchy combination (Liu and Xie 2020).",
    "adaptive ranks": "The adaptive rank test takes the smallest weighted p-value of the nested sums, calibrated to the permutation null.",
    "rank comoments": "Blocks of those correlations were tested with tails from their permutation cumulants, and joined by a Cauchy combination (Liu and Xie 2020).",
    "adjusted ranks": "Scores and groups were regressed on a basis of the covariates. Nested sums of the partial correlations were tested "
    "with tails from their permutation cumulants, and joined by a Cauchy combination (Liu and Xie 2020).",
    "rank sums": "Rank sums were tested against their permutation null, as Wilcoxon's and Kruskal and Wallis' are.",
    "signed ranks": "Pairs were tested by Wilcoxon's signed ranks.",
}
SMALLEST = "The p-value is from the smallest weighted p-value of the nested sums of squared scores."
FITTED = "The reference was fitted by maximum likelihood, and the p-value is from a parametric bootstrap of the quantile plot's scores."
SAMPLES = ("samples",)


def _main_columns(key: str) -> str:
    return "" if key.startswith("component_") or key in ("strength", "log10_pvalue") else plain_heading(key)


def _methods(result: "Screening | Markers", steps: list[str]) -> str:
    tests = " ".join(text for name, text in TESTS.items() if name in result.test)
    return TEST.format(
        target="outcome's own scores" if hasattr(result, "outcome") else "group",
        degree=result.components.shape[-1],
        tests=tests,
        steps=" ".join([*steps, *result.notes]),
    ).rstrip()


def screening_report(result: "Screening", title: str, sources: list[str], steps: list[str]) -> Report:
    def table() -> pd.DataFrame:
        return result.to_frame().iloc[result.ranking].reset_index(names="name")

    sure, best = result.qvalue <= 0.05, result.ranking[0]
    words = (word if word in WORDS else "by category" for word in result.difference[sure])
    kinds = ", ".join(f"{count:,} {word}" for word, count in Counter(words).most_common())
    is_ordered = hasattr(result, "outcome")
    verb = "change with the outcome" if is_ordered else "differ between the groups"
    findings = [f"{sure.sum():,} of {sure.size:,} features {verb} at a false discovery rate of 5%."]
    if sure.any():
        where = f"In {result.groups[1]}" if result.groups.size == 2 else "In the group that stands out"
        findings.append(f"{'As it rises' if is_ordered else where}: {kinds}.")
        findings.append(
            f"The strongest is {result.features[best]}, and the ranking's largest gap is after {result.gap}."
        )
    return Report(
        title,
        findings,
        sources,
        str(result),
        lambda: {
            "features": table().to_dict("records"),
            "gap": result.gap,
            "outcome": "ordered" if is_ordered else "groups",
            "groups": [] if is_ordered else result.groups,
            "sizes": result.sizes,
            "unlabelled": result.unlabelled,
            "test": result.test,
            "notes": result.notes,
        },
        _methods(result, steps),
        SAMPLES,
        tables=[Table("features", table, "Features, strongest first", _main_columns)],
        plots=[
            Plot(
                "ranking",
                "The strongest features, split by the kind of difference.",
                result.plot,
                (6.4, 1.4 + 0.17 * result.bars()),
            ),
            Plot(
                "comparisons",
                "The top features against the outcome, with their running mean and quartiles."
                if is_ordered
                else "How the top features differ: above 1, the group is over-represented at that quantile.",
                result.plot_comparisons,
                (7.0, 5.2),
            ),
        ][: 1 + bool(result.drawable())],
    )


def markers_report(result: "Markers", title: str, sources: list[str], steps: list[str]) -> Report:
    def table() -> pd.DataFrame:
        return result.to_frame().rename(columns={"feature": "name"})

    def data() -> dict[str, Any]:
        groups = [
            {"name": name, "features": rows.drop(columns="group").to_dict("records")}
            for name, rows in table().groupby("group", sort=False)
        ]
        return {
            "groups": groups,
            "reference": result.reference,
            "unlabelled": result.unlabelled,
            "test": result.test,
            "notes": result.notes,
        }

    lines = str(result).split("\n")
    count = int((result.qvalue <= 0.05).any(axis=0).sum())
    against = "the rest" if result.reference is None else result.reference
    rows = min(result.groups.size, 20)
    return Report(
        title,
        [
            f"{count:,} of {result.features.size:,} features set a group apart from {against} at a false discovery rate of 5%.",
            *lines[1:13],
        ],
        sources,
        str(result),
        data,
        _methods(result, steps),
        SAMPLES,
        tables=[
            Table("markers", table),
            Table(
                "top",
                lambda: table().groupby("group", sort=False).head(100),
                "The top 100 of each group; markers.csv has all",
                _main_columns,
            ),
        ],
        plots=[
            Plot(
                "markers",
                "The top markers. Colour is the AUC and size the share expressing.",
                result.plot,
                (max(9.0, 2.5 + 0.7 * rows), 2.4 + 0.3 * rows),
            )
        ],
    )


def _named_pairs(features: pd.DataFrame) -> pd.DataFrame:
    names = [
        a if pd.isna(b) else f"{a} x {b}" for a, b in zip(features.feature, features.partner, strict=True)
    ]
    return features.assign(feature=names).drop(columns="partner")


def classification_report(
    found: "Assessment", predictions: pd.DataFrame | None, title: str, sources: list[str], steps: list[str]
) -> Report:
    from ..plots.features import draw_confusion, draw_importances

    features, classes = found.features, found.model.classes_
    findings = [
        f"The cross-validated error is {found.error:.1%}, against {found.chance:.1%} for always naming the largest group.",
        f"The log loss is {found.log_loss:.3f}.",
        *found.notes,
    ]
    tables = [
        Table("features", lambda: features, "Features behind the decisions"),
        Table("held-out", lambda: found.held_out),
    ]
    text = [
        *findings,
        _named_pairs(features).head(10).to_string(index=False, float_format="{:.3f}".format)
        if len(features)
        else "No feature helps.",
    ]
    data = {
        "error": found.error,
        "log_loss": found.log_loss,
        "chance_error": found.chance,
        "folds": found.folds,
        "classes": classes,
    }
    if predictions is not None:
        tables.insert(0, Table("predictions", lambda: predictions, "Predictions"))
        text.append(predictions.to_string(index=False, float_format="{:.3f}".format, max_rows=60))
        data["predictions"] = predictions.to_dict("records")
    return Report(
        title,
        findings,
        sources,
        "\n".join(text),
        lambda: data | {"features": features.to_dict("records")},
        "The classifier is penalised logistic regression on orthonormal scores of each feature's mid-ranks (Mukhopadhyay, Parzen "
        f"and Lahiri 2012), on categories and gaps, and on products of two features' scores. It was assessed by stratified {found.folds}-fold cross-validation, with ranks, selection and calibration "
        f"inside each fold. {' '.join(steps)}".rstrip(),
        SAMPLES,
        tables=tables,
        plots=[
            Plot(
                "confusion",
                "Held-out samples by their true and predicted group.",
                lambda ax: draw_confusion(ax, classes, found.confusion),
                (6.4, 4.6),
            ),
            Plot(
                "features",
                "The features that weigh most.",
                lambda ax: draw_importances(ax, features.head(20)),
                (6.4, 4.6),
            ),
        ],
    )


def comparison_report(result: "Comparison", names: tuple[str, str], sources: list[str]) -> Report:
    sentence = result.describe(*names)
    fields = (
        "degree multipliers log_partition kullback_leibler pvalue log10_pvalue difference sizes parameters"
    )
    return Report(
        f"{names[0]} against {names[1]}",
        [sentence],
        sources,
        "\n".join([sentence, *str(result).split("\n")[1:]]),
        lambda: {name: getattr(result, name) for name in fields.split()} | {"sentence": sentence},
        f"The comparison density is a maximum-entropy model of degree {result.degree} on Legendre scores of the ranks (Mukhopadhyay, "
        f"Parzen and Lahiri 2012). {FITTED if result.parameters else SMALLEST}",
        SAMPLES,
        tables=[
            Table(
                "path",
                lambda: pd.DataFrame(
                    {
                        "degree": np.arange(result.log_partition.size) + 1,
                        "log_partition": result.log_partition,
                    }
                ),
                "log Z by degree",
            ),
            Table("comparison", result.to_frame),
        ],
        plots=[
            Plot(
                "comparison",
                f"The comparison density with its 95% band. Above 1, {names[0]} is over-represented.",
                result.plot,
            )
        ],
    )


def density_report(result: "Density", name: str, sources: list[str]) -> Report:
    levels = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
    modes, quantiles = result.modes(), result.ppf(levels)
    facts = {
        "name": name,
        "size": result.size,
        "discrete": result.discrete,
        "modes": modes,
        "entropy": result.entropy(),
    }
    return Report(
        f"The distribution of {name}",
        [
            f"{name} has {'one mode' if modes.size == 1 else f'{modes.size} modes'}, at {', '.join(f'{mode:.4g}' for mode in modes)}.",
            f"Half of it lies between {quantiles[2]:.4g} and {quantiles[4]:.4g}, and the median is {quantiles[3]:.4g}.",
            *([f"{result.describe_atoms()}."] if hasattr(result, "describe_atoms") else []),
        ],
        sources,
        str(result),
        lambda: (
            facts
            | {"quantiles": dict(zip(levels, quantiles, strict=True))}
            | result.to_frame().to_dict("list")
        ),
        "The estimate is a parametric base times a maximum-entropy comparison density (Neyman's model, as in Mukhopadhyay, Parzen "
        "and Lahiri 2012), averaged over bases and degrees by penalised likelihood.",
        SAMPLES,
        tables=[
            Table("quantiles", lambda: pd.DataFrame({"level": levels, "quantile": quantiles}), "Quantiles"),
            Table("density", result.to_frame),
        ],
        plots=[Plot("density", "The estimate over the sample's histogram.", result.plot)],
    )
