"""GCT and CLS, and GEO's series matrices and DataSets."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..records import Samples
from ..request import Request
from ..tables.sheet import Sheet, read_sheet
from ..text.dialect import Delimited, split
from ..text.lines import Lines, rows_of


def _transposed(request: Request, rows: list[int], text_columns: int, title: str) -> Samples:
    """Read a header and rows of features, whose first columns describe them."""
    text = request.text(rows[0], rows[-1] + 1)
    text = replace(text, lines=text.lines.without(np.setdiff1d(np.arange(len(text.lines)), rows)))
    return _of_sheet(read_sheet(text, leading=text_columns), text_columns, title)


def _of_sheet(sheet: Sheet, text_columns: int, title: str) -> Samples:
    if sheet.words.shape[1] > text_columns:
        raise ValueError(
            f"the column of sample {sheet.words.columns[text_columns]!r} holds words where numbers are expected"
        )
    return Samples(title, sheet.values.T, sheet.words.iloc[:, 0].to_numpy(), pd.DataFrame(index=sheet.names))


def gct(request: Request) -> Samples | None:
    """Versions 1.2 and 1.3: a line of sizes, the header, any rows that describe samples, and the features."""
    top = request.find(r"#1[.,][23]\W*$", within=5)
    if top is None:
        return None
    rows = [row for row in range(top + 1, len(request.lines)) if request.lines[row].strip("\t ,;")]
    sizes = request.lines[rows[0]].replace(",", " ").replace(";", " ").split() if rows else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes) or len(rows) < 3:
        raise ValueError("a GCT file needs its numbers of rows and columns on line 2, and a table below")
    features, samples, described, annotated = [*map(int, sizes), 1, 0][:4]
    table = _transposed(request, [rows[1], *rows[2 + annotated :]], 1 + described, "GCT")
    if table.X.shape != (samples, features):
        raise ValueError(
            f"line 2 promises {features:,} features of {samples:,} samples, but there are {table.X.shape[1]:,} of {table.X.shape[0]:,}"
        )
    for row in rows[2 : 2 + annotated]:
        cells = split(request.lines[row], "\t")
        table.annotations[cells[0]] = [
            None if cell in ("", "na", "-666") else cell for cell in cells[1 + described :][:samples]
        ]
    return table


def read_cls(lines: Sequence[str]) -> dict[str, list[str]]:
    """Return the labels of a CLS file, or its numeric profiles. As in GSEA, the first label is the first name's."""
    rows = [line.split() for line in lines if line.strip()]
    if len(rows) > 2 and rows[0][0].lower() == "#numeric":
        profiles = (part.partition("\n") for part in "\n".join(map(" ".join, rows[1:])).split("#")[1:])
        found = {name.strip(): values.split() for name, _, values in profiles}
        if len(set(map(len, found.values()))) != 1:
            raise ValueError(
                "each profile of a numeric CLS file needs a name after #, and a value for every sample"
            )
        return found
    if len(rows) < 3 or not rows[1][0].startswith("#") or not rows[0][0].isdecimal():
        raise ValueError(
            "a CLS file of groups has a line of counts, a line of names after #, and a line of labels"
        )
    names, labels = " ".join(rows[1]).lstrip("#").split(), [label for row in rows[2:] for label in row]
    seen = list(dict.fromkeys(labels))
    if len(labels) != int(rows[0][0]) or len(seen) > len(names):
        raise ValueError(
            f"it promises {rows[0][0]} labels of {len(names)} classes, but has {len(labels)} of {len(seen)}"
        )
    return {"class": labels if set(seen) <= set(names) else [names[seen.index(label)] for label in labels]}


def _table_rows(request: Request, prefix: str, title: str) -> list[int]:
    start, stop = request.find(f"!{prefix}_table_begin"), request.find(f"!{prefix}_table_end")
    if start is None or stop is None:
        raise ValueError(f"this {title} has no complete table: is it cut short?")
    return [row for row in range(start + 1, stop) if request.lines[row].strip()]


def geo_dataset(request: Request) -> Samples | None:
    """A DataSet in SOFT. Each type of subset becomes an annotation. The full form describes the genes after the samples."""
    if request.find(r"\^(DATABASE|DATASET)\s*=", within=10) is None:
        return None
    if request.find(r"\^DATASET", within=50) is None:
        raise ValueError("this SOFT file is not a DataSet: for a series, download its series matrix")
    rows = _table_rows(request, "dataset", "GEO DataSet")
    header = request.lines[rows[0]].split("\t") if rows[1:] else []
    width = 2 + sum(name.startswith("GSM") for name in header)
    if width == 2:
        raise ValueError("the table of this GEO DataSet has no samples")
    kept = ["\t".join(line.split("\t")[:width]) for line in request.lines.at(rows_of(rows))]
    sheet = read_sheet(Delimited(Lines.of("\n" * rows[0] + "\n".join(kept)), "\t", "."), leading=2)
    table = _of_sheet(sheet, 2, "GEO DataSet")
    for subset in "\n".join(request.lines[: rows[0]]).split("^SUBSET")[1:]:
        fields = dict(re.findall(r"^!subset_(\w+) = (.*?)\s*$", subset, re.MULTILINE))
        members = table.annotations.index.isin(re.split(r"\s*,\s*", fields.get("sample_id", "")))
        kind = fields.get("type", "subset")
        table.annotations[kind] = np.where(
            members, fields.get("description", ""), table.annotations.get(kind)
        )
    notes = [f"{len(header) - width} columns that describe the genes were passed over"] * (
        len(header) > width
    )
    return replace(table, notes=("features named by ID_REF", *notes))


def geo(request: Request) -> Samples | None:
    """``!Sample_`` rows describe the samples; each "name: value" characteristic becomes an annotation."""
    if request.find("!(Series|Sample)_", within=10) is None:
        return None
    rows = _table_rows(request, "series_matrix", "GEO series matrix")
    if len(rows) < 2:
        raise ValueError(
            "the table of this GEO series matrix is empty, as is usual for sequencing: "
            "download the series' supplementary file of counts instead"
        )
    table = _transposed(request, rows, 1, "GEO series matrix")
    found: dict[str, np.ndarray] = {}
    for line in request.lines[: rows[0]]:
        if line.startswith("!Sample_"):
            title, *cells = split(line, "\t")
            for sample, cell in enumerate(cells[: len(table.X)]):
                name, colon, value = cell.partition(":")
                if not (colon and "characteristics" in title):
                    name, value = title.removeprefix("!Sample_"), cell
                elif title.endswith("_ch2"):
                    name = f"{name.strip()} (ch2)"
                if value.strip():
                    values = found.setdefault(name.strip(), np.full(len(table.X), None))
                    values[sample] = "; ".join(filter(None, [values[sample], value.strip()]))
    for name, values in found.items():
        if len(set(values)) > 1:
            table.annotations[name] = values
    return table
