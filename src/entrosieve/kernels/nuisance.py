"""Nuisance terms: what an experiment fits besides the distribution."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..compute.arrays import Array, vector
from .linear import Estimate, LinearModel, Parameters, term

if TYPE_CHECKING:
    from .base import Kernel


class Nuisance:
    """A term that changes nothing. Each method is one thing that a term may change."""

    names: tuple[str, ...] = ()
    refinements = 0  # how often the model is made linear again, about a fit
    adapts = True  # to each curve, so that a stack cannot share one factorisation

    def linearise(self, kernel: "Kernel", model: LinearModel, about: Estimate | None) -> LinearModel:
        return model

    def interpret(self, estimate: Estimate) -> Estimate:
        """Turn solutions of the linear model, with any leading axes, into the experiment's terms."""
        return estimate

    def factors(self, kernel: "Kernel", parameters: Parameters) -> tuple[Array, ...] | None:
        """Return the kernel's matrix at these values, if they change it."""
        return None

    def adjust(self, rows: Array, estimate: Estimate) -> Array:
        """Return a prediction with this term in it."""
        return rows


class Linear(Nuisance):
    """An unknown multiple of a fixed column, such as a series resistance."""

    adapts = False

    def __init__(self, name: str, column: Array | float) -> None:
        self.names, self.column = (name,), column

    def linearise(self, kernel: "Kernel", model: LinearModel, about: Estimate | None) -> LinearModel:
        return model.plus(self.names[0], np.broadcast_to(self.column, kernel.used.shape))

    def adjust(self, rows: Array, estimate: Estimate) -> Array:
        return rows + term(estimate.parameters, self.names[0]) * self.column


class Offset(Linear):
    """The constant that ``baseline=`` switches on, off, or leaves to the data."""

    def __init__(self) -> None:
        super().__init__("baseline", 1.0)

    def linearise(self, kernel: "Kernel", model: LinearModel, about: Estimate | None) -> LinearModel:
        return replace(model, offset=True)


class Bank(Nuisance):
    """A parameter that changes the matrix, such as a flip angle. Each curve takes the value that fits it best.

    Every matrix is factored once for a whole stack. Intervals take the chosen value as known.
    """

    adapts = False

    def __init__(self, name: str, values: Sequence[float], matrix_at: Callable[[float], Array]) -> None:
        self.names, self.values, self.matrix_at = (name,), vector(values, name), matrix_at

    def factors(self, kernel: "Kernel", parameters: Parameters) -> tuple[Array, ...] | None:
        return (self.matrix_at(float(parameters[self.names[0]])),) if self.names[0] in parameters else None
