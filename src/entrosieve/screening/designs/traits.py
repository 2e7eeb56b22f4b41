"""What is known of each sample besides its group and its row of numbers."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, rounded
from ..matrices.categories import Category, kind_of, values_of
from ..matrices.containers import Table
from .covariates import indicators
from .labels import encode

MOST_COVARIATES = 1000  # with each level of a category as one


class Levels(NamedTuple):
    """A feature that is a category: its column, its levels' names, and sparse (samples, levels)."""

    column: int
    names: Array
    members: Any


class Traits(NamedTuple):
    outcome: Array | None = None
    covariates: Array | None = None  # (samples, covariates), with categories as indicators
    categories: tuple[Levels, ...] = ()

    @classmethod
    def of(cls, table: Table, outcome: Array | None, covariates: Any) -> "Traits":
        samples, categories = table.matrix.shape[0], []
        for column, words in table.categories.items():
            category = Category.of(words)
            used, codes = np.unique(category.codes(words), return_inverse=True)
            categories.append(Levels(column, category.names[used], indicators(codes)))
        parts = [_as_numbers(column, samples) for column in table.columns(covariates, "covariates")]
        if sum(part.shape[1] for part in parts) > MOST_COVARIATES:
            raise ValueError(f"the covariates and their levels are past the limit of {MOST_COVARIATES:,}")
        numbers = np.hstack(parts) if parts else None
        if numbers is not None and np.isnan(numbers).any(axis=1).all():
            raise ValueError(
                "no sample has a value for every covariate: leave out the covariate that is empty"
            )
        return cls(outcome, numbers, tuple(categories))

    def are_known(self, samples: int) -> Array:
        known = np.ones(samples, bool) if self.outcome is None else ~np.isnan(self.outcome)
        return known if self.covariates is None else known & ~np.isnan(self.covariates).any(axis=1)

    def notes(self) -> list[str]:
        gaps = 0 if self.covariates is None else np.count_nonzero(np.isnan(self.covariates).any(axis=1))
        note = f"{gaps:,} samples lack a covariate, and are counted among those without a label."
        return [note] if gaps else []

    def mixed(self, shares: Any) -> "Traits":
        """Return the traits of new samples, from a sparse (new, old) of what each is made of."""
        outcome, covariates = (
            None if v is None else rounded(shares @ v, bits=40) for v in (self.outcome, self.covariates)
        )
        return Traits(
            outcome, covariates, tuple(c._replace(members=shares @ c.members) for c in self.categories)
        )

    def of_samples(self, kept: Array) -> "Traits":
        outcome, covariates = (
            None if values is None else values[kept] for values in (self.outcome, self.covariates)
        )
        return Traits(
            outcome, covariates, tuple(c._replace(members=c.members[kept]) for c in self.categories)
        )


def _as_numbers(given: Any, samples: int) -> Array:
    """Return one covariate as (samples, 1), or as indicators of its levels. NaN is a gap."""
    import pandas as pd

    if np.shape(given) != (samples,):
        raise ValueError(f"a covariate has shape {np.shape(given)}, but X has {samples:,} rows")
    column = pd.Series(given).infer_objects()
    name = "a covariate" if column.name is None else f"the covariate {column.name!r}"
    if not hasattr(column.dtype, "categories") and kind_of(column) == "number":
        if np.isinf(values := values_of(column)).any():
            raise ValueError(f"{name} holds an infinity: remove or replace it")
        return values[:, None]
    codes, levels = encode(column, name, samples)
    if levels.size > MOST_COVARIATES:
        raise ValueError(
            f"{name} has {levels.size:,} levels, past the limit of {MOST_COVARIATES:,}: pass it as strata"
        )
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, max(levels.size, 2)))
