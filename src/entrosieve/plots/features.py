"""Score functions and rankings of features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..compute.arrays import Array
from .style import BLUE, GREY, PALETTE, RED, canvas, plain

MOST_DOTS = 2000
MEANINGS = ("location", "spread", "skew", "tails")


def _score_name(j: int) -> str:
    return f"$S_{{{j + 1}}}$" + (f" {MEANINGS[j]}" if j < len(MEANINGS) else "")


def draw_scores(ax: Axes | None, u: Array, scores: Array) -> Axes:
    """Draw each column of ``scores`` against the mid-rank: the 2012 paper's Figure 1."""
    ax = canvas(ax)
    order = np.argsort(u)
    for j, score in enumerate(scores.T):
        ax.plot(u[order], score[order], color=PALETTE[j % len(PALETTE)], label=_score_name(j))
    ax.set(xlabel="mid-rank u", ylabel="score", xlim=(0, 1))
    ax.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def draw_ranking(ax: Axes | None, names: Array, parts: Array, gap: int) -> Axes:
    """Draw importances as stacked bars, highest first, with the gap: the 2012 paper's Figure 2."""
    ax = canvas(ax, (6.4, 1.2 + 0.17 * len(names)))
    places = np.arange(len(names))
    for j, (part, end) in enumerate(zip(parts.T, parts.cumsum(axis=1).T, strict=True)):
        ax.barh(places, part, left=end - part, color=PALETTE[j % len(PALETTE)], label=_score_name(j))
    if 0 < gap < len(names):
        ax.axhline(gap - 0.5, color=RED, linestyle="--", linewidth=1, label=f"gap after {gap}")
    ax.set_yticks(places, [plain(name, 28) for name in names], fontsize="small")
    ax.set(xlabel="strength, split as the squared components are", ylim=(len(names) - 0.4, -0.6))
    ax.set_xlim(0, 1.05 * max(parts.sum(axis=1).max(), 1e-3))
    ax.legend(
        frameon=False,
        ncols=5,
        loc="lower center",
        bbox_to_anchor=(0.45, 1),
        fontsize="small",
        columnspacing=1,
    )
    return ax


def draw_relation(ax: Axes, outcome: Array, values: Array, title: str, label: str) -> None:
    """Draw a feature against the outcome, with its quartiles and mean in each stretch."""
    known = np.isfinite(values) & np.isfinite(outcome)
    x, y = outcome[known], values[known]
    edges = np.unique(
        np.quantile(x, np.linspace(0, 1, int(np.clip(x.size**0.45, 2, 24)) + 1)[1:], method="lower")
    )
    stretches = [members for k in range(edges.size) if (members := np.searchsorted(edges, x) == k).any()]
    middles = [np.median(x[members]) for members in stretches]
    low, high = np.transpose([np.quantile(y[members], [0.25, 0.75]) for members in stretches])
    step = -(-x.size // MOST_DOTS)
    ax.plot(x[::step], y[::step], ".", color=GREY, alpha=0.4, markersize=3)
    ax.fill_between(middles, low, high, color=BLUE, alpha=0.25, linewidth=0, zorder=2)
    ax.plot(middles, [y[members].mean() for members in stretches], color=BLUE)
    ax.set(xlabel="outcome", ylabel=label)
    ax.set_title(plain(title, 36), fontsize="medium")


def draw_markers(ax: Axes | None, groups: Array, names: Array, auc: Array, expressing: Array) -> Axes:
    """Draw a dot for each group and feature, coloured by the AUC, as large as the share expressing."""
    ax = canvas(ax, (max(2.5 + 0.22 * len(names), 5), 1.8 + 0.3 * len(groups)))
    rows, columns = np.indices(auc.shape)
    dots = ax.scatter(
        columns,
        rows,
        110 * expressing.ravel() + 2,
        auc.ravel(),
        cmap="RdBu_r",
        vmin=0,
        vmax=1,
        edgecolors="grey",
        linewidths=0.4,
    )
    ax.figure.colorbar(dots, ax=ax, label="AUC")
    ax.set_xticks(range(len(names)), [plain(name, 20) for name in names], rotation=90, fontsize="small")
    ax.set_yticks(range(len(groups)), [plain(name, 24) for name in groups])
    ax.set(xlim=(-0.7, len(names) - 0.3), ylim=(len(groups) - 0.4, -0.6))
    return ax


def draw_confusion(ax: Axes | None, classes: Array, counts: Array) -> Axes:
    """Draw how many samples of each group were predicted to be in each."""
    ax = canvas(ax)
    shares = counts / counts.sum(axis=1, keepdims=True)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts if len(counts) <= 20 else []):
        ax.text(
            column,
            row,
            str(count),
            ha="center",
            va="center",
            color="white" if shares[row, column] > 0.6 else "black",
        )
    names = [plain(name, 20) for name in classes]
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="predicted", ylabel="true")
    return ax


def draw_importances(ax: Axes | None, table: Any) -> Axes:
    """Draw a classifier's features as bars, each with the class that it marks and how."""
    ax = canvas(ax)
    bars = ax.barh(range(len(table)), table["importance"], color=PALETTE[0])
    ax.bar_label(
        bars,
        [
            plain(f" {marked}: {word}" if word != "interaction" else f" with {partner}", 36)
            for marked, word, partner in zip(
                table["class"], table["difference"], table["partner"], strict=True
            )
        ],
        fontsize="x-small",
    )
    ax.set_yticks(range(len(table)), [plain(name, 28) for name in table["feature"]], fontsize="small")
    ax.set(xlabel="share of the weight", ylim=(max(len(table), 1) - 0.4, -0.6))
    ax.margins(x=0.45)
    return ax
