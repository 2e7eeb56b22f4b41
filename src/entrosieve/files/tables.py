"""A lab's table in delimited text: its header, its columns of numbers and its columns of words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from .block import is_units_row
from .delimited import MISSING, Delimited, stray

ID_SUFFIX = re.compile(r"(?i:(.*[_ .])?id)|.*[a-z]I[Dd]")
IDENTIFIER = re.compile(
    r"((sample|patient|subject|cell|gene|probe|feature)\W?_?)?(id|name|no\.?|number)|sample|gene|entrez.*|index|unnamed: 0",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sheet:
    """A table as it stands in the file. ``words`` holds the columns that are text, or were asked for."""

    values: Array
    names: Array
    words: pd.DataFrame
    notes: list[str]
    rows: dict[str, list[str | None]]  # those that were asked for, and hold a label for each column


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _layout(text: Delimited, wanted: Sequence[str], headed: bool) -> tuple[list[str], list[int], list[str]]:
    """Return the header, the rows below it, and notes on the lines that are neither."""
    rows = [row for row in range(len(text.lines)) if not text.is_blank(row)]
    if len(rows) < 2:
        raise ValueError("the table is empty: it has no rows below its header")
    sample = [text.cells(row) for row in rows[max(len(rows) // 3, 1) :: max(len(rows) // 8, 1)]]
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
    while usual == 1 and at and re.match(r"(?i)#[A-Z]|n/?a$|nan$|.*\d[.,]\d", top[at][0]):
        at -= 1  # in a lone column, a spoilt first value is no header
    if named and at not in named and named[0] <= first:
        at = [k for k in named if k <= first][-1]
    header = top[at]
    header[0] = re.sub(r"^#+ *", "", header[0])
    body = rows[at + 1 :]
    if (
        not headed
        and all(text.is_number(cell) for cell in header if cell)
        and len(header) == width
        and all(header)
    ):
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
    while end > 2 and re.match(
        r'(?i)[\s",;]*((grand )?totals?|sum|mean|average)["\s]*[,;\t|]', text.lines[body[end - 1]]
    ):
        end -= 1
    body = [row for row in body[:end] if text.lines[row] != text.lines[rows[at]] or rows[at] == row]
    body = [row for row in body if not (text.is_comment(row) and not is_data(text.cells(row)))]
    if not body:
        raise ValueError("the table is empty: it has no rows below its header")
    _refuse_ragged(text, body, max(i for i, name in enumerate(header) if name) + 1)
    return (
        header,
        body,
        [f"{whole - len(body)} lines of notes or totals were passed over"] * (whole > len(body)),
    )


def _refuse_ragged(text: Delimited, body: list[int], width: int) -> None:
    for row in body:
        line = text.lines[row]
        count = len(text.cells(row)) if text.separator == " " else line.count(text.separator) + 1
        if count < width:
            raise ValueError(
                f"row {row + 1} has {count:,} cells, but the header has {width:,}: is the file cut short, or a line broken?"
            )


def read_sheet(text: Delimited, wanted: Sequence[str] = (), leading: int = 0) -> Sheet:
    """Parse a table. The ``wanted`` columns or rows, and ``leading`` columns, are kept as text, even where they hold numbers."""
    text, label_rows = _without_label_rows(text, wanted)
    header, body, notes = _layout(text, wanted, bool(leading or label_rows))
    chosen = {match for name in wanted if (match := position_of(name, header)) is not None}
    chosen |= set(range(max(leading, bool(label_rows) or bool(IDENTIFIER.fullmatch(header[0])))))
    chosen |= {i for i, name in enumerate(header) if name[-2:].lower() == "id" and ID_SUFFIX.fullmatch(name)}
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
                and len(strays) <= max(0.1 * len(column), 1)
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
    rows = {
        name: [(cells + [""] * names.size)[i] or None for i in np.flatnonzero(numeric)]
        for name, cells in label_rows.items()
    }
    return Sheet(values, names[numeric], table, notes, rows)


def _without_label_rows(text: Delimited, wanted: Sequence[str]) -> tuple[Delimited, dict[str, list[str]]]:
    """Take out the rows that begin with a wanted name and, unlike a header, repeat their cells."""
    lines, found = list(text.lines), {}
    starts = re.compile(r'[\s"]*(' + "|".join(map(re.escape, wanted)) + ")", re.IGNORECASE).match
    for row, line in enumerate(lines if wanted else []):
        if starts(line) and position_of((cells := text.cells(row))[0], wanted) is not None:
            labels = [cell for cell in cells[1:] if cell]
            if len(labels) > 3 and len(set(labels)) <= 0.6 * len(labels) and not _is_above_words(text, row):
                found[cells[0]], lines[row] = cells, ""
    return replace(text, lines=lines), found


def _is_above_words(text: Delimited, row: int) -> bool:
    """Say whether the first column repeats below this row, as labels do and features' names do not."""
    below = [text.cells(k)[0] for k in range(row + 1, min(row + 60, len(text.lines))) if not text.is_blank(k)]
    return len(below) > 3 and len(set(below)) <= 0.6 * len(below)


def read_words(text: Delimited) -> pd.DataFrame:
    """Return a table of labels as text, with its first full row on top."""
    rows = [text.cells(row) for row in range(len(text.lines)) if not text.is_blank(row)]
    if not rows:
        raise ValueError("the file is empty")
    width, usual = len(rows[len(rows) // 2]), _filled(rows[len(rows) // 2])
    rows = rows[
        next(
            k
            for k, cells in enumerate(rows)
            if _filled(cells) >= usual - 1 and len(cells) >= width - 1 and (usual < 3 or _filled(cells) > 1)
        ) :
    ]
    if (
        len(rows) > 2
        and usual == 2
        and _filled(rows[0]) == 1
        and rows[0][0]
        and rows[1][-1] not in {row[-1] for row in rows[2:]}
    ):
        rows = rows[1:]  # a title, since the next row reads as a header
    rows[0] = [""] * (len(rows[0]) == width - 1) + rows[0]
    frame = pd.DataFrame(rows, dtype=object)
    return frame.mask(frame.isin(MISSING)).dropna(axis=1, how="all")


def sheet_of_frame(frame: pd.DataFrame, wanted: Sequence[str]) -> Sheet:
    """Sort the columns of a typed table into numbers and words."""
    frame = (frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index(names="")).rename(
        columns=str
    )
    chosen = [position_of(name, list(frame.columns)) for name in wanted]
    numeric = np.array([kind.kind in "iufb" and k not in chosen for k, kind in enumerate(frame.dtypes)], bool)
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
