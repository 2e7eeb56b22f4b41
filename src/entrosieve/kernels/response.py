"""An instrument's response, estimated from the rise of a bright decay where none was measured."""

import numpy as np

from ..compute.arrays import Array
from .pulse import Pulse

LIFETIMES = 24  # that the decay is made of


def _gaussian(time: Array, centre: float, width: float, period: float) -> Array:
    from scipy.special import ndtr

    channel, since = np.median(np.diff(np.unique(time))), time - centre
    since = (since + period / 2) % period - period / 2 if period else since
    return ndtr((since + channel) / width) - ndtr(since / width) + 1e-300


def estimated_response(time: Array, counts: Array, order: Array, period: float | None) -> Array:
    """Return the Gaussian behind which a sum of decays fits the channels in ``order`` best.

    No decay is let be faster than the response is wide, since an earlier response would do as well.
    """
    from scipy.optimize import minimize, nnls

    times, light = time[order], counts[order]
    channel, span = np.median(np.diff(np.unique(times))), np.ptp(times)
    summit, level = int(light.argmax()), np.quantile(light, 0.02)
    dark = np.flatnonzero(light[:summit] < level + 0.2 * (light[summit] - level))
    if not dark.size or light[summit] - level < 10 * np.sqrt(level + 1):
        raise ValueError("the decays show no rise from which to estimate the response: give a measured one")
    rise = max(times[summit] - times[dark[-1]], channel)
    # An instrument's flaws, of a few parts in a thousand, must not outweigh the rise.
    weights = 1 / np.sqrt(np.maximum(light, 1) + (0.003 * light) ** 2)

    def response(x: Array) -> tuple[Array, float]:
        width = float(np.clip(rise / 3 * np.exp(x[1]), channel / 5, span / 8))
        return _gaussian(
            time, times[dark[-1]] + rise * (0.5 + np.clip(x[0], -2, 2)), width, period or 0.0
        ), width

    def misfit(x: Array) -> float:
        shape, width = response(x)
        pulse = Pulse(time, shape, np.geomspace(2 * width, span, LIFETIMES))
        columns = np.c_[pulse.decays(0.0, pulse.span if period is None else period), np.ones(time.size)][
            order
        ]
        return float(np.log(nnls(columns * weights[:, None], light * weights, maxiter=10_000)[1] + 1e-300))

    options = {"initial_simplex": [[0, 0], [0.2, 0], [0, 0.4]], "xatol": 0.004, "fatol": 0.01}
    return response(minimize(misfit, np.zeros(2), method="Nelder-Mead", options=options).x)[0]
