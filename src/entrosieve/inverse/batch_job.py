"""One kernel and its options, applied to blocks of curves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..compute.arrays import Array, numbers
from ..entropy.family import SIGNED, power_of
from ..kernels.base import Kernel
from .candidates import candidates_of, norm_unit, precision_for, stopping_rule
from .ensemble import fit_ensembles
from .models import sines_on
from .path import trace
from .pilot import has_signal
from .problem import Problem, checked_sigma
from .solution import Solution, log_mean, typical_noise

STATUSES = "fitted", "no signal", "masked", "empty", "not finite", "noise unknown", "failed"
FITTED, NO_SIGNAL, MASKED, EMPTY, NOT_FINITE, NOISE_UNKNOWN, FAILED = range(len(STATUSES))
Maps = dict[str, Array]


@dataclass(frozen=True)
class Job:
    """``single`` is ``invert`` or ``select``, and ``options`` all its arguments but the kernel, data and sigma."""

    single: Callable[..., Any]
    kernel: Kernel
    sigma: Array | None  # shared by the curves, unless each block brings its own
    options: dict[str, Any]

    @property
    def selects(self) -> bool:
        return "q" in self.options

    def one(self, curve: Array, sigma: Array | None) -> Solution:
        return self.single(self.kernel, curve, self.sigma if sigma is None else sigma, **self.options)

    @cached_property
    def _stops(self) -> tuple[Any, ...]:
        return tuple(self.options.get(name) for name in ("size", "tolerance", "indices"))

    @cached_property
    def _template(self) -> Problem:
        """A curve of zeros, posed so that the kernel is factored once."""
        model = self.kernel.linearise(np.zeros(self.kernel.used.size), self.options["total"], None)
        settings = {"weighted": self.options.get("weighted", True), "precision": precision_for(*self._stops)}
        return Problem.pose(
            self.kernel, model, checked_sigma(self.kernel, self.sigma), self.options["baseline"], **settings
        )

    @cached_property
    def _rules(self) -> tuple[Any, ...]:
        candidates = candidates_of(self._template)
        return candidates, stopping_rule(self._template, len(candidates.span), *self._stops)

    @cached_property
    def is_linear(self) -> bool:
        """Whether one factorisation serves every curve."""
        return not self.kernel.refinements and len(self.kernel.grids) == 1

    def blank(self, count: int) -> Maps:
        """Return the maps of curves that have not been fitted. This also checks the options."""
        maps = {
            name: np.full(count, np.nan)
            for name in ("total", "log_mean", "sigma", *self.kernel.parameter_names)
        }
        maps |= {
            "distribution": np.full((count, *self.kernel.grid_shape), np.nan),
            "status": np.full(count, MASKED, np.int8),
        }
        if self.selects:
            most = self._rules[1].most if self.is_linear else min(self.kernel.shape)
            maps |= {
                "selected": np.full((count, most), -1, np.int32),
                "multipliers": np.full((count, most), np.nan),
            }
        return maps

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
            sigma = sigma.reshape(len(data), *sigma.shape[-len(self.kernel.axes) :])
            status[
                (status == FITTED) & ~((sigma > 0) & (sigma < np.inf)).reshape(len(data), -1).all(axis=1)
            ] = NOISE_UNKNOWN
        maps["status"][:] = status if mask is None else np.where(mask.ravel(), status, MASKED)
        good = np.flatnonzero(maps["status"] == FITTED)
        if self.is_linear and good.size and (sigma is None or sigma.size == len(data)):
            self._together(data[good], None if sigma is None else sigma.ravel()[good], good, maps)
        else:
            for k in good.tolist():
                self._alone(data[k], None if sigma is None else sigma[k], k, maps)
        profiles = maps["distribution"].reshape(len(data), self.kernel.grid.size, -1).sum(axis=2)
        maps["total"] = profiles.sum(axis=1)
        maps["status"][maps["total"] == 0] = NO_SIGNAL
        if self.kernel.grids[0].logarithmic:
            maps["log_mean"] = log_mean(profiles, self.kernel.grid)
        return maps

    def _alone(self, curve: Array, sigma: Array | None, k: int, maps: Maps) -> None:
        try:
            found: Any = self.one(curve, sigma)
        except ValueError:
            maps["status"][k] = FAILED
            return
        maps["distribution"][k], maps["sigma"][k] = found.distribution, typical_noise(found.sigma)
        for name in self.kernel.parameter_names:
            maps[name][k] = found.parameters.get(name, 0.0)
        if self.selects:
            maps["selected"][k, : found.selected.size], maps["multipliers"][k, : found.selected.size] = (
                found.selected,
                found.multipliers,
            )

    def _together(self, data: Array, sigma: Array | None, rows: Array, maps: Maps) -> None:
        model = self.kernel.linearise(self.kernel.to_rows(data), self.options["total"], None)
        problem = self._template.with_curves(model, sigma)
        pilots = problem.survey()
        first = pilots.first
        if self.selects:
            power = SIGNED if self.options["signed"] else power_of(self.options["q"])
            candidates, rule = self._rules
            paths = trace(problem.curves, pilots, candidates, rule, norm_unit(problem), power)
            maps["selected"][rows], maps["multipliers"][rows] = paths.selected, paths.multipliers[:, 1:]
            masses = paths.mass * paths.total[:, None]
        else:
            masses, _ = fit_ensembles(problem.curves, pilots, sines_on(self.kernel.grid_shape))
            gain = problem.unfitted(first) - pilots.outside - pilots.least
            masses = problem.settled_mass(
                masses, has_signal(gain, pilots.noise, pilots.freedom, self.kernel.least_signal)
            )
        distribution, parameters = problem.estimate(masses, first)
        unknown = np.isnan(masses[:, 0])
        maps["distribution"][rows], maps["status"][rows[unknown]] = distribution, NOISE_UNKNOWN
        maps["sigma"][rows] = pilots.noise / problem.inflation * problem.unit * typical_noise(problem.spread)
        for name in self.kernel.parameter_names:
            maps[name][rows] = np.where(unknown, np.nan, parameters.get(name, 0.0))
