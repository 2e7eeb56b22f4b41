"""Shifts beyond what depth can fake, for cells whose counts are lost.

To compare cells of like depth would not do: it pairs the large cells of a shallow group with the small ones of a
deep group. So a shift of the mean must exceed a margin, which comes from the other genes of the same level.
"""

from functools import partial

import numpy as np
from scipy import special

from ...compute.arrays import Array
from ...scores.words import shift_codes
from ..findings import Evidence
from ..matrices.columns import Columns
from ..matrices.tallies import tally
from ..study import Study
from ..trends import trend_at
from .groups import Groups, Question

# Regression on depth also moves each gene that goes with the size of the cell. The margin for that is so many
# times the genes' spread, within these bounds, in standard deviations for each unit of log detection.
SPREADS, MOVED = 3.0, np.array([0.3, 1.5])


def _shifts(design: Groups, question: Question, columns: Columns) -> tuple[Array, ...]:
    """Return each difference of means within strata and its error, in standard deviations, and the shares above zero."""
    first, second = (
        tally(columns._replace(values=columns.values**power), design.sizes.size) for power in (1, 2)
    )
    sums, squares, above, missing = (
        part.reshape(-1, *design.sizes.shape)
        for part in (first.sums, second.sums, first.expressing, first.missing)
    )
    sizes = design.sizes - missing
    (own, others), (size, other_size) = question.sides(sums), question.sides(sizes)
    both = np.maximum(size + other_size, 1)
    variance = (np.add(*question.sides(squares)) - (own + others) ** 2 / both).sum(axis=1) / both.sum(axis=1)
    weight = np.maximum((size * other_size / both).sum(axis=1), 1e-9)
    difference = ((own * other_size - others * size) / both).sum(axis=1) / weight
    shares = map(
        np.divide, question.sides(above.sum(axis=1)), question.sides(design.sizes.sum(axis=0)), strict=True
    )
    return difference / np.sqrt(np.where(variance > 1e-12, variance, np.inf)), weight**-0.5, *shares


def beyond_depth(study: Study, question: Question, by_ranks: Evidence) -> Evidence:
    """Let each rank test count for no more than the part of the shift that is past the margin."""
    found = study.over_features(partial(_shifts, study.design, question), "Allowing for depth")
    z: Array = np.zeros(found[0].shape)
    for row, (shift, error, own, others) in enumerate(zip(*(part.T for part in found), strict=True)):
        varies, levels = np.isfinite(shift) & (shift != 0), own + others
        if not varies.any():
            continue
        usual = trend_at(levels, levels[varies], shift[varies])
        margin = np.abs(usual)
        if study.encoding.regressed:
            spread = np.quantile(np.abs(shift - usual)[varies], 0.8) / special.ndtri(0.9)
            bounds = MOVED * abs(np.log((own.sum() + 1e-9) / (others.sum() + 1e-9)))
            margin += np.clip(SPREADS * np.sqrt(max(spread**2 - np.median(error) ** 2, 0)), *bounds)
        z[varies, row] = ((shift - shift.clip(usual - margin, usual + margin)) / error)[varies]
    groups = np.abs(z).argmax(axis=1, keepdims=True) if question.together else by_ranks.standout
    tails, z = (2 * z.shape[1], np.take_along_axis(z, groups, 1)) if question.together else (2, z)
    return by_ranks._replace(
        log_pvalues=(special.log_ndtr(-np.abs(z)) + np.log(tails)).clip(by_ranks.log_pvalues, 0),
        words=shift_codes(z),
        standout=groups,
    )
