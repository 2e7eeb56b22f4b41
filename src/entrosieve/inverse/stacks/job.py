"""A method and a posing, applied to a block of curves. A single curve is a block of one."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ...compute.arrays import Array, finite, numbers
from ...kernels.base import Kernel
from ...noise.gaussian import Gaussian
from ..problem.curves import Problem
from ..problem.posing import Posing
from ..solution import Solution, log_mean, typical_noise

STATUSES = "fitted", "no signal", "masked", "empty", "not finite", "noise unknown", "failed"
FITTED, NO_SIGNAL, MASKED, EMPTY, NOT_FINITE, NOISE_UNKNOWN, FAILED = range(len(STATUSES))
Maps = dict[str, Array]


class Method(Protocol):
    """What ``invert`` and ``select`` each are. A solver's answer has ``masses``, with NaN where the noise is unknown."""

    def solve(self, problem: Problem) -> Any: ...
    def result(self, posing: Posing, problem: Problem, answer: Any) -> Solution: ...
    def blank_maps(self, posing: Posing, count: int) -> Maps: ...
    def maps(self, answer: Any) -> Maps: ...


@dataclass(frozen=True)
class Job:
    method: Method
    posing: Posing

    @property
    def kernel(self) -> Kernel:
        return self.posing.kernel

    def _with(self, sigma: Array | None) -> Posing:
        return self.posing if sigma is None else replace(self.posing, noise=Gaussian(sigma))

    def one(self, data: Any, sigma: Array | None = None) -> Solution:
        """Return the full result of one curve."""
        curve, posing = finite(data, "data", allow_complex=self.kernel.takes_complex), self._with(sigma)
        if curve.shape != self.kernel.data_shape:
            raise ValueError(
                f"data has shape {curve.shape}, but the kernel of shape {self.kernel.shape} expects "
                f"{self.kernel.data_shape}: give one value for each of its rows, or transpose it"
            )
        ((_, problem),) = posing.problems(curve[None].copy())
        return self.method.result(posing, problem, self.method.solve(problem))

    def blank(self, count: int) -> Maps:
        """Return the maps of curves that have not been fitted."""
        maps = {
            name: np.full(count, np.nan)
            for name in ("total", "log_mean", "sigma", *self.kernel.parameter_names)
        }
        maps |= {
            "distribution": np.full((count, *self.kernel.grid_shape), np.nan),
            "status": np.full(count, MASKED, np.int8),
        }
        return maps | self.method.blank_maps(self.posing, count)

    def __call__(self, block: Any, mask: Array | None, sigma: Array | None) -> Maps:
        """Fit a block. ``sigma`` has a row for each curve, of one value or one for each measurement."""
        data = numbers(block, "data", allow_complex=self.kernel.takes_complex).reshape(
            -1, *self.kernel.data_shape
        )
        flat, maps = data.reshape(len(data), -1), self.blank(len(data))
        status = np.where(
            np.isfinite(flat).all(axis=1), np.where(flat.any(axis=1), FITTED, EMPTY), NOT_FINITE
        )
        if sigma is not None:
            status[
                (status == FITTED) & ~((sigma > 0) & (sigma < np.inf)).reshape(len(data), -1).all(axis=1)
            ] = NOISE_UNKNOWN
        maps["status"][:] = status if mask is None else np.where(mask.ravel(), status, MASKED)
        good = np.flatnonzero(maps["status"] == FITTED)
        if self.posing.is_shared and good.size and (sigma is None or sigma.size == len(data)):
            for rows, problem in self.posing.problems(
                data[good], None if sigma is None else sigma.ravel()[good]
            ):
                self._record(problem, good[rows], maps)
        else:
            for k in good.tolist():
                try:
                    ((_, problem),) = self._with(None if sigma is None else sigma[k]).problems(
                        data[k : k + 1]
                    )
                    self._record(problem, np.array([k]), maps)
                except ValueError:  # the result fits it again to say why
                    maps["status"][k] = FAILED
        profiles = maps["distribution"].reshape(len(data), self.kernel.grid.size, -1).sum(axis=2)
        maps["total"] = profiles.sum(axis=1)
        maps["status"][maps["total"] == 0] = NO_SIGNAL
        if self.kernel.grids[0].logarithmic:
            maps["log_mean"] = log_mean(profiles, self.kernel.grid)
        return maps

    def _record(self, problem: Problem, rows: Array, maps: Maps) -> None:
        answer = self.method.solve(problem)
        (distributions, parameters), unknown = problem.estimate(answer.masses), np.isnan(answer.masses[:, 0])
        maps["distribution"][rows] = distributions.reshape(-1, *self.kernel.grid_shape)
        maps["status"][rows[unknown]] = NOISE_UNKNOWN
        maps["sigma"][rows] = problem.noise * typical_noise(problem.frame.spread)
        for name in self.kernel.parameter_names:
            maps[name][rows] = np.where(unknown, np.nan, parameters.get(name, 0.0))
        for name, values in self.method.maps(answer).items():
            width = min(values.shape[1], maps[name].shape[1])
            maps[name][rows, :width] = values[:, :width]
