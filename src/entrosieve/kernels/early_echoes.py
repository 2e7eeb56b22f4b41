"""What no sum of decays fits at the start of an echo train: spoilt echoes, and a solid's Gaussian decay."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from ..compute.arrays import Array
from .base import Kernel
from .linear import Estimate, LinearModel, Parameters
from .nuisance import Element, Nuisance, Pilot, value_of, without

MOST_SPOILT = 6
SPOILT_PRICE, ECHO_PRICE, SOLID_PRICE = 8.0, 5.0, 8.0  # in log evidence; the second is for each echo
FORCED_PRICE = (
    -1e3
)  # finite, since terms are proposed from an account without them, whose evidence must be too
LEAST_SPOILT, LEAST_SOLID = 0.005, 0.03  # of the first echoes, and of the total


def fastest_seen(kernel: Kernel, spoilt: int) -> float:
    """Return the least T2 that several sound echoes show. A faster one would only follow the next spoilt echo."""
    return float(min(2 * kernel.axis[kernel.order[spoilt]], np.median(kernel.grid)))


def _seen(kernel: Kernel, spoilt: int) -> Array:
    return 1.0 * (kernel.grid >= fastest_seen(kernel, spoilt))


class Spoilt(Nuisance):
    """How many of the first echoes are left out, as ringing or imperfect pulses call for."""

    names, adapts = ("spoilt",), False

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        if not (count := value_of(about, "spoilt")):
            return model
        live = np.ones(kernel.used.size, bool)
        live[kernel.order[: int(count)]] = False
        model = model.turned(_seen(kernel, int(count))) if model.total is None else model
        return replace(model, live=live).at(spoilt=count)

    def proposals(self, kernel: Kernel, pilot: Pilot) -> Iterable[Parameters]:
        if "spoilt" in (present := pilot.estimate.parameters):
            return [without(present, "spoilt")]
        if kernel.order.size < 4 * MOST_SPOILT:
            return []
        first = kernel.order[:MOST_SPOILT]
        alone = (np.arange(kernel.used.size) == first[:, None]) * 1.0
        tried = [
            pilot.gain(np.r_[alone[:count], -alone[:count]], _seen(kernel, count))
            for count in range(1, first.size + 1)
        ]
        gains = np.array([gain for gain, _ in tried]) - 2 * (
            SPOILT_PRICE + ECHO_PRICE * np.arange(1, first.size + 1)
        )
        best = int(gains.argmax())
        is_large = (
            np.abs(pilot.data - kernel.predict(*pilot.estimate))[first].max()
            > LEAST_SPOILT * np.abs(pilot.data[first]).max()
        )
        return [{**present, "spoilt": best + 1.0}] if gains[best] > 0 and is_large else []

    def cost(self, kernel: Kernel, estimate: Estimate) -> float:
        count = value_of(estimate, "spoilt")
        return SPOILT_PRICE + ECHO_PRICE * count if count else 0.0


def _gaussian(time: Array, width: Array) -> Array:
    return np.exp(-np.minimum((time / width) ** 2, 100))


class Solid(Element):
    """``solid * exp(-(time / solid_time) ** 2)``, which is not part of the distribution."""

    def __init__(self, time: Array, used: Array, always: bool) -> None:
        times = np.unique(time[used & (time > 0)])
        widths = np.geomspace(
            times[min(2, times.size - 1)], times[-1] / 2 if always else times[times.size // 4], 20
        )
        super().__init__(
            ("solid", "solid_time"), partial(_gaussian, time), widths, FORCED_PRICE if always else SOLID_PRICE
        )
        self.adapts = always

    def proposals(self, kernel: Kernel, pilot: Pilot) -> Iterable[Parameters]:
        least = LEAST_SOLID * pilot.estimate.distribution.sum() * (not self.adapts)
        found = super().proposals(kernel, pilot)
        return [
            without(values, "spoilt") if "solid" in values else values
            for values in found
            if values.get("solid", np.inf) >= least
        ]
