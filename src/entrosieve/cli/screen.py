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
    outcome: Literal["groups", "ordered"] | None = None,
    basis: Literal["legendre", "cosine", "hermite"] | None = None,
    table: TableOptions | None = None,
    test: TestOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Find the features of a table that differ between groups, or change with an outcome, in any way.

    Example: entrosieve screen colon.csv --label tissue --log --standardize --out results

    Example: entrosieve screen expression.gct --labels classes.cls

    Example: entrosieve screen cohort.csv --label dose --outcome ordered --covariates age,sex

    Parameters
    ----------
    file
        A table of samples and features.
    outcome
        How to read the label. By default measurements are ordered, and words and a few whole numbers are groups.
    basis
        The family of scores: legendre by default, and hermite with covariates.
    """
    from ..reports.samples import screening_report
    from ..screening.screen.method import screen
    from .table_inputs import read_study, test_arguments

    table, test = table or TableOptions(), test or TestOptions()
    found = read_study(file, table, test, spelling)
    with scheduler_at(test.scheduler):
        result = screen(
            found.table,
            found.samples.labels,
            outcome=outcome,
            basis=basis,
            **test_arguments(found, table, test),
        )
    return screening_report(result, file.name, found.sources, found.steps)
