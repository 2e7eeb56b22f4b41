"""``screen``: the features that differ between groups in any way."""

from functools import partial
from typing import Any

import numpy as np

from ..compute.progress import waiting
from ..scores.null.combination import combination
from ..scores.null.enumeration import make_exact
from ..scores.orthonormal import checked_basis
from .loops import compare_block, omnibus_block
from .screening import Screening, ranking_of
from .study import Study
from .table import as_table

LEADING = 9  # features whose values a result keeps, for their comparison densities


@waiting("Screening")
def screen(
    X: Any,
    y: Any,
    degree: int = 4,
    strata: Any = None,
    *,
    basis: str = "legendre",
    replicates: Any = None,
    normalize: bool = False,
    layer: str | None = None,
    use_raw: bool | None = None,
    n_jobs: int | None = None,
) -> Screening:
    """Rank and test features by how much their distributions differ between groups.

    Each feature's mid-ranks are turned into orthonormal scores, and its importance is the sum of their
    squared correlations with the label (Mukhopadhyay, Parzen and Lahiri 2012, Eq. 4). The first score sees
    shifts, the second spread and the others shape. The test takes the smallest weighted p-value of the nested
    sums, and is calibrated to the permutation null of that feature's ties and group sizes.

    Parameters
    ----------
    X
        (samples, features): an array, sparse matrix, data frame or AnnData, in memory or backed; a Zarr
        or Dask array; or a table from ``read``. NaN is left out for that feature.
    y
        Each sample's group, or the name of a column of the frame or of ``obs``. Missing labels are left out.
    degree
        How many scores, up to 16. With 1 the test is Wilcoxon's or Kruskal and Wallis'.
    strata
        Batches or donors, like ``y``. Ranks and permutations stay within each.
    basis
        "legendre", "cosine" or "hermite".
    replicates
        The sample or donor of each cell, like ``y``. Their means are compared, not the cells.
    normalize
        Divide each sample by its total count first. Where the groups differ in that total, only the first
        score is tested: counts of a shallower sample stay noisier, which the others would report.
    layer, use_raw
        For AnnData, as in scanpy.
    n_jobs
        Threads. All cores by default.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> X[100:, 7] *= 3
    >>> found = screen(X, np.arange(200) >= 100)
    >>> int(found.ranking[0]), found.gap, found.difference[7]
    (7, 1, 'wider')
    """
    degree, number = checked_basis(degree, basis)
    table = as_table(X, (y, strata, replicates), layer, use_raw)
    study = Study.of(table, y, strata, "y", normalize, n_jobs)
    unlabelled = study.design.unlabelled
    tested, notes = study.scores_to_test(degree) if replicates is None else (degree, ())
    if replicates is not None:
        study = study.pseudobulk(table.labels(replicates, "replicates"))
    sizes, groups = study.design.sizes, study.design.groups
    nested = combination(tested, groups.size - 1)
    if groups.size == 2:
        work = partial(
            compare_block, sizes=sizes, rows=1, reference=None, degree=degree, basis=number, table=nested
        )
        found = study.over_features(work, "Screening")
        components, log_pvalues = found[0][:, 0], found[1][:, 0]
        standout, contrasts = np.ones(len(components), int), components
    else:
        together = partial(omnibus_block, sizes=sizes, degree=degree, basis=number, table=nested)
        components, log_pvalues, standout, contrasts, patterns, forms = study.over_features(
            together, "Screening"
        )
        make_exact(log_pvalues, patterns, forms, sizes[0], number)
    leading = study.values_of(ranking_of(np.square(components).sum(axis=1))[:LEADING])
    counts = sizes.sum(axis=0).astype(int)
    return Screening(
        components,
        log_pvalues / np.log(10),
        table.features,
        groups,
        counts,
        unlabelled,
        tested,
        notes,
        groups[standout],
        contrasts,
        *leading,
    )
