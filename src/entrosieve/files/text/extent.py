"""Where the first sizeable run of numbers lies in an instrument's export, among settings and other runs."""

import re
from array import array
from collections import Counter
from itertools import pairwise

import numpy as np

from .dialect import MISSING, Delimited
from .lines import Rows, rows_of

GROUPED = re.compile(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")  # with marks between its thousands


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
            numeric = [_is_figure(text, cell) for cell in cells if cell not in MISSING]
            if cells and _is_figure(text, cells[0]) and 2 * sum(numeric) >= len(numeric):
                runs[-1].append(row)
            elif runs[-1]:
                runs.append(rows_of())
    return [run for run in runs if run]


def _is_figure(text: Delimited, cell: str) -> bool:
    return text.is_number(cell) or bool(GROUPED.fullmatch(cell))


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


def extent_of_numbers(text: Delimited) -> Rows:
    """Return the rows of the first sizeable block, with any stray row inside it, which is then reported."""
    runs = _runs(text)
    if not runs:
        raise ValueError("no rows of numbers were found: the table is empty, or this is not delimited text")
    blocks = [runs[0][:]]
    for before, after in pairwise(runs):
        if _continues(text, before, after):
            between = range(before[-1] + 1, after[0])
            blocks[-1] += rows_of(row for row in between if not text.is_blank(row)) + after
        else:
            blocks.append(after[:])
    longest = max(map(len, blocks))
    rows = next(block for block in blocks if len(block) >= longest / 4)
    for block in blocks if rows[0] else ():  # further sweeps, each under the same header
        if (
            block[0] > rows[-1]
            and text.lines[block[0] - 1] == text.lines[rows[0] - 1]
            and _width(text, block[0]) == _width(text, rows[0]) == _width(text, rows[0] - 1)
        ):
            rows += block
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
