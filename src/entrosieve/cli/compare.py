"""``entrosieve compare``."""

import re
from pathlib import Path
from typing import Any

from .delivery import reporting
from .options import Output, Spelling, TableOptions


@reporting()
def compare(
    file: Path,
    other: Path | None = None,
    /,
    *,
    column: str | None = None,
    label: str | None = None,
    group: str | None = None,
    reference: str | None = None,
    degree: int | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Show how a sample differs from another, or from a distribution.

    Example: entrosieve compare trial.csv --column days --label arm

    Example: entrosieve compare before.csv after.csv

    Example: entrosieve compare errors.csv --reference "norm(0, 1)"

    Parameters
    ----------
    file
        The table that holds the sample.
    other
        A second file that holds the reference sample.
    column
        The column of values, where there are several.
    label
        A column of groups to compare.
    group
        The group to describe. By default the second of two.
    reference
        Another group, another column, a SciPy distribution with its parameters, or a family to fit, such as norm.
    degree
        How many scores. By default the data decide.
    """
    from ..densities.compare.method import compare
    from ..reports.samples import comparison_report
    from .table_inputs import column_of, read_table

    if (other is not None and (label or reference)) or (group and not label):
        raise ValueError(
            "compare with a second file, or between groups with --label, or with --reference, but only one"
        )
    found = read_table(file, TableOptions(label=label, features="columns"), spelling)
    samples, sources = found.samples, [found.source]
    if (
        other is None
        and not (label or reference or column)
        and samples.features.size == 2
        and samples.label is None
    ):
        column, reference = samples.features
    name, x = column_of(samples, column)
    second: Any
    if other is not None:
        beside = read_table(other, TableOptions(features="columns"), spelling)
        second, names = column_of(beside.samples, column)[1], (file.name, other.name)
        sources.append(beside.source)
    elif reference and not label:
        second = (
            column_of(samples, reference)[1] if reference in samples.features else _distribution(reference)
        )
        names = name, reference
    else:
        groups = samples.labels.astype("string").fillna("").to_numpy(str)
        known = sorted(set(groups) - {""})
        candidates = [g for g in known if g != reference]
        group = group or (candidates[-1] if len(known) == 2 else None)
        if group not in known or reference not in (None, *known) or group == reference:
            raise ValueError(
                f"choose a group with --group, and if you wish another with --reference, from: {', '.join(known[:30])}"
            )
        rest = [reference] if reference else [g for g in known if g != group]
        x, second = x[groups == group], x[[g in rest for g in groups]]
        names = f"{name} in {group}", f"in {rest[0]}" if len(rest) == 1 else "in the other groups"
    return comparison_report(compare(x, second, degree), names, sources)


def _distribution(text: str) -> Any:
    """Return the SciPy distribution that "name(1, 2)" spells, or the family of a bare name. Nothing is evaluated."""
    from ..densities.compare.references import family_of

    name, *arguments = re.split(r"[\s(),:]+", text.strip(" )("))
    try:
        family, pairs = family_of(name), [argument.rpartition("=") for argument in arguments]
        named = {key: float(value) for key, _, value in pairs if key}
        return family(*(float(value) for key, _, value in pairs if not key), **named) if pairs else family
    except TypeError, ValueError:
        raise ValueError(
            f"--reference {text!r} is neither a column, nor a SciPy family such as 'norm', nor one with its parameters, such as 'norm(0, 1)'"
        ) from None
