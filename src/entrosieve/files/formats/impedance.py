"""ZPlot, EC-Lab, Gamry and VersaStudio."""

from dataclasses import replace

import numpy as np

from ..curves.block import Block, numeric_block
from ..curves.measurement import checked_count, curves_of, labelled
from ..curves.sweeps import without_rests
from ..records import Measurement
from ..request import Request, number_in, settings_in


def _spectrum(
    request: Request, block: Block, columns: list[str], title: str, header_lines: int
) -> Measurement:
    """Return the spectra of a block, one for each cycle if it numbers them."""
    columns = list(request.columns or columns)
    frequency = block.find(columns[0])
    block, rests = without_rests(block, frequency)
    cycles = (
        block.values[:, block.find("cycle number")]
        if "cycle number" in map(str.lower, block.names)
        else np.zeros(len(block.values))
    )
    swept = block.values[:, frequency] > 0
    if not swept.any() or np.isnan(cycles).any():
        raise ValueError("the file holds no whole impedance sweep")
    numbers = np.unique(cycles[swept])
    names = [f"cycle {n:g}" if numbers.size > 1 else request.name for n in numbers]
    parts = [
        curves_of(block.rows(cycles == n), name, "drt", columns)
        for n, name in zip(numbers, names, strict=True)
    ]
    notes = [*dict.fromkeys(note for part in parts for note in part.notes), *rests]
    found = Measurement(title, tuple(curve for part in parts for curve in part.curves), notes=tuple(notes))
    return labelled(found, title, "drt", settings_in(request.lines[:header_lines]), "Hz")


def zplot(request: Request) -> Measurement | None:
    """Frequency, Z' and Z'' are columns 1, 5 and 6, after "End Comments" or the row of names."""
    if request.find("ZPLOT|ZView|Z60W", within=10) is None:
        return None
    start = request.find("End Comments") or request.find(r"Freq\W*Hz")
    if start is None:
        raise ValueError("this ZPlot file ends before its data: is it cut short?")
    found = _spectrum(request, request.block(start + 1), ["1", "5", "6"], "ZPlot", start)
    return checked_count(found, number_in(dict(found.header), "Data Points"))


def eclab(request: Request) -> Measurement | None:
    """Named columns, of which one is minus the imaginary part. The header may name more than were recorded."""
    start = request.find(r"(.*[\t;,])?freq/Hz.*Re\(Z\)/Ohm", within=2000)
    if start is None:
        if request.find("(EC|BT)-Lab ASCII", within=10) is None:
            return None
        raise ValueError(
            "this EC-Lab file has no freq/Hz and Re(Z)/Ohm columns: it is not impedance, or is cut short"
        )
    text = request.text(start)
    block = numeric_block(text).headed(text.cells(start))
    imaginary = "-Im(Z)" if "-im(z)" in map(str.lower, block.names) else "Im(Z)"
    return _spectrum(request, block, ["freq", "Re(Z)", imaginary], "EC-Lab", start)


def gamry(request: Request) -> Measurement | None:
    """The table called ZCURVE, which has a row of names and one of units."""
    if request.find(r"EXPLAIN\W*$", within=10) is None:
        return None
    start = request.find(r"ZCURVE\W+TABLE")
    if start is None:
        raise ValueError("this Gamry file has no ZCURVE table: it is not impedance, or is cut short")
    block = request.block(start + 1, request.find(r"[A-Z]+\W+(TABLE|TOGGLE|LABEL|QUANT)", start + 1))
    found = _spectrum(request, block, ["Freq", "Zreal", "Zimag"], "Gamry", 0)
    fields = (line.split("\t") for line in request.lines[:start])
    return replace(found, header={cells[0]: cells[2] for cells in fields if len(cells) > 2 and cells[0]})


def versastudio(request: Request) -> Measurement | None:
    """Sections in angle brackets. A segment names its columns on a line of "Definition="."""
    if request.find("<Application>", within=3) is None:
        return None
    start = request.find(r"Definition=.*Frequency\(Hz\)")
    if start is None:
        raise ValueError(
            "this VersaStudio file has no segment with frequencies: it is not impedance, or is cut short"
        )
    stop = request.find("</Segment", start)
    if stop is None or request.find("Definition=", stop) is not None:
        raise ValueError(
            "this VersaStudio file is cut short, or has several segments: export each sweep as CSV"
        )
    block = request.block(start + 1, stop).headed(request.lines[start].partition("=")[2].split(","))
    return _spectrum(request, block, ["Frequency(Hz)", "Z Real", "Z Imag"], "VersaStudio", start)
