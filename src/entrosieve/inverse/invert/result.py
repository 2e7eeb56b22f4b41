"""The result of ``invert``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, tail_probabilities
from ...compute.progress import waiting
from ...compute.result import read_only
from ...kernels.base import Kernel
from ...kernels.linear import Estimate, mean_of
from ..diagnosis import NO_SIGNAL, edge_warnings, residual_warnings
from ..figures import figures_of
from ..problem.curves import Problem
from ..problem.grid_error import alike
from ..problem.posing import Posing
from ..problem.survey import Survey, survey_of
from ..regions import Span, region, side_of, spans_along
from ..solution import Solution
from .interval import Interval, around
from .peak_odds import Fit
from .peaks import peak_table
from .posterior import Posterior
from .readings import Reading
from .summary import summary_of
from .weighting import Weighted, names_of, weighted

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ..select.result import Selection


@dataclass(frozen=True)
class Workings:
    """What an inversion keeps in order to compute its uncertainty when that is first asked for."""

    posing: Posing
    problem: Problem
    draw: Callable[[], Posterior]
    first: Reading | None = None  # what the families found, unless a mixture read the curve
    borrowed: float = 1.0  # the precision with the curve's neighbours, over its own
    peak_tables: dict[float, "pd.DataFrame"] = field(default_factory=dict)  # by level

    @property
    def survey(self) -> Survey:
        return survey_of(self.problem.surveys, 0)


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
    def _drawn(self) -> Posterior:
        return self.workings.draw()

    @property
    def _detailed(self) -> Array:
        return self._drawn.detailed

    @property
    def _estimate(self) -> Estimate:
        return Estimate(self.distribution.ravel(), self.parameters)

    @property
    def draws(self) -> Array:
        """Distributions drawn from the posterior, along the first axis."""
        # Fine detail may cross zero where the shape that it was added to does not.
        kept = np.where(
            self._detailed * np.where(self._drawn.plain.distribution < 0, -1, 1) > 0, self._detailed, 0.0
        )
        return read_only(kept.reshape(-1, *self.distribution.shape))

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """Return the lower and upper end of each bin's credible interval."""
        return around(self.distribution, self.draws, level)[1:]

    def expect(self, values: ArrayLike, level: float | None = None) -> Any:
        """Return ``sum(values * distribution)``; with a ``level``, as (value, low, high)."""
        value = super().expect(values)
        if level is None:
            return value
        return around(value, np.inner(self._detailed, self._weights(values)), level)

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
        drawn = mean_of(inside, self._detailed)
        if self.distribution.min() >= 0:
            drawn = np.clip(drawn, 0, 1)
        return around(mean_of(inside, self.distribution.ravel()), drawn, level)

    def marginal(self, axis: str | int, level: float = 0.95) -> Interval:
        """Return a map's mass in each bin of one side, as (values, low, high)."""
        others = tuple(k - len(self.grids) for k in range(len(self.grids)) if k != side_of(self.grids, axis))
        draws = self._detailed.reshape(-1, *self.distribution.shape)
        return around(self.distribution.sum(axis=others), draws.sum(axis=others).clip(0), level)

    def statistics(self, level: float = 0.95) -> dict[str, Interval]:
        """Return the total, the log mean and the experiment's own figures, each as (value, low, high)."""
        draws = figures_of(self.kernel, self._drawn.plain)
        values = figures_of(self.kernel, self._estimate)
        return {name: around(value, draws[name], level) for name, value in values.items()}

    def errors(self, regions: Mapping[str, Array]) -> dict[str, float]:
        """Return the root mean square error of each statistic, and of the share of each region."""
        values = figures_of(self.kernel, self._estimate, regions)
        draws = figures_of(self.kernel, self._drawn.plain) | {
            name: mean_of(inside.ravel(), self._detailed) for name, inside in regions.items()
        }
        return {
            name: float(np.sqrt(np.square(np.nan_to_num(draws.get(name, value) - value)).mean()))
            for name, value in values.items()
        }

    def peaks(self, level: float = 0.95, *, least_probability: float = 0.5) -> "pd.DataFrame":
        """Return one row a peak, in order of position.

        ``position`` is the peak's summit, ``area`` its mass and ``width`` its
        standard deviation (in decades on a log grid), each with ``_low`` and ``_high``. ``probability`` is
        that the data need mass there and that it stands apart from its neighbours. A curve's peak holds the bins from
        ``first_bin`` to ``last_bin``, and one of a named column has its ``name``.
        """
        if level not in (tables := self.workings.peak_tables):
            table = self._peak_table(level)
            tables[level] = table.assign(**self.kernel.peak_figures(table))
        table = tables[level]
        return table[table.probability >= least_probability].reset_index(drop=True)

    @waiting("Finding the peaks")
    def _peak_table(self, level: float) -> "pd.DataFrame":
        curves, survey = self.workings.problem.curves, self.workings.survey
        rows, noise = slice(survey.first, survey.last), survey.noise * survey.model_error
        fit = Fit(curves.matrix[rows] / noise, curves.targets[0, rows] / noise, survey.distribution)
        if self.workings.borrowed > 1:  # its own data no longer limit what it shows
            masses = np.abs(self.distribution.ravel()) / self.workings.problem.mass_unit[0]
            matrix = fit.matrix * np.sqrt(self.workings.borrowed)
            fit = Fit(matrix, matrix @ masses, masses)
        signs = np.broadcast_to(self.workings.problem.signs, self.distribution.size)
        plain, detailed = self._drawn.plain.distribution * signs, self._detailed * signs
        tails = tail_probabilities(level)
        return peak_table(np.abs(self.distribution), plain, detailed, self.grids, tails, fit, signs)

    def weighted_by(self, weighting: str, level: float = 0.95) -> Weighted:
        """Return each bin's share by another measure, as an array that also has ``low``, ``high`` and ``peaks``.

        Light scattering has "intensity", "volume" and "number", and lifetimes "intensity" and "amplitude". Only
        sure or large peaks count in volume and number. Without ``particle_index``, sizes at which it matters are refused.
        """
        draws = self._drawn.plain.distribution
        return weighted(
            self.kernel, weighting, self.distribution, draws, self.peaks(least_probability=0), level
        )

    @cached_property
    def _weightings(self) -> tuple[dict[str, Weighted], list[str]]:
        """Return the kernel's other weightings that can be given, and why any cannot."""
        found, refusals = {}, []
        for name in names_of(self.kernel):
            try:
                found[name] = self.weighted_by(name)
            except ValueError as error:
                refusals.append(str(error))
        return found, refusals

    @property
    def weightings(self) -> dict[str, Weighted]:
        """Every weighting but intensity that can be given, by name."""
        return dict(self._weightings[0])

    @cached_property
    def selection(self) -> "Selection":
        """The relevant measurements of the same data."""
        from ..select.method import select

        posing, compression = self.workings.posing, self.workings.problem.compression
        baseline = self.workings.survey.first > compression.fixed or (
            bool(self.baseline) and not compression.optional
        )
        return select(self.kernel, self.data, posing.noise, posing.total, baseline=bool(baseline))

    def _misfit_warnings(self) -> list[str]:
        """Put the data to the field's own tests, and else the residuals, less what is the grid's fault."""
        problem, kernel = self.workings.problem, self.kernel
        compression, estimate = problem.compression, self._estimate
        fit, residuals = problem.fit_and_residuals(estimate)
        data, order = problem.data[0], kernel.order[compression.weights[kernel.order] > 0]

        def whiten(rows: Array) -> Array:
            return compression.whitened(rows) / problem.noise[0]

        residuals, noise = whiten(residuals)[order], self.workings.posing.noise
        matters = np.linalg.norm(residuals) > kernel.accuracy * np.linalg.norm(whiten(data))
        tested = noise.tested(residuals, fit[order]) if matters else residuals[:0]
        return kernel.objections(data, estimate, whiten) or residual_warnings(tested)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What is wrong with the fit, in plain words; empty where nothing is."""
        problem, found = self.workings.problem, self._misfit_warnings()
        if not self.has_signal:
            return (*found, "No positive distribution explains any of these data.") if found else (NO_SIGNAL,)
        like = alike(problem.curves.matrix, self.distribution.shape)[0]
        on_an_axis = self.grids[0].is_ordered and np.sum(like) >= like.size / 2
        return (
            *found,
            *(edge_warnings(np.abs(self.distribution), self.grids) if on_an_axis else ()),
            *self.kernel.warnings(self.distribution, self.parameters),
        )

    def summary(self) -> str:
        return summary_of(self, self._headline(figures=not self.has_signal), *self._weightings)

    def cumulative(self, level: float = 0.95) -> Interval:
        """Return the share of the mass up to each bin's upper edge, as (values, low, high); for a map, along T2."""
        masses = np.vstack([self.distribution.ravel(), self._detailed]).reshape(
            len(self._detailed) + 1, -1, self.grids[-1].values.size
        )
        rising = np.argsort(self.grids[-1].values)
        sums = masses.sum(axis=1)[:, rising].cumsum(axis=1)
        shares = (sums / np.where(sums[:, -1:] == 0, 1, sums[:, -1:]))[:, np.argsort(rising)]
        return around(shares[0], shares[1:] if self.distribution.min() < 0 else shares[1:].clip(0, 1), level)

    def to_frame(self) -> "pd.DataFrame":
        """Return the distribution with its 95% band, its cumulative share and any other weightings, one row a bin."""
        low, high = self.interval()
        frame = super().to_frame().assign(low=low.ravel(), high=high.ravel())
        if len(self.grids) == 1 and self.grids[0].is_ordered:
            frame = frame.assign(cumulative=self.cumulative().value)
        for name, shares in self.weightings.items():
            frame = frame.assign(
                **{f"by_{name}": shares[:], f"by_{name}_low": shares.low, f"by_{name}_high": shares.high}
            )
        return frame

    def plot(self, ax: "Axes | None" = None, *, weighting: str | None = None) -> "Axes":
        """Draw the distribution with its band and its peaks, or its shares by another ``weighting``."""
        from ...plots.curves import draw_distribution

        if weighting is None:
            return self._plot(ax, self.interval(), self.peaks().filter(regex=r"^position(_2)?$").to_numpy())
        shares = self.weighted_by(weighting)
        places = shares.peaks[["position"]].to_numpy()
        return draw_distribution(
            ax, self.grids, shares[:], (shares.low, shares.high), places, f"share by {weighting} in each bin"
        )

    def plot_cumulative(self, ax: "Axes | None" = None, *, cutoffs: Sequence[float] = ()) -> "Axes":
        """Draw the cumulative curve with its band, and the share below each cut-off."""
        from ...plots.curves import draw_cumulative

        marks = [(cutoff, self.share(None, cutoff, axis=len(self.grids) - 1).value) for cutoff in cutoffs]
        return draw_cumulative(ax, self.grids[-1], *self.cumulative(), marks)

    def plot_fit(self, ax: "Axes | None" = None, *, marked: bool = True) -> "Axes":
        """Draw the data and the fit, with the relevant points ``marked``; for impedance, as a Nyquist plot."""
        return self._plot_fit(ax, self.selection.selected if marked else np.empty(0, int))
