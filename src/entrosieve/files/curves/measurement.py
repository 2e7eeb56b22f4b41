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
from .roles import guessed_roles, named_roles


def curves_of(
    block: Block, name: str, experiment: str | None, columns: Sequence[str] | None = None
) -> Measurement:
    """Return each signal of a block with the nearest axis on its left."""
    signal = signal_of(experiment)
    roles = named_roles(block, columns, signal) if columns else guessed_roles(block, signal)
    order = list(roles)
    if [roles[i] for i in order[1:]] == ["imaginary", "real"]:
        order[1:] = order[:0:-1]
    curves: list[Curve] = []
    axis, unit = None, ""
    for i in order:
        column = block.values[:, i]
        if roles[i] == "axis":
            axis, unit = column, unit_of(block.units[i])
        elif roles[i] == "imaginary" and curves:
            sign = -1 if block.names[i].startswith("-") else 1
            curves[-1] = replace(curves[-1], data=curves[-1].data + 1j * sign * column)
        elif roles[i] == "phase":
            angle = column if block.units[i].lower().startswith("rad") else np.radians(column)
            curves[-1] = replace(curves[-1], data=curves[-1].data * np.exp(1j * angle))
        elif signal == "correlation" and re.fullmatch(r"(?i)\|?g_?1\|?", block.names[i]):
            curves.append(Curve(block.title(i), axis, column * np.abs(column), unit))
            roles[i] = "g1, squared"
        elif roles[i] == "sigma" and curves:
            curves[-1] = replace(curves[-1], sigma=column)
        else:
            curves.append(Curve(block.title(i), axis, column, unit))
    if not curves or np.isnan(curves[0].data).all():
        raise ValueError("no signal was found beside the axis: name the columns with --columns")
    if len(curves) == 1:
        curves = [replace(curves[0], name=name)]
    used = [f"{block.title(i)} ({roles[i] if roles[i] not in ('', 'real') else 'signal'})" for i in order]
    notes = [f"read {', '.join(used[:6])}{', ...' if len(used) > 6 else ''}", *block.notes]
    return Measurement("delimited text", tuple(without_gaps(c, notes) for c in curves), notes=tuple(notes))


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
