"""``read``: any supported file, as curves or as a table of samples."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..compute.arrays import Array
from .block import numeric_block
from .curves import curves_of
from .delimited import Delimited
from .records import Measurement, Samples
from .tables import position_of, read_sheet
from .text import read_lines


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def read_curves(
    path: Path, experiment: str | None = None, columns: Sequence[str] | None = None
) -> Measurement:
    with naming(path):
        return curves_of(numeric_block(Delimited.of(read_lines(path))), path.stem, experiment, columns)


def read_matrix(path: Path) -> Array:
    with naming(path):
        return numeric_block(Delimited.of(read_lines(path))).values


def read_table(path: Path, label: str) -> Samples:
    with naming(path):
        sheet = read_sheet(Delimited.of(read_lines(path)), [label])
        position = position_of(label, list(sheet.words))
        if position is None:
            close = difflib.get_close_matches(label, [*sheet.words, *sheet.names]) or list(sheet.words)
            raise ValueError(f"there is no column {label!r}: did you mean {', '.join(close)}?")
        return Samples(
            "delimited text",
            sheet.values,
            np.array(sheet.names),
            sheet.words,
            sheet.words.columns[position],
            tuple(sheet.notes),
        )
