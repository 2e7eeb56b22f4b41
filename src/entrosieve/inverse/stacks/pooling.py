"""What a stack teaches: its instrument, its noise, how alike neighbours are, and its prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.stores import read_part
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...noise.poisson import are_counts
from ..mixture.borrowing import borrow
from ..mixture.cells import Cells
from ..mixture.coding import Coding, Normal
from ..mixture.learning import learnt
from ..mixture.neighbours import Neighbourhood, Patch
from ..mixture.reader import Reader, cells_of
from ..mixture.signal import stands_out
from .boxes import Region, boxes, cube, cut
from .intake import Block, checked
from .job import Job
from .shortcut import Shortcut, coded_patch
from .stack_prior import cells_from_fits

SAMPLED, SAMPLED_VALUES, BOXES = 2**15, 2**23, 48  # the most curves that are looked at, and in how many boxes
TEACHERS, FEWEST = 2500, 16  # the most curves that teach the prior, and the fewest that can


def _sampled(shape: tuple[int, ...], mask: Array | None, most: int) -> list[Region]:
    """Return boxes spread over the curves to fit, however those are stored."""
    if np.prod(shape) <= most:
        return boxes(shape, shape)
    every = boxes(shape, cube(shape, most // BOXES))
    sizes = np.cumsum([1 if mask is None else mask[box].sum() for box in every])
    # Multiples of the golden ratio spread evenly, and never fall in step with the rows.
    chosen = np.searchsorted(sizes, (np.arange(BOXES) * 0.6180339887 + 0.5) % 1 * sizes[-1])
    return [every[k] for k in np.unique(chosen)]


def _patches(job: Job, coding: Coding, blocks: list[Block]) -> tuple[Coding, list[Patch]]:
    """Code the curves that are not plainly noise, and then again with the noise level that they share."""
    found = [coded_patch(job.posing, coding, block, np.flatnonzero(block.usable)) for block in blocks]
    if not isinstance(coding, Normal):
        return coding, [patch for _, patch in found]
    plain = [stands_out(coding, patch.coded) for _, patch in found]
    noise = np.concatenate([patch.coded.noise[kept] for (_, patch), kept in zip(found, plain, strict=True)])
    coding = coding.moderated(noise) if noise.size else coding
    sample = zip(blocks, found, plain, strict=True)
    return coding, [
        coded_patch(job.posing, coding, block, rows[kept])[1] for block, (rows, _), kept in sample
    ]


def _with_instrument(job: Job, curves: Array) -> Job:
    def fit(kernel: Kernel, curve: Array) -> Estimate:
        found = Job(job.method, replace(job.posing, kernel=kernel, noise=kernel.noise, total=None)).one(curve)
        return Estimate(found.distribution, found.parameters)

    kernel = job.kernel.shared_by(curves, fit)
    noise = kernel.noise if job.posing.noise is job.kernel.noise else job.posing.noise
    return (
        job if kernel is job.kernel else replace(job, posing=replace(job.posing, kernel=kernel, noise=noise))
    )


def _first_prior(job: Job, curves: Array, blocks: list[Block]) -> tuple[Coding, Cells]:
    """Return the kernel's own, if it suits the noise. A given total only rescales its answers."""
    sigmas = [block.sigma[block.usable] for block in blocks if block.sigma is not None]
    sigma = np.concatenate(sigmas) if sigmas else None
    if replace(job, posing=replace(job.posing, total=None)).has_prior and (
        sigma is None or sigma.size == len(curves)
    ):
        coding, cells = cells_of(job.kernel)
        if not coding.counts or are_counts(curves[:TEACHERS]):
            return coding, cells
    return cells_from_fits(job, curves, sigma)


def pooled(job: Job, data: Any, mask: Array | None, sigma: Array | None) -> Job:
    """Return the job with all that a sample of the stack has to teach. Too few curves teach nothing."""
    shape, most = data.shape[: -len(job.kernel.axes)], min(SAMPLED, SAMPLED_VALUES // job.kernel.shape[0])
    blocks = [
        checked(job.kernel, read_part(data, box), cut(mask, box), cut(sigma, box))
        for box in _sampled(shape, mask, most)
    ]
    curves = job.posing.signed_rows(np.concatenate([block.data[block.usable] for block in blocks]))
    if len(curves) < FEWEST:
        return job
    job = _with_instrument(job, curves)
    first, cells = _first_prior(job, curves, blocks)
    coding, patches = _patches(job, first, blocks)
    own = np.concatenate([patch.coded.precision for patch in patches])
    if own.size < FEWEST:
        return job
    neighbourhood = Neighbourhood.of(patches, coding, cells.mixture)
    borrowed = [borrow(neighbourhood, patch, coding) for patch in patches]
    chosen = np.random.default_rng(0).permutation(own.size)[:TEACHERS]
    points = np.concatenate([each.points for each in borrowed])[chosen]
    precision = np.concatenate([each.precision for each in borrowed])[chosen]
    novelty = np.minimum(own[chosen] / precision * own.size / chosen.size, 1)
    mixture, plain = learnt(cells, coding, points.clip(0) if coding.counts else points, precision, novelty)
    reader = Reader(job.kernel, coding, cells, mixture, job.regions, plain)
    return replace(job, pooled=Shortcut(reader, neighbourhood))
