"""From an experiment's three parts (kernel, nuisance terms and noise) and its curves to linear problems."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from ...compute.arrays import Array, positive
from ...kernels.base import Kernel, Quick
from ...kernels.linear import Estimate
from ...kernels.nuisance import without
from ...noise.base import Noise, Weighting
from ...noise.gaussian import Gaussian
from .accounts import Accounting, Judge
from .curves import Frame, Problem
from .trials import Trials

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
    judge: Judge | None = None  # without one, no optional term is tried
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
        curves, about = self.kernel.to_rows(data if self.is_shared else data[0]), None
        if not np.iscomplexobj(data):
            floors = self.is_shared and isinstance(self.noise, Gaussian) and self.baseline is not True
            curves, about = self.kernel.from_magnitudes(curves, self._quick, floors)
        choices = np.zeros(len(data), int)
        if len(self._members) > 1:
            choices = np.argmin(
                [self._posed(k, curves, sigma).misfit() for k in range(len(self._members))], axis=0
            )
        for member in sorted(set(choices.tolist())):
            rows = np.flatnonzero(choices == member)
            if self.is_shared:
                yield from self._shared(member, rows, curves, sigma, about)
            else:
                yield rows, self._refined(member, curves)

    @property
    def is_plain(self) -> bool:
        """Whether the user has said no more than the level of normal noise, so that the kernel's prior applies."""
        noise, own = self.noise, self.kernel.noise
        is_level = type(noise) is type(own) is Gaussian and (noise.sigma is None or noise.sigma.size == 1)
        return self.total is None and self.baseline == "auto" and (noise is own or is_level)

    def known_noise(self, count: int) -> Array | None:
        """Return the least standard deviation that was given, once for each curve."""
        if not isinstance(self.noise, Gaussian) or self.noise.sigma is None:
            return None
        weighting = self.noise.weighting(self.kernel.trial(np.zeros(self.kernel.used.size), None))
        return np.full(count, cast(Array, weighting.spread)[self.kernel.used].min())

    def signed_rows(self, data: Array) -> Array:
        """Return a stack as the rows of the linear model."""
        if not len(data):
            return np.empty((0, self.kernel.used.size))
        if not self.kernel.takes_stacks and type(self.kernel).to_rows is not Kernel.to_rows:
            return np.array([self.kernel.to_rows(curve) for curve in data])
        curves = self.kernel.to_rows(data)
        return curves if np.iscomplexobj(data) else self.kernel.from_magnitudes(curves, self._quick, False)[0]

    def about(self, data: Array, sigma: Array | None, estimate: Estimate) -> Problem:
        """Pose one curve about an estimate that was found in another way."""
        gaps = [
            sum(abs(value - estimate.parameters.get(name, value)) for name, value in chosen.items())
            for _, chosen in self._members
        ]
        own = {name for _, chosen in self._members for name in chosen}
        about = Estimate(estimate.distribution, without(estimate.parameters, *own))
        return self._posed(int(np.argmin(gaps)), self.signed_rows(data[None])[0], sigma, about, alone=True)

    @cached_property
    def _white(self) -> "Posing":
        return Posing(
            replace(self.kernel, nuisance=self.kernel.nuisance[:1]), Gaussian(), None, True, sharp=True
        )

    def _quick(self, curves: Array) -> Quick:
        problem = self._white._posed(0, curves, None)
        found = problem.surveys
        return Quick(
            problem.estimate(found.distribution),
            (found.outside + found.least) * problem.unit**2,
            found.least / found.noise**2,
            problem.noise,
        )

    def _shared(
        self, member: int, rows: Array, curves: Array, sigma: Array | None, about: Estimate | None
    ) -> Iterator[tuple[Array, Problem]]:
        """Yield the rows' problem, and after it one for each curve that proves to need an optional term."""

        def part(chosen: Any) -> tuple[Array, Array | None, Estimate | None]:
            values = about and {name: value[chosen] for name, value in about.parameters.items()}
            return (
                curves[chosen],
                None if sigma is None else sigma[chosen],
                about and Estimate(about.distribution[chosen], values or {}),
            )

        problem, own = self._posed(member, *part(rows)), []
        for row in rows[problem.suspects()].tolist() if self.judge else ():
            plain = self._sharp._posed(member, *part(row))
            trials = Trials(plain, plain.first_estimate(plain.surveys.distribution))
            if any(any(nuisance.proposals(self.kernel, trials)) for nuisance in self.kernel.nuisance):
                own.append((np.array([row]), self._likeliest(member, *part(row)[:2], trials.estimate)))
        if len(own) < rows.size:
            yield rows, problem
        yield from own

    @cached_property
    def _sharp(self) -> "Posing":
        """The posing of trial fits."""
        is_so = self.sharp and self.weighted and self.precision == PRECISION
        return self if is_so else replace(self, weighted=True, precision=PRECISION, sharp=True)

    def _likeliest(self, member: int, curve: Array, sigma: Array | None, start: Estimate) -> Problem:
        def pose(about: Estimate, posing: Posing = self._sharp) -> Problem:
            return posing._posed(member, curve, sigma, about, alone=True)

        if self.judge is None:
            return pose(start, self)
        best, *others = Accounting(pose, self.judge, self.noise, self.baseline).accounts(start)
        problem = best.trials.problem if self._sharp is self else pose(best.about, self)
        problem.is_an_account = best.possible
        problem.rivals = [(best.evidence - other.evidence, other.trials.problem) for other in others]
        return problem

    def blank_problems(self) -> list[Problem]:
        """Return a curve of zeros in each shared frame, which factors them all."""
        return [self._posed(k, np.zeros((1, self.kernel.used.size)), None) for k in range(len(self._members))]

    def _refined(self, member: int, curve: Array) -> Problem:
        """Pose a curve again about quick fits, as often as any part of the experiment asks."""
        if (start := self.kernel.start(curve)) is not None:
            return self._likeliest(member, curve, None, start)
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
        *,
        alone: bool = False,
    ) -> Problem:
        kernel, chosen = self._members[member]
        model = kernel.linearise(curves, self.total, about)
        if chosen:
            model = model.at(**chosen)
        if alone or (frame := self._frames.get(member)) is None:
            used = kernel.used if model.live is None else kernel.used & model.live
            if self.noise is kernel.noise and model.noise is not None:
                weighting = model.noise()
                weighting = weighting if self.weighted else weighting._replace(mixing=None)
            elif self.noise is kernel.noise and model.spread is not None:
                weighting = Weighting(model.spread)
            else:
                trial = kernel.trial(curves, about if self.noise.adapts else None, level)
                weighting = self.noise.weighting(
                    trial if model.live is None else trial._replace(order=trial.order[used[trial.order]])
                )
            frame = Frame.of(model, weighting, used, self.baseline, self.weighted, self.precision)
            if self.is_shared and not alone:
                self._frames[member] = frame
        return Problem(self.kernel, frame, model, curves, sigma, self.sharp)
