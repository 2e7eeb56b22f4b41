"""``invert``: the best estimate of the distribution behind a curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array
from ...compute.progress import waiting
from ...kernels.base import Kernel
from ...noise.base import Noise
from ..fitting import fit_curves
from ..problem.curves import Problem
from ..problem.posing import Baseline, Posing
from ..problem.survey import has_signal
from ..solution import require_noise, solution_fields
from ..stacks.job import Maps
from ..stacks.storage import Destination
from .entropic import Entropic
from .family import Family
from .gaussians import Gaussians
from .judging import JUDGES, judge
from .lines import Lines
from .posterior import posterior
from .readings import Reading, better_of, read, rival_of
from .result import Inversion, Workings
from .scaled import in_noise_units
from .sharpening import sharpened
from .smooth import Smooth
from .steps import Steps


def default_families() -> list[Family]:
    return [Lines(), Steps(), Gaussians(), Smooth(), Entropic(0.5), Entropic(1)]


class Answer(NamedTuple):
    masses: Array
    first: Reading
    rival: Reading | None


@dataclass(frozen=True)
class Inverting:
    families: Sequence[Family]
    seed: int
    takes_shortcuts: bool = True
    selects = False

    def solve(self, problem: Problem) -> Answer:
        """Return the masses of each curve's likelier reading, and leave its survey in the problem."""
        first = read(problem, problem.surveys, self.families)
        if problem.is_an_account and not problem.kernel.allows(
            problem.first_estimate(first.average.masses).parameters
        ):
            judges = [family for family in self.families if isinstance(family, JUDGES)]
            first = read(problem, problem.surveys, judges) if judges else first
        rival = rival_of(problem, first)
        surveys, masses = better_of(first, rival)
        problem.surveys = surveys
        for k in np.flatnonzero(masses.max(axis=1) > 0).tolist() if len(problem.kernel.grids) > 1 else ():
            least = surveys.least[k] / (surveys.noise[k] * surveys.model_error[k]) ** 2
            masses[k] = sharpened(*in_noise_units(first.average.curves, k), masses[k], least)
        # The masses have exactly a given total or, without one, are zero where there is no signal.
        if problem.model.total is None:
            gain = problem.null_misfit() - surveys.outside - surveys.least
            factor = has_signal(gain, surveys.noise, surveys.freedom, problem.kernel.least_signal)
            factor |= problem.model.has_signal
        else:
            factor = problem.curves.totals / masses.sum(axis=1)
        return Answer(masses * factor[:, None], first, rival)

    def result(self, posing: Posing, problem: Problem, answer: Answer) -> Inversion:
        require_noise(problem)
        readings = [answer.first] if answer.rival is None else [answer.first, answer.rival]
        sharpened = answer.masses if len(problem.kernel.grids) > 1 and answer.masses.any() else None
        workings = Workings(
            posing, problem, partial(posterior, problem, readings, sharpened, self.seed), answer.first
        )
        return Inversion(
            **solution_fields(problem, problem.first_estimate(answer.masses)),
            has_signal=bool(answer.masses.any()),
            workings=workings,
        )

    def blank_maps(self, posing: Posing, count: int) -> Maps:
        return {}

    def maps(self, answer: Answer) -> Maps:
        return {}


@waiting("Inverting")
def invert(
    kernel: Kernel | ArrayLike,
    data: ArrayLike,
    sigma: ArrayLike | Noise | None = None,
    total: float | None = None,
    baseline: Baseline = "auto",
    *,
    rng: int | np.random.Generator = 0,
    families: Sequence[Family] | None = None,
    pool: bool = False,
    cutoffs: Sequence[float] = (),
    distributions: bool = True,
    mask: ArrayLike | None = None,
    n_jobs: int | None = None,
    out: Destination = None,
) -> Any:
    """Estimate the distribution in ``data = kernel @ distribution + noise``, with its uncertainty.

    Nothing needs tuning. Lines, steps, sums of peaks, smooth shapes and distributions of maximum entropy are
    each fitted to the data, and weighed by their Bayesian evidence. Neighbouring bins are taken to be
    neighbours on an axis, unless they have names.

    Parameters
    ----------
    kernel
        An (M, N) matrix or data frame, or a kernel from ``entrosieve.kernels``.
    data
        The M measurements; or many curves, (..., M), in an array, memory map, Zarr or Dask array, which
        gives a ``Batch``.
    sigma
        The noise: its standard deviation (one number or M), its (M, M) covariance, or a model from
        ``entrosieve.noise``. By default the kernel's own model, whose level is estimated. Many curves may have one
        number each, or one for each value of ``data``.
    total
        The distribution's mass. Fitted when None.
    baseline
        Fit a constant offset: always, never, or with "auto" where that is the likelier reading. The intervals
        then span both readings, unless the data tell them apart.
    rng
        The seed of the draws behind the intervals. The estimate uses none.
    families
        The families of distributions to average, in place of those above.
    pool
        For many curves: learn their prior, their noise and their instrument from the stack itself, and let each
        borrow from the neighbours that are like it. A curve unlike the rest keeps its own answer.
    cutoffs
        For many curves: map the shares between these positions as ``share_1``, ``share_2`` and so on. A
        two-dimensional distribution is always cut along its last side; for the other, use the result's
        ``share(low, high, axis=0)``.
    distributions
        For many curves: whether to keep each curve's distribution, which is most of the memory.
    mask, n_jobs, out
        For many curves: which to fit, the threads (all cores by default), and a new folder for the maps,
        which is a Zarr store if its name ends in ".zarr" and holds ``.npy`` files otherwise.

    Examples
    --------
    >>> from entrosieve import kernels
    >>> time = np.arange(1, 1001) * 0.5
    >>> echoes = np.random.default_rng(0).normal(3 * np.exp(-time / 8) + np.exp(-time / 120), 0.005)
    >>> invert(kernels.t2(time), echoes).peaks().area.round(1).tolist()
    [3.0, 1.0]
    """
    seed = int(rng.integers(2**62)) if isinstance(rng, np.random.Generator) else rng
    method = Inverting(list(families or default_families()), seed, not families)
    options = {"total": total, "baseline": baseline, "sharp": True, "judge": judge}
    return fit_curves(
        method,
        kernel,
        data,
        sigma,
        options,
        mask,
        n_jobs,
        out,
        copy=True,
        pool=pool,
        cutoffs=cutoffs,
        distributions=distributions,
    )
