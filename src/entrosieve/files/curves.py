"""Which columns of a block are axes, signals, imaginary parts and errors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..kernels.units import unit_of
from .block import Block
from .records import Curve, Measurement

ROLES = {
    "imaginary": r"(.*[ _])?-?\s*(im(ag(inary)?)?(\W*z\W*)?|z\W*(''|\"|″|im(ag)?|i|2)|z_im(ag)?|z''.*)([ _]part)?",
    "real": r"(.*[ _])?(re(al)?(\W*z\W*)?|z\W*('|re(al)?|r|1)|z_re(al)?|z\N{PRIME})([ _]part)?",
    "sigma": r"(.*[ _])?(sigma|sd|std|std\.? ?dev\.?|standard ?deviation|err(or)?|uncertainty|noise|sem|dy|yerr)",
    "derived": r"fit(ted)?|residuals?",
    "modulus": r"mag(nitude)?|abs|modulus|\|z\||zmod|z",
    "phase": r"-?\s*(phase.*|zphz|theta|phi)",
    "axis": r"(.*[ _])?(t|x|times?|tau|lags?|delays?|f|freq\.?|frequency|b|b.?values?|chan(nel)?)([ _.]?\d+)?",
}


def role_of(name: str) -> str:
    return next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, name, re.IGNORECASE)), "")


def _is_regular(column: Array) -> bool:
    """Say whether values rise in equal steps or equal ratios, as only an axis does."""
    values = column[~np.isnan(column)]
    if values.size < 4 or (np.diff(values) <= 0).any():
        return False
    scales = [values, np.log(values)] if values[0] > 0 else [values]
    return any(np.abs(x - np.linspace(x[0], x[-1], x.size)).max() < 2e-3 * (x[-1] - x[0]) for x in scales)


def _is_ordered(column: Array) -> bool:
    steps = np.diff(column[~np.isnan(column)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_the_axis(block: Block, counter: int, column: int, roles: dict[int, str]) -> bool:
    """Say whether the column after one that counts the rows is the axis. Delays spread out; a recovery levels off."""
    values = block.values[:, column]
    if roles[column] == "axis" or _is_regular(values):
        return True
    steps = np.diff(values)
    return roles[counter] != "axis" and bool((steps > 0).all() and steps[-1] >= steps.mean())


def _is_quadrature(first: Array, second: Array) -> bool:
    """Tell the two channels of one echo train from two curves."""
    pair = np.column_stack([first, second])
    pair = pair[~np.isnan(pair).any(axis=1)]
    if len(pair) < 4:
        return False
    direction, normal = np.linalg.svd(pair, full_matrices=False)[2]
    across = pair @ normal
    if np.mean(across**2) > 2 * np.mean(np.diff(across) ** 2) + 1e-3 * np.mean(pair**2):
        return False
    early = np.sort(pair[: len(pair) // 10 + 1].mean(axis=0))
    if (
        np.abs(direction).min() < 0.2
        or direction.prod() < 0
        or (early[1] < 0 and pair[-1].max() < -0.3 * early[0])
    ):
        return True
    raise ValueError(
        "the two columns after the axis could be the real and imaginary parts of one curve, or two curves: "
        "say which with --columns 1,2+3 or --columns 1,2,3"
    )


def _guess_roles(block: Block, experiment: str | None) -> dict[int, str]:
    """Return the role of each column that is to be used, in order."""
    values = block.values
    if len(values) < 3:
        raise ValueError(
            f"there are only {len(values)} rows of numbers: a curve runs down a column, and needs at least three"
        )
    roles = {i: role_of(name) for i, name in enumerate(block.names)}
    for i, role in roles.items():
        # A sample may be called B or X, and a second one Z2.
        if (role == "axis" and i and not _is_ordered(values[:, i]) and experiment != "drt") or (
            experiment != "drt" and re.fullmatch("(?i)z\\W*[12]?", block.names[i])
        ):
            roles[i] = ""
    varying = [i for i in roles if np.nanmax(values[:, i]) > np.nanmin(values[:, i]) or roles[i] == "sigma"]
    if len(varying) > 1:
        roles = {i: roles[i] for i in varying}
    first, *rest = roles
    counter = np.array_equal(values[:, first], np.arange(len(values)) + values[0, first]) and values[
        0, first
    ] in (0, 1)
    if counter and len(rest) > 1 and _is_the_axis(block, first, rest[0], roles):
        del roles[first]
        first, *rest = roles
    if not rest:
        return {first: ""}
    named = [i for i in roles if roles[i] == "axis"]
    parts = [i for i in roles if roles[i] in ("real", "imaginary")]
    if experiment == "drt" and named:
        named = [i for i in named if block.names[i].lower().startswith("f")][:1] or named[:1]
    if named and named[0] != first and (len(named) == 1 or parts):
        first = named[0]
        roles = {first: "axis"} | roles
        rest = list(roles)[1:]
    if any(roles[i] == "imaginary" for i in parts):
        kept = {"real", "imaginary"} | (set() if experiment == "drt" else {"axis", "sigma"})
        if not any(roles[i] == "real" for i in parts):
            kept.add("")
        return {first: "axis"} | {i: roles[i] for i in rest if roles[i] in kept}
    roles[first] = "axis"
    for i in rest[1:-1]:
        if (
            not roles[i]
            and roles.get(i - 1) != "axis"
            and (_is_regular(values[:, i]) or np.array_equal(values[:4, i], values[:4, first]))
        ):
            roles[i] = "axis"
    polar = [next((i for i in rest if roles[i] == role), None) for role in ("modulus", "phase")]
    if experiment == "drt" and polar[0] is not None and polar[1] is not None:
        return {first: "axis", polar[0]: "", polar[1]: "phase"}
    roles = {i: "derived" if role in ("modulus", "phase") else role for i, role in roles.items()}
    signals = [i for i in rest if roles[i] in ("", "real")]
    if not signals:
        return {first: "axis"} | {i: "" for i in rest if role_of(block.names[i]) != "phase"}
    if experiment == "drt":
        if len(signals) == 2 or (len(signals) > 2 and _is_magnitude(values[:, signals[:3]])):
            return {first: "axis", signals[0]: "real", signals[1]: "imaginary"}
        raise ValueError(
            "it is not clear which columns are the frequency, Z' and Z'': name them, as in --columns 1,2+3"
        )
    if len(signals) == 3 and _is_magnitude(values[:, signals]):
        roles |= {signals[1]: "imaginary", signals[2]: "derived"}
    elif (
        len(rest) == 2 == len(signals)
        and not any(block.names)
        and experiment in (None, "t2", "t1", "diffusion")
    ):
        roles[rest[1]] = "imaginary" if _is_quadrature(*values[:, rest].T) else ""
    return {i: role for i, role in roles.items() if role != "derived"}


def _is_magnitude(three: Array) -> bool:
    return bool(
        np.nanmax(np.abs(np.hypot(three[:, 0], three[:, 1]) - three[:, 2])) < 2e-3 * np.nanmax(three[:, 2])
    )


def _named_roles(block: Block, columns: Sequence[str], experiment: str | None) -> dict[int, str]:
    """Read "axis,signal,..." in which "real+imaginary" is one complex signal."""
    roles = {block.find(columns[0]): "axis" if len(columns) > 1 else ""}
    if experiment == "drt" and len(columns) == 3:
        columns = [columns[0], "+".join(columns[1:])]
    for signal in columns[1:]:
        real, _, imaginary = (signal, "", "") if signal in block.names else signal.partition("+")
        roles |= {block.find(real): "real"} | ({block.find(imaginary): "imaginary"} if imaginary else {})
    return roles


def curves_of(
    block: Block, name: str, experiment: str | None, columns: Sequence[str] | None = None
) -> Measurement:
    """Return each signal of a block with the nearest axis on its left."""
    roles = _named_roles(block, columns, experiment) if columns else _guess_roles(block, experiment)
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
        elif experiment == "dls" and re.fullmatch(r"(?i)\|?g_?1\|?", block.names[i]):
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
