"""Which columns of a block are axes, signals, imaginary parts and errors."""

import re
from collections.abc import Sequence

import numpy as np

from ...compute.arrays import Array
from ...kernels.registry import Signal
from .block import Block

Roles = dict[int, str]  # of the columns to use, in order; "" is a plain signal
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


def guessed_roles(block: Block, signal: Signal) -> Roles:
    if len(block.values) < 3:
        raise ValueError(
            f"there are only {len(block.values)} rows of numbers: a curve runs down a column, and needs at least three"
        )
    roles = _without_idle_columns(block, _roles_by_name(block, signal))
    if len(roles) == 1:
        return dict.fromkeys(roles, "")
    roles = _with_axis_first(block, roles, signal)
    if "imaginary" in roles.values():
        return _complex_roles(roles, signal)
    roles = _with_further_axes(block, roles)
    return _impedance_roles(block, roles) if signal == "impedance" else _signal_roles(block, roles, signal)


def _roles_by_name(block: Block, signal: Signal) -> Roles:
    roles = {i: role_of(name) for i, name in enumerate(block.names)}
    for i, role in roles.items() if signal != "impedance" else ():
        # A sample may be called B or X, and a second one Z2.
        if (role == "axis" and i and not _is_ordered(block.values[:, i])) or re.fullmatch(
            r"(?i)z\W*[12]?", block.names[i]
        ):
            roles[i] = ""
    return roles


def _without_idle_columns(block: Block, roles: Roles) -> Roles:
    """Leave out constants, and a first column that only counts the rows."""
    values = block.values
    varying = {
        i: role
        for i, role in roles.items()
        if np.nanmax(values[:, i]) > np.nanmin(values[:, i]) or role == "sigma"
    }
    roles = varying if len(varying) > 1 else roles
    first, *rest = roles
    counts = values[0, first] in (0, 1) and np.array_equal(
        values[:, first], np.arange(len(values)) + values[0, first]
    )
    if counts and len(rest) > 1 and _is_the_axis(block, first, rest[0], roles):
        del roles[first]
    return roles


def _with_axis_first(block: Block, roles: Roles, signal: Signal) -> Roles:
    """Take the first column for the axis, unless the names show plainly that another is."""
    named = [i for i in roles if roles[i] == "axis"]
    if signal == "impedance":
        named = [i for i in named if block.names[i].lower().startswith("f")][:1] or named[:1]
    is_plain = len(named) == 1 or (named and {"real", "imaginary"} & set(roles.values()))
    axis = {named[0] if is_plain else next(iter(roles)): "axis"}
    return axis | roles | axis


def _complex_roles(roles: Roles, signal: Signal) -> Roles:
    axis, *rest = roles
    kept = {"real", "imaginary"} | (set() if signal == "impedance" else {"axis", "sigma"})
    kept |= set() if "real" in roles.values() else {""}
    return {axis: "axis"} | {i: roles[i] for i in rest if roles[i] in kept}


def _with_further_axes(block: Block, roles: Roles) -> Roles:
    """Find the axes of curves that stand side by side in pairs of columns."""
    (axis, *rest), values = roles, block.values
    for i in rest[1:-1]:
        if (
            not roles[i]
            and roles.get(i - 1) != "axis"
            and (_is_regular(values[:, i]) or np.array_equal(values[:4, i], values[:4, axis]))
        ):
            roles[i] = "axis"
    return roles


def _having(roles: Roles, *wanted: str) -> list[int]:
    return [i for i, role in roles.items() if role in wanted]


def _all_but_phases(block: Block, roles: Roles) -> Roles:
    """Take every column for a signal, where the names have left none."""
    axis, *rest = roles
    return {axis: "axis"} | {i: "" for i in rest if role_of(block.names[i]) != "phase"}


def _impedance_roles(block: Block, roles: Roles) -> Roles:
    axis, signals = next(iter(roles)), _having(roles, "", "real")
    if (moduli := _having(roles, "modulus")) and (phases := _having(roles, "phase")):
        return {axis: "axis", moduli[0]: "", phases[0]: "phase"}
    if not signals:
        return _all_but_phases(block, roles)
    if len(signals) == 2 or (len(signals) > 2 and _is_magnitude(block.values[:, signals[:3]])):
        return {axis: "axis", signals[0]: "real", signals[1]: "imaginary"}
    raise ValueError(
        "it is not clear which columns are the frequency, Z' and Z'': name them, as in --columns 1,2+3"
    )


def _signal_roles(block: Block, roles: Roles, signal: Signal) -> Roles:
    if not (signals := _having(roles, "", "real")):
        return _all_but_phases(block, roles)
    if len(signals) == 3 and _is_magnitude(block.values[:, signals]):
        roles |= {signals[1]: "imaginary", signals[2]: "derived"}
    elif len(roles) == 3 and len(signals) == 2 and not any(block.names) and signal == "echoes":
        roles[signals[1]] = "imaginary" if _is_quadrature(*block.values[:, signals].T) else ""
    return {i: role for i, role in roles.items() if role not in ("derived", "modulus", "phase")}


def _is_magnitude(three: Array) -> bool:
    return bool(
        np.nanmax(np.abs(np.hypot(three[:, 0], three[:, 1]) - three[:, 2])) < 2e-3 * np.nanmax(three[:, 2])
    )


def named_roles(block: Block, columns: Sequence[str], signal: Signal) -> Roles:
    """Read "axis,signal,..." in which "real+imaginary" is one complex signal."""
    roles = {block.find(columns[0]): "axis" if len(columns) > 1 else ""}
    if signal == "impedance" and len(columns) == 3:
        columns = [columns[0], "+".join(columns[1:])]
    for name in columns[1:]:
        real, _, imaginary = (name, "", "") if name in block.names else name.partition("+")
        roles |= {block.find(real): "real"} | ({block.find(imaginary): "imaginary"} if imaginary else {})
    return roles
