"""Files as lines of text. A workbook's sheet becomes tab-separated lines, so one parser serves both."""

import csv
import gzip
import io
import re
import warnings
import zlib
from pathlib import Path
from typing import Any

from .lines import Lines

MAX_BYTES = 2**31
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
AS_TEXT = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")  # a number that was pasted as text
Sheets = dict[str, list[list[Any]]]  # the rows of each, by name


def suffix(path: Path) -> str:
    """Return the file's ending in lower case, without any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_lines(path: Path, sheets: Sheets | None = None) -> Lines:
    """Return the lines of a text file, gzipped or not, or the rows of the one of a workbook's sheets that holds data."""
    _check_size(path.stat().st_size)
    is_workbook = suffix(path) in WORKBOOKS
    lines = Lines.of(_sheet_text(sheets or sheets_of(path)) if is_workbook else _decoded(_unpacked(path)))
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    return lines


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"the text is past the limit of {MAX_BYTES >> 30} GiB: save the data as .h5ad, Zarr or .npy"
        )


def _unpacked(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as stream, io.BytesIO() as raw:
            while raw.write(stream.read(2**22)):
                _check_size(raw.tell())
            return raw.getvalue()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"the compressed file is cut short or damaged ({error}): fetch it again") from None


def _decoded(raw: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Valid UTF-8 is never chance, however well it reads as something else.
    text = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
    if text is None or "\0" in str(text):
        raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252: export the data as CSV")
    return str(text)


def sheets_of(path: Path, name: str | None = None) -> Sheets:
    """Return the rows of the sheet with this name, or of each that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(path.stat().st_size)
    try:
        book = CalamineWorkbook.from_path(path)
        if name is not None and name not in book.sheet_names:
            raise ValueError(f"there is no sheet {name!r}; the sheets are: {', '.join(book.sheet_names)}")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
            sheets = {
                n: book.get_sheet_by_name(n).to_python(skip_empty_area=False)
                for n in ([name] if name else book.sheet_names)
            }
    except CalamineError as error:
        raise ValueError(f"the workbook is damaged or locked ({error}): save it again") from None
    if not (filled := {n: rows for n, rows in sheets.items() if rows}):
        raise ValueError("the workbook is empty")
    return filled


def holds_numbers(rows: list[list[Any]]) -> bool:
    def is_number(cell: Any) -> bool:
        return isinstance(cell, float) or (isinstance(cell, str) and bool(AS_TEXT.fullmatch(cell)))

    return sum(any(map(is_number, row)) for row in rows) > 3


def _sheet_text(sheets: Sheets) -> str:
    filled = {n: rows for n, rows in sheets.items() if holds_numbers(rows)} or sheets
    if len(filled) > 1:
        raise ValueError(f"several sheets hold data ({', '.join(filled)}): choose one with --sheet")
    out = io.StringIO()
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(
        map(_cell, row) for row in next(iter(filled.values()))
    )
    return out.getvalue()


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())
