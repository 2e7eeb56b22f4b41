"""What the results of ``screen`` and ``markers`` share: components and p-values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compute.arrays import Array
from ..compute.result import Result, read_only


def benjamini_hochberg(pvalues: Array) -> Array:
    """Return q-values along the last axis. SciPy's would cost more to import than most screenings take."""
    order = np.argsort(-pvalues, axis=-1)
    count = pvalues.shape[-1]
    adjusted = np.take_along_axis(pvalues, order, -1) * (count / np.arange(count, 0, -1))
    qvalues = np.empty_like(adjusted)
    np.put_along_axis(qvalues, order, np.minimum.accumulate(adjusted, axis=-1), -1)
    return qvalues


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Result):
    """Tests of every feature, in the order of X's columns.

    Attributes
    ----------
    components
        The correlation of each score with membership of a group, along the last axis.
    log10_pvalue
        Finite and ordered even where ``pvalue`` underflows.
    features, groups, sizes
        The features' names, the groups' names in sorted order, and the samples (or replicates) in each.
    unlabelled
        How many samples were left out for want of a label.
    tested, notes
        How many scores the test could use, and what else there is to know.
    """

    components: Array
    log10_pvalue: Array
    features: Array
    groups: Array
    sizes: Array
    unlabelled: int
    tested: int
    notes: tuple[str, ...]

    @cached_property
    def score(self) -> Array:
        """The importance of Eq. 4: the sum of the squared components."""
        return read_only(np.square(self.components).sum(axis=-1))

    @cached_property
    def pvalue(self) -> Array:
        """Of the adaptive test, under permutation of the labels."""
        return read_only(10.0**self.log10_pvalue)

    @cached_property
    def qvalue(self) -> Array:
        """Benjamini and Hochberg's false discovery rate over the features."""
        return read_only(benjamini_hochberg(self.pvalue))

    def _design(self) -> str:
        groups = ", ".join(
            f"{name} ({size:,})" for name, size in zip(self.groups[:8], self.sizes, strict=False)
        )
        more = f" and {self.groups.size - 8:,} more" if self.groups.size > 8 else ""
        left = f"; {self.unlabelled:,} samples without a label were left out" if self.unlabelled else ""
        return f"{self.features.size:,} features in groups {groups}{more}{left}"
