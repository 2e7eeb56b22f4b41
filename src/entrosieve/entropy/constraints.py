"""Meeting constraints whose scales differ by many orders, or naming those that conflict."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from ..compute.arrays import Array
from .dual import EXACT, solve_dual
from .family import LOG, SHANNON, masses

MET = 1e-7  # of a feature's mean distance from its target
ROUNDING = 16 * np.finfo(float).eps
LINEAR = 1e-3  # the share of itself by which a mass may be moved along its tangent
ROUNDS, STATE_ROUNDS = (
    (8, 100),
    100_000,
)  # before giving up: a far bump of mass creeps inwards, round by round


class Constraints(NamedTuple):
    """Each row of ``gaps``, which is (feature - target) / unit, must have mean 0. A miss of ``slack`` is none."""

    gaps: Array
    targets: Array
    units: Array
    slack: Array

    @classmethod
    def of(cls, features: Array, targets: Array) -> Self:
        gaps, rounding = features - targets[:, None], ROUNDING * np.abs(targets)
        gaps[np.abs(gaps) <= rounding[:, None]] = 0.0
        units = np.abs(gaps).max(axis=1)
        units[units == 0] = 1.0
        gaps /= units[:, None]
        # At the edge of what is possible all the distance is miss, so the feature's nearest value sets a floor.
        nearest = np.abs(gaps).min(axis=1, where=gaps != 0, initial=1.0)
        return cls(gaps, targets, units, MET * nearest + rounding / units)

    def miss(self, mass: Array) -> float:
        """Return the worst miss, the total's included, over what is allowed."""
        allowed = MET * (np.abs(self.gaps) @ mass) + self.slack
        return float(np.max(np.abs(self.gaps @ mass) / allowed, initial=abs(mass.sum() - 1) / MET))

    def solve(self, prior: Array, power: float) -> tuple[float, Array, Array] | None:
        """Return z, the multipliers and the masses, or None where none meet the constraints."""
        if (self.gaps.min(axis=1) > 0).any() or (self.gaps.max(axis=1) < 0).any():
            return None
        for found, mass in _rounds(np.vstack([np.ones(prior.size), self.gaps]), prior, power):
            if self.miss(mass) <= 1:
                multipliers = found[1:] / self.units
                return float(found[0] - multipliers @ self.targets), multipliers, mass / mass.sum()
        return None

    def conflict(self, names: list[str]) -> ValueError:
        """Name a smallest set of constraints that cannot hold together."""
        blamed = list(range(len(names)))
        for k in blamed:
            if not self.gaps[k].min() <= 0 <= self.gaps[k].max():
                return ValueError(
                    f"constraint {names[k]} is impossible: its target lies outside the values that its feature takes"
                )
        if self._can_hold(blamed):
            return ValueError(
                "the targets are possible, but no multipliers were found that reach them within double precision: "
                "move them from the edge of what is possible, narrow the support, or raise q"
            )
        for k in range(len(names)):
            if not self._can_hold(others := [i for i in blamed if i != k]):
                blamed = others
        return ValueError(
            f"constraints {', '.join(names[k] for k in blamed)} are impossible together: no distribution meets them all"
        )

    def _can_hold(self, rows: list[int]) -> bool:
        from scipy import optimize

        # Scaling a state's column leaves the answer alone, and keeps the far states from hiding the near ones.
        gaps = self.gaps[rows]
        for axis in (0, 1) * 20 + (0,):
            gaps = gaps / np.maximum(np.linalg.norm(gaps, axis=axis, keepdims=True), 1e-300)
        system = np.vstack([gaps, np.ones(gaps.shape[1])])
        return (
            optimize.nnls(system, np.r_[np.zeros(len(rows)), 1], maxiter=100 * system.shape[1])[1] < MET / 100
        )


def _orthonormalising(rows: Array, weights: Array) -> Array:
    """Return the map to rows that are orthonormal under these weights. Redundant ones drop out."""
    weighted = rows * np.sqrt(weights)
    sizes = np.maximum(np.linalg.norm(weighted, axis=1), 1e-150)
    directions, strength, _ = np.linalg.svd(weighted / sizes[:, None], full_matrices=False)
    kept = strength > 1e-13 * strength[0]
    return (directions[:, kept] / strength[kept]).T / sizes


def _polished(rows: Array, prior: Array, power: float, found: Array, mass: Array) -> Array:
    """Take a last step on the masses themselves, if it is short: a multiplier's last digit is too coarse for a far state."""
    blur, (blurred, slope) = ROUNDING * np.abs(found) @ np.abs(rows), np.empty((2, prior.size))
    with np.errstate(all="ignore"):
        masses(found @ rows + blur * (0 < power < SHANNON), power, blurred, slope)
    if not np.isfinite(slope := slope * prior).all():
        return mass
    whitening = _orthonormalising(rows, slope + 1e-300)
    change = slope * (whitening @ ((np.arange(len(rows)) == 0) - rows @ mass) @ (whitening @ rows))
    is_short = (np.abs(change) <= LINEAR * mass + 2 * np.maximum(blur * slope, blurred * prior - mass)).all()
    return np.maximum(mass + change, 0) if is_short else mass


def _rounds(rows: Array, prior: Array, power: float) -> Iterator[tuple[Array, Array]]:
    """Yield ever better multipliers and masses. Each round scales the constraints to the last one's answer."""
    wanted, found = np.arange(len(rows)) == 0, np.zeros(len(rows))
    found[0] = {SHANNON: 0.0, LOG: -1.0}.get(power, 1.0)
    mass, slope = prior.copy(), prior.copy()
    for _ in range(np.clip(STATE_ROUNDS // prior.size, *ROUNDS)):
        with np.errstate(all="ignore"):
            whitening = _orthonormalising(rows, slope + 1e-30 * prior)
            step, basis, v = np.zeros(len(whitening)), whitening @ rows, found @ rows
            hessian = np.empty((step.size, step.size))
            solve_dual(
                basis, whitening @ wanted, prior, power, np.zeros(step.size), step, mass, hessian, v, EXACT
            )
            masses(v + step @ basis, power, mass, slope)
            found, mass, slope = found + step @ whitening, mass * prior, slope * prior
        if not (np.isfinite(slope).all() and mass.sum() > 1e-3):  # the dual falls without end
            return
        yield found, _polished(rows, prior, power, found, mass)
        if not step.any():
            return
