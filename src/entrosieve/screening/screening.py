"""The result of ``screen``."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..compute.arrays import Array
from ..compute.result import read_only
from .findings import Findings, words_for

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

NEAR_THE_TOP = 50


def gap_of(ranked: Array) -> int:
    """Count the scores, highest first, that stand before the largest drop among the first fifty."""
    drops = -np.diff(ranked[: NEAR_THE_TOP + 1])
    return int(np.argmax(drops)) + 1 if drops.any() else ranked.size * bool(ranked[0])


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Findings):
    """How much each feature differs between the groups, in the order of X's columns.

    For two groups, ``components`` are correlations with membership of ``groups[1]``; for more, they are
    correlation ratios.

    Attributes
    ----------
    standout
        The group that ``difference`` describes: the second of two, or the one most unlike the rest.
    """

    standout: Array
    contrasts: Array

    @cached_property
    def difference(self) -> Array:
        """How ``standout`` differs: "higher", "lower", "wider", "narrower", "shape" or "none"."""
        return read_only(words_for(self.contrasts))

    @cached_property
    def ranking(self) -> Array:
        """The columns, from 0, highest score first."""
        return read_only(np.argsort(-self.score.round(12), kind="stable"))

    @property
    def gap(self) -> int:
        """How many features stand before the largest drop among the fifty highest scores."""
        return gap_of(self.score[self.ranking])

    def summary(self) -> str:
        top = self.to_frame().iloc[self.ranking[:10]][["score", "pvalue", "qvalue", "group", "difference"]]
        return (
            f"{self._design()}\n{np.count_nonzero(self.qvalue <= 0.05):,} differ at FDR 5%. "
            f"The largest gap is after {self.gap}.\n"
            + top.reset_index().to_string(
                index=False, float_format="{:.2g}".format, formatters={"score": "{:.4f}".format}
            )
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a feature, in the order of X's columns."""
        import pandas as pd

        columns = {"score": self.score, "rank": np.argsort(self.ranking) + 1}
        columns |= {"pvalue": self.pvalue, "log10_pvalue": self.log10_pvalue, "qvalue": self.qvalue}
        columns |= {"group": self.standout, "difference": self.difference}
        columns |= {f"component_{j}": values for j, values in enumerate(self.components.T, 1)}
        return pd.DataFrame(columns, index=pd.Index(self.features, name="feature"))

    def plot(self, ax: "Axes | None" = None, *, top: int = 30) -> "Axes":
        """Draw the highest scores, split into their components, and the gap."""
        from ..plots.features import draw_ranking

        shown = self.ranking[: max(top, self.gap + 3)]
        return draw_ranking(ax, self.features[shown], self.components[shown] ** 2, self.gap)
