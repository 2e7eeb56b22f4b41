"""Curves that lie another way than side by side: one after another, in a long table, or in rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...compute.arrays import Array
from ..records import Curve
from ..text.dialect import Delimited, stray
from ..text.headers import name_and_unit
from ..text.layout import find_layout
from ..text.tiles import parse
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


def samples_of(block: Block, axis: int) -> dict[str, Block]:
    """Split a long table, whose axis repeats, by the column of words that names its curves. The parts lack that column."""
    values = block.values[:, axis]
    if np.unique(values).size == values.size:
        return {"": block}
    for title, cells in block.textual.items():
        words = cells.astype(str)
        names, first, counts = np.unique(words, return_index=True, return_counts=True)
        if names.size > 1 and counts.min() >= SHORTEST:
            rest = replace(block, textual={key: own for key, own in block.textual.items() if key != title})
            return {str(name): rest.rows(words == name) for name in names[np.argsort(first)]}
    return {"": block}


def without_rests(block: Block, frequency: int) -> tuple[Block, list[str]]:
    """Drop the rows that a potentiostat records between impedance sweeps, with a note."""
    resting = block.values[:, frequency] == 0
    if not resting.any():
        return block, []
    if resting.all():
        raise ValueError("every frequency is 0: the file holds no whole impedance sweep")
    return block.rows(~resting), [f"{resting.sum():,} rows at frequency 0 were passed over"]


def _numbers(cells: Sequence[str]) -> Array:
    names = pd.Series([name_and_unit(cell)[0].replace(",", ".") for cell in cells], dtype=object)
    return pd.to_numeric(names, errors="coerce").to_numpy(float)


def refuse_doubtful_rows(block: Block) -> None:
    """Ask, where what stands on top could be the axis and the first column is not plainly one."""
    first, is_headed = block.values[:, 0], any(block.headers)
    top = (_numbers(block.headers) if is_headed else block.values[0])[1:]
    if top.size < SHORTEST or np.isnan(top).any() or not (is_headed or is_ordered(top)):
        return
    is_named = role_of(block.names[0]) == "axis" and first.size > top.size
    if not (
        is_named or (not is_headed and is_ordered(first) and not np.isnan(first[0]) and not block.textual)
    ):
        raise ValueError(
            "the numbers along the top could be the axis, with a curve in each row: "
            "say which way the curves run with --curves rows or --curves columns"
        )


def block_of_rows(text: Delimited) -> Block:
    """Return a table's rows as columns. The axis is on top, and a first column without a number there names the rows."""
    layout = find_layout(text, export=False, headed=True)
    top = _numbers(layout.header)
    named = int(np.isnan(top[:1]).sum())
    parsed = parse(text, layout.body, top.size, range(named))
    columns = [k for k in range(named, len(parsed.bits)) if parsed.filled(k).any()]
    if wrong := [k + 1 for k in columns if k >= top.size or np.isnan(top[k])]:
        raise ValueError(
            f"with curves in rows the axis must be on top, but column {wrong[0]} has no number there"
        )
    for k in set(columns) & set(parsed.words):
        numbers, words = text.numbers(parsed.words[k])
        if len(words):
            raise stray(words, str(k + 1))
        parsed.replace_column(k, numbers)
    corner, unit = name_and_unit(layout.header[0]) if named else ("", "")
    names = (
        parsed.words[0].fillna("").str.strip().tolist()
        if named
        else [f"row {row + 1}" for row in layout.body]
    )
    if role_of(corner) != "axis":  # then it says what the rows' numbers are, such as depths
        names, unit = [f"{corner} {name}".strip() if text.is_number(name) else name for name in names], ""
    values = np.vstack([top[columns], parsed.packed(columns, keep_whole=False)]).T
    unit = unit or name_and_unit(layout.header[-1])[1]
    return Block(values, ["axis", *names], list(range(1, len(names) + 2)), [unit], layout=layout)
