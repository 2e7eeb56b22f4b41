"""SciPy's kinds of distribution object as one kind, and its families fitted to a sample."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from .simplex import minima

NAMES = {
    "normal": "norm",
    "exponential": "expon",
    "lognormal": "lognorm",
    "weibull": "weibull_min",
    "student": "t",
    "geometric": "geom",
}
PLAIN = (
    "norm",
    "expon",
    "uniform",
    "laplace",
    "logistic",
    "gumbel_r",
    "gumbel_l",
    "lognorm",
    "gamma",
    "rayleigh",
)
SEARCHED = "weibull_min", "skewnorm"  # whose own fit, given a start, only hands on to the general search
IMPOSSIBLE = 100 * np.log(np.finfo(float).max)  # the loss that SciPy charges for a value without a density


def _negative_binomial(x: Array) -> tuple[float, ...]:
    from scipy import optimize, stats

    values, counts = np.unique(x, return_counts=True)
    mean = max(x.mean(), 1e-9)

    def loss(log_size: float) -> float:
        return -counts @ stats.nbinom.logpmf(values, size := np.exp(log_size), size / (size + mean))

    size = np.exp(optimize.minimize_scalar(loss, bounds=(-8, 12), options={"xatol": 1e-2}).x)
    return size, size / (size + mean)


COUNTS: dict[str, Callable[[Array], tuple[float, ...]]] = {
    "poisson": lambda x: (max(x.mean(), 1e-9),),
    "geom": lambda x: (min(1 / max(x.mean(), 1), 1 - 1e-9),),
    "nbinom": _negative_binomial,
}


def family_of(reference: Any) -> Any:
    """Return the SciPy family that a name, a class or an object without parameters stands for, or else None."""
    is_name = isinstance(reference, str | type)
    if not (is_name or hasattr(reference, "freeze")):
        return None
    from scipy import stats

    if not is_name:  # a histogram or a table of masses has nothing to fit
        is_whole = isinstance(reference, stats.rv_histogram) or hasattr(reference, "xk")
        return (
            None if is_whole or (not reference.numargs and not hasattr(stats, reference.name)) else reference
        )
    name = getattr(reference, "__name__", reference).strip().lower()
    if not isinstance(
        family := getattr(stats, NAMES.get(name, name), None), stats.rv_continuous | stats.rv_discrete
    ):
        raise ValueError(
            f"the reference {name!r} is not one of SciPy's families, such as 'norm', 'gamma' or 'poisson'"
        )
    return family


def untied(x: Array) -> Array:
    """Spread equal values evenly over the step that they were rounded to, but not past zero."""
    values, counts = np.unique(x, return_counts=True)
    if not 1 < values.size < x.size:
        return x
    places = (np.arange(x.size) - np.repeat(counts.cumsum() - counts, counts) + 0.5) / np.repeat(
        counts, counts
    )
    step, x = np.diff(values).min(), np.sort(x)
    return np.where((x == 0) & (x[0] == 0), places * step / 2, x + (places - 0.5) * step)


class Fitter(NamedTuple):
    """Maximum likelihood in a family. One that starts at zero stays there, if the sample allows."""

    family: Any
    fixed: dict[str, float]

    @classmethod
    def of(cls, family: Any, x: Array) -> "Fitter":
        if hasattr(family, "pmf"):
            if family.name not in COUNTS:
                raise ValueError(
                    f"{family.name} needs its parameters: of the discrete families, {', '.join(COUNTS)} are fitted"
                )
            if x.min() < family.a or (x % 1).any():
                raise ValueError(
                    f"{family.name} is a family of whole numbers from {family.a:g}, which x is not"
                )
            return cls(family, {})
        if not np.isfinite(x).all() or np.unique(x).size < 2 or x.size < family.numargs + 5:
            raise ValueError(
                f"to fit {family.name}, x must be finite, vary, and have at least {family.numargs + 5} values"
            )
        starts_at_zero = (
            family.a == 0 and family.b == np.inf and (x.min() > 0 or (x.min() == 0 and not family.numargs))
        )
        is_share = (family.a, family.b) == (0, 1) and family.numargs and 0 < x.min() < x.max() < 1
        return cls(family, {"floc": 0, "fscale": 1} if is_share else {"floc": 0} if starts_at_zero else {})

    @property
    def is_quick(self) -> bool:
        return self.family.name in (*PLAIN, "poisson", "geom") and bool(self.fixed or not self.family.numargs)

    def __call__(self, x: Array, start: tuple[float, ...] = ()) -> tuple[float, ...]:
        if self.family.name in COUNTS:
            return COUNTS[self.family.name](x)
        guesses = {} if self.is_quick else dict(zip(("loc", "scale"), start[-2:], strict=False))
        with np.errstate(all="ignore"):
            return tuple(
                map(float, self.family.fit(x, *start[: -2 * bool(guesses)], **guesses, **self.fixed))
            )

    def of_rows(self, samples: Array, start: tuple[float, ...]) -> Array:
        """Fit each row. Where SciPy would search for one after another, the same search is made for all at once."""
        from scipy import stats

        if self.family.name == "norm":
            return np.c_[samples.mean(axis=1), samples.std(axis=1)]
        if self.family.name in SEARCHED or getattr(type(self.family), "fit", None) is stats.rv_continuous.fit:
            # A family's own formula may not take a column of shapes beside a table of values.
            with suppress(ValueError, IndexError, TypeError), np.errstate(all="ignore"):
                return self._searched(samples, start)
        return np.array([self(row, start) for row in samples])

    def _searched(self, samples: Array, start: tuple[float, ...]) -> Array:
        free = np.array([f"f{name}" not in self.fixed for name in self.spelt(start)])

        def whole(points: Array) -> Array:
            parameters = np.tile(start, (len(points), 1))
            parameters[:, free] = points
            return parameters

        def loss(rows: Array, points: Array) -> Array:
            *shapes, place, scale = whole(points).T[..., None]
            z, (low, high) = (samples[rows] - place) / scale, self.family.support(*shapes)
            # The public logpdf would work out each row's constant again for each of its values.
            logs = self.family._logpdf(z, *shapes)
            logs = np.where(np.isfinite(logs) & (z >= low) & (z <= high), logs, -IMPOSSIBLE)
            total = samples.shape[1] * np.log(scale) - logs.sum(axis=1, keepdims=True)
            return np.where((scale > 0) & ~np.isnan(low), total, np.inf)[:, 0]

        return whole(minima(loss, np.array(start)[free], len(samples)))

    def spelt(self, values: tuple[float, ...]) -> dict[str, float]:
        names = [*(self.family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        return dict(zip(names, map(float, values), strict=False))


def is_discrete(reference: Any) -> bool:
    """SciPy's newer objects all have a pmf and a pdf; the density of a discrete one is infinite at its values."""
    if not hasattr(reference, "pmf") or not hasattr(reference, "icdf"):
        return hasattr(reference, "pmf") and getattr(reference, "discrete", True)
    return bool(np.isinf(reference.pdf(np.r_[reference.icdf(0.3), reference.icdf(0.7)])).all())
