"""``markers``: each group against the rest, or against a reference."""

from functools import partial
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.progress import waiting
from ...scores.orthonormal import checked_basis
from ...scores.settings import Scores
from ..designs.depth import scores_to_test
from ..designs.replicates import pseudobulk
from ..matrices.columns import Columns
from ..matrices.containers import as_table, is_anndata, uses_raw
from ..matrices.tallies import Tallies, tally
from ..study import Study, Work
from .result import Markers

LARGEST_LOG = 50.0
PSEUDOCOUNT = 1e-9  # scanpy's


@waiting("Finding markers")
def markers(
    X: Any,
    groups: Any,
    reference: Any = None,
    *,
    degree: int = 4,
    strata: Any = None,
    replicates: Any = None,
    normalize: bool = False,
    logged: bool | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    n_jobs: int | None = None,
) -> Markers:
    """Find the features that set each group apart, with the test of ``screen``.

    Parameters
    ----------
    X, groups
        As ``X`` and ``y`` of ``screen``, whose other options mean the same here.
    reference
        The group that every other is compared with. By default each is compared with all the rest.
    logged
        Whether X is log(1 + x), which only the fold changes need to know. By default it is taken to be
        unless it is whole numbers, reaches past 50, or is normalised here.

    Examples
    --------
    >>> counts = np.random.default_rng(0).poisson(1.0, (300, 20))
    >>> counts[:100, 3] += 2
    >>> found = markers(counts, np.repeat(["B", "NK", "T"], 100))
    >>> found.pvalue.shape, int(found.ranking[0, 0])
    ((3, 20), 3)
    """
    degree, basis = checked_basis(degree, "legendre")
    table = as_table(X, (groups, strata, replicates), layer, use_raw)
    cells = Study.of(table, groups, strata, "groups", normalize, n_jobs)
    study = cells if replicates is None else pseudobulk(cells, table.labels(replicates, "replicates"))
    scores, notes = scores_to_test(study.design, study.depth, degree)
    names, sizes = study.design.names, study.design.sizes
    control = _position(reference, names)
    tested = np.delete(np.arange(names.size), [] if control is None else control)

    tests = partial(study.design.each_against, control, Scores(degree, basis, scores))
    sums = partial(tally, groups=names.size)
    if study is cells:
        components, log_pvalues, auc, *found = study.over_features(
            partial(_both, tests, sums), "Finding markers"
        )
    else:
        components, log_pvalues, auc = study.over_features(tests, "")
        found = cells.over_features(sums, "Fold changes")
    tallies = Tallies(*found)
    if logged is None:
        logged = bool(not normalize and tallies.fractional.any() and tallies.largest.max() <= LARGEST_LOG)
    base = (X.uns.get("log1p", {}).get("base") if is_anndata(X) else None) or np.e
    present = cells.design.sizes.sum(axis=0) - tallies.missing
    counts, totals, expressing = (
        _sides(values, tested, control) for values in (present, tallies.sums, tallies.expressing)
    )
    with np.errstate(all="ignore"):
        means = totals / counts
        means = (
            np.expm1(means * np.log(base))
            if logged
            else means / np.maximum(np.abs(means).max(axis=0), 1e-300)
        )
        fold = np.where(
            (means >= 0).all(axis=0), np.log2((means[0] + PSEUDOCOUNT) / (means[1] + PSEUDOCOUNT)), np.nan
        )
    shares = expressing / np.maximum(counts, 1)
    source = {"groupby": groups if isinstance(groups, str) else None, "layer": layer}
    return Markers(
        components=components.swapaxes(0, 1),
        log10_pvalue=log_pvalues.T / np.log(10),
        features=table.features,
        groups=names[tested],
        sizes=sizes.sum(axis=0).astype(int)[tested],
        unlabelled=cells.design.unlabelled,
        reference=None if control is None else names[control],
        auc=auc.T.clip(0, 1),
        log2_fold_change=fold,
        expressing=shares[0],
        expressing_others=shares[1],
        tested=scores,
        notes=notes + _notes(counts, means, logged),
        labels=np.array([*map(str, names), None], object)[
            np.where(cells.design.cells < 0, -1, cells.design.cells % names.size)
        ],
        samples=table.samples,
        source=source | {"use_raw": is_anndata(X) and uses_raw(X, layer, use_raw)},
    )


def _both(first: Work, second: Work, columns: Columns) -> tuple[Array, ...]:
    return *first(columns), *second(columns)


def _position(reference: Any, names: Array) -> int | None:
    spelt = [str(name) for name in names]
    if reference is None or (reference == "rest" and "rest" not in spelt):
        return None
    matches = [i for i, name in enumerate(names.tolist()) if name == reference or spelt[i] == str(reference)]
    if not matches:
        raise ValueError(
            f"the reference {reference!r} is not a group; the groups are: {', '.join(spelt[:40])}"
        )
    return matches[0]


def _sides(values: Array, tested: Array, control: int | None) -> Array:
    """Return (2, tested groups, features): a tally of each group, and of what it is compared with."""
    own = values.T[tested]
    if control is not None:
        return np.stack([own, np.broadcast_to(values[:, control], own.shape)])
    # Sums from both ends, since a total less one group would leave rounding where the rest is zero.
    others = np.zeros_like(own)
    others[1:] += own[:-1].cumsum(axis=0)
    others[:-1] += own[:0:-1].cumsum(axis=0)[::-1]
    return np.stack([own, others])


def _notes(counts: Array, means: Array, logged: bool) -> tuple[str, ...]:
    notes = [f"Fold changes take the values as {'log(1 + x)' if logged else 'linear'}."]
    empty = (counts == 0).any(axis=0)
    reasons = {
        "one side has no values": empty,
        "a mean is negative, as in scaled data": (means < 0).any(axis=0),
        "a value is infinite": ~np.isfinite(means).all(axis=0) & ~empty,
    }
    notes += [
        f"{where.sum():,} fold changes are NaN because {why}."
        for why, where in reasons.items()
        if where.any()
    ]
    return tuple(notes)
