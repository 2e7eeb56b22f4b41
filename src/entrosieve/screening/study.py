"""A table and its design, ready for any calculation over its blocks of features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..compute.blocks import map_blocks, thread_count
from ..compute.sparse import is_sparse
from .bands import Bands, as_bands
from .columns import Columns, column_blocks
from .design import Design, encode
from .table import Table
from .tallies import depths, tally

Work = Callable[[Columns], tuple[Array, ...]]
MOST_RESULTS = 2**17  # tests in a block
MOST_KEPT = 2_000_000  # samples up to which a result keeps the values of its top features


def _joined(results: Iterable[Sequence[Array]], features: int) -> list[Array]:
    joined: list[Array] = []
    start = 0
    for parts in results:
        joined = joined or [np.empty((features, *part.shape[1:]), part.dtype) for part in parts]
        for whole, part in zip(joined, parts, strict=True):
            whole[start : start + len(part)] = part
        start += len(parts[0])
    return joined


def _in_memory(
    work: Work, design: Design, depth: Array | None, threads: int, title: str, matrix: Any
) -> list[Array]:
    blocks = column_blocks(matrix, design.cells, depth, threads, max(MOST_RESULTS // design.groups.size, 1))
    return _joined(map_blocks(lambda read: work(read()), blocks, threads, title), matrix.shape[1])


@dataclass(frozen=True)
class Study:
    matrix: Any  # in memory, or Bands
    design: Design
    depth: Array | None
    threads: int

    @classmethod
    def of(
        cls, table: Table, labels: Any, strata: Any, name: str, normalize: bool, n_jobs: int | None
    ) -> "Study":
        design, threads = (
            Design.of(
                table.labels(labels, name), table.labels(strata, "strata"), table.matrix.shape[0], name
            ),
            thread_count(n_jobs),
        )
        bands, depth = as_bands(table.matrix), None
        if normalize:
            totals = (
                depths(table.matrix) if bands is None else reduce(np.add, bands.map(depths, "Summing counts"))
            )
            depth = np.where(totals > 0, totals, 1.0)
        return cls(bands or table.matrix, design, depth, threads)

    def over_features(self, work: Work, title: str) -> list[Array]:
        """Apply ``work`` to each block, and join each of its arrays along the features. It must pickle."""
        if not isinstance(self.matrix, Bands):
            return _in_memory(work, self.design, self.depth, self.threads, title, self.matrix)
        on_band = partial(_in_memory, work, self.design, self.depth, self.matrix.threads or self.threads, "")
        return _joined(self.matrix.map(on_band, title), self.matrix.shape[1])

    def scores_to_test(self, degree: int) -> tuple[int, tuple[str, ...]]:
        """Return 1, and why, if normalised counts differ in depth: every gene would then differ in spread."""
        if self.depth is None or degree == 1:
            return degree, ()
        kept = self.design.cells >= 0
        logs, group = np.log(self.depth[kept]), self.design.cells[kept] % self.design.groups.size
        sizes = np.bincount(group)
        shifts = np.abs(np.bincount(group, logs) / sizes - logs.mean())
        if not ((shifts > 0.03) & (shifts > 4 * logs.std() * np.sqrt(1 / sizes - 1 / logs.size))).any():
            return degree, ()
        return 1, (
            "The groups differ in depth, which alters the spread of every feature, so only shifts were tested.",
        )

    def values_of(self, features: Array) -> tuple[Array, Array]:
        """Return a few features' values, one a row, and the design's cell, for each labelled sample."""
        kept = self.design.cells >= 0
        if kept.size > MOST_KEPT:
            return np.empty((0, 0)), np.empty(0, np.int32)
        values = self.matrix.take(features) if isinstance(self.matrix, Bands) else self.matrix[:, features]
        values = (values.toarray() if is_sparse(values) else np.asarray(values))[kept].T
        return values if self.depth is None else values / self.depth[kept], self.design.cells[kept]

    def pseudobulk(self, replicates: Any) -> "Study":
        """Return the study of each replicate's mean in each group.

        A replicate that has several groups is a stratum of its own, so that it is compared with itself.
        """
        design, groups = self.design, self.design.groups.size
        replicate, names = encode(replicates, "replicates", design.cells.size)
        kept = (design.cells >= 0) & (replicate >= 0)
        units, unit_of = np.unique(
            design.cells[kept].astype(np.int64) * names.size + replicate[kept], return_inverse=True
        )
        cells = np.full(kept.size, -1, np.int32)
        cells[kept] = unit_of
        counts = np.bincount(unit_of).astype(float)
        by_unit = replace(self, design=Design(cells, counts[None], units))
        sums, _, missing, *_ = by_unit.over_features(partial(tally, groups=units.size), "Pooling replicates")
        with np.errstate(invalid="ignore"):
            means = (sums / (counts - missing)).T
        # Sums in another order differ in their last digits, which must not break a tie.
        fraction, exponent = np.frexp(means)
        means = np.ldexp(np.round(fraction * 2**44), exponent - 44)
        cell, replicate = np.divmod(units, names.size)
        stratum, group = np.divmod(cell, groups)
        _, pair, members = np.unique(
            stratum * names.size + replicate, return_inverse=True, return_counts=True
        )
        strata = np.where(members[pair] > 1, -1 - pair, stratum)
        if np.unique(group).size < groups or np.bincount(group).max() < 2:
            raise ValueError("replicates must cover every group, and some group needs at least two of them")
        return Study(
            means, replace(Design.of(group, strata, units.size), groups=design.groups), None, self.threads
        )
