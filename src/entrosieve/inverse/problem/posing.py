"""From an experiment's three parts (kernel, nuisance terms and noise) and its curves to linear problems."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...compute.arrays import Array, positive
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...noise.base import Noise, Weighting
from ...noise.gaussian import Gaussian
from .curves import Frame, Problem

Baseline = bool | Literal["auto"]
PRECISION = 1e-9


def as_noise(kernel: Kernel, sigma: Any) -> Noise:
    """Return the noise model that the argument ``sigma`` stands for."""
    return kernel.noise if sigma is None else sigma if isinstance(sigma, Noise) else Gaussian(sigma)


@dataclass(frozen=True)
class Posing:
    """All that is fixed about a fit but its curves and its method."""

    kernel: Kernel
    noise: Noise
    total: float | None
    baseline: Baseline
    weighted: bool = True
    precision: float = PRECISION
    sharp: bool = False  # whether the method can take lines between the bins
    _frames: dict[int, Frame] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.baseline not in (True, False, "auto"):
            raise ValueError(f"baseline must be True, False or 'auto', not {self.baseline!r}")
        if self.total is not None:
            positive(self.total, "total")

    @property
    def is_shared(self) -> bool:
        """Whether the curves of a stack can share the kernel's factorisations."""
        return not (self.kernel.adapts or self.noise.adapts)

    @cached_property
    def _members(self) -> list[tuple[Kernel, dict[str, float]]]:
        return self.kernel.members()

    def problems(self, data: Array, sigma: Array | None = None) -> Iterator[tuple[Array, Problem]]:
        """Yield the curves that choose each member of the kernel's bank, and their problem.

        Unless the posing is shared, there is one curve. ``sigma`` is one number for each.
        """
        curves = self.kernel.to_rows(data if self.is_shared else data[0])
        choices = np.zeros(len(data), int)
        if len(self._members) > 1:
            choices = np.argmin(
                [self._posed(k, curves, sigma).misfit() for k in range(len(self._members))], axis=0
            )
        for member in sorted(set(choices.tolist())):
            rows = np.flatnonzero(choices == member)
            if self.is_shared:
                yield rows, self._posed(member, curves[rows], None if sigma is None else sigma[rows])
            else:
                yield rows, self._refined(member, curves)

    def blank_problems(self) -> list[Problem]:
        """Return a curve of zeros in each shared frame, which factors them all."""
        return [self._posed(k, np.zeros((1, self.kernel.used.size)), None) for k in range(len(self._members))]

    def _refined(self, member: int, curve: Array) -> Problem:
        """Pose a curve again about quick fits, as often as any part of the experiment asks."""
        about, level, rough = None, np.nan, self
        if not self.weighted or self.precision != PRECISION:
            rough = replace(self, weighted=True, precision=PRECISION)
        parts: list[Any] = [self.kernel, self.noise, *self.kernel.nuisance]
        for _ in range(max(part.refinements for part in parts)):
            problem = rough._posed(member, curve, None, about, level)
            about = problem.first_estimate(problem.surveys.distribution)
            level = float(problem.noise[0] / problem.frame.least_spread)
        return self._posed(member, curve, None, about, level)

    def _posed(
        self,
        member: int,
        curves: Array,
        sigma: Array | None,
        about: Estimate | None = None,
        level: float = np.nan,
    ) -> Problem:
        kernel, chosen = self._members[member]
        model = kernel.linearise(curves, self.total, about)
        if chosen:
            model = replace(model, origin={**model.origin, **chosen})
        if (frame := self._frames.get(member)) is None:
            used = kernel.used if model.live is None else kernel.used & model.live
            if self.noise is kernel.noise and model.spread is not None:
                weighting = Weighting(model.spread)
            else:
                trial = kernel.trial(curves, about if self.noise.adapts else None, level)
                weighting = self.noise.weighting(
                    trial if model.live is None else trial._replace(order=trial.order[used[trial.order]])
                )
            frame = Frame.of(model, weighting, used, self.baseline, self.weighted, self.precision)
            if self.is_shared:
                self._frames[member] = frame
        return Problem(self.kernel, frame, model, curves, sigma, self.sharp)
