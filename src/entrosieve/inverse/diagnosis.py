"""Signs that a fit is wrong, in plain words."""

import numpy as np

from ..compute.arrays import Array
from ..kernels.base import Scale

EDGE_SHARE = 0.03
POOR_FIT = 4.0  # a misfit, as a normal score
UNSUITED = "the kernel does not suit the data"
NO_SIGNAL = "No signal: the data are consistent with noise alone."


def residual_warnings(residuals: Array) -> list[str]:
    """Test residuals, in the axis' order and in units of the noise, for size, outliers and runs."""
    size, warnings = residuals.size, list[str]()
    scatter = np.sqrt(residuals @ residuals / max(size, 1))
    if size < 3 or scatter < 0.3:  # noise-free data, or a sigma that covers any misfit
        return warnings
    if scatter > 1.1 + 3 / np.sqrt(size):
        warnings.append(
            f"The residuals are {scatter:.3g} times the noise: {UNSUITED}, or a total or sigma that was given is wrong."
        )
    typical = max(1.4826 * np.median(np.abs(residuals)), 0.5 * scatter)
    if outliers := int(np.count_nonzero(np.abs(residuals) > 7 * typical)):
        warnings.append(
            f"The residuals have {outliers} outlier{'s' * (outliers > 1)}, up to {np.abs(residuals).max() / typical:.0f} times the rest."
        )
    worst, length = residuals[1:] @ residuals[:-1] / scatter**2 / np.sqrt(size), 4
    sums = np.r_[0, residuals.cumsum()]
    while length <= size // 4:
        means = np.diff(sums[::length]) ** 2 / (length * scatter**2)
        # Wilson and Hilferty's cube root makes the mean of the squares normal.
        worst, length = max(worst, (np.cbrt(means.mean()) - 1) * np.sqrt(4.5 * means.size)), 2 * length
    if worst > 3.5:
        warnings.append(
            f"The residuals are not noise: they run in waves. The noise is correlated, or {UNSUITED}."
        )
    return warnings


def edge_shares(distributions: Array, sides: int) -> Array:
    """Return the share of the mass that is piled against each end of each side of a grid, as (side, end, ...)."""
    shares = []
    for k in range(-sides, 0):
        profile = distributions.sum(axis=tuple(side for side in range(-sides, 0) if side != k))
        near, total = max(profile.shape[-1] // 16, 2), np.maximum(profile.sum(axis=-1), 1e-300)
        shares.append(
            [
                values[..., :near].sum(axis=-1)
                / total
                * (values[..., 0] > 0.6 * values[..., : 2 * near].max(axis=-1))
                * (profile.shape[-1] > 8)
                for values in (profile, profile[..., ::-1])
            ]
        )
    return np.array(shares)


def edge_warnings(distribution: Array, grids: tuple[Scale, ...]) -> list[str]:
    return [
        f"{share:.0%} of the mass lies at the grid's edge ({f'{grid.name} {end:.3g} {grid.unit}'.rstrip()}): more may lie beyond it."
        for grid, shares in zip(grids, edge_shares(distribution, len(grids)), strict=True)
        for share, end in zip(shares, grid.values[[0, -1]], strict=True)
        if share > EDGE_SHARE
    ]
