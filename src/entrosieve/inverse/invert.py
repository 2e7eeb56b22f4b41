"""``invert``: the best estimate of the distribution behind a curve."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.progress import waiting
from ..kernels.base import Kernel, as_kernel
from .batching import Destination, fit_stack, is_stack, refuse_batch_options
from .ensemble import fit_ensembles
from .inversion import Inversion, Workings
from .models import sines_on
from .pilot import has_signal, pilot_of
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
from .sharpening import sharpened
from .solution import solution_fields


@waiting("Inverting")
def invert(
    kernel: Kernel | ArrayLike,
    data: ArrayLike,
    sigma: ArrayLike | None = None,
    total: float | None = None,
    baseline: Baseline = "auto",
    *,
    rng: int | np.random.Generator = 0,
    mask: ArrayLike | None = None,
    n_jobs: int | None = None,
    out: Destination = None,
) -> Any:
    """Estimate the distribution in ``data = kernel @ distribution + noise``, with its uncertainty.

    Nothing needs tuning. Smooth distributions at several length scales, and sums of one to five peaks,
    are each fitted to the data and averaged by their Bayesian evidence. Neighbouring bins are taken to
    be neighbours on an evenly spaced axis.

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
        The distribution's mass. Fitted when None.
    baseline
        Fit a constant offset: always, never, or with "auto" where it lowers chi-square by more than 11.
    rng
        The seed of the draws behind the intervals. The estimate uses none.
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
    data, sigma = in_kernel_order(kernel, data, sigma)
    kernel = as_kernel(kernel)
    check_baseline(baseline)
    seed = int(rng.integers(2**62)) if isinstance(rng, np.random.Generator) else rng
    if is_stack(kernel, data):
        return fit_stack(
            invert,
            kernel,
            data,
            sigma,
            {"total": total, "baseline": baseline, "rng": seed},
            mask,
            n_jobs,
            out,
        )
    refuse_batch_options(mask, out)
    curve, noise = checked_curve(kernel, data), checked_sigma(kernel, sigma)
    problem = Problem.pose(kernel, settled_model(kernel, curve, noise, total, baseline), noise, baseline)
    pilot = pilot_of(pilots := problem.survey(), 0)
    require_noise(pilot)
    (mass,), ensemble = fit_ensembles(problem.curves, pilots, sines_on(kernel.grid_shape))
    if len(kernel.grids) > 1 and mass.any():
        mass = sharpened(ensemble, mass, pilot.least / (pilot.noise * pilot.doubt) ** 2)
    gain = problem.unfitted(pilot.first) - pilot.outside - pilot.least
    mass = problem.settled_mass(mass, has_signal(gain, pilot.noise, pilot.freedom, kernel.least_signal))
    return Inversion(
        **solution_fields(problem, curve, mass, pilot.first, pilot.noise),
        has_signal=bool(mass.any()),
        workings=Workings(
            problem, pilot, ensemble, mass, seed, None if sigma is None else np.array(sigma), total
        ),
    )
