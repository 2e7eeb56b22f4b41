"""What a design is: it turns a feature's scores into components, and its null turns those into a p-value."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...scores.null.combination import combination, combined
from ...scores.null.tails import log_pillai_tail
from ...scores.settings import Scores
from ..matrices.columns import Columns, column_values


class Tests(NamedTuple):
    """For each feature: a component for each score, the log p-value, and the contrast that stands out with its z."""

    components: Array
    log_pvalues: Array
    auc: Array  # NaN unless the contrast is a group
    standout: Array
    contrasts: Array


class Design:
    """Any contrasts between the samples. ``Groups`` is the special case that never visits a zero."""

    cells: Array  # what a block of columns says of each value's sample, or -1 to leave it out
    width = 1  # the results that a feature may have

    def __init__(self, contrasts: Array) -> None:
        """Take a column for each contrast. A sample with NaN is left out."""
        self.contrasts = contrasts
        self.cells = np.where(np.isnan(contrasts).any(axis=1), -1, np.arange(len(contrasts))).astype(np.int32)

    def null(self, squares: Array, contrasts: int, freedom: int) -> float:
        """Return the log p-value of each score's sum of squared z: the adaptive test, for many samples."""
        table, sums = combination(squares.size, contrasts), squares.cumsum()
        tails = [log_pillai_tail(form, k * contrasts, k, freedom) for k, form in enumerate(sums, 1)]
        return combined(table, squares.size, min(0.0, *(tails - table.log_weights)))

    def test(self, scores: Scores, columns: Columns) -> Tests:
        """Test a block of features against all the contrasts at once."""
        count = columns.starts.size - 1
        out = Tests(
            np.zeros((count, scores.degree)),
            np.zeros(count),
            np.full(count, np.nan),
            np.zeros(count, np.int64),
            np.zeros((count, scores.degree)),
        )
        for j in range(count):
            values = column_values(columns, j, self.cells.size)
            known = (self.cells >= 0) & ~np.isnan(values)
            if (freedom := int(known.sum()) - 1) < 2 or not (own := scores.of(values[known])).any():
                continue
            centred = self.contrasts[known] - self.contrasts[known].mean(axis=0)
            directions, strength, _ = np.linalg.svd(centred, full_matrices=False)
            if not (directions := directions[:, strength > 1e-9 * strength[0]]).size:
                continue
            squares = np.square(own @ directions).sum(axis=1) / known.sum()
            each_contrast = own @ centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
            out.standout[j] = np.square(each_contrast).sum(axis=0).argmax()
            out.contrasts[j] = each_contrast[:, out.standout[j]] / np.sqrt(known.sum())
            out.components[j] = out.contrasts[j] if centred.shape[1] == 1 else np.sqrt(squares)
            usable = min(scores.tested, int(own.any(axis=1).sum()))
            out.log_pvalues[j] = self.null(freedom * squares[:usable], directions.shape[1], freedom)
        return out
