"""The result of ``invert``."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, tail_probabilities
from ...compute.progress import waiting
from ...compute.result import read_only
from ...kernels.base import Kernel
from ...kernels.linear import Estimate, mean_of
from ..diagnosis import NO_SIGNAL, edge_warnings
from ..problem.curves import Problem
from ..problem.grid_error import alike
from ..problem.posing import Posing
from ..problem.survey import Survey, survey_of
from ..regions import Span, region, side_of, spans_along
from ..solution import Solution, log_mean
from .draws import posterior_draws
from .peak_odds import Fit
from .peaks import basins, peak_table
from .readings import Reading

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ..select.result import Selection


class Interval(NamedTuple):
    """An estimate and the ends of its interval."""

    value: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        if np.ndim(self.value) == 0:
            return f"{self.value:.4g} ({self.low:.4g} to {self.high:.4g})"
        return repr(self)


@dataclass(frozen=True)
class Workings:
    """What an inversion keeps in order to compute its uncertainty when that is first asked for."""

    posing: Posing
    problem: Problem
    masses: Array
    first: Reading
    rival: Reading | None
    seed: int
    peak_tables: dict[float, "pd.DataFrame"] = field(default_factory=dict)  # by level

    @property
    def survey(self) -> Survey:
        return survey_of(self.problem.surveys, 0)


def _around(value: Any, draws: Array, level: float) -> Interval:
    # A draw without mass has no mean, and counts as the estimate.
    low, high = np.quantile(np.where(np.isnan(draws), value, draws), tail_probabilities(level), axis=0)
    ends = value, np.minimum(low, value), np.maximum(high, value)
    return Interval(*(map(float, ends) if np.ndim(value) == 0 else ends))


@dataclass(frozen=True, eq=False, repr=False)
class Inversion(Solution):
    """The distribution behind a curve, with its uncertainty.

    Attributes
    ----------
    has_signal
        False where the data are consistent with noise alone. The distribution is then zero.
    """

    has_signal: bool
    workings: Workings

    @property
    def kernel(self) -> Kernel:
        return self.workings.problem.kernel

    @cached_property
    @waiting("Drawing from the posterior")
    def _drawn(self) -> tuple[Estimate, Estimate]:
        """The draws as the families gave them, and with their fine detail."""
        problem, survey, first = self.workings.problem, self.workings.survey, self.workings.first
        rng, total = np.random.default_rng(self.workings.seed), problem.curves.totals[0]
        rival = self.workings.rival
        found = posterior_draws([first] if rival is None else [first, rival], rng)
        factor = np.ones(1)
        if len(self.grids) > 1 and self.has_signal:  # the draws follow the estimate as it was sharpened
            factor = self.workings.masses / (found.masses.mean(axis=0) + 1e-12 * self.workings.masses.max())
        if total > 0:
            factor = factor * total / (found.masses * factor).sum(axis=1, keepdims=True)
        noise = rng.normal(
            0, survey.noise * survey.model_error, (len(found.first), problem.curves.targets.size)
        )
        plain, detailed = (problem.estimate(masses * factor, noise, found.first) for masses in found[:2])
        return plain, detailed

    @property
    def _posterior(self) -> Estimate:
        return self._drawn[0]

    @property
    def _detailed(self) -> Array:
        return self._drawn[1].distribution

    @property
    def draws(self) -> Array:
        """Distributions drawn from the posterior, along the first axis."""
        return read_only(np.maximum(self._detailed, 0).reshape(-1, *self.distribution.shape))

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """Return the lower and upper end of each bin's credible interval."""
        return _around(self.distribution, self.draws, level)[1:]

    def expect(self, values: ArrayLike, level: float | None = None) -> Any:
        """Return ``sum(values * distribution)``; with a ``level``, as (value, low, high)."""
        value = super().expect(values)
        if level is None:
            return value
        return _around(value, np.inner(self._detailed, self._weights(values)), level)

    def share(
        self,
        low: float | None = None,
        high: float | None = None,
        level: float = 0.95,
        *,
        axis: str | int | None = None,
    ) -> Interval:
        """Return the share of the mass between two positions, as (value, low, high).

        For a map, ``axis`` is the side to cut, by its name ("T1", "T2", "D") or as 0 or 1.
        """
        return self.region_share(*spans_along(self.grids, axis, (low, high)), level=level)

    def region_share(self, *spans: Span, level: float = 0.95) -> Interval:
        """Return the share of a map's mass within a ``(low, high)`` on each side."""
        inside = region(self.grids, spans).ravel()
        return _around(
            mean_of(inside, self.distribution.ravel()), mean_of(inside, self._detailed).clip(0, 1), level
        )

    def marginal(self, axis: str | int, level: float = 0.95) -> Interval:
        """Return a map's mass in each bin of one side, as (values, low, high)."""
        others = tuple(k - len(self.grids) for k in range(len(self.grids)) if k != side_of(self.grids, axis))
        draws = self._detailed.reshape(-1, *self.distribution.shape)
        return _around(self.distribution.sum(axis=others), draws.sum(axis=others).clip(0), level)

    def _figures(self, distribution: Array, parameters: Any) -> dict[str, Array]:
        figures = {"total": distribution.sum(axis=-1)}
        mesh = np.meshgrid(*(grid.values for grid in self.grids), indexing="ij")
        for grid, values, name in zip(self.grids, mesh, ("log_mean", "log_mean_2"), strict=False):
            if grid.logarithmic:
                figures[name] = log_mean(distribution, values.ravel())
        return figures | self.kernel.derived(distribution, parameters)

    def statistics(self, level: float = 0.95) -> dict[str, Interval]:
        """Return the total, the log mean and the experiment's own figures, each as (value, low, high)."""
        draws = self._figures(*self._posterior)
        values = self._figures(self.distribution.ravel(), self.parameters)
        return {name: _around(value, draws[name], level) for name, value in values.items()}

    def peaks(self, level: float = 0.95, *, least_probability: float = 0.5) -> "pd.DataFrame":
        """Return one row a peak, in order of position.

        ``position`` is the peak's summit, ``area`` its mass and ``width`` its
        standard deviation (in decades on a log grid), each with ``_low`` and ``_high``. ``probability`` is
        that the data need mass there and that it stands apart from its neighbours. A curve's peak holds the bins from
        ``first_bin`` to ``last_bin``, and one of a named column has its ``name``.
        """
        if level not in (tables := self.workings.peak_tables):
            tables[level] = self._peak_table(level)
        table = tables[level]
        return table[table.probability >= least_probability].reset_index(drop=True)

    @waiting("Finding the peaks")
    def _peak_table(self, level: float) -> "pd.DataFrame":
        curves, survey = self.workings.problem.curves, self.workings.survey
        rows, noise = slice(survey.first, survey.last), survey.noise * survey.model_error
        fit = Fit(curves.matrix[rows] / noise, curves.targets[0, rows] / noise, survey.distribution)
        draws = self._posterior.distribution, self._detailed
        return peak_table(self.distribution, *draws, self.grids, tail_probabilities(level), fit)

    def weighted_by(self, weighting: str) -> Array:
        """Return light scattering's distribution by "intensity", "volume" or "number", summing to 1.

        Bins below 1% of their own peak are left out: dividing by radius**6 would make peaks of them.
        """
        weightings = self.kernel.weightings()
        if not weightings or weighting not in ("intensity", *weightings):
            known = (
                ", ".join(["intensity", *weightings])
                if weightings
                else "none: dls has them, given the optics"
            )
            raise ValueError(f"there is no weighting {weighting!r}; this kernel's are {known}")
        labels, mass = basins(self.distribution), self.distribution.copy()
        sure = np.zeros(labels.max() + 1)
        for position in self.peaks().position:
            peak = labels[np.argmin(np.abs(np.log(self.grid / position)))]
            sure[peak] = mass[labels == peak].max()
        if weighting != "intensity":
            mass *= (sure[labels] > 0) & (mass > 0.01 * sure[labels])
        mass /= weightings.get(weighting, 1.0)
        return mass / (mass.sum() or 1.0)

    @cached_property
    def selection(self) -> "Selection":
        """The relevant measurements of the same data."""
        from ..select.method import select

        posing, compression = self.workings.posing, self.workings.problem.compression
        baseline = self.workings.survey.first > compression.fixed or (
            "baseline" in self.parameters and not compression.optional
        )
        return select(self.kernel, self.data, posing.noise, posing.total, baseline=bool(baseline))

    def _unexplained(self) -> Array:
        """Return the standardised residuals, less what is the grid's fault."""
        problem, residuals = self.workings.problem, self.standardised_residuals
        if problem.grid_error is None or len(self.grids) > 1:
            return residuals
        error, left = (
            problem.grid_error[0],
            problem.curves.targets[0] - problem.curves.matrix @ self.workings.masses[0],
        )
        left[: self.workings.survey.first] = 0
        # Without noise, what the correction itself misses would show.
        error = error + left * (left @ left < 0.1 * error @ error)
        return residuals - self.kernel.to_data(
            problem.compression.expand(error) * (problem.unit / problem.noise)
        )

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What is wrong with the fit, in plain words; empty where nothing is."""
        problem, found = self.workings.problem, self._residual_warnings(self._unexplained())
        if not self.has_signal:
            return (*found, "No positive distribution explains any of these data.") if found else (NO_SIGNAL,)
        like = alike(problem.curves.matrix, self.distribution.shape)[0]
        on_an_axis = self.grids[0].is_ordered and np.sum(like) >= like.size / 2
        return (
            *found,
            *(edge_warnings(self.distribution, self.grids) if on_an_axis else ()),
            *self.kernel.warnings(self.distribution, self.parameters),
        )

    def summary(self) -> str:
        lines = [self._headline(figures=not self.has_signal)]
        titles = {
            key: f"log mean {grid.label}"
            for key, grid in zip(("log_mean", "log_mean_2"), self.grids, strict=False)
        }
        if self.has_signal:
            lines += [
                f"{titles.get(name, name.replace('_', ' '))}: {value}"
                for name, value in self.statistics().items()
            ]
            for peak in self.peaks().to_dict("records"):
                places = [
                    peak.get("name")
                    or f"{grid.name} {Interval(*(peak[f'position{tag}{end}'] for end in ('', '_low', '_high')))} {grid.unit}".rstrip()
                    for grid, tag in zip(self.grids, ("", "_2"), strict=False)
                ]
                area = Interval(peak["area"], peak["area_low"], peak["area_high"])
                lines.append(
                    f"peak at {', '.join(places)}: area {area}, {peak['share']:.1%}, probability {peak['probability']:.2f}"
                )
            lines += self._other_mass()
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def _other_mass(self) -> list[str]:
        doubtful = self.peaks(least_probability=0).query("probability < 0.5")
        if doubtful.share.sum() < 0.005:
            return []
        grid, largest = self.grids[0], doubtful.nlargest(3, "share").position.sort_values()
        places = f"{grid.name} {', '.join(map(grid.spelt, largest))} {grid.unit}".rstrip()
        return [f"{doubtful.share.sum():.1%} of the mass is in no sure peak, mostly near {places}"]

    def to_frame(self) -> "pd.DataFrame":
        """Return the distribution and its 95% band, one row a bin."""
        low, high = self.interval()
        frame = super().to_frame().assign(low=low.ravel(), high=high.ravel())
        return frame.assign(**{f"by_{name}": self.weighted_by(name) for name in self.kernel.weightings()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the distribution with its band and its peaks."""
        from ...plots.curves import draw_distribution

        places = self.peaks().filter(regex=r"^position(_2)?$").to_numpy()
        return draw_distribution(ax, self.grids, self.distribution, self.interval(), places)

    def plot_fit(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data, the fit and the relevant points; for impedance, as a Nyquist plot."""
        return self._plot_fit(ax, self.selection.selected)
