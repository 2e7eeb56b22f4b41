"""The block of numbers in an instrument's export, between its preamble and whatever follows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...compute.arrays import Array
from ..text.dialect import Delimited, stray
from ..text.headers import is_units_row, name_and_unit
from ..text.layout import Layout, find_layout
from ..text.tiles import parse


@dataclass(frozen=True)
class Block:
    """Columns of numbers, NaN where a cell is empty. A column without a header has the header ""."""

    values: Array
    headers: list[str]  # as they are written
    positions: list[int]  # in the file, from 1
    stated_units: Sequence[str] = ()  # in a row of their own
    textual: Mapping[str, Array] = field(default_factory=dict)  # the columns of words, which were passed over
    layout: Layout | None = None

    @cached_property
    def names(self) -> list[str]:
        """The headers without what may be units."""
        return [name_and_unit(header)[0] for header in self.headers]

    def unit(self, column: int) -> str:
        return name_and_unit(self.headers[column])[1] or "".join(self.stated_units[column : column + 1])

    @property
    def notes(self) -> list[str]:
        return [f"column {title} is text and was passed over" for title in self.textual] + (
            self.layout.notes if self.layout else []
        )

    @classmethod
    def bare(cls, values: Array) -> "Block":
        return cls(values, [""] * values.shape[1], list(range(1, values.shape[1] + 1)))

    def rows(self, kept: Array) -> "Block":
        textual = {title: words[kept] for title, words in self.textual.items()}
        return replace(self, values=self.values[kept], textual=textual)

    def headed(self, cells: Sequence[str]) -> "Block":
        """Give the columns a header that the format puts elsewhere, or that is wider than the rows."""
        return replace(
            self, headers=["".join(cells[position - 1 : position]).strip() for position in self.positions]
        )

    @cached_property
    def titles(self) -> list[str]:
        """A different one for each column."""
        counts = Counter(self.headers)
        return [
            header
            if header and counts[header] == 1
            else f"{header} (column {k})"
            if header
            else f"column {k}"
            for header, k in zip(self.headers, self.positions, strict=True)
        ]

    def find(self, wanted: str) -> int:
        """Return the column with this name, with or without its unit and in any letter case, or at this position."""
        key = wanted.strip().casefold()
        for own, name in (
            (self.titles, wanted),
            *(([n.casefold() for n in each], key) for each in (self.headers, self.names)),
        ):
            if len(matches := [i for i, each in enumerate(own) if each == name]) > 1:
                raise ValueError(
                    f"{len(matches)} columns are called {wanted!r}: give the number of the one you mean"
                )
            if matches:
                return matches[0]
        if key.isdigit() and int(key) in self.positions:
            return self.positions.index(int(key))
        raise ValueError(f"there is no column {wanted!r}; the columns are: {', '.join(self.titles[:30])}")


def _headers_and_units(layout: Layout, columns: list[int]) -> tuple[list[str], list[str]]:
    """Return those of these columns. A name that stands over several is put before each of theirs."""
    header, units, groups = (cells + [""] * (columns[-1] + 1) for cells in layout[:3])
    headers, group, (first, *rest) = [], "", columns
    are_numbers = [all(re.fullmatch(r"[-+.,\deE]+", cells[i]) for i in rest) for cells in (groups, header)]
    if are_numbers == [False, True] and all(groups[i] for i in columns):
        # The names are above a row of settings, such as each sample's temperature.
        unit = header[first] if is_units_row([header[first]]) else ""
        return [groups[first], *(f"{groups[i]} {header[i]}" for i in rest)], [unit]
    for i in columns:
        group = "" if groups[columns[0]] else groups[i] or group
        headers.append(f"{group} {header[i]}".strip())
    return headers, [units[i] for i in columns]


def numeric_block(text: Delimited) -> Block:
    """Find and parse the numbers. A word among them is an error; a column of words is passed over."""
    layout = find_layout(text, export=True)
    parsed = parse(text, rows := layout.body, 1)
    columns = [position for position in range(len(parsed.bits)) if parsed.filled(position).any()]
    names, units = _headers_and_units(layout, columns)
    kept, textual = [], {}
    for i, position in enumerate(columns):
        title = repr(name_and_unit(names[i])[0]) if names[i] else str(position + 1)
        if position in parsed.words:
            numbers, words = text.numbers(parsed.words[position])
            if (
                len(words)
                and np.isnan(numbers).all()
                and not words.str.fullmatch(r"[-+]?[\d.,]+ ?[^\W\d]{1,4}").all()
            ):
                textual[title] = parsed.words[position].to_numpy()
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
        [columns[i] + 1 for i in kept],
        ["".join(units[i : i + 1]) for i in kept],
        textual,
        layout,
    )
