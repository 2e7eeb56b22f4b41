"""Score functions of mid-ranks that are orthonormal on the sample (Eq. 3 of the 2012 paper).

Each basis is a family of polynomials in a transform of the mid-rank u: of u itself for Legendre, of
``-cos(pi u)`` for cosine, and of the normal quantile for Hermite. Leading coefficients are positive.
"""

import math

import numpy as np

from ..compute.arrays import Array, whole
from ..compute.jit import entry
from ..compute.lanes import each, running, sum_of_products
from ..compute.linalg import add_scaled, dot, sum_of
from ..compute.sources import compiled, inlined, leaf

BASES = ("legendre", "cosine", "hermite")
LEGENDRE, COSINE, HERMITE = range(3)
MAX_DEGREE = 16
DRIFT = 1e-11  # in a score's mean or variance, past which it is made orthonormal again


def checked_basis(degree: int, basis: str) -> tuple[int, int]:
    """Return the degree and the basis' number."""
    if str(basis).lower() not in BASES:
        raise ValueError(f"basis must be one of {', '.join(BASES)}, not {basis!r}")
    return whole(degree, "degree", 1, MAX_DEGREE), BASES.index(basis.lower())


@entry
def _fill_legendre(u: Array, out: Array) -> None:
    for j in range(len(out)):
        rise, fall = math.sqrt(4.0 * (j + 1) ** 2 - 1) / (j + 1), j / math.sqrt(max(4.0 * j * j - 1, 1.0))
        for i in each(u.size):
            last, before = out[j - 1, i] if j > 0 else 1.0, out[j - 2, i] if j > 1 else 1.0
            out[j, i] = rise * ((2.0 * u[i] - 1.0) * last - fall * before)


def legendre(u: Array, degree: int) -> Array:
    """Return the Legendre polynomials 1 to ``degree``, orthonormal on [0, 1], along a new last axis."""
    out = np.empty((degree, np.size(u)))
    _fill_legendre(np.array(u, float).ravel(), out)
    return out.T.reshape(*np.shape(u), degree)


@leaf
def _normal_quantile(u: float) -> float:
    tail = min(u, 1.0 - u)
    x = math.sqrt(-2.0 * math.log(2.0 * tail))  # an upper bound, from which Newton's steps descend
    for _ in range(5):
        beyond = 0.5 * math.erfc(x / math.sqrt(2.0))
        x += math.log(beyond / tail) * beyond * math.sqrt(2.0 * math.pi) * math.exp(0.5 * x * x)
    return x if u > 0.5 else -x


@leaf
def _weighted(counts: Array, a: Array, b: Array) -> float:
    total = 0.0
    for i in each(counts.size):
        total += sum_of_products(counts[i] * a[i], b[i])
    return total


@inlined
def centred_ranks(counts: Array, out: Array) -> float:
    """Fill in u - 1/2 of the distinct values, which occur ``counts`` times, and return the sample's size."""
    size = sum_of(counts)
    below, inverse = -0.5 * size, 1.0 / max(size, 1.0)
    for i in each(counts.size):
        below = running(below, counts[i])
        out[i] = (below - 0.5 * counts[i]) * inverse
    return size


@inlined
def _recur(
    weights: Array, x: Array, last: Array, before: Array, a: float, b: float, c: float, d: float, out: Array
) -> tuple[float, float, float, float, float]:
    """Set ``out = (a x + b) last + c before + d``. Return the weighted sums of it, of its square times 1, x and x², and of its fourth power."""
    first = second = shifted = widened = fourth = 0.0
    for i in each(weights.size):
        value = (a * x[i] + b) * last[i] + c * before[i] + d
        square = value * value
        mass = weights[i] * square
        first += sum_of_products(weights[i], value)
        second += sum_of_products(weights[i], square)
        shifted += sum_of_products(mass, x[i])
        widened += sum_of_products(mass * x[i], x[i])
        fourth += sum_of_products(mass, square)
        out[i] = value
    return first, second, shifted, widened, fourth


@leaf
def _reorthogonalise(
    weights: Array, size: float, variance: float, scores: Array, start: int, j: int
) -> float:
    """Remove from score j its mean and its parts along the earlier ones, and return its mean square."""
    row, norm = scores[j, start : start + weights.size], 0.0
    for _ in range(3):
        mean = dot(weights, row) / size
        for i in each(row.size):
            row[i] -= mean
        removed = mean * mean
        for k in range(j):
            other = scores[k, start : start + weights.size]
            along = _weighted(weights, row, other) / (size * variance)
            add_scaled(row, -along, other)
            removed += along * along * variance
        norm = _weighted(weights, row, row) / size
        if norm > 1e-2 * removed:
            break
    return norm


@leaf
def fill_scores(
    weights: Array, x: Array, size: float, basis: int, unit: bool, scores: Array, start: int, fourths: Array
) -> tuple[int, float]:
    """Write the scores of the ``centred_ranks`` x from column ``start`` on, and each one's sum of fourth powers.

    Returns how many scores exist (the other rows are zero) and the standard deviation of u, which the scores share
    unless they are to be of ``unit`` variance. Stieltjes' recurrence takes one pass a score, but drifts where nearly
    all values are tied. The drift lies along the ties, so it shows in the mean.
    """
    levels, inverse = weights.size, 1.0 / max(size, 1.0)
    spread = norm = math.sqrt(_weighted(weights, x, x) * inverse)
    centre, scale = 0.0, 1.0 if unit else spread
    if basis != LEGENDRE:
        for i in range(levels):
            x[i] = math.sin(math.pi * x[i]) if basis == COSINE else _normal_quantile(x[i] + 0.5)
        centre = dot(weights, x) * inverse
        norm = math.sqrt(max(_weighted(weights, x, x) * inverse - centre * centre, 1e-300))
    found, earlier = max(min(fourths.size, levels - 1), 0), 0.0
    for j in range(found):
        row, gain = scores[j, start:], 1.0 / norm
        last, before = scores[j - 1, start:] if j else x, scores[j - 2, start:] if j > 1 else x
        # The first two steps take the constant as the last score, and as the one before.
        a, b = (gain, -gain * centre) if j else (0.0, gain * scale)
        c, d = (-gain * earlier, 0.0) if j > 1 else (0.0, -gain * scale * (earlier if j else centre))
        sums, share = _recur(weights, x, last, before, a, b, c, d, row), inverse / (scale * scale)
        if not abs(sums[0] * scale * share) + abs(sums[1] * share - 1.0) < DRIFT:
            excess = math.sqrt(_reorthogonalise(weights, size, scale * scale, scores, start, j)) / scale
            sums, norm = _recur(weights, x, row, row, 0.0, 1.0 / excess, 0.0, 0.0, row), norm * excess
        centre, earlier, fourths[j] = sums[2] * share, norm, sums[4]
        norm = math.sqrt(max(sums[3] * share - centre * centre - earlier * earlier, 1e-30))
    for j in range(found, len(scores)):
        for i in each(start, start + levels):
            scores[j, i] = 0.0
    for j in range(found, fourths.size):
        fourths[j] = 0.0
    return found, spread


@compiled
def unit_scores(counts: Array, basis: int, scores: Array, start: int) -> int:
    """Fill every row that has a score, from column ``start`` on, and return how many do."""
    x = np.empty(counts.size)
    return fill_scores(
        counts, x, centred_ranks(counts, x), basis, True, scores, start, np.empty(len(scores))
    )[0]


@entry
def scores_of_counts(counts: Array, basis: int, scores: Array) -> int:
    """``unit_scores`` for Python."""
    return unit_scores(counts, basis, scores, 0)
