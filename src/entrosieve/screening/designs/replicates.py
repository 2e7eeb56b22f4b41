"""Cells that share a donor or a sample count once."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...compute.arrays import Array, rounded
from ..matrices.encoding import Encoding
from ..matrices.scales import LINEAR
from ..matrices.size_factors import size_factors
from ..matrices.tallies import Tallies, tally
from ..study import Study
from .groups import Groups, NothingToCompare


def _numbered(keys: Array) -> Array:
    return np.unique(keys, return_inverse=True)[1]


def _sums(values: Array, index: Array) -> Array:
    """Add up the last axis by an index that skips no number."""
    order = np.argsort(index, kind="stable")
    return np.add.reduceat(values[..., order], np.flatnonzero(np.diff(index[order], prepend=-1)), axis=-1)


def _blocks(replicate: Array, stratum: Array) -> Array:
    """Number the sets of strata that share replicates. Only whole sets can be kept apart."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    links = sparse.csr_array((np.ones(stratum.size), (stratum, replicate)))
    return connected_components(links @ links.T, directed=False)[1][stratum]


def _rates(sums: Array, exposure: Array, index: Array) -> Array:
    return _sums(sums, index) / np.maximum(_sums(exposure, index), 1e-300)


def _in_halves(design: Groups, outcome: Array, replicates: Array) -> Groups:
    """Split each replicate at its mean outcome. More parts would let one replicate count as several."""
    kept, _, stratum = design.members()
    values, owners = outcome[kept], replicates[kept] + 1
    means = np.bincount(owners, values) / np.maximum(np.bincount(owners), 1)
    above = values - means[owners] > 1e-9 * np.ptp(values)
    return Groups.unchecked(kept, 1 * above, stratum, np.arange(2))


def _shares(unit: Array, kept: Array) -> Any:
    """Return a sparse (units, samples) that averages each unit's samples."""
    from scipy import sparse

    sizes = np.bincount(unit)
    return sparse.csr_array((1 / sizes[unit], (unit, np.flatnonzero(kept))), (sizes.size, kept.size))


def pseudobulk(study: Study, replicates: Array) -> tuple[Study, Array, Array]:
    """Return the study of each replicate in each group; and each group's cells above zero, and with a value.

    Counts are summed, and other values averaged. A replicate that has several groups is compared with itself.
    One that spans several strata is adjusted for its mix of them.
    """
    design, encoding, outcome = study.design, study.encoding, study.traits.outcome
    if outcome is not None:
        design = _in_halves(design, outcome, replicates)
    kept, width = (design.cells >= 0) & (replicates >= 0), int(replicates.max()) + 1
    pieces, piece = np.unique(
        design.cells[kept].astype(np.int64) * width + replicates[kept], return_inverse=True
    )
    cell, replicate = np.divmod(pieces, max(width, 1))
    stratum, group = np.divmod(cell, design.names.size)
    _, first, unit = np.unique(group * width + replicate, return_index=True, return_inverse=True)
    if outcome is not None and np.unique(replicate).size < 2:
        raise NothingToCompare("there must be at least two replicates")
    if outcome is None and (np.unique(group).size < design.names.size or np.bincount(group[first]).max() < 2):
        raise NothingToCompare("replicates must cover every group, and some group needs at least two of them")

    cells, sizes = np.full(kept.size, -1, np.int32), np.bincount(piece).astype(float)
    cells[kept] = piece
    if counted := encoding.unit is not None:
        is_raw = encoding.scale == LINEAR and bool(np.all(encoding.unit == 1))
        encoding = Encoding(encoding.scale, depth=encoding.unit, divided=not is_raw)
    by_piece = replace(study, design=Groups(cells, sizes[None], pieces), encoding=encoding)
    found = Tallies(*by_piece.over_features(partial(tally, groups=pieces.size), "Pooling replicates"))
    sums, present = found.sums.round() if counted else found.sums, sizes - found.missing

    exposure, stratum = sums.sum(axis=0) if counted else present, _numbered(stratum)
    block = _blocks(replicate, stratum)
    pooled: Any = _sums(sums, unit) if counted else _rates(sums, exposure, unit)
    if block.max() < stratum.max():
        expected = _rates(_rates(sums, exposure, stratum)[:, stratum] * exposure, exposure, unit)
        usual = _rates(sums, exposure, block)[:, block[first]]
        pooled = pooled * usual / np.maximum(expected, 1e-300) if counted else pooled + usual - expected
    # Sums in another order differ in their last digits, which must not break a tie.
    pooled = rounded(np.where(_sums(present, unit) > 0, pooled, np.nan), bits=40)

    is_paired = np.bincount(replicate[first])[replicate[first]] > 1
    strata = _numbered(np.where(is_paired, -1 - replicate[first], block[first]))
    everyone = np.ones(first.size, bool)
    if outcome is None:
        units = Groups.checked(everyone, group[first], strata, design.names)
    else:
        units, group = Groups.single(strata, everyone), group * 0
    shares = _shares(unit[piece], kept)
    if counted:
        encoding = Encoding(LINEAR, np.ones(first.size), size_factors(pooled), divided=True)
    else:
        encoding = Encoding(encoding.compared)
    return (
        Study(pooled.T, units, encoding, study.threads, study.traits.mixed(shares)),
        _sums(found.expressing, group),
        _sums(present, group),
    )
