"""The result of ``screen``."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..compute.arrays import Array
from ..compute.result import Result, read_only

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

NEAR_THE_TOP = 50


def gap_of(ranked: Array) -> int:
    """Count the scores, highest first, that stand before the largest drop among the first fifty."""
    drops = -np.diff(ranked[: NEAR_THE_TOP + 1])
    return int(np.argmax(drops)) + 1 if drops.any() else ranked.size * bool(ranked[0])


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Result):
    """How much each feature differs between the groups, in the order of X's columns.

    Attributes
    ----------
    components
        (features, degree). For two groups, the correlation between each score and membership of
        ``groups[1]``; for more, the correlation ratio.
    features, groups, sizes
        The features' names, the groups' names in sorted order, and the samples in each group.
    unlabelled
        How many samples were left out for want of a label.
    """

    components: Array
    features: Array
    groups: Array
    sizes: Array
    unlabelled: int

    @cached_property
    def score(self) -> Array:
        """The importance of Eq. 4: the sum of the squared components."""
        return read_only(np.square(self.components).sum(axis=1))

    @cached_property
    def ranking(self) -> Array:
        """The columns, from 0, highest score first."""
        return read_only(np.argsort(-self.score.round(12), kind="stable"))

    @property
    def gap(self) -> int:
        """How many features stand before the largest drop among the fifty highest scores."""
        return gap_of(self.score[self.ranking])

    def summary(self) -> str:
        groups = ", ".join(
            f"{name} ({size:,})" for name, size in zip(self.groups[:8], self.sizes, strict=False)
        )
        more = f" and {self.groups.size - 8:,} more" if self.groups.size > 8 else ""
        left = f"; {self.unlabelled:,} without a label left out" if self.unlabelled else ""
        top = ", ".join(f"{self.features[i]} ({self.score[i]:.4f})" for i in self.ranking[:5])
        return (
            f"{self.score.size:,} features in groups {groups}{more}{left}\n"
            f"The largest gap is after {self.gap}. Highest scores: {top}"
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a feature, in the order of X's columns."""
        import pandas as pd

        columns = {"score": self.score, "rank": np.argsort(self.ranking) + 1}
        columns |= {f"component_{j}": values for j, values in enumerate(self.components.T, 1)}
        return pd.DataFrame(columns, index=pd.Index(self.features, name="feature"))

    def plot(self, ax: "Axes | None" = None, *, top: int = 30) -> "Axes":
        """Draw the highest scores, split into their components, and the gap."""
        from ..plots.features import draw_ranking

        shown = self.ranking[: max(top, self.gap + 3)]
        return draw_ranking(ax, self.features[shown], self.components[shown] ** 2, self.gap)
