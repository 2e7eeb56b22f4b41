"""From a file and options to a prepared table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from ..compute.cluster import is_dask
from ..compute.extras import require
from ..compute.names import IDENTIFIER, names_individuals
from ..compute.stores import in_memory
from ..files.read import read
from ..files.records import Samples
from ..files.tables.labels import resolve, tidied
from ..files.tables.sheet import position_of
from ..screening.matrices.categories import kind_of
from ..screening.matrices.preparation import logarithms, standardised
from .options import Spelling, TableOptions, TestOptions


class Prepared(NamedTuple):
    samples: Samples
    source: str
    steps: list[str]

    @property
    def sources(self) -> list[str]:
        return [self.source, *self.steps]


def listed(names: Sequence[str | None] | None) -> list[str]:
    """Return an option's names, whether it was repeated or has commas."""
    return [part.strip() for name in names or () if name for part in name.split(",") if part.strip()]


def read_table(
    path: Path,
    options: TableOptions,
    spelling: Spelling | None,
    annotations: Sequence[str | None] = (),
    lazy: bool = False,
) -> Prepared:
    source: dict[str, Any] = (
        {"use_raw": options.layer == "raw"} if options.layer in ("X", "raw") else {"layer": options.layer}
    )
    named: dict[str, Any] = {
        "label": options.label,
        "labels": options.labels,
        "features": options.features,
        "annotations": [*filter(None, annotations), *listed(options.ignore)],
    }
    samples = cast(
        Samples, read(path, kind="table", lazy=lazy, **named, **source, **vars(spelling or Spelling()))
    )
    for name in listed(options.ignore):
        resolve(samples, name)
    (X,), steps = prepared([samples.X], options)
    if lazy and not is_dask(X):
        X = require("dask.array", "dask").from_array(X, ("auto", -1), asarray=False, name=False)
    return Prepared(replace(samples, X=X), f"Read {path.name} as {samples}", steps)


def annotation(samples: Samples, name: str) -> pd.Series:
    """Return a column of labels, with numbers as numbers."""
    column = samples.annotations[resolve(samples, name)]
    is_text = column.dtype == object or str(column.dtype) == "str"
    return pd.Series(tidied(column)[0], column.index, name=column.name) if is_text else column


def categories_of(samples: Samples) -> list[str]:
    """Return the table's own columns of words that are features."""
    names = [name for name in samples.words if name != samples.label and samples.words.count(name) == 1]
    names = [name for name in names if not names_individuals(name) and not IDENTIFIER.fullmatch(name)]
    return [name for name in names if kind_of(samples.annotations[name].astype("category")) == "category"]


def with_categories(found: Prepared, names: list[str] | None = None) -> Any:
    """Return the table as a frame with its categories after its numbers, or as it is if it has none."""
    samples, names = found.samples, categories_of(found.samples) if names is None else names
    if not names:
        return samples
    index = samples.annotations.index
    words = {name: pd.Categorical(annotation(samples, name)) for name in names}
    return pd.concat(
        [pd.DataFrame(in_memory(samples.X), index, samples.features), pd.DataFrame(words, index)], axis=1
    )


def noting_categories(found: Prepared) -> Prepared:
    names = ", ".join(categories_of(found.samples))
    found.steps.extend(
        [f"These columns of words were taken as categories (--ignore leaves any out): {names}."] * bool(names)
    )
    return found


def prepared(tables: list[Any], options: TableOptions) -> tuple[list[Any], list[str]]:
    """Take the same steps on each table."""
    steps = []
    if options.log or options.standardize:
        tables = list(map(in_memory, tables))
    if options.log:
        tables, kind = logarithms(tables)
        steps.append(f"Values were replaced by {kind}.")
    if options.standardize:
        tables = [standardised(X) for X in tables]
        steps.append("Each sample was standardised over its features.")
    return tables, steps


def read_like(path: Path, known: Samples, options: TableOptions, spelling: Spelling | None) -> Prepared:
    """Read a table of new samples, with its features in the order of the known ones."""
    words = [known.label, *categories_of(known)]
    found = read_table(path, TableOptions(features="columns", layer=options.layer), spelling, words)
    if known.features.size and str(known.features[0]) not in map(str, found.samples.features):
        with suppress(ValueError):
            found = read_table(
                path, TableOptions(features="rows", layer=options.layer), spelling, [known.label]
            )
    ours, theirs = (pd.Series(names, dtype=str) for names in (known.features, found.samples.features))
    # A repeated name is matched to its namesake in the same order.
    wanted, present = (
        pd.MultiIndex.from_arrays([names, names.groupby(names, dropna=False).cumcount()])
        for names in (ours, theirs)
    )
    order = present.get_indexer(wanted)
    if (order < 0).any():
        raise ValueError(
            f"{path} lacks {(order < 0).sum():,} of the features, such as {ours[order < 0].iloc[0]!r}"
        )
    return found._replace(samples=replace(found.samples, X=in_memory(found.samples.X)[:, order]))


def read_study(
    path: Path, options: TableOptions, test: TestOptions, spelling: Spelling | None, *others: str | None
) -> Prepared:
    named = [*listed(test.strata), *listed(test.covariates), test.replicates, *others]
    return noting_categories(read_table(path, options, spelling, named, bool(test.scheduler)))


def test_arguments(table: Prepared, options: TableOptions, test: TestOptions) -> dict[str, Any]:
    """Return the options of ``screen`` and ``markers``, and add what they do to the table's steps."""
    samples = table.samples
    if table.steps and (test.normalize or test.log_base or test.logged is not None):
        raise ValueError(
            "--normalize, --logged and --log-base describe the file's values: leave out --log and --standardize"
        )
    arguments = dict[str, Any](
        degree=test.degree, normalize=test.normalize, logged=test.logged, n_jobs=test.jobs
    )
    arguments["log_base"] = np.e if options.log and not options.standardize else test.log_base
    for key, names, sentence in (
        ("strata", listed(test.strata), "Samples were compared within each {}."),
        ("covariates", listed(test.covariates), "The tests were adjusted for {}."),
    ):
        if names:
            arguments[key] = {name: annotation(samples, name) for name in names}
            table.steps.append(sentence.format(" and ".join(names)))
    if test.replicates:
        arguments["replicates"] = samples.annotations[resolve(samples, test.replicates)]
        table.steps.append(f"Each {test.replicates} counted once.")
    return arguments


def column_of(samples: Samples, name: str | None) -> tuple[str, Array]:
    """Return the column of numbers with this name or number, or the only one."""
    names = [str(feature) for feature in samples.features]
    position = position_of(name, names) if name else 0 if len(names) == 1 else None
    if position is None and name and name.isdecimal() and 0 < int(name) <= len(names):
        position = int(name) - 1
    if position is None:
        problem = (
            f"there is no column of numbers called {name!r}"
            if name
            else "there are several columns of numbers"
        )
        raise ValueError(
            f"{problem}: choose one of {', '.join(names[:20])}{', ...' * (len(names) > 20)} with --column"
        )
    values = in_memory(samples.X)[:, [position]]
    return names[position], np.ravel(values.toarray() if hasattr(values, "toarray") else values)
