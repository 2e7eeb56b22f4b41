"""Fluorescence lifetimes from time-correlated photon counting."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, finite, positive, vector
from ..compute.names import aligned, index_of_rows
from ..noise.base import Weighting
from ..noise.poisson import Poisson, are_counts
from ..noise.shared import SharedShapes
from ..tuned import LIFETIME_LINES
from .base import Grid, Kernel, Scale, Window, log_grid, measured_axis
from .dyes import pixel_prior
from .linear import Estimate, LinearModel, Parameters, mean_of
from .nuisance import Nuisance
from .photon_terms import NOTICEABLE, Background, Excitation
from .priors import Prior
from .pulse import Pulse
from .registry import Setup, experiment
from .response import estimated_response

TAIL_LIFETIME, TAIL_SHARE = 4.0, 0.02  # times the log mean, and of the photons
PLAIN_SHIFT = 10.0  # in log likelihood
ESTIMATED_RESPONSE = 0.2  # of its width: how far off it may be, for want of the tail that real ones have
MISSING = 12.0  # counts that a stretch of empty channels must lack to be outside the converter's range


class Start(Nuisance):
    """Without a response, the decay is fitted from its highest count on, or from just after the pulse."""

    names = ("start",)

    def __init__(self, period: float | None) -> None:
        self.period = period

    def factors(self, kernel: Kernel, parameters: Parameters) -> tuple[Array, ...]:
        start = float(parameters.get("start", kernel.axis[kernel.used].min()))
        return (_tail(kernel.axis, kernel.axis - start, kernel.grid, self.period),)

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        summit, time = _summit(kernel, model.target), kernel.axis[kernel.order]
        counts = model.target[kernel.order]
        low, level = np.quantile(counts[counts > 0], [0.1, 0.6]) if (counts > 0).any() else (0.0, 0.0)
        if 0.15 * counts.max() < level < low + 2 * np.sqrt(level) < counts.max() - 4 * np.sqrt(level):
            counts = counts - level  # a flat background so high that it would pass for the pulse
        bright, brightest = (time[counts >= share * counts.max()] for share in (1 / np.e, 0.75))
        rise, fall = 2 * (brightest.min() - bright.min()), max(bright.max() - summit, 0) + _channel(time)
        # A decay that is hardly slower than the pulse peaks well inside it.
        start = float(time[min(np.searchsorted(time, summit + rise * (fall < 4 * rise)), time.size - 3)])
        live, margin = kernel.axis >= start, start - summit + 6 * (rise + _channel(time))
        if self.period:
            live = (kernel.axis - start) % self.period < max(self.period - margin, self.period / 2)
        elif time[-1] - summit > 15 * fall:
            # It is long over by the next pulse, so the channels before this one show the background.
            live |= kernel.axis < start - margin
        return replace(model, factors=self.factors(kernel, {"start": start}), live=live).at(start=start)


def _summit(kernel: Kernel, data: Array) -> float:
    """Return when the counts are highest, in sums that are large enough to tell."""
    counts = data[kernel.order]
    width = int(np.clip(30 / counts.max(), 1, counts.size // 16 + 1)) if are_counts(counts) else 1
    first = int(np.convolve(counts, np.ones(width), "valid").argmax())
    return float(kernel.axis[kernel.order[min(first + width // 2, counts.size - 3)]])


@dataclass(frozen=True, eq=False, repr=False)
class Lifetime(Kernel):
    """Decays in a histogram of photons. ``options`` are those that it was made with."""

    options: dict[str, Any] = field(default_factory=dict, kw_only=True)
    timing_doubt: float = field(default=0.0, kw_only=True)  # of a response that was estimated

    listed: ClassVar[tuple[str, ...]] = ("baseline",)
    least_signal = 8.0  # weights from the fit understate it

    @property
    def lines_expected(self) -> float:
        return LIFETIME_LINES

    def _recorded(self, data: Array) -> Array:
        """Say which channels are within the converter's range. Those outside hold no counts, not even dark ones."""
        time, counts = self.axis[self.order], data[self.order]
        if not (lit := np.flatnonzero(counts > 0)).size:
            raise ValueError("there are no counts in the window")
        if not are_counts(counts):
            counts = counts * (1e4 / counts.max())
        stretch, live = max(int(np.ptp(lit)) // 20, 3), np.ones(data.size, bool)
        before, after = counts[lit[0] : lit[0] + stretch], counts[: lit[-1] + 1][-stretch:]
        # Empty channels just before the rise are only dark.
        if before.mean() * min(lit[0], 4 * stretch) > MISSING and before.max() < 2 * before[0] + MISSING:
            live &= (self.axis >= time[lit[0]]) | (before.max() > 0.5 * counts.max())
        # A steep decay also ends within a few channels.
        is_edge = after[-1] > MISSING or stretch > 10 or lit[-1] > 0.7 * time.size
        if is_edge and after.mean() * min(time.size - 1 - lit[-1], 4 * stretch) > MISSING:
            live &= self.axis <= time[lit[-1]]
        return live

    def start(self, data: Array) -> Estimate:
        live, distribution = self._recorded(data) & self.used, np.zeros(self.grid.size)
        photons = data[live].clip(0).sum()
        start, level = _summit(self, data), max(np.quantile(data[live], 0.1), 0.02 * photons / live.sum())
        delay = mean_of((self.axis - start)[live].clip(0), (data - level)[live].clip(0))
        distribution[np.abs(self.grid - np.nan_to_num(delay)).argmin()] = photons
        return Estimate(distribution, {"baseline": level, "start": start})

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        model, live = super().linearise(data, total, about), self._recorded(data)
        return replace(model, live=live if model.live is None else live & model.live)

    def _rebuilt(self, counts: Array, **changes: Any) -> "Lifetime":
        """Return it with other options, and without the channels that these counts show were not recorded."""
        times = self.axis[self.used & self._recorded(counts)]
        options: dict[str, Any] = self.options | changes | {"window": (times.min(), times.max())}
        return replace(
            cast(Lifetime, lifetime(self.axis, **options)), names=self.names, timing_doubt=self.timing_doubt
        )

    def for_image(self, pixels: Array) -> "Lifetime":
        """Leave out the channels that no pixel recorded, and estimate a missing response."""
        counts = pixels.sum(axis=tuple(range(pixels.ndim - 1)), dtype=float)
        if self.options["response"] is not None:
            return self._rebuilt(counts)
        order = self.order[self._recorded(counts)[self.order]]
        kernel = self._rebuilt(
            counts, response=estimated_response(self.axis, counts, order, self.options["period"]), shift=0.0
        )
        return replace(
            kernel, timing_doubt=ESTIMATED_RESPONSE * cast(Excitation, kernel.nuisance[-1]).pulse.width
        )

    def shared_by(self, curves: Array, fit: Callable[[Kernel, Array], Estimate]) -> Kernel:
        counts = curves.sum(axis=0)
        try:
            kernel = self.for_image(counts)
        except ValueError:  # tails alone
            return self
        if None not in (kernel.options["shift"], kernel.options["period"]):
            return kernel
        shift, period = cast(Excitation, kernel.nuisance[-1]).timing(fit(kernel, counts).parameters)
        return kernel._rebuilt(counts, shift=shift, period=period)

    def weightings(self, bins: Array) -> list[dict[str, Array]]:
        return [{"amplitude": self.grid[bins]}]

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        slow = self._faint_tail(distribution)
        return {
            "mean_lifetime": mean_of(self.grid, distribution),
            "amplitude_mean_lifetime": 1 / mean_of(1 / self.grid, distribution),
            "tail_share": slow.sum(axis=-1) / np.maximum(distribution.sum(axis=-1), 1e-300),
            "main_lifetime": mean_of(self.grid, distribution - slow),
        }

    def _faint_tail(self, distribution: Array) -> Array:
        """Return a trace of very slow light, such as afterpulsing."""
        typical = np.exp(mean_of(np.log(self.grid), distribution))[..., None]
        slow = distribution * (self.grid > TAIL_LIFETIME * typical)
        return slow * (
            slow.sum(axis=-1, keepdims=True) < TAIL_SHARE * distribution.sum(axis=-1, keepdims=True)
        )


class ConvolvedLifetime(Lifetime):
    """Decays behind a response, whose own errors are part of the noise."""

    listed = "baseline", "shift"
    most_precision: ClassVar[float] = 8000.0  # beyond it, the cells are coarse beside the noise

    def prior(self, rng: np.random.Generator) -> Prior:
        return pixel_prior(rng, cast(Excitation, self.nuisance[-1]), self.order, self.timing_doubt)

    def start(self, data: Array) -> Estimate:
        timing, recorded = cast(Excitation, self.nuisance[-1]), self._recorded(data)
        live, distribution = recorded & self.used, np.zeros(self.grid.size)
        photons = data[live].clip(0).sum()
        rough = timing.pulse.rough_fit(np.where(recorded, data, np.quantile(data[live], 0.1)), timing.shift)
        distribution[rough.bin] = photons * (1 - rough.background)
        parameters = {"baseline": photons * max(rough.background, 0.02) / live.sum()}
        arrival = timing.pulse.onset + rough.shift
        is_seen = self.axis.min() - timing.pulse.width / 2 < arrival < self.axis[live].max()
        if timing.shift is None and rough.gain > PLAIN_SHIFT and is_seen:
            parameters["shift"] = rough.shift
        if timing.period is None and timing.overlap(distribution) > NOTICEABLE:
            parameters["period"] = timing.pulse.span
        return Estimate(distribution, parameters)

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        model = super().linearise(data, total, about)
        return (
            replace(model, noise=partial(self._noise, data, about)) if about and are_counts(data) else model
        )

    def _noise(self, data: Array, about: Estimate) -> Weighting:
        terms, live = cast(Excitation, self.nuisance[-1]), self.used & self._recorded(data)
        counting = self.noise.weighting(self.trial(data, about)._replace(order=self.order[live[self.order]]))
        if about.distribution.sum() < min(0.1 * terms.pulse.photons, 1e4):
            return counting
        errors = terms.pulse.errors(
            about.distribution, about.parameters.get("scatter", 0.0), *terms.timing(about.parameters)
        )
        return counting._replace(mixing=SharedShapes.of(errors * live / counting.spread))


def _channel(time: Array) -> float:
    return float(np.median(np.diff(np.unique(time))))


def _tail(time: Array, since: Array, lifetimes: Array, period: float | None) -> Array:
    since = since % period if period else since
    falling = np.exp(-np.clip(np.outer(since, 1 / lifetimes), 0, 100)) * (since >= 0)[:, None]
    return falling * np.expm1(-_channel(time) / lifetimes) / np.expm1(-(period or np.inf) / lifetimes)


def _from_channels(setup: Setup) -> None:
    """Make times of channels that a file only counts, or does not even count."""
    if "channel" in setup.options or not setup.axes:
        channels = setup.axes[0] if setup.axes else np.arange(setup.points)
        setup.axes = [channels * positive(setup.options.get("channel", 1.0), "--channel")]
        setup.unit = setup.unit or ("" if "channel" in setup.options else "channels")
    if "period" in setup.stated:
        setup.options.setdefault("period", setup.stated["period"])
    if "response" not in setup.options:
        setup.notes.append("Only the tail is fitted; to fit the whole decay add --response FILE.")


@experiment(counts_channels=True, prepare=_from_channels)
def lifetime(
    time: ArrayLike,
    response: ArrayLike | None = None,
    *,
    period: float | None = None,
    shift: float | None = None,
    grid: Grid = None,
    window: Window = None,
    unit: str = "",
) -> Kernel:
    """Photon counts: decays convolved with the instrument's response, by Poisson's likelihood.

    The distribution is the photons that each lifetime emits, so it is weighted by intensity. A background
    (``baseline``) and scattered light (``scatter``) are fitted where the data call for them. Without a
    response, only the tail after the pulse is fitted.

    The mean lifetimes count all of the light. ``main_lifetime`` leaves out what is over four times slower than
    the log mean, if that is under 2% of the photons, as afterpulsing is; ``tail_share`` says how much.

    Parameters
    ----------
    time
        The time of each channel.
    response
        The instrument's response in the same channels. Its own background is removed.
    period
        The time between pulses, such as 12.5 ns at 80 MHz; 0 if their light does not overlap. By default it is
        found from the light before the pulse, which needs the response.
    shift
        How much later the decay's pulse comes than the response's. By default it is fitted where the data show one.
    grid, window, unit
        As for ``t2``. The default grid runs from a third of a channel to one and a half times the time span.
    """
    axis, used = measured_axis(time, "time", window, signed=True)
    if np.unique(axis[used]).size < 3:
        raise ValueError("time needs at least three different values in the window")
    channel, span = _channel(axis), np.ptp(axis[used])
    if period and not 3 * channel < positive(period, "period") < 1e6 * span:
        raise ValueError(
            f"a period of {period:g} does not suit channels of {channel:g}: give it in the unit of time"
        )
    values = log_grid(
        grid, (2 if response is None else 1 / 3) * channel, max(1.5 * span, 10 * channel), axis.size
    )
    scales = (Scale(axis, "time", unit),), (Scale(values, "lifetime", unit, True),)
    options = {
        "response": None,
        "period": period,
        "shift": shift,
        "grid": None if grid is None else values,
        "unit": unit,
    }
    if response is None:
        if shift is not None:
            raise ValueError("shift is that of the response: give the response too")
        tail = _tail(axis, axis - axis[used].min(), values, period)
        return Lifetime(
            "lifetime",
            (tail,),
            *scales,
            used,
            nuisance=(Background(), Start(period)),
            noise=Poisson(),
            options=options,
        )
    light = vector(aligned(response, index_of_rows(time), "response", "time"), "response")
    if light.size != axis.size:
        raise ValueError(
            f"the response has {light.size} channels, but time has {axis.size}: record both alike"
        )
    if shift is not None and abs(shift := float(finite(shift, "shift"))) >= np.ptp(axis):
        raise ValueError(f"a shift of {shift:g} is longer than the histogram: give it in the unit of time")
    pulse = Pulse(axis, light, values)
    terms = Background(), Excitation(pulse, shift, period)
    matrix = pulse.decays(shift or 0.0, period or 0.0)
    return ConvolvedLifetime(
        "lifetime",
        (matrix,),
        *scales,
        used,
        nuisance=terms,
        noise=Poisson(),
        options=options | {"response": light.copy()},
    )
