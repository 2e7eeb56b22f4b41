"""The quantities that a plan may aim at, and their gradients."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ...compute.arrays import Array, finite
from ...kernels.base import Kernel
from ...kernels.linear import Estimate, mean_of
from ..figures import figures_of
from ..regions import region, spans_along
from .model import Model

Aim = Any  # a name, a (low, high), weights over the bins, or a list or a dictionary of those


def _is_span(aim: Aim) -> bool:
    return isinstance(aim, tuple) and len(aim) == 2 and all(x is None or isinstance(x, Real) for x in aim)


def _spans(kernel: Kernel, aim: Aim) -> list[Any]:
    """Return the range on each side of the grid, if the aim is a share."""
    if _is_span(aim):
        return spans_along(kernel.grids, len(kernel.grids) - 1, aim)
    is_region = isinstance(aim, tuple) and len(aim) == len(kernel.grids) > 1 and all(map(_is_span, aim))
    return list(aim) if is_region else []


def _share_name(kernel: Kernel, spans: list[Any]) -> str:
    sides = [
        " ".join(
            [grid.name] * (len(spans) > 1)
            + [
                f"{word} {end:g}"
                for word, end in zip(("above", "below"), span, strict=True)
                if end is not None
            ]
        )
        for grid, span in zip(kernel.grids, spans, strict=True)
        if span != (None, None)
    ]
    return f"share {', '.join(sides)}"


def _named(kernel: Kernel, aim: Aim) -> dict[str, Aim]:
    if isinstance(aim, Mapping):
        return dict(aim)
    if not isinstance(aim, list | tuple) or _spans(kernel, aim):
        aim = [aim]
    elif aim and all(isinstance(x, Real) for x in aim):
        aim = [np.array(aim)]
    named = {}
    for k, one in enumerate(aim, 1):
        spans = _spans(kernel, one)
        other = _share_name(kernel, spans) if spans else "weighted sum" + f" {k}" * (len(aim) > 1)
        named[one if isinstance(one, str) else other] = one
    return named


def _gradient(kernel: Kernel, model: Model, aim: Aim) -> Array:
    if isinstance(aim, str):

        def figures(mass: Array, terms: Any) -> dict[str, Array]:
            mean = mean_of(np.repeat(kernel.grid, kernel.shape[1] // kernel.grid.size), mass)
            return {"mean": mean} | figures_of(kernel, Estimate(mass, terms))

        if aim not in (names := figures(*model.expected)):
            raise ValueError(
                f"this kernel has no figure {aim!r}: aim at {', '.join(names)}, a share as (low, high), or weights"
            )
        return model.slopes(lambda x, terms: np.broadcast_to(figures(x, terms)[aim], x.shape[:-1])[..., None])
    if spans := _spans(kernel, aim):
        inside = region(kernel.grids, spans).ravel()
        if np.ptp(inside) == 0:
            grid = kernel.grids[-1]
            raise ValueError(
                f"the {_share_name(kernel, spans).strip()} holds all of the grid or none: cut {grid.label} "
                f"between {grid.values.min():.3g} and {grid.values.max():.3g}"
            )
        return model.slopes(lambda mass, _: mean_of(inside, mass)[..., None])
    weights = finite(aim, "aim")
    if weights.shape != kernel.grid_shape:
        raise ValueError(
            f"aim has shape {weights.shape}: give a figure's name, a share as a tuple (low, high), "
            f"or a weight for each bin, {kernel.grid_shape}"
        )
    return model.slopes(lambda mass, _: (mass @ weights.ravel())[..., None])


def gradients(kernel: Kernel, model: Model, aim: Aim) -> dict[str, Array]:
    """Return how each quantity changes with the prior's coefficients."""
    found = {name: _gradient(kernel, model, one).ravel() for name, one in _named(kernel, aim).items()}
    if not found:
        raise ValueError("aim is empty: leave it out to aim at the whole distribution")
    for name, gradient in found.items():
        if not (np.isfinite(gradient).all() and gradient.any()):
            raise ValueError(f"{name} does not change with the distribution: aim at something else")
    return found
