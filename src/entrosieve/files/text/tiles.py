"""Parsing delimited text a tile at a time, straight into the array that will hold its numbers."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...compute.arrays import Array
from ...compute.blocks import slices
from ...compute.interrupts import held
from ...compute.progress import with_progress
from .dialect import MISSING, NO_WORD, Delimited
from .lines import Rows

TILE = 2**19  # cells: pandas needs some 50 bytes for each
LEAST_ROWS = 1024  # since each column of a tile has a fixed cost
WHOLE, FRACTIONAL, TEXT = range(3)


@dataclass(frozen=True)
class Parsed:
    """The columns of some rows. A series of ``words`` has each row's number in the file, from 1, as its index."""

    bits: Array  # (columns, rows): integers where a column is whole, and otherwise floats
    whole: Array
    words: dict[int, pd.Series]

    def column(self, position: int) -> Array:
        return self.bits[position] if self.whole[position] else self.bits[position].view(float)

    def filled(self, position: int) -> Array:
        if position in self.words:
            return self.words[position].notna().to_numpy()
        return ~np.isnan(self.column(position))

    def replace_column(self, position: int, numbers: Array) -> None:
        self.bits[position], self.whole[position] = numbers.view(np.int64), False

    def packed(self, positions: Collection[int], keep_whole: bool) -> Array:
        """Return (rows, these columns) in the memory that all of them had, which uses them up."""
        out = self.bits if keep_whole and self.whole[list(positions)].all() else self.bits.view(float)
        for place, position in enumerate(positions):
            out[place] = self.column(position)
        return out[: len(positions)].T


def parse(text: Delimited, rows: Rows, width: int, as_text: Collection[int] = ()) -> Parsed:
    """Parse these rows into at least ``width`` columns. One that is not all numbers is kept as it is written."""
    width = max(width, _widest(text, rows))
    bits, kinds = np.empty((width, len(rows)), np.int64), np.full(width, WHOLE)
    pieces: dict[int, list[Array]] = {}
    has_nulls = _has_nulls(text.lines.text)
    for part, columns, frame in _tiles(text, rows, width, as_text):
        found = np.array(
            [{"i": WHOLE, "u": FRACTIONAL, "f": FRACTIONAL}.get(kind.kind, TEXT) for kind in frame.dtypes]
        )
        for position in columns[(kinds[columns] == WHOLE) & (found == FRACTIONAL)] if part.start else ():
            bits[position, : part.start] = bits[position, : part.start].astype(float).view(np.int64)
        kinds[columns] = np.maximum(kinds[columns], found)
        for kind, dtype in (WHOLE, np.int64), (FRACTIONAL, float):
            if (alike := kinds[columns] == kind).any():
                bits[columns[alike], part] = frame.loc[:, alike].to_numpy(dtype).T.view(np.int64)
        for position in columns[found == TEXT].tolist():
            # pandas reads TRUE as True, a long integer as Python's, and null as a gap.
            is_whole = pd.api.types.infer_dtype(frame[position]) == "string" and not has_nulls
            if is_whole or position in as_text:
                pieces.setdefault(position, []).append(frame[position].to_numpy(object))
    textual = np.flatnonzero(kinds == TEXT).tolist()
    if again := {position for position in textual if sum(map(len, pieces.get(position, ()))) < len(rows)}:
        pieces |= {position: [] for position in again}
        for _, columns, frame in _tiles(text, rows, width, again):
            for position in again.intersection(columns.tolist()):
                pieces[position].append(frame[position].to_numpy(object))
    index = pd.Index(np.asarray(rows, np.int64) + 1 if textual else [])
    return Parsed(
        bits, kinds == WHOLE, {k: pd.Series(np.concatenate(pieces.pop(k)), index, object) for k in textual}
    )


def _has_nulls(text: str) -> bool:
    return "null" in text or "NULL" in text


def _widest(text: Delimited, rows: Rows) -> int:
    most, separator, quoted = 0, text.separator, '"' in text.lines.text
    for row, line in zip(rows, text.lines.at(rows), strict=True):
        if (width := len(line.split()) if separator == " " else line.count(separator) + 1) > most:
            most = width
        if quoted and line.count('"') % 2 and re.search(f'(^|[{separator}]) *"[^"]*$', line):
            raise ValueError(
                f"row {row + 1} opens a quotation that it does not close: is the file cut short?"
            )
    return most


def _tiles(
    text: Delimited, rows: Rows, width: int, as_text: Collection[int]
) -> Iterator[tuple[slice, Array, pd.DataFrame]]:
    whole, parts = text.lines.text, slices(len(rows), max(TILE // width, LEAST_ROWS))
    for part in with_progress(parts, len(parts), "Reading"):
        starts, stops = (
            np.asarray(places)[rows[part]].tolist() for places in (text.lines.starts, text.lines.stops)
        )
        for slab in slices(width, TILE // len(starts)):
            ends = stops
            if slab.stop < width:
                cells = _cells_pattern(text.separator, slab.stop - slab.start).match
                ends = [
                    m.end() if (m := cells(whole, a, b)) else b for a, b in zip(starts, stops, strict=True)
                ]
            lines = [whole[a:b] for a, b in zip(starts, ends, strict=True)]
            yield (
                part,
                np.arange(slab.start, slab.stop),
                _frame(text, lines, range(slab.start, slab.stop), as_text),
            )
            starts = [min(end + 1, stop) for end, stop in zip(ends, stops, strict=True)]


def _cells_pattern(separator: str, count: int) -> re.Pattern[str]:
    """Match this many cells, up to the separator after the last."""
    quoted = '(?:"(?:[^"]++|"")*+")?+'
    if separator == " ":
        return re.compile(f"(?:[ \t]*+{quoted}[^ \t]*+){{{count}}}")
    cell = f" *+{quoted}[^{separator}]*+"
    return re.compile(f"{cell}(?:[{separator}]{cell}){{{count - 1}}}+")


def _frame(text: Delimited, lines: list[str], columns: range, as_text: Collection[int]) -> pd.DataFrame:
    has_nulls = bool(as_text) and any(map(_has_nulls, lines))
    # pandas would report Ctrl-C as a fault of the file.
    with held(), warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
        frame = pd.read_csv(
            io.BytesIO("\n".join([*lines, ""]).encode()),
            sep=r"\s+" if text.separator == " " else text.separator,
            decimal=text.decimal,
            header=None,
            names=range(len(columns)),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            dtype={k - columns.start: object for k in as_text if k in columns} or None,
            na_values={k: NO_WORD if k + columns.start in as_text else MISSING for k in range(len(columns))}
            if has_nulls
            else MISSING,
            keep_default_na=False,
            low_memory=False,
        )
    if len(frame) != len(lines):
        raise ValueError("a quoted cell runs over several lines: remove the line breaks inside cells")
    frame.columns = pd.RangeIndex(columns.start, columns.stop)
    return frame
