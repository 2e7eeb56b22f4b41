"""The figures that are quoted of a distribution."""

from collections.abc import Mapping

import numpy as np

from ..compute.arrays import Array
from ..kernels.base import Kernel
from ..kernels.linear import Estimate, mean_of
from .solution import log_mean


def figures_of(
    kernel: Kernel, estimate: Estimate, regions: Mapping[str, Array] | None = None
) -> dict[str, Array]:
    """Return the total, the log means, the field's own figures and the shares of regions, for bins along the last axis."""
    distribution, parameters = estimate
    figures = {"total": distribution.sum(axis=-1)}
    mesh = np.meshgrid(*(grid.values for grid in kernel.grids), indexing="ij")
    for grid, values, name in zip(kernel.grids, mesh, ("log_mean", "log_mean_2"), strict=False):
        if grid.logarithmic:
            figures[name] = log_mean(distribution, values.ravel())
    shares = {name: mean_of(inside.ravel(), distribution) for name, inside in (regions or {}).items()}
    return figures | kernel.derived(distribution, parameters) | shares
