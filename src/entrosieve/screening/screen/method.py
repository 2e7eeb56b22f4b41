"""``screen``: the features that differ between groups in any way."""

from functools import partial
from typing import Any

import numpy as np

from ...compute.progress import waiting
from ...scores.orthonormal import checked_basis
from ...scores.settings import Scores
from ..designs.depth import scores_to_test
from ..designs.replicates import pseudobulk
from ..matrices.containers import as_table
from ..study import Study
from .result import Screening, ranking_of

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
    tested, notes = scores_to_test(study.design, study.depth if replicates is None else None, degree)
    if replicates is not None:
        study = pseudobulk(study, table.labels(replicates, "replicates"))
    sizes, groups = study.design.sizes, study.design.names
    work = partial(study.design.test, Scores(degree, number, tested))
    components, log_pvalues, standout, contrasts = study.over_features(work, "Screening")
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
