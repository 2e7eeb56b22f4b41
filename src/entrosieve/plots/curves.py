"""Curves, their fits and the distributions behind them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..compute.arrays import Array
from .style import BLUE, GREY, ORANGE, PALETTE, RED, Side, canvas, plain

MANY = 2000  # points, above which a vector figure holds them as an image
HIDDEN = 0.03  # of an axis, within which the first half of a decay is not seen
APART = 0.06  # of an axis, that two labels need


def _label_x(ax: Axes, side: Side) -> None:
    ax.set_xlabel(plain(side.label))
    if side.logarithmic:
        ax.set_xscale("log")


def _label_decay(ax: Axes, side: Side, fit: Array) -> None:
    """Label the axis of a curve, and make it logarithmic if much of the decay would lie against its edge."""
    _label_x(ax, side)
    order = np.argsort(side.values)
    x, left = (
        side.values[order],
        np.abs(fit[..., order] - fit[..., order[-1:]]).reshape(-1, order.size).max(axis=0),
    )
    if side.logarithmic or x[0] < 0 or x.size < 50 or not left[0] > 0.9 * left.max():
        return
    if x[np.flatnonzero(left > 0.5 * left[0])[-1]] < HIDDEN * x[-1]:
        if x[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=x[x > 0][0], linscale=0.3)
            ax.set_xlim(0, 1.3 * x[-1])


def _dots(ax: Axes, x: Array, y: Array, **style: object) -> None:
    options = {"markersize": 4 if x.size < 300 else 1.5, "color": GREY, "rasterized": x.size > MANY} | style
    ax.plot(x, y, ".", **options)  # type: ignore[arg-type]


def draw_distribution(
    ax: Axes | None,
    grids: Sequence[Side],
    mass: Array,
    band: tuple[Array, Array] | None = None,
    peaks: Array | None = None,
    ordinate: str = "mass in each bin",
) -> Axes:
    """Draw the mass in each bin, with its band and the positions of its peaks if it has them."""
    ax = canvas(ax)
    _label_x(ax, grids[-1])  # first, since its scale decides which peaks' labels would collide
    places = np.empty((0, len(grids))) if peaks is None else peaks
    if len(grids) > 1:
        image = ax.contourf(grids[1].values, grids[0].values, mass, 12, cmap="Blues")
        ax.figure.colorbar(image, ax=ax, label="mass in each bin")
        ax.plot(places[:, 1], places[:, 0], "+", color=RED)
        ax.set(ylabel=plain(grids[0].label), yscale="log")
    elif names := grids[0].labels:
        errors = None if band is None else (mass - band[0], band[1] - mass)
        ax.bar(grids[0].values, mass, yerr=errors, color=BLUE, tick_label=[plain(name, 20) for name in names])
        ax.tick_params("x", labelrotation=90 * (len(names) > 6))
        ax.set_ylabel("amount")
    else:
        x = grids[0].values
        ax.plot(x, mass, color=BLUE, label="estimate")
        if band is not None:
            ax.fill_between(x, *band, color=BLUE, alpha=0.2, linewidth=0, label="95% band")
            ax.legend(frameon=False)
        for place in places[:, 0]:
            ax.axvline(place, color=RED, linewidth=0.6, linestyle=":")
        by_share = places[np.argsort(-np.interp(places[:, 0], x, np.abs(mass))), 0]
        for place in by_share[_apart(ax, by_share, np.zeros(by_share.size), 1.3 * APART)]:
            ax.text(
                place,
                1.01,
                f"{place:.3g}",
                transform=ax.get_xaxis_transform(),
                ha="center",
                color=RED,
                size="small",
            )
        ax.set_ylabel(ordinate)
    return ax


def draw_cumulative(
    ax: Axes | None, grid: Side, shares: Array, low: Array, high: Array, marks: Sequence[tuple[float, float]]
) -> Axes:
    """Draw the share up to each bin's upper edge, and at each cut-off."""
    ax, x = canvas(ax), np.log(grid.values) if grid.logarithmic else grid.values
    edges = x + np.abs(np.gradient(x)) / 2 if x.size > 1 else x
    edges = np.exp(edges) if grid.logarithmic else edges
    ax.plot(edges, shares, color=BLUE)
    ax.fill_between(edges, low, high, color=BLUE, alpha=0.2, linewidth=0)
    for k, (cutoff, share) in enumerate(marks):
        ax.axvline(cutoff, color=RED, linewidth=0.8, linestyle="--")
        ax.plot(cutoff, share, "o", color=RED)
        # Listed in the corner that a rising curve leaves free, so that near cut-offs do not collide.
        ax.text(
            0.99,
            0.03 + 0.07 * k,
            f"{share:.1%} below {cutoff:g}",
            color=RED,
            ha="right",
            transform=ax.transAxes,
        )
    ax.set_ylabel("cumulative share")
    _label_x(ax, grid)
    return ax


def draw_fit(
    ax: Axes | None,
    axes: Sequence[Side],
    data: Array,
    fit: Array,
    used: Array,
    selected: Array,
    ordinate: str,
) -> Axes:
    """Draw the data and the fit, with the relevant points numbered in the order chosen."""
    ax = canvas(ax)
    x = np.broadcast_to(axes[-1].values, data.shape)
    order = np.argsort(axes[-1].values)
    if np.iscomplexobj(data):
        (x, data), (along, fit) = ((z.real, -z.imag) for z in (data, fit))
        ax.set(xlabel="Z' (Ω)", ylabel="\N{MINUS SIGN}Z'' (Ω)")
        ax.set_aspect("equal", adjustable="datalim")
    else:
        along = x
        ax.set_ylabel(ordinate)
        if data.min() >= 0 and data.max() > 100 and (data == np.round(data)).all():  # photon counts
            ax.set_yscale("symlog", linthresh=10)
        _label_decay(ax, axes[-1], fit)
    _dots(ax, x[used], data[used], label="data")
    runs = np.split(np.arange(order.size), np.flatnonzero(np.diff(axes[-1].values) < 0) + 1)
    lines = []
    for run in (
        runs if min(map(len, runs)) >= 10 else [order]
    ):  # curves that are end to end, or one in any order
        lines += ax.plot(
            along[..., run].T, np.where(used, fit, np.nan)[..., run].T, color=BLUE, linewidth=1.2
        )
    lines[0].set_label("fit")
    _mark(ax, x.ravel()[selected % x.size], data.ravel()[selected % x.size])
    ax.legend(frameon=False)
    return ax


def draw_residuals(
    ax: Axes | None, axes: Sequence[Side], residuals: Array, fit: Array, standardised: bool
) -> Axes:
    """Draw residuals along the axis; complex ones as two series."""
    ax = canvas(ax, (6.4, 2.4))
    x = np.broadcast_to(axes[-1].values, residuals.shape).ravel()
    if np.iscomplexobj(residuals):
        _dots(ax, x, residuals.real, color=BLUE, label="real")
        _dots(ax, x, residuals.imag, color=ORANGE, label="imaginary")
        ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    else:
        _dots(ax, x, residuals.ravel())
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set_ylabel("residual / noise" if standardised else "residual")
    _label_decay(ax, axes[-1], fit)
    return ax


def draw_overlay(ax: Axes | None, curves: Sequence[tuple[str, Side, Array]], ordinate: str) -> Axes:
    """Draw several named distributions together."""
    ax = canvas(ax)
    for k, (name, grid, mass) in enumerate(curves):
        style = "-", "--", ":", "-."
        ax.plot(
            grid.values,
            mass,
            style[k // len(PALETTE) % 4],
            color=PALETTE[k % len(PALETTE)],
            label=f" {plain(name, 30)}",
        )
    if len(curves) <= 4 * len(PALETTE):
        ax.legend(
            frameon=False,
            fontsize="small",
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + (len(curves) > 14),
        )
    _label_x(ax, curves[0][1])
    ax.set_ylabel(ordinate)
    return ax


def draw_series(ax: Axes | None, peaks: Sequence[tuple[str, Array]], grid: Side) -> Axes:
    """Draw each curve's rows of position, interval and share, one curve after another."""
    ax = canvas(ax)
    for k, (position, low, high, share) in enumerate(rows.T for _, rows in peaks):
        ax.vlines(np.full(position.size, k), low, high, color=GREY, linewidth=1)
        ax.scatter(
            np.full(position.size, k),
            position,
            6 + 160 * np.abs(share).clip(0, 1) / max(len(peaks) / 30, 1),
            color=BLUE,
            zorder=3,
        )
    step = -(-len(peaks) // 30)
    names = [plain(name, 24) for name, _ in peaks[::step]]
    ax.set_xticks(range(0, len(peaks), step), names, rotation=40, ha="right", fontsize="small")
    ax.set(
        ylabel=plain(grid.label),
        yscale="log" if grid.logarithmic else "linear",
        xlim=(-0.6, len(peaks) - 0.4),
    )
    return ax


def draw_errors(ax: Axes | None, first: int, errors: Array, least: float, names: tuple[str, str]) -> Axes:
    """Draw an error against the number of points measured, with the least that it could be."""
    ax = canvas(ax)
    ax.plot(np.arange(errors.size) + first, errors, "o-", color=BLUE, label="chosen points")
    ax.axhline(least, color=GREY, linestyle="--", label=names[1])
    ax.set(xlabel="points measured", ylabel=names[0], ylim=(0, 1.03 * errors.max()))
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return ax


def draw_plan_errors(ax: Axes | None, errors: Array, least: float, rival: tuple[str, float] | None) -> Axes:
    """Draw the share of the error that is left after each point of a plan."""
    ax = draw_errors(
        ax, 0, np.r_[1, errors], least, ("expected error, over that before any", "every candidate")
    )
    if rival:
        ax.axhline(rival[1], color=ORANGE, label=rival[0])
    if errors[-1] < 0.2:
        ax.set(ylim=(0.7 * min(least, errors[-1]), 1.3), yscale="log")
    ax.set_xlabel("points measured, each with its repeats")
    ax.legend(frameon=False)
    return ax


def draw_plan_points(
    ax: Axes | None, side: Side, positions: Array, repeats: Array, rival: tuple[str, Array, float] | None
) -> Axes:
    """Draw a plan's repeats along the axis; a map's as the sizes of its points."""
    ax = canvas(ax)
    if positions.ndim > 1:
        ax.scatter(positions[:, 0], positions[:, 1], s=20 + 130 * repeats / repeats.max(), color=BLUE)
        ax.set(ylabel="echo time", yscale="log" if positions[:, 1].min() > 0 else "linear")
    else:
        ax.vlines(positions, 0, repeats, color=BLUE)
        ax.plot(positions, repeats, "o", color=BLUE, label="plan")
        if rival:
            ax.plot(rival[1], np.full(rival[1].size, rival[2]), "x", color=ORANGE, label=rival[0])
        ax.set(ylabel="repeats", ylim=(0, 1.3 * ax.get_ylim()[1]))
        ax.locator_params(axis="y", integer=True)
        ax.legend(frameon=False, ncols=2, loc="upper center")
    _label_x(ax, side)
    if side.values.min() > 0 and rival and rival[0].startswith("log"):
        ax.set_xscale("log")
    return ax


def _apart(ax: Axes, x: Array, y: Array, room: float) -> list[int]:
    """Return the points that have room for a label, the earliest first."""
    ax.autoscale_view()
    places, kept = (ax.transScale + ax.transLimits).transform(np.column_stack([x, y])), list[int]()
    for k, place in enumerate(places):
        if all(np.abs(place - places[other]).max() > room for other in kept):
            kept.append(k)
    return kept


def _mark(ax: Axes, x: Array, y: Array) -> None:
    if x.size:
        ax.plot(x, y, "o", markerfacecolor="none", color=RED, markersize=8, label="relevant points")
    for k in _apart(ax, x[:20], y[:20], APART / 2):
        ax.annotate(str(k + 1), (x[k], y[k]), (6, 6), textcoords="offset points", color=RED, fontsize="small")
