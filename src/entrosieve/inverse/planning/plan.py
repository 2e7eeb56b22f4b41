"""``plan``: where to measure and how often, by Bayesian design."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, finite, positive, whole
from ...compute.progress import waiting
from ...compute.result import read_only
from ...kernels.base import Kernel
from ...kernels.plain import as_kernel
from ...noise.base import Noise
from ...tuned import CURVE_WEIGHT
from ..solution import Solution
from .a_optimal import ROUNDING, Criterion, Limits, best_design, exchanged, filled, in_order
from .aims import Aim, gradients
from .model import model_of, noise_of
from .result import Plan
from .spacing import Spacing, best_spacing, spanning, time_to_match

MAX_SIZE = 1000
MAX_MEASUREMENTS = 1e9
CURVE_POINTS = 32

Cost = ArrayLike | Callable[..., ArrayLike] | None


@waiting("Planning")
def plan(
    kernel: Kernel | ArrayLike,
    size: int | None = None,
    pilot: Solution | ArrayLike | None = None,
    sigma: ArrayLike | Noise | None = None,
    total: float | None = None,
    *,
    aim: Aim = None,
    cost: Cost = None,
    budget: float | None = None,
    repeats: bool | None = None,
    baseline: bool | None = None,
) -> Plan:
    """Choose the rows of a kernel, and their repeats, that leave the least expected squared error in a given time.

    The distribution gets a Gaussian prior with features of several widths, and the nuisance terms a wide one.
    Measurements are added greedily and then exchanged (Bayesian A-optimal design). The result says what that
    gains over logarithmic spacing, which for the whole distribution is seldom anything.

    Parameters
    ----------
    kernel
        A matrix or a kernel from ``entrosieve.kernels``, with one row for each candidate.
    size
        The most distinct points. Without a ``budget``, the plan has the time of this many log-spaced ones.
    pilot
        An earlier fit on the same grid, or a distribution: the plan then looks closely where it has mass.
    sigma, total
        The noise of one measurement, as for ``invert``, and the distribution's mass. By default the pilot's, or a
        signal-to-noise ratio of 300.
    aim
        What to know best: "mean" or a name from a fit's ``statistics()``; a tuple ``(low, high)`` as for ``share``, or
        one for each side of a map; weights over the bins as for ``expect``; or a list or a dictionary of several.
        By default the whole distribution.
    cost
        The time that one measurement of each candidate takes, or a function that gives it from the axis. By default 1.
    budget
        The time in all, in the unit of ``cost``.
    repeats
        Whether a point may be measured more than once. By default it may, if there is an ``aim`` or a ``budget``
        and the noise is not correlated.
    baseline
        Whether an unknown offset will be fitted. By default, if the pilot has one.

    Examples
    --------
    >>> from entrosieve import kernels
    >>> plan(kernels.t2(np.arange(1, 1001)), 8).selected.size
    8
    >>> recovery = kernels.t1(np.geomspace(1, 5000, 200))
    >>> plan(recovery, aim="log_mean", cost=lambda delay: 3000 + delay, budget=300_000).time <= 300_000
    True
    """
    kernel = as_kernel(kernel)
    model, points = model_of(kernel, pilot, total, baseline), kernel.shape[0]
    weighting = noise_of(kernel, sigma, pilot, model.expected)
    slopes = model.slopes(kernel.predict, stacks=kernel.takes_stacks).T
    noise = weighting.level * (np.ones(len(slopes)) if weighting.spread is None else weighting.spread)
    # A candidate has one row, or two if it is complex.
    rows = np.ascontiguousarray((slopes / noise[:, None]).reshape(-1, points, slopes.shape[1]).swapaxes(0, 1))
    correlation = None
    if weighting.mixing is not None:
        if repeats:
            raise ValueError(
                "correlated noise does not say how a point's repeats are related: leave out repeats"
            )
        root = weighting.mixing.colour(np.eye(len(noise)))[:, :points]
        correlation = root.T @ root
    if repeats is None:
        repeats = correlation is None and (aim is not None or budget is not None)
    limits = _limits(kernel, size, cost, budget, repeats)

    quantities = {} if aim is None else gradients(kernel, model, aim)
    sizes = np.r_[np.linalg.norm(model.features, axis=1), np.zeros(len(model.spreads))]
    own = Criterion(
        rows, np.column_stack([*quantities.values()]) if quantities else np.diag(sizes), correlation
    )
    aims = _balanced(own, limits, np.hsplit(own.aims, len(quantities))) if len(quantities) > 1 else own.aims
    criterion = own._replace(aims=aims / np.linalg.norm(aims))
    sought = _guarded(criterion, limits, kernel) if quantities else criterion

    def errors(design: Array) -> dict[str, float]:
        return dict(zip(quantities, np.sqrt(own.variances(design)).tolist(), strict=False))

    design, spacing, advantage = best_design(sought, limits), None, np.nan
    if len(kernel.axes) == 1:
        kind, rival, losses = best_spacing(criterion, limits, kernel.axes[0], float(design @ limits.cost))
        start = np.minimum(np.floor(rival * ROUNDING), np.inf if repeats else 1)
        if np.count_nonzero(start) <= limits.size and sought.loss(start) < sought.loss(design):
            design = exchanged(sought, limits, filled(sought, limits, start))
            kind, rival, losses = best_spacing(criterion, limits, kernel.axes[0], float(design @ limits.cost))
        used, error = np.flatnonzero(rival), criterion.loss(rival) ** 0.5
        spacing = Spacing(
            kind, *read_only((used, kernel.axis[used], float(rival.max()), error, errors(rival)))
        )
        advantage = time_to_match(losses, criterion.loss(design))

    selected, left = in_order(criterion, design)
    indices = np.unravel_index(selected, kernel.data_shape)
    places = [axis.values[i] for axis, i in zip(kernel.axes, indices, strict=True)]
    spread = noise[selected] / np.sqrt(design[selected])
    return Plan(
        selected=selected,
        positions=places[0] if len(places) == 1 else np.column_stack(places),
        error=np.sqrt(left),
        least_error=criterion.loss(limits.allowed * design.max()) ** 0.5,
        axis=kernel.axes[0],
        repeats=design[selected].astype(int),
        times=(design * limits.cost)[selected],
        sigma=spread
        if correlation is None
        else correlation[np.ix_(selected, selected)] * np.outer(spread, spread),
        grid=kernel.grid if len(kernel.grids) == 1 else tuple(grid.values for grid in kernel.grids),
        errors=errors(design),
        spacing=spacing,
        advantage=advantage,
    )


def _balanced(criterion: Criterion, limits: Limits, aims: list[Array]) -> Array:
    """Scale each set of gradients by the error that a plan for it alone would leave, so that units do not matter."""
    alone = [criterion._replace(aims=aim) for aim in aims]
    scaled = [one.aims / np.sqrt(one.loss(best_design(one, limits, rough=True))) for one in alone]
    return np.hstack(scaled) / np.sqrt(len(aims))


def _guarded(criterion: Criterion, limits: Limits, kernel: Kernel) -> Criterion:
    """Aim at the whole curve too.

    The best points for one quantity may be so few, such as a recovery's plateau alone, that no distribution can
    be fitted to them.
    """
    along = np.flatnonzero(limits.allowed)
    if len(kernel.axes) == 1:
        along = spanning(kernel.axes[0], limits.allowed, CURVE_POINTS)
    curve = np.linalg.qr(criterion.rows[along].reshape(-1, len(criterion.aims)), mode="r").T
    own, guard = (_balanced(criterion, limits, [aims]) for aims in (criterion.aims, curve))
    return criterion._replace(aims=np.hstack([own, np.sqrt(CURVE_WEIGHT) * guard]))


def _costs(kernel: Kernel, cost: Cost) -> Array:
    if callable(cost):
        cost = cost(*np.meshgrid(*(axis.values for axis in kernel.axes), indexing="ij"))
    costs = finite(1.0 if cost is None else cost, "cost")
    if costs.shape not in ((), kernel.data_shape):
        raise ValueError(
            f"cost has shape {costs.shape}: give one number, or one for each candidate {kernel.data_shape}"
        )
    if not costs.min() > 0:
        raise ValueError(
            f"cost must be positive, but holds {costs.min():g}: add the time that every measurement takes"
        )
    return np.broadcast_to(costs, kernel.data_shape).ravel()


def _limits(kernel: Kernel, size: int | None, cost: Cost, budget: float | None, repeats: bool) -> Limits:
    if size is None and budget is None:
        raise ValueError("give size, the number of points, or budget, the time in all")
    allowed, costs = kernel.used[: kernel.shape[0]], _costs(kernel, cost)
    most, cheapest = min(int(allowed.sum()), MAX_SIZE), costs[allowed].min()
    size = most if size is None else whole(size, "size", 1, MAX_SIZE if repeats else most)
    if budget is None:
        regular = spanning(kernel.axes[0], allowed, size) if len(kernel.axes) == 1 else allowed
        budget = size * float(costs[regular].mean())
    if not cheapest <= positive(budget, "budget") * ROUNDING <= MAX_MEASUREMENTS * cheapest:
        raise ValueError(
            f"a budget of {budget:g} must pay for 1 to {MAX_MEASUREMENTS:g} measurements, and the cheapest costs "
            f"{cheapest:g}: give budget and cost in one unit"
        )
    return Limits(allowed, min(size, most), costs, float(budget), repeats)
