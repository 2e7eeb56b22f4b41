"""``entrosieve select``."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

from .delivery import reporting
from .invert import BASELINES
from .options import CurveOptions, Output, Spelling, StackOptions


@reporting()
def select(
    *files: Path,
    q: float = 0.5,
    size: int | None = None,
    tolerance: float | None = None,
    signed: bool = False,
    baseline: Literal["auto", "yes", "no"] = "no",
    curve: CurveOptions | None = None,
    stack: StackOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Find the few measurements of a curve that matter.

    Example: entrosieve select echoes.csv --kernel t2

    Example: entrosieve select data.csv --kernel matrix.csv --sigma 0.01 --json

    Parameters
    ----------
    files
        One or more files of curves, or one stack.
    q
        The entropic index in (0, 1]: 0.5 by default, and 1 is Shannon's.
    size
        Select this many.
    tolerance
        Stop at this norm of the residual.
    signed
        Allow a negative distribution, as the paper does.
    baseline
        Fit a constant offset. By default, no.
    """
    from ..inverse.select.method import select
    from ..reports.curves import Cutoffs
    from .stack_inputs import fit_inputs

    job = partial(select, q=q, signed=signed, size=size, tolerance=tolerance, baseline=BASELINES[baseline])
    return fit_inputs(files, job, Cutoffs(), curve, stack, spelling)
