"""``select``: the few measurements that matter, and the distribution that they imply."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import constant, numbers, positive, whole
from ..entropy.family import SIGNED, power_of
from ..kernels.base import Kernel, as_kernel
from . import path
from .problem import (
    PRECISION,
    Baseline,
    Problem,
    check_baseline,
    checked_curve,
    checked_sigma,
    require_noise,
    settled_model,
)
from .selection import STOPS, Selection
from .solution import solution_fields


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
) -> Selection:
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
        The M measurements.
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

    Examples
    --------
    >>> bins = np.arange(1, 51)
    >>> matrix = np.exp(-np.outer(np.arange(1, 101) / 100, bins))
    >>> truth = np.exp(-np.log(bins / 7) ** 2 / np.log(16))
    >>> select(matrix, matrix @ truth / truth.sum(), total=1, signed=True, size=4).selected
    array([ 0, 67,  1, 44])
    """
    kernel = as_kernel(kernel, copy=False)
    power = power_of(q)
    if signed and q != 0.5:
        raise ValueError(f"signed=True is Eq. 13, which holds at q = 0.5 only: leave out q={q}")
    check_baseline(baseline)
    curve, noise = checked_curve(kernel, data), checked_sigma(kernel, sigma)
    model = settled_model(kernel, curve, noise, total, baseline)
    precision = PRECISION if size is tolerance is indices is None else 1e-14
    problem = Problem.pose(kernel, model, noise, baseline, weighted=weighted, precision=precision)
    candidates = candidates_of(problem)
    rule = stopping_rule(problem, len(candidates.span), size, tolerance, indices)
    pilot = problem.survey()
    if rule.stop == path.NOISE:
        require_noise(pilot, ", or choose the stop with size or tolerance")
    found = path.trace(
        problem.compression.matrix,
        problem.target,
        pilot,
        candidates,
        rule._replace(tolerance=rule.tolerance / _norm_unit(problem)),
        SIGNED if signed else power,
        float(problem.total),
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
        residual_norms=np.sqrt(found.squares[1:]) * _norm_unit(problem),
        stop=list(STOPS)[found.stop],
    )


def _norm_unit(problem: Problem) -> float:
    """Return the user's norm of a residual whose compressed norm is 1."""
    weights = problem.compression.weights
    return float(problem.unit / np.sqrt(weights @ weights / problem.compression.count))


def candidates_of(problem: Problem) -> path.Candidates:
    """Describe the kernel's rows, less their means, in a basis of the few directions that they span."""
    compression = problem.compression
    matrix = compression.matrix
    span, triangle = np.linalg.qr((matrix - matrix.mean(axis=1, keepdims=True)).T)
    coordinates = compression.expand(triangle)
    norms = np.sqrt(np.einsum("ij,ij->j", coordinates, coordinates))
    # Rows this far below the others are not resolved by the compression.
    coordinates /= np.where(norms > 1e-7 * max(norms.max(), 1e-5), norms, np.inf)
    left, right = (*problem.model.factors, np.ones((1, 1)))[:2]
    return path.Candidates(constant(left), constant(right), np.ascontiguousarray(span.T), coordinates)


def stopping_rule(
    problem: Problem, rank: int, size: int | None, tolerance: float | None, indices: ArrayLike | None
) -> path.Rule:
    """Check the user's choice of stop."""
    if sum(option is not None for option in (size, tolerance, indices)) > 1:
        raise ValueError("size, tolerance and indices each decide where to stop: give only one of them")
    rows = problem.kernel.used.size
    covariance = np.empty((0, 0))
    if np.ptp(problem.relative) > 0:
        noisy = problem.compression.basis * problem.relative
        covariance = noisy @ noisy.T
    rule = path.Rule(path.NOISE, rank, 0.0, np.empty(0, np.int64), covariance)
    if size is not None:
        return rule._replace(stop=path.SIZE, most=min(whole(size, "size", 0, rows), rank + 1))
    if tolerance is not None:
        return rule._replace(stop=path.TOLERANCE, tolerance=positive(tolerance, "tolerance"))
    if indices is None:
        return rule
    given = numbers(indices, "indices")
    if given.ndim != 1 or np.asarray(indices).dtype == bool or not np.isin(given, np.arange(rows)).all():
        raise ValueError(f"indices must be a list of whole numbers from 0 to {rows - 1}, not {indices!r}")
    if np.unique(given).size < given.size:
        raise ValueError("indices names a measurement twice: give each once")
    most = min(given.size, problem.kernel.shape[1])
    return rule._replace(stop=path.INDICES, most=most, indices=given.astype(np.int64))
