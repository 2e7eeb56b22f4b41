"""The test of a feature that is a category, whose scores are the indicators of its levels."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from .design import ALL, Design


class LevelTests(NamedTuple):
    """For each row of a question. ``groups`` and ``levels`` number the pair that go together most."""

    log_pvalues: Array
    correlations: Array  # the length of all of them
    groups: Array
    levels: Array


def _directions(design: Design, rows: Array) -> Array:
    left = design.adjustment.residuals(rows)
    return left / np.maximum(np.linalg.norm(left, axis=2, keepdims=True), 1e-6)


def _tests(design: Design, indicators: Array) -> LevelTests:
    own = design.placed(indicators)[None]
    tests, contrasts = design.test_scores(own, None, ALL), _directions(design, design.contrasts)
    excess = (contrasts[:, :1] if design.ordered else contrasts) @ _directions(design, own).mT
    groups, levels = np.divmod(excess.reshape(len(excess), -1).argmax(axis=1), len(indicators))
    return LevelTests(
        tests.log_pvalues[0], np.linalg.norm(tests.correlations[0], axis=(1, 2)), groups, levels
    )


def level_tests(designs: list[Design], members: Any) -> LevelTests:
    """Take a sparse (samples, levels), and join the rows of the designs."""
    indicators = members.T.toarray()
    found = [_tests(design, indicators) for design in designs]
    return LevelTests(*map(np.concatenate, zip(*found, strict=True)))
