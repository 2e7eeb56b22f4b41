"""Fluorescence lifetimes from time-correlated photon counting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, vector
from ..compute.jit import entry, paced
from ..compute.lanes import each, where
from ..compute.names import aligned, index_of_rows
from .base import (
    Estimate,
    Grid,
    Kernel,
    LinearModel,
    Parameters,
    Scale,
    Window,
    log_grid,
    mean_of,
    measured_axis,
    term,
)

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


@dataclass(frozen=True, eq=False, repr=False)
class Lifetime(Kernel):
    """Decays convolved with ``response``, which sums to 1; without one, the tail after the highest count."""

    response: Array | None

    parameter_names = "baseline", "shift", "start"
    refinements = 4

    def _matrix(self, parameters: Parameters) -> Array:
        if self.response is not None:
            return _matrix(self.axis, self.response, self.grid, float(parameters.get("shift", 0.0)))
        since = self.axis - float(parameters.get("start", self.axis[self.used].min()))
        return _tail(self.axis, since, self.grid)

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        time, order = self.axis, self.order
        if not (data[order] > 0).any():
            raise ValueError("there are no counts in the window")
        # Channels outside the converter's range hold no counts, not even the background's.
        lit = time[order][data[order] > 0]
        live = (time >= lit[0]) & (time <= lit[-1])
        origin = {"start": float(time[order][np.argmax(data[order])])}
        if self.response is None:
            live &= time >= origin["start"]
        elif about is None:
            origin = {"shift": _rise(time, data) - _rise(time, self.response)}
        else:
            origin = {"shift": float(about.parameters["shift"])}
        matrix, nuisance, expected = self._matrix(origin), {"baseline": np.ones(time.size)}, data
        if about is not None:
            expected = matrix @ about.distribution + about.parameters["baseline"]
            # Past the rise, a shift cannot be told from a change of scale.
            if self.response is not None and about.distribution.any() and time[order[0]] < _rise(time, data):
                step = 0.25 * _channel(time)
                later, earlier = (
                    self._matrix({"shift": origin["shift"] + s}) @ about.distribution for s in (step, -step)
                )
                nuisance["shift"] = (later - earlier) / (2 * step)
        # Weights from the fit, not from the counts, make least squares Poisson's maximum likelihood.
        counted = bool((data == np.round(data)).all())
        floor = (0.2 if about else 1.0) if counted else 1e-4 * data.max()
        spread = np.where(live, np.sqrt(np.maximum(expected, floor)), np.inf)
        return LinearModel(
            (matrix,), data, nuisance, origin, spread=spread, offset=False, total=total, counted=counted
        )

    def predict(self, distribution: Array, parameters: Parameters) -> Array:
        return distribution @ self._matrix(parameters).T + term(parameters, "baseline")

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
    if response is None:
        return Lifetime("lifetime", (_tail(axis, axis - axis[used].min(), values),), *scales, used, None)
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
    return Lifetime("lifetime", (_matrix(axis, light, values, 0.0),), *scales, used, light)
