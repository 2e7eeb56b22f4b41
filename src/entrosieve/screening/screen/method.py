"""``screen``: the features that differ between groups, or follow an outcome, in any way."""

from typing import Any, Literal

import numpy as np

from ...compute.arrays import Array
from ...compute.progress import waiting
from ...scores.null.adaptive import LEAST_SAMPLES
from ...scores.ranks import normal_scores
from ..analysis import Analysis
from ..designs.groups import Groups, Question
from ..designs.outcome import read_outcome
from ..designs.traits import Traits
from ..matrices.containers import as_table
from ..matrices.scales import Hints
from ..steps import analyse, scores_for
from ..study import Study
from .relations import Relations
from .result import Screening, ranking_of

LEADING = 9  # features whose values a result keeps, for their comparison densities
AS_GROUPS = (
    "The labels were read as groups. If their order matters, pass outcome='ordered' (--outcome ordered)."
)
AS_ORDERED = (
    "The outcome was read as ordered. If its values name groups, pass outcome='groups' (--outcome groups)."
)


@waiting("Screening")
def screen(
    X: Any,
    y: Any,
    degree: int = 4,
    strata: Any = None,
    *,
    outcome: Literal["groups", "ordered"] | None = None,
    covariates: Any = None,
    basis: str | None = None,
    replicates: Any = None,
    normalize: bool | None = None,
    logged: bool | None = None,
    log_base: float | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    n_jobs: int | None = None,
) -> Screening:
    """Rank and test features by how much their distributions differ between groups, or change with an outcome.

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
        A frame's columns of words are tested as categories, and its identifiers are not tested.
    y
        Each sample's group or outcome, or the name of a column of the frame or of ``obs``. Missing labels are left out.
    degree
        How many scores, up to 16. With 1 the test is Wilcoxon's or Kruskal and Wallis', at any size.
    strata
        Batches or donors, like ``y``, or a frame or list of several such columns. Samples are compared within each.
    outcome
        How to read ``y``. By default fractions, dates, ordered categories and whole numbers that are too many and
        too scattered to number groups are "ordered", which gives ``Relations``.
    covariates
        Numbers and categories to adjust for, along curves if need be: a frame, a matrix, or columns' names.
    basis
        "legendre", "cosine" or "hermite". By default the first, or with covariates the last.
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
    scores = scores_for(degree, basis, covariates)
    table = as_table(X, (y, strata, covariates, replicates), layer, use_raw)
    samples, labels, stratum = table.matrix.shape[0], table.labels(y, "y"), table.crossed(strata, "strata")
    traits = Traits.of(table, read_outcome(labels, samples, outcome), covariates)
    if traits.outcome is None:
        design = Groups.of(labels, stratum, traits.are_known(samples), insist=outcome is not None)
    else:
        design = Groups.single(stratum, traits.are_known(samples))
    question = Question(reference=0) if design.names.size == 2 else Question(together=True)
    donors = None if replicates is None else table.numbered(replicates, "replicates")[0]
    study = Study.of(table, design, traits, normalize, Hints(logged, log_base), n_jobs)
    found = analyse(study, question, scores, donors, "Screening")
    strength, notes = _strength(found), [*table.notes, *traits.notes(), *found.notes]
    if outcome is None and design.names.size > 2 and design.names.dtype.kind in "iuf":
        notes.insert(0, AS_GROUPS)
    fields = dict[str, Any](
        components=found.components[:, 0],
        log10_pvalue=found.log_pvalues[:, 0] / np.log(10),
        auc=found.auc[:, 0],
        log2_fold_change=found.log2_fold_change[:, 0],
        words=found.words[:, 0],
        counted=found.counted[:, 0],
        levels=None if found.levels is None else found.levels[:, 0],
        features=table.features,
        groups=design.names,
        sizes=found.sizes,
        unlabelled=design.unlabelled,
        test=found.test,
        tested=found.tested,
        notes=tuple(notes),
        strength=strength,
        standout=design.names[found.standout[:, 0]],
        contrasts=found.contrasts[:, 0],
        leading=_leading(found.study, ranking_of(strength)[:LEADING]),
    )
    if found.comoments is None or (values := found.study.traits.outcome) is None:
        return Screening(**fields)
    fields["notes"] = (*[AS_ORDERED] * (outcome is None), *notes)
    return Relations(
        **fields,
        comoments=found.comoments,
        outcome=values[found.study.design.cells >= 0],
        adjusted=covariates is not None or strata is not None,
    )


def _leading(study: Study, features: Array) -> tuple[Array, Array]:
    """Return the values that a result draws: with covariates, or strata beside an outcome, what these leave of them."""
    values, cells = study.values_of(features)
    (kept, _, stratum), (outcome, covariates, _) = study.design.members(), study.traits
    if not values.size or (covariates is None and (outcome is None or not stratum.any())):
        return values, cells
    from ..designs.covariates import adjustment_for

    own = np.empty((cells.size, 0)) if covariates is None else covariates[kept]
    scores = np.array([normal_scores(row) for row in values])
    known = 1.0 * ~np.isnan(scores)
    adjustment = adjustment_for(own, stratum, np.nan_to_num(scores))
    left = adjustment.residuals(np.nan_to_num(scores)[:, None], known, adjustment.among(known)[0])[:, 0]
    return np.where(known, left, np.nan), cells


def _strength(found: Analysis) -> Array:
    """Return the score where it can rank: in few samples it saturates, and with gaps it is of another size."""
    samples = found.sizes.sum()
    by_score = np.square(found.components[:, 0, : found.tested]).sum(axis=1)
    by_score *= np.maximum(found.present.sum(axis=1) - 1, 0) / (samples - 1)
    by_test = (found.words[:, 0] > 0) | (not found.by_ranks or samples < LEAST_SAMPLES)
    if found.levels is not None:
        by_test |= np.not_equal(found.levels[:, 0], None)  # type: ignore[call-overload]
    if by_test.any():
        from scipy import special

        squares = special.ndtri_exp(found.log_pvalues[by_test, 0] - np.log(2)) ** 2
        # As a squared correlation is to its t squared. The score breaks the ties of an exact test.
        by_score[by_test] = squares / (squares + samples - 1) + 1e-9 * by_score[by_test]
    return by_score
