"""``maxent``: the distribution of greatest entropy that meets the user's constraints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, finite
from ..compute.result import Result
from .dual import solve_dual
from .family import LOG, SHANNON, power_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MET = 1e-7  # of a feature's range


@dataclass(frozen=True, eq=False, repr=False)
class MaxEnt(Result):
    """``distribution = prior * family(z + features.T @ multipliers)``, which sums to 1.

    The family is ``exp(v)`` for Shannon, ``max(0, v) ** (q / (1 - q))`` for Tsallis and ``-1 / v`` for "log".
    ``moments`` are the features' means, and ``entropy`` is Shannon's, of the masses.
    """

    distribution: Array
    multipliers: Array
    z: float
    moments: Array
    entropy: float

    def expect(self, values: ArrayLike) -> float | Array:
        """Return the mean of one value for each state."""
        return finite(values, "values") @ self.distribution

    def summary(self) -> str:
        multipliers = np.array2string(self.multipliers, precision=4, threshold=12)
        return f"{self.distribution.size:,} states, Shannon entropy {self.entropy:.4g}, multipliers {multipliers}"

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"state": np.arange(self.distribution.size), "mass": self.distribution})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mass of each state."""
        from matplotlib import pyplot

        ax = ax or pyplot.subplots()[1]
        ax.stairs(self.distribution, np.arange(self.distribution.size + 1) - 0.5, fill=True)
        ax.set(xlabel="state", ylabel="mass")
        return ax


def maxent(
    features: ArrayLike | Mapping[Any, ArrayLike],
    targets: ArrayLike,
    entropy: str = "tsallis",
    q: float = 1.0,
    prior: ArrayLike | None = None,
) -> MaxEnt:
    """Maximise the entropy relative to ``prior``, subject to ``features @ distribution = targets``.

    Parameters
    ----------
    features
        (constraints, states), like a kernel, or its transpose if it is not square; one row alone; or a
        dictionary or data frame with a named entry for each constraint. Redundant ones are allowed.
    targets
        The mean that each feature must have.
    entropy
        "tsallis", which is Shannon's at q = 1, or "log" for ``sum(prior * log(p))``: empirical likelihood.
    q
        The index in (0, 1], as in ``select``. At 1/2 it minimises ``sum(p**2 / prior)``.
    prior
        A weight for each state. On an uneven grid, include the cells' widths.

    Examples
    --------
    >>> maxent([1, 2, 3, 4, 5, 6], 4.5).distribution.round(3)
    array([0.054, 0.079, 0.114, 0.165, 0.24 , 0.347])
    """
    if entropy not in ("tsallis", "shannon", "log"):
        raise ValueError(f"entropy must be 'tsallis' (Shannon's at q = 1) or 'log', not {entropy!r}")
    power = {"log": LOG, "shannon": SHANNON}.get(entropy) or power_of(q)
    matrix, wanted, names = _constraints(features, targets)
    weights = np.ones(matrix.shape[1]) if prior is None else finite(prior, "prior")
    if weights.shape != matrix.shape[1:] or weights.min() < 0 or not weights.max() > 0:
        raise ValueError(f"prior must be {matrix.shape[1]} weights, none negative and not all zero")
    possible = weights > 0
    weights = weights[possible] / weights.max()
    weights /= weights.sum()

    # Orthonormal features under the prior: redundant ones drop out, and the units no longer matter.
    centre = matrix[:, possible] @ weights
    centred = matrix[:, possible] - centre[:, None]
    scale = np.maximum(np.abs(centred).max(axis=1), 1e-12 * np.abs(centre) + 1e-300)
    centred, goal = centred / scale[:, None], (wanted - centre) / scale
    directions, strength, _ = np.linalg.svd(
        centred * np.sqrt(weights + 1e-12 / weights.size), full_matrices=False
    )
    kept = strength > max(1e-11 * strength.max(initial=0), 1e-3 * (np.abs(centred).max(initial=0) < 0.5))
    whitening = (directions[:, kept] / strength[kept]).T
    rows = np.vstack([np.ones(weights.size), whitening @ centred])
    found, mass = np.zeros(len(rows)), np.empty(weights.size)
    found[0] = {SHANNON: 0.0, LOG: -1.0}.get(power, 1.0)
    solve_dual(
        rows,
        np.r_[1, whitening @ goal],
        weights,
        power,
        np.zeros(len(rows)),
        found,
        mass,
        np.empty((len(rows),) * 2),
    )
    if not np.abs(np.r_[centred @ mass - goal, mass.sum() - 1]).max() < MET:
        raise _impossible(centred, goal, names)
    distribution = np.zeros(possible.size)
    distribution[possible] = mass / mass.sum()
    multipliers = found[1:] @ whitening / scale
    shannon = -float(mass[mass > 0] @ np.log(mass[mass > 0]))
    return MaxEnt(
        distribution, multipliers, float(found[0] - multipliers @ centre), matrix @ distribution, shannon
    )


def _constraints(features: Any, targets: Any) -> tuple[Array, Array, list[str]]:
    """Return the features with one constraint a row, the targets, and what to call each."""
    names = (
        list(features.columns if hasattr(features, "columns") else features)
        if isinstance(features, Mapping) or hasattr(features, "columns")
        else []
    )
    if names:
        features = [np.asarray(features[name]) for name in names]
        targets = [targets[name] for name in names] if isinstance(targets, Mapping) else targets
    matrix, wanted = np.atleast_2d(finite(features, "features")), np.atleast_1d(finite(targets, "targets"))
    if matrix.ndim == 2 and len(matrix) != wanted.size == matrix.shape[1]:
        matrix = matrix.T
    if matrix.ndim != 2 or wanted.shape != matrix.shape[:1] or not matrix.shape[1]:
        raise ValueError(
            f"features has shape {matrix.shape} and targets {wanted.shape}: give one row for each target"
        )
    return matrix, wanted, [repr(name) for name in names] or [str(k) for k in range(wanted.size)]


def _impossible(features: Array, targets: Array, names: list[str]) -> ValueError:
    """Name a smallest set of constraints that cannot hold together."""
    from scipy import optimize

    def can_hold(rows: list[int]) -> bool:
        return (
            optimize.nnls(np.vstack([features[rows], np.ones(features.shape[1])]), np.r_[targets[rows], 1])[1]
            < MET / 10
        )

    blamed = list(range(targets.size))
    for k in blamed:
        if not features[k].min() - MET <= targets[k] <= features[k].max() + MET:
            return ValueError(
                f"constraint {names[k]} is impossible: its target lies outside the values that its feature takes"
            )
    if can_hold(blamed):
        return ValueError(
            "the targets lie so close to the edge of what is possible that no multipliers reach them: relax them"
        )
    for k in range(targets.size):
        if not can_hold(others := [i for i in blamed if i != k]):
            blamed = others
    return ValueError(
        f"constraints {', '.join(names[k] for k in blamed)} are impossible together: no distribution meets them all"
    )
