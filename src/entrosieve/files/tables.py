"""A lab's table in delimited text: its header, its columns of numbers and its columns of words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from .block import is_units_row
from .delimited import Delimited, stray


@dataclass(frozen=True)
class Sheet:
    """A table as it stands in the file. ``words`` holds the columns that are text, or were asked for."""

    values: Array
    names: Array
    words: pd.DataFrame
    notes: list[str]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _layout(text: Delimited, wanted: Sequence[str]) -> tuple[list[str], list[int], list[str]]:
    """Return the header, the rows below it, and notes on the lines that are neither."""
    rows = [row for row in range(len(text.lines)) if not text.is_blank(row)]
    if len(rows) < 2:
        raise ValueError("the table is empty: it has no rows below its header")
    sample = [text.cells(row) for row in rows[len(rows) // 3 :: max(len(rows) // 8, 1)]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    usual = sorted(map(_filled, sample))[len(sample) // 2]
    numeric = [
        i
        for i in range(min(width, 200))
        if 2 * sum(i < len(c) and text.is_number(c[i]) for c in sample) > len(sample)
    ]

    def is_wide(cells: list[str]) -> bool:
        return _filled(cells) >= max(min(2, usual - 1), 0.6 * usual - 1, 1) and not (
            usual > 2 > _filled(cells)
        )

    def is_data(cells: list[str]) -> bool:
        found = [text.is_number(cells[i]) for i in numeric if i < len(cells) and cells[i]]
        return len(cells) >= width - 1 and 2 * sum(found) > len(found)

    top = [text.cells(row) for row in rows[:200]]
    keys = {name.casefold() for name in wanted}
    named = [k for k, cells in enumerate(top) if is_wide(cells) and keys & {c.casefold() for c in cells}]
    first = next((k for k, cells in enumerate(top) if is_wide(cells) and is_data(cells)), len(top))
    above = [
        k for k in range(first) if is_wide(top[k]) and not is_units_row(top[k]) and len(top[k]) >= width - 1
    ]
    full = [k for k in above if _filled(top[k]) >= usual] or above
    at = (
        (full[-1] if numeric else full[0])
        if full
        else max(first - 1, 0)
        if first < len(top) and is_wide(top[max(first - 1, 0)])
        else min(first, len(top) - 1)
    )
    if named and at not in named and named[0] <= first:
        at = [k for k in named if k <= first][-1]
    header = top[at]
    header[0] = re.sub(r"^#+ *", "", header[0])
    body = rows[at + 1 :]
    if all(text.is_number(cell) for cell in header if cell) and len(header) == width and all(header):
        header, body = [f"column {i + 1}" for i in range(width)], rows[at:]
    elif at + 1 < len(top) and not is_data(top[at + 1]) and is_units_row(top[at + 1]):
        body = body[1:]
    if len(header) == width - 1 and any(len(cells) == width and cells[-1] for cells in sample):
        header = ["", *header]  # R leaves out the name of the row names
    whole, end = len(body), len(body)
    while (
        end
        and usual > 1
        and _filled(cells := text.cells(body[end - 1])) == 1
        and not any(map(text.is_number, cells))
    ):
        end -= 1
    body = [row for row in body[:end] if text.lines[row] != text.lines[rows[at]] or rows[at] == row]
    body = [row for row in body if not (text.lines[row].startswith("#") and not is_data(text.cells(row)))]
    if not body:
        raise ValueError("the table is empty: it has no rows below its header")
    _refuse_ragged(text, body, max(i for i, name in enumerate(header) if name) + 1)
    return header, body, [f"{whole - len(body)} lines of notes were passed over"] * (whole > len(body))


def _refuse_ragged(text: Delimited, body: list[int], width: int) -> None:
    for row in body:
        line = text.lines[row]
        count = len(text.cells(row)) if text.separator == " " else line.count(text.separator) + 1
        if count < width:
            raise ValueError(
                f"row {row + 1} has {count:,} cells, but the header has {width:,}: is the file cut short?"
            )


def read_sheet(text: Delimited, wanted: Sequence[str] = ()) -> Sheet:
    """Parse a table. The ``wanted`` columns are kept as text, even where they hold numbers."""
    header, body, notes = _layout(text, wanted)
    chosen = {match for name in wanted if (match := position_of(name, header)) is not None}
    frame = text.frame(body, len(header), sorted(chosen | ({0} if not header[0] else set())))
    filled = frame.notna().to_numpy()
    names = np.array(header + [""] * (frame.shape[1] - len(header)), object)
    kept = filled.any(axis=0) | (names != "")
    beyond = np.flatnonzero(kept & (names == "") & (np.arange(names.size) >= len(header)))
    if beyond.size:
        row = frame.index[filled[:, beyond[0]].argmax()]
        raise ValueError(f"row {row} has more cells than the header: quote the cells that hold a separator")
    if not header[0] and not kept[0] and not names[lead := int(np.argmax(kept))]:
        chosen.add(lead)
    is_text = ~frame.dtypes.map(lambda kind: kind.kind in "iuf").to_numpy(bool)
    is_text[list(chosen)] = True
    words, repaired = {}, {}
    for i in np.flatnonzero(is_text & kept):
        column = frame[i]
        if i not in chosen and (i or header[0]):
            numbers, strays = text.numbers(column)
            if not len(strays):
                repaired[i] = numbers
                continue
            if len(strays) < np.count_nonzero(~np.isnan(numbers)) and i > int(np.argmax(kept)):
                raise stray(strays, repr(names[i]))
            if (
                i == int(np.argmax(kept))
                and len(strays) <= 0.1 * len(column)
                and (numbers != np.round(numbers))[~np.isnan(numbers)].any()
            ):
                raise stray(strays, repr(names[i]))
        stripped = column.astype("string").str.strip()
        words[i] = stripped.mask(stripped == "").to_numpy(object, na_value=None)
    numeric = kept & ~np.isin(np.arange(names.size), list(words))
    parsed = frame.loc[:, numeric & ~is_text]
    values = parsed.to_numpy(
        np.int64 if all(kind.kind == "i" for kind in set(parsed.dtypes)) and not repaired else float
    )
    if repaired:
        order = np.argsort([*parsed.columns, *repaired])
        values = np.column_stack([values, *repaired.values()])[:, order]
    table = pd.DataFrame(words, index=range(len(frame)), dtype=object).set_axis(names[list(words)], axis=1)
    blank = np.flatnonzero(names == "")
    names[blank] = [f"column {i + 1}" for i in blank]
    return Sheet(values, names[numeric], table, notes)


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
