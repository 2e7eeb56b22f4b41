"""Cells that share a donor or a sample count once."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...compute.arrays import rounded
from ..matrices.tallies import tally
from ..study import Study
from .groups import Groups
from .labels import encode


def pseudobulk(study: Study, replicates: Any) -> Study:
    """Return the study of each replicate's mean in each group.

    A replicate that has several groups is a stratum of its own, so that it is compared with itself.
    """
    design, groups = study.design, study.design.names.size
    replicate, names = encode(replicates, "replicates", design.cells.size)
    kept = (design.cells >= 0) & (replicate >= 0)
    units, unit_of = np.unique(
        design.cells[kept].astype(np.int64) * names.size + replicate[kept], return_inverse=True
    )
    cells = np.full(kept.size, -1, np.int32)
    cells[kept] = unit_of
    counts = np.bincount(unit_of).astype(float)
    by_unit = replace(study, design=Groups(cells, counts[None], units))
    sums, _, missing, *_ = by_unit.over_features(partial(tally, groups=units.size), "Pooling replicates")
    with np.errstate(invalid="ignore"):
        means = (sums / (counts - missing)).T
    # Sums in another order differ in their last digits, which must not break a tie.
    means = rounded(means, bits=44)
    cell, replicate = np.divmod(units, names.size)
    stratum, group = np.divmod(cell, groups)
    _, pair, members = np.unique(stratum * names.size + replicate, return_inverse=True, return_counts=True)
    strata = np.where(members[pair] > 1, -1 - pair, stratum)
    if np.unique(group).size < groups or np.bincount(group).max() < 2:
        raise ValueError("replicates must cover every group, and some group needs at least two of them")
    return Study(
        means, replace(Groups.of(group, strata, units.size), names=design.names), None, study.threads
    )
