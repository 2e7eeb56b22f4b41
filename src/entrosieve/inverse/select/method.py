"""``select``: the few measurements that matter, and the distribution that they imply."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array
from ...compute.progress import waiting
from ...entropy.family import SIGNED, power_of
from ...kernels.base import Kernel
from ...noise.base import Noise
from ..fitting import fit_curves
from ..invert.judging import judge
from ..problem.curves import Problem
from ..problem.posing import PRECISION, Baseline, Posing
from ..solution import require_noise, solution_fields
from ..stacks.job import Maps
from ..stacks.storage import Destination
from .candidates import Candidates, candidates_of
from .path import Paths, trace
from .result import STOPS, Selection
from .stop import DEPENDENT, NOISE, Rule, stopping_rule, within

FINEST = 1e-14  # the compression for a stop that the user sets, which may lie far below any noise


@dataclass(frozen=True)
class Selecting:
    q: float
    signed: bool
    size: int | None
    tolerance: float | None
    indices: ArrayLike | None

    def _rule(self, kernel: Kernel) -> Rule:
        return stopping_rule(kernel.used.size, kernel.shape[1], self.size, self.tolerance, self.indices)

    def _prepared(self, problem: Problem) -> tuple[Candidates, Rule]:
        if "select" not in (frame := problem.frame).derived:
            candidates = candidates_of(frame)
            frame.derived["select"] = (
                candidates,
                within(self._rule(problem.kernel), frame, len(candidates.span)),
            )
        return frame.derived["select"]

    selects, takes_shortcuts, seed = True, False, 0

    def solve(self, problem: Problem) -> Paths:
        candidates, rule = self._prepared(problem)
        tolerances = (self.tolerance or 0.0) / _norm_unit(problem)
        power = SIGNED if self.signed else power_of(self.q)
        paths = trace(problem.curves, problem.surveys, candidates, rule, tolerances, power)
        if (failed := paths.selected[paths.stop == DEPENDENT]).size:
            raise ValueError(
                f"the kernel's row {rule.indices[np.count_nonzero(failed[0] >= 0)]} is constant or a combination "
                "of the rows before it in indices, so it has no multiplier of its own: leave it out"
            )
        return paths

    def result(self, posing: Posing, problem: Problem, answer: Paths) -> Selection:
        if answer.stop[0] == NOISE:
            require_noise(problem, ", or choose the stop with size or tolerance")
        kept = np.count_nonzero(answer.selected >= 0)
        return Selection(
            **solution_fields(problem, problem.first_estimate(answer.masses)),
            selected=answer.selected[0, :kept],
            multipliers=answer.multipliers[0, 1 : kept + 1],
            z=float(answer.multipliers[0, 0]),
            q=float(self.q),
            signed=bool(self.signed),
            residual_norms=np.sqrt(answer.squares[0, 1 : kept + 1]) * _norm_unit(problem),
            stop=list(STOPS)[answer.stop[0]],
        )

    def blank_maps(self, posing: Posing, count: int) -> Maps:
        rules = (
            [self._prepared(blank)[1] for blank in posing.blank_problems()]
            if posing.is_shared
            else [self._rule(posing.kernel)]
        )
        shape = count, max(rule.most for rule in rules)
        return {"selected": np.full(shape, -1, np.int32), "multipliers": np.full(shape, np.nan)}

    def maps(self, answer: Paths) -> Maps:
        return {"selected": answer.selected, "multipliers": answer.multipliers[:, 1:]}


def _norm_unit(problem: Problem) -> Array:
    """Return the user's norm of a residual whose compressed norm is 1."""
    weights = problem.compression.weights
    return problem.unit / np.sqrt(weights @ weights / problem.compression.count)


@waiting("Selecting")
def select(
    kernel: Kernel | ArrayLike,
    data: ArrayLike,
    sigma: ArrayLike | Noise | None = None,
    total: float | None = None,
    q: float = 0.5,
    signed: bool = False,
    weighted: bool = True,
    size: int | None = None,
    tolerance: float | None = None,
    indices: ArrayLike | None = None,
    *,
    baseline: Baseline | None = None,
    distributions: bool = True,
    mask: ArrayLike | None = None,
    n_jobs: int | None = None,
    out: Destination = None,
) -> Any:
    """Find the measurements that matter in ``data = kernel @ distribution + noise``.

    The distribution is ``total * max(0, z + kernel[selected].T @ multipliers) ** (q / (1 - q))``, or the
    exponential at q = 1. Each step takes the measurement whose multiplier most lowers the squared residual of
    all the data, to which the multipliers are fitted (Rebollo-Neira and Plastino 2001, Theorem 1). By default
    as many are kept as maximise the fall in chi-square less 10 for each, and up to three more where the cut-off
    empties most of the bins.

    Parameters
    ----------
    kernel
        An (M, N) matrix, or a kernel from ``entrosieve.kernels``.
    data
        The M measurements; or many curves, (..., M), in an array, memory map, Zarr or Dask array, which
        gives a ``Batch``.
    sigma
        The noise: its standard deviation (one number or M), its (M, M) covariance, or a model from
        ``entrosieve.noise``. By default the kernel's own model, whose level is estimated. Many curves may have one
        number each, or one for each value of ``data``.
    total
        The distribution's mass. Fitted when None; the paper has 1.
    q
        The entropic index, in (0, 1].
    signed
        Drop the cut-off at zero, as that paper does: the distribution is then linear in the multipliers, and may
        be negative. Needs q = 1/2.
    weighted
        Weigh each measurement by 1 / sigma. False is the paper's plain distance.
    size
        Select this many, or as many as are independent.
    tolerance
        Stop once the norm of ``data - fit`` is at most this. With weights, the norm is taken
        with weights of mean square 1.
    indices
        Fit these measurements, counted from 0, and choose none.
    baseline
        Fit a constant offset: always, never, or with "auto" where the data call for it. By default never,
        but "auto" for the background of photon counts.
    distributions
        For many curves: whether to keep each curve's distribution, which is most of the memory.
    mask, n_jobs, out
        For many curves: which to fit, the threads (all cores by default), and a new folder for the maps,
        which is a Zarr store if its name ends in ".zarr" and holds ``.npy`` files otherwise.

    Examples
    --------
    >>> bins = np.arange(1, 51)
    >>> matrix = np.exp(-np.outer(np.arange(1, 101) / 100, bins))
    >>> truth = np.exp(-np.log(bins / 7) ** 2 / np.log(16))
    >>> select(matrix, matrix @ truth / truth.sum(), total=1, signed=True, size=4).selected
    array([ 0, 67,  1, 44])
    """
    if power_of(q) != 1 and signed:
        raise ValueError(
            f"signed=True makes the distribution linear in the multipliers, as it is at q = 0.5 only: leave out q={q}"
        )
    precision = PRECISION if size is tolerance is indices is None else FINEST
    if baseline is None:
        baseline = "auto" if isinstance(kernel, Kernel) and "baseline" in kernel.listed else False
    options = {
        "total": total,
        "baseline": baseline,
        "weighted": weighted,
        "precision": precision,
        "judge": judge,
    }
    method = Selecting(q, signed, size, tolerance, indices)
    return fit_curves(
        method, kernel, data, sigma, options, mask, n_jobs, out, copy=False, distributions=distributions
    )
