"""Oxford GeoSpec, Bruker minispec and Magritek Spinsolve, and maps in plain text."""

import re
from dataclasses import replace

import numpy as np

from ...compute.arrays import Array
from ...compute.damage import decoding
from ...compute.extras import require
from ...kernels.nmr import PROTON
from ...kernels.registry import is_map
from ..curves.block import Block
from ..curves.measurement import checked_count, curves_of, labelled
from ..records import Curve, Measurement
from ..request import Request, number_in, settings_in
from ..text.decoding import read_lines, suffix

GEOSPEC_TESTS = {3.0: "t2", 7.0: "t1", 105.0: "diffusion", 106.0: "t1-t2", 108.0: "d-t2"}
SPINSOLVE_TESTS = {"t2": "t2", "cpmg": "t2", "t2bulk": "t2", "t1": "t1", "t1ir": "t1", "t1sat": "t1"}
SPINSOLVE_TESTS |= {
    "pgse": "diffusion",
    "pgste": "diffusion",
    "t1irt2": "t1-t2",
    "t1satt2": "t1-t2",
    "dt2": "d-t2",
}


def geospec(request: Request) -> Measurement | None:
    """Sections of settings, then X, Y, Real and Imaginary. X is in ms, and in a map it runs over the echoes."""
    if request.find(r"\[GITData\]", within=20) is None:
        return None
    start = request.find(r"\[Data\]")
    if start is None:
        raise ValueError("this GeoSpec file has no [Data] section: is it cut short?")
    header, block = settings_in(request.lines[:start]), request.block(start + 1)
    experiment = GEOSPEC_TESTS.get(number_in(header, "TestType") or 0)
    if block.values.shape[1] < 3:
        raise ValueError("the [Data] section needs a time, a real and an imaginary column")
    if is_map(experiment):
        found = Measurement("", (_long_map(block.values[:, [1, 0, -2, -1]], request.name),))
    else:
        first, *_, real, imaginary = block.positions
        found = curves_of(
            block, request.name, experiment, request.columns or [str(first), f"{real}+{imaginary}"]
        )
    found = checked_count(found, number_in(header, "NumOfEchoes") if experiment == "t2" else None)
    if (factor := number_in(header, "Calibration$")) and factor != 1:
        found = replace(
            found, curves=tuple(replace(c, settings={"calibration": factor}) for c in found.curves)
        )
    return labelled(found, "Oxford GeoSpec", experiment, header, "" if experiment == "diffusion" else "ms")


def minispec(request: Request) -> Measurement | None:
    """A point's number, its time in ms and its amplitude. The file does not say which experiment it is."""
    if suffix(request.path) != ".dps":
        return None
    block = request.block()
    if len(block.positions) < 2:
        raise ValueError("this minispec file has no column of times beside its amplitudes: is it cut short?")
    columns = request.columns or [
        str(position) for position in block.positions[len(block.positions) > 2 :][:2]
    ]
    found = curves_of(block, request.name, request.experiment, columns)
    return labelled(found, "Bruker minispec", None, {}, "" if request.experiment == "diffusion" else "ms")


def spinsolve(request: Request) -> Measurement | None:
    """Text beside an ``acqu.par``. A map has a row of interleaved real and imaginary echoes for each step."""
    beside = request.path.with_name("acqu.par")
    if not beside.is_file():
        return None
    header = settings_in(read_lines(beside))
    sequence = str(header.get("experiment", "")).lower()
    experiment = SPINSOLVE_TESTS.get(sequence)
    own = request.name.lower().startswith(("data", sequence or "data"))
    if not is_map(experiment):
        if not own or experiment is None:  # other files may share the folder
            return None
        return labelled(
            curves_of(request.block(), request.name, experiment, request.columns),
            "Magritek Spinsolve",
            experiment,
            header,
        )

    def setting(name: str) -> float:
        if (value := number_in(header, f"{name}$")) is None:
            raise ValueError(f"acqu.par has no {name}")
        return value

    steps, echoes = int(setting("tauSteps" if experiment == "t1-t2" else "nrSteps")), int(setting("nrEchoes"))
    if not own and max(map(len, request.lines)) < 4 * echoes:
        return None
    values = request.block().values
    if values.shape != (steps, 2 * echoes) or np.isnan(values).any():
        if not own:
            return None
        raise ValueError(
            f"acqu.par promises {steps} full rows of {echoes} complex echoes, and the file has others: is it cut short?"
        )
    if experiment == "t1-t2":
        axis = (np.geomspace if header.get("logspace") == "yes" else np.linspace)(
            setting("minTau"), setting("maxTau"), steps
        )
    else:
        if not str(header.get("nucleus", "1H")).startswith("1H"):
            raise ValueError(
                "b-values are known for protons only: build the kernel with entrosieve.kernels.d_t2"
            )
        gradient = np.linspace(1e-3, setting("gradMax") / 1e3, steps)
        pulse = (setting("lDelta") + setting("gradRamp")) / 1e3
        axis = (PROTON * gradient * pulse) ** 2 * (setting("bDelta") / 1e3 - pulse / 3)
    times = np.arange(1, echoes + 1) * setting("echoTime") / 1000
    curve = Curve(request.name, axis, values[:, ::2] + 1j * values[:, 1::2], "ms", second_axis=times)
    if experiment == "d-t2":
        curve = replace(curve, settings={"b_unit": "s/m²"})
    return Measurement("Magritek Spinsolve", (curve,), experiment, header)


def spinsolve_binary(request: Request) -> Measurement | None:
    """The ``data.1d`` of an echo train: its times, and then its complex echoes."""
    path = request.path
    if suffix(path) != ".1d":
        return None
    if not (beside := path.with_name("acqu.par")).is_file():
        raise ValueError("a Spinsolve file needs its acqu.par beside it")
    header = settings_in(read_lines(beside))
    if not (spacing := number_in(header, "echoTime$")) or not re.search(
        "(?i)t2bulk|cpmg", str(header.get("experiment"))
    ):
        raise ValueError(
            f"this is a Spinsolve {header.get('experiment')} file, whose data.1d is not an echo train: export the integrals as text"
        )
    reader = require("nmrglue.fileio.spinsolve", "nmr")
    with decoding("Spinsolve"):
        found, echoes = reader.read(str(path.parent), path.name)
    times = np.array(found["spectrum"]["xaxis"], float)
    # The times come first, so in a file that is cut short nothing is in its place.
    if not 2 < times.size == echoes.size == found["spectrum"]["xDim"] or not np.isfinite(echoes).all():
        raise ValueError(
            f"its header states {found['spectrum']['xDim']:,} complex echoes, and it has others: is it cut short?"
        )
    times *= 1000.0 ** np.round(
        np.log10(spacing / 1000 / np.median(np.diff(times))) / 3
    )  # to ms, as echoTime is in µs
    curve = Curve(path.resolve().parent.name, times, echoes.astype(complex), "ms")
    return checked_count(
        Measurement("Magritek Spinsolve", (curve,), "t2", header), number_in(header, "nrEchoes$")
    )


def _long_map(rows: Array, name: str) -> Curve:
    """Return a map from rows of step, echo time, real and perhaps imaginary part."""
    (steps, i), (echoes, j) = (np.unique(rows[:, k], return_inverse=True) for k in (0, 1))
    if (
        np.isnan(rows).any()
        or not np.unique(i * echoes.size + j).size == len(rows) == steps.size * echoes.size
    ):
        raise ValueError("a map needs each echo time once at every step: is the file cut short?")
    data = np.empty((steps.size, echoes.size), complex if rows.shape[1] > 3 else float)
    data[i, j] = rows[:, 2] + 1j * rows[:, 3] if rows.shape[1] > 3 else rows[:, 2]
    return Curve(name, steps, data, second_axis=echoes)


def plain_map(block: Block, name: str) -> Measurement:
    """Read a map in long form, or as a matrix with the echo times on top and the steps down the side."""
    values = block.values
    if values.shape[1] in (3, 4):
        swapped = np.unique(values[:, 0]).size > np.unique(values[:, 1]).size
        curve = _long_map(values[:, [1, 0, *range(2, values.shape[1])]] if swapped else values, name)
    else:
        try:
            top = (
                np.array([title.replace(",", ".") for title in block.names[1:]], float)
                if any(block.names)
                else values[0, 1:]
            )
        except ValueError:
            top = np.zeros(2)
        rows = values if any(block.names) else values[1:]
        if top.size < 2 or not (np.diff(top) > 0).all() or np.isnan(rows).any():
            raise ValueError(
                "a map needs its axes: put acqu.par beside a Spinsolve file, or the echo times in the first row and "
                "the recovery times or b-values in the first column"
            )
        curve = Curve(name, rows[:, 0], rows[:, 1:], second_axis=top)
    return Measurement("delimited text", (curve,), notes=tuple(block.notes))
