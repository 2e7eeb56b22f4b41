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
from ..files.text.headers import rejoined
from ..screening.matrices.categories import kind_of
from ..screening.matrices.preparation import logarithms, standardised
from .options import Spelling, TableOptions, TestOptions


class Prepared(NamedTuple):
    samples: Samples
    source: str
    steps: list[str]
    categories: tuple[pd.Series, ...] = ()  # the columns of words that are features

    @property
    def sources(self) -> list[str]:
        return [self.source, *self.steps]

    def frame(self, X: Any) -> pd.DataFrame:
        """Return these values of its numbers, with its categories after them."""
        numbers = pd.DataFrame(in_memory(X), self.samples.annotations.index, self.samples.features)
        return pd.concat([numbers, *self.categories], axis=1)

    @property
    def table(self) -> Any:
        """What ``screen`` and ``markers`` take."""
        return self.frame(self.samples.X) if self.categories else self.samples


def listed(option: Sequence[str] | None, samples: Samples | None = None) -> list[str]:
    """Return an option's names, whether it was repeated or has commas. A table shows which commas are within a name."""
    known = (
        [] if samples is None or not option else [*map(str, samples.annotations), *map(str, samples.features)]
    )
    names = (name.strip() for text in option or () for name in rejoined(text.split(","), known))
    return [name for name in names if name]


def read_table(
    path: Path,
    options: TableOptions,
    spelling: Spelling | None,
    annotations: Sequence[str | None] = (),
    lists: Sequence[str] = (),
    lazy: bool = False,
) -> Prepared:
    """``annotations`` are whole names of columns that are not features, and ``lists`` may each hold several."""
    source: dict[str, Any] = (
        {"use_raw": options.layer == "raw"} if options.layer in ("X", "raw") else {"layer": options.layer}
    )
    source |= {"label": options.label, "labels": options.labels, "features": options.features, "lazy": lazy}
    source |= vars(spelling or Spelling())

    def read_without(names: list[str]) -> Samples:
        return cast(
            Samples, read(path, kind="table", annotations=[*filter(None, annotations), *names], **source)
        )

    lists = [*lists, *(options.ignore or ())]
    samples = read_without([*lists, *listed(lists)])
    if (names := listed(lists, samples)) != listed(lists):
        samples = read_without(names)
    for name in listed(options.ignore, samples):
        resolve(samples, name)
    (X,), steps = prepared([samples.X], options)
    if lazy and not is_dask(X):
        X = require("dask.array", "dask").from_array(X, ("auto", -1), asarray=False, name=False)
    return Prepared(replace(samples, X=X), f"Read {path.name} as {samples}", steps)


def annotation(samples: Samples, name: str) -> pd.Series:
    """Return a column of labels, with numbers as numbers."""
    return tidied(samples.annotations[resolve(samples, name)])[0]


def _as_category(column: pd.Series) -> pd.Series:
    return tidied(column)[0].astype("category")


def with_categories(found: Prepared, but: str | None = None) -> Prepared:
    """Take the table's own columns of words as features, unless they are identifiers, and say so."""
    names = set(found.samples.words) - {found.samples.label, but}
    names = {name for name in names if not names_individuals(name) and not IDENTIFIER.fullmatch(name)}
    columns = [column for name, column in found.samples.annotations.items() if name in names]
    categories = tuple(_as_category(c) for c in columns if kind_of(c.astype("category")) == "category")
    if not categories:
        return found
    taken = ", ".join(column.name for column in categories)
    step = f"These columns of words were taken as categories (--ignore leaves any out): {taken}."
    return found._replace(steps=[*found.steps, step], categories=categories)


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


def _places(names: Any, among: Any, path: Path) -> Array:
    """Return where each name stands in a file. A repeated name is matched to its namesake in the same order."""
    ours, theirs = pd.Series(names, dtype=str), pd.Series(among, dtype=str)
    wanted, present = (
        pd.MultiIndex.from_arrays([each, each.groupby(each, dropna=False).cumcount()])
        for each in (ours, theirs)
    )
    order = present.get_indexer(wanted)
    if (order < 0).any():
        raise ValueError(
            f"{path} lacks {(order < 0).sum():,} of the features, such as {ours[order < 0].iloc[0]!r}"
        )
    return order


def read_like(
    path: Path, known: Prepared, options: TableOptions, spelling: Spelling | None, owners: str | None
) -> Prepared:
    """Read a table of new samples, with its features and categories in the order of the known ones."""
    features, names = known.samples.features, [column.name for column in known.categories]
    words = [name for name in names if names.count(name) == 1]  # the reader asks which of two is meant
    words += [known.samples.label, owners, *listed(options.ignore, known.samples)]
    found = read_table(path, TableOptions(features="columns", layer=options.layer), spelling, words)
    if features.size and str(features[0]) not in map(str, found.samples.features):
        with suppress(ValueError):
            found = read_table(path, TableOptions(features="rows", layer=options.layer), spelling, words)
    samples = found.samples
    X = in_memory(samples.X)[:, _places(features, samples.features, path)]
    spelt = [name if names.count(name) > 1 else resolve(samples, name) for name in names]
    columns = (samples.annotations.iloc[:, k] for k in _places(spelt, samples.annotations.columns, path))
    return found._replace(samples=replace(samples, X=X), categories=tuple(map(_as_category, columns)))


def read_study(
    path: Path, options: TableOptions, test: TestOptions, spelling: Spelling | None, *others: str | None
) -> Prepared:
    lists = [*(test.strata or ()), *(test.covariates or ())]
    return with_categories(
        read_table(path, options, spelling, [test.replicates, *others], lists, bool(test.scheduler))
    )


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
        ("strata", listed(test.strata, samples), "Samples were compared within each {}."),
        ("covariates", listed(test.covariates, samples), "The tests were adjusted for {}."),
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
