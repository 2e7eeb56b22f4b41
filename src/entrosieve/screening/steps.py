"""From a study to its findings: the steps that ``screen`` and ``markers`` share."""

from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..scores.orthonormal import checked_basis
from ..scores.settings import Scores
from .analysis import Analysis, by_groups, shares_expressing
from .designs.groups import NothingToCompare, Question
from .designs.replicates import pseudobulk
from .study import Study


def scores_for(degree: int, basis: str | None, covariates: Any) -> Scores:
    """Covariates add to normal scores much as they do to the values, and so come out of them more cleanly."""
    degree, number = checked_basis(degree, basis or ("legendre" if covariates is None else "hermite"))
    return Scores(degree, number, degree)


def analyse(
    study: Study, question: Question, scores: Scores, replicates: Array | None, title: str
) -> Analysis:
    given, cells = study.encoding, list[Array]()
    if replicates is not None:
        study, *cells = pseudobulk(study, replicates)
    if study.traits.outcome is None and study.traits.covariates is None:
        found = by_groups(study, question, scores, given, title)
    else:
        from .adjusted import by_design

        found = by_design(study, question, scores, given, title)
    if cells:
        found = found._replace(expressing=shares_expressing(question, *cells))
    return _with_categories(found, question, scores) if study.traits.categories else found


def _with_categories(found: Analysis, question: Question, scores: Scores) -> Analysis:
    """Test the features that are categories, in the places that were kept for them."""
    from .designs.levels import level_tests
    from .designs.questions import designs_for

    levels = np.full(found.words.shape, None, object)
    try:
        designs = designs_for(found.study, question, scores)
    except NothingToCompare:
        return found._replace(
            notes=(*found.notes, "There are too few samples to test the categories."), levels=levels
        )
    names = "components", "auc", "log2_fold_change", "log_pvalues", "counted", "standout", "contrasts"
    copies: dict[str, Any] = {name: np.array(getattr(found, name)) for name in names}
    found = found._replace(levels=levels, **copies)
    for column, words, members in found.study.traits.categories:
        tests = level_tests(designs, members)
        found.log_pvalues[column], found.components[column, :, 0] = tests.log_pvalues, tests.correlations
        found.auc[column] = found.log2_fold_change[column] = np.nan
        found.counted[column] = True
        if words.size > 1:
            levels[column] = words[tests.levels]
        if question.together:
            found.standout[column] = tests.groups
    return found
