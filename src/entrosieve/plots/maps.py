"""Maps of one number for each curve, and their histograms."""

import numpy as np
from matplotlib.axes import Axes

from ..compute.arrays import Array
from .curves import MANY
from .style import BLUE, canvas

SLICES = 6  # of a volume


def _range(values: Array, weights: Array | None, tail: float) -> tuple[float, float]:
    weights = np.ones(values.shape) if weights is None else weights
    if not (known := np.isfinite(values) & (weights > 0)).any():
        return 0.0, 1.0
    points = tail, 0.25, 0.75, 1 - tail
    low, lower, upper, high = np.quantile(
        values[known], points, weights=weights[known], method="inverted_cdf"
    )
    if (
        high > 3 * (fence := upper + 3 * (upper - lower)) > 3 * upper > 0
    ):  # a little fluid would hide all tissue
        high = fence
    return (
        (low, high)
        if high - low > 1e-9 * abs(high)
        else (low - 0.05 * abs(low) - 1e-300, high + 0.05 * abs(high) + 1e-300)
    )


def _montage(volume: Array, chosen: Array) -> Array:
    """Lay some slices of the last axis side by side, in rows."""
    columns = min(chosen.size, 3) if chosen.size != 4 else 2
    if chosen.size > 1:
        volume = np.pad(volume[..., chosen], ((0, 1), (0, 1), (0, 0)), constant_values=np.nan)
        chosen = np.arange(chosen.size)
    tiles = [volume[..., k] for k in chosen] + [np.full(volume.shape[:2], np.nan)] * (-chosen.size % columns)
    return np.block([tiles[k : k + columns] for k in range(0, len(tiles), columns)])


def _upright(volume: Array, affine: Array | None) -> tuple[Array, float, int]:
    """Return a volume as (row, column, slice), the height of its pixels over their width, and the axis that is sliced.

    A scanner's is sliced along its third axis, with the front or the top up, and the subject's right on the right.
    """
    if affine is None or volume.ndim != 3:
        volume = volume.reshape(-1, *volume.shape[-2:]) if volume.ndim != 3 else volume
        axis = int(np.argmin(volume.shape))
        return np.moveaxis(volume, axis, -1), 1.0, axis
    directions = np.abs(affine[:3, :2]).argmax(axis=0)
    across, up = np.argsort(directions, kind="stable")
    steps, sizes = (
        np.sign(affine[directions, [0, 1]]).astype(int) | 1,
        np.linalg.norm(affine[:3, :2], axis=0).clip(1e-9),
    )
    return volume[:: steps[0], :: steps[1]].transpose(up, across, 2)[::-1], sizes[up] / sizes[across], 2


def draw_map(
    ax: Axes | None,
    values: Array,
    name: str,
    *,
    weights: Array | None = None,
    faded: bool = False,
    ends: tuple[float | None, float | None] = (None, None),
    least_range: float = 0.0,
    affine: Array | None = None,
) -> Axes:
    """Draw one number for each curve: along a line, as an image, or as slices of a volume.

    The colours span most of the ``weights``, unless their ``ends`` are given.
    """
    ax, values = canvas(ax), np.asarray(values, float)
    if values.ndim == 1:
        ax.plot(
            values, ".", color=BLUE, markersize=4 if values.size < 300 else 1.5, rasterized=values.size > MANY
        )
        ax.set(xlabel="curve", ylabel=name)
        return ax
    weights = np.ones(values.shape) if weights is None else weights
    low, high = (
        own if given is None else given
        for own, given in zip(_range(values, weights, 0.02), ends, strict=True)
    )
    volume, aspect, axis = _upright(values, affine)
    filled = np.flatnonzero(np.isfinite(volume).any(axis=(0, 1)))
    count = min(SLICES, filled.size)
    chosen = (
        filled[((np.arange(count) + 0.5) / count * filled.size).astype(int)] if count else np.zeros(1, int)
    )
    if volume.shape[-1] > 1:
        ax.set_title(
            f"slice{'s' * (chosen.size > 1)} {', '.join(map(str, chosen))} of axis {axis}", fontsize="medium"
        )
    if volume.shape[-1] > 1 or affine is not None:
        ax.set_axis_off()
    alpha = None
    if faded:
        alpha = np.sqrt(
            np.nan_to_num(_montage(_upright(weights, affine)[0], chosen))
            / max(_range(weights, weights, 0.5)[0], 1e-300)
        ).clip(0, 1)
        ax.set_facecolor("black")
    shown = ax.imshow(
        _montage(volume, chosen),
        vmin=low,
        vmax=max(high, low + least_range),
        alpha=alpha,
        aspect=aspect,
        interpolation="nearest",
    )
    ax.locator_params(integer=True)
    ax.figure.colorbar(shown, ax=ax, label=name, extend="both" if ends[0] is None else "max")
    return ax


def draw_histogram(ax: Axes | None, values: Array, name: str, weights: Array | None, counted: str) -> Axes:
    ax, known = canvas(ax), np.isfinite(values)
    ends = _range(values, weights, 0.002)
    if (
        beyond := np.average(values[known] > ends[1], weights=None if weights is None else weights[known])
        if known.any()
        else 0
    ) > 0.01:
        ax.set_title(f"{beyond:.0%} lie above {ends[1]:.3g}", fontsize="medium")
    ax.stairs(
        *np.histogram(values[known], 60, ends, weights=None if weights is None else weights[known]),
        fill=True,
        color=BLUE,
    )
    ax.set(xlabel=name, ylabel=counted)
    return ax
