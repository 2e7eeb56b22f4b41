"""ALV and Zetasizer correlators, and photon-count histograms."""

import re
from dataclasses import replace

import numpy as np

from ...compute.arrays import Array
from ...kernels.units import SECONDS, unit_of
from ..curves.block import Block
from ..curves.measurement import checked_count, curves_of, labelled, without_gaps
from ..records import Curve, Measurement
from ..request import Request, number_in, settings_in
from ..text.dialect import Delimited, split

CALIBRATION = re.compile(
    r"time calibration\W*([\d.,]+(?:e[-+]?\d+)?)\s*([pnuµm]?s)\s*/\s*ch|^#?\s*([pn]s)/(?:channel|bin)\W*$",
    re.IGNORECASE,
)
REPETITION = re.compile(
    r"(?:sync|rep\w*|laser|pulse)[ ._]*(?:rate|freq\w*)\W*(?:([km]?hz)\W*)?(\d+(?:[.,]\d+)?(?:e\+?\d+)?)\s*([km]?hz)?",
    re.IGNORECASE,
)
RATES = {"hz": 1.0, "khz": 1e3, "mhz": 1e6}
ZETASIZER_OPTICS = {
    "temperature": r"t(emperature)?\b",
    "viscosity": "viscosity",
    "refractive_index": "dispersant ri",
}
ZETASIZER_OPTICS |= {"angle": "(scattering )?angle", "wavelength": "(laser )?wavelength"}


def alv(request: Request) -> Measurement | None:
    """Lags in ms and g2 - 1: a column for each angle, or the channels of one angle, of which like ones are averaged."""
    if request.find(r"ALV-\d", within=10) is None:
        return None
    start = request.find(r"Correlation[^:\d]*$")
    if start is None:
        raise ValueError('this ALV file has no "Correlation" block: is it cut short?')
    header = settings_in(request.lines[:start])
    block = request.block(
        start + 1, request.find(r"Count ?Rate|Cumulant|Standard ?Deviation|Monitor", start + 1)
    )
    names = {
        "temperature": "temperature",
        "viscosity": "viscosity",
        "refractive_index": "refractive",
        "wavelength": "wavelength",
    }
    optics = {name: value for name, pattern in names.items() if (value := number_in(header, pattern))}
    lag, channels = block.values[:, 0], block.values[:, 1:].T
    chosen = (
        [block.find(column) - 1 for column in request.columns[1:]]
        if request.columns
        else range(len(channels))
    )
    # Channels that were switched off hold 0 or -1 throughout, but for any damage.
    live = [k for k in chosen if np.sum(channels[k] != np.nanmedian(channels[k])) > max(1, lag.size / 5)]
    if not live:
        raise ValueError("every correlation channel is empty")
    angles = {k: number_in(header, rf"angle\s*\({k + 1}\)") for k in live}
    notes = ["no count rates follow the correlation: is the file cut short?"] * (
        request.find("Count ?Rate", start) is None
    )
    if all(angles.values()):
        curves = [
            Curve(f"{angle:g}°", lag, channels[k], "ms", settings=optics | {"angle": angle})
            for k, angle in angles.items()
        ]
    else:
        optics |= {"angle": angle} if (angle := number_in(header, "angle")) else {}
        # A mode of both kinds, such as "A-CH0+1 C-CH0/1+1/0", puts the autocorrelations first.
        is_mixed = re.search(r"\bA-CH.*\bC-CH", str(header.get("Mode", "")), re.IGNORECASE)
        kinds = (
            {"auto": [k for k in live if k < 2], "cross": [k for k in live if k >= 2]}
            if is_mixed
            else {request.name: live}
        )
        curves = [
            Curve(name, lag, channels[own].mean(axis=0), "ms", settings=optics)
            for name, own in kinds.items()
            if own
        ]
        notes += [
            f"the mean of {len(own)} {f'{name} ' * bool(is_mixed)}channels"
            for name, own in kinds.items()
            if len(own) > 1
        ]
    notes += [f"{len(chosen) - len(live)} empty channels were passed over"] * (len(live) < len(chosen))
    return Measurement(
        "ALV correlator", tuple(without_gaps(curve, notes) for curve in curves), "dls", header, tuple(notes)
    )


def _array(cell: str) -> Array | None:
    """Return the numbers of a cell that holds a whole array."""
    if cell.count(",") < 9:
        return None
    try:
        return np.array(cell.split(","), float)
    except ValueError:
        return None


def zetasizer(request: Request) -> Measurement | None:
    """A record a row, with lags in µs: in columns named "Correlation Data[k]", or as arrays in quoted cells."""
    top = request.find(r".*correlation delay times", within=20)
    packed = request.find(r'.*?[";\t](?: ?[-+.\de]+,){20}', within=20)
    if top is None and packed is None:
        return None
    first = request.lines[top if top is not None else packed or 0]
    separator = next((mark for mark in "\t;" if len(split(first, mark)) > 1), ",")
    text = Delimited(request.lines, separator, ".")
    names = [] if top is None else text.cells(top)
    curves: list[Curve] = []
    for row in range((packed or 0) if top is None else top + 1, len(text.lines)):
        if not text.is_blank(row):
            try:
                curves.append(_zetasizer_record(names, text.cells(row), len(curves) + 1))
            except IndexError, StopIteration, ValueError:
                raise ValueError(
                    f"row {row + 1} does not hold a correlation curve and its delay times: is it cut short?"
                ) from None
    if not curves:
        raise ValueError("this Zetasizer export has no records")
    return Measurement("Zetasizer export", tuple(curves), "dls")


def _zetasizer_record(names: list[str], cells: list[str], number: int) -> Curve:
    def under(pattern: str) -> list[str]:
        return [cells[i] for i, name in enumerate(names) if re.match(pattern, name, re.IGNORECASE)]

    if names:
        lag, data = (
            np.array(
                found[0].split(",")
                if len(found) == 1
                else [cell.replace(",", ".") for cell in found if cell],
                float,
            )
            for found in (under("correlation delay times"), under("correlation data"))
        )
    else:
        arrays = [array for array in map(_array, cells) if array is not None]
        lag = next(array for array in arrays if (np.diff(array) > 0).all())
        data = next(array for array in arrays if array is not lag and array.size == lag.size)
    if lag.size != data.size or not np.isfinite(np.r_[lag, data]).all():
        raise ValueError("the arrays disagree")
    measured = np.flatnonzero(data)[-1] + 1  # lags longer than the run are padded with zeros
    optics = {
        key: float(found[0].replace(",", "."))
        for key, pattern in ZETASIZER_OPTICS.items()
        if any(found := under(pattern))
    }
    if "temperature" in optics:
        optics["temperature"] += 273.15
    sample = under("sample name") or [
        cell for cell in cells[:2] if re.search("[a-z]", cell, re.IGNORECASE) and len(cell) < 80
    ]
    return Curve(
        " ".join([f"record {number}", *sample[:1]]), lag[:measured], data[:measured], "µs", settings=optics
    )


def _picoquant(request: Request, block: Block, widths: list[float]) -> tuple[Measurement, list[float]]:
    """Return each column that holds counts, and its channels' width."""
    if len(widths) not in (1, len(block.positions)):
        raise ValueError(
            f"there are {len(widths)} channel widths for {len(block.positions)} columns of counts"
        )
    asked = list(map(block.find, request.columns)) if request.columns else range(len(block.positions))
    live, notes = [k for k in asked if np.nansum(block.values[:, k])], list[str]()
    if not live:
        raise ValueError("every column of counts is empty")
    notes += [f"passed over {len(asked) - len(live)} columns without counts"] * (len(live) < len(asked))
    names = [f"curve {k + 1}" if len(live) > 1 else request.name for k in live]
    curves = [
        without_gaps(Curve(name, None, block.values[:, k]), notes)
        for name, k in zip(names, live, strict=True)
    ]
    row = request.find("#channels per curve", within=60)
    size = "" if row is None else request.lines[row + 1].strip(' \t",;')
    stated = int(size) * len(live) if size.isdecimal() else None
    found = checked_count(Measurement("", tuple(curves), notes=(*notes, *block.notes)), stated)
    return found, [widths[k % len(widths)] for k in live]


def histogram(request: Request) -> Measurement | None:
    """Counts by channel, under Horiba's "Time calibration" or PicoQuant's "ns/channel" line, which has a width for each column."""
    row, match = next(
        ((row, m) for row, line in enumerate(request.lines[:60]) if (m := CALIBRATION.search(line))),
        (0, None),
    )
    if match is None:
        return None
    stated = (
        [match[1]] if match[1] else re.split(r"[\s;]+", "".join(request.lines[row + 1 : row + 2]).strip())
    )
    try:
        widths = [float(cell.replace(",", ".")) for cell in stated]
    except ValueError:
        raise ValueError(f"the channel width {' '.join(stated)!r} is not a number") from None
    block = request.block(row + (1 if match[1] else 2))
    if match[1]:
        found = curves_of(block, request.name, "lifetime", request.columns or list(map(str, block.positions)))
        widths *= len(found.curves)
    else:
        found, widths = _picoquant(request, block, widths)
    curves = [
        replace(c, axis=width * (np.arange(c.data.size) if c.axis is None else c.axis))
        for c, width in zip(found.curves, widths, strict=True)
    ]
    header, unit = settings_in(request.lines[: row + 1]), unit_of(match[2] or match[3])
    rate = next(filter(None, map(REPETITION.search, request.lines[:60])), None)
    if rate and (
        hertz := float(rate[2].replace(",", ".")) * RATES.get((rate[1] or rate[3] or "").lower(), 0)
    ):
        curves = [replace(curve, settings={"period": 1 / hertz / SECONDS[unit]}) for curve in curves]
    return labelled(
        replace(found, curves=tuple(curves)),
        "photon-count histogram",
        "lifetime",
        header,
        unit,
    )
