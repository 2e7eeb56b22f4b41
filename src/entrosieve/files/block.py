"""The block of numbers in an instrument's export, between its preamble and whatever follows."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from .delimited import MISSING, Delimited, split, stray
from .lines import Rows, rows_of
from .tiles import parse

UNIT = re.compile(
    r"(.*?)\s*(?:[(\[]\s*([^()\[\]]*?)\s*[)\]]|(?:/|\sin\s)\s*(\S.*)|[_ ]([pnuµμm]?s|sec|[kmM]?Hz))",
    re.IGNORECASE,
)
BARE_UNIT = re.compile(
    r"[(\[].*[)\]]|[pnuµμm]?s|sec(onds)?|[kmM]?hz|[kmM]?(ohms?|Ω)|a\.?u\.?|counts|m?v|a|%|-|#|°|units?|s/m+(\^?2|²)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """Columns of numbers, NaN where a cell is empty. A column without a header has the name ""."""

    values: Array
    names: list[str]
    units: list[str]
    positions: list[int]  # in the file, from 1
    notes: list[str]

    @classmethod
    def bare(cls, values: Array) -> "Block":
        width = values.shape[1]
        return cls(values, [""] * width, [""] * width, list(range(1, width + 1)), [])

    def title(self, column: int) -> str:
        return self.names[column] or f"column {self.positions[column]}"

    def find(self, wanted: str) -> int:
        """Return the column with this name, in any letter case, or at this position in the file."""
        key = wanted.strip().casefold()
        for name in key, name_and_unit(key)[0]:
            if matches := [i for i, own in enumerate(self.names) if own.casefold() == name]:
                return matches[0]
        if key.isdigit() and int(key) in self.positions:
            return self.positions.index(int(key))
        known = ", ".join(self.title(i) for i in range(len(self.names[:30])))
        raise ValueError(f"there is no column {wanted!r}; the columns are: {known}")


def name_and_unit(header: str) -> tuple[str, str]:
    """Split "time (ms)", "time [ms]", "time/ms" or "time_ms"."""
    match = UNIT.fullmatch(header)
    if (
        not match
        or not match[1]
        or (match[1].lower() in ("re", "im", "-re", "-im", "phase") and str(match[2]).lower() in ("z", "y"))
    ):
        return header, ""
    return match[1], next((unit for unit in match.groups()[1:] if unit), "")


def is_units_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(BARE_UNIT.fullmatch(cell) is not None for cell in filled) >= len(filled)


def _runs(text: Delimited) -> list["array[int]"]:
    """Return the runs of rows that are mostly numbers. Blank lines and comments do not end one."""
    only_numbers = re.compile(r'[\s;,|"]*[-+.,]{0,2}\d[-+.,;|"\s\deE]*').fullmatch
    middle = [
        text.cells(row) for row in range(len(text.lines) // 4, len(text.lines), max(len(text.lines) // 20, 1))
    ]
    leads = Counter(sum(map(bool, cells[:i])) for cells in middle if (i := _first_number(text, cells)) >= 0)
    lead = leads.most_common(1)[0][0] if leads and 0 not in leads else 0  # columns of text before the axis
    runs = [rows_of()]
    for row, line in enumerate(text.lines):
        if only_numbers(line) and (runs[-1] or _first_number(text, text.cells(row)) >= 0):
            runs[-1].append(row)
        elif not text.is_blank(row) and not text.is_comment(row):
            cells = [cell for cell in text.cells(row) if cell][lead:]
            numeric = [text.is_number(cell) for cell in cells if cell not in MISSING]
            if cells and text.is_number(cells[0]) and 2 * sum(numeric) >= len(numeric):
                runs[-1].append(row)
            elif runs[-1]:
                runs.append(rows_of())
    return [run for run in runs if run]


def _first_number(text: Delimited, cells: list[str]) -> int:
    return next((i for i, cell in enumerate(cells) if text.is_number(cell)), -1)


def _width(text: Delimited, row: int) -> int:
    return max((i + 1 for i, cell in enumerate(text.cells(row)) if cell), default=0)


def _continues(text: Delimited, before: Rows, after: Rows) -> bool:
    """Say whether a run carries on the axis of the one before it."""
    if _width(text, before[-1]) != _width(text, after[0]) or after[0] - before[-1] > 4:
        return False
    rows = [text.cells(row) for row in (*before[-2:], *after[:2])]
    steps = np.diff(
        [float(cells[i].replace(",", ".")) for cells in rows if (i := _first_number(text, cells)) >= 0]
    )
    return bool((steps >= 0).all() or (steps <= 0).all())


def _data_rows(text: Delimited) -> Rows:
    """Return the rows of the first sizeable block, with any stray row inside it, which is then reported."""
    runs = _runs(text)
    if not runs:
        raise ValueError("no rows of numbers were found: the table is empty, or this is not delimited text")
    blocks = [runs[0][:]]
    for before, after in pairwise(runs):
        if _continues(text, before, after):
            headers = text.lines[: blocks[-1][0]]
            between = range(before[-1] + 1, after[0])
            blocks[-1] += (
                rows_of(row for row in between if not text.is_blank(row) and text.lines[row] not in headers)
                + after
            )
        else:
            blocks.append(after[:])
    longest = max(map(len, blocks))
    rows = next(block for block in blocks if len(block) >= longest / 4)
    # A lone date or count above the table is part of the preamble.
    while len(rows) > 2 and _width(text, rows[0]) == 1 < _width(text, rows[len(rows) // 2]):
        rows = rows[1:]
    after_last = rows[-1] + 1
    if after_last < len(text.lines) and _looks_like_data(text, after_last, rows[-1]):
        rows.append(after_last)
    if rows[0] > 1 and _looks_like_data(text, rows[0] - 1, rows[0]):
        above = text.cells(rows[0] - 2)
        if all(above) and len(above) == _width(text, rows[0]) and _first_number(text, above) < 0:
            rows.insert(0, rows[0] - 1)
    return rows


def _looks_like_data(text: Delimited, row: int, like: int) -> bool:
    cells = [cell for cell in text.cells(row) if cell]
    if not cells or text.is_comment(row) or re.match(r"total|sum|mean|average|.*:$", cells[0], re.IGNORECASE):
        return False
    fractions = any(text.is_number(cell) and not cell.isdigit() for cell in cells)
    return _width(text, row) == _width(text, like) and (
        fractions or (row > like and _first_number(text, cells) >= 0)
    )


def _header(text: Delimited, first: int, columns: list[int]) -> tuple[list[str], list[str]]:
    """Return the names and units above the block. A row of group names over the names is put before them."""
    width, above = columns[-1] + 1, []
    for row in range(first - 1, max(first - 6, -1), -1):
        if not text.is_blank(row) and not re.fullmatch(
            r"[-=_\s]+|end comments\W*", text.lines[row], re.IGNORECASE
        ):
            line = re.sub(r"^\s*[#%]+ *", "", text.lines[row])
            cells = split(line, text.separator)
            if text.separator == " " and len(cells) > width:
                cells = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line)
            cells = [""] * (len(cells) == width - 1 and '"' in line) + cells
            above.append((cells + [""] * width)[:width] if not any(cells[width:]) else [""] * width)

    def is_full(cells: list[str]) -> bool:
        return sum(bool(cells[i]) for i in columns) >= max(min(2, len(columns)), 0.6 * len(columns))

    units = [""] * width
    if len(above) > 1 and is_units_row(above[0]) and is_full(above[1]):
        units = [cell.strip("()[]") for cell in above.pop(0)]
    if not above or not is_full(above[0]) or above[0][columns[0]].endswith((":", "=")):
        return [""] * len(columns), [""] * len(columns)
    names, own_units = map(list, zip(*map(name_and_unit, above[0]), strict=True))
    if len(above) > 1 and not above[1][columns[0]] and any(above[1]):
        group = ""
        for i in columns:
            group = above[1][i] or group
            names[i] = f"{group} {names[i]}".strip()
    return [names[i] for i in columns], [own_units[i] or units[i] for i in columns]


def numeric_block(text: Delimited) -> Block:
    """Find and parse the numbers. A word among them is an error; a column of words is passed over."""
    rows = _data_rows(text)
    parsed = parse(text, rows, 1)
    columns = [position for position in range(len(parsed.bits)) if parsed.filled(position).any()]
    names, units = _header(text, rows[0], columns)
    kept, notes = [], []
    for i, position in enumerate(columns):
        title = repr(names[i]) if names[i] else str(position + 1)
        if position in parsed.words:
            numbers, words = text.numbers(parsed.words[position])
            if (
                len(words)
                and np.isnan(numbers).all()
                and not words.str.fullmatch(r"[-+]?[\d.,]+ ?[^\W\d]{1,4}").all()
            ):
                notes.append(f"column {title} is text and was passed over")
                continue
            if len(words):
                raise stray(words, title)
            parsed.replace_column(position, numbers)
        if (infinite := np.flatnonzero(np.isinf(parsed.column(position)))).size:
            raise stray(
                pd.Series([str(parsed.column(position)[infinite[0]])], [rows[infinite[0]] + 1]), title
            )
        kept.append(i)
    if not kept:
        raise ValueError("no column of numbers was found")
    if rest := sum(not text.is_blank(row) for row in range(rows[-1] + 1, len(text.lines))):
        notes.append(f"{rest:,} lines after row {rows[-1] + 1} are not part of the table")
    values = parsed.packed([columns[i] for i in kept], keep_whole=False)
    return Block(
        values, [names[i] for i in kept], [units[i] for i in kept], [columns[i] + 1 for i in kept], notes
    )
