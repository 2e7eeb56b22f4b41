"""``entrosieve invert``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from .delivery import reporting
from .options import CurveOptions, Output, Spelling, StackOptions

BASELINES: dict[str, bool | Literal["auto"]] = {"auto": "auto", "yes": True, "no": False}


@reporting()
def invert(
    *files: Path,
    baseline: Literal["auto", "yes", "no"] = "auto",
    cutoff: list[float] | None = None,
    cutoff_axis: str | None = None,
    pool: Annotated[bool, Parameter(negative="")] = False,
    curve: CurveOptions | None = None,
    stack: StackOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Recover the distribution behind a curve, with its peaks and their uncertainty.

    Example: entrosieve invert echoes.csv --kernel t2 --out results

    Example: entrosieve invert echoes.nii.gz --kernel spin-echo --spacing 7 --mask brain.nii.gz --cutoff 25 --pool --out maps

    Example: entrosieve invert cells.ptu --pool --out maps

    Example: entrosieve invert decay.txt --response irf.txt

    Parameters
    ----------
    files
        One or more files of curves, one stack or image, or a NIfTI file for each echo.
    baseline
        Fit a constant offset. By default, only where the data call for it.
    cutoff
        Report the shares of the mass on each side of this position. May be repeated.
    cutoff_axis
        For a map, the side that the cut-offs are on: T1, D or, by default, T2.
    pool
        For a stack or an image: learn the prior from it, and let each curve borrow from neighbours that are like it.
    """
    from ..inverse.invert.method import invert
    from ..reports.curves import Cutoffs
    from .stack_inputs import fit_inputs

    job = partial(invert, baseline=BASELINES[baseline])
    return fit_inputs(
        files, job, Cutoffs(tuple(sorted(set(cutoff or ()))), cutoff_axis), curve, stack, spelling, pool=pool
    )
