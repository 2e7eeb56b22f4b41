"""``entrosieve demo``."""

from pathlib import Path


def demo(*, out: Path = Path("entrosieve-demo")) -> None:
    """Run the example of the 2001 paper, and screen the Wisconsin breast cancer table."""
    import numpy as np
    from sklearn.datasets import load_breast_cancer

    from ..inverse.select import select
    from ..plots.features import draw_scores
    from ..reports.report import Plot, Report
    from ..scores.ranks import mid_ranks, rank_scores
    from ..screening.screen import screen

    bins = np.arange(1, 51)
    kernel = np.exp(-np.outer(np.arange(1, 101) / 100, bins))
    truth = np.exp(-(np.log(bins / 7) ** 2) / np.log(16))
    exact = kernel @ truth / truth.sum()
    selection = select(
        kernel, np.random.default_rng(0).normal(exact, 1e-3 * exact), 1e-3 * exact, 1, weighted=False
    )
    cancer = load_breast_cancer(as_frame=True)
    screening = screen(cancer.data, cancer.target_names[cancer.target])
    x = np.arange(200)
    plots = [
        Plot("fit", "", selection.plot_fit),
        Plot("distribution", "", selection.plot),
        Plot("ranking", "", screening.plot, (6.4, 6.4)),
        Plot("scores", "", lambda ax: draw_scores(ax, mid_ranks(x), rank_scores(x))),
    ]
    Report(plots=plots).write(out)
    print(f"{selection}\n\n{screening}\n\nThe figures are in {out}")
