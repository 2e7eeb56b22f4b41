"""A linear model of a curve, which is what every solver is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array

Parameters = Mapping[str, Any]


class Estimate(NamedTuple):
    """A trial solution, about which a kernel is made linear."""

    distribution: Array
    parameters: Parameters


@dataclass(frozen=True)
class LinearModel:
    """``target = gain * (kron(*factors) @ distribution) + nuisance columns @ coefficients + noise``."""

    factors: tuple[Array, ...]
    target: Array
    nuisance: Mapping[str, Array] = field(default_factory=dict)
    origin: Mapping[str, float] = field(
        default_factory=dict
    )  # the values to which the coefficients are added
    gain: Array | None = None
    spread: Array | None = None  # of the kernel's own noise, where making the model needed it already
    offset: bool = True  # whether ``baseline=`` may add a constant
    total: float | None = None
    live: Array | None = None  # the rows that this curve has measurements in
    null_residual: Array | None = None  # that of an empty distribution, where it is not the target

    def plus(self, name: str, column: Array) -> "LinearModel":
        """Return the model with one more nuisance column."""
        return replace(self, nuisance={**self.nuisance, name: column})


def mean_of(values: Array, weights: Array) -> Array:
    """Return weighted means along the last axis; NaN where there is no weight."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return weights @ values / weights.sum(axis=-1)


def term(parameters: Parameters, name: str, default: float = 0.0) -> Array:
    """Return a fitted parameter in a shape that broadcasts along curves."""
    return np.asarray(parameters.get(name, default))[..., None]


def multiply(factors: tuple[Array, ...], x: Array) -> Array:
    """Return ``kron(*factors) @ x`` along the last axis of ``x``, without the Kronecker product."""
    if len(factors) == 1:
        return x @ factors[0].T
    left, right = factors
    image = left @ x.reshape(*x.shape[:-1], left.shape[1], right.shape[1]) @ right.T
    return image.reshape(*x.shape[:-1], len(left) * len(right))
