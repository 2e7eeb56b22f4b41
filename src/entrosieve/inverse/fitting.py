"""What ``invert`` and ``select`` both do with their arguments before a solver sees them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..compute.arrays import Array, numbers
from ..compute.names import aligned, aligned_to, index_of_rows
from ..kernels.base import Kernel
from ..kernels.plain import as_kernel
from ..noise.base import Noise
from ..noise.gaussian import Gaussian, is_symmetric
from .problem.posing import Posing, as_noise
from .regions import shares_between
from .stacks.blocks import fit_stack
from .stacks.job import Job, Method
from .stacks.pooling import pooled
from .stacks.storage import Destination


def fit_curves(
    method: Method,
    kernel: Any,
    data: Any,
    sigma: Any,
    options: dict[str, Any],
    mask: Any,
    n_jobs: int | None,
    out: Destination,
    *,
    copy: bool,
    pool: bool = False,
    cutoffs: Sequence[float] = (),
    distributions: bool = True,
) -> Any:
    """Return one curve's result, or a stack's. ``options`` are those of ``Posing``."""
    kernel = as_kernel(kernel, copy=copy)
    data, sigma, mask = _by_name(kernel, data, sigma, mask)
    try:
        shape = data.shape if hasattr(data, "shape") else np.shape(data)
    except ValueError:
        raise ValueError("the curves in data have different lengths: fit each with its own kernel") from None
    sides = len(kernel.axes)
    if len(shape) <= sides or tuple(shape[-sides:]) != kernel.data_shape:
        if mask is not None or out is not None or pool or len(cutoffs) or not distributions:
            raise ValueError(
                f"data of shape {shape} is not a stack of curves of shape {kernel.data_shape}. mask, pool, cutoffs and out are for many curves: to leave out measurements, give the kernel a window"
            )
        return Job(method, Posing(kernel, as_noise(kernel, sigma), **options)).one(data)
    data = data if hasattr(data, "dtype") else numbers(data, "data", allow_complex=True)
    each = _sigma_of_each(kernel, sigma, tuple(shape[:-sides]))
    posing = Posing(kernel, as_noise(kernel, sigma) if each is None else Gaussian(1.0), **options)
    if not all(layout := tuple(shape[:-sides])):
        raise ValueError(f"data has shape {shape}, which holds no curves")
    if mask is not None and (mask := np.nan_to_num(numbers(mask, "mask")) != 0).shape != layout:
        raise ValueError(f"mask has shape {mask.shape}, but the curves are laid out as {layout}")
    job = Job(method, posing, shares_between(kernel.grids, cutoffs), distributions)
    data = np.asarray(data) if pool and index_of_rows(data) is not None else data
    return fit_stack(pooled(job, data, mask, each) if pool else job, data, mask, each, n_jobs, out)


def _by_name(kernel: Kernel, data: Any, sigma: Any, mask: Any) -> tuple[Any, Any, Any]:
    """Match whichever are pandas objects: measurements to the kernel's rows, and sigma and mask to the data."""
    if index_of_rows(data) is None:
        return (
            data,
            aligned_to(sigma, [kernel.names] * getattr(sigma, "ndim", 0), "sigma", "the kernel"),
            mask,
        )
    if len(kernel.axes) == 1:
        data = aligned_to(data, [None] * (data.ndim - 1) + [kernel.names], "data", "the kernel")
    sides = data.axes
    if getattr(sigma, "shape", ()) != data.shape and index_of_rows(sigma) is not None:
        # It runs over the measurements, once or as a covariance, or else over the curves.
        sides = [sides[-1] if length == len(sides[-1]) else sides[0] for length in sigma.shape]
    return data, aligned_to(sigma, sides, "sigma", "data"), aligned(mask, data.index, "mask", "data")


def _sigma_of_each(kernel: Kernel, sigma: Any, shape: tuple[int, ...]) -> Array | None:
    """Return a row of sigma for each curve, or None where they all have the same noise."""
    if sigma is None or isinstance(sigma, Noise):
        return None
    values, sides = numbers(sigma, "sigma"), len(kernel.axes)
    if sides == 1 and values.shape == 2 * kernel.data_shape:
        # With as many curves as measurements, only its values tell a covariance from a table of deviations.
        fits_the_stack = shape == values.shape or shape[-1:] == kernel.data_shape
        if not fits_the_stack or (
            is_symmetric(values) and np.linalg.eigvalsh(values)[0] > 1e-12 * values.max()
        ):
            return None
    if values.shape == shape and values.shape != kernel.data_shape:
        values = values.reshape(*shape, *[1] * sides)
    if values.ndim <= sides:
        return None
    try:
        np.broadcast_to(values, (*shape, *kernel.data_shape))
    except ValueError:
        raise ValueError(
            f"sigma has shape {values.shape}: give one number, one a measurement, one a curve {shape}, or the data's shape"
        ) from None
    return np.broadcast_to(values, (*shape, *values.shape[-sides:]))
