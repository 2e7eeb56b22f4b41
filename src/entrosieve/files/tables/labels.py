"""Which way round a table is, and which group each of its samples is in."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..formats.expression import read_cls
from ..records import Samples
from ..request import Request, naming
from ..text.decoding import suffix
from ..text.dialect import MISSING
from .sheet import Sheet, position_of, read_words, without_loci

GENOTYPE = re.compile(r"(([a-z])\2)+", re.IGNORECASE)


def read_labels(path: Path) -> pd.DataFrame:
    """Return every cell of a file of labels as text, its first row included: that may not be a header."""
    request = Request(path)
    with naming(path):
        if suffix(path) == ".cls":
            columns = enumerate(read_cls(request.lines).items())
            labels = pd.DataFrame({k: [name, *values] for k, (name, values) in columns})
            labels.attrs["in_order"] = True  # it never names the samples
            return labels
        return read_words(request.text())


def _key(name: object) -> str:
    """Return a sample's name without what R and spreadsheets change in it."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", ".", str(name).strip().casefold()))


def _best_match(labels: pd.DataFrame, names: Iterable[object]) -> tuple[int, int]:
    """Return how many of the names the best column of the labels holds, and that column."""
    keys = set(map(_key, names))
    return max((len(keys & set(map(_key, labels[column].dropna()))), -k) for k, column in enumerate(labels))


def oriented(
    sheet: Sheet, title: str, features: str | None, wanted: Sequence[str], labels: pd.DataFrame | None
) -> Samples:
    """Return a table with its samples in rows."""
    words = sheet.words
    ids = next((words.iloc[:, k] for k in range(words.shape[1]) if words.iloc[:, k].is_unique), None)
    if (
        features is None
        and any(position_of(name, list(words)) is not None for name in wanted)
        and labels is None
    ):
        features = "columns"
    if features is None and sheet.rows:
        features = "rows"
    if features is None and labels is not None:
        across = _best_match(labels, sheet.names)[0]
        down = 0 if ids is None else _best_match(labels, list(ids))[0]
        if max(across, down) < 2:  # no names to go by, but perhaps a count
            sizes = without_loci(sheet).names.size, len(sheet.values)
            across, down = (len(labels) - size in (0, 1) for size in sizes)
        if across == down:
            raise ValueError(
                "the labels fit both the rows and the columns: say where the features are with --features rows or --features columns"
                if across
                else "the labels match neither the table's row names nor its column names, nor their number"
            )
        features = "rows" if across > down else "columns"
    if features == "rows":
        sheet = without_loci(sheet)
        names = words.iloc[:, 0].to_numpy() if words.shape[1] else np.arange(1, len(words) + 1)
        return Samples(
            title,
            sheet.values.T,
            names,
            pd.DataFrame(sheet.rows, index=sheet.names),
            notes=("features in rows", *sheet.notes),
        )
    asked = [position_of(name, list(words)) for name in wanted]
    return Samples(
        title,
        sheet.values,
        sheet.names,
        words if ids is None else words.set_axis(list(ids)),
        notes=tuple(sheet.notes),
        words=tuple(name for k, name in enumerate(words) if name and k not in asked),
    )


def joined(samples: Samples, labels: pd.DataFrame, wanted: Sequence[str]) -> Samples:
    """Add a file of labels to the annotations: by the samples' names, or in order if it has none."""
    names, count = list(samples.annotations.index), samples.X.shape[0]
    matches, column = _best_match(labels, names)
    by_name = matches >= 2 and not isinstance(samples.annotations.index, pd.RangeIndex)
    has_header = (
        _key(labels.iloc[0, -column]) not in set(map(_key, names)) if by_name else len(labels) == count + 1
    )
    if has_header:
        labels = labels.iloc[1:].set_axis(list(labels.iloc[0].fillna("")), axis=1)
    else:
        labels = labels.set_axis([f"column {k + 1}" for k in range(labels.shape[1])], axis=1)
    if by_name:
        own = labels.iloc[:, -column]
        spell = str if len(set(map(_key, names))) < count or set(names) <= set(own) else _key
        labels = labels.set_axis(list(map(spell, own))).iloc[:, np.arange(labels.shape[1]) != -column]
        labels = labels[
            ~labels.reset_index().duplicated().to_numpy() & labels.index.isin(list(map(spell, names)))
        ]
        if labels.index.has_duplicates:
            raise ValueError(
                f"the labels list the sample {labels.index[labels.index.duplicated()][0]!r} twice, and disagree"
            )
        labels, note = (
            labels.reindex(list(map(spell, names))),
            f"{len(labels):,} samples matched to their labels by name",
        )
    elif len(labels) != count or (
        labels.shape[1] > 1
        and not labels.attrs.get("in_order")
        and labels.iloc[:, 0].is_unique
        and not isinstance(samples.annotations.index, pd.RangeIndex)
    ):
        raise ValueError(
            f"the {len(labels):,} labels do not match the names of the {count:,} samples, such as {names[0]!r}"
        )
    else:
        note = "labels taken in the order of the samples"
    own_columns = samples.annotations.loc[:, ~samples.annotations.columns.isin(labels.columns)]
    annotations = pd.concat(
        [labels.reset_index(drop=True), own_columns.reset_index(drop=True)], axis=1
    ).set_axis(names)
    only = labels.columns[0] if labels.shape[1] == 1 and not wanted else None
    return replace(samples, annotations=annotations, label=only, notes=(*samples.notes, note))


def resolve(samples: Samples, name: str) -> str:
    """Return the annotation that the user means."""
    known = [str(column) for column in samples.annotations]
    position = position_of(name, known)
    if position is None:
        close = difflib.get_close_matches(name, [*known, *map(str, samples.features[:5000])])
        hint = (
            f"did you mean {close[0]!r}?"
            if close
            else f"the columns of labels are: {', '.join(filter(None, known[:40])) or 'none'}"
        )
        raise ValueError(f"there is no column {name!r}; {hint}")
    return known[position]


def with_label(samples: Samples, label: str | None) -> Samples:
    """Settle the column of groups: the one named, or the only one that could be."""
    annotations = samples.annotations
    if label is None and samples.label is None:
        repeating = [
            name
            for name, column in annotations.items()
            if column.dtype.kind not in "fiu" and 1 < column.nunique() <= len(column) / 2
        ]
        if len(repeating) != 1:
            return samples
        label = repeating[0]
    name = resolve(samples, label or samples.label or "")
    values, notes = tidied(annotations[name])
    annotations = annotations.copy(deep=False)
    annotations[name] = values
    return replace(samples, annotations=annotations, label=name, notes=(*samples.notes, *notes))


def tidied(column: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return labels that are numbers as numbers, and "Tumor" and "tumor." as one word. All else stays as written."""
    if column.dtype != object and str(column.dtype) != "str":
        return column, []
    text = column.astype("string")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    # "01", or "1.1" beside "1.10", is a name.
    known = text.mask(text.isin(MISSING) & (numbers.nunique() > 2))
    if (
        numbers.count() == known.count()
        and numbers.nunique() == known.nunique()
        and not text.str.match(r"0\d").any()
    ):
        whole = (numbers.dropna() % 1 == 0).all()
        values = [None if n != n else int(n) if whole else n for n in numbers]
        return pd.Series(values, column.index, object, column.name), []
    strays = known[numbers.isna() & known.notna()]
    if (
        0 < len(strays) <= 0.1 * len(known) + 1
        and (numbers.dropna() % 1 != 0).any()
        and numbers.nunique() > 8
    ):
        raise ValueError(
            f"column {column.name!r} holds {strays.iloc[0]!r} among its numbers: correct the cell, or leave it empty"
        )
    changed = _respellings(text.value_counts().index)
    words = pd.Series(text.replace(changed).to_numpy(object, na_value=None), column.index, name=column.name)
    return words, [f"{a!r} taken as {b!r}" for a, b in changed.items()]


def _respellings(words: pd.Index) -> dict[str, str]:
    """Return the usual spelling of each word that has another, given the commonest first."""
    usual = dict[str, str]()
    for word in words:
        bare = word.rstrip(".")
        is_plain = bare in (bare.lower(), bare.upper(), bare.capitalize(), bare.title())
        if len(bare) > 2 and is_plain and not GENOTYPE.fullmatch(bare):
            usual.setdefault(bare.casefold(), word)
    changed = {
        word: first for word in words if (first := usual.get(word.rstrip(".").casefold(), word)) != word
    }
    # The spelling may be all that tells the groups apart.
    return changed if len(words) - len(changed) > 1 else {}
