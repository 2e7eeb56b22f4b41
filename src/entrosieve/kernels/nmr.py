"""Relaxation and diffusion in nuclear magnetic resonance."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, positive, vector
from .base import SLOWEST, Grid, Kernel, Quick, Scale, Window, decays, extent, log_grid, measured_axis
from .decay import Decay, phased
from .early_echoes import Solid, Spoilt, fastest_seen
from .linear import Estimate, LinearModel, Parameters, term
from .magnitudes import Floor, signed_again
from .multi_echo import Refocusing, stimulated
from .nuisance import Nuisance, Offset
from .registry import Setup, experiment
from .units import factor_of

LONG_TRAIN = 64
SLIGHT_ZIGZAG = 0.15  # standard errors of stimulated echoes in a stack's average curve
PROTON = 2.6752218744e8  # gyromagnetic ratio, rad / (s T)
TESLAS_A_METRE = {"T/m": 1.0, "mT/m": 1e-3, "G/cm": 1e-2, "G/mm": 0.1, "T/cm": 100.0}


class EchoTrain(Decay, stacks=True):
    """A decay whose first echoes may be spoilt, or hold a solid."""

    def start(self, data: Array) -> Estimate | None:
        return Estimate(np.zeros(self.grid.size), {}) if self.adapts else None

    @property
    def rival(self) -> Kernel | None:
        return next((term.kernel for term in self.nuisance if isinstance(term, Refocusing)), None)

    def shared_by(self, curves: Array, fit: Callable[[Kernel, Array], Estimate]) -> Kernel:
        if self.rival and self.rival.signs_of_need(curves).mean() > max(
            SLIGHT_ZIGZAG, 4 / np.sqrt(len(curves))
        ):
            return self.rival
        return self

    def watched(self) -> Array:
        return self.order[: 8 * (self.order.size >= LONG_TRAIN)]

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        if "solid" not in parameters:
            return {}
        solid = np.asarray(parameters["solid"])
        return {"solid": solid, "solid_share": solid / np.maximum(solid + distribution.sum(axis=-1), 1e-300)}

    def warnings(self, distribution: Array, parameters: Parameters) -> list[str]:
        if not (count := int(parameters.get("spoilt", 0))):
            return []
        which = (
            "echo is spoilt, and left out as an outlier"
            if count == 1
            else f"{count} echoes are spoilt, and left out as outliers"
        )
        fastest = f"{fastest_seen(self, count):.3g} {self.grids[0].unit}".rstrip()
        return [f"The first {which}: a T2 under {fastest} is not seen."]


@experiment(signal="echoes")
def t2(
    time: ArrayLike, *, solid: bool | None = None, grid: Grid = None, window: Window = None, unit: str = ""
) -> Kernel:
    """Transverse relaxation (CPMG), or any sum of decays: ``exp(-time / T2)``.

    Complex echoes are phased, and magnitudes get their noise ``floor``. In a train of 64 echoes or more, any of the
    first that are ``spoilt`` are left out. A shorter train that shows stimulated echoes is inverted as by
    ``spin_echo``. T2 is in the unit of ``time``.

    Parameters
    ----------
    time
        The time of each echo, in any order.
    solid
        Fit a solid's ``solid * exp(-(time / solid_time) ** 2)`` beside the distribution: always, never, or by
        default where the start of a long train calls for it.
    grid
        The T2 values, their range as a pair, or how many. By default 100, from the first time to twenty times the last.
    window
        ``(first, last)``: fit only the points in this range of the axis. Either may be None.
    unit
        The unit of ``time``, for labels.

    Examples
    --------
    >>> t2(np.arange(1, 501) * 0.2, unit="ms")
    t2 kernel: 500 measurements, 100 bins
    """
    axis, used = measured_axis(time, "time", window)
    first, last = extent(axis[used], "time")
    # What decays a little before the window still shows in it.
    first = max(first / 3, extent(axis, "time")[0])
    values = log_grid(grid, first, SLOWEST * last, axis.size)
    scales = (Scale(axis, "time", unit),), (Scale(values, "T2", unit, True),)
    terms: tuple[Nuisance, ...] = (
        Offset(),
        Floor(),
        Spoilt(),
        *([] if solid is False else [Solid(axis, used, bool(solid))]),
    )
    if (
        8 <= used.sum() <= LONG_TRAIN
        and not solid
        and values.size > 1
        and (fuller := stimulated(axis, used, values, unit))
    ):
        terms += (Refocusing(fuller),)
    return EchoTrain("t2", (decays(axis, 1 / values),), *scales, used, nuisance=terms)


class Plateau(Nuisance):
    """``1 - inversion * exp(-time / T1)``, fitted as decays below a free plateau, which is linear."""

    names, adapts = ("inversion",), False

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        falling = replace(model, factors=((model.factors[0] - 1) / 2,), total=None)
        if model.total is None:
            return falling.plus("plateau", np.ones(kernel.used.size))
        return replace(falling, target=model.target - model.total, origin={"plateau": model.total})

    def interpret(self, estimate: Estimate) -> Estimate:
        swing, plateau = estimate.distribution.sum(axis=-1), np.asarray(estimate.parameters["plateau"])
        known = (plateau > 0) & (swing > 0)
        inversion = np.where(known, swing / np.where(known, plateau, 1.0), 2.0)
        return Estimate(estimate.distribution / inversion[..., None], {"inversion": inversion})

    def adjust(self, rows: Array, estimate: Estimate) -> Array:
        total = estimate.distribution.sum(axis=-1, keepdims=True)
        return total + term(estimate.parameters, "inversion", 2.0) / 2 * (rows - total)


class Recovery(Kernel, stacks=True):
    """A recovery, however its sign was saved."""

    takes_complex = True

    def to_rows(self, data: Array) -> Array:
        rise = np.zeros(self.used.size)
        rise[self.order] = np.linspace(-1, 1, self.order.size) + 1e-9
        if np.iscomplexobj(data):
            return phased(data, rise)
        inside = data[..., self.order]
        could_be_folded = (inside.min(axis=-1) >= 0) & (inside.min(axis=-1) < 0.5 * inside[..., -1])
        return data * np.where((data @ rise < 0) & ~could_be_folded, -1.0, 1.0)[..., None]

    def from_magnitudes(
        self, curves: Array, quick: Callable[[Array], Quick], has_floors: bool
    ) -> tuple[Array, Estimate | None]:
        return signed_again(self, curves, quick), None


@experiment(signal="echoes")
def t1(time: ArrayLike, *, grid: Grid = None, window: Window = None, unit: str = "") -> Kernel:
    """Inversion or saturation recovery: ``1 - inversion * exp(-time / T1)``.

    ``inversion`` is fitted: it is 2 for a perfect inversion and 1 for saturation. Complex, negated and
    magnitude data are turned so that the recovered end is positive. The options are those of ``t2``;
    the default grid runs from two thirds of the first time to twice the last.
    """
    axis, used = measured_axis(time, "time", window)
    first, last = extent(axis[used], "time")
    values = log_grid(grid, first / 1.5, 2 * last, axis.size)
    scales = (Scale(axis, "time", unit, is_geometric(axis)),), (Scale(values, "T1", unit, True),)
    return Recovery("t1", (1 - 2 * decays(axis, 1 / values),), *scales, used, nuisance=(Plateau(),))


def is_geometric(axis: Array) -> bool:
    """Say whether an axis is best drawn on a log scale."""
    return bool(axis.min() > 0 and np.median(axis) < 0.2 * axis.max())


def diffusion_range(b: Array) -> tuple[float, float]:
    """Return the slowest and fastest diffusion that these b-values can see."""
    first, last = extent(b, "b")
    return 1 / (SLOWEST * last), (3 if b.min() == 0 else 1.5) / first


def _from_gradients(setup: Setup) -> None:
    if pulses := setup.options.get("pulses"):
        gradient = setup.axes.pop() * factor_of(setup.unit, TESLAS_A_METRE)
        setup.options |= {"gradient": gradient, "duration": pulses[0], "separation": pulses[1]}


@experiment(signal="echoes", prepare=_from_gradients)
def diffusion(
    b: ArrayLike | None = None,
    *,
    gradient: ArrayLike | None = None,
    duration: float | None = None,
    separation: float | None = None,
    gyromagnetic_ratio: float = PROTON,
    grid: Grid = None,
    window: Window = None,
    unit: str = "",
) -> Kernel:
    """Pulsed-gradient diffusion: ``exp(-b D)``, with D in the inverse unit of b.

    Give ``b``, or the ``gradient`` strengths (T/m) with the pulses' ``duration`` and ``separation`` (s), from
    which Stejskal and Tanner's ``b = (gamma g delta)**2 (Delta - delta / 3)`` gives D in m2/s. The other
    options are those of ``t2``; ``window`` is a range of b.
    """
    if (b is None) == (gradient is None):
        raise ValueError("give either b, or gradient with duration and separation")
    if gradient is not None:
        if (
            duration is None
            or separation is None
            or positive(separation, "separation") < positive(duration, "duration")
        ):
            raise ValueError(
                "gradient needs the pulses' duration, and a separation at least as long, in seconds"
            )
        b = (gyromagnetic_ratio * vector(gradient, "gradient") * duration) ** 2 * (separation - duration / 3)
        unit = "s/m²"
    axis, used = measured_axis(cast(ArrayLike, b), "b", window)
    values = log_grid(grid, *diffusion_range(axis[used]), axis.size)
    scales = (Scale(axis, "b", unit),), (Scale(values, "D", inverse_unit(unit), True),)
    return Decay("diffusion", (decays(axis, values),), *scales, used, nuisance=(Offset(), Floor()))


def inverse_unit(unit: str) -> str:
    above, slash, below = unit.partition("/")
    return f"{below}/{above}" if slash else unit and f"1/{unit}"
