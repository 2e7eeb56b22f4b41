"""``select``: the few measurements that matter, and the distribution that they imply."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.progress import waiting
from ..entropy.family import SIGNED, power_of
from ..kernels.base import Kernel, as_kernel
from . import path
from .batching import Destination, fit_stack, is_stack, refuse_batch_options
from .candidates import candidates_of, norm_unit, precision_for, stopping_rule
from .pilot import pilot_of
from .problem import (
    Baseline,
    Problem,
    check_baseline,
    checked_curve,
    checked_sigma,
    in_kernel_order,
    require_noise,
    settled_model,
)
from .selection import STOPS, Selection
from .solution import solution_fields


@waiting("Selecting")
def select(
    kernel: Kernel | ArrayLike,
    data: ArrayLike,
    sigma: ArrayLike | None = None,
    total: float | None = None,
    q: float = 0.5,
    signed: bool = False,
    weighted: bool = True,
    size: int | None = None,
    tolerance: float | None = None,
    indices: ArrayLike | None = None,
    *,
    baseline: Baseline = False,
    mask: ArrayLike | None = None,
    n_jobs: int | None = None,
    out: Destination = None,
) -> Any:
    """Find the measurements that matter in ``data = kernel @ distribution + noise``.

    The distribution is ``total * max(0, z + kernel[selected].T @ multipliers) ** (q / (1 - q))``, or the
    exponential at q = 1. Measurements are chosen by Theorem 1 of Rebollo-Neira and Plastino (2001), and
    their multipliers are fitted to all the data. By default as many are kept as maximise the fall in
    chi-square less 10 for each.

    Parameters
    ----------
    kernel
        An (M, N) matrix, or a kernel from ``entrosieve.kernels``.
    data
        The M measurements; or many curves, (..., M), in an array, memory map, Zarr or Dask array, which
        gives a ``Batch``.
    sigma
        The noise's standard deviation: one number or M. Estimated when None.
    total
        The distribution's mass. Fitted when None; the paper has 1.
    q
        The entropic index, in (0, 1].
    signed
        Drop the cut-off at zero, which gives Eq. 13 as printed. Needs q = 1/2.
    weighted
        Weigh each measurement by 1 / sigma. False is the paper's plain distance.
    size
        Select this many, or as many as are independent.
    tolerance
        Stop once the norm of ``data - fit`` is at most this (Eq. 33). With weights, the norm is taken
        with weights of mean square 1.
    indices
        Fit these measurements, counted from 0, and choose none (Section III).
    baseline
        Fit a constant offset: always, never, or with "auto" where the data call for it.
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
    data, sigma = in_kernel_order(kernel, data, sigma)
    kernel = as_kernel(kernel, copy=False)
    power = power_of(q)
    if signed and q != 0.5:
        raise ValueError(f"signed=True is Eq. 13, which holds at q = 0.5 only: leave out q={q}")
    check_baseline(baseline)
    if is_stack(kernel, data):
        options = {"total": total, "q": q, "signed": signed, "weighted": weighted, "baseline": baseline}
        stops = {"size": size, "tolerance": tolerance, "indices": indices}
        return fit_stack(select, kernel, data, sigma, options | stops, mask, n_jobs, out)
    refuse_batch_options(mask, out)
    curve, noise = checked_curve(kernel, data), checked_sigma(kernel, sigma)
    model = settled_model(kernel, curve, noise, total, baseline)
    precision = precision_for(size, tolerance, indices)
    problem = Problem.pose(kernel, model, noise, baseline, weighted=weighted, precision=precision)
    candidates = candidates_of(problem)
    rule = stopping_rule(problem, len(candidates.span), size, tolerance, indices)
    pilot = pilot_of(pilots := problem.survey(), 0)
    if rule.stop == path.NOISE:
        require_noise(pilot, ", or choose the stop with size or tolerance")
    paths = path.trace(
        problem.curves, pilots, candidates, rule, norm_unit(problem), SIGNED if signed else power
    )
    kept = np.count_nonzero(paths.selected >= 0)
    found = path.Path(
        paths.selected[0, :kept],
        paths.multipliers[0, : kept + 1],
        paths.squares[0, : kept + 1],
        paths.mass[0],
        paths.total[0],
        paths.stop[0],
    )
    if found.stop == path.DEPENDENT:
        raise ValueError(
            f"the kernel's row {rule.indices[found.selected.size]} is constant or a combination of the rows "
            "before it in indices, so it has no multiplier of its own: leave it out"
        )
    return Selection(
        **solution_fields(problem, curve, found.total * found.mass, pilot.first, pilot.noise),
        selected=found.selected,
        multipliers=found.multipliers[1:],
        z=float(found.multipliers[0]),
        q=float(q),
        signed=bool(signed),
        residual_norms=np.sqrt(found.squares[1:]) * norm_unit(problem),
        stop=list(STOPS)[found.stop],
    )
