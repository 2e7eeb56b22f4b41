"""Logarithms of tail probabilities, which stay finite where the probabilities underflow."""

import math

from ...compute.sources import leaf


@leaf
def log_normal_tail(z: float) -> float:
    if z < 30.0:
        return math.log(0.5 * math.erfc(z / math.sqrt(2.0)))
    return -0.5 * z * z - math.log(z * math.sqrt(2.0 * math.pi)) - 1.0 / (z * z)


@leaf
def log_sum(a: float, b: float) -> float:
    """Return ``log(exp(a) + exp(b))``."""
    top = max(a, b)
    return top + math.log1p(math.exp(min(a, b) - top)) if top > -math.inf else top


@leaf
def log_chi_square_tail(square: float, freedom: int) -> float:
    """Sum the incomplete gamma function's finite series from its last term down."""
    x, shape = 0.5 * square, 0.5 * freedom
    if freedom < 1 or not x > max(shape - 7.0 * math.sqrt(shape), 1e-12):
        return 0.0
    odd = math.log(2.0) + log_normal_tail(math.sqrt(square)) if freedom % 2 else -math.inf
    if freedom == 1:
        return odd
    term = total = 1.0
    for k in range(1, freedom // 2):
        term *= (shape - k) / x
        total += term
    return min(log_sum(odd, (shape - 1.0) * math.log(x) - x - math.lgamma(shape) + math.log(total)), 0.0)


@leaf
def log_pillai_tail(form: float, freedom: int, scores: int, samples: float) -> float:
    """Return the tail of a sum of squared z, which unlike a chi-square is bounded by the ``samples``.

    It is Pillai's beta approximation, whose logarithm is scaled to the mean of a chi-square, as Bartlett did.
    """
    contrasts = freedom / scores
    rank = max(min(scores, contrasts), 1.0)
    factor = freedom / math.log1p(freedom / max(rank * (samples - max(scores, contrasts)) - 1.0, 0.5))
    return log_chi_square_tail(-factor * math.log1p(-min(form / (rank * samples), 1.0 - 1e-12)), freedom)


@leaf
def log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1.0) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1.0)
