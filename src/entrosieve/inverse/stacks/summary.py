"""A batch in words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...compute.arrays import Array
from ..diagnosis import EDGE_SHARE, POOR_FIT
from .intake import FITTED

if TYPE_CHECKING:
    from .result import Batch

STIMULATED = "with stimulated echoes, which are fitted. If others have them below their noise, use the spin-echo kernel"


def warnings_of(batch: "Batch") -> Iterator[str]:
    checks = [
        ("misfit", POOR_FIT, "fitted poorly"),
        ("edge_share", EDGE_SHARE, "with mass at the grid's edge"),
        ("spoilt", 0, "with spoilt echoes left out"),
    ]
    if batch.job.kernel.rival:
        checks.append(("flip_angle", 0, STIMULATED))
    for name, limit, what in checks:
        if count := np.count_nonzero(np.asarray(batch.maps.get(name, 0)) > limit):
            yield f"{count:,} curve{'s' * bool(count > 1)} {what} (where {name} is over {limit:g})."


def quoted(batch: "Batch") -> list[str]:
    """Return the maps that have a row in the summary: the figures and the terms, unless they are all zero."""
    is_fitted = np.asarray(batch.maps["status"]) == FITTED
    return [
        name
        for name, values in batch.scalar_maps().items()
        if not name.endswith("_sd")
        and name not in ("misfit", "edge_share")
        and np.nan_to_num(values[is_fitted]).any()
    ]


def _usual_measurements(batch: "Batch") -> Iterator[str]:
    chosen = np.asarray(batch.maps["selected"])[np.asarray(batch.maps["status"]) == FITTED]
    if chosen.size:
        times, size = np.bincount(chosen[chosen >= 0], minlength=1), np.median((chosen >= 0).sum(axis=1))
        first = np.argsort(-times, kind="stable")[:5]
        usual = ", ".join(f"{k} ({times[k] / len(chosen):.0%})" for k in first if times[k])
        yield f"measurements selected: median {size:g}, most often numbers {usual}"


def summary_lines(batch: "Batch", rows: Mapping[str, Array]) -> Iterator[str]:
    """Yield all but the warnings. ``rows`` are the quantiles of the quoted maps, by their headings."""
    counts = ", ".join(f"{n:,} {status}" for status, n in batch.counts().items())
    yield f"{' x '.join(f'{n:,}' for n in batch.shape)} curves: {counts}"
    for heading, (median, low, high) in rows.items():
        yield f"{heading}: median {median:.4g}, 90% from {low:.4g} to {high:.4g}"
    if batch.is_selection:
        yield from _usual_measurements(batch)
    if reason := batch.first_failure():
        yield f"The first failure: {reason}"
