"""The null of the correlations between two sets of scores: each sample could have had any other's outcome.

That holds within classes of samples. Each test sums the squared z of a leading block of the correlations. Ties, zeros
and rare groups skew such a sum, so it is first shrunk as the cumulants of its strongest direction ask.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, sum_of_products
from ...compute.linalg import apply, combine, dot, set_scaled
from ...compute.sources import leaf
from .tails import log_pillai_tail

POINTS, LEAST_POINTS = 96, 32  # that stand in for the samples: in all, and in each class
NOTABLE = -3.0  # the log p-value below which a tail is calibrated
OUTWEIGHED = 6.0  # in log p, by which a test is too far behind the others to be worth it


class Cloud(NamedTuple):
    """Several sets of scores, each of unit norm. Their second moments are exact; a few points give the higher ones."""

    grams: Array  # (sets, classes, scores, scores)
    sizes: Array  # (sets, classes)
    points: Array  # (sets, scores, points)
    weights: Array  # (sets, points)
    edges: Array  # of each class's points


def _stand_ins(scores: Array, count: int) -> tuple[Array, Array]:
    """Return the samples furthest out, and an even choice of the others with their weight."""
    sets, _, size = scores.shape
    if size <= count:
        return scores, np.ones((sets, size))
    norms, far = np.einsum("skn,skn->sn", scores, scores), count // 3
    outer = np.argpartition(norms, size - far, axis=1)[:, size - far :]
    even = ((np.arange(count - far) + 0.5) * size / (count - far)).astype(int)
    inner = ~(outer[:, :, None] == even).any(axis=1)
    weights = inner * (size - far) / np.maximum(inner.sum(axis=1, keepdims=True), 1)
    points = np.concatenate([np.take_along_axis(scores, outer[:, None], 2), scores[..., even]], axis=2)
    return points, np.hstack([np.ones((sets, far)), weights])


def cloud_of(scores: Array, sizes: Array, edges: Array) -> Cloud:
    """Sum up (sets, scores, samples), whose classes lie between the ``edges``. A gap is a sample of zeros."""
    classes = np.split(scores, edges[1:-1], axis=2)
    count = max(POINTS // len(classes), LEAST_POINTS)
    points, weights = zip(*(_stand_ins(part, count) for part in classes), strict=True)
    return Cloud(
        np.stack([part @ part.mT for part in classes], axis=1),
        np.array(np.broadcast_to(sizes, (len(scores), len(classes))), float, order="C"),
        np.ascontiguousarray(np.concatenate(points, axis=2)),
        np.hstack(weights),
        np.cumsum([0, *(part.shape[1] for part in weights)]),
    )


@leaf
def _moments(cloud: Cloud, which: int, direction: Array, line: Array, out: Array) -> None:
    """Fill in each class's second, third and fourth cumulant along a direction, times its size."""
    weights = cloud.weights[which]
    combine(direction, cloud.points[which], line[: weights.size])
    for c in range(cloud.edges.size - 1):
        second = third = fourth = 0.0
        for j in range(direction.size):
            second += direction[j] * dot(direction, cloud.grams[which, c, j])
        for i in each(cloud.edges[c], cloud.edges[c + 1]):
            cube = weights[i] * line[i] * line[i] * line[i]
            third += sum_of_products(weights[i] * line[i], line[i] * line[i])
            fourth += sum_of_products(cube, line[i])
        out[0, c], out[1, c] = second, third
        out[2, c] = fourth - 3.0 * second * second / max(cloud.sizes[which, c], 1.0)


@leaf
def _strongest(z: Array, left: Array, right: Array) -> float:
    """Find the leading singular vectors of a block of ``z``, as large as they are, and return the squared value."""
    best, square = -1.0, 0.0
    for j in range(left.size):
        square = dot(z[j, : right.size], z[j])
        if square > best:
            best = square
            set_scaled(right, 1.0 / math.sqrt(max(square, 1e-300)), z[j])
    for _ in range(1 if min(left.size, right.size) == 1 else 4):
        apply(z[: left.size], right, left)
        set_scaled(left, 1.0 / math.sqrt(max(dot(left, left), 1e-300)), left)
        combine(left, z, right)
        square = dot(right, right)
        set_scaled(right, 1.0 / math.sqrt(max(square, 1e-300)), right)
    return square


@leaf
def _as_normal(z: float, skew: float, kurtosis: float) -> float:
    """Return the normal deviate as rare as ``z``, for a sum of equal jumps up and down that has these cumulants.

    A tail that is lighter than the normal one is given no credit for it.
    """
    rising = max(skew, 0.0)
    jump = math.sqrt(max(kurtosis - skew * skew, 0.0) + rising * rising)
    if jump * z < 1e-3:
        return z
    ups, downs = 0.5 * (1.0 + rising / jump) / jump**2, 0.5 * (1.0 - rising / jump) / jump**2
    # Few and large jumps make a lattice, whose tail begins half a step sooner.
    net = max(z / jump - 0.5 * jump**2 / (0.25 + jump**2), 0.0) + ups - downs
    spread = math.sqrt(net * net + 4.0 * ups * max(downs, 0.0))
    tilt = (net + spread) / (2.0 * ups)
    return math.sqrt(max(2.0 * (net * math.log(tilt) - spread + ups + downs), 0.0))


@leaf
def _calibrated(correlation: float, x: Array, y: Array, sizes: Array, inflation: float) -> float:
    """Return the squared normal deviate of a correlation, given both sides' ``_moments``."""
    second = third = fourth = 0.0
    for c in range(sizes.size):
        share = 1.0 / max(sizes[c], 1.0)
        second += share * x[0, c] * y[0, c]
        third += share * x[1, c] * y[1, c]
        fourth += share * x[2, c] * y[2, c]
    second = max(second, 1e-12 / sizes.size)
    z = max(correlation, 0.0) / math.sqrt(second * inflation)
    return _as_normal(z, third / second**1.5, fourth / second**2) ** 2


@entry
def block_tests(
    correlations: Array,
    x: Cloud,
    y: Cloud,
    sets: Array,
    freedom: Array,
    blocks: Array,
    z: Array,
    log_pvalues: Array,
) -> None:
    """Fill in the z of (cases, x's scores, y's scores), and (blocks, cases) of log p-values.

    ``sets`` says which set of each cloud a case has, and ``blocks`` up to which score of each a test goes, and in
    what steps. A step of 0 takes the last of each alone.
    """
    cases, rows, columns = correlations.shape
    line, left, right = np.empty(max(x.edges[-1], y.edges[-1])), np.empty(rows), np.empty(columns)
    classes, image, taken = x.edges.size - 1, np.empty(rows), np.empty((rows, columns))
    of_x, of_y, variances = np.empty((3, classes)), np.empty((3, classes)), np.empty((rows, columns))
    for case in paced(cases):
        a, b, own, found = sets[case, 0], sets[case, 1], z[case], correlations[case]
        sizes, samples = x.sizes[a], 0.0
        if case == 0 or a != sets[case - 1, 0] or b != sets[case - 1, 1]:
            variances[:] = 0.0
            for c in range(classes):
                for j in range(rows):
                    share = x.grams[a, c, j, j] / max(sizes[c], 1.0)
                    for k in range(columns):
                        variances[j, k] += share * y.grams[b, c, k, k]
        for c in range(classes):
            samples += sizes[c]
        inflation, best = samples / max(freedom[case], 1.0), 0.0
        for j in range(rows):
            for k in each(columns):
                own[j, k] = found[j, k] / np.sqrt(variances[j, k] * inflation + 1e-20)
        for test in range(len(blocks)):
            height, width = min(blocks[test, 0], rows), min(blocks[test, 1], columns)
            top, side = (0, 0) if blocks[test, 2] else (blocks[test, 0] - 1, blocks[test, 1] - 1)
            step, form, plain, tall, wide = max(blocks[test, 2], 1), 0.0, 1e-300, 0, 0
            for j in range(top, height, step):
                for k in range(side, width, step):
                    form += own[j, k] ** 2
                    plain += found[j, k] ** 2
                tall += variances[j, 0] > 0.0
            for k in range(side, width, step):
                wide += variances[0, k] > 0.0
            log_pvalues[test, case] = 0.0
            if tall * wide == 0 or freedom[case] < max(tall, wide) + 1.0:
                continue
            bound = max(freedom[case], form / plain)  # the form of a perfect correlation
            tail = log_pillai_tail(form, tall * wide, tall, bound)
            if tail < min(NOTABLE, best + OUTWEIGHED):
                taken[:] = 0.0
                for j in range(top, height, step):
                    for k in range(side, width, step):
                        taken[j, k] = own[j, k]
                strongest = _strongest(taken, left[:height], right[:width])
                _moments(x, a, left[:height], line, of_x)
                _moments(y, b, right[:width], line, of_y)
                apply(found[:height], right[:width], image)
                fair = _calibrated(dot(left[:height], image), of_x, of_y, sizes, inflation)
                tail = log_pillai_tail(form * min(fair / strongest, 1.0), tall * wide, tall, bound)
            log_pvalues[test, case], best = tail, min(best, tail)
