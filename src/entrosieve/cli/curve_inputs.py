"""From files and options to kernels and curves."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..compute.arrays import Array, positive
from ..compute.progress import with_progress
from ..files.read import read, read_labelled_matrix
from ..files.records import Curve, Measurement
from ..kernels.base import Kernel
from ..kernels.joint import jointly
from ..kernels.plain import matrix
from ..kernels.registry import EXPERIMENTS, Setup
from ..kernels.units import SECONDS, unit_of
from ..reports.curves import Cutoffs, Fitted, curves_report
from ..reports.report import Report
from .delivery import explain
from .options import CurveOptions, Spelling


def _response(path: Path, decay: Curve, options: CurveOptions) -> Array:
    """Return the instrument's response in the decay's channels."""
    curves = read_curves(path, replace(options, columns=None), None).curves
    named = (
        curves
        if len(curves) == 1
        else [c for c in curves if re.search("irf|response|prompt|lamp", c.name, re.IGNORECASE)]
    )
    if len(named) != 1:
        raise ValueError(f"{path} has {len(curves)} curves: call the response's column IRF")
    (found,) = named
    if found.axis is None or decay.axis is None or bool(found.unit) != bool(decay.unit):
        return found.data
    axis, order = found.axis * SECONDS.get(found.unit, 1) / SECONDS.get(decay.unit, 1), np.argsort(found.axis)
    return np.interp(decay.axis, axis[order], found.data[order], 0, 0).round(9)


def kernel_name(options: CurveOptions, stated: str | None = None) -> str:
    """Return the experiment's name, or "matrix"."""
    if options.kernel is None:
        if stated is None:
            raise ValueError(
                f"the file does not say which experiment it is: add --kernel with one of {', '.join(EXPERIMENTS)}, or a matrix file"
            )
        return stated
    name = options.kernel.lower().replace("_", "-")
    if name not in EXPERIMENTS and not Path(options.kernel).is_file():
        raise ValueError(f"--kernel {options.kernel} is neither a file nor one of {', '.join(EXPERIMENTS)}")
    return name if name in EXPERIMENTS else "matrix"


def read_curves(path: Path, options: CurveOptions, spelling: Spelling | None) -> Measurement:
    experiment = options.kernel and kernel_name(options)
    columns = [name.strip() for name in options.columns.split(",")] if options.columns else None
    return cast(
        Measurement,
        read(
            path,
            kind="curves",
            kernel=experiment,
            columns=columns,
            curves=options.curves,
            detector=options.detector,
            **vars(spelling or Spelling()),
        ),
    )


def _matrix_for(curve: Curve, options: CurveOptions) -> Kernel:
    """Read a matrix, whose header gives the columns' positions or names."""
    if options.bins:
        raise ValueError("--bins does not apply to a matrix, which has a bin for each column")
    values, grid = read_labelled_matrix(Path(options.kernel or ""))
    if len(values) == curve.data.size + 1:
        values, grid = values[1:], values[0]
    if options.grid:
        grid = np.linspace(*options.grid, values.shape[-1])
    axis = curve.axis if curve.axis is not None and curve.axis.size == len(values) else None
    return matrix(values, axis, grid, window=options.window)


def kernel_for(name: str, curve: Curve, options: CurveOptions, notes: list[str]) -> Kernel:
    """Build the kernel of one curve. Options override what the file says."""
    if name == "matrix":
        return _matrix_for(curve, options)
    unit = unit_of(options.unit or curve.unit)
    if curve.unit in SECONDS and unit != curve.unit:
        notes.append(
            f"The file's times are said to be in {curve.unit}; --unit took the same numbers as {unit}."
        )
    axes = [a for a in (curve.axis, curve.second_axis) if a is not None]
    if options.channel and unit in SECONDS and not options.unit:
        raise ValueError(f"the axis is in {unit} already: leave out --channel")
    grid: Any = options.bins
    if options.grid:
        ends = tuple(positive(end, "--grid") for end in options.grid)
        grid = np.geomspace(ends[0], ends[1], options.bins) if options.bins else ends
    given = {option: value for option, value in vars(options).items() if value is not None}
    if options.response:
        given["response"] = _response(options.response, curve, options)
    return EXPERIMENTS[name].kernel_for(
        Setup(axes, curve.data.size, unit, curve.settings, given, grid, notes)
    )


def _converted(curve: Curve, unit: str, experiment: str) -> Curve:
    """Return a curve with its times in another unit. A map of diffusion has b-values for its first axis."""
    if curve.unit not in SECONDS or curve.axis is None:
        return curve
    factor = SECONDS[curve.unit] / SECONDS[unit]
    is_diffusion = experiment == "d-t2" or "b_unit" in curve.settings
    return replace(
        curve,
        axis=curve.axis * (1 if is_diffusion else factor),
        second_axis=None if curve.second_axis is None else curve.second_axis * factor,
        unit=unit,
        settings={key: value * factor if key == "period" else value for key, value in curve.settings.items()},
    )


def _in_one_unit(
    work: list[tuple[Path, Measurement, Curve]], options: CurveOptions, notes: list[str]
) -> list[tuple[Path, Measurement, Curve]]:
    """Bring times in several units to the first, or to that of --unit, which also serves any curve without one."""
    units = list(dict.fromkeys(curve.unit for *_, curve in work if curve.unit in SECONDS))
    bare = [path for path, _, curve in work if not curve.unit and curve.axis is not None]
    if units and bare and not (options.unit or options.channel):
        raise ValueError(
            f"{bare[0]} gives no unit, while others are in {units[0]}: say which it has with --unit"
        )
    # With --channel the axis counts channels, whatever the file calls them.
    if not units or options.channel or (unit := unit_of(options.unit or units[0])) not in SECONDS:
        return work

    if others := [other for other in units if other != unit]:
        notes.append(f"Times in {' and '.join(others)} were converted to {unit}.")
    return [
        (path, found, _converted(curve, unit, kernel_name(options, found.experiment or "")))
        for path, found, curve in work
    ]


def _joint_fit(
    work: list[tuple[Path, Measurement, Curve]],
    options: CurveOptions,
    job: Callable[..., Any],
    cutoffs: Cutoffs,
    notes: list[str],
) -> Fitted:
    kernels = (
        kernel_for(kernel_name(options, found.experiment), curve, options, notes) for _, found, curve in work
    )
    data = np.concatenate([curve.data for *_, curve in work])
    return Fitted(
        f"{len(work)} runs together", job(jointly(*kernels), data, options.sigma, options.total), cutoffs
    ).checked()


def fit_files(
    files: Sequence[Path],
    options: CurveOptions,
    spelling: Spelling | None,
    job: Callable[..., Any],
    cutoffs: Cutoffs,
) -> Report:
    """Fit every curve of every file. What fails is reported, and the rest go on."""
    if not files:
        raise ValueError("name at least one file")
    if options.kernel:
        kernel_name(options)
    calibration = None if options.calibration is None else positive(options.calibration, "--calibration")
    work, fits, sources, failures, notes = [], [], [], [], list[str]()
    for path in files:
        try:
            found = read_curves(path, options, spelling)
            work += [(path, found, curve) for curve in found.curves]
            sources.append(f"Read {path.name} as {found}")
        except (OSError, ValueError) as error:
            failures.append(explain(error))
    work = _in_one_unit(work, options, notes)
    if options.joint:
        if failures:
            raise ValueError("\n".join(failures[:10]))
        return curves_report(
            [_joint_fit(work, options, job, cutoffs, notes)], sources + list(dict.fromkeys(notes)), [], "dls"
        )
    names = []
    for path, found, curve in with_progress(work, len(work), "Fitting"):
        stem = path.stem if sum(other.stem == path.stem for other in files) == 1 else str(path)
        title = stem if len(found.curves) == 1 else f"{stem} {curve.name}" if len(files) > 1 else curve.name
        try:
            name = kernel_name(options, found.experiment)
            sigma = curve.sigma if options.sigma is None else options.sigma
            fits.append(
                Fitted(
                    title,
                    job(kernel_for(name, curve, options, notes), curve.data, sigma, options.total),
                    cutoffs,
                    calibration or curve.settings.get("calibration"),
                ).checked()
            )
            names.append(name)
        except ValueError as error:
            failures.append(
                f"{path}: {error}"
                if options.kernel is None or len(found.curves) == 1
                else f"{path}, {curve.name}: {error}"
            )
    failures = list(dict.fromkeys(failures))
    if not fits:
        raise ValueError("\n".join(failures[:10]))
    return curves_report(
        fits, sources + list(dict.fromkeys(notes)), failures, " and ".join(dict.fromkeys(names))
    )
