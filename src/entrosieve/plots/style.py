"""Colours, axes and labels that all plots share."""

from typing import Any, Protocol

from matplotlib.axes import Axes

from ..compute.arrays import Array

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, SKY, RED = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
GREY = "#8c8c8c"


class Side(Protocol):
    """Values along one side of a plot."""

    @property
    def values(self) -> Array: ...
    @property
    def label(self) -> str: ...
    @property
    def logarithmic(self) -> bool: ...
    @property
    def labels(self) -> tuple[str, ...]: ...


def canvas(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """Return the given axes, or new ones."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: Any, most: int = 60) -> str:
    """Return a user's text short enough for a label, and safe from being read as mathematics."""
    words = str(text)
    return (words if len(words) <= most else f"{words[: most - 8]}…{words[-7:]}").replace("$", r"\$")
