"""Which columns of a block are axes, signals, imaginary parts and errors."""

import re
from collections.abc import Sequence

import numpy as np

from ...compute.arrays import Array
from ...kernels.registry import Signal
from ..text.headers import rejoined
from .block import Block

Roles = dict[int, str]  # of the columns to use, in order; "" is a plain signal
ROLES = {
    "imaginary": r"(.*[ _])?-?\s*(im(ag(inary)?)?(\W*z\W*)?|z\W*(''|\"|″|im(ag)?)|z_im(ag)?|z''.*)([ _]part)?",
    "real": r"(.*[ _])?(re(al)?(\W*z\W*)?|z\W*('|re(al)?)|z_re(al)?|z\N{PRIME})([ _]part)?",
    "sigma": r"(.*[ _])?(sigma|sd|std|std\.? ?dev\.?|standard ?deviation|err(or)?|uncertainty|noise|sem|dy|yerr)",
    "axis": r"(.*[ _])?(t|x|times?|tau|lags?|delays?|f|freq\.?|frequency|b|b.?values?|chan(nel)?)([ _.]?\d+)?",
}
# Names that could as well be a sample's, unless the file is known to hold an impedance.
IMPEDANCE = {
    "frequency": r"f|freq.*|hz",
    "imaginary": rf"-?\s*z\W*[i2]|{ROLES['imaginary']}",
    "real": rf"z\W*[r1]|{ROLES['real']}",
    "modulus": r"mag(nitude)?|abs|modulus|\|z\||zmod|z",
    "phase": r"-?\s*(phase.*|zphz|theta|phi)",
}


def role_of(name: str, roles: dict[str, str] = ROLES) -> str:
    return next((role for role, pattern in roles.items() if re.fullmatch(pattern, name, re.IGNORECASE)), "")


def _is_regular(column: Array) -> bool:
    """Say whether values rise in equal steps or equal ratios, as only an axis does."""
    values = column[~np.isnan(column)]
    if values.size < 4 or (np.diff(values) <= 0).any():
        return False
    scales = [values, np.log(values)] if values[0] > 0 else [values]
    return any(np.abs(x - np.linspace(x[0], x[-1], x.size)).max() < 2e-3 * (x[-1] - x[0]) for x in scales)


def is_ordered(column: Array) -> bool:
    steps = np.diff(column[~np.isnan(column)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_the_axis(block: Block, first: int, column: int) -> bool:
    """Say whether a later column is the axis, since the first only counts the rows or is a signal."""
    values, start = block.values[:, column], block.values[0, first]
    counts = start in (0, 1) and np.array_equal(block.values[:, first], np.arange(len(values)) + start)
    steps, is_named = np.diff(values), role_of(block.names[column]) == "axis"
    if not counts:
        own = block.values[:, first]
        can_be_first = (np.diff(own) > 0).all() and (_is_regular(own) or not _is_regular(values))
        return bool(
            is_named and np.median(steps) > 0 and role_of(block.names[first]) != "axis" and not can_be_first
        )
    spreads_out = (steps > 0).all() and steps[-1] >= steps.mean()  # as delays do, where a recovery levels off
    return _is_regular(values) or bool(spreads_out and (is_named or role_of(block.names[first]) != "axis"))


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


def guessed_roles(block: Block, signal: Signal) -> tuple[Roles, dict[int, str]]:
    """Return the roles, and why each other column is passed over. That always takes more than its name."""
    values, width = block.values, len(block.names)
    if len(values) < 3:
        raise ValueError(
            f"there are only {len(values)} rows of numbers: a curve runs down a column, and needs at least three"
        )
    if signal == "impedance" and width > 1:
        roles = _impedance_roles(block)
        return roles, dict.fromkeys(sorted(set(range(width)) - set(roles)), "not needed for the impedance")
    constant = np.nanmax(values, axis=0) == np.nanmin(values, axis=0)
    passed = {i: "constant" for i in range(width) if constant[i] and role_of(block.names[i]) != "sigma"}
    passed = passed if width - len(passed) > 1 else {}
    axis, *rest = (i for i in range(width) if i not in passed)
    if not rest:
        return {axis: ""}, passed
    counts = _is_regular(values[:, axis])
    if later := [i for i in (rest[: len(rest) > 1] if counts else rest) if _is_the_axis(block, axis, i)][:1]:
        passed |= {axis: "the rows' numbers"} if counts else {}
        axis, rest = later[0], [i for i in (axis, *rest) if i not in passed and i != later[0]]
    roles, last = {axis: "axis"}, axis
    owners = _owners(block, rest)
    rest.sort(key=lambda i: (owners.get(i, i), i in owners, role_of(block.names[i]) == "sigma"))
    for i in rest:
        if (imaginary := _imaginary_behind(values, roles, i)) is not None:
            roles[imaginary], passed[i] = "imaginary", "it follows from the two parts before it"
        else:
            roles[i], last = _role_after(block, roles, last, i, rest[-1], i in owners), i
    if list(roles.values()) == ["axis", "", ""] and not any(block.names) and signal == "echoes":
        roles[last] = "imaginary" if _is_quadrature(*values[:, list(roles)[1:]].T) else ""
    return roles, passed


def _owners(block: Block, columns: list[int]) -> dict[int, int]:
    """Return the signal that each imaginary part or error names, as "A im" and "A sd" do "A re" or "A"."""
    names, stems = block.names, {}
    roles = {i: role_of(names[i]) for i in columns}
    for i, role in roles.items():
        found = re.fullmatch(ROLES[role], names[i], re.IGNORECASE) if role else None
        stems[i] = ((found[1] or "") if found else names[i]).strip(" _").casefold()
    signals, owners = [i for i in columns if roles[i] in ("", "real")], {}
    for i in (i for i in columns if roles[i] in ("imaginary", "sigma")):
        if named := [k for k in signals if stems[k] == stems[i] and (stems[k] or roles[k])]:
            owners[i] = min(named, key=lambda k: abs(k - i))
    return {i: k for i, k in owners.items() if roles[i] != "sigma" or _is_small(block.values, i, [k])}


def _is_small(values: Array, column: int, signals: list[int]) -> bool:
    """Say whether a column could be the error of some signals."""
    return bool(
        np.nanmin(values[:, column]) >= 0
        and np.nanmax(values[:, column]) < 0.5 * np.nanmax(np.abs(values[:, signals]))
    )


def _imaginary_behind(values: Array, roles: Roles, column: int) -> int | None:
    """Return the second of the last two signals, if a column is their magnitude or phase and so shows them to be one."""
    *_, before, last = next(iter(roles)), *(i for i in roles if roles[i] != "sigma")
    if roles[before] not in ("", "real") or roles[last] not in ("", "imaginary"):
        return None
    z, own = values[:, before] + 1j * values[:, last], values[:, column]
    is_derived = any(
        np.nanmax(np.abs(part - own)) < 2e-3 * np.nanmax(np.abs(own))
        for part in (np.abs(z), np.angle(z), np.angle(z, deg=True))
    )
    return last if is_derived else None


def _role_after(block: Block, roles: Roles, last: int, column: int, final: int, is_owned: bool) -> str:
    """Return a column's role, given those of the columns before it."""
    values, axis, name = block.values[:, column], next(iter(roles)), block.names[column]
    named, follows_a_signal = role_of(name), roles[last] not in ("axis", "sigma")
    if named == "sigma" and follows_a_signal:
        return named if _is_small(block.values, column, list(roles)[1:][-2:]) else ""
    if roles[last] != "axis" and column != final:
        stems = {each.rstrip("0123456789 ._") for each in (name, block.names[axis])}
        is_alike = (named == "axis" and len(stems) == 1) or np.array_equal(values[:4], block.values[:4, axis])
        if is_alike or _is_regular(values):
            return "axis"
    # Without a real part of its name, "IM" is as likely a sample.
    is_part = named == "imaginary" and roles[last] in ("", "real") and (is_owned or name.lower() != "im")
    return named if named == "real" or is_part else ""


def _impedance_roles(block: Block) -> Roles:
    """Go by the names, and take the first column of each kind: any later ones belong to another electrode."""
    named = [role_of(name, IMPEDANCE) for name in block.names]
    axis = named.index("frequency") if "frequency" in named else 0
    for pair in ("real", "imaginary"), ("modulus", "phase"):
        if set(pair) <= set(named):
            return {axis: "axis", named.index(pair[0]): "real", named.index(pair[1]): pair[1]}
    rest = [i for i in range(len(named)) if i != axis]
    roles = {axis: "axis"} | dict(zip(rest, ("real", "imaginary"), strict=False))
    if len(rest) == 2 or (len(rest) > 2 and _imaginary_behind(block.values, roles, rest[2]) is not None):
        return roles
    raise ValueError(
        "it is not clear which columns are the frequency, Z' and Z'': name them, as in --columns 1,2+3"
    )


def named_roles(block: Block, columns: Sequence[str], signal: Signal) -> Roles:
    """Read "axis,signal,..." in which "real+imaginary" is one complex signal."""
    columns = rejoined(columns, block.headers)
    roles = {block.find(columns[0]): "axis" if len(columns) > 1 else ""}
    if signal == "impedance" and len(columns) == 3:
        columns = [columns[0], "+".join(columns[1:])]
    for name in columns[1:]:
        real, _, imaginary = (name, "", "") if name in block.titles else name.partition("+")
        roles |= {block.find(real): "real"} | ({block.find(imaginary): "imaginary"} if imaginary else {})
        if imaginary and role_of(block.names[block.find(imaginary)], IMPEDANCE) == "phase":
            roles[block.find(imaginary)] = "phase"
    return roles
