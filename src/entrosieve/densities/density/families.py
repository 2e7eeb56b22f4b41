"""The cdf and the density of each family of bases, worked out together since they share most of the work."""

import math
from typing import Any

import numpy as np
from scipy import special

from ...compute.arrays import Array
from ...compute.elementary import exp, halves_of, log, polynomial
from ...compute.jit import entry
from ...compute.lanes import at_least, at_most, each, where
from ...compute.sources import inlined, interpreted_as, leaf

ROOT_TWO_PI = math.sqrt(2 * math.pi)
FAR = 1e150  # whose square is finite
SERIES_SHAPE = 400.0  # of a gamma distribution, above which its series is longer than SciPy's ways
MOST_FREEDOM = 8
_BEND = 4.0


def _mills_series(degree: int) -> Array:
    """Interpolate Mills' ratio, times ``z + _BEND``, as a polynomial in ``(z - _BEND) / (z + _BEND)``."""
    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    z = _BEND * (1 + nodes) / (1 - nodes)
    return np.linalg.solve(np.vander(nodes), special.erfcx(z / math.sqrt(2)) * ROOT_TWO_PI / 2 * (z + _BEND))


_MILLS = halves_of(_mills_series(17)[::-1])


@interpreted_as(lambda z, density: special.ndtr(z))
@inlined
def _normal_cdf(z: Any, density: Any) -> Any:
    """Return the cdf from the density, to ten digits even far in the lower tail."""
    inverse = 1.0 / (abs(z) + _BEND)
    tail = density * inverse * polynomial(_MILLS, 1.0 - 2.0 * _BEND * inverse)
    return 1.0 - tail if z > 0.0 else tail


@leaf
def fill_normal(t: Array, components: Array, cdf: Array, pdf: Array) -> None:
    """Fill in the curves of a mixture, given rows of (share, mean, deviation)."""
    for i in each(t.size):
        cdf[i] = pdf[i] = 0.0
    for k in range(len(components)):
        share, mean, rate = components[k, 0], components[k, 1], 1.0 / components[k, 2]
        for i in each(t.size):
            z = (t[i] - mean) * rate
            density = exp(-0.5 * z * z) * (1 / ROOT_TWO_PI)
            cdf[i] += share * _normal_cdf(z, density)
            pdf[i] += share * rate * density


@entry
def _normal(t: Array, components: Array, cdf: Array, pdf: Array) -> None:
    fill_normal(t, components, cdf, pdf)


def normal(t: Array, components: Array) -> tuple[Array, Array]:
    cdf, pdf = np.empty(t.size), np.empty(t.size)
    _normal(t, components, cdf, pdf)
    return cdf, pdf


def _student_log_height(scale: float, freedom: float) -> float:
    return (
        math.lgamma((freedom + 1) / 2)
        - math.lgamma(freedom / 2)
        - math.log(scale * math.sqrt(math.pi * freedom))
    )


@entry
def _student(t: Array, values: Array, height: float, cdf: Array, pdf: Array) -> None:
    centre, rate, half = values[0], 1.0 / (values[1] * math.sqrt(values[2])), int(values[2]) // 2
    if half == 0:
        for i in each(t.size):
            z = (t[i] - centre) * rate
            cdf[i], pdf[i] = np.arctan2(1.0, -z) / math.pi, height / (1.0 + z * z)
        return
    for i in each(t.size):
        z = at_most(abs(t[i] - centre) * rate, FAR)
        cosine = 1.0 / np.sqrt(1.0 + z * z)
        # The tail is the chance of ``half`` heads before as many tails, with a coin that shows heads this often.
        heads = 0.5 * cosine * cosine / (1.0 + z * cosine)
        power, term, series, density = 1.0, 1.0, 0.0, height * cosine
        for j in range(MOST_FREEDOM // 2):  # a fixed count is unrolled
            if j < half:
                power, series, density = power * heads, series + term, density * cosine * cosine
                term = term * (1.0 - heads) * ((half + j) / (j + 1))
        cdf[i], pdf[i] = where(t[i] > centre, 1.0 - power * series, power * series), density


def student(t: Array, values: Array) -> tuple[Array, Array]:
    """``values`` is (centre, scale, freedom). The freedom is 1, or even up to 8, for which the cdf is elementary."""
    cdf, pdf = np.empty(t.size), np.empty(t.size)
    _student(t, values, math.exp(_student_log_height(values[1], values[2])), cdf, pdf)
    return cdf, pdf


def student_logpdf(t: Array, values: Array) -> Array:
    centre, scale, freedom = values
    z = (t - centre) / (scale * math.sqrt(freedom))
    return _student_log_height(scale, freedom) - (freedom + 1) * np.log(np.hypot(1, z))


@interpreted_as(lambda z, shape, pdf, cdf: special.gammainc(shape, z, out=cdf))
@leaf
def _gamma_cdf(z: Array, shape: float, pdf: Array, cdf: Array) -> None:
    """Sum ``pdf * (z / a + z**2 / (a (a + 1)) + ...)`` from its last term, where the cdf is not yet 1."""
    reach, largest = shape + 8.0 * math.sqrt(shape) + 28.0, shape
    for i in range(z.size):
        cdf[i], largest = 0.0, max(largest, min(z[i], reach))
    for n in range(4 * int((largest - shape + 8.0 * math.sqrt(largest) + 12.0) / 4), -1, -4):
        first = shape + n  # four terms a pass
        d = 1.0 / (first * (first + 1) * (first + 2) * (first + 3))
        c = d * (first + 3)
        b = c * (first + 2)
        a = b * (first + 1)
        for i in range(z.size):
            cdf[i] = z[i] * (a + z[i] * (b + z[i] * (c + z[i] * d * (1.0 + cdf[i]))))
    for i in range(z.size):
        cdf[i] = 1.0 if z[i] > reach else cdf[i] * pdf[i]


@entry
def _gamma(z: Array, shape: float, cdf: Array, pdf: Array) -> None:
    constant = math.lgamma(shape)
    for i in each(z.size):
        pdf[i] = exp((shape - 1.0) * log(at_most(at_least(z[i], 1e-307), FAR)) - z[i] - constant)
    if shape <= SERIES_SHAPE:
        _gamma_cdf(z, shape, pdf, cdf)


def gamma(t: Array, values: Array) -> tuple[Array, Array]:
    """``values`` is (shape, scale)."""
    shape, z, cdf, pdf = values[0], t / values[1], np.empty(t.size), np.empty(t.size)
    _gamma(z, shape, cdf, pdf)
    return cdf if shape <= SERIES_SHAPE else special.gammainc(shape, z), pdf / values[1]


def uniform(t: Array, values: Array) -> tuple[Array, Array]:
    return t, np.ones(t.size)


FAMILIES = {family.__name__: family for family in (normal, student, gamma, uniform)}
