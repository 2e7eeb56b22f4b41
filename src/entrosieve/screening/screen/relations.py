"""The result of ``screen`` with an ordered outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NoReturn

import numpy as np

from ...compute.arrays import Array
from ...compute.result import read_only
from .result import Screening

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Relations(Screening):
    """How each feature changes with the outcome. There are no groups, so ``auc`` and the fold changes are NaN.

    Attributes
    ----------
    comoments
        (features, scores, the outcome's scores): their correlations, partial ones if anything was adjusted for.
        ``components`` are the lengths of its rows.
    outcome
        Its values in the samples, or replicates, that took part.
    """

    comoments: Array
    outcome: Array
    adjusted: bool

    _shown: ClassVar = "score correlation pvalue qvalue difference"
    _verb: ClassVar = "change with it"

    @cached_property
    def correlation(self) -> Array:
        """Of the first scores, which by default is Spearman's. It is NaN for a category."""
        numeric = [self._is_numeric(k) for k in range(self.features.size)]
        return read_only(np.where(numeric, self.comoments[:, 0, 0], np.nan))

    @cached_property
    def difference(self) -> Array:
        """What the feature does as the outcome rises.

        Its level "rises", "falls", "peaks", "dips" or "cycles"; it "spreads" or "narrows"; or else "shape",
        "more gaps", "fewer gaps" or "none". For a category, "more" and the level.
        """
        return self._worded(self.contrasts)

    def _design(self) -> str:
        span = f"from {self.outcome.min():.4g} to {self.outcome.max():.4g}"
        return f"{self.features.size:,} features against an outcome {span} in {self.outcome.size:,} samples{self._left_out()}"

    def _is_comparable(self, place: int) -> bool:
        return self._is_numeric(column := self.ranking[place]) and bool(self.score[column] > 0)

    def _effects(self) -> dict[str, Array]:
        return {"difference": self.difference, "correlation": self.correlation}

    def comparison(self, place: int = 0) -> NoReturn:
        raise ValueError("an ordered outcome has no groups to compare: plot_comparisons draws its relations")

    def plot_comparisons(self, ax: "Axes | None" = None, *, top: int = 6) -> "Axes":
        """Draw up to nine top features against the outcome, with their running quartiles."""
        from ...plots.densities import panels
        from ...plots.features import draw_relation

        shown = [(self.ranking[place], self.leading[0][place]) for place in self.drawable()[:top]]
        frame, axes = panels(ax, len(shown))
        for (k, values), panel in zip(shown, axes, strict=True):
            title = f"{self.features[k]}: {self.difference[k]}"
            draw_relation(
                panel, self.outcome, values, title, "adjusted normal score" if self.adjusted else "value"
            )
        return frame
