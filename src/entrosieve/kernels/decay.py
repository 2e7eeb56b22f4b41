"""Decays that are measured as real, complex or magnitude echoes."""

from collections.abc import Callable

import numpy as np

from ..compute.arrays import Array
from .base import Kernel, Quick
from .linear import Estimate
from .magnitudes import floors


def phased(data: Array, pattern: Array) -> Array:
    """Rotate complex curves onto the real line, so that they correlate positively with ``pattern``."""
    if not np.iscomplexobj(data):
        return data
    size = np.abs(data).max(axis=-1, keepdims=True)
    unit = data / np.where(size > 0, size, 1) * (pattern != 0)
    # The principal axis weighs each point by its signal, whatever its sign.
    real = (data * np.exp(-0.5j * np.angle((unit * unit).sum(axis=-1, keepdims=True)))).real
    return real * np.where(real @ pattern < 0, -1.0, 1.0)[..., None]


class Decay(Kernel, stacks=True):
    """A sum of falling exponentials, measured as real or complex echoes."""

    takes_complex = True

    def to_rows(self, data: Array) -> Array:
        early = 1 / (1 + np.argsort(np.argsort(np.where(self.used, self.axis, np.inf))))
        return phased(data, early * self.used)

    def from_magnitudes(
        self, curves: Array, quick: Callable[[Array], Quick], has_floors: bool
    ) -> tuple[Array, Estimate | None]:
        return curves, floors(self, curves, quick) if has_floors else None
