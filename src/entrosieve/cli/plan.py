"""``entrosieve plan``."""

from pathlib import Path
from typing import Any

from .delivery import reporting
from .options import CurveOptions, Output, Spelling

CANDIDATES = 500


@reporting()
def plan(
    pilot: Path | None = None,
    /,
    *,
    size: int = 8,
    range: tuple[float, float] | None = None,
    curve: CurveOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Choose where to measure next time.

    Example: entrosieve plan --kernel t1 --range 1 5000 --size 8

    Example: entrosieve plan echoes.csv --kernel t2 --size 12

    Parameters
    ----------
    pilot
        An earlier measurement. Its axis gives the candidates, and its fit what to expect.
    size
        How many points: 8 by default.
    range
        Without a pilot, the first and last value that the axis may take.
    """
    import numpy as np

    from ..files.records import Curve
    from ..inverse.invert.method import invert
    from ..inverse.planning.plan import plan
    from ..reports.curves import plan_report
    from .curve_inputs import kernel_for, kernel_name, read_curves

    options, sources, fit = curve or CurveOptions(), [], None
    if pilot is not None and range is None:
        found = read_curves(pilot, options, spelling)
        name, first = kernel_name(options, found.experiment), found.curves[0]
        sources.append(f"Read {pilot.name} as {found}")
        kernel = kernel_for(name, first, options, sources)
        fit = invert(kernel, first.data, options.sigma, options.total)
    elif (
        pilot is not None
        or options.kernel is None
        or ((name := kernel_name(options)) != "matrix" and range is None)
    ):
        raise ValueError(
            "give a pilot file, or --kernel with --range FIRST LAST, or --kernel with a matrix file"
        )
    else:
        low, high = range or (1, 2)
        if not 0 <= low < high:
            raise ValueError(f"--range must rise from 0 or above, not run from {low:g} to {high:g}")
        axis = np.geomspace(low or high / 1000, high, CANDIDATES)
        axis = axis if low else np.r_[0, axis]
        kernel = kernel_for(name, Curve("", axis, axis), options, sources)
    return plan_report(plan(kernel, size, fit, options.sigma, options.total), sources, name, fit is not None)
