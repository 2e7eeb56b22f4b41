"""Fluorescence lifetimes from time-correlated photon counting."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, positive, vector
from ..compute.jit import entry, paced
from ..compute.lanes import each, where
from ..compute.names import aligned, index_of_rows
from ..noise.poisson import Poisson
from .base import Grid, Kernel, Scale, Window, log_grid, measured_axis
from .linear import Estimate, LinearModel, Parameters, mean_of
from .nuisance import Linear, Nuisance
from .registry import Setup, experiment

TAIL_LIFETIME, TAIL_SHARE = 4.0, 0.02  # times the log mean, and of the photons


@entry
def _convolved(time: Array, response: Array, lifetimes: Array, out: Array) -> None:
    """Fill in the share of each lifetime's photons that fall in each channel.

    Light that arrives within a channel is taken to be spread evenly over it.
    """
    step = 0.0
    stock, kept, prompt = np.zeros(lifetimes.size), np.zeros(lifetimes.size), np.zeros(lifetimes.size)
    for i in paced(time.size):
        width = time[i + 1] - time[i] if i + 1 < time.size else step
        if abs(width - step) > 1e-9 * width:
            step = width
            for j in each(lifetimes.size):
                kept[j] = np.exp(-step / lifetimes[j])
                prompt[j] = 1.0 + np.expm1(-step / lifetimes[j]) * lifetimes[j] / step
        for j in each(lifetimes.size):
            out[i, j] = stock[j] * (1.0 - kept[j]) + response[i] * prompt[j]
            left = stock[j] + response[i] - out[i, j]
            stock[j] = where(abs(left) > 1e-40, left, 0.0)


def _matrix(time: Array, response: Array, lifetimes: Array, shift: float) -> Array:
    channels, where = np.unique(time, return_inverse=True)
    light = np.bincount(where, response) / np.bincount(where)
    out = np.empty((channels.size, lifetimes.size))
    _convolved(channels, np.interp(channels - shift, channels, light, 0, 0), np.array(lifetimes), out)
    return out[where]


def _rise(time: Array, counts: Array) -> float:
    """Return when the counts first reach half their height."""
    return float(time[counts >= (counts.max() + np.median(counts)) / 2].min())


class Shift(Nuisance):
    """How much later the decay's pulse comes than the ``response``, which sums to 1."""

    names, refinements = ("shift",), 4

    def __init__(self, response: Array) -> None:
        self.response = response

    def factors(self, kernel: Kernel, parameters: Parameters) -> tuple[Array, ...]:
        return (_shifted(kernel, self, float(parameters.get("shift", 0.0))),)

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        time, rise = kernel.axis, _rise(kernel.axis, model.target)
        shift = rise - _rise(time, self.response) if about is None else float(about.parameters["shift"])
        # Past the rise, a shift cannot be told from a change of scale.
        if about is not None and about.distribution.any() and time[kernel.order[0]] < rise:
            step = 0.25 * _channel(time)
            later, earlier = (_shifted(kernel, self, shift + s) @ about.distribution for s in (step, -step))
            model = model.plus("shift", (later - earlier) / (2 * step))
        return replace(model, factors=(_shifted(kernel, self, shift),), origin={"shift": shift})


@lru_cache(maxsize=1)  # the noise model asks for the matrix that the linear model has just used
def _shifted(kernel: Kernel, term: Shift, shift: float) -> Array:
    return _matrix(kernel.axis, term.response, kernel.grid, shift)


class Start(Nuisance):
    """Without a response, the decay is fitted from its highest count on."""

    names = ("start",)

    def factors(self, kernel: Kernel, parameters: Parameters) -> tuple[Array, ...]:
        start = float(parameters.get("start", kernel.axis[kernel.used].min()))
        return (_tail(kernel.axis, kernel.axis - start, kernel.grid),)

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        origin = {"start": float(kernel.axis[kernel.order][np.argmax(model.target[kernel.order])])}
        return replace(
            model, factors=self.factors(kernel, origin), origin=origin, live=kernel.axis >= origin["start"]
        )


class Lifetime(Kernel):
    """Decays in a histogram of photons."""

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        lit = self.axis[self.order][data[self.order] > 0]
        if not lit.size:
            raise ValueError("there are no counts in the window")
        model = super().linearise(data, total, about)
        # Channels outside the converter's range hold no counts, not even the background's.
        live = (self.axis >= lit[0]) & (self.axis <= lit[-1])
        return replace(model, live=live if model.live is None else live & model.live)

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        slow = self._faint_tail(distribution)
        main = distribution - slow
        return {
            "mean_lifetime": mean_of(self.grid, main),
            "amplitude_mean_lifetime": 1 / mean_of(1 / self.grid, main),
            "tail_share": slow.sum(axis=-1) / np.maximum(distribution.sum(axis=-1), 1e-300),
        }

    def _faint_tail(self, distribution: Array) -> Array:
        """Return a trace of very slow light, such as afterpulsing, which would dominate the mean's error."""
        typical = np.exp(mean_of(np.log(self.grid), distribution))[..., None]
        slow = distribution * (self.grid > TAIL_LIFETIME * typical)
        return slow * (
            slow.sum(axis=-1, keepdims=True) < TAIL_SHARE * distribution.sum(axis=-1, keepdims=True)
        )


def _channel(time: Array) -> float:
    return float(np.median(np.diff(np.unique(time))))


def _tail(time: Array, since: Array, lifetimes: Array) -> Array:
    falling = np.exp(-np.clip(np.outer(since, 1 / lifetimes), 0, 100)) * (since >= 0)[:, None]
    return falling * -np.expm1(-_channel(time) / lifetimes)


def _background(time: Array, light: Array) -> Array | float:
    """Return the dark counts under a response, which show only where most of it is faint."""
    lit = time[light > 0]
    live = (time >= lit.min(initial=np.inf)) & (time <= lit.max(initial=-np.inf))
    if not lit.size or np.mean(light[live] <= 0.01 * light.max()) < 0.8:
        return 0.0
    level = np.median(light[live])
    if (light == np.round(light)).all():  # the median of a few counts is not their mean
        level = light[live & (light <= level + 4 * np.sqrt(level) + 2)].mean()
    return live * level


def _from_channels(setup: Setup) -> None:
    """Make times of channels that a file only counts, or does not even count."""
    if "channel" in setup.options or not setup.axes:
        channels = setup.axes[0] if setup.axes else np.arange(setup.points)
        setup.axes = [channels * positive(setup.options.get("channel", 1.0), "--channel")]
        setup.unit = setup.unit or ("" if "channel" in setup.options else "channels")
    if "response" not in setup.options:
        setup.notes.append("Only the tail is fitted; to fit the whole decay add --response FILE.")


@experiment(counts_channels=True, prepare=_from_channels)
def lifetime(
    time: ArrayLike,
    response: ArrayLike | None = None,
    *,
    grid: Grid = None,
    window: Window = None,
    unit: str = "",
) -> Kernel:
    """Photon counts: decays convolved with the instrument's response, with Poisson noise.

    The distribution is the photons that each lifetime emits, so it is weighted by intensity. The
    background (``baseline``) and the response's ``shift`` are fitted. Without a response, the tail from
    the highest count on is fitted. The mean lifetimes leave out light over four times slower than the log
    mean if it is under 2% of the photons; ``tail_share`` reports it, and it stays in the distribution.

    Parameters
    ----------
    time
        The time of each channel.
    response
        The instrument's response in the same channels. Its own background is removed.
    grid, window, unit
        As for ``t2``. The default grid runs from two channels to half the time span.
    """
    axis, used = measured_axis(time, "time", window, signed=True)
    if np.unique(axis[used]).size < 3:
        raise ValueError("time needs at least three different values in the window")
    values = log_grid(grid, 2 * _channel(axis), max(np.ptp(axis[used]) / 2, 10 * _channel(axis)), axis.size)
    scales = (Scale(axis, "time", unit),), (Scale(values, "lifetime", unit, True),)
    background = Linear("baseline", 1.0)
    if response is None:
        tail = _tail(axis, axis - axis[used].min(), values)
        return Lifetime("lifetime", (tail,), *scales, used, nuisance=(background, Start()), noise=Poisson())
    light = vector(aligned(response, index_of_rows(time), "response", "time"), "response")
    if light.size != axis.size:
        raise ValueError(
            f"the response has {light.size} channels, but time has {axis.size}: record both alike"
        )
    light = light - _background(axis, light)
    # Well before the pulse there is only the noise of its dark counts.
    bright = axis[light >= 0.01 * light.max()]
    light = light * (axis >= bright.min(initial=np.inf) - np.ptp(bright if bright.size else axis))
    if not light.sum() > 0:
        raise ValueError("the response holds no light")
    light = light / light.sum()
    return Lifetime(
        "lifetime",
        (_matrix(axis, light, values, 0.0),),
        *scales,
        used,
        nuisance=(background, Shift(light)),
        noise=Poisson(),
    )
