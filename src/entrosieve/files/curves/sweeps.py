"""Curves that lie another way than side by side: one after another, or in rows."""

from dataclasses import replace

import numpy as np

from ...compute.arrays import Array
from ..records import Curve
from .block import Block
from .roles import is_ordered, role_of

SHORTEST = 5  # points in a sweep, or in a row that may be a curve


def sweeps_of(curve: Curve) -> list[Curve]:
    """Cut a curve wherever its axis starts again or turns back, if that leaves nothing but whole sweeps."""
    if curve.axis is None or is_ordered(curve.axis):
        return [curve]
    steps, starts = np.sign(np.diff(curve.axis)), [0]
    while (ahead := steps[starts[-1] :]).any() and (
        turns := np.flatnonzero(ahead == -ahead[np.argmax(ahead != 0)])
    ).size:
        if turns[0] + 1 < SHORTEST:
            return [curve]
        is_repeated = ahead[turns[0] - 1] == 0  # the point of turning, which both sweeps then have
        starts.append(starts[-1] + turns[0] + 1 - is_repeated)
    parts = list(map(slice, starts, [*starts[1:], None], strict=True))
    runs = [curve.axis[part] for part in parts]
    longest = max(runs, key=np.ptp)
    overlap = [np.mean((run >= longest.min()) & (run <= longest.max())) for run in runs]
    if min(map(len, runs)) < SHORTEST or min(overlap) < 0.5:  # one curve, measured in stages
        return [curve]
    return [
        replace(
            curve,
            name=f"{curve.name} sweep {k}".strip(),
            axis=curve.axis[part],
            data=curve.data[part],
            sigma=None if curve.sigma is None else curve.sigma[part],
        )
        for k, part in enumerate(parts, 1)
    ]


def _across(block: Block) -> Array:
    """Return the numbers on top of the columns, with NaN for any other header."""
    import pandas as pd

    if not any(block.headers):
        return block.values[0]
    return pd.to_numeric(pd.Series(block.names).str.replace(",", "."), errors="coerce").to_numpy(float)


def refuse_doubtful_rows(block: Block) -> None:
    """Ask, where what stands on top could be the axis and the first column is not plainly one."""
    top, first = _across(block)[1:], block.values[:, 0]
    could_be_axis = top.size >= SHORTEST and not np.isnan(top).any() and (np.diff(top) > 0).all()
    is_plain = role_of(block.names[0]) == "axis" or (
        not any(block.headers) and is_ordered(first) and first[0] == first[0] and not block.textual
    )
    if could_be_axis and not is_plain:
        raise ValueError(
            "the numbers along the top could be the axis, with a curve in each row: "
            "say which way the curves run with --curves rows or --curves columns"
        )


def transposed(block: Block) -> Block:
    """Return a block with its rows as columns. The axis is on top, and any first column without one names the rows."""
    top, rows = _across(block), slice(not any(block.headers), None)
    values, names = block.values[rows], next(iter(block.textual.values()), None)
    if np.isnan(top[1:]).any():
        raise ValueError(
            f"with curves in rows, the axis must be on top, but {block.titles[1:][np.argmax(np.isnan(top[1:]))]} is no number"
        )
    if np.isnan(top[0]):
        headers = [f"{block.headers[0]} {value:.10g}".strip() for value in values[:, 0]]
        top, values = top[1:], values[:, 1:]
    else:
        headers = (
            [f"row {k + 1}" for k in range(len(values))] if names is None else list(map(str, names[rows]))
        )
    unit = block.unit(len(block.headers) - 1)
    return Block(
        np.vstack([top, values]).T,
        ["axis", *headers],
        list(range(1, len(headers) + 2)),
        [unit],
        layout=block.layout,
    )
