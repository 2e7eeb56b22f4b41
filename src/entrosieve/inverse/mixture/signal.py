"""Whether a curve has any signal."""

import numpy as np

from ...compute.arrays import Array
from ...noise.significance import normal_score
from .coding import Coded, Coding

PLAIN_SIGNAL = 3.0  # in log evidence, over no signal
LOOSE_NOISE = 100.0  # over the residuals that the noise is known from: what that adds to it
LEAST_SIGNAL = 25.0  # in chi-square, where the noise is normal
FAINTEST = 2.5  # and for each coordinate, in a curve's own data


def signal_in(
    coding: Coding, points: Array, precision: Array, evidence: Array, plain: float = PLAIN_SIGNAL
) -> Array:
    """Say which points a mixture explains better than noise does, or are so far from noise that neither explains them."""
    null = precision * coding.deviance(points, coding.null())
    needed = plain + LOOSE_NOISE / max(coding.certainty, 1)
    is_explained = (evidence + null / 2 > needed) & (coding.counts or precision > LEAST_SIGNAL)
    return is_explained | (normal_score(null, points.shape[1], coding.certainty) > 5)


def stands_out(coding: Coding, coded: Coded) -> Array:
    """Say which curves are not plainly noise. The mean of many magnitudes of noise is never quite the floor, so it cannot tell."""
    null = coded.precision * coding.deviance(coded.points, coding.null())
    return np.logical_or(coding.counts, null > FAINTEST * coded.points.shape[1])
