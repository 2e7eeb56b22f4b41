"""What the results of ``screen`` and ``markers`` share: components and p-values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.result import Result, read_only
from ..scores.words import words_for


def benjamini_hochberg(pvalues: Array, counted: Array | None = None) -> Array:
    """Return q-values along the last axis. SciPy's would cost more to import than most screenings take."""
    count: Any = pvalues.shape[-1]
    if counted is not None and not counted.all():
        pvalues, count = (
            np.where(counted, pvalues, np.inf),
            np.maximum(counted.sum(axis=-1, keepdims=True), 1),
        )
    order = np.argsort(-pvalues, axis=-1)
    adjusted = np.take_along_axis(pvalues, order, -1) * (count / np.arange(pvalues.shape[-1], 0, -1))
    qvalues = np.empty_like(adjusted)
    np.put_along_axis(qvalues, order, np.minimum.accumulate(adjusted, axis=-1), -1)
    return np.minimum(qvalues, 1)


class Evidence(NamedTuple):
    """What each further test may revise, as (features, rows). ``standout`` is the group that a word is said of."""

    log_pvalues: Array
    words: Array
    counted: Array
    standout: Array


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Result):
    """Tests of every feature, in the order of X's columns.

    Attributes
    ----------
    components
        The correlation of each score with membership of a group, along the last axis.
    log10_pvalue
        Finite and ordered even where ``pvalue`` underflows.
    auc
        The probability that a sample of the group is higher than one of the others, with ties as halves.
    log2_fold_change
        Of the means. ``notes`` gives the reason for any NaN.
    features, groups, sizes
        The features' names, the groups' names in sorted order, and the samples (or replicates) in each.
    unlabelled
        How many samples were left out for want of a label.
    test, tested, notes
        The test's name, how many scores it could use, and what else there is to know.
    """

    components: Array
    log10_pvalue: Array
    auc: Array
    log2_fold_change: Array
    words: Array  # the code of each difference that the components do not name
    counted: Array  # in the false discovery rate
    levels: Array | None  # the one that stands out, for each feature that is a category
    features: Array
    groups: Array
    sizes: Array
    unlabelled: int
    test: str
    tested: int
    notes: tuple[str, ...]

    @cached_property
    def score(self) -> Array:
        """The importance: the sum of the squared components."""
        return read_only(np.square(self.components).sum(axis=-1))

    @cached_property
    def pvalue(self) -> Array:
        """Of the test that ``test`` names."""
        return read_only(10.0**self.log10_pvalue)

    @cached_property
    def qvalue(self) -> Array:
        """Benjamini and Hochberg's false discovery rate over the features."""
        return read_only(benjamini_hochberg(self.pvalue, self.counted))

    def _worded(self, components: Array, phrase: str = "more {}") -> Array:
        words = words_for(components[..., : self.tested], self.words)
        if self.levels is not None:
            named = np.not_equal(self.levels, None)  # type: ignore[call-overload]
            words[named] = [phrase.format(level) for level in self.levels[named]]
        return read_only(words)

    def _left_out(self) -> str:
        return f"; {self.unlabelled:,} samples without a label were left out" if self.unlabelled else ""

    def _design(self) -> str:
        groups = ", ".join(
            f"{name} ({size:,})" for name, size in zip(self.groups[:8], self.sizes, strict=False)
        )
        more = f" and {self.groups.size - 8:,} more" if self.groups.size > 8 else ""
        return f"{self.features.size:,} features in groups {groups}{more}{self._left_out()}"
