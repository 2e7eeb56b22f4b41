"""A file, and what the user has said about it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .curves.block import Block, numeric_block
from .text.decoding import Sheets, read_lines
from .text.dialect import Delimited
from .text.lines import Lines

SETTING = re.compile(r"\s*([A-Za-z][^=:\t]*?)\s*[=:]\s*(.*)")


@dataclass(frozen=True)
class Request:
    path: Path
    experiment: str | None = None
    columns: Sequence[str] | None = None
    sheets: Sheets | None = None  # of a workbook, those to read
    decimal: str | None = None
    curves: str | None = None

    @cached_property
    def lines(self) -> Lines:
        return read_lines(self.path, self.sheets)

    @property
    def name(self) -> str:
        return Path(re.sub(r"(?i)\.gz$", "", self.path.name)).stem

    def find(self, pattern: str, start: int = 0, within: int | None = None) -> int | None:
        """Return the first line from ``start`` on that begins with the pattern, in any letter case."""
        match = re.compile(r'[\s"]*(?:' + pattern + ")", re.IGNORECASE).match
        lines = self.lines[start : None if within is None else start + within]
        return next((row for row, line in enumerate(lines, start) if match(line)), None)

    def text(self, start: int = 0, stop: int | None = None) -> Delimited:
        """Return these lines as delimited text. Rows keep the numbers that they have in the file."""
        return Delimited.of(self.lines[:stop].without(slice(start)), self.decimal)

    def block(self, start: int = 0, stop: int | None = None) -> Block:
        return numeric_block(self.text(start, stop))


def settings_in(lines: Sequence[str]) -> dict[str, str | float]:
    """Return the "name = value" and "name: value" lines of a header; the first of a name counts."""
    found: dict[str, str | float] = {}
    for match in filter(None, map(SETTING.match, lines)):
        value: str | float = match[2].strip(' \t",;')
        with suppress(ValueError):
            value = float(str(value).replace(",", "."))
        found.setdefault(match[1], value)
    return found


def number_in(header: dict[str, str | float], pattern: str) -> float | None:
    """Return the first number in a header whose name matches."""
    return next(
        (v for name, v in header.items() if isinstance(v, float) and re.match(pattern, name, re.IGNORECASE)),
        None,
    )


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's path before any complaint about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
