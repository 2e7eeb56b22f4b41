"""Any contrasts between the samples, after any adjustment. ``Groups`` is the faster special case."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ... import tuned
from ...compute.arrays import Array
from ...compute.blocks import slices
from ...compute.orthogonal import orthonormal_rows
from ...scores.null.adaptive import LEAST_SAMPLES
from ...scores.null.cauchy import joined
from ...scores.null.comoments import Cloud, block_tests, cloud_of
from ...scores.settings import Scores
from ..matrices.columns import BLOCK, Columns, relabelled
from .covariates import MOST_CONTRASTS, Adjustment, adjustment_for, classes_of
from .design_loops import correlate, place_scores
from .groups import NothingToCompare

ALL = 2**30  # of a side's scores, in a block
BINS = 40  # that stand in for a feature's levels
# An outcome's further tests, and their weights. Each goes up to a score of the feature and one of the outcome, in
# steps: every other score is what an S or a full wave needs, and a step of 0 takes one alone.
RELATIONS = {
    (1, 3, 2): 14,
    (3, 1, 2): 13,
    (1, 2, 1): 5,
    (2, 1, 1): 5,
    (1, 2, 0): 2.5,
    (2, 1, 0): 2.5,
    (1, 4, 1): 2,
    (ALL, 1, 1): 4,
    (1, ALL, 1): 2,
    (ALL, 4, 1): 2,
}


class Tests(NamedTuple):
    """For each feature and row: (scores, contrasts) of partial correlations and their z, and the log p-value."""

    correlations: Array
    z: Array
    log_pvalues: Array


@dataclass(frozen=True)
class Design:
    """Each row of the result tests one set of ``contrasts``, which are (rows, contrasts, samples).

    The samples that take part are sorted into classes that lie between ``edges``, and ``cells`` is each one's place.
    """

    cells: Array
    contrasts: Array
    adjustment: Adjustment
    edges: Array
    ordered: bool  # whether the contrasts are an outcome's scores

    @classmethod
    def of(cls, kept: Array, contrasts: Array, covariates: Array, stratum: Array, ordered: bool) -> Self:
        """Take the contrasts, covariates and strata of the samples that are kept."""
        every = contrasts.reshape(-1, stratum.size)
        adjustment = adjustment_for(covariates, stratum, every)
        left = adjustment.residuals(every[None])[0]
        if adjustment.among(None)[1][0] < 2 or not orthonormal_rows(left[None], every[None]).any():
            raise NothingToCompare(
                "the covariates and strata leave nothing to compare: they fix each sample's label, or there are "
                "too many of them for the samples"
            )
        spread = np.maximum(every.std(axis=1, keepdims=True), 1e-300)
        classes = classes_of(((every - left) / spread)[:MOST_CONTRASTS])
        order, cells = np.lexsort((every[0], classes)), np.full(kept.size, -1, np.int32)
        cells[np.flatnonzero(kept)[order]] = np.arange(order.size)
        edges = np.r_[0, np.bincount(classes).cumsum()]
        return cls(cells, contrasts[..., order], adjustment.ordered(order), edges, ordered)

    def placed(self, values: Array) -> Array:
        """Put a figure of each sample, along the last axis, in the design's order."""
        return values[..., np.argsort(self.cells)[np.count_nonzero(self.cells < 0) :]]

    def _against(self, known: Array | None) -> tuple[Array, Cloud, Array, Array]:
        """Return, for each set of known samples: the contrasts left, their cloud, the basis, and the freedom."""
        basis, freedom = self.adjustment.among(known)
        rows, width, samples = self.contrasts.shape
        left = self.adjustment.residuals(self.contrasts.reshape(1, -1, samples), known, basis)
        left = orthonormal_rows(left.reshape(-1, rows, width, samples), self.contrasts[None])
        sizes = (
            np.diff(self.edges)[None] if known is None else np.add.reduceat(known, self.edges[:-1], axis=1)
        )
        cloud = cloud_of(left.reshape(-1, width, samples), np.repeat(sizes, rows, axis=0), self.edges)
        return left, cloud, basis, freedom

    @cached_property
    def _complete(self) -> tuple[Array, Cloud, Array, Array]:
        return self._against(None)

    @property
    def orthonormal(self) -> Array:
        """The contrasts as they are tested: what the adjustment leaves of them, made orthonormal."""
        return self._complete[0][0]

    @property
    def is_plain(self) -> bool:
        return self.adjustment.strata is None and not len(self.adjustment.basis)

    def tests_shapes(self, tested: int) -> bool:
        return bool(tested > 1 and self._complete[3][0] >= LEAST_SAMPLES - 1)

    def _blocks(self, tested: int) -> tuple[Array, Array]:
        """Return the blocks of the correlations that are tested, and their shares. Categories test ``ALL``."""
        if tested == ALL:
            blocks = {(ALL, 1, 1): 0.7, (ALL, 4, 1): 0.3} if self.ordered else {(ALL, ALL, 1): 1.0}
        else:
            others = RELATIONS if self.ordered else {(k, ALL, 1): 1 + (k == 2) for k in range(2, tested + 1)}
            others = others if self.tests_shapes(tested) else {}
            share = (
                (tuned.TREND_SHARE if self.ordered and not len(self.adjustment.basis) else tuned.SHIFT_SHARE)
                if others
                else 1.0
            )
            blocks = {(1, 1 if self.ordered else ALL, 1): share}
            blocks |= {block: (1 - share) * weight / sum(others.values()) for block, weight in others.items()}
        return np.minimum(list(blocks), [tested, ALL, ALL]), np.array(list(blocks.values()))

    def _tests(
        self, correlations: Array, x: Cloud, y: Cloud, sets: Array, freedom: Array, tested: int
    ) -> Tests:
        (blocks, shares), cases = self._blocks(tested), correlations.reshape(-1, *correlations.shape[2:])
        z, each = np.empty_like(cases), np.empty((shares.size, len(cases)))
        block_tests(cases, x, y, sets, np.array(freedom, float), blocks, z, each)
        log_pvalues = np.where(each.any(axis=0), joined(each, shares), 0) if shares.size > 1 else each[0]
        return Tests(correlations, z.reshape(correlations.shape), log_pvalues.reshape(len(correlations), -1))

    def test_scores(self, scores: Array, known: Array | None, tested: int) -> Tests:
        """Test (features, scores, samples), in the design's order."""
        contrasts, cloud, basis, freedom = self._complete if known is None else self._against(known)
        features, (rows, width, samples) = len(scores), self.contrasts.shape
        left = orthonormal_rows(self.adjustment.residuals(scores, known, basis), scores)
        found = (left @ contrasts.reshape(-1, rows * width, samples).mT).reshape(features, -1, rows, width)
        feature, row = np.divmod(np.arange(features * rows), rows)
        own = feature * (known is not None)
        x = cloud_of(left, cloud.sizes[::rows], self.edges)
        sets = np.column_stack([feature, own * rows + row])
        return self._tests(np.ascontiguousarray(found.swapaxes(1, 2)), x, cloud, sets, freedom[own], tested)

    def _test_unadjusted(self, scores: Scores, columns: Columns) -> tuple[Tests, Array]:
        """Return the tests of a block, and the features whose gaps make them void."""
        _, y, _, freedom = self._complete
        features, degree, (_, width, samples) = columns.starts.size - 1, scores.degree, self.contrasts.shape
        x = Cloud(
            np.zeros((features, 1, degree, degree)),
            np.full((features, 1), float(samples)),
            np.empty((features, degree, BINS)),
            np.empty((features, BINS)),
            np.array([0, BINS]),
        )
        found, sets = np.zeros((features, degree, width)), np.zeros((features, 2), np.int64)
        own = np.empty(features, np.int64)
        correlate(
            columns,
            columns.values.view(np.int64),
            self._by_sample,
            self.orthonormal[0],
            scores.basis,
            found,
            x,
            own,
        )
        sets[:, 0] = np.where(own < 0, np.arange(features), own)
        tests = self._tests(found[:, None], x, y, sets, freedom.repeat(features), scores.tested)
        return tests, np.flatnonzero(own < 0)

    @cached_property
    def _by_sample(self) -> Array:
        return np.ascontiguousarray(self.orthonormal[0].T)

    def test(self, scores: Scores, columns: Columns) -> Tests:
        """Test a block of features, in which each sample is a cell of its own."""
        columns = relabelled(columns, columns.values, self.cells)
        features, (rows, width, samples) = columns.starts.size - 1, self.contrasts.shape
        if self.is_plain and rows == 1:
            out, waiting = self._test_unadjusted(scores, columns)
        else:
            shape, waiting = (features, rows, scores.degree, width), np.arange(features)
            out = Tests(np.empty(shape), np.empty(shape), np.empty(shape[:2]))
        for part in slices(waiting.size, max(BLOCK // samples, 1)):
            chosen = waiting[part]
            own, known = np.empty((chosen.size, scores.degree, samples)), np.empty((chosen.size, samples))
            place_scores(columns, columns.values.view(np.int64), chosen, scores.basis, own, known)
            complete = known.all(axis=1)
            for these, mask in (complete, None), (~complete, known[~complete]):
                if these.any():
                    found = self.test_scores(own if these.all() else own[these], mask, scores.tested)
                    for whole, new in zip(out, found, strict=True):
                        whole[chosen[these]] = new
        return out
