"""Densities and comparison densities."""

import numpy as np
from matplotlib.axes import Axes

from ..compute.arrays import Array
from .style import BLUE, GREY, RED, canvas, plain


def panels(ax: Axes | None, count: int) -> tuple[Axes, list[Axes]]:
    """Give up the axes' place to rows of three panels."""
    rows = max(-(-count // 3), 1)
    frame = canvas(ax, (8.5, 2.5 * rows))
    frame.set_axis_off()
    place = frame.get_subplotspec() or frame.figure.add_gridspec()[0]
    grid = place.subgridspec(rows, min(max(count, 1), 3))
    return frame, [frame.figure.add_subplot(grid[k]) for k in range(count)]


def draw_comparison(
    ax: Axes | None, u: Array, density: Array, low: Array, high: Array, pooled: bool, title: str
) -> Axes:
    """Draw a comparison density, with the line at 1 that means no difference."""
    ax = canvas(ax)
    ax.axhline(1, color=GREY, linestyle="--", linewidth=1)
    ax.fill_between(u, low, high, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(u, density, color=BLUE)
    top = min(high.max(), 1.6 * density.max()) * 1.05
    ax.set(xlabel=f"{'pooled' if pooled else 'reference'} quantile u", ylabel="comparison density")
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(0, max(top, 1.3)))
    ax.set_title(plain(title, 36), fontsize="medium")
    return ax


def draw_density(
    ax: Axes | None, x: Array, density: Array, edges: Array, heights: Array, discrete: bool
) -> Axes:
    """Draw a fitted density or mass function over the sample's histogram."""
    ax = canvas(ax)
    ax.stairs(heights, edges, fill=True, color=GREY, alpha=0.35, label="sample")
    ax.plot(x, density, ".-" if discrete and x.size < 120 else "-", color=BLUE, label="estimate")
    ax.set(xlabel="value", ylabel="probability" if discrete else "density")
    ax.set_ylim(0, 1.08 * max(heights.max(), np.quantile(density, 0.99)))
    ax.legend(frameon=False)
    return ax


def draw_atoms(ax: Axes | None, atoms: Array, masses: Array, alone: bool) -> Axes:
    """Draw exact values' shares: beside a density, they have an axis of their own."""
    ax = canvas(ax)
    own = ax if alone else ax.twinx()
    own.vlines(atoms, 0, masses, color=RED)
    own.plot(atoms, masses, "o", color=RED)
    own.set(xlabel="value", ylim=(0, 1.25 * masses.max()))
    own.set_ylabel("share at an exact value", color=RED)
    return ax
