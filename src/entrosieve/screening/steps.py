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
    """Test the features that are categories, whose scores are their levels, in the places that were kept for them."""
    from .designs.design import ALL
    from .designs.questions import designs_for

    study, levels = found.study, np.full(found.words.shape, None, object)
    try:
        designs = designs_for(study, question, scores)
    except NothingToCompare:
        return found._replace(
            notes=(*found.notes, "There are too few samples to test the categories."), levels=levels
        )
    names = "components", "auc", "log2_fold_change", "log_pvalues", "counted", "standout", "contrasts"
    copies: dict[str, Any] = {name: np.array(getattr(found, name)) for name in names}
    found = found._replace(levels=levels, **copies)
    for column, words, members in study.traits.categories:
        row = 0
        for design in designs:
            own = design.placed(members.T.toarray())[None]
            tests, rows = design.test_scores(own, None, ALL), slice(row, row + len(design.contrasts))
            found.log_pvalues[column, rows] = tests.log_pvalues[0]
            found.components[column, rows, 0] = np.linalg.norm(tests.correlations[0], axis=(1, 2))
            left, contrasts = (design.adjustment.residuals(part) for part in (own, design.contrasts))
            left, contrasts = (
                part / np.maximum(np.linalg.norm(part, axis=2, keepdims=True), 1e-6)
                for part in (left, contrasts)
            )
            excess = (contrasts[:, :1] if design.ordered else contrasts) @ left.mT
            group, level = np.divmod(excess.reshape(len(excess), -1).argmax(axis=1), words.size)
            levels[column, rows], row = words[level] if words.size > 1 else None, rows.stop
            if question.together:
                found.standout[column] = group
        found.auc[column] = found.log2_fold_change[column] = np.nan
        found.counted[column] = True
    return found
