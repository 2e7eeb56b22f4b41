"""The demonstration: each paper's method on data that need no download."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from ..inverse.select.method import select
from ..plots.features import draw_scores
from ..scores.ranks import mid_ranks, rank_scores
from ..screening.screen.method import screen
from .curves import Fitted, curves_report
from .page_tables import Table
from .report import Plot, Report
from .samples import screening_report


def _echoes() -> pd.DataFrame:
    """Return a made-up decay for the manual's commands to run on."""
    time = np.arange(1, 1001) * 0.5
    signal = np.random.default_rng(0).normal(3 * np.exp(-time / 8) + np.exp(-time / 120), 0.01)
    return pd.DataFrame({"time (ms)": time, "signal": signal})


def demo_report() -> Report:
    states = np.arange(1, 51)
    kernel = np.exp(-np.outer(np.arange(1, 101) / 100, states))
    truth = np.exp(-(np.log(states / 7) ** 2) / np.log(16))
    truth /= truth.sum()
    sigma = 1e-3 * kernel @ truth
    selection = select(
        kernel, np.random.default_rng(0).normal(kernel @ truth, sigma), sigma, 1, weighted=False
    )
    error = np.linalg.norm(selection.distribution - truth) / np.linalg.norm(truth)
    curve = curves_report([Fitted("the 2001 paper's example", selection)], [], [], "exponential")
    cancer = load_breast_cancer(as_frame=True)
    labels = cancer.target_names[cancer.target]
    table = screening_report(screen(cancer.data, labels), "", [], [])

    def beside_the_truth(ax: Any) -> None:
        selection.plot(ax).plot(truth, "k:", label="truth")
        ax.legend(frameon=False)

    x = np.arange(200)
    headings = (
        f"The 2001 paper's example: 100 measurements with 0.1% noise, recovered to {error:.1%}.",
        "The Wisconsin breast cancer table (Wolberg, Street and Mangasarian), as scikit-learn ships it.",
    )
    return Report(
        title="entrosieve demonstration",
        findings=[curve.findings[0], headings[0], f"{headings[1]} {table.findings[0]}"],
        sources=[],
        text=f"{headings[0]}\n{selection}\n\n{headings[1]}\n{table.text}\n",
        data=lambda: curve.data() | table.data(),
        methods=f"{curve.methods} {table.methods}",
        papers=curve.papers + table.papers,
        tables=[
            *table.tables,
            *curve.tables,
            Table("echoes", _echoes),
            Table("patients", lambda: cancer.data.assign(diagnosis=labels)),
        ],
        plots=[
            curve.plots[0]._replace(draw=beside_the_truth),
            curve.plots[1],
            *table.plots,
            Plot(
                "scores",
                "The first four score functions.",
                lambda ax: draw_scores(ax, mid_ranks(x), rank_scores(x)),
            ),
        ],
    )
