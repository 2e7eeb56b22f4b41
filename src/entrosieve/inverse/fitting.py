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
    layout = tuple(shape[:-sides])
    sigma, each = _shared_or_each(kernel, sigma, layout)
    posing = Posing(kernel, as_noise(kernel, sigma) if each is None else Gaussian(1.0), **options)
    if not all(layout):
        raise ValueError(f"data has shape {shape}, which holds no curves")
    if mask is not None and (mask := np.nan_to_num(numbers(mask, "mask")) != 0).shape != layout:
        raise ValueError(f"mask has shape {mask.shape}, but the curves are laid out as {layout}")
    job = Job(method, posing, shares_between(kernel.grids, cutoffs), distributions)
    data = np.asarray(data) if pool and index_of_rows(data) is not None else data
    return fit_stack(pooled(job, data, mask, each) if pool else job, data, mask, each, n_jobs, out)


def _is_named_as(sigma: Any, index: Any) -> bool:
    """Say whether a series has the labels of an index. Those that only count its rows tell nothing."""
    if index is None or index_of_rows(sigma) is None or sigma.ndim != 1:
        return False
    own = list(map(str, sigma.index))
    return set(own) == set(map(str, index)) and own != list(map(str, range(len(own))))


def _by_name(kernel: Kernel, data: Any, sigma: Any, mask: Any) -> tuple[Any, Any, Any]:
    """Match whichever are pandas objects: measurements to the kernel's rows, and sigma and mask to the data."""
    if (curves := index_of_rows(data)) is None:
        measurements = kernel.names
        sides = [measurements] * getattr(sigma, "ndim", 0)
    else:
        if len(kernel.axes) == 1:
            data = aligned_to(data, [None] * (data.ndim - 1) + [kernel.names], "data", "the kernel")
        sides, measurements, mask = data.axes, data.axes[-1], aligned(mask, curves, "mask", "data")
        if getattr(sigma, "shape", ()) != data.shape and index_of_rows(sigma) is not None:
            # It runs over the measurements, once or as a covariance, or else over the curves.
            sides = [measurements if length == len(measurements) else curves for length in sigma.shape]
    owner = "the kernel" if curves is None else "data"
    if len(kernel.axes) == 1 and getattr(data, "shape", ()) == 2 * kernel.data_shape:
        # With as many curves as measurements, only its labels tell which of them a series runs over.
        over_curves, over_measurements = _is_named_as(sigma, curves), _is_named_as(sigma, measurements)
        if over_curves != over_measurements:
            values = aligned(sigma, curves if over_curves else measurements, "sigma", owner)
            return data, np.expand_dims(numbers(values, "sigma"), int(over_curves)), mask
    return data, aligned_to(sigma, sides, "sigma", owner), mask


def _shared_or_each(kernel: Kernel, sigma: Any, shape: tuple[int, ...]) -> tuple[Any, Array | None]:
    """Return the sigma that the curves of a stack share and None, or None and a row of sigma for each curve."""
    if sigma is None or isinstance(sigma, Noise):
        return sigma, None
    values, sides = numbers(sigma, "sigma"), len(kernel.axes)
    if sides == 1 and values.shape == 2 * kernel.data_shape:
        # With as many curves as measurements, only its values tell a covariance from a table of deviations.
        fits_the_stack = shape == values.shape or shape[-1:] == kernel.data_shape
        if not fits_the_stack or (
            is_symmetric(values) and np.linalg.eigvalsh(values)[0] > 1e-12 * values.max()
        ):
            return sigma, None
    if values.shape == shape != kernel.data_shape:
        values = values.reshape(*shape, *[1] * sides)
    elif values.shape == shape and np.unique(values).size > 1:
        raise ValueError(
            f"sigma has shape {shape}, as have both the stack and each of its curves: as an array, write "
            f"sigma[{':, ' * sides}{', '.join(['None'] * sides)}] for one a curve, or sigma[None] for one a measurement"
        )
    if values.ndim <= sides:
        return sigma, None
    try:
        np.broadcast_to(values, (*shape, *kernel.data_shape))
    except ValueError:
        raise ValueError(
            f"sigma has shape {values.shape}: give one number, one a measurement, one a curve {shape}, or the data's shape"
        ) from None
    if np.prod(values.shape[:-sides]) == 1 < np.prod(shape):
        return values.reshape(values.shape[-sides:]), None
    return None, np.broadcast_to(values, (*shape, *values.shape[-sides:]))
