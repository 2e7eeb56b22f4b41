"""``maxent``: the distribution of greatest entropy that meets the user's constraints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, finite, numbers
from ..compute.names import aligned, index_of_rows
from ..compute.progress import waiting
from ..compute.result import Result
from .constraints import Constraints
from .family import LOG, SHANNON, power_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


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
    states: Any = None  # the pandas index that named them, if any did

    def expect(self, values: ArrayLike) -> float | Array:
        """Return the mean of one value for each state."""
        return finite(aligned(values, self.states, "values", "features"), "values") @ self.distribution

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


@waiting("Maximising the entropy")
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
        The mean that each feature must have: by name, if both have names. Each is met to within 1e-7 of the
        feature's spread under the result, or an error says which are impossible.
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
    matrix, wanted, names, states = _constraints(features, targets)
    weights = (
        np.ones(matrix.shape[1])
        if prior is None
        else finite(aligned(prior, states, "prior", "features"), "prior")
    )
    if weights.shape != matrix.shape[1:] or weights.min() < 0 or not weights.max() > 0:
        raise ValueError(f"prior must be {matrix.shape[1]} weights, none negative and not all zero")
    possible = weights > 0
    weights = weights[possible] / weights.max()
    constraints = Constraints.of(matrix[:, possible], wanted)
    found = constraints.solve(weights / weights.sum(), power)
    if found is None:
        raise constraints.conflict(names)
    z, multipliers, mass = found
    distribution = np.zeros(possible.size)
    distribution[possible] = mass
    shannon = -float(mass[mass > 0] @ np.log(mass[mass > 0]))
    return MaxEnt(distribution, multipliers, z, matrix @ distribution, shannon, states)


def _constraints(features: Any, targets: Any) -> tuple[Array, Array, list[str], Any]:
    """Return the features with one constraint a row, the targets, what to call each, and any index of the states."""
    given = list(targets.keys()) if hasattr(targets, "keys") else []
    if (
        hasattr(features, "iloc")
        and features.ndim == 2
        and _has_constraints_in_rows(features, targets, given)
    ):
        features = features.T
    names, states = [], index_of_rows(features)
    if isinstance(features, list | tuple):
        states = _first_index(features)
        features = (
            features
            if states is None
            else [aligned(row, states, "a feature", "the others") for row in features]
        )
    if isinstance(features, Mapping) or hasattr(features, "columns"):
        names = list(getattr(features, "columns", features))
        if len(set(names)) < len(names):
            raise ValueError("two features have the same name: rename one")
        columns = [features[name] for name in names]
        states = _first_index(columns)
        features = [
            numbers(aligned(column, states, f"features[{name!r}]", "the others"), "features")
            for name, column in zip(names, columns, strict=True)
        ]
        counted = (
            not isinstance(targets, Mapping) and given == list(range(len(given))) and set(given) != set(names)
        )
        if not counted:
            if len(given) != len(names) or set(given) != set(names):
                raise ValueError(
                    f"the targets are named {given[:20]}, but the features {names[:20]}: give one for each"
                )
            targets = [targets[name] for name in names]
    elif given and given != list(range(len(given))) and len(given) > 1:
        raise ValueError(
            "the targets have names but the features have none: name those too, or pass the targets' values alone"
        )
    elif given:
        targets = [targets[name] for name in given]
    matrix, wanted = np.atleast_2d(finite(features, "features")), np.atleast_1d(finite(targets, "targets"))
    if not names and matrix.ndim == 2 and len(matrix) != wanted.size == matrix.shape[1]:
        matrix = matrix.T
    if matrix.ndim != 2 or wanted.shape != matrix.shape[:1] or not matrix.shape[1]:
        raise ValueError(
            f"features has shape {matrix.shape} and targets {wanted.shape}: give one row for each target"
        )
    return matrix, wanted, [repr(name) for name in names] or [str(k) for k in range(wanted.size)], states


def _first_index(features: Any) -> Any:
    return next((index for index in map(index_of_rows, features) if index is not None), None)


def _has_constraints_in_rows(frame: Any, targets: Any, names: list[Any]) -> bool:
    if set(names) == set(frame.index) != set(frame.columns):
        return True
    return frame.shape[1] != (len(names) or np.size(targets)) == len(frame)
