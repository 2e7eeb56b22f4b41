"""The results of ``density``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, constant, numbers
from ...compute.elementary import exponentials
from ...compute.jit import entry
from ...compute.lanes import at_most, each, where
from ...compute.result import Result
from ...scores.orthonormal import legendre
from ..neyman import LADDER, with_constant
from .bases import Base
from .families import student_logpdf
from .points import Points

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

KNOTS = 2049
NO_ATOMS = constant(np.empty(0))
Seed = Any  # what numpy.random.default_rng takes


@cache
def _knots() -> tuple[Array, Array]:
    """Return the features at the knots, and the weights of the trapezoid rule."""
    weights = np.r_[0.5, np.ones(KNOTS - 2), 0.5] / (KNOTS - 1)
    return with_constant(legendre(np.linspace(0, 1, KNOTS), LADDER[-1]).T), weights


@entry
def _fill_tilted(u: Array, pdf: Array, comparison: Array, out: Array) -> None:
    for i in each(u.size):
        place = where(u[i] > 0.0, at_most(u[i], 1.0 - 1e-16), 0.0) * (KNOTS - 1)
        knot = np.int32(place)
        out[i] = pdf[i] * (comparison[knot] + (place - knot) * (comparison[knot + 1] - comparison[knot]))


class Part(NamedTuple):
    """A base, and its comparison density times its share, linear between evenly spaced knots."""

    base: Base
    comparison: Array

    @classmethod
    def of(cls, base: Base, terms: Array, shares: Array) -> "Part":
        """Merge tilts of rising degree, each scaled to its share."""
        (features, weights), width = _knots(), terms[-1].nonzero()[0].max(initial=0) + 1
        curves = exponentials(terms[:, :width] @ features[:width])
        return cls(base, shares / (curves @ weights) @ curves)

    def pdf(self, x: Array) -> Array:
        _fill_tilted(*self.base.at(x), constant(self.comparison), values := np.empty(x.size))
        return values

    def log_tail(self, x: Array) -> Array:
        """Return the log density so far out that no family but Student's has any."""
        base = self.base
        if base.family != "student":
            return np.full(x.size, -np.inf)
        tilt = np.where(x < 0, self.comparison[0], self.comparison[-1]) / base.cut[1]
        return student_logpdf(x, base.values) + np.log(tilt * ((x >= base.bounds[0]) & (x <= base.bounds[1])))

    def cdf(self, x: Array) -> Array:
        place, d = self.base.at(x)[0].clip(0, 1) * (KNOTS - 1), self.comparison
        knot = np.minimum(place.astype(int), KNOTS - 2)
        value = d[knot] + (place - knot) * (d[knot + 1] - d[knot])
        below = np.append(0, (d[1:] + d[:-1]).cumsum())[knot]
        return (below + (place - knot) * (d[knot] + value)) / (2 * (KNOTS - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Density(Result):
    """A fitted distribution, with the methods of SciPy's. Its ``atoms``, if any, are the exact values that hold ``masses``."""

    size: int
    points: Points
    bounds: tuple[float, float]

    discrete: ClassVar[bool]

    def logpdf(self, x: ArrayLike) -> Array:
        raise NotImplementedError

    def cdf(self, x: ArrayLike) -> Array:
        raise NotImplementedError

    def entropy(self) -> float:
        """Return Shannon's entropy in nats: the differential one, unless the distribution is discrete."""
        return -self.expect(self.logpdf)

    def _quantiles(self, levels: Array) -> Array:
        raise NotImplementedError

    def pdf(self, x: ArrayLike) -> Array:
        """Return the density. For counts it is the probability of the nearest one."""
        return np.exp(self.logpdf(x))

    def ppf(self, q: ArrayLike) -> Array:
        """Return the quantiles, which invert ``cdf``."""
        levels = numbers(q, "q")
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError("q must lie between 0 and 1")
        return self._quantiles(levels.ravel()).reshape(levels.shape)[()]

    def sf(self, x: ArrayLike) -> Array:
        """Return the probability of a value above x."""
        return 1 - self.cdf(x)

    def logcdf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.cdf(x))

    def logsf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.sf(x))

    def isf(self, q: ArrayLike) -> Array:
        """Return the quantiles, counted from the top."""
        return self.ppf(1 - numbers(q, "q"))

    def median(self) -> float:
        return float(self.ppf(0.5))

    def interval(self, confidence: ArrayLike = 0.95) -> tuple[Array, Array]:
        """Return the central range that holds this share of the distribution."""
        tail = (1 - numbers(confidence, "confidence")) / 2
        return self.ppf(tail), self.isf(tail)

    def _nodes(self) -> tuple[Array, Array]:
        """Return points, and shares that integrate over the distribution."""
        raise NotImplementedError

    def expect(self, func: Callable[[Array], ArrayLike] | None = None) -> float:
        """Return the mean of a function, which is given an array of values."""
        x, shares = self._nodes()
        return float(shares @ (x if func is None else np.asarray(func(x))))

    def mean(self) -> float:
        return self.expect()

    def moment(self, order: int) -> float:
        """Return a moment about zero."""
        return self.expect(lambda x: x**order)

    def stats(self, moments: str = "mv") -> float | tuple[float, ...]:
        """Return any of the mean, variance, skewness and excess kurtosis, by their letters in "mvsk"."""
        if not moments or set(moments) - set("mvsk"):
            raise ValueError(f"moments must be letters of 'mvsk', not {moments!r}")
        (x, shares), mean, spread = self._nodes(), self.mean(), self.std()
        z = (x - mean) / spread
        every = {"m": mean, "v": spread * spread, "s": float(shares @ z**3), "k": float(shares @ z**4) - 3}
        found = tuple(value for letter, value in every.items() if letter in moments)
        return found if found[1:] else found[0]

    def var(self) -> float:
        spread = self.std()
        return spread * spread

    def std(self) -> float:
        x, shares = self._nodes()
        return float(np.hypot.reduce(np.sqrt(shares) * (x - self.mean())))

    def rvs(
        self, size: int | tuple[int, ...] | None = None, rng: Seed = 0, *, random_state: Seed = None
    ) -> Array:
        """Draw values. The seed is fixed unless you pass another as either option, a generator, or ``rng=None``."""
        return self.ppf(np.random.default_rng(rng if random_state is None else random_state).random(size))

    def support(self) -> tuple[float, float]:
        return self.bounds

    def _grid(self) -> Array:
        low, high = self.ppf([0.002, 0.998])
        inner_low, inner_high = self.ppf([0.05, 0.95])
        low, high = max(low, 3 * inner_low - 2 * inner_high), min(high, 3 * inner_high - 2 * inner_low)
        return np.arange(low, high + 1) if self.discrete else np.linspace(low, high, 800)

    def modes(self) -> Array:
        """Return the peaks that stand at least 2% of the highest above their surroundings."""
        x = self._grid()
        y = np.r_[0, self.pdf(x), 0]
        tops = np.flatnonzero((y[1:-1] > y[:-2]) & (y[1:-1] >= y[2:])) + 1

        def col(side: Array, height: float) -> float:
            return side[: np.argmax(np.r_[side > height, True])].min()

        return x[[i - 1 for i in tops if y[i] - max(col(y[i:], y[i]), col(y[i::-1], y[i])) > 0.02 * y.max()]]

    def summary(self) -> str:
        quartiles, modes = (
            ", ".join(f"{value:.4g}" for value in values)
            for values in (self.ppf([0.25, 0.5, 0.75]), self.modes())
        )
        kind = "Mass function" if self.discrete else "Density"
        return f"{kind} of {self.size:,} values\nmodes at {modes}\nquartiles {quartiles}; entropy {self.entropy():.4g}"

    def to_frame(self) -> "pd.DataFrame":
        """Return the density and the cdf over the bulk of the distribution."""
        import pandas as pd

        x = self._grid()
        return pd.DataFrame({"x": x, "pdf": self.pdf(x), "cdf": self.cdf(x)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the density over the sample's histogram."""
        return self._draw(ax, 1.0)

    def _draw(self, ax: "Axes | None", share: float) -> "Axes":
        from ...plots.densities import draw_density

        x, (values, weights, step) = self._grid(), self.points
        width = np.ptp(x) / np.clip(2 * np.sqrt(self.size), 8, 60)
        width = step * max(round(width / step), 1) if step else width
        origin = values[0] - (0.5 if self.discrete else 0.125) * step
        edges = origin + width * np.arange(np.floor((x[0] - origin) / width), (x[-1] - origin) / width + 1)
        edges = edges.clip(*self.bounds) if not self.discrete else edges
        below = np.r_[0, weights.cumsum()][np.searchsorted(values, edges)]
        if not step and self.size > values.size:  # each point stands for a run of values
            below = np.interp(edges, values, weights.cumsum() - weights / 2)
        return draw_density(
            ax,
            x,
            share * self.pdf(x),
            edges,
            share * np.diff(below) / weights.sum() / np.maximum(np.diff(edges), 1e-300),
            self.discrete,
        )


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousDensity(Density):
    """A sum of parts on ``(x - centre) / scale``."""

    centre: float
    scale: float
    parts: tuple[Part, ...]

    discrete = False
    masses: ClassVar[Array] = NO_ATOMS
    atoms: ClassVar[Array] = NO_ATOMS

    def _over(self, x: ArrayLike, function: Callable[[Array], Array]) -> Array:
        """Apply a function of vectors in standard units to any array, and pass NaN through."""
        at = numbers(x, "x")
        missing = np.isnan(at)
        with np.errstate(over="ignore", divide="ignore"):
            values = function((np.where(missing, 0.0, at).ravel() - self.centre) / self.scale)
        return np.where(missing, np.nan, values.reshape(at.shape))[()]

    def _pdf(self, t: Array) -> Array:
        return np.where(np.isinf(t), 0.0, sum(part.pdf(t) for part in self.parts))

    def _logpdf(self, t: Array) -> Array:
        values = np.log(self._pdf(t))
        if (far := values < -600).any():  # where the density underflows, only Student's tails count
            values[far] = np.logaddexp.reduce([part.log_tail(t[far]) for part in self.parts])
        return values - np.log(self.scale)

    def _cdf(self, t: Array) -> Array:
        total = np.sum([part.cdf(np.append(t, [-np.inf, np.inf])) for part in self.parts], axis=0)
        return ((total[:-2] - total[-2]) / (total[-1] - total[-2])).clip(0, 1)

    def pdf(self, x: ArrayLike) -> Array:
        """Return the density."""
        return self._over(x, lambda t: self._pdf(t) / self.scale)

    def logpdf(self, x: ArrayLike) -> Array:
        """Return the log density."""
        return self._over(x, self._logpdf)

    def cdf(self, x: ArrayLike) -> Array:
        """Return the probability of a value up to x."""
        return self._over(x, self._cdf)

    def _quantiles(self, levels: Array) -> Array:
        """Bracket each level in a table, and close in by Newton's method, or by halving where that leaves it."""
        steps = self.scale * np.geomspace(1e-14, 1e18, 150)
        anchors = [self.points.x[0], self.points.x[-1], 0.0, *filter(np.isfinite, self.bounds)]
        with np.errstate(over="ignore"):
            table = np.r_[
                self.points.x,
                np.linspace(anchors[0], anchors[1], 500),
                np.add.outer(anchors, np.r_[-steps, 0, steps]).ravel(),
            ]
        table = np.unique(table[np.isfinite(table)].clip(*self.bounds))
        below = np.maximum.accumulate(self.cdf(table))
        at = np.searchsorted(below, levels).clip(1, table.size - 1)
        low, high = table[at - 1], table[at]
        x = low + (high - low) * (
            (levels - below[at - 1]) / np.maximum(below[at] - below[at - 1], 1e-300)
        ).clip(0, 1)
        active = np.arange(levels.size)
        for _ in range(60):
            miss = self.cdf(x[active]) - levels[active]
            far = np.abs(miss) > 1e-11 * levels[active] + 1e-300
            active, miss = active[far], miss[far]
            if not active.size:
                break
            now = x[active]
            low[active], high[active] = (
                np.where(miss < 0, now, low[active]),
                np.where(miss > 0, now, high[active]),
            )
            newton = now - miss / np.maximum(self.pdf(now), 1e-300)
            x[active] = np.where(
                (newton > low[active]) & (newton < high[active]), newton, (low[active] + high[active]) / 2
            )
        return np.where(levels == 0, self.bounds[0], np.where(levels == 1, self.bounds[1], x))

    def _nodes(self) -> tuple[Array, Array]:
        return self._quadrature

    @cached_property
    def _quadrature(self) -> tuple[Array, Array]:
        # Quantiles crowd towards both ends, where the log density changes fastest.
        angle = np.pi * (np.arange(2000) + 0.5) / 2000
        reach = 0.1 / self.size  # further out lies only the trace of heavy tails, which need have no variance
        return self.ppf(((1 - np.cos(angle)) / 2).clip(reach, 1 - reach)), np.sin(angle) / np.sin(angle).sum()


@dataclass(frozen=True, eq=False, repr=False)
class MassFunction(Density):
    """The probability of each count from ``first`` on."""

    first: int
    masses: Array

    discrete = True

    @property
    def atoms(self) -> Array:
        """The counts that ``masses`` belong to."""
        return self.first + np.arange(float(self.masses.size))

    def _nodes(self) -> tuple[Array, Array]:
        held = np.flatnonzero(self.masses)
        return 1.0 * (self.first + held), self.masses[held]

    def support(self) -> tuple[float, float]:
        return self.first, self.first + self.masses.size - 1

    def _lookup(self, table: Array, counts: Array, above: float) -> Array:
        return np.interp(counts, np.arange(table.size) + self.first, table, 0, above)

    def pmf(self, x: ArrayLike) -> Array:
        """Return the probability of exactly x."""
        at = numbers(x, "x")
        return self._lookup(self.masses, at, 0) * (at == np.round(at))

    def logpmf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.pmf(x))

    def logpdf(self, x: ArrayLike) -> Array:
        """Return the log probability of the nearest count."""
        return self.logpmf(np.floor(numbers(x, "x") + 0.5))

    def cdf(self, x: ArrayLike) -> Array:
        """Return the probability of a count up to x."""
        return self._lookup(np.minimum(self.masses.cumsum(), 1), np.floor(numbers(x, "x")), 1)

    def _quantiles(self, levels: Array) -> Array:
        return self.first + np.minimum(np.searchsorted(self.masses.cumsum(), levels), self.masses.size - 1)
