"""Delimited text: which separator and decimal mark it has, and its rows as cells."""

import csv
import re
from array import array
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count, repeat

import numpy as np
import pandas as pd

from ...compute.arrays import Array
from .lines import Lines, rows_of

NO_WORD = ["", "NA", "N/A", "na", "n/a", "NaN", "nan", "NAN", "Nan", "#N/A", "<NA>"]
MISSING = [*NO_WORD, "null", "NULL"]  # among words, a null mutant is a group
NUMBER = {
    ".": re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE),
    ",": re.compile(r"[-+]?((\d+(,\d+)?|,\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE),
}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
SEPARATORS = ("\t", ";", ",", "|", " ")
BLANK = ' \t"\x1a'
GLIMPSE = 3000  # characters of a line that show its dialect
csv.field_size_limit(2**30)


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells, stripped. A space stands for any run of white space."""
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    text = line.strip().replace("\t", " ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


@dataclass(frozen=True)
class Delimited:
    """Lines of text with their dialect."""

    lines: Lines
    separator: str
    decimal: str

    @classmethod
    def of(cls, lines: Lines, decimal: str | None = None) -> "Delimited":
        """Choose the dialect under which the most characters are numbers."""
        lines = replace(
            lines, text=lines.text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")
        )
        filled = rows_of(compress(count(), map(str.strip, lines)))
        rows_seen = filled[:: max(len(filled) // 40, 1)]
        sample = [lines[row][:GLIMPSE] for row in rows_seen]
        cells = {separator: [split(line, separator) for line in sample] for separator in SEPARATORS}

        def merit(dialect: tuple[str, str]) -> tuple[bool, int, float]:
            rows, is_number = cells[dialect[0]], NUMBER[dialect[1]].fullmatch
            widths = [len(row) for row in rows] or [0]
            usual = max(set(widths), key=widths.count)
            covered = sum(len(cell) for row in rows if len(row) > 1 for cell in row if is_number(cell))
            # Spaces inside names must not outvote a real separator that every line has, below any title.
            counts = [
                lines[row].count(dialect[0])
                for row in rows_seen[len(rows_seen) // 4 :]
                if dialect[0] in "\t;"
            ]
            common = max(set(counts), key=counts.count, default=0)
            regular = common > 0 and counts.count(common) > 0.9 * len(counts)
            return regular and covered > 0, covered, (usual > 1) * (dialect[0] != " ") * widths.count(usual)

        marks = [decimal] if decimal else [".", ","]
        separator, mark = max(((s, m) for s in SEPARATORS for m in marks), key=merit)
        if _is_one_column(sample, cells[separator], separator, decimal):
            separator = "\t"
            mark = "," if any(NUMBER[","].fullmatch(s.strip(' "')) and "," in s for s in sample) else "."
        text = cls(lines, separator, mark)
        if mark == "," and not decimal and separator != ";":
            text._refuse_thousands()
        return text

    def _refuse_thousands(self) -> None:
        example, plain = None, False
        for line in self.lines:
            for cell in split(line, self.separator)[1:] or [line.strip()]:
                if GROUPED.fullmatch(cell):
                    example = cell
                elif self.is_number(cell):
                    if "," in cell or len(cell.lstrip("+-")) > 3:
                        return
                    plain = True
        if example and (plain or self.separator == ","):
            raise ValueError(
                f"{example} could have a decimal comma or a thousands separator: say which with --decimal , or --decimal ."
            )

    def is_number(self, cell: str) -> bool:
        return NUMBER[self.decimal].fullmatch(cell) is not None

    def cells(self, row: int) -> list[str]:
        return split(self.lines[row], self.separator)

    @cached_property
    def filled(self) -> "array[int]":
        """The rows that are not blank."""
        return rows_of(compress(count(), map(str.strip, self.lines, repeat(self.separator + BLANK))))

    def is_blank(self, row: int) -> bool:
        return not self.lines[row].strip(self.separator + BLANK)

    def is_comment(self, row: int) -> bool:
        """Say whether a line begins with #, and not as a spreadsheet's error does."""
        return re.match(r"\s*#(?!N/A|[A-Z/0]+[!?]|##+[,;\t])", self.lines[row]) is not None

    def numbers(self, column: pd.Series) -> tuple[Array, pd.Series]:
        """Return a column that did not parse as numbers, and the words that stand in their way."""
        text = column.astype("string").str.strip()
        text = text.mask(text.isin(MISSING)).str.replace(
            r"(?<=\d)[ '\N{NARROW NO-BREAK SPACE}](?=\d{3}\b)", "", regex=True
        )
        if self.decimal == ".":
            plain = text.mask(
                text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").fillna(False),
                text.str.replace(",", ""),
            )
        else:
            grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+").fillna(False)
            plain = text.mask(grouped, text.str.replace(".", "")).str.replace(",", ".")
            plain = plain.mask(text.str.contains(".", regex=False).fillna(False) & ~grouped)
        values = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)
        return values, text[np.isnan(values) & text.notna().to_numpy()]


def _is_one_column(sample: list[str], rows: list[list[str]], separator: str, decimal: str | None) -> bool:
    """Tell one column, perhaps with decimal commas, from two columns of whole numbers."""
    lone = [any(mark.fullmatch(line.strip(' "')) for mark in NUMBER.values()) for line in sample]
    if sum(lone) < 0.6 * len(sample):
        return False
    if separator != "," or decimal == ",":
        return True
    return any(len(row) == 1 for row in rows[-len(rows) // 2 :]) or (
        len(rows[0]) == 1 and all(is_lone or len(row) == 1 for is_lone, row in zip(lone, rows, strict=True))
    )


def stray(words: pd.Series, column: str) -> ValueError:
    """Return the error for the first word in a column of numbers."""
    return ValueError(
        f"row {words.index[0]}, column {column} holds {words.iloc[0][:40]!r} where a number is expected: "
        "correct the cell, or leave it empty"
    )
