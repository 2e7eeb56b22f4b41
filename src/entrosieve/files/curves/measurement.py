"""The curves that a block of numbers holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...kernels.registry import signal_of
from ...kernels.units import unit_of
from ..records import Curve, Measurement
from .block import Block
from .roles import Roles, guessed_roles, named_roles
from .sweeps import refuse_doubtful_rows, samples_of, sweeps_of, without_rests

MOST_LISTED = 12  # columns in one note
OHMS = {"m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9}


def curves_of(
    block: Block,
    name: str,
    experiment: str | None,
    columns: Sequence[str] | None = None,
    curves: str | None = "columns",
) -> Measurement:
    """Return each signal of a block with the nearest axis on its left. ``curves`` says how they ran in the file, if that is known."""
    signal = signal_of(experiment)
    if curves is None and not columns:
        refuse_doubtful_rows(block)
    if columns:
        roles = named_roles(block, columns, signal)
        passed = dict.fromkeys(sorted(set(range(len(block.headers))) - set(roles)), "not needed")
    elif curves == "rows" and signal != "impedance":
        roles, passed = dict.fromkeys(range(len(block.headers)), "") | {0: "axis"}, {}
    else:
        roles, passed = guessed_roles(block, signal)
    if signal == "correlation":
        roles |= {i: "g1, squared" for i in roles if re.fullmatch(r"(?i)\|?g_?1\|?", block.names[i])}
    axis, rests = next(iter(roles)), list[str]()
    if signal == "impedance" and roles[axis] == "axis":
        block, rests = without_rests(block, axis)
    parts = samples_of(block, axis)
    found, notes = [], _account(next(iter(parts.values())), roles, passed) + rests
    for sample, part in parts.items():
        own = _assembled(part, roles)
        if not own or np.isnan(own[0].data).all():
            raise ValueError("no signal was found beside the axis: name the columns with --columns")
        titles = [f"{sample} {curve.name}".strip() if own[1:] else sample or name for curve in own]
        found += [
            without_gaps(replace(curve, name=title), notes) for curve, title in zip(own, titles, strict=True)
        ]
    sweeps = [sweep for curve in found for sweep in sweeps_of(curve)]
    varying = [sweep for sweep in sweeps if np.ptp(sweep.data.real)] if len(sweeps) > len(found) else sweeps
    if 0 < len(varying) < len(sweeps):
        notes.append(f"{len(sweeps) - len(varying)} constant sweeps were passed over")
    return Measurement("delimited text", tuple(varying or sweeps), notes=tuple(notes))


def _listed(titles: list[str]) -> str:
    return ", ".join(titles[:MOST_LISTED]) + f" and {len(titles) - MOST_LISTED:,} more" * (
        len(titles) > MOST_LISTED
    )


def _account(block: Block, roles: Roles, passed: dict[int, str]) -> list[str]:
    """Say what became of each column."""
    used = [
        f"{block.titles[i]} ({role if role not in ('', 'real') else 'signal'})" for i, role in roles.items()
    ]
    reasons = {why: [block.titles[i] for i in passed if passed[i] == why] for why in passed.values()}
    return [
        f"read {_listed(used)}",
        *(f"passed over {_listed(titles)} ({why})" for why, titles in reasons.items()),
        *block.notes,
    ]


def _assembled(block: Block, roles: Roles) -> list[Curve]:
    curves: list[Curve] = []
    axis, unit = None, ""
    for i in roles:
        prefix = re.fullmatch(r"([mkMG])(?i:ohms?|Ω)", block.unit(i))
        column = block.values[:, i] * OHMS[prefix[1]] if prefix else block.values[:, i]
        sign = -1 if block.headers[i].startswith("-") else 1
        if roles[i] == "axis":
            axis, unit = column, unit_of(block.unit(i))
        elif roles[i] == "imaginary" and curves:
            curves[-1] = replace(curves[-1], data=curves[-1].data + 1j * sign * column)
        elif roles[i] == "phase":
            angle = column if block.unit(i).lower().startswith("rad") else np.radians(column)
            curves[-1] = replace(curves[-1], data=curves[-1].data * np.exp(1j * sign * angle))
        elif roles[i] == "sigma" and curves:
            curves[-1] = replace(curves[-1], sigma=column)
        else:
            is_field = roles[i] == "g1, squared"
            curves.append(Curve(block.titles[i], axis, column * np.abs(column) if is_field else column, unit))
    return curves


def without_gaps(curve: Curve, notes: list[str]) -> Curve:
    """Drop empty cells: in silence where a short curve ends, and with a note elsewhere."""
    present = ~np.isnan(curve.data)
    for other in curve.axis, curve.sigma:
        if other is not None and np.isnan(other[present]).any():
            point = np.flatnonzero(present & np.isnan(other))[0] + 1
            raise ValueError(
                f"point {point} of {curve.name} has a value but no {'axis value' if other is curve.axis else 'error'}"
            )
    if not present.any():
        raise ValueError(f"{curve.name} holds no values")
    if gaps := np.count_nonzero(~present[: np.flatnonzero(present)[-1]]):
        if curve.axis is None:
            raise ValueError(f"point {np.argmin(present) + 1} of {curve.name} is empty or NaN: fill it in")
        notes.append(f"{gaps} empty or NaN cells of {curve.name} were left out")
    axis, sigma = (None if values is None else values[present] for values in (curve.axis, curve.sigma))
    return replace(curve, axis=axis, data=curve.data[present], sigma=sigma)


def labelled(
    found: Measurement, title: str, experiment: str | None, header: Mapping[str, Any], unit: str = ""
) -> Measurement:
    """Return curves with what their instrument's format says about them."""
    curves = tuple(replace(curve, unit=unit or curve.unit) for curve in found.curves)
    return replace(found, format=title, curves=curves, experiment=experiment, header=dict(header))


def checked_count(found: Measurement, stated: float | None) -> Measurement:
    """Say so if a file holds fewer points than its header states."""
    if not stated or (held := sum(curve.data.size for curve in found.curves)) >= stated:
        return found
    return replace(
        found,
        notes=(
            *found.notes,
            f"the header states {stated:,.0f} points, but there are {held:,}: is the file cut short?",
        ),
    )
