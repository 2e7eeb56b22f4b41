"""``entrosieve classify``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from .delivery import reporting
from .options import Output, Spelling, TableOptions


@reporting()
def classify(
    file: Path,
    /,
    *,
    predict: Path | None = None,
    folds: int = 5,
    groups: Annotated[str | None, Parameter(alias="--replicates")] = None,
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
    groups
        The column of patients or donors, whose rows stay in one fold. By default, any identifier that repeats.
    jobs
        Threads. All cores by default.
    """
    import numpy as np

    from ..compute.blocks import thread_count
    from ..compute.stores import in_memory
    from ..estimators.assessment import assess, prediction_table
    from ..estimators.individuals import repeated_identifier
    from ..reports.samples import classification_report
    from .table_inputs import annotation, prepared, read_like, read_table, with_categories

    options = table or TableOptions()
    known = read_table(file, replace(options, log=False, standardize=False), spelling, [groups])
    labels, columns = known.samples.labels, known.samples.annotations
    owners = (
        annotation(known.samples, groups)
        if groups
        else repeated_identifier(columns.loc[:, columns.columns != labels.name], labels)
    )
    known = with_categories(known, but=None if owners is None else owners.name)
    tables = [known] if predict is None else [known, read_like(predict, known, options, spelling, groups)]
    matrices, steps = prepared([in_memory(each.samples.X) for each in tables], options)
    if known.categories:
        frames = [each.frame(X) for each, X in zip(tables, matrices, strict=True)]
        matrices = [frame.set_axis(range(frame.shape[1]), axis=1) for frame in frames]  # names may repeat
    features = np.array([*known.samples.features, *(column.name for column in known.categories)], object)
    found = assess(matrices[0], labels, known.samples.names, features, folds, thread_count(jobs), owners)
    sources, predictions = [*known.sources, *steps], None
    if predict is not None:
        sources.append(tables[1].source)
        predictions = prediction_table(
            tables[1].samples.names, found.model.classes_, found.model.predict_proba(matrices[1])
        )
    return classification_report(found, predictions, file.name, sources, steps)
