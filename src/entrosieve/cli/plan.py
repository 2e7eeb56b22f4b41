"""``entrosieve plan``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from .delivery import reporting
from .options import CurveOptions, Output, Spelling

CANDIDATES = 500
SIZE = 8


@reporting()
def plan(
    pilot: Path | None = None,
    /,
    *,
    size: int | None = None,
    range: tuple[float, float] | None = None,
    aim: Annotated[list[str] | None, Parameter(negative="")] = None,
    cutoff: Annotated[list[float] | None, Parameter(negative="")] = None,
    cost: tuple[float, float] | None = None,
    budget: float | None = None,
    repeats: Annotated[bool | None, Parameter(negative="--no-repeats")] = None,
    baseline: Annotated[bool | None, Parameter(negative="--no-baseline")] = None,
    curve: CurveOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Choose where to measure next time, and how often.

    Example: entrosieve plan --kernel t1 --range 1 5000 --size 8

    Example: entrosieve plan echoes.csv --kernel t2 --size 12 --cutoff 33

    Example: entrosieve plan --kernel t1 --range 1 5000 --aim log_mean --cost 3000 1 --budget 300000

    Parameters
    ----------
    pilot
        An earlier measurement. Its axis gives the candidates, and its fit what to expect.
    size
        The most distinct points: 8, unless there is a budget.
    range
        The first and last value that the axis may take, in place of a pilot's own.
    aim
        What to know best: total, log_mean, mean or another of invert's figures. May be repeated. By default the whole distribution.
    cutoff
        Aim at the share of the mass below this position. May be repeated.
    cost
        The time of one measurement: a fixed part, and a part for each unit of the axis. By default 1 0.
    budget
        The time in all. By default that of --size log-spaced points.
    repeats
        Let a point be measured more than once. By default, with an aim or a budget.
    baseline
        An unknown offset will be fitted. By default, if the pilot has one.
    """
    import numpy as np

    from ..files.records import Curve
    from ..inverse.invert.method import invert
    from ..inverse.planning.plan import plan
    from ..reports.curves import plan_report
    from .curve_inputs import kernel_for, kernel_name, read_curves

    options, sources, fit = curve or CurveOptions(), [], None
    if pilot is not None:
        found = read_curves(pilot, options, spelling)
        name, measured = kernel_name(options, found.experiment), found.curves[0]
        sources.append(f"Read {pilot.name} as {found}")
        kernel = kernel_for(name, measured, options, sources)
        fit = invert(kernel, measured.data, options.sigma, options.total)
        if range is not None:
            if name == "matrix" or len(kernel.axes) > 1:
                raise ValueError("the candidates of a matrix or a map are its own rows: leave out --range")
            options = replace(options, grid=(fit.grid[0], fit.grid[-1]), bins=fit.grid.size, window=None)
    elif options.kernel is None or ((name := kernel_name(options)) != "matrix" and range is None):
        raise ValueError(
            "give a pilot file, or --kernel with --range FIRST LAST, or --kernel with a matrix file"
        )
    else:
        measured = Curve("", np.empty(0), np.empty(0))
    if pilot is None or range is not None:
        low, high = range or (1, 2)
        if not 0 <= low < high:
            raise ValueError(f"--range must rise from 0 or above, not run from {low:g} to {high:g}")
        axis = np.geomspace(low or high / 1000, high, CANDIDATES)
        axis = axis if low else np.r_[0, axis]
        kernel = kernel_for(name, replace(measured, axis=axis, data=axis), options, sources)
    aims = [one.replace("-", "_") for names in aim or () for one in names.split(",")]
    chosen = plan(
        kernel,
        SIZE if size is None and budget is None else size,
        fit,
        options.sigma,
        options.total,
        aim=[*aims, *((None, end) for end in cutoff or ())] or None,
        cost=cost and (lambda first, *_: cost[0] + cost[1] * first),
        budget=budget,
        repeats=repeats,
        baseline=baseline,
    )
    return plan_report(chosen, sources, name, fit is not None)
