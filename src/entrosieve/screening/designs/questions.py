"""The designs that answer a question about a study with an outcome, covariates or categories."""

import numpy as np

from ...compute.arrays import Array
from ...scores.settings import Scores
from ..study import Study
from .design import Design
from .groups import NothingToCompare, Question
from .outcome import outcome_scores

MOST_INDICATORS = 2 * 10**8


def designs_for(study: Study, question: Question, scores: Scores) -> list[Design]:
    """Return designs whose rows, one after another, are the question's."""
    (kept, group, stratum), (outcome, covariates, _) = study.design.members(), study.traits
    covariates, count = (
        np.empty((group.size, 0)) if covariates is None else covariates[kept],
        study.design.names.size,
    )
    if outcome is not None:
        if outcome[kept].min() == outcome[kept].max():
            raise NothingToCompare(
                f"y has only one value, {outcome[kept][0]:g}: there is nothing to relate to"
            )
        return [Design.of(kept, outcome_scores(outcome[kept], scores)[None], covariates, stratum, True)]
    if question.reference is None:
        if count * group.size > MOST_INDICATORS:
            raise ValueError(
                f"with covariates or categories, {count:,} groups x {group.size:,} samples is past the limit of "
                f"{MOST_INDICATORS:,}: give a reference, or use strata"
            )
        members = 1.0 * (group == np.arange(count)[:, None])
        return [
            Design.of(
                kept, members[None] if question.together else members[:, None], covariates, stratum, False
            )
        ]
    designs = []
    for own in question.groups(count):
        both, taken = np.isin(group, (own, question.reference)), kept.copy()
        taken[kept] = both
        try:
            designs.append(
                Design.of(
                    taken, 1.0 * (group[both] == own)[None, None], covariates[both], stratum[both], False
                )
            )
        except NothingToCompare as cause:
            raise NothingToCompare(f"for the group {study.design.names[own]}, {cause}") from None
    return designs


def loadings(design: Design) -> Array:
    """Return (orthonormal contrasts, groups), which turn a test of groups together into one of each."""
    own = design.adjustment.residuals(design.contrasts)[0]
    return design.orthonormal[0] @ own.T / np.maximum(np.linalg.norm(own, axis=1), 1e-6)
