"""``entrosieve invert``."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

from .delivery import reporting
from .options import CurveOptions, Output, Spelling, StackOptions

BASELINES: dict[str, bool | Literal["auto"]] = {"auto": "auto", "yes": True, "no": False}


@reporting()
def invert(
    *files: Path,
    baseline: Literal["auto", "yes", "no"] = "auto",
    cutoff: list[float] | None = None,
    cutoff_axis: str | None = None,
    curve: CurveOptions | None = None,
    stack: StackOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Recover the distribution behind a curve, with its peaks and their uncertainty.

    Example: entrosieve invert echoes.csv --kernel t2 --out results

    Example: entrosieve invert image.npy --kernel t2 --spacing 10 --cutoff 40 --out results

    Example: entrosieve invert decay.txt --response irf.txt

    Parameters
    ----------
    files
        One or more files of curves, or one stack.
    baseline
        Fit a constant offset. By default, only where the data call for it.
    cutoff
        Report the shares of the mass on each side of this position. May be repeated.
    cutoff_axis
        For a map, the side that the cut-offs are on: T1, D or, by default, T2.
    """
    from ..inverse.invert.method import invert
    from ..reports.curves import Cutoffs
    from .stack_inputs import fit_inputs

    job = partial(invert, baseline=BASELINES[baseline])
    return fit_inputs(files, job, Cutoffs(tuple(sorted(cutoff or ())), cutoff_axis), curve, stack, spelling)
