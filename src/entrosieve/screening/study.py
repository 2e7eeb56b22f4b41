"""A table and its design, ready for any calculation over its blocks of features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..compute.blocks import map_blocks, thread_count
from ..compute.sparse import is_sparse
from .designs.design import Design
from .designs.groups import Groups
from .matrices.bands import Bands, as_bands
from .matrices.columns import Columns, column_blocks
from .matrices.containers import Table
from .matrices.tallies import depths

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
    blocks = column_blocks(matrix, design.cells, depth, threads, max(MOST_RESULTS // design.width, 1))
    return _joined(map_blocks(lambda read: work(read()), blocks, threads, title), matrix.shape[1])


@dataclass(frozen=True)
class Study:
    matrix: Any  # in memory, or Bands
    design: Any  # a Design
    depth: Array | None
    threads: int

    @classmethod
    def of(
        cls, table: Table, labels: Any, strata: Any, name: str, normalize: bool, n_jobs: int | None
    ) -> "Study":
        design = Groups.of(
            table.labels(labels, name), table.labels(strata, "strata"), table.matrix.shape[0], name
        )
        threads = thread_count(n_jobs)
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

    def values_of(self, features: Array) -> tuple[Array, Array]:
        """Return a few features' values, one a row, and the design's cell, for each labelled sample."""
        kept = self.design.cells >= 0
        if kept.size > MOST_KEPT:
            return np.empty((0, 0)), np.empty(0, np.int32)
        values = self.matrix.take(features) if isinstance(self.matrix, Bands) else self.matrix[:, features]
        values = (values.toarray() if is_sparse(values) else np.asarray(values))[kept].T
        return values if self.depth is None else values / self.depth[kept], self.design.cells[kept]
