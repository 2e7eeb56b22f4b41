"""Which curves of a block can be fitted, and why the others cannot."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, numbers
from ...kernels.base import Kernel

STATUSES = "fitted", "no signal", "masked", "empty", "not finite", "noise unknown", "failed"
FITTED, NO_SIGNAL, MASKED, EMPTY, NOT_FINITE, NOISE_UNKNOWN, FAILED = range(len(STATUSES))


class Block(NamedTuple):
    """Curves of some leading shape, flattened. Any usable one may be a neighbour, but only ``wanted`` ones need an answer."""

    data: Array
    sigma: Array | None
    shape: tuple[int, ...]
    status: Array
    wanted: Array

    @property
    def usable(self) -> Array:
        return self.status == FITTED

    def some(self, rows: Array) -> "Block":
        sigma = None if self.sigma is None else self.sigma[rows]
        return Block(self.data[rows], sigma, rows.shape, self.status[rows], self.wanted[rows])


def checked(kernel: Kernel, curves: Any, mask: Array | None, sigma: Array | None, core: Any = ...) -> Block:
    """``sigma`` has, for each curve, one value or one for each measurement. The curves of the ``core`` are wanted."""
    data = numbers(curves, "data", allow_complex=kernel.takes_complex)
    shape, data = data.shape[: -len(kernel.axes)], data.reshape(-1, *kernel.data_shape)
    flat, wanted = data.reshape(len(data), -1), np.zeros(shape, bool)
    status = np.where(np.isfinite(flat).all(axis=1), np.where(flat.any(axis=1), FITTED, EMPTY), NOT_FINITE)
    if sigma is not None:
        sigma = sigma.reshape(len(data), *sigma.shape[len(shape) :])
        is_known = ((sigma > 0) & (sigma < np.inf)).reshape(len(data), -1).all(axis=1)
        status[(status == FITTED) & ~is_known] = NOISE_UNKNOWN
    if mask is not None:
        status[~mask.ravel()] = MASKED
    wanted[core] = True
    return Block(data, sigma, shape, status, (status == FITTED) & wanted.ravel())
