"""``entrosieve screen``."""

from pathlib import Path
from typing import Any, Literal

from .delivery import reporting, scheduler_at
from .options import Output, Spelling, TableOptions, TestOptions


@reporting()
def screen(
    file: Path,
    /,
    *,
    basis: Literal["legendre", "cosine", "hermite"] = "legendre",
    table: TableOptions | None = None,
    test: TestOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Find the features of a table that differ between groups, in any way.

    Example: entrosieve screen colon.csv --label tissue --log --standardize --out results

    Example: entrosieve screen expression.gct --labels classes.cls

    Parameters
    ----------
    file
        A table of samples and features.
    basis
        The family of scores.
    """
    from ..reports.samples import screening_report
    from ..screening.screen.method import screen
    from .table_inputs import read_table, test_arguments

    table, test = table or TableOptions(), test or TestOptions()
    found = read_table(file, table, spelling, (test.strata, test.replicates), bool(test.scheduler))
    with scheduler_at(test.scheduler):
        result = screen(
            found.samples, found.samples.labels, basis=basis, **test_arguments(found, table, test)
        )
    return screening_report(result, file.name, found.sources, found.steps)
