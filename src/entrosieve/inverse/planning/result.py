"""The result of ``plan``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...compute.arrays import Array
from ...compute.result import Result
from ...kernels.base import Scale
from .spacing import MOST_ADVANTAGE, Spacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# Falls in the expected error. A fit knows that masses are positive, which the prior does not, and so may not keep a small one.
MODEST, SURE = 0.1, 0.3


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The best places to measure, most useful first.

    Attributes
    ----------
    selected, positions
        The distinct candidates' indices, from 0, and their values on the axis.
    repeats, times
        How often to measure each, and the cost of that.
    sigma
        The noise of each point's average over its repeats, for ``invert``; a covariance if it is correlated.
    grid
        The kernel's. Fit on this one, since a few points do not span the default.
    error
        The expected error of what is aimed at after each point, as a share of that before any.
    least_error
        The same, were every candidate measured as often as any point is.
    errors
        Each quantity's expected root-mean-square error, in its own unit.
    spacing
        The best logarithmic or even spacing in the same time. A map has none.
    advantage
        The multiple of the plan's time that such spacing needs to match it, up to 16.
    """

    selected: Array
    positions: Array
    error: Array
    least_error: float
    axis: Scale
    repeats: Array
    times: Array
    sigma: Array
    grid: Array | tuple[Array, ...]
    errors: dict[str, float]
    spacing: Spacing | None
    advantage: float

    @property
    def gains(self) -> Array:
        """The fall in ``error`` that each point buys."""
        return -np.diff(self.error, prepend=1.0)

    @property
    def time(self) -> float:
        """The cost of the whole plan; without costs, its number of measurements."""
        return float(self.times.sum())

    @property
    def schedule(self) -> Array:
        """The position of every measurement, repeats included, in rising order."""
        order = np.lexsort(np.reshape(self.positions, (self.selected.size, -1)).T[::-1])
        return np.repeat(self.positions[order], self.repeats[order], axis=0)

    @property
    def beats_spacing(self) -> bool:
        """Whether the expected error is at least 30% below that of regular spacing in the same time."""
        return self.spacing is not None and bool(self.error[-1] < (1 - SURE) * self.spacing.error)

    @property
    def verdict(self) -> str:
        """What the plan gains over regular spacing, in words."""
        if (rival := self.spacing) is None:
            return "A map's plan is not compared with regular spacing."
        ends = f"{rival.positions.min():.4g} to {rival.positions.max():.4g} {self.axis.unit}".rstrip()
        often = f", {rival.repeats:.3g} times each" * (rival.repeats > 1.005)
        name = f"{rival.kind} spacing in the same time ({_counted(rival.selected.size, 'point')} from {ends}{often})"
        ratio = self.error[-1] / rival.error
        if ratio > 1 - MODEST:
            return f"The plan gains nothing to speak of over {name}: its expected error is {ratio:.2f} times as large."
        if not self.beats_spacing:
            return f"The expected error is {1 - ratio:.0%} below that of {name}: a modest gain, which a real fit may not keep."
        factor = "over " * (self.advantage > 0.999 * MOST_ADVANTAGE) + f"{self.advantage:.2g}"
        return f"The expected error is {1 - ratio:.0%} below that of {name}, which needs {factor} times as long to match it."

    def findings(self) -> list[str]:
        """Return the verdict, the plan's size and the expected errors, a sentence each."""
        took = f", in a time of {self.time:.6g}," * bool((self.times != self.repeats).any())
        lines = [
            self.verdict,
            f"{_counted(self.repeats.sum(), 'measurement')} at {_counted(self.selected.size, 'point')}{took} will leave {100 * self.error[-1]:.3g}% "
            f"of the error before any; every candidate together would leave {100 * self.least_error:.3g}%.",
        ]
        for name, error in self.errors.items():
            rival = f", against {self.spacing.errors[name]:.2g} with that spacing" if self.spacing else ""
            lines.append(f"Expected error of {name}: {error:.2g}{rival}.")
        return lines

    def summary(self) -> str:
        table = self.to_frame().to_string(index=False, float_format="{:.4g}".format, max_rows=40)
        return "\n".join([table, *self.findings()])

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a distinct point."""
        import pandas as pd

        places = np.reshape(self.positions, (self.selected.size, -1)).T
        sigma = self.sigma if self.sigma.ndim == 1 else np.sqrt(self.sigma.diagonal())
        return pd.DataFrame(
            {"index": self.selected}
            | dict(zip((self.axis.label, "echo time"), places, strict=False))
            | {
                "error": self.error,
                "gain": self.gains,
                "repeats": self.repeats,
                "cost": self.times,
                "sigma": sigma,
            }
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the error that remains after each point, with that of regular spacing."""
        from ...plots.curves import draw_plan_errors

        rival = self.spacing and (f"{self.spacing.kind} spacing, same time", self.spacing.error)
        return draw_plan_errors(ax, self.error, self.least_error, rival)

    def plot_points(self, ax: "Axes | None" = None) -> "Axes":
        """Draw where to measure and how often, beside regular spacing."""
        from ...plots.curves import draw_plan_points

        rival = self.spacing and (
            f"{self.spacing.kind} spacing, same time",
            self.spacing.positions,
            self.spacing.repeats,
        )
        return draw_plan_points(ax, self.axis, self.positions, self.repeats, rival)
