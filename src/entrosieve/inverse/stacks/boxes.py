"""Boxes of a stack's leading axes."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import slices

Region = tuple[slice, ...]


def boxes(shape: Sequence[int], steps: Sequence[int]) -> list[Region]:
    return list(product(*map(slices, shape, steps, strict=True)))


def cube(shape: Sequence[int], most: int) -> list[int]:
    """Return the sides of a box of about ``most`` curves, as equal as the shape allows, that tiles it evenly."""
    steps, left = list(shape), float(max(most, 1))
    for rank, axis in enumerate(np.argsort(shape).tolist()):
        parts = max(round(shape[axis] / max(left ** (1 / (len(shape) - rank)), 1)), 1)
        steps[axis] = -(-shape[axis] // parts)
        left /= steps[axis]
    return steps


def widened(region: Region, halo: Sequence[int], shape: Sequence[int]) -> tuple[Region, Region]:
    """Return a box with a margin, and where the box itself lies in that."""
    outer = tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(region, halo, shape, strict=True)
    )
    return outer, tuple(
        slice(side.start - wide.start, side.stop - wide.start)
        for side, wide in zip(region, outer, strict=True)
    )


def cut(array: Array | None, where: Any) -> Array | None:
    return None if array is None else array[where]
