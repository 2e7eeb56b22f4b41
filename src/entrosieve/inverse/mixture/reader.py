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
from ...tuned import FINEST_DETAIL
from ..diagnosis import normal_score
from ..figures import figures_of
from .cells import Cells, Mixture, Readout
from .coding import Coded, Coding, Counted, Normal
from .matching import match, read
from .neighbours import Borrowed

AT_ONCE, DRAWS = 1024, 600
PLAIN_SIGNAL = 3.0  # in log evidence, over no signal
FINEST_SHARE = 3e-3  # as FINEST_DETAIL, for counts
BENT = 2.0  # the chi-square by which making an answer physical may move its curve
LEAST_SIGNAL = 25.0  # in chi-square, where the noise is normal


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


def signal_in(
    coding: Coding, points: Array, precision: Array, evidence: Array, plain: float = PLAIN_SIGNAL
) -> Array:
    """Say which points a mixture explains better than noise does, or are so far from noise that neither explains them."""
    null = precision * coding.deviance(points, coding.null())
    is_explained = (evidence + null / 2 > plain) & (coding.counts or precision > LEAST_SIGNAL)
    return is_explained | (normal_score(null, points.shape[1], coding.certainty) > 5)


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
        figures = np.nan_to_num(np.stack(list(self._figures.values()), axis=-1))
        values, figures_ = (
            self.cells.carried(self.cells.regressed(part), self.mixture)
            for part in (self.cells.values, figures)
        )
        point = Readout(self.mixture.mean, self.mixture.synthesis, np.zeros(self.mixture.mean.shape))
        base, slopes, variance = (
            np.concatenate(parts, axis=-1) for parts in zip(values, point, figures_, strict=True)
        )
        return Readout(base, slopes, variance)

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
        return *read(
            self.mixture, self._readout, points, precision, found.chances, len(self._figures)
        ), found.evidence

    def _some(self, coded: Coded, borrowed: Borrowed) -> tuple[Array, Array, Array, Array]:
        points, precision, errors, changes = borrowed
        means, variances, evidence = self._means(points, precision)
        for error, change in zip(errors.T, changes, strict=True):
            moved = self._means(points + np.outer(error, change), precision)[0]
            variances += np.square(moved - means)[:, -variances.shape[1] :]
        has_signal = signal_in(self.coding, points, precision, evidence, self.plain_signal)
        fitted = np.where(
            has_signal[:, None], means[:, self.cells.powers.size : -variances.shape[1]], self.coding.null()
        )
        misfit = normal_score(
            coded.precision * self.coding.deviance(coded.points, fitted),
            points.shape[1],
            self.coding.certainty,
        )
        values = means[:, : self.cells.powers.size]
        allowed = self._allowed(values)
        # What it takes to make a linear model's answer physical is a measure of that model's error.
        figures = np.stack(
            list(figures_of(self.kernel, self.cells.estimate(allowed), self.regions).values()), axis=1
        )
        variances += np.square(np.nan_to_num(figures - means[:, -variances.shape[1] :]))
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
        return {
            name: float(
                np.log2((np.nansum(np.abs(twice[name])) + 1e-300) / (np.nansum(np.abs(once[name])) + 1e-300))
            )
            for name in once
        }

    def draws(self, coded: Coded, borrowed: Borrowed, seed: int) -> Estimate:
        """Draw from one curve's posterior: a component, a point in it, and what one of its examples has that no curve shows."""
        rng, mixture, cells, precision = (
            np.random.default_rng(seed),
            self.mixture,
            self.cells,
            borrowed.precision[0],
        )
        points = (
            borrowed.points
            + (rng.standard_normal((DRAWS, len(borrowed.changes))) * borrowed.errors) @ borrowed.changes
        )
        points = points[: DRAWS if len(borrowed.changes) else 1].clip(0 if self.coding.counts else -np.inf)
        chances = match(mixture, points, np.full(len(points), precision), self.coding.counts).chances
        k = (chances.cumsum(axis=1)[:, :-1] < ((np.arange(DRAWS) + 0.5) / DRAWS)[:, None]).sum(axis=1)
        doubt = mixture.variance[k] / (1 + precision * mixture.variance[k])
        steps = precision * doubt * (mixture.analysis[k] @ (points - mixture.mean[k])[..., None])[..., 0]
        steps += np.sqrt(doubt) * rng.standard_normal(doubt.shape)
        base, slopes, _ = (part[k][..., : cells.powers.size] for part in self._readout)
        values = base + (steps[:, None] @ slopes)[:, 0] + cells.unseen(mixture.cell[k], rng)
        return self._sized(
            self._allowed(values),
            coded.size * np.exp(rng.standard_normal(DRAWS) / np.sqrt(coded.precision + 1)),
        )
