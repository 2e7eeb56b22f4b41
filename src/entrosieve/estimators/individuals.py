"""Rows that belong to one individual, which a fair test keeps together."""

from typing import Any

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from ..compute.names import names_individuals
from ..screening.designs.labels import encode

LEAST = 6  # individuals
SURPRISE = 20.0  # in log probability, that rows which share a name would share their label by chance


def repeated_identifier(columns: pd.DataFrame, labels: Any) -> pd.Series | None:
    """Return the column that names individuals with several rows, if there is one.

    Either its name says so, or it has many values, of which each goes with one label alone.
    """
    classes, found = (
        pd.factorize(np.asarray(labels), use_na_sentinel=False)[0],
        list[tuple[int, int, pd.Series]](),
    )
    agreeing = np.square(np.bincount(classes) / classes.size).sum()
    for _, column in columns.items():
        codes, levels = pd.factorize(column)
        known = codes >= 0
        repeats = known.sum() - levels.size
        if levels.size < LEAST or repeats < 0.02 * known.sum():
            continue
        is_pure = np.unique(codes[known] * (classes.max() + 1) + classes[known]).size == levels.size
        is_many = levels.size >= max(2 * LEAST, 3 * (classes.max() + 1), known.sum() ** 0.5)
        if names_individuals(column.name) or (is_pure and is_many and -repeats * np.log(agreeing) > SURPRISE):
            found.append((levels.size, len(found), column))
    return min(found)[2] if found else None


def numbered(groups: Any, samples: int) -> Array:
    """A row without a group is one of its own."""
    codes, names = encode(groups, "groups", samples)
    return np.where(codes < 0, names.size + np.cumsum(codes < 0) - 1, codes)
