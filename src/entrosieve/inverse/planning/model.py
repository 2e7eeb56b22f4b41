"""The experiment as a plan sees it: linear about the expected sample, with a Gaussian prior."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, finite, positive
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...noise.base import Trial, Weighting
from ...tuned import PILOT_BLUR, PILOT_FLOOR
from ..invert.sines import sines_on
from ..problem.posing import as_noise
from ..solution import Solution

SIGNAL_TO_NOISE = 300.0
LENGTHS = 0.03, 0.06, 0.12  # of the grid: the prior's features
STEP = 1e-4  # of central differences, in the prior's standard deviations


class Model(NamedTuple):
    """The expected sample, and what a unit of each N(0, 1) coefficient adds to it."""

    expected: Estimate
    features: Array  # (coefficients, bins), orthogonal
    spreads: dict[str, float]  # of the nuisance terms, which are the last coefficients

    def slopes(self, function: Callable[[Array, dict[str, float]], Array], *, stacks: bool = True) -> Array:
        """Return the derivatives of a function of the distribution and the terms, one coefficient a row."""
        mass, terms = self.expected.distribution, dict(self.expected.parameters)

        def moved(step: float) -> Array:
            masses = mass + step * self.features
            return np.vstack(
                [function(part, terms) for part in ([masses] if stacks else masses)]
                + [function(mass, terms | {k: terms[k] + step * size}) for k, size in self.spreads.items()]
            )

        return (moved(STEP) - moved(-STEP)) / (2 * STEP)


def model_of(
    kernel: Kernel, pilot: Solution | ArrayLike | None, total: float | None, baseline: bool | None
) -> Model:
    expected = _expected(kernel, pilot)
    if total is not None:
        expected = expected * positive(total, "total") / expected.sum()
    features = _features(kernel, expected, pilot is not None)
    # Figures that take the masses' moduli have no slope at an empty bin.
    mass = np.maximum(expected.ravel(), 2 * STEP * np.abs(features).max(axis=0))
    terms = _terms(kernel, mass, pilot)
    if baseline is not None:
        if baseline and "baseline" not in kernel.parameter_names:
            raise ValueError(f"the {kernel.name} kernel has no baseline: leave it out")
        terms = {"baseline": 0.0} | terms if baseline else {k: v for k, v in terms.items() if k != "baseline"}
    # A term is taken to be all but unknown: free to change the curve by as much as its height.
    curve, spreads = kernel.predict(mass, terms), {}
    for name, value in terms.items():
        step = STEP * (abs(value) or np.abs(curve).max())
        if change := np.abs(kernel.predict(mass, terms | {name: value + step}) - curve).max():
            spreads[name] = min(step * np.abs(curve).max() / change, 100 * step / STEP)
    return Model(Estimate(mass, terms), features, spreads)


def _terms(kernel: Kernel, mass: Array, pilot: Any) -> dict[str, float]:
    """Return the nuisance terms that the pilot needed, or else those that every fit has."""
    if isinstance(pilot, Solution):
        return {k: float(v) for k, v in pilot.parameters.items() if v and k in kernel.parameter_names}
    linear = kernel.linearise(kernel.predict(mass, {}), None, None)
    found = kernel.interpret(mass, dict.fromkeys(linear.nuisance, 0.0) | dict(linear.origin))
    return {name: float(value) for name, value in found.parameters.items()}


def _expected(kernel: Kernel, pilot: Solution | ArrayLike | None) -> Array:
    if pilot is None:
        return np.ones(kernel.grid_shape) / kernel.shape[1]
    expected = finite(pilot.distribution if isinstance(pilot, Solution) else pilot, "pilot")
    moved = isinstance(pilot, Solution) and kernel.grids[0].logarithmic and pilot.grids[0].logarithmic
    if expected.shape != kernel.grid_shape or (moved and not np.allclose(pilot.grid, kernel.grid, atol=0)):  # type: ignore[union-attr]
        raise ValueError(
            "the pilot is on another grid than the kernel: build the kernel with grid=pilot.grid"
        )
    if not expected.max() > 0:
        raise ValueError("the pilot has no mass: leave it out")
    return np.maximum(expected, 0)


def _blurred(values: Array) -> Array:
    width = PILOT_BLUR * values.size
    reach = int(4 * width + 0.5)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return np.convolve(np.pad(values, reach, "symmetric"), bell / bell.sum(), "valid")


def _features(kernel: Kernel, expected: Array, focused: bool) -> Array:
    """Return orthogonal rows whose N(0, 1) mixtures vary each bin by about its expected mass."""
    shape = kernel.grid_shape
    if not kernel.grids[0].is_ordered:
        return np.diag(expected + PILOT_FLOOR * expected.mean())
    sines = sines_on(shape)
    frequency = np.linalg.norm(sines.orders[:, : len(shape)], axis=1) * np.pi
    spectrum = sum(length ** len(shape) * np.exp(-((length * frequency) ** 2) / 2) for length in LENGTHS)
    kept = spectrum > 1e-4 * np.max(spectrum)
    features = sines.values[kept] * np.sqrt(np.asarray(spectrum)[kept, None])
    features /= np.sqrt((features**2).sum(axis=0).mean())
    if focused:
        for side in range(len(shape)):
            expected = np.apply_along_axis(_blurred, side, expected)
        expected = expected + PILOT_FLOOR * expected.mean()
    _, strength, directions = np.linalg.svd(features * expected.ravel(), full_matrices=False)
    return strength[:, None] * directions


def noise_of(kernel: Kernel, sigma: Any, pilot: Any, expected: Estimate) -> Weighting:
    """Return the noise on the expected curve. Counts give their own level; otherwise the pilot or the signal does."""
    known = np.ravel(pilot.sigma if isinstance(pilot, Solution) else [])
    known, curve = known[np.isfinite(known)], kernel.predict(*expected)
    signal = expected.distribution.sum() * np.prod([np.abs(factor).max() for factor in kernel.factors])
    typical = float(np.median(known)) if known.size else signal / SIGNAL_TO_NOISE
    if sigma is None:
        return Weighting(level=typical)
    found = as_noise(kernel, sigma).weighting(Trial(curve, curve, typical, kernel.order, kernel.data_shape))
    level = found.least_level or typical / (1.0 if found.spread is None else float(np.median(found.spread)))
    return found._replace(level=level) if np.isnan(found.level) else found
