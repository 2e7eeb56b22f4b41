"""Groups within strata, whose null is the permutation distribution of each feature's own ties."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...scores.null.combination import combination
from ...scores.null.enumeration import make_exact
from ...scores.settings import Scores
from ..matrices.columns import Columns
from .design import Design, Tests
from .group_loops import Comparisons, Omnibus, against_reference, against_rest, all_at_once
from .labels import encode, refuse_continuous

MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Groups(Design):
    """``cells`` is ``stratum * groups + group`` for each sample, or -1 where it is left out."""

    cells: Array
    sizes: Array  # (strata, groups)
    names: Array

    @classmethod
    def of(cls, labels: Any, strata: Any, samples: int, name: str = "y") -> "Groups":
        group, names = encode(labels, name, samples)
        refuse_continuous(group, names, name)
        stratum, layers = np.zeros(samples, int), 1
        if strata is not None:
            stratum, found = encode(strata, "strata", samples)
            layers = max(found.size, 1)
        kept = (group >= 0) & (stratum >= 0)
        present = np.bincount(group[kept], minlength=names.size) > 0
        names = names[present]
        if names.size < 2:
            only = f"only one group, {names.tolist()[0]!r}" if names.size else "no labels"
            raise ValueError(f"{name} has {only}: a comparison needs at least two groups")
        if layers * names.size > MAX_CELLS:
            raise ValueError(f"{layers:,} strata x {names.size:,} groups is past the limit of {MAX_CELLS:,}")
        cells = np.where(kept, stratum * names.size + (np.cumsum(present) - 1)[group], -1).astype(np.int32)
        sizes = np.bincount(cells[kept], minlength=layers * names.size).reshape(layers, -1).astype(float)
        if not (np.count_nonzero(sizes, axis=1) > 1).any():
            raise ValueError(
                "no stratum holds more than one group, so there is nothing to compare within them: "
                "if each donor or batch has one condition, pass it as replicates instead of strata"
            )
        return cls(cells, sizes, names)

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.names.size

    def test(self, scores: Scores, columns: Columns) -> Tests:
        if self.names.size == 2:
            components, log_pvalues, _ = (
                found[:, 0] for found in self.each_against(None, scores, columns, rows=1)
            )
            return Tests(components, log_pvalues, np.ones(len(components), np.int64), components)
        count, table = columns.starts.size - 1, combination(scores.tested, self.names.size - 1)
        (log_pvalues, forms), (ratios, z) = np.zeros((2, count)), np.zeros((2, count, scores.degree))
        out = Omnibus(ratios, log_pvalues, np.zeros(count, np.int64), z, np.zeros(count, np.int64), forms)
        all_at_once(columns, columns.values.view(np.int64), self.sizes, scores.basis, table, out)
        make_exact(log_pvalues, out.patterns, forms, self.sizes[0], scores.basis)
        return Tests(*out[:4])

    def each_against(
        self, reference: int | None, scores: Scores, columns: Columns, rows: int = 0
    ) -> Comparisons:
        """Test every other group against the reference; or against the rest, all or the last ``rows``."""
        shape = columns.starts.size - 1, rows or self.names.size - (reference is not None)
        out = Comparisons(np.empty((*shape, scores.degree)), np.empty(shape), np.empty(shape))
        bits, table = columns.values.view(np.int64), combination(scores.tested, 1)
        if reference is None:
            against_rest(columns, bits, self.sizes, scores.basis, table, out)
        else:
            against_reference(columns, bits, self.sizes, reference, table, out)
        return out

    @property
    def unlabelled(self) -> int:
        return int(np.count_nonzero(self.cells < 0))
