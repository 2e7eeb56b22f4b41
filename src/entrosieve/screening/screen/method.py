"""``screen``: the features that differ between groups in any way."""

from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.progress import waiting
from ...scores.null.adaptive import LEAST_SAMPLES
from ...scores.orthonormal import checked_basis
from ...scores.settings import Scores
from ..analysis import Analysis, analyse
from ..designs.groups import Groups, Question
from ..matrices.containers import as_table
from ..matrices.scales import Hints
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
    normalize: bool | None = None,
    logged: bool | None = None,
    log_base: float | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    n_jobs: int | None = None,
) -> Screening:
    """Rank and test features by how much their distributions differ between groups.

    Each feature's mid-ranks are turned into orthonormal scores, and its importance is the sum of their
    squared correlations with the label (Mukhopadhyay, Parzen and Lahiri 2012, Eq. 4). The first score sees
    shifts, the second spread and the others shape. The test takes the smallest weighted p-value of the nested
    sums, and is calibrated to the permutation null of that feature's ties and group sizes. Under 60 samples
    it is joined to a test that shares variances among the features.

    Parameters
    ----------
    X
        (samples, features): an array, sparse matrix, data frame or AnnData, in memory or backed; a Zarr
        or Dask array; or a table from ``read``. NaN is left out for that feature, and its gaps are tested too.
    y
        Each sample's group, or the name of a column of the frame or of ``obs``. Missing labels are left out.
    degree
        How many scores, up to 16. With 1 the test is Wilcoxon's or Kruskal and Wallis', at any size.
    strata
        Batches or donors, like ``y``. Ranks and permutations stay within each.
    basis
        "legendre", "cosine" or "hermite".
    replicates
        The sample or donor of each cell, like ``y``. Their summed counts, or their means, are compared.
    normalize
        Whether to remove each sample's depth. By default that is done if X looks like counts, raw or normalised.
    logged, log_base
        Whether X is log(1 + x), and the base of any logs. By default they are found from the values, and where
        they cannot be, the fold changes are NaN.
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
    design = Groups.of(table.labels(y, "y"), table.labels(strata, "strata"), table.matrix.shape[0])
    question = Question(together=True) if design.names.size > 2 else Question(reference=0)
    donors = None if replicates is None else table.numbered(replicates, "replicates")[0]
    study = Study.of(table, design, normalize, Hints(logged, log_base), n_jobs)
    found = analyse(study, question, Scores(degree, number, degree), donors, "Screening")
    strength = _strength(found)
    return Screening(
        components=found.components[:, 0],
        log10_pvalue=found.log_pvalues[:, 0] / np.log(10),
        auc=found.auc[:, 0],
        log2_fold_change=found.log2_fold_change[:, 0],
        words=found.words[:, 0],
        counted=found.counted[:, 0],
        features=table.features,
        groups=design.names,
        sizes=found.sizes,
        unlabelled=design.unlabelled,
        test=found.test,
        tested=found.tested,
        notes=found.notes,
        strength=strength,
        standout=design.names[found.standout[:, 0]],
        contrasts=found.contrasts[:, 0],
        leading=found.study.values_of(ranking_of(strength)[:LEADING]),
    )


def _strength(found: Analysis) -> Array:
    """Return the score where it can rank: in few samples it saturates, and with gaps it is of another size."""
    samples = found.sizes.sum()
    by_score = np.square(found.components[:, 0, : found.tested]).sum(axis=1)
    by_score *= np.maximum(found.present.sum(axis=1) - 1, 0) / (samples - 1)
    by_test = (found.words[:, 0] > 0) | (not found.by_ranks or samples < LEAST_SAMPLES)
    if by_test.any():
        from scipy import special

        squares = special.ndtri_exp(found.log_pvalues[by_test, 0] - np.log(2)) ** 2
        # As a squared correlation is to its t squared. The score breaks the ties of an exact test.
        by_score[by_test] = squares / (squares + samples - 1) + 1e-9 * by_score[by_test]
    return by_score
