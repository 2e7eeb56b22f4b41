"""Where a table's header and body stand among its titles, units, notes and totals, for curves and samples alike."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .dialect import Delimited, split
from .extent import extent_of_numbers
from .headers import is_units_row
from .lines import Rows, rows_of

EMPTY = "the table is empty: it has no rows below its header"
RULE = re.compile(r"[-=_\s]+|end comments\W*", re.IGNORECASE)
TOTAL = re.compile(r'[\s",;]*((grand )?totals?|sum|mean|average)["\s]*[,;\t|]', re.IGNORECASE)
SPOILT_VALUE = re.compile(r"#[A-Z]|n/?a$|nan$|.*\d[.,]\d", re.IGNORECASE)
MOST_ABOVE = 200  # lines searched for the header


class Layout(NamedTuple):
    """The rows of each part, from 0. ``header`` is empty where there is none."""

    header: list[str]
    units: list[str]
    groups: list[str]  # names that stand over several columns
    body: Rows
    ignored: Mapping[str, Rows]  # every other line that is not blank, by what it was taken for

    @property
    def notes(self) -> list[str]:
        return [
            f"{len(rows):,} line{'s' * (len(rows) > 1)} {why} passed over"
            for why, rows in self.ignored.items()
            if rows and why != ABOVE
        ]


ABOVE, WITHIN, BELOW = "above the table", "of comments or repeated headers", "below the table"


def count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


class _Typical:
    """What a row of data looks like, from a few that lie well below the top."""

    def __init__(self, text: Delimited, rows: Rows) -> None:
        sample = [
            text.cells(row)
            for row in rows[min(max(len(rows) // 3, 1), len(rows) - 1) :: max(len(rows) // 8, 1)]
        ]
        self.is_number = text.is_number
        self.width = Counter(map(len, sample)).most_common(1)[0][0]
        self.filled = sorted(map(count_filled, sample))[len(sample) // 2]
        self.ends_in_a_value = any(len(cells) == self.width and cells[-1] for cells in sample)
        self.columns = sorted({i for cells in sample for i, cell in enumerate(cells) if cell})
        self.numeric = [
            i
            for i in range(min(self.width, 200))
            if 2 * sum(i < len(cells) and text.is_number(cells[i]) for cells in sample) > len(sample)
        ]

    def is_wide(self, cells: list[str]) -> bool:
        return count_filled(cells) >= max(2 if self.filled > 2 else 1, 0.6 * self.filled - 1)

    def is_header(self, cells: list[str]) -> bool:
        """Say whether a row names most of the columns and no others, and is not a setting."""
        named = [cells[i] for i in self.columns if i < len(cells) and cells[i]]
        enough = len(named) >= max(min(2, len(self.columns)), 0.6 * len(self.columns))
        return enough and not any(cells[self.columns[-1] + 1 :]) and not named[0].endswith((":", "="))

    def is_data(self, cells: list[str]) -> bool:
        found = [self.is_number(cells[i]) for i in self.numeric if i < len(cells) and cells[i]]
        return len(cells) >= self.width - 1 and 2 * sum(found) > len(found)


def find_layout(text: Delimited, *, export: bool, wanted: Sequence[str] = (), headed: bool = False) -> Layout:
    """Find the table. In an ``export`` it is one run of numbers among others; otherwise it runs to the file's end.

    A header that holds a ``wanted`` name is preferred. With ``headed``, a first row of numbers is a header too.
    """
    filled = text.filled
    if len(filled) < 2 - export:
        raise ValueError(EMPTY)
    rows = extent_of_numbers(text) if export else filled
    typical = _Typical(text, rows)
    top = _top(text, filled, typical, rows[0] if export else None)
    header, units, groups, heading = _heading(text, top, typical, wanted, export, headed)
    start = heading[-1] + 1 if heading else top[-1]
    below = _without_footer(text, rows[bisect_left(rows, start) :], typical)
    above = rows_of(row for row in filled[: bisect_left(filled, start)] if row not in heading)
    repeatable, body, within = (
        {text.lines[row] for row in (*above[-MOST_ABOVE:], *heading)},
        rows_of(),
        rows_of(),
    )
    for row, line in zip(below, text.lines.at(below), strict=True):
        is_comment = "#" in line and text.is_comment(row) and not typical.is_data(text.cells(row))
        (within if is_comment or line in repeatable else body).append(row)
    if body and export:  # such as the titles between sweeps
        within = rows_of(
            sorted(set(filled[bisect_left(filled, below[0]) : bisect_left(filled, below[-1])]) - set(body))
        )
    if not body:
        raise ValueError(EMPTY)
    if not export:
        named = (i + 1 for i, name in enumerate(header) if name)
        _refuse_ragged(text, body, max(named, default=typical.width))
    ignored = {ABOVE: above, WITHIN: within, BELOW: filled[bisect_left(filled, below[-1] + 1) :]}
    return Layout(header, units, groups, body, ignored)


def _heading(
    text: Delimited, top: list[int], typical: _Typical, wanted: Sequence[str], export: bool, headed: bool
) -> tuple[list[str], list[str], list[str], list[int]]:
    """Return the names, the units, the names over those, and the rows of the first two."""
    cells = [_header_cells(text, row, typical.width, export) for row in top]
    first = len(top) - (export or (typical.is_wide(cells[-1]) and typical.is_data(cells[-1])))
    at = _header_position(cells, first, typical, wanted, export)
    if at is None or (
        at == first and not headed and sum(map(text.is_number, cells[at])) == len(cells[at]) == typical.width
    ):
        return [], [], [], []
    header, has_units = cells[at], at + 1 < first and is_units_row(cells[at + 1])
    units = [cell.strip("()[]") for cell in cells[at + 1]] if has_units else []
    groups = cells[at - 1] if at and len(cells[at - 1]) <= len(header) else []
    is_short = len(header) == typical.width - 1 and typical.ends_in_a_value
    if is_short and (not export or '"' in text.lines[top[at]]):
        header = ["", *header]  # R leaves out the name of the row names
    return header, units, groups, top[at : at + 1 + has_units]


def _top(text: Delimited, filled: Rows, typical: _Typical, first_row: int | None) -> list[int]:
    """Return the rows that may hold the header, and the first row of data."""
    if first_row is not None:
        near = filled[bisect_left(filled, first_row - 5) : bisect_left(filled, first_row + 1)]
        return [row for row in near if not RULE.fullmatch(text.lines[row])]
    top = []
    for row in filled[:MOST_ABOVE]:
        top.append(row)
        if typical.is_wide(cells := text.cells(row)) and typical.is_data(cells):
            break
    return top


def _header_cells(text: Delimited, row: int, width: int, export: bool) -> list[str]:
    line = text.lines[row]
    if text.is_comment(row) or (export and line.lstrip().startswith("%")):
        line = re.sub(r"^\s*[#%]+ *", "", line)
    cells = split(line, text.separator)
    if (
        text.separator == " " and len(cells) > width and '"' not in line
    ):  # a unit in brackets stays with its name
        return re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line)
    return cells


def _header_position(
    top: list[list[str]], first: int, typical: _Typical, wanted: Sequence[str], export: bool
) -> int | None:
    """Return which of the top rows is the header. ``first`` is the first that is like the data."""
    if export:  # only the row next to the numbers or their units can be, since settings look much alike
        at = first - 1 - (first > 1 and is_units_row(top[first - 1]) and typical.is_header(top[first - 2]))
        return at if at >= 0 and typical.is_header(top[at]) else None
    wide = [k for k, cells in enumerate(top) if typical.is_wide(cells)]
    above = [k for k in wide if k < first and not is_units_row(top[k]) and len(top[k]) >= typical.width - 1]
    if full := [k for k in above if count_filled(top[k]) >= typical.filled] or above:
        at = full[-1] if typical.numeric else full[0]
    elif first < len(top) and first - 1 in wide:
        at = first - 1
    else:
        at = min(first, len(top) - 1)
    while typical.filled == 1 and at and SPOILT_VALUE.match(top[at][0]):
        at -= 1  # in a lone column, a spoilt first value is no header
    keys = {name.casefold() for name in wanted}
    named = [k for k in wide if k <= first and keys & {cell.casefold() for cell in top[k]}]
    return named[-1] if named and at not in named else at


def _without_footer(text: Delimited, rows: Rows, typical: _Typical) -> Rows:
    def is_note(cells: list[str]) -> bool:
        return typical.filled > 1 and count_filled(cells) == 1 and not any(map(text.is_number, cells))

    end = len(rows)
    while end and is_note(text.cells(rows[end - 1])):
        end -= 1
    totals = end
    while totals > 2 and TOTAL.match(text.lines[rows[totals - 1]]):
        totals -= 1
    words = [text.cells(row)[0] for row in rows[: end if totals < end else 0] if TOTAL.match(text.lines[row])]
    return rows[: totals if len(words) == len(set(words)) else end]  # a word that repeats names a group


def _refuse_ragged(text: Delimited, body: Rows, width: int) -> None:
    for row, line in zip(body, text.lines.at(body), strict=True):
        count = len(text.cells(row)) if text.separator == " " else line.count(text.separator) + 1
        if count < width:
            raise ValueError(
                f"row {row + 1} has {count:,} cells, but the header has {width:,}: is the file cut short, or a line broken?"
            )
