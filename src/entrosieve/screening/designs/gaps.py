"""Being missing is evidence too."""

from functools import partial

import numpy as np

from ...compute.arrays import Array
from ...scores.orthonormal import LEGENDRE
from ...scores.settings import Scores
from ...scores.words import code_of
from ..findings import Evidence
from ..matrices.columns import Columns
from ..study import Study
from .groups import Groups, Question

SHARE = 0.05  # of a feature's test that goes to its gaps, where it has values to compare
CAUTION = 3.0  # on a chance that is estimated from the other features


def _answer(design: Groups, question: Question, columns: Columns) -> tuple[Array, ...]:
    gaps = columns._replace(values=np.isnan(columns.values).astype(float))
    return design.answer(question, Scores(1, LEGENDRE, 1), gaps)


def _pooled(log_pvalues: Array, complete: Array, alike: Array) -> Array:
    """Return the log of the share of all features that chance alone would split as completely.

    Three gaps in six fall in one group a tenth of the time, which no single feature can rule out. But chance
    would then leave nine times as many features with ``alike`` gaps that fall otherwise.
    """
    chance = np.exp(np.where(complete, log_pvalues, -np.inf).max(axis=0))
    expected = (np.count_nonzero(alike & ~complete, axis=0) + 1) * chance / np.maximum(1 - chance, 1e-9)
    return np.log(np.maximum(CAUTION * expected / len(complete), 1e-300))


def _words(are_more: Array) -> Array:
    return np.where(are_more, code_of("more gaps"), code_of("fewer gaps"))


def _gap_tests(study: Study, question: Question, present: Array) -> tuple[Array, Array, Array]:
    """Return for each feature and row the log p-value of its gaps, their word, and the group that it is said of."""
    design, sizes = study.design, study.design.sizes.sum(axis=0)
    _, log_pvalues, auc, *rest = study.over_features(partial(_answer, design, question), "Testing gaps")
    sides = (*question.sides(present), *question.sides(np.broadcast_to(sizes, present.shape)))
    groups = rest[0] if question.together else np.broadcast_to(question.groups(sizes.size), auc.shape)
    own, others, size, other_size = (
        (np.take_along_axis(s, groups, 1) for s in sides) if question.together else sides
    )
    alone = (own == 0) != (others == 0)
    complete = ((own == 0) & (others == other_size)) | ((own == size) & (others == 0))
    pooled = _pooled(log_pvalues, complete, (own + others == size) | (own + others == other_size))
    log_pvalues = np.where(complete, np.minimum(log_pvalues, pooled), log_pvalues)
    words = np.where(
        alone,
        np.where(own == 0, code_of("absent"), code_of("present")),
        _words(auc > 0.5),
    )
    return log_pvalues - np.log(SHARE) * ~(complete | (alone & (not question.together))), words, groups


def with_gaps(study: Study, question: Question, present: Array, by_values: Evidence) -> Evidence:
    """Test the gaps of plain groups, and let them revise the tests of the values."""
    return _revised(by_values, *_gap_tests(study, question, present))


def with_adjusted_gaps(question: Question, z: Array, log_pvalues: Array, by_values: Evidence) -> Evidence:
    """Take a design's tests of the gaps. Of groups together, ``z`` is the first's."""
    groups = np.zeros_like(by_values.standout) if question.together else by_values.standout
    return _revised(by_values, log_pvalues - np.log(SHARE), _words(z > 0), groups)


def _revised(by_values: Evidence, log_pvalues: Array, words: Array, groups: Array) -> Evidence:
    """Let the gaps decide wherever they say more than the values."""
    one_sided = np.isin(words, [code_of("present"), code_of("absent")])
    decide = (log_pvalues < by_values.log_pvalues) | (one_sided & (by_values.log_pvalues > -0.1))
    return Evidence(
        np.minimum(log_pvalues, by_values.log_pvalues),
        np.where(decide, words, by_values.words).astype(np.int8),
        by_values.counted | decide,
        np.where(decide, groups, by_values.standout),
    )
