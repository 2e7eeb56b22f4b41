"""What it costs to say which bins hold mass."""

import math

from ...compute.arrays import Array
from ...compute.lanes import each, summed
from ...compute.sources import leaf
from ...scores.null.tails import log_choose
from ...tuned import LONE_COST


@leaf
def support_cost(mass: Array, ordered: bool) -> float:
    """Return the log of the number of choices: of the bins one by one or, along an axis, of their runs."""
    bins, filled, runs, later = float(mass.size), 0.0, 1.0 * (mass[0] != 0.0), mass[1:]
    for j in each(mass.size):
        filled += summed(1.0 * (mass[j] != 0.0))
    for j in each(later.size):
        runs += summed(1.0 * ((later[j] != 0.0) & (mass[j] == 0.0)))
    cost = log_choose(bins, filled)
    if ordered and filled > 0.0:
        by_runs = (
            log_choose(filled - 1.0, runs - 1.0) + log_choose(bins - filled + 1.0, runs) + math.log(filled)
        )
        shared = min(filled - runs, runs)
        cost = min(cost, by_runs + LONE_COST * (runs - 2.0 * shared))
    return cost + math.log(filled + 1.0)
