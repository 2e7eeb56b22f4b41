"""The result of ``screen``."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...compute.arrays import Array, whole
from ...compute.result import read_only
from ...scores.ranks import mid_ranks
from ..findings import Findings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ...densities.compare.result import Comparison

NEAR_THE_TOP = 50


def ranking_of(score: Array) -> Array:
    """Return the columns from the highest score down; equal scores keep their order."""
    return np.argsort(-score.round(12), kind="stable")


def gap_of(ranked: Array) -> int:
    """Count the scores, highest first, that stand before the largest drop among the first fifty."""
    drops = -np.diff(ranked[: NEAR_THE_TOP + 1])
    if drops.max(initial=0) > 1e-12:
        return int(np.argmax(drops)) + 1
    return int(np.count_nonzero((ranked > 0) & (ranked > ranked[0] - 1e-12)))


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Findings):
    """How much each feature differs between the groups, in the order of X's columns.

    For two groups, ``components`` are correlations with membership of ``groups[1]``; for more, they are
    correlation ratios.

    Attributes
    ----------
    strength
        What the ranking goes by. It is ``score`` for a complete table tested by ranks, less for a feature with
        gaps, and follows the p-value in a small study.
    standout
        The group that ``difference``, ``auc`` and ``log2_fold_change`` describe: the second of two, or the one most unlike the rest.
    """

    strength: Array
    standout: Array
    contrasts: Array
    leading: tuple[
        Array, Array
    ]  # the ranking's first few features, one a row, and each sample's cell of the design

    _shown: ClassVar = "score auc pvalue qvalue group difference"
    _verb: ClassVar = "differ"

    @cached_property
    def difference(self) -> Array:
        """How ``standout`` differs: "higher", "lower", "wider", "narrower", "shape" or "none".

        Where its gaps say more than its values: "present", "absent", "fewer gaps" or "more gaps". For a category,
        "more" and the level.
        """
        return self._worded(self.contrasts)

    @cached_property
    def ranking(self) -> Array:
        """The columns, from 0, strongest first."""
        return read_only(ranking_of(self.strength))

    @property
    def gap(self) -> int:
        """How many features stand before the largest drop among the fifty strongest."""
        return gap_of(self.strength[self.ranking])

    def summary(self) -> str:
        top = self.to_frame().iloc[self.ranking[:10]][self._shown.split()]
        return (
            "\n".join([self._design(), *self.notes])
            + f"\n{np.count_nonzero(self.qvalue <= 0.05):,} {self._verb} at FDR 5%, by {self.test}. "
            f"The largest gap is after {self.gap}.\n"
            + top.reset_index().to_string(
                index=False, float_format="{:.2g}".format, formatters={"score": "{:.4f}".format}
            )
        )

    def _effects(self) -> dict[str, Array]:
        names = {"group": self.standout, "difference": self.difference}
        return names | {"auc": self.auc, "log2_fold_change": self.log2_fold_change}

    def _is_numeric(self, column: int) -> bool:
        return self.levels is None or self.levels[column] is None

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a feature, in the order of X's columns."""
        import pandas as pd

        columns = {"score": self.score, "rank": np.argsort(self.ranking) + 1}
        columns |= {"pvalue": self.pvalue, "log10_pvalue": self.log10_pvalue, "qvalue": self.qvalue}
        columns |= self._effects() | {"strength": self.strength}
        columns |= {f"component_{j}": values for j, values in enumerate(self.components.T, 1)}
        return pd.DataFrame(columns, index=pd.Index(self.features, name="feature"))

    def comparison(self, place: int = 0) -> "Comparison":
        """Return the comparison density of the feature at this place of the ranking, among the first nine."""
        from ...densities.compare.method import compare

        leading, cells = self.leading
        if not len(leading):
            raise ValueError("so large a screening keeps no values: call compare on the feature itself")
        values = leading[whole(place, "place", 0, len(leading) - 1)]
        if not self._is_numeric(self.ranking[place]):
            raise ValueError(f"{self.features[self.ranking[place]]} is a category, which has no quantiles")
        known = ~np.isnan(values)
        values, ranks = values[known], np.empty(known.sum())
        strata, groups = np.divmod(cells[known], self.groups.size)
        for rows in np.split(np.argsort(strata), np.unique(strata, return_counts=True)[1].cumsum()[:-1]):
            ranks[rows] = mid_ranks(values[rows])
        inside = self.groups[groups] == self.standout[self.ranking[place]]
        return compare(ranks[inside], ranks[~inside])

    def _is_comparable(self, place: int) -> bool:
        leading, cells = self.leading
        column, groups = self.ranking[place], cells[~np.isnan(leading[place])] % self.groups.size
        members = np.count_nonzero(self.groups[groups] == self.standout[column])
        return bool(self._is_numeric(column) and self.score[column] > 0 and 2 <= members <= groups.size - 2)

    def drawable(self) -> list[int]:
        """Return the places of the ranking that ``plot_comparisons`` can draw: numbers that vary, among the first nine."""
        return [place for place in range(len(self.leading[0])) if self._is_comparable(place)]

    def plot_comparisons(self, ax: "Axes | None" = None, *, top: int = 6) -> "Axes":
        """Draw the comparison densities of up to nine top features: the 2012 paper's Figure 3."""
        from ...plots.densities import panels

        places = self.drawable()[:top]
        frame, axes = panels(ax, len(places))
        for place, panel in zip(places, axes, strict=True):
            column = self.ranking[place]
            title = f"{self.features[column]}: {self.standout[column]} {self.difference[column]}"
            self.comparison(place).plot(panel, title=title)
        return frame

    def bars(self, top: int = 30) -> int:
        """Return how many features ``plot`` draws: ``top``, or up to a gap that is near."""
        return min(max(top, min(self.gap, NEAR_THE_TOP) + 3), self.features.size)

    def plot(self, ax: "Axes | None" = None, *, top: int = 30) -> "Axes":
        """Draw the strongest features, split as their scores are, and the gap."""
        from ...plots.features import draw_ranking

        shown = self.ranking[: self.bars(top)]
        parts = self.components[shown, : self.tested] ** 2
        parts[~parts.any(axis=1), 0] = 1
        parts *= (self.strength[shown] / parts.sum(axis=1))[:, None]
        return draw_ranking(ax, self.features[shown], parts, self.gap)
