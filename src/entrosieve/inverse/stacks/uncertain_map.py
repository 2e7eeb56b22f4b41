"""A figure of each curve, with its uncertainty."""

from collections.abc import Callable
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ...compute.arrays import Array, tail_probabilities
from ...compute.result import ArrayWithDetails


class UncertainMap(ArrayWithDetails):
    """The map as an array. ``sd`` is its standard error, and ``low`` and ``high`` are a normal interval about it.

    They come with the fit for pooled stacks, spin echoes and faint lifetimes. Otherwise they take some
    milliseconds a curve, when first asked for.
    """

    errors: Callable[[], Array]
    level: float
    limits: tuple[float, float]

    @property
    def value(self) -> Array:
        return np.asarray(self)

    @cached_property
    def sd(self) -> Array:
        return self.errors()

    def _end(self, side: int) -> Array:
        end = self.value + NormalDist().inv_cdf(tail_probabilities(self.level)[side]) * self.sd
        return end.clip(np.minimum(self.value, self.limits[0]), np.maximum(self.value, self.limits[1]))

    @property
    def low(self) -> Array:
        return self._end(0)

    @property
    def high(self) -> Array:
        return self._end(1)
