"""Curves, their fits and the distributions behind them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..compute.arrays import Array
from .style import BLUE, GREY, RED, Side, canvas, plain

MANY = 2000  # points, above which a vector figure holds them as an image


def _label_x(ax: Axes, side: Side) -> None:
    ax.set_xlabel(plain(side.label))
    if side.logarithmic:
        ax.set_xscale("log")


def _dots(ax: Axes, x: Array, y: Array, **style: object) -> None:
    options = {"markersize": 4 if x.size < 300 else 1.5, "color": GREY, "rasterized": x.size > MANY} | style
    ax.plot(x, y, ".", **options)  # type: ignore[arg-type]


def draw_distribution(
    ax: Axes | None, grids: Sequence[Side], mass: Array, band: tuple[Array, Array] | None = None
) -> Axes:
    """Draw the mass in each bin, with its band if it has one."""
    ax = canvas(ax)
    ax.plot(grids[0].values, mass, color=BLUE, label="estimate")
    if band is not None:
        ax.fill_between(grids[0].values, *band, color=BLUE, alpha=0.2, linewidth=0, label="95% band")
        ax.legend(frameon=False)
    _label_x(ax, grids[0])
    ax.set_ylabel("mass in each bin")
    return ax


def draw_fit(
    ax: Axes | None, axes: Sequence[Side], data: Array, fit: Array, used: Array, selected: Array
) -> Axes:
    """Draw the data and the fit, with the relevant points numbered in the order chosen."""
    ax = canvas(ax)
    x = axes[0].values
    _dots(ax, x[used], data[used], label="data")
    order = np.flatnonzero(used)[np.argsort(x[used])]
    ax.plot(x[order], fit[order], color=BLUE, label="fit")
    _mark(ax, x[selected], data[selected])
    _label_x(ax, axes[0])
    ax.set_ylabel("signal")
    ax.legend(frameon=False)
    return ax


def _mark(ax: Axes, x: Array, y: Array) -> None:
    if x.size:
        ax.plot(x, y, "o", markerfacecolor="none", color=RED, markersize=8, label="relevant points")
    for number, point in enumerate(zip(x[:20], y[:20], strict=True), 1):
        offset = (6, 6 if number % 2 else -12)
        ax.annotate(str(number), point, offset, textcoords="offset points", color=RED, fontsize="small")
