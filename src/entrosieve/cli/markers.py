"""``entrosieve markers``."""

from pathlib import Path
from typing import Any

from .delivery import reporting, scheduler_at
from .options import Output, Spelling, TableOptions, TestOptions


@reporting()
def markers(
    file: Path,
    /,
    *,
    reference: str | None = None,
    within: str | None = None,
    table: TableOptions | None = None,
    test: TestOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Find the features that set each group apart.

    Example: entrosieve markers cells.h5ad --label cell_type --out results

    Example: entrosieve markers counts.csv.gz --labels cells.csv --label condition --reference control

    Parameters
    ----------
    file
        A table of samples and features, or a 10x folder.
    reference
        The group to compare with. By default, all the rest.
    within
        The column of cell types, in each of which the groups are compared.
    """
    from ..files.tables.labels import resolve
    from ..reports.samples import markers_report
    from ..screening.markers.method import markers
    from .table_inputs import read_study, test_arguments

    table, test = table or TableOptions(), test or TestOptions()
    found = read_study(file, table, test, spelling, within)
    samples, arguments = found.samples, test_arguments(found, table, test)
    levels = samples.annotations[resolve(samples, within)] if within else None
    with scheduler_at(test.scheduler):
        result = markers(found.table, samples.labels, reference, within=levels, **arguments)
    return markers_report(result, file.name, found.sources, found.steps)
