"""From curves to distributions, terms and errors, by a mixture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import slices
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...noise.significance import normal_score
from ...tuned import FINEST_DETAIL
from ..figures import figures_of
from .borrowing import Borrowed
from .cells import Cells, Mixture, Readout
from .coding import Coded, Coding, Counted, Normal
from .matching import match, read
from .signal import PLAIN_SIGNAL, signal_in, stands_out

AT_ONCE, DRAWS = 1024, 600
FINEST_SHARE = 3e-3  # as FINEST_DETAIL, for counts
# A curve's own error along the texture, over its neighbours', that is not worth a second reading.
SLIGHT = 0.2
BENT = 2.0  # the chi-square by which making an answer physical may move its curve


class Read(NamedTuple):
    estimate: Estimate
    errors: dict[str, Array]  # the standard deviation of each figure
    misfit: Array  # as a normal score


@lru_cache(maxsize=2)
def cells_of(kernel: Kernel) -> tuple[Coding, Cells]:
    """Cut up a kernel's own prior, which is always the same sample."""
    prior = kernel.prior(np.random.default_rng(0))
    coding: Coding
    if prior.channels is None:
        curves = np.concatenate([examples.curves[::32] for examples in prior.examples])
        coding = Normal.spanning(
            curves, partial(np.multiply, kernel.used), kernel.used, True, 0.7 * FINEST_DETAIL, True
        )
        return coding, Cells.of(prior, coding, FINEST_DETAIL**2)
    coding = Counted(prior.channels)
    return coding, Cells.of(prior, coding, FINEST_SHARE**2)


def _stacked(figures: dict[str, Array]) -> Array:
    return np.stack(list(figures.values()), axis=-1)


def _not_negative(masses: Array, is_on_a_line: bool) -> Array:
    """A linear model may dip below zero beside a peak. Levelling the cumulative curve keeps the shares about it."""
    if not is_on_a_line:
        kept = masses.clip(0)
        return kept * (masses.sum(axis=1) / np.maximum(kept.sum(axis=1), 1e-300)).clip(0)[:, None]
    sums = masses.cumsum(axis=1)
    sums = np.minimum(sums.clip(0), sums[:, -1:].clip(0))
    sums = np.maximum.accumulate(sums, axis=1) + np.minimum.accumulate(sums[:, ::-1], axis=1)[:, ::-1]
    return np.diff(sums / 2, axis=1, prepend=0)


@dataclass(frozen=True)
class Reader:
    """``regions`` are parts of the grid, whose shares are figures too."""

    kernel: Kernel
    coding: Coding
    cells: Cells
    mixture: Mixture
    regions: Mapping[str, Array] = field(default_factory=dict)
    plain_signal: float = PLAIN_SIGNAL

    @cached_property
    def _figures(self) -> dict[str, Array]:
        return figures_of(self.kernel, self.cells.estimate(self.cells.values), self.regions)

    @cached_property
    def _readout(self) -> Readout:
        """Of the bins, the terms, the point itself and the figures."""
        cells, mixture = self.cells, self.mixture
        values = cells.carried(cells.regressed(cells.values), mixture)
        point = Readout(mixture.mean, mixture.synthesis, np.zeros(mixture.mean.shape))
        figures = cells.carried(cells.regressed(np.nan_to_num(_stacked(self._figures))), mixture)
        return Readout(
            *(np.concatenate(parts, axis=-1) for parts in zip(values, point, figures, strict=True))
        )

    @cached_property
    def _range(self) -> tuple[Array, Array]:
        return self.cells.values.min(axis=(0, 1)), self.cells.values.max(axis=(0, 1))

    def _allowed(self, values: Array) -> Array:
        """Bring values within what physics allows. Bins that some examples have negative, as in a loop, are left."""
        bins, (low, high), grids = self.kernel.shape[1], self._range, self.kernel.grids
        signed = low[:bins] < 0
        masses = _not_negative(
            values[:, :bins] * ~signed, len(grids) == 1 and grids[0].is_ordered and not signed.any()
        )
        masses[:, signed] = values[:, :bins][:, signed]
        return np.c_[masses, values[:, bins:].clip(low[bins:], high[bins:])]

    def _sized(self, values: Array, size: Array) -> Estimate:
        powers, which = np.unique(self.cells.powers, return_inverse=True)
        return self.cells.estimate(values * (size[:, None] ** powers)[:, which])

    def _means(self, points: Array, precision: Array) -> tuple[Array, Array, Array]:
        points = points.clip(0) if self.coding.counts else points
        found = match(self.mixture, points, precision, self.coding.counts)
        means, variances = read(
            self.mixture, self._readout, points, precision, found.chances, len(self._figures)
        )
        return means, variances, found.evidence

    def _some(self, coded: Coded, borrowed: Borrowed) -> tuple[Array, Array, Array, Array]:
        """Return the values at size 1, the figures' variances, which curves have a signal, and their misfit."""
        (points, precision, errors, changes), coding = borrowed, self.coding
        means, variances, evidence = self._means(points, precision)
        values, fitted, linear = np.split(means, [self.cells.powers.size, -len(self._figures)], axis=1)
        for error, change in zip(errors.T, changes, strict=True):
            rows = np.flatnonzero(precision * error**2 > SLIGHT)
            moved = self._means(points[rows] + np.outer(error[rows], change), precision[rows])[0]
            variances[rows] += np.square(moved[:, -len(self._figures) :] - linear[rows])
        has_signal = signal_in(coding, points, precision, evidence, self.plain_signal)
        has_signal &= stands_out(coding, coded)
        squares = coded.precision * coding.deviance(
            coded.points, np.where(has_signal[:, None], fitted, coding.null())
        )
        misfit, allowed = normal_score(squares, points.shape[1], coding.certainty), self._allowed(values)
        # What it takes to make a linear model's answer physical is a measure of that model's error.
        figures = _stacked(figures_of(self.kernel, self.cells.estimate(allowed), self.regions))
        variances += np.square(np.nan_to_num(figures - linear))
        if self.cells.columns is not None:
            moved = self.cells.estimate(allowed - values).distribution @ self.cells.columns
            misfit[has_signal & (coded.precision * np.square(moved).sum(axis=1) > BENT)] = np.inf
        return allowed, variances, has_signal, misfit

    def __call__(self, coded: Coded, borrowed: Borrowed) -> Read:
        parts = [
            self._some(coded.some(part), borrowed.some(part)) for part in slices(len(coded.points), AT_ONCE)
        ]
        values, variances, has_signal, misfit = map(np.concatenate, zip(*parts, strict=True))
        distribution, parameters = self._sized(values, coded.size)
        errors = dict(zip(self._figures, np.sqrt(variances).T, strict=True))
        for name, power in self._figure_powers.items():
            errors[name] = errors[name] * coded.size**power
        errors["total"] = np.hypot(
            errors["total"], self.cells.powers[0] * distribution.sum(axis=1) / np.sqrt(coded.precision)
        )
        blank = self.coding.without_signal(coded)
        parameters = {
            name: np.where(has_signal, value, blank.get(name, 0.0)) for name, value in parameters.items()
        }
        return Read(Estimate(distribution * has_signal[:, None], parameters), errors, misfit)

    @cached_property
    def _figure_powers(self) -> dict[str, float]:
        """Of a curve's size, with which each figure grows."""
        values = self.cells.values[:, 0].astype(float)
        once, twice = (
            figures_of(self.kernel, self.cells.estimate(values * size**self.cells.powers), self.regions)
            for size in (1, 2)
        )
        sizes = np.nansum(np.abs([_stacked(once), _stacked(twice)]), axis=1) + 1e-300
        return dict(zip(once, np.log2(sizes[1] / sizes[0]), strict=True))

    def draws(self, coded: Coded, borrowed: Borrowed, seed: int) -> Estimate:
        """Draw from one curve's posterior: a component, a point in it, and what one of its examples has that no curve shows."""
        rng, mixture, cells = np.random.default_rng(seed), self.mixture, self.cells
        precision = borrowed.precision[0]
        own = rng.standard_normal((DRAWS, len(borrowed.changes))) * borrowed.errors
        points = borrowed.points + own @ borrowed.changes
        points = points[: DRAWS if len(borrowed.changes) else 1].clip(0 if self.coding.counts else -np.inf)
        chances = match(mixture, points, np.full(len(points), precision), self.coding.counts).chances
        k = (chances.cumsum(axis=1)[:, :-1] < ((np.arange(DRAWS) + 0.5) / DRAWS)[:, None]).sum(axis=1)
        doubt = mixture.variance[k] / (1 + precision * mixture.variance[k])
        steps = precision * doubt * (mixture.analysis[k] @ (points - mixture.mean[k])[..., None])[..., 0]
        steps += np.sqrt(doubt) * rng.standard_normal(doubt.shape)
        base, slopes, _ = (part[k][..., : cells.powers.size] for part in self._readout)
        values = base + (steps[:, None] @ slopes)[:, 0] + cells.unseen(mixture.cell[k], rng)
        sizes = coded.size * np.exp(rng.standard_normal(DRAWS) / np.sqrt(coded.precision + 1))
        return self._sized(self._allowed(values), sizes)
