"""A table and its design, ready for any calculation over its blocks of features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..compute.blocks import map_blocks, thread_count
from .designs.groups import Groups
from .designs.traits import Traits
from .matrices.bands import Bands, as_bands, take_columns
from .matrices.columns import Columns, Strip, column_strips, divided, relabelled
from .matrices.containers import Table
from .matrices.encoding import Encoding, encoding_of
from .matrices.scales import Hints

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


def _in_memory(work: Work, cells: Array, width: int, threads: int, title: str, matrix: Any) -> list[Array]:
    def on_strip(fetch: Strip) -> list[tuple[Array, ...]]:
        return list(map_blocks(lambda read: work(read()), fetch(), 1))

    strips = column_strips(matrix, cells, threads, max(MOST_RESULTS // width, 1))
    return _joined(chain.from_iterable(map_blocks(on_strip, strips, threads, title)), matrix.shape[1])


def normalised(encoding: Encoding, cells: Array, columns: Columns) -> Columns:
    """Turn a block of ``Study.over_samples`` into one of ``Study.over_features``."""
    if not encoding.divided or encoding.depth is None:
        return relabelled(columns, columns.values, cells)
    return divided(columns._replace(values=encoding.scale.linear(columns.values)), encoding.depth, cells)


def on_normalised(work: Work, encoding: Encoding, cells: Array, columns: Columns) -> tuple[Array, ...]:
    return work(normalised(encoding, cells, columns))


@dataclass(frozen=True)
class Study:
    matrix: Any  # in memory, or Bands
    design: Groups
    encoding: Encoding
    threads: int
    traits: Traits = Traits()  # noqa: RUF009

    @classmethod
    def of(
        cls,
        table: Table,
        design: Groups,
        traits: Traits,
        normalize: bool | None,
        hints: Hints,
        n_jobs: int | None,
    ) -> "Study":
        threads, matrix = thread_count(n_jobs), as_bands(table.matrix)
        encoding = encoding_of(matrix, normalize, hints._replace(recorded=table.origin.log_base))
        return cls(matrix, design, encoding, threads, traits)

    def _over(self, work: Work, cells: Array, title: str) -> list[Array]:
        if not isinstance(self.matrix, Bands):
            return _in_memory(work, cells, self.design.width, self.threads, title, self.matrix)
        on_band = partial(_in_memory, work, cells, self.design.width, self.matrix.threads or self.threads, "")
        return _joined(self.matrix.map(on_band, title), self.matrix.shape[1])

    def over_features(self, work: Work, title: str) -> list[Array]:
        """Apply ``work`` to each block, and join each of its arrays along the features. It must pickle."""
        if self.encoding.divided:
            return self.over_samples(partial(on_normalised, work, self.encoding, self.design.cells), title)
        return self._over(work, self.design.cells, title)

    def over_samples(self, work: Work, title: str) -> list[Array]:
        """Like ``over_features``, but with the values as they are stored, and each sample a cell of its own."""
        return self._over(work, np.arange(self.matrix.shape[0], dtype=np.int32), title)

    def trimmed(self) -> "Study":
        """Return the same study without the samples that it leaves out, if that saves reading them."""
        if isinstance(self.matrix, Bands):
            return self
        kept = np.flatnonzero(self.design.cells >= 0)
        design = replace(self.design, cells=self.design.cells[kept])
        return Study(
            self.matrix[kept],
            design,
            self.encoding.of_samples(kept),
            self.threads,
            self.traits.of_samples(kept),
        )

    def values_of(self, features: Array) -> tuple[Array, Array]:
        """Return a few features' values, one a row, and the design's cell, for each labelled sample."""
        kept = self.design.cells >= 0
        if kept.size > MOST_KEPT:
            return np.empty((0, 0)), np.empty(0, np.int32)
        stored = take_columns(self.matrix, features)[kept].T
        return self.encoding.normalised(stored, kept), self.design.cells[kept]
