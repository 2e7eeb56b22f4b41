"""``entrosieve invert``."""

from functools import partial
from pathlib import Path
from typing import Literal

from .delivery import deliver
from .options import CurveOptions, Output, Spelling

BASELINES: dict[str, bool | Literal["auto"]] = {"auto": "auto", "yes": True, "no": False}


def invert(
    *files: Path,
    baseline: Literal["auto", "yes", "no"] = "auto",
    cutoff: list[float] | None = None,
    curve: CurveOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> int:
    """Recover the distribution behind a curve, with its peaks and their uncertainty.

    Example: entrosieve invert echoes.csv --kernel t2 --out results

    Example: entrosieve invert decay.txt --response irf.txt

    Parameters
    ----------
    files
        One or more files of curves.
    baseline
        Fit a constant offset. By default, only where the data call for it.
    cutoff
        Report the shares of the mass on each side of this position. May be repeated.
    """
    from ..inverse.invert import invert
    from .curve_inputs import fit_files

    job = partial(invert, baseline=BASELINES[baseline])
    return deliver(fit_files(files, curve or CurveOptions(), spelling, job, cutoff or ()), output)
