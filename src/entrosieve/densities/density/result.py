"""The results of ``density``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, numbers
from ...compute.result import Result
from ...scores.orthonormal import legendre
from ..neyman import LADDER
from .bases import Base, log_sum
from .points import Points

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

KNOTS = 2049
Seed = Any  # what numpy.random.default_rng takes


@cache
def knot_scores() -> Array:
    return np.ascontiguousarray(legendre(np.linspace(0, 1, KNOTS), LADDER[-1]).T)


class Part(NamedTuple):
    """A base, and its comparison density times its share, linear between evenly spaced knots."""

    base: Base
    comparison: Array

    def at(self, x: Array) -> tuple[Array, Array]:
        """Return the comparison density at G(x), and its integral up to there."""
        place = np.nan_to_num(self.base.cdf(x)) * (KNOTS - 1)
        knot, d = np.minimum(place.astype(int), KNOTS - 2), self.comparison
        value = d[knot] + (place - knot) * (d[knot + 1] - d[knot])
        below = np.r_[0, (d[1:] + d[:-1]).cumsum()][knot]
        return value, (below + (place - knot) * (d[knot] + value)) / (2 * (KNOTS - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Density(Result):
    """A fitted distribution, with the methods of SciPy's."""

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
        return self.std() * self.std()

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

    def _standard(self, x: ArrayLike) -> Array:
        return (numbers(x, "x") - self.centre) / self.scale

    def logpdf(self, x: ArrayLike) -> Array:
        """Return the log density."""
        t = self._standard(x)
        terms = [part.base.logpdf(t) + np.log(part.at(t)[0] + 1e-300) for part in self.parts]
        return np.where(np.isnan(t), np.nan, log_sum(np.stack(terms, axis=-1)) - np.log(self.scale))[()]

    def cdf(self, x: ArrayLike) -> Array:
        """Return the probability of a value up to x."""
        t = self._standard(x)
        total = sum(part.at(t)[1] for part in self.parts) / sum(
            part.at(np.array(np.inf))[1] for part in self.parts
        )
        return np.where(np.isnan(t), np.nan, np.minimum(total, 1))[()]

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
