"""An outcome with an order: how it is told from groups, its scores, and words for a feature's relation to it."""

import re
from typing import Any

import numpy as np

from ...compute.arrays import Array, numbers
from ...compute.orthogonal import orthonormal_rows
from ...scores.orthonormal import BASES
from ...scores.ranks import mid_ranks, rank_scores
from ...scores.settings import Scores
from ...scores.words import code_of, codes_for
from .labels import encode, looks_continuous

ISO_DATE = re.compile(r"\d{4}-\d\d")
READINGS = "groups", "ordered"
MOST_SCORES, SAMPLES_A_SCORE = 8, 6
CLASSES = 10  # whole numbers that are taken for groups, whichever they are
STRETCHES = 20  # of the outcome, over which a feature's course is followed


def _has_order(codes: Array, names: Array) -> bool:
    """Tell a measurement from the numbers of groups, which count from 0 or 1 and are seldom nearly empty."""
    if names.dtype.kind in "mM" or looks_continuous(codes, names):
        return names.dtype.kind in "iufmM" and names.size > 2
    if names.dtype.kind not in "iuf" or names.size < 3:
        return False
    if (names != np.round(names)).any():
        return True
    sizes = np.bincount(codes[codes >= 0])
    is_numbering = -1 <= names[0] <= 1 and names.size > 0.9 * (float(names[-1]) - float(names[0]))
    thins_out = np.count_nonzero(sizes <= min(3, sizes.max() / 10)) >= 2
    return bool(names.size > CLASSES and (thins_out or not is_numbering))


def _as_dates(names: Array, may_be_text: bool) -> Array:
    """Return dates and periods as times, and text in the ISO form too if that is allowed. Anything else stays."""
    if names.dtype.kind not in "OU":
        return names
    is_date = (hasattr(name, "strftime") or (may_be_text and isinstance(name, str)) for name in names)
    if not all(is_date) or not all(ISO_DATE.match(str(name)) for name in names):
        return names
    import pandas as pd

    times = pd.to_datetime(
        [str(name).split("/")[0] for name in names], format="ISO8601", utc=True, errors="coerce"
    )
    return names if times.hasnans else times.to_numpy(times.dtype.base)


def read_outcome(y: Any, samples: int, reading: str | None) -> Array | None:
    """Return y's values if it is ordered, with NaN for gaps, and None if it is groups."""
    if reading not in (None, *READINGS):
        raise ValueError(f"outcome must be 'groups' or 'ordered', not {reading!r}")
    if reading == "groups":
        return None
    dtype = getattr(y, "dtype", None)
    if getattr(dtype, "ordered", False) and (reading or len(dtype.categories) > 2):  # type: ignore[union-attr]
        codes, names = encode(y, "y", samples)[0], np.arange(len(dtype.categories))  # type: ignore[union-attr]
    elif hasattr(dtype, "categories") and not reading:
        return None
    else:
        if getattr(dtype, "tz", None):
            y = y.to_numpy(dtype.base)  # type: ignore[union-attr]
        codes, names = encode(y, "y", samples)
        names = _as_dates(names, bool(reading) or names.size > CLASSES)
        if not reading and not _has_order(codes, names):
            return None
    if names.dtype.kind not in "iufbmM":
        try:
            names = names.astype(float)
        except TypeError, ValueError:
            raise ValueError(
                "y holds words, whose order is not known: give numbers, or an ordered pandas.Categorical"
            ) from None
    return np.append(numbers(names, "y"), np.nan)[codes]


def outcome_scores(outcome: Array, scores: Scores) -> Array:
    """Return (scores, samples). Cycles need many, and of Legendre's, as high normal scores see only the extremes."""
    most = 1 if scores.degree == 1 else min(2 * scores.degree, MOST_SCORES)
    found = rank_scores(outcome, min(max(outcome.size // SAMPLES_A_SCORE, 2), most)).T
    found[0] = rank_scores(outcome, 1, BASES[scores.basis])[:, 0]
    return orthonormal_rows(found[None])[0] * np.sqrt(outcome.size)


def stretches_of(outcome: Array, most: int) -> Array:
    """Number up to so many runs of the outcome, of about equal size."""
    return np.unique((mid_ranks(outcome) * most).astype(int), return_inverse=True)[1]


def relation_codes(z: Array, outcome: Array, scores: Array) -> Array:
    """Name the relation in each (feature's scores, outcome's scores) of z."""
    members = stretches_of(outcome, STRETCHES)[:, None] == np.arange(STRETCHES)
    members = members[:, members.any(axis=0)]
    along = np.ascontiguousarray(z[:, 0].T)
    sure = np.abs(along) >= np.minimum(2.0, np.abs(along).max(axis=0))
    course = (scores @ members / members.sum(axis=0)).T @ (along * sure)
    rise, fall = np.zeros((2, len(z)))
    for k in range(1, len(course)):
        rise, fall = (
            np.maximum(rise, course[k] - course[:k].min(axis=0)),
            np.maximum(fall, course[:k].max(axis=0) - course[k]),
        )
    centred = course - course.mean(axis=0)
    is_even = (
        np.abs((centred * centred * centred).mean(axis=0)) < 0.5 * centred.std(axis=0) ** 3
    )  # unlike a lone bump
    turning = np.abs(np.diff(course, axis=0)).sum(axis=0) / np.maximum(rise + fall, 1e-300)
    ramp = np.arange(len(course)) - (len(course) - 1) / 2
    is_level = (ramp @ centred) ** 2 < 0.7 * (ramp @ ramp) * np.square(centred).sum(axis=0)  # unlike a step
    cycles = is_level & (turning > np.where(is_even, 1.15, 1.8))
    ends = course[[0, -1]].mean(axis=0)
    peaks = course.max(axis=0) - ends > ends - course.min(axis=0)
    words = "cycles", "rises", "falls", "peaks"
    cases = [cycles, fall < 0.4 * rise, rise < 0.4 * fall, peaks]
    level = np.select(cases, list(map(code_of, words)), code_of("dips"))

    # Of the level's sum, as much is chance as it has further terms.
    first = np.sqrt(np.maximum(np.square(along * sure).sum(axis=0) - sure.sum(axis=0) + 1, 0))
    kinds = codes_for(np.column_stack([first, z[:, 1:, 0]]))
    bends = z[:, 1:2, 1:].reshape(len(z), -1)  # of the spread, which a strong trend has too
    is_shape = np.square(bends).max(axis=1, initial=0) > 4 * np.square(np.c_[first, z[:, 1:2, 0]]).max(axis=1)
    cases = [is_shape, *(kinds == code_of(word) for word in ("higher", "wider", "narrower"))]
    return np.select(cases, [code_of("shape"), level, code_of("spreads"), code_of("narrows")], kinds).astype(
        np.int8
    )
