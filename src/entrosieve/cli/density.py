"""``entrosieve density``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from .delivery import reporting
from .options import Output, Spelling, TableOptions


@reporting()
def density(
    file: Path,
    /,
    *,
    column: str | None = None,
    weights: str | None = None,
    bounds: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None,
    discrete: Annotated[bool | None, Parameter(negative="--continuous")] = None,
    counts: Annotated[bool | None, Parameter(negative="--no-counts")] = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Estimate the distribution of one column.

    Example: entrosieve density geyser.csv --column duration --out results

    Example: entrosieve density shares.csv --bounds 0 1

    Parameters
    ----------
    file
        The table that holds the sample.
    column
        The column of values, where there are several.
    weights
        A column of weights.
    bounds
        The least and greatest possible value; inf for none.
    discrete
        Whether the values are counts. By default, whole numbers that repeat are.
    counts
        Whether the weights say how often each value occurred. By default, a table's whole numbers do.
    """
    from ..densities.density.method import density
    from ..reports.samples import density_report
    from .table_inputs import column_of, read_table

    found = read_table(file, TableOptions(features="columns"), spelling)
    if (
        column is None
        and weights
        and len(others := [name for name in found.samples.features if name != weights]) == 1
    ):
        column = others[0]
    name, x = column_of(found.samples, column)
    result = density(
        x,
        weights=column_of(found.samples, weights)[1] if weights else None,
        bounds=bounds,
        discrete=discrete,
        counts=counts,
    )
    return density_report(result, name, [found.source])
