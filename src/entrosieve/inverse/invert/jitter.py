"""Draws of a few lines, which may move as well as grow."""

import numpy as np

from ...compute.arrays import Array
from .normals import Normals

WANDER = 0.03  # of the grid: how far a line may be from its fit where the data do not say


def jittered(matrix: Array, weights: Array, movable: bool, normals: Normals) -> Array:
    """Return draws of sparse ``weights``, in which two neighbours of one sign are one line between them."""
    bins, lines = weights.size, list[list[int]]()
    for j in np.flatnonzero(weights).tolist():
        if movable and lines and lines[-1] == [j - 1] and weights[j] * weights[j - 1] > 0:
            lines[-1].append(j)
        else:
            lines.append([j])
    areas = np.array([weights[line].sum() for line in lines])
    places = np.array([weights[line] @ line for line in lines]) / areas
    reach = movable * WANDER * bins
    at, before, after = (_shares(places + step, bins) @ matrix.T for step in (0, -0.5, 0.5))
    errors = normals.allowed_by((np.r_[at, reach * (after - before)] * np.r_[areas, areas][:, None]).T)
    areas, places = (
        areas * np.maximum(1 + errors[:, : areas.size], 0),
        places + reach * errors[:, areas.size :],
    )
    return np.stack([area @ _shares(place, bins) for area, place in zip(areas, places, strict=True)])


def _shares(places: Array, bins: int) -> Array:
    """Return each line's share in each bin."""
    return np.maximum(1 - np.abs(places.clip(0, bins - 1)[:, None] - np.arange(bins)), 0)
