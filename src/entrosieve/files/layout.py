"""Where a table's header and body stand among its titles, units, notes and totals."""

import re
from collections import Counter
from collections.abc import Sequence

from .block import is_units_row
from .delimited import Delimited
from .lines import Rows, rows_of

EMPTY = "the table is empty: it has no rows below its header"
TOTAL = re.compile(r'[\s",;]*((grand )?totals?|sum|mean|average)["\s]*[,;\t|]', re.IGNORECASE)
SPOILT_VALUE = re.compile(r"#[A-Z]|n/?a$|nan$|.*\d[.,]\d", re.IGNORECASE)


def count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


class _Typical:
    """What a row of data looks like, from a few that lie well below the top."""

    def __init__(self, text: Delimited, rows: Rows) -> None:
        sample = [text.cells(row) for row in rows[max(len(rows) // 3, 1) :: max(len(rows) // 8, 1)]]
        self.is_number = text.is_number
        self.width = Counter(map(len, sample)).most_common(1)[0][0]
        self.filled = sorted(map(count_filled, sample))[len(sample) // 2]
        self.ends_in_a_value = any(len(cells) == self.width and cells[-1] for cells in sample)
        self.numeric = [
            i
            for i in range(min(self.width, 200))
            if 2 * sum(i < len(cells) and text.is_number(cells[i]) for cells in sample) > len(sample)
        ]

    def is_wide(self, cells: list[str]) -> bool:
        return count_filled(cells) >= max(2 if self.filled > 2 else 1, 0.6 * self.filled - 1)

    def is_data(self, cells: list[str]) -> bool:
        found = [self.is_number(cells[i]) for i in self.numeric if i < len(cells) and cells[i]]
        return len(cells) >= self.width - 1 and 2 * sum(found) > len(found)


def layout(text: Delimited, wanted: Sequence[str], headed: bool) -> tuple[list[str], Rows, list[str]]:
    """Return the header, the rows below it, and notes on the lines that are neither."""
    rows = rows_of(row for row in range(len(text.lines)) if not text.is_blank(row))
    if len(rows) < 2:
        raise ValueError(EMPTY)
    typical, top = _Typical(text, rows), []
    for row in rows[:200]:  # as far as the second row of data
        top.append(text.cells(row))
        if len(top) > 1 and typical.is_wide(top[-2]) and typical.is_data(top[-2]):
            break
    at = _header_position(top, typical, wanted)
    header, below = [re.sub(r"^#+ *", "", top[at][0]), *top[at][1:]], rows[at + 1 :]
    if not headed and len(header) == typical.width and all(cell and text.is_number(cell) for cell in header):
        header, below = [f"column {i + 1}" for i in range(typical.width)], rows[at:]
    elif at + 1 < len(top) and not typical.is_data(top[at + 1]) and is_units_row(top[at + 1]):
        below = below[1:]
    if len(header) == typical.width - 1 and typical.ends_in_a_value:
        header = ["", *header]  # R leaves out the name of the row names
    title = text.lines[rows[at]]
    body = rows_of(
        row
        for row in _without_footer(text, below, typical)
        if (row == rows[at] or text.lines[row] != title)
        and (not text.is_comment(row) or typical.is_data(text.cells(row)))
    )
    if not body:
        raise ValueError(EMPTY)
    _refuse_ragged(text, body, max(i for i, name in enumerate(header) if name) + 1)
    passed = len(below) - len(body)
    return header, body, [f"{passed} lines of notes or totals were passed over"] if passed else []


def _header_position(top: list[list[str]], typical: _Typical, wanted: Sequence[str]) -> int:
    wide = [k for k, cells in enumerate(top) if typical.is_wide(cells)]
    first = next((k for k in wide if typical.is_data(top[k])), len(top))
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
    while end > 2 and TOTAL.match(text.lines[rows[end - 1]]):
        end -= 1
    return rows[:end]


def _refuse_ragged(text: Delimited, body: Rows, width: int) -> None:
    for row in body:
        line = text.lines[row]
        count = len(text.cells(row)) if text.separator == " " else line.count(text.separator) + 1
        if count < width:
            raise ValueError(
                f"row {row + 1} has {count:,} cells, but the header has {width:,}: is the file cut short, or a line broken?"
            )
