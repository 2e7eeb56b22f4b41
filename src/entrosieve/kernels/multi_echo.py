"""Multi-echo MRI, whose imperfect pulses add stimulated echoes to a decay."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, positive
from ..noise.significance import student_score
from .base import Grid, Kernel, Quick, Scale, Window, decays, extent, log_grid, measured_axis
from .decay import Decay
from .linear import Estimate, Parameters
from .magnitudes import Floor
from .nuisance import Bank, Nuisance, Offset
from .phase_graph import ANGLES, MOST_ECHOES, PhaseGraph, echo_numbers, usual_unit
from .priors import Prior
from .registry import experiment
from .tissue import voxel_prior

BINS, LEAST_ECHOES = 60, 6


class FlipAngle(Bank):
    def __init__(self, graph: PhaseGraph) -> None:
        super().__init__("flip_angle", ANGLES.tolist(), graph.matrix_at)
        self.graph = graph


class Refocusing(Nuisance):
    """The flip angle of a plain decay, where its stimulated echoes had it fitted by ``kernel``."""

    names, adapts = ("flip_angle",), False

    def __init__(self, kernel: "SpinEcho") -> None:
        self.kernel = kernel

    def factors(self, kernel: Kernel, parameters: Parameters) -> tuple[Array, ...] | None:
        return self.kernel.factors_at(parameters) if np.any(parameters.get("flip_angle", 0) > 0) else None


class SpinEcho(Decay, stacks=True):
    most_precision: ClassVar[float] = 3000.0**2
    accuracy: ClassVar[float] = 1e-3  # that of a whole number of degrees

    def from_magnitudes(
        self, curves: Array, quick: Callable[[Array], Quick], has_floors: bool
    ) -> tuple[Array, Estimate | None]:
        """The prior holds the floor. Quick fits know no flip angle, and would take stimulated echoes for one."""
        return curves, None

    @property
    def graph(self) -> PhaseGraph:
        return cast(FlipAngle, self.nuisance[1]).graph

    def prior(self, rng: np.random.Generator) -> Prior:
        return voxel_prior(rng, self.graph)

    @cached_property
    def _zigzag(self) -> tuple[Array, Array, float]:
        """The direction of stimulated echoes, those that hold it and any sum of decays, and the most that a decay has of it."""
        decay = self.factors[0][self.order]
        left, singular, _ = np.linalg.svd(decay, full_matrices=False)
        main, smooth = (
            left[:, singular > least * singular[0]][:, : self.order.size // 2] for least in (3e-3, 1e-4)
        )
        bins = (self.grid > 2 * self.graph.spacing) & (self.grid < 20 * self.graph.spacing)
        zigzag = self.graph.matrices(np.array([150.0]))[0, self.order] @ bins
        zigzag -= main @ (zigzag @ main)
        zigzag /= max(np.linalg.norm(zigzag), 1e-300)
        return (
            zigzag,
            np.linalg.qr(np.c_[smooth, zigzag])[0],
            (zigzag @ decay / np.linalg.norm(decay, axis=0)).max(),
        )

    def signs_of_need(self, curves: Array) -> Array:
        (zigzag, smooth, leak), rows = self._zigzag, curves[:, self.order]
        rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
        size, energy = rows @ zigzag, np.square(rows).sum(axis=1)
        squares = np.square(rows - rows @ smooth @ smooth.T).sum(axis=1) + 1e-7 * energy + 1e-300
        size -= np.clip(size, 0, leak * np.sqrt(energy))
        return np.sign(size) * student_score(size**2 / squares, self.order.size - smooth.shape[1])


def stimulated(
    axis: Array, used: Array, values: Array, unit: str, t1: float | None = None
) -> SpinEcho | None:
    """Return the kernel, unless these are not the times of an echo train."""
    if (numbers := echo_numbers(axis)) is None or np.unique(axis[used]).size < LEAST_ECHOES:
        return None
    graph = PhaseGraph(axis, numbers, values, unit, t1)
    scales = (Scale(axis, "time", unit),), (Scale(values, "T2", unit, True),)
    terms = Offset(), FlipAngle(graph), Floor()
    return SpinEcho("spin echo", (decays(axis, 1 / values),), *scales, used, nuisance=terms)


@experiment(signal="echoes")
def spin_echo(
    time: ArrayLike, *, t1: float | None = None, grid: Grid = None, window: Window = None, unit: str = ""
) -> Kernel:
    """Multi-echo MRI: decays with stimulated echoes, at a ``flip_angle`` that is fitted in each voxel.

    The echoes are those of the extended phase graph, for refocusing pulses of 90 to 180 degrees. Magnitudes get
    Rice's noise ``floor``. A noisy voxel is read with a prior that expects, but does not insist on, the pools of
    brain tissue.

    Parameters
    ----------
    time
        The time of each echo: multiples of one spacing.
    t1
        The longitudinal relaxation time, in the same unit. One second by default.
    grid, window
        As for ``t2``. By default 60 bins, from 0.7 of the first time to twelve times the last.
    unit
        "ms" or "s". Without it, a spacing under 0.1 is taken to be in seconds, and any other in ms.

    Examples
    --------
    >>> spin_echo(np.arange(1, 33) * 10, unit="ms")
    spin echo kernel: 32 measurements, 60 bins
    """
    axis, used = measured_axis(time, "time", window)
    first, last = extent(axis[used], "time")
    values = log_grid(grid, 0.7 * first, 12 * last, axis.size, BINS)
    unit = unit or usual_unit(first)
    if (kernel := stimulated(axis, used, values, unit, t1 and positive(t1, "t1"))) is None:
        raise ValueError(
            f"spin echoes come at 1, 2, 3, ... times one spacing, and {LEAST_ECHOES} to {MOST_ECHOES} are needed, "
            f"but the {used.sum()} times start {', '.join(f'{t:g}' for t in np.sort(axis)[:4])}: correct them, or use t2"
        )
    return kernel
