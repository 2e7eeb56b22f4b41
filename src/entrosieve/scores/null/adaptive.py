"""The adaptive test: the smallest weighted p-value of the nested sums of squared components."""

import math

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import each, sum_of_products
from ...compute.sources import inlined, leaf
from ..orthonormal import LEGENDRE
from ..profile import OMITTED, Profile, Sample
from ..statistics import variance_of
from .bins import Bins, make_bins
from .combination import Combination, combined
from .presence import is_rare, presence_tail
from .rank_sum import counted, is_countable, two_sided
from .saddlepoint import signed_root
from .tails import log_choose, log_normal_tail, log_pillai_tail

# A score's information is how many normal draws its sum is worth: its variance squared over its fourth cumulant.
LEAST_INFORMATION = 1.5
LEAST_SAMPLES = 20  # for any score but the first
BULK = 3.0  # z squared, below which p is above 0.08 and the normal tail is near enough
DEEP = -70.0  # below this log p-value only the most promising sum is calibrated
STEEPEST = 25.0


@inlined
def choose_group(
    bins: Bins, profile: Profile, sizes: Array, group: int, freedom: float, most: int
) -> tuple[int, float]:
    """Put one group under test: fill in its z. Return how many scores can inform, and their least information.

    A score that rests on one or two samples could add nothing but a heavy tail to the null.
    """
    usable, least = 0, np.inf
    for s in range(len(sizes)):
        bins.members[s] = sizes[s, group]
    for j in range(bins.z.size):
        variance, fourth = variance_of(profile, sizes, bins.totals, j, group), 0.0
        bins.z[j] = profile.sums[group, j] / math.sqrt(variance) if variance > 0.0 else 0.0
        for s in range(len(sizes)):
            share = sizes[s, group] / max(bins.totals[s], 1.0)
            fourth += share * (1.0 - share) * profile.fourths[s, j]
        if variance > 0.0 and usable == j:
            information = variance**2 / fourth
            if j == 0 or (j < most and information >= LEAST_INFORMATION and freedom >= LEAST_SAMPLES - 1):
                usable, least = j + 1, min(least, information)
    return usable, least


@leaf
def _is_normal(square: float, information: float) -> bool:
    """Say whether skew and kurtosis change the tail at this z squared by only a few percent."""
    return square * square * (square + 3.0) < 3.0 * information


@leaf
def _is_promising(guess: float, best: float) -> bool:
    """Say whether a first guess at a log p-value could, once calibrated, beat the best."""
    return max(1.2 * guess, guess - 2.3) < best


@leaf
def _calibrated(bins: Bins, profile: Profile, scores: int, square: float, freedom: float) -> float:
    """Return the sum of squares that would be as surprising as this one if the scores were normal.

    The scores are projected on the direction observed, and that projection's tail is taken by saddlepoint.
    """
    make_bins(bins, profile)
    values, variance = bins.line.values, 0.0
    for s in range(bins.members.size):
        pairs = (
            bins.members[s]
            * (bins.totals[s] - bins.members[s])
            / max(bins.totals[s] * (bins.totals[s] - 1.0), 1.0)
        )
        for i in each(bins.starts[s], bins.starts[s + 1]):
            values[i] = 0.0
            for j in range(scores):
                values[i] += bins.z[j] * bins.scores[j, i]
            variance += pairs * sum_of_products(bins.counts[i], values[i] ** 2)
    root = signed_root(
        bins.counts,
        values,
        bins.starts,
        bins.members,
        math.sqrt(square * variance),
        0.0,
        STEEPEST,
        bins.tilt,
    )
    return -freedom * math.expm1(-(max(root, 0.0) ** 2) / max(freedom - 1.5, 0.5))


@inlined
def _rank_sum(bins: Bins, profile: Profile, basis: int, observed: float, information: float) -> float:
    samples, levels, single = (
        bins.totals[0],
        profile.starts[-1] + profile.state[OMITTED],
        bins.members.size == 1,
    )
    if basis == LEGENDRE and is_countable(bins):
        return np.nan if profile.state[OMITTED] else counted(bins, profile, observed)
    untied = single and levels > 0.9 * samples
    square = bins.z[0] ** 2
    if (
        single and not untied and information <= 2.0 and square < 0.5
    ):  # the commonest outcome of a rare feature
        return math.log(2.0) + log_normal_tail(max(abs(bins.z[0]) - 0.5 / math.sqrt(information), 0.0))
    enough = information > (25.0 if single else 400.0) or (untied and information > 4.0)
    if (enough and _is_normal(square, information)) or (single and information > 2.0 and square < BULK):
        half_step = (
            0.5 * abs(bins.z[0]) / max(samples * abs(observed), 0.5)
            if untied
            else 0.25 / math.sqrt(information)
        )
        return math.log(2.0) + log_normal_tail(max(abs(bins.z[0]) - half_step, 0.0))
    if profile.state[OMITTED]:
        return np.nan
    make_bins(bins, profile)
    return two_sided(bins, observed)


@leaf
def _least_possible(sizes: Array, totals: Array, group: int) -> float:
    """Return the log probability of one labelling: of one group, or with group -1 of all."""
    value = 0.0
    for s in range(len(sizes)):
        left = totals[s]
        for g in range(0 if group < 0 else group, sizes.shape[1] if group < 0 else group + 1):
            value, left = value - log_choose(left, sizes[s, g]), left - sizes[s, g]
    return value


@inlined
def one_against_rest(
    bins: Bins, profile: Profile, sizes: Array, group: int, freedom: float, basis: int, table: Combination
) -> float:
    """Return the log p-value of one group against all others, and leave its z in ``bins.z``.

    It is NaN if the tail needs the levels themselves, and the profile has only nodes that stand in for them.
    """
    usable, information = choose_group(bins, profile, sizes, group, freedom, table.log_weights.size)
    if usable == 0:
        return 0.0
    best = _rank_sum(bins, profile, basis, profile.sums[group, 0], information)
    if np.isnan(best):
        return best
    square = 0.0
    for j in range(usable):
        square += bins.z[j] ** 2
    for k in range(usable, 1, -1):
        guess = log_pillai_tail(square, k, k, freedom) - table.log_weights[k - 1] if square > 1.4 * k else 0.0
        if _is_promising(guess, best) and (best > DEEP or k == usable or guess < 1.1 * best):
            if guess < (-2.7 if information > 3.0 else -2.0) and not _is_normal(square, information):
                if profile.state[OMITTED]:
                    return np.nan
                fair = _calibrated(bins, profile, k, square, freedom)
                guess = log_pillai_tail(fair, k, k, freedom) - table.log_weights[k - 1]
            best = min(best, guess)
        square -= bins.z[k - 1] ** 2
    value = combined(table, usable, best)
    return max(value, _least_possible(sizes, bins.totals, group)) if value < -3.0 else value


@leaf
def all_groups(
    bins: Bins,
    profile: Profile,
    sample: Sample,
    forms: Array,
    ranks: Array,
    freedom: float,
    table: Combination,
) -> tuple[float, int]:
    """Return the log p-value of several groups at once, and the scores used.

    Each score has a quadratic form and its rank. Each group's part in a form is shrunk to
    what it would be if its sum were normal.
    """
    usable, sizes, present = 0, sample.sizes, sample.starts[-1]
    for g in range(sizes.shape[1]):
        usable = max(usable, choose_group(bins, profile, sizes, g, freedom, table.log_weights.size)[0])
    best = form = rank = 0.0
    for k in range(1, usable + 1):
        form, rank = form + forms[k - 1], rank + ranks[k - 1]
        guess = log_pillai_tail(form, int(rank), k, freedom) - table.log_weights[k - 1]
        exact = np.inf
        rare = (
            k == 1
            and len(sizes) == 1
            and is_rare(profile.counts[: profile.starts[1]], present, bins.totals[0], sizes.shape[1])
        )
        if rare and (guess < -1.5 or present < 20):
            exact = presence_tail(sample.groups[:present], sizes[0], bins.totals[0], bins.ways)
        if exact < np.inf:
            best = min(exact, 0.0)
        elif guess < -1.0 and _is_promising(guess, best) and (best > DEEP or k == usable):
            plain = fair = inverses = present_groups = 0.0
            for g in range(sizes.shape[1]):
                informative, information = choose_group(
                    bins, profile, sizes, g, freedom, table.log_weights.size
                )
                square = members = 0.0
                for j in range(k):
                    square += bins.z[j] ** 2
                for s in range(len(sizes)):
                    members += sizes[s, g]
                if members > 0.0:
                    inverses, present_groups = inverses + 1.0 / members, present_groups + 1.0
                rest = 1.0 - members / (freedom + len(sizes))
                normal = square < 1.0 or (informative >= k and _is_normal(square, information))
                plain += rest * square
                fair += rest * (square if normal else _calibrated(bins, profile, k, square, freedom))
            # Pillai's tail already suits light-tailed groups of equal size; only their inequality adds to it.
            unequal = 1.0 - present_groups**2 / ((freedom + len(sizes)) * inverses)
            fair = form * (1.0 + (fair / plain - 1.0) * (unequal if fair > plain else 1.0))
            # Very small groups have few possible sums, the observed one among them.
            fair = min(fair, 0.5 * (form + min(k, rank / k) * freedom)) - 0.8 * present_groups / freedom
            best = min(best, log_pillai_tail(fair, int(rank), k, freedom) - table.log_weights[k - 1])
        elif guess >= -1.0:
            best = min(best, guess)
    value = combined(table, max(usable, 1), best)
    return max(value, _least_possible(sizes, bins.totals, -1)) if value < -3.0 else value, usable
