"""``entrosieve classify``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .delivery import reporting
from .options import Output, Spelling, TableOptions


@reporting()
def classify(
    file: Path,
    /,
    *,
    predict: Path | None = None,
    folds: int = 5,
    jobs: int | None = None,
    table: TableOptions | None = None,
    spelling: Spelling | None = None,
    output: Output | None = None,
) -> Any:
    """Learn to tell the groups apart, say how well that works, and classify new samples.

    Example: entrosieve classify patients.csv --label diagnosis --predict new.csv

    Parameters
    ----------
    file
        A table of samples with known groups.
    predict
        A table of new samples with the same features, in any order.
    folds
        Of the cross-validation: 5 by default.
    jobs
        Threads. All cores by default.
    """
    from ..compute.blocks import thread_count
    from ..compute.stores import in_memory
    from ..estimators.assessment import assess, prediction_table
    from ..reports.samples import classification_report
    from .table_inputs import prepared, read_like, read_table

    options = table or TableOptions()
    known = read_table(file, replace(options, log=False, standardize=False), spelling)
    new = None if predict is None else read_like(predict, known.samples, options, spelling)
    (X, *others), steps = prepared(
        [in_memory(known.samples.X)] + ([] if new is None else [new.samples.X]), options
    )
    found = assess(
        X, known.samples.labels, known.samples.names, known.samples.features, folds, thread_count(jobs)
    )
    sources, predictions = [known.source, *steps], None
    if new is not None:
        sources.append(new.source)
        predictions = prediction_table(
            new.samples.names, found.model.classes_, found.model.predict_proba(others[0])
        )
    return classification_report(found, predictions, file.name, sources, steps)
