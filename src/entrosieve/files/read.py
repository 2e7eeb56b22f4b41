"""``read``: any supported file, as curves or as a table of samples."""

import errno
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..compute.arrays import Array, numbers
from ..compute.progress import waiting
from ..kernels.registry import EXPERIMENTS, is_map
from .curves.measurement import curves_of
from .curves.sweeps import block_of_rows, sweeps_of
from .formats import arrays, expression, impedance, nmr, optical, parquet
from .images import IMAGE_READERS, is_image
from .records import Curve, Image, Measurement, Samples
from .request import Request, naming
from .tables.labels import joined, oriented, read_labels, with_label
from .tables.sheet import read_sheet, sheet_of_frame
from .text.decoding import WORKBOOKS, holds_numbers, sheets_of, suffix

Location = str | os.PathLike[str]
# Each returns None for a file that is not of its format.
CURVE_READERS = (
    arrays.numpy_curves,
    nmr.spinsolve_binary,
    nmr.geospec,
    nmr.minispec,
    optical.alv,
    optical.zetasizer,
    optical.histogram,
    impedance.zplot,
    impedance.eclab,
    impedance.gamry,
    impedance.versastudio,
    nmr.spinsolve,
)
TABLE_READERS = expression.gct, expression.geo, expression.geo_dataset
BINARY_TABLES = ".h5ad", ".h5", ".parquet", ".pq", ".mtx", ".zarr"


@waiting("Reading")
def read(
    path: Location,
    *,
    kind: Literal["curves", "table"] | None = None,
    kernel: str | None = None,
    columns: Sequence[str] | None = None,
    curves: Literal["rows", "columns"] | None = None,
    label: str | None = None,
    labels: Location | None = None,
    features: Literal["rows", "columns"] | None = None,
    annotations: Sequence[str] = (),
    layer: str | None = None,
    use_raw: bool | None = None,
    lazy: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    detector: int | None = None,
) -> Measurement | Image | Samples:
    """Read an instrument's export, an image or a lab's table, as it is.

    Parameters
    ----------
    path
        A file, or a folder of 10x, Parquet or Spinsolve.
    kind
        "curves" or "table". By default the format or the other options decide; failing that, text is
        curves if it has no column of words and its axis is in order.
    kernel, columns
        For curves: the experiment, which tells what the columns can be; and the columns by name or number
        from 1, axis first, with "real+imaginary" for a complex signal.
    curves
        Whether they run along "rows", with the axis on top, or down "columns", where the file leaves it open.
    label, labels
        For tables: the column or row that holds the groups; and a second file that holds it.
    features
        Whether a table's features are in "rows" or "columns", where the labels do not show it.
    annotations
        More columns that are not features, such as a batch number.
    layer, use_raw
        For AnnData, as in scanpy.
    lazy
        Return an AnnData file's matrix as a Dask array. Without it, a large one stays on disk.
    sheet, decimal
        A workbook's sheet, and the decimal mark, where the file leaves them open.
    detector
        Of a lifetime image that holds several, counted from 1. With ``kind="curves"``, an image gives its sum.
    """
    place = Path(path)
    if not place.exists():
        raise FileNotFoundError(errno.ENOENT, "there is no such file", str(place))
    if (
        kind not in (None, "curves", "table")
        or features not in (None, "rows", "columns")
        or decimal not in (None, ".", ",")
    ):
        raise ValueError(
            "kind is 'curves' or 'table', features is 'rows' or 'columns', and decimal is '.' or ','"
        )
    if kernel is not None and (kernel := kernel.lower().replace("_", "-")) not in (*EXPERIMENTS, "matrix"):
        raise ValueError(f"kernel must be one of {', '.join(EXPERIMENTS)}, or matrix, not {kernel!r}")
    if curves not in (None, "rows", "columns"):
        raise ValueError(f"curves is 'rows' or 'columns', not {curves!r}")
    if (place / "data.1d").is_file():
        place /= "data.1d"
    if is_image(place) and kind != "table":
        with naming(place):
            image = IMAGE_READERS[suffix(place)](place, detector)
        if kind is None and image.data.ndim > 1:
            return image
        notes = image.notes + ("all pixels summed",) * (image.data.ndim > 1)
        return Measurement(image.format, (image.curve(Request(place).name),), image.experiment, notes=notes)
    binary = place.is_dir() or suffix(place) in BINARY_TABLES
    kind = kind or (
        "curves"
        if kernel or columns or curves
        else "table"
        if binary or label or labels or features
        else None
    )
    table = None if labels is None else read_labels(Path(labels))
    with naming(place):
        if kind == "curves" and binary:
            raise ValueError("this is a folder or a table of samples, not a file of curves")
        sheets = sheets_of(place, sheet) if suffix(place) in WORKBOOKS else None
        request = Request(place, kernel, columns and list(map(str, columns)), sheets, decimal, curves)
        if kind != "table" and (found := _curves_of_sheets(request, sure=kind == "curves")):
            return found
        wanted = [name for name in dict.fromkeys([label, *annotations]) if name]
        samples = _table(request, wanted, features, table, layer, use_raw, lazy)
        if (
            table is None
            and samples.format == "GCT"
            and not label
            and (beside := place.with_name(f"{request.name}.cls")).is_file()
        ):
            table = read_labels(beside)
        if not samples.X.shape[0] or not (samples.X.shape[1] or samples.words or annotations):
            raise ValueError("the table is empty: it has no columns of numbers")
        return with_label(samples if table is None else joined(samples, table, wanted), label)


def _curves_of_sheets(request: Request, sure: bool) -> Measurement | None:
    """Read a file, or every sheet of a workbook."""
    sheets = request.sheets or {}
    if len(sheets) < 2:
        return _curves(request, sure)
    parts, notes = {}, []
    for name, rows in sheets.items():
        if not holds_numbers(rows):
            notes.append(f"sheet {name!r} has no numbers and was passed over")
            continue
        try:
            if (found := _curves(replace(request, sheets={name: rows}), sure)) is None:
                return None
        except ValueError as error:
            raise ValueError(f"in sheet {name!r}, {error} (--sheet reads one alone)") from None
        parts[name] = found
    if not parts:
        return _curves(request, sure)
    first = next(iter(parts.values()))
    if len(parts) == 1:
        return replace(first, notes=(*first.notes, *notes))
    unnamed = rf"^{re.escape(request.name)}($| (?=sweep))"  # a lone curve has the file's name
    curves = [
        replace(c, name=f"{name} {re.sub(unnamed, '', c.name)}".strip())
        for name, found in parts.items()
        for c in found.curves
    ]
    notes = [*(f"sheet {name!r}: {note}" for name, found in parts.items() for note in found.notes), *notes]
    return replace(first, curves=tuple(curves), notes=tuple(notes))


def _curves(request: Request, sure: bool) -> Measurement | None:
    for reader in CURVE_READERS:
        if found := reader(request):
            return found
    if is_map(request.experiment):
        return nmr.plain_map(request.block(), request.name)
    if not sure:
        if request.find(r"#1\.[23]|!Series_|\^DATA", within=5) is not None:
            return None
        try:
            block = request.block()
        except ValueError:  # the table's reader will say what is wrong
            return None
        first = block.values[:, 0][~np.isnan(block.values[:, 0])]
        steps = (np.diff(sweep.data) for sweep in sweeps_of(Curve("", first, first)))
        if block.textual or not all((each > 0).all() or (each < 0).all() for each in steps):
            return None
    block = block_of_rows(request.text()) if request.curves == "rows" else request.block()
    found = curves_of(block, request.name, request.experiment, request.columns, request.curves)
    return replace(found, format=_title(request.path))


def _title(path: Path) -> str:
    return "workbook" if suffix(path) in WORKBOOKS else "delimited text"


def _table(
    request: Request,
    wanted: list[str],
    features: str | None,
    labels: Any,
    layer: str | None,
    use_raw: bool | None,
    lazy: bool,
) -> Samples:
    path, ending = request.path, suffix(request.path)
    if path.is_dir() and parquet.is_folder(path):
        ending = ".parquet"
    elif path.is_dir() or ending in (".h5ad", ".h5", ".mtx"):
        from .formats import cells

        if ending in (".h5ad", ".zarr"):
            return cells.anndata_file(path, layer, use_raw, lazy)
        if ending == ".h5":
            return cells.tenx_h5(path)
        return cells.tenx_folder(path)
    if layer or use_raw:
        raise ValueError("layers belong to AnnData files only")
    if ending in (".parquet", ".pq"):
        return oriented(sheet_of_frame(parquet.read_frame(path), wanted), "Parquet", features, wanted, labels)
    if ending == ".npy":
        import pandas as pd

        matrix = read_matrix(path)
        return oriented(
            sheet_of_frame(pd.DataFrame(matrix.reshape(len(matrix), -1)), []),
            "NumPy",
            features,
            wanted,
            labels,
        )
    for reader in TABLE_READERS:
        if found := reader(request):
            return found
    return oriented(read_sheet(request.text(), wanted), _title(path), features, wanted, labels)


def read_matrix(path: Path) -> Array:
    """Return a file's numbers as they stand. Row numbers under an empty header are left out."""
    return read_labelled_matrix(path)[0]


def read_labelled_matrix(path: Path) -> tuple[Array, Any]:
    """Return a matrix, and its columns' names if they all have one."""
    with naming(path):
        if suffix(path) in (".npy", ".npz"):
            found = list(arrays.load_arrays(path).values())
            if len(found) != 1:
                raise ValueError(f"it must hold one array, but holds {len(found)}")
            return numbers(found[0], "the array"), None
        values = (block := Request(path).block()).values
        if empty := sorted(set(range(block.positions[0], block.positions[-1])) - set(block.positions)):
            raise ValueError(f"column {empty[0]} of the matrix holds no numbers: fill it in, or remove it")
        # Data frames are saved with their column numbers on top, and their row numbers down the side.
        if (
            len(values) > 2
            and np.array_equal(
                values[0, -(width := values.shape[1] - np.isnan(values[0, 0])) :], np.arange(width)
            )
            and width > 2
        ):
            return values[1:, -width:], None
        return values, block.headers if all(block.headers) else None
