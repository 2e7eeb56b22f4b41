"""The block of numbers in an instrument's export, between its preamble and whatever follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...compute.arrays import Array
from ..text.dialect import Delimited, stray
from ..text.headers import name_and_unit
from ..text.layout import Layout, find_layout
from ..text.tiles import parse


@dataclass(frozen=True)
class Block:
    """Columns of numbers, NaN where a cell is empty. A column without a header has the name ""."""

    values: Array
    names: list[str]
    units: list[str]
    positions: list[int]  # in the file, from 1
    textual: Sequence[str] = ()  # the columns of words, which were passed over
    layout: Layout | None = None

    @property
    def notes(self) -> list[str]:
        return [f"column {title} is text and was passed over" for title in self.textual] + (
            self.layout.notes if self.layout else []
        )

    @classmethod
    def bare(cls, values: Array) -> "Block":
        width = values.shape[1]
        return cls(values, [""] * width, [""] * width, list(range(1, width + 1)))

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


def _names_and_units(layout: Layout, columns: list[int]) -> tuple[list[str], list[str]]:
    """Return those of these columns. A name that stands over several is put before each of theirs."""
    header, units, groups = (cells + [""] * (columns[-1] + 1) for cells in layout[:3])
    names, found, group = [], [], ""
    for i in columns:
        (name, unit), group = name_and_unit(header[i]), "" if groups[columns[0]] else groups[i] or group
        names.append(f"{group} {name}".strip())
        found.append(unit or units[i])
    return names, found


def numeric_block(text: Delimited) -> Block:
    """Find and parse the numbers. A word among them is an error; a column of words is passed over."""
    layout = find_layout(text, export=True)
    parsed = parse(text, rows := layout.body, 1)
    columns = [position for position in range(len(parsed.bits)) if parsed.filled(position).any()]
    names, units = _names_and_units(layout, columns)
    kept, textual = [], []
    for i, position in enumerate(columns):
        title = repr(names[i]) if names[i] else str(position + 1)
        if position in parsed.words:
            numbers, words = text.numbers(parsed.words[position])
            if (
                len(words)
                and np.isnan(numbers).all()
                and not words.str.fullmatch(r"[-+]?[\d.,]+ ?[^\W\d]{1,4}").all()
            ):
                textual.append(title)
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
    values = parsed.packed([columns[i] for i in kept], keep_whole=False)
    return Block(
        values,
        [names[i] for i in kept],
        [units[i] for i in kept],
        [columns[i] + 1 for i in kept],
        textual,
        layout,
    )
