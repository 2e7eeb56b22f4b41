"""A lab's table in delimited text: its header, its columns of numbers and its columns of words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...compute.arrays import Array
from ...compute.names import IDENTIFIER, names_individuals
from ..text.dialect import NO_WORD, Delimited, stray
from ..text.layout import count_filled, find_layout
from ..text.tiles import parse

CHROMOSOME = re.compile(r"chr|chrom|chromosome|seqnames?|strand", re.IGNORECASE)
POSITION = re.compile(r"(chrom|gene[ _.]?)?(start|end)|width", re.IGNORECASE)
EXONS = r"\d+(;\d+)+"  # the position of each
LENGTH = re.compile(r"((gene|transcript|effective|eff)[ _.]?)?length", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A table as it stands in the file. ``words`` holds the columns that are text, or were asked for."""

    values: Array
    names: Array
    words: pd.DataFrame
    notes: list[str]
    rows: dict[str, list[str | None]]  # those that were asked for, and hold a label for each column


def without_loci(sheet: Sheet) -> Sheet:
    """For a table with genes in rows, drop the columns of numbers that say where each lies, as featureCounts writes them."""
    names = [str(name) for name in sheet.names]
    patterns = [CHROMOSOME, LENGTH]
    if any(map(CHROMOSOME.fullmatch, [*names, *map(str, sheet.words)])):  # or "start" could be a sample
        patterns.append(POSITION)
    is_locus = np.array([any(pattern.fullmatch(name) for pattern in patterns) for name in names], bool)
    if not is_locus.any():
        return sheet
    kept, note = np.flatnonzero(~is_locus), f"passed over {', '.join(sheet.names[is_locus])} (not samples)"
    rows = {name: [cells[k] for k in kept] for name, cells in sheet.rows.items()}
    return Sheet(sheet.values[:, kept], sheet.names[kept], sheet.words, [*sheet.notes, note], rows)


def _identifiers(names: Sequence[str]) -> list[int]:
    return [
        k
        for k, name in enumerate(names)
        if names_individuals(name) or (k == 0 and IDENTIFIER.fullmatch(name))
    ]


def _is_of_numbers(name: str, numbers: Array, strays: pd.Series, is_first: bool) -> bool:
    """Say whether the words in a column are faults among its numbers. The first may as well mix both in its names."""
    known = numbers[~np.isnan(numbers)]
    if CHROMOSOME.fullmatch(name) or (POSITION.fullmatch(name) and strays.str.fullmatch(EXONS).all()):
        return False
    if known.size and strays.str.fullmatch(r"[-+(<>≤≥~ ]*\d*[.,]\d+[-)% ]*").all():  # as (1.5) or <0.1
        return True
    if is_first:
        return len(strays) <= max(0.1 * numbers.size, 1) and bool((known != np.round(known)).any())
    return len(strays) < known.size


def read_sheet(text: Delimited, wanted: Sequence[str] = (), leading: int = 0) -> Sheet:
    """Parse a table. The ``wanted`` columns or rows, and ``leading`` columns, are kept as text, even where they hold numbers."""
    text, label_rows = _without_label_rows(text, wanted)
    layout = find_layout(text, export=False, wanted=wanted, headed=bool(leading or label_rows))
    body = layout.body
    header = layout.header or [f"column {i + 1}" for i in range(len(text.cells(body[0])))]
    chosen = {match for name in wanted if (match := position_of(name, header)) is not None}
    chosen |= {*range(max(leading, bool(label_rows))), *_identifiers(header)}
    parsed = parse(text, body, len(header), chosen | ({0} if not header[0] else set()))
    names = np.array(header + [""] * (len(parsed.bits) - len(header)), object)
    kept = np.array([bool(name) or parsed.filled(i).any() for i, name in enumerate(names)])
    beyond = np.flatnonzero(kept & (names == "") & (np.arange(names.size) >= len(header)))
    if beyond.size:
        row = body[int(parsed.filled(beyond[0]).argmax())] + 1
        raise ValueError(f"row {row} has more cells than the header: quote the cells that hold a separator")
    lead = int(np.argmax(kept))
    if not header[0] and not kept[0] and not names[lead]:
        chosen.add(lead)
    words = {}
    for i in sorted(i for i in chosen.union(parsed.words) if kept[i]):
        column = parsed.words[i] if i in parsed.words else pd.Series(parsed.column(i))
        if i not in chosen and (i or header[0]):
            numbers, strays = text.numbers(column)
            if not len(strays):
                parsed.replace_column(i, numbers)
                continue
            if _is_of_numbers(names[i], numbers, strays, i == lead):
                raise stray(strays, repr(names[i]))
        stripped = column.astype("string").str.strip()
        words[i] = stripped.mask(stripped == "").to_numpy(object, na_value=None)
    numeric = kept & ~np.isin(np.arange(names.size), list(words))
    values = parsed.packed(np.flatnonzero(numeric).tolist(), keep_whole=True)
    table = pd.DataFrame(words, index=range(len(body)), dtype=object).set_axis(names[list(words)], axis=1)
    blank = np.flatnonzero(names == "")
    names[blank] = [f"column {i + 1}" for i in blank]
    rows = {
        name: [(cells + [""] * names.size)[i] or None for i in np.flatnonzero(numeric)]
        for name, cells in label_rows.items()
    }
    return Sheet(values, names[numeric], table, layout.notes, rows)


def _without_label_rows(text: Delimited, wanted: Sequence[str]) -> tuple[Delimited, dict[str, list[str]]]:
    """Take out the rows that begin with a wanted name and, unlike a header, repeat their cells."""
    taken, found = [], {}
    starts = re.compile(r'[\s"]*(' + "|".join(map(re.escape, wanted)) + ")", re.IGNORECASE).match
    for row, line in enumerate(text.lines if wanted else []):
        if starts(line) and position_of((cells := text.cells(row))[0], wanted) is not None:
            labels = [cell for cell in cells[1:] if cell]
            if len(labels) > 3 and len(set(labels)) <= 0.6 * len(labels) and not _is_above_words(text, row):
                found[cells[0]] = cells
                taken.append(row)
    return replace(text, lines=text.lines.without(taken)), found


def _is_above_words(text: Delimited, row: int) -> bool:
    """Say whether the first column repeats below this row, as labels do and features' names do not."""
    below = [text.cells(k)[0] for k in range(row + 1, min(row + 60, len(text.lines))) if not text.is_blank(k)]
    return len(below) > 3 and len(set(below)) <= 0.6 * len(below)


def read_words(text: Delimited) -> pd.DataFrame:
    """Return a table of labels as text, with its first full row on top."""
    rows = [text.cells(row) for row in range(len(text.lines)) if not text.is_blank(row)]
    if not rows:
        raise ValueError("the file is empty")
    width, usual = len(rows[len(rows) // 2]), count_filled(rows[len(rows) // 2])
    rows = rows[
        next(
            k
            for k, cells in enumerate(rows)
            if count_filled(cells) >= usual - 1
            and len(cells) >= width - 1
            and (usual < 3 or count_filled(cells) > 1)
        ) :
    ]
    if (
        len(rows) > 2
        and usual == 2
        and count_filled(rows[0]) == 1
        and rows[0][0]
        and rows[1][-1] not in {row[-1] for row in rows[2:]}
    ):
        rows = rows[1:]  # a title, since the next row reads as a header
    rows[0] = [""] * (len(rows[0]) == width - 1) + rows[0]
    frame = pd.DataFrame(rows, dtype=object)
    return frame.mask(frame.isin(NO_WORD)).dropna(axis=1, how="all")


def sheet_of_frame(frame: pd.DataFrame, wanted: Sequence[str]) -> Sheet:
    """Sort the columns of a typed table into numbers and words. Its index names the rows."""
    is_plain = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    levels = 0 if is_plain else frame.index.nlevels
    if levels:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    frame = frame.rename(columns=str)
    chosen = {*range(levels), *(position_of(name, list(frame.columns)) for name in wanted)}
    chosen |= set(_identifiers(list(frame.columns)))
    numeric = np.array(
        [
            k not in chosen
            and (kind.kind in "iufb" or pd.api.types.infer_dtype(frame.iloc[:, k]) in ("decimal", "boolean"))
            for k, kind in enumerate(frame.dtypes)
        ],
        bool,
    )
    values = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
    return Sheet(
        values,
        np.array(frame.columns[numeric], object),
        frame.loc[:, ~numeric].reset_index(drop=True),
        [],
        {},
    )


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Return where a name stands: as typed if it does, and otherwise in any letter case."""
    for matches in (
        [i for i, own in enumerate(names) if own == name],
        [i for i, own in enumerate(names) if str(own).casefold() == name.strip().casefold()],
    ):
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are called {name!r}: rename all but one")
        if matches:
            return matches[0]
    return None
