"""A method and a posing, applied to a block of curves. A single curve is a block of one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ...compute.arrays import Array, finite
from ...compute.blocks import OUTLOOK, slices
from ...compute.interrupts import Abandoned
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...noise.gaussian import Gaussian
from ...noise.poisson import Poisson
from ..diagnosis import edge_shares
from ..figures import figures_of
from ..problem.curves import Problem
from ..problem.posing import Posing
from ..solution import Solution, typical_noise
from .intake import FAILED, FITTED, MASKED, NO_SIGNAL, NOISE_UNKNOWN, Block, checked
from .shortcut import Shortcut, own_shortcut

BLOCK_CURVES, BLOCK_VALUES = 512, 2**17
PLAIN_NEED = 3.0  # standard errors
Maps = dict[str, Array]


class Method(Protocol):
    """What ``invert`` and ``select`` each are. A solver's answer has ``masses``, with NaN where the noise is unknown."""

    @property
    def takes_shortcuts(self) -> bool: ...
    @property
    def selects(self) -> bool: ...
    @property
    def seed(self) -> int: ...
    def solve(self, problem: Problem) -> Any: ...
    def result(self, posing: Posing, problem: Problem, answer: Any) -> Solution: ...
    def blank_maps(self, posing: Posing, count: int) -> Maps: ...
    def maps(self, answer: Any) -> Maps: ...


@dataclass(frozen=True)
class Job:
    """Each curve is answered by the first that takes it: the stack's own prior, the kernel's rival, its prior, or the solver.

    ``regions`` are the parts of the grid whose shares are mapped.
    """

    method: Method
    posing: Posing
    regions: dict[str, Array] = field(default_factory=dict)
    keeps_distributions: bool = True
    pooled: Shortcut | None = None

    @property
    def kernel(self) -> Kernel:
        return self.posing.kernel

    @property
    def has_prior(self) -> bool:
        return self.method.takes_shortcuts and self.kernel.most_precision > 0 and self.posing.is_plain

    @cached_property
    def _own(self) -> Shortcut:
        return own_shortcut(self.posing).with_regions(self.regions)

    @cached_property
    def _rival(self) -> "Job | None":
        if not self.method.takes_shortcuts or (kernel := self.kernel.rival) is None:
            return None
        return Job(self.method, replace(self.posing, kernel=kernel), self.regions)

    def halo(self, sides: int) -> list[int]:
        """Return how far along each leading axis other curves bear on an answer."""
        return (
            self.pooled.neighbourhood.halo(sides)
            if self.pooled and self.pooled.neighbourhood
            else [0] * sides
        )

    def with_regions(self, regions: dict[str, Array]) -> "Job":
        return replace(self, regions=regions, pooled=self.pooled and self.pooled.with_regions(regions))

    def _with(self, sigma: Array | None) -> Posing:
        return self.posing if sigma is None else replace(self.posing, noise=Gaussian(sigma))

    def _for_rival(self, block: Block) -> Array:
        needs = np.zeros(len(block.data), bool)
        if self._rival and block.wanted.any():
            needs[block.wanted] = (
                self._rival.kernel.signs_of_need(self.kernel.to_rows(block.data[block.wanted])) > PLAIN_NEED
            )
        return needs

    def _may_be_weak(self, block: Block) -> bool:
        """Spare a bright histogram the making of a prior."""
        is_level = block.sigma is None or block.sigma.size == len(block.data)
        if not (self.has_prior and is_level and block.wanted.any()):
            return False
        if not isinstance(self.kernel.noise, Poisson):
            return True
        return bool((block.data @ self.kernel.used)[block.wanted].min() <= self.kernel.most_precision)

    def one(self, data: Any, sigma: Array | None = None) -> Solution:
        """Return the full result of one curve."""
        curve = finite(data, "data", allow_complex=self.kernel.takes_complex)
        if curve.shape != self.kernel.data_shape:
            raise ValueError(
                f"data has shape {curve.shape}, but the kernel of shape {self.kernel.shape} expects "
                f"{self.kernel.data_shape}: give one value for each of its rows, or transpose it"
            )
        block = checked(self.kernel, curve[None].copy(), None, None if sigma is None else sigma[None])
        posing = self._with(sigma)
        if self._rival and self._for_rival(block)[0]:
            return self._rival.one(curve, sigma)
        if self._may_be_weak(block) and (found := self._own.result(posing, block, self.method.seed)):
            return found
        ((_, problem),) = posing.problems(block.data)
        return self.method.result(posing, problem, self.method.solve(problem))

    def one_among(self, data: Any, mask: Array, sigma: Array | None, place: tuple[int, ...]) -> Solution:
        """Return the full result of one curve of a box that holds its halo."""
        own = None if sigma is None else sigma[place]
        if self.pooled:
            block = checked(self.kernel, data, mask, sigma, place)
            if found := self.pooled.result(self._with(own), block, self.method.seed):
                return found
        return self.one(data[place], own)

    def blank(self, count: int) -> Maps:
        """Return the maps of curves that have not been fitted."""
        names = [
            "total",
            "log_mean",
            "sigma",
            *self.kernel.parameter_names,
            *self.figure_names,
            "misfit",
            "edge_share",
        ]
        if self.has_prior or self.pooled:
            names += [f"{name}_sd" for name in self.figure_names]
        maps = {name: np.full(count, np.nan) for name in names}
        maps["distribution"] = np.full((count, *self.kernel.grid_shape), np.nan)
        maps["status"] = np.full(count, MASKED, np.int8)
        return maps | self.method.blank_maps(self.posing, count)

    @cached_property
    def figure_names(self) -> list[str]:
        terms = dict.fromkeys(self.kernel.parameter_names, np.ones(1))
        return list(
            figures_of(self.kernel, Estimate(np.ones((1, self.kernel.shape[1])), terms), self.regions)
        )

    def __call__(self, curves: Any, mask: Array | None, sigma: Array | None, core: Any = ...) -> Maps:
        """Fit the ``core`` of a block, whose other curves are its neighbours."""
        block = checked(self.kernel, curves, mask, sigma, core)
        rows = np.arange(len(block.data)).reshape(block.shape)[core].ravel()
        maps = self.blank(rows.size)
        maps["status"][:] = block.status[rows]
        if self.pooled:
            self.pooled.record(self.posing, block, maps, rows)
            block = block.some(rows)
        self._fill(block._replace(wanted=block.wanted & np.isnan(maps["sigma"])), maps)
        self._add_figures(maps)
        maps["status"][maps["total"] == 0] = NO_SIGNAL
        if not self.keeps_distributions:
            del maps["distribution"]
        return maps

    def _add_figures(self, maps: Maps) -> None:
        done = np.flatnonzero(np.isfinite(maps["distribution"].reshape(len(maps["status"]), -1)[:, 0]))
        for rows in (done[part] for part in slices(done.size, 4 * self.at_once)):
            masses = maps["distribution"][rows]
            terms = {name: maps[name][rows] for name in self.kernel.parameter_names}
            with np.errstate(invalid="ignore", divide="ignore"):
                figures = figures_of(
                    self.kernel, Estimate(masses.reshape(rows.size, -1), terms), self.regions
                )
            if self.kernel.grids[0].logarithmic:
                figures["edge_share"] = edge_shares(np.abs(masses), len(self.kernel.grids)).max(axis=(0, 1))
            for name, values in figures.items():
                maps[name][rows] = values

    def _fill(self, block: Block, maps: Maps) -> None:
        """Answer the wanted curves, each alone."""
        if self._rival and (needs := self._for_rival(block)).any():
            for name in self.kernel.parameter_names:
                maps[name][needs] = 0.0
            self._rival._fill(block._replace(wanted=needs), maps)
            block = block._replace(wanted=block.wanted & ~needs)
        if self._may_be_weak(block):
            self._own.record(self.posing, block, maps, np.arange(len(block.data)))
        rows = np.flatnonzero(block.wanted & np.isnan(maps["sigma"]))
        flaws = maps["misfit"][rows]
        self._solve(block, rows, maps)
        # The solver takes a spike for noise, so the flaw that a shortcut saw stands, unless echoes were left out for it.
        if "spoilt" in maps:
            flaws[maps["spoilt"][rows] > 0] = np.nan
        maps["misfit"][rows] = np.fmax(maps["misfit"][rows], flaws)

    def _solve(self, block: Block, good: Array, maps: Maps) -> None:
        data, sigma = block.data, block.sigma
        if self.posing.is_shared and (sigma is None or sigma.size == len(data)):
            for chosen in (good[part] for part in slices(good.size, self.at_once)):
                for rows, problem in self.posing.problems(
                    data[chosen], None if sigma is None else sigma.ravel()[chosen]
                ):
                    self._record(problem, chosen[rows], maps)
            return
        for k in good.tolist():
            if OUTLOOK.get().is_abandoned():
                raise Abandoned
            try:
                ((_, problem),) = self._with(None if sigma is None else sigma[k]).problems(data[k : k + 1])
                self._record(problem, np.array([k]), maps)
            except ValueError:  # the result fits it again to say why
                maps["status"][k] = FAILED

    @property
    def at_once(self) -> int:
        """The curves that a solver takes in a fraction of a second, so that Ctrl-C is prompt."""
        return int(np.clip(BLOCK_VALUES // sum(self.kernel.shape), 1, BLOCK_CURVES))

    def _record(self, problem: Problem, rows: Array, maps: Maps) -> None:
        """Overwrite the rows, which may hold a plain fit that proved to need an optional term."""
        answer = self.method.solve(problem)
        (distributions, parameters), unknown = problem.estimate(answer.masses), np.isnan(answer.masses[:, 0])
        maps["distribution"][rows] = distributions.reshape(-1, *self.kernel.grid_shape)
        maps["status"][rows] = np.where(unknown, NOISE_UNKNOWN, FITTED)
        maps["sigma"][rows] = problem.noise * typical_noise(problem.frame.spread)
        maps["misfit"][rows] = problem.misfit_scores(answer.masses)
        for name in self.kernel.parameter_names:
            maps[name][rows] = np.where(unknown, np.nan, parameters.get(name, 0.0))
        for name, values in self.method.maps(answer).items():
            width = min(values.shape[1], maps[name].shape[1])
            maps[name][rows, :width] = values[:, :width]
            maps[name][rows, width:] = np.nan if values.dtype.kind == "f" else -1
