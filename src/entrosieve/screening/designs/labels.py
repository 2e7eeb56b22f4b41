"""Labels as numbers."""

from typing import Any

import numpy as np

from ...compute.arrays import Array


def encode(labels: Any, name: str, samples: int) -> tuple[Array, Array]:
    """Return the number of each sample's label, -1 where it has none, and the labels that occur."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iub" and not np.ma.is_masked(labels):
        values = labels
    else:
        import pandas as pd

        if isinstance(labels, np.ma.MaskedArray):
            labels = labels.tolist()
        if not isinstance(labels, pd.Series | pd.Index | pd.Categorical):
            # As objects, so that NumPy does not spell a missing label "nan".
            labels = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
        values = labels
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (samples,):
        raise ValueError(
            f"{name} has shape {values.shape}, but X has {samples:,} rows: give one label a sample (join several columns into one), "
            "and transpose X if its samples are in columns"
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "iub":
        names, codes = np.unique(values, return_inverse=True)
        return codes, names
    import pandas as pd

    codes, found = pd.factorize(values, sort=True)
    names = np.asarray(found)
    blank = np.array([isinstance(label, str) and not label.strip() for label in names], bool)
    renumbered = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)
    return renumbered[codes], np.asarray(pd.Series(names[~blank]).infer_objects())


def looks_continuous(codes: Array, names: Array) -> bool:
    counts = np.bincount(codes[codes >= 0], minlength=names.size)
    alone = np.count_nonzero(counts == 1)
    numeric = names.dtype.kind in "iuf"
    fractional = names.dtype.kind == "f" and bool((names != np.round(names)).any())
    scattered = (
        names.size > 10
        and numeric
        and (alone > max(0.2 * names.size, 0.02 * counts.sum()) or (fractional and names.size > 20))
    )
    return bool(
        names.size > 2 and (scattered or alone == names.size or (fractional and alone > names.size / 2))
    )


def refuse_continuous(codes: Array, names: Array, name: str) -> None:
    """Refuse a measurement that was passed as labels."""
    if looks_continuous(codes, names):
        raise ValueError(
            f"{name} has {names.size:,} different values in {np.count_nonzero(codes >= 0):,} samples, so it looks "
            "continuous, not like group labels: screen takes numbers or ISO dates as an ordered outcome, and pandas.qcut cuts them into groups"
        )
