"""``density``: the distribution behind one sample."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, numbers, vector
from ...compute.elementary import exponentials
from ...compute.names import aligned, index_of_rows
from ...compute.progress import waiting
from ...tuned import DENSITY_TEMPERATURE, PARAMETER_COST
from ..neyman import LADDER, legendre_means, quadrature, weighed_tilts
from .atoms import DensityWithAtoms
from .bases import candidates, students
from .counts import LARGEST, count_models
from .heaps import are_copies, are_round_amounts, atoms, is_table, unrounded
from .histogram import histogram
from .points import Points, condensed, distinct, isolated
from .result import KNOTS, ContinuousDensity, Density, MassFunction, Part

LEAST = 5
ONE_STEP = 60  # values that a sample is worth if its bulk spans one step of rounding
SELDOM = 3  # the least of some counts, unless they are those of a table


@waiting("Estimating the density")
def density(
    x: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    discrete: bool | None = None,
    counts: bool | None = None,
) -> Density:
    """Estimate a density by Neyman's model ``f(x) = g(x) d(G(x))``, with nothing to tune.

    G is a fitted base (normal or lognormal and their mixtures, Student, gamma or uniform) and d a
    maximum-entropy comparison density. Bases and degrees are averaged by penalised likelihood. Rounded
    values are spread over their step, and an exact heap, such as zeros, keeps its mass as an atom. NaN is left out.

    Parameters
    ----------
    x
        The sample: at least five values.
    weights
        One for each value.
    bounds
        ``(low, high)``, either of which may be None. No mass lies outside.
    discrete
        Whether to fit a mass function. By default, yes for whole numbers that repeat and, but for a few
        wild ones, lie between 0 and 5,000, unless they favour round amounts.
    counts
        Whether the weights say how often each value occurred. Otherwise only their proportions matter, and the
        effective size is Kish's. By default, yes for whole numbers if the least is up to 3 or x is a histogram's bins.

    Examples
    --------
    >>> found = density(np.random.default_rng(0).lognormal(size=2000))
    >>> round(float(found.ppf(0.5)), 1)
    1.0
    """
    if counts and weights is None:
        raise ValueError(
            "counts=True says that the weights are counts, but there are none: pass weights=, "
            "or discrete=True if x itself holds counts"
        )
    values, mass, repeats, limits = _checked(x, weights, bounds)
    if weights is not None and mass is not None and not (counts := _are_counts(values, mass, counts)):
        mass = _effective(mass)
    if (seen := round(mass.sum()) if counts and mass is not None else values.size) < LEAST:
        raise ValueError(f"x has too few values for a density: {seen}, where at least {LEAST} are needed")
    size = values.size if mass is None else mass.sum()
    levels, repeats = distinct(values, mass if counts else repeats)
    level_mass = repeats if mass is None else distinct(values, mass)[1]
    if levels.size == 1:
        raise ValueError(f"every value of x is {levels[0]:g}, and a constant has no density")
    cost = PARAMETER_COST * np.log(max(size, 50))
    if discrete is None:
        discrete = (
            levels.size < 0.8 * seen
            and levels[0] >= 0
            and levels[_core(levels, repeats)][-1] <= LARGEST
            and levels[-1] <= 100 * LARGEST
            and bool((levels == np.round(levels)).all())
            and not (repeats is not None and are_round_amounts(levels, repeats))
        )
    if discrete:
        if levels[0] < 0 or levels[-1] > 100 * LARGEST or (levels != np.round(levels)).any():
            raise ValueError(f"discrete=True needs counts: whole numbers from 0 to {100 * LARGEST:,}")
        return _mass_function(
            levels,
            np.ones(levels.size) if level_mass is None else level_mass,
            _core(levels, repeats),
            limits,
            cost,
        )

    count = seen if weights is not None else round(size)
    if repeats is not None and level_mass is not None and are_copies(levels, repeats):
        level_mass, repeats = _effective(level_mass), None
        cost = PARAMETER_COST * np.log(max(level_mass.sum(), 50))
    if repeats is None or level_mass is None or not (exact := atoms(levels, repeats)).any():
        return ContinuousDensity(count, *_continuous(levels, level_mass, repeats, limits, cost))
    rest, smooth = ~exact, None
    if rest.any():  # it ends at an atom that ends the sample
        ends = levels[0] if exact[0] else limits[0], levels[-1] if exact[-1] else limits[1]
        fields = _continuous(levels[rest], level_mass[rest], repeats[rest], ends, cost)
        smooth = ContinuousDensity(count - round(repeats[exact].sum()), *fields)
    return DensityWithAtoms(
        count, condensed(levels, level_mass, 0.0), limits, levels[exact], level_mass[exact] / size, smooth
    )


def _are_counts(values: Array, weights: Array, said: bool | None) -> bool:
    """Tell counts from a survey's whole weights, which are all large and belong to no table."""
    are_whole = not (weights % 1).any() and weights.sum() < 1e15
    if said and not are_whole:
        raise ValueError("counts=True needs weights that are whole numbers")
    if said is not None or not are_whole:
        return bool(said)
    return bool(is_table(values) or weights.min() <= SELDOM)


def _effective(weights: Array) -> Array:
    """Return weights that add up to Kish's effective size."""
    weights = weights / weights.max()
    return weights * (weights.sum() / (weights @ weights))


def _core(levels: Array, repeats: Array | None) -> slice:
    return isolated(levels, repeats) if levels.size > 7 else slice(0, levels.size)


def _continuous(
    levels: Array, mass: Array | None, repeats: Array | None, limits: tuple[float, float], cost: float
) -> tuple[Points, tuple[float, float], float, float, tuple[Part, ...]]:
    """Return the fields of a density of distinct values."""
    core, size = _core(levels, repeats), levels.size if mass is None else mass.sum()
    if repeats is not None and mass is not None:
        points = condensed(*unrounded(levels[core], mass[core], repeats[core], limits))
    else:
        points = condensed(levels[core], None if mass is None else mass[core], 0.0)
    # In standard units no size of the data can overflow.
    low, high = points.quantile([0.1, 0.9])
    centre = 0.0 if 0 <= points.x[0] < high - low else float(points.quantile(0.5))
    scale = float(high - low or np.ptp(points.x))
    # Past some size a coarsely rounded sample says no more, and a fit would follow the corners of its steps.
    enough = ONE_STEP * min(scale / points.resolution, 1e3) ** 3 if points.resolution else np.inf
    weights = points.weights * min(max(enough, ONE_STEP) / points.size, 1)
    standard = Points((points.x - centre) / scale, weights, points.resolution / scale)
    inner = (limits[0] - centre) / scale, (limits[1] - centre) / scale
    # A trace of heavy tails takes the wild values, and keeps new ones from being impossible.
    wild = max(size - points.size, 0) / size
    trace = wild + 0.2 / size
    tails = Part(next(students(standard, (1.0 if wild > 1e-9 else 4.0,), inner)), np.full(KNOTS, trace))
    parts = [
        Part(part.base, part.comparison * (1 - trace))
        for part in _averaged(standard, inner, -centre / scale, cost)
    ]
    return points, limits, centre, scale, (*parts, tails)


def _checked(
    x: ArrayLike, weights: ArrayLike | None, bounds: tuple[float | None, float | None] | None
) -> tuple[Array, Array | None, Array | None, tuple[float, float]]:
    """Return the sorted values, their weights, the repeats of any that were merged already, and the bounds."""
    values, mass, repeats = numbers(x, "x"), None, None
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"x must be one sample, a one-dimensional array, but has shape {values.shape}")
    if weights is None and (cells := histogram(values)):
        values, mass, repeats = cells
    elif weights is None:
        values = np.sort(values)
        values = values[: np.searchsorted(values, np.nan)]
    else:
        mass = vector(aligned(weights, index_of_rows(x), "weights", "x"), "weights")
        if mass.size != values.size or mass.min() < 0 or not mass.max() > 0:
            raise ValueError(f"weights must be {values.size} numbers, none negative and not all zero")
        order = np.argsort(values)
        order = order[(mass[order] > 0) & ~np.isnan(values[order])]
        values, mass = values[order], mass[order]
    if not values.size:
        raise ValueError(f"x has too few values for a density: 0, where at least {LEAST} are needed")
    if np.isinf(values[[0, -1]]).any():
        raise ValueError("x holds an infinity: remove it")
    if bounds is not None and np.array(bounds, object).shape != (2,):
        raise ValueError(f"bounds must be a pair (low, high), either of which may be None, not {bounds!r}")
    low, high = (None, None) if bounds is None else bounds
    limits = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    if not limits[0] <= values[0] <= values[-1] <= limits[1]:
        raise ValueError(f"x runs from {values[0]:g} to {values[-1]:g}, which is outside the bounds {bounds}")
    return values, mass, repeats, limits


def _shares(evidence: Array) -> Array:
    shares = np.exp((evidence - evidence.max()) / DENSITY_TEMPERATURE)
    shares[shares < 3e-3] = 0
    return shares / shares.sum()


def _averaged(points: Points, bounds: tuple[float, float], zero: float, cost: float) -> list[Part]:
    """Tilt every base that could compete, and merge the tilts of each."""
    size = points.size
    steps = np.ptp(points.quantile([0.01, 0.99])) / points.resolution if points.resolution else np.inf
    most = int(max(min(LADDER[-1], size / 8, steps / 2), 1))
    features, prior = quadrature(LADDER[-1], 128)
    finer, finer_prior = quadrature(LADDER[-1], 400)
    fits = [fit for fit in candidates(points, bounds, zero, cost) if math.isfinite(fit.evidence)]
    bases, evidence, tilts, best, own_shares = [], [], [], -np.inf, points.weights / size
    for base, plain, u in sorted(fits, key=lambda fit: -fit.evidence):
        means = legendre_means(u, own_shares, most)
        if plain + (size * means**2 - 2).cumsum().max() < best - 10:
            continue
        gains, terms = weighed_tilts(features, prior, means, size)
        # A tilt too sharp for the quadrature has mass between its nodes, which a finer one finds.
        totals = exponentials(terms @ finer[: most + 1]) @ finer_prior
        bases.append(base)
        evidence.append(plain + gains - size * np.log(np.maximum(totals, 1)))
        tilts.append(terms)
        best = max(best, evidence[-1].max())
    parts, rest = [], _shares(np.concatenate(evidence))
    for base, terms in zip(bases, tilts, strict=True):
        shares, rest = rest[: len(terms)], rest[len(terms) :]
        if (kept := shares.nonzero()[0]).size:
            parts.append(Part.of(base, terms[kept], shares[kept]))
    return parts


def _mass_function(
    values: Array, weights: Array, core: slice, bounds: tuple[float, float], cost: float
) -> MassFunction:
    first, evidence, masses = count_models(values[core], weights[core], bounds, cost)
    start = min(first, int(values[0]))
    mass = np.zeros(max(first + masses[0].size, int(values[-1]) + 1) - start)
    mass[first - start :][: masses[0].size] = _shares(np.array(evidence)) @ masses * weights[core].sum()
    wild = np.delete(np.arange(values.size), core)
    mass[(values[wild] - start).astype(int)] += weights[wild]
    return MassFunction(
        round(weights.sum()), Points(values[core], weights[core], 1.0), bounds, start, mass / mass.sum()
    )
