"""Ratios of means, on whatever scale the table has."""

import numpy as np

from ..compute.arrays import Array
from .matrices.scales import Scale

UNKNOWN = (
    "There are no fold changes, as the values may or may not be logs: "
    "pass log_base (--log-base), or logged=False (--no-logged)."
)


def fold_changes(counts: Array, totals: Array, least: Array, scale: Scale) -> tuple[Array, dict[str, Array]]:
    """Return log2 fold changes from (sides, features, groups), and where they are NaN for each reason."""
    if np.isnan(scale.base):
        return np.full(counts.shape[1:], np.nan), {}
    with np.errstate(all="ignore"):
        means = totals / counts
        empty = (counts == 0).any(axis=0)
        reasons = {
            "one side has no values": empty,
            "a value is infinite": ~np.isfinite(means).all(axis=0) & ~empty,
        }
        if scale.base and not scale.plus_one:
            folds = (means[0] - means[1]) * np.log2(scale.base)
        else:
            reasons["a mean is negative, as in scaled data"] = (means < 0).any(axis=0)
            # A side of nothing but zeros is given half a count, so that a stray one on the other is a small change.
            least = least[np.isfinite(least)]
            floor = np.minimum(0.5 * (np.median(least) if least.size else 1) / counts, means[::-1])
            own, others = np.log2(scale.linear(np.where(means == 0, floor, means)))
            folds = np.where(means.any(axis=0), own - others, 0)
    return np.where(np.any(list(reasons.values()), axis=0), np.nan, folds), reasons


def notes_on(scale: Scale, reasons: dict[str, Array]) -> list[str]:
    if np.isnan(scale.base):
        return [UNKNOWN]
    notes = [
        f"{where.sum():,} fold changes are NaN because {why}."
        for why, where in reasons.items()
        if where.any()
    ]
    return [f"Fold changes take the values as {scale}.", *notes]
