"""What a stack teaches: its instrument, its noise, how alike neighbours are, and its prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.stores import read_part
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...noise.poisson import are_counts
from ..mixture.coding import Coding, Normal
from ..mixture.learning import learnt
from ..mixture.neighbours import Neighbourhood, Patch
from ..mixture.reader import Reader, cells_of
from .boxes import Region, boxes, cube, cut
from .job import Job
from .shortcut import Block, Shortcut, coded_patch
from .stack_prior import cells_from_fits

SAMPLED, SAMPLED_VALUES, BOXES = 2**15, 2**23, 48  # the most curves that are looked at, and in how many boxes
TEACHERS, FEWEST = 2500, 16  # the most curves that teach the prior, and the fewest that can
FAINTEST = 3.0  # the chi-square of a curve's signal, for each coordinate, below which it teaches nothing


def _sampled(shape: tuple[int, ...], mask: Array | None, most: int) -> list[Region]:
    """Return boxes spread over the curves to fit, however those are stored."""
    if np.prod(shape) <= most:
        return boxes(shape, shape)
    every = boxes(shape, cube(shape, most // BOXES))
    sizes = np.cumsum([1 if mask is None else mask[box].sum() for box in every])
    # Multiples of the golden ratio spread evenly, and never fall in step with the rows.
    chosen = np.searchsorted(sizes, (np.arange(BOXES) * 0.6180339887 + 0.5) % 1 * sizes[-1])
    return [every[k] for k in np.unique(chosen)]


def _patches(job: Job, coding: Coding, blocks: list[Block]) -> list[Patch]:
    patches = []
    for block in blocks:
        rows, patch = coded_patch(job.posing, coding, block, np.flatnonzero(block.usable))
        if not coding.counts:
            points, precision = patch.coded[:2]
            is_plain = precision * coding.deviance(points, coding.null()) > FAINTEST * points.shape[1]
            patch = coded_patch(job.posing, coding, block, rows[is_plain])[1]
        patches.append(patch)
    return patches


def _with_instrument(job: Job, curves: Array) -> Job:
    def fit(kernel: Kernel, curve: Array) -> Estimate:
        found = Job(job.method, replace(job.posing, kernel=kernel, noise=kernel.noise, total=None)).one(curve)
        return Estimate(found.distribution, found.parameters)

    kernel = job.kernel.shared_by(curves, fit)
    noise = kernel.noise if job.posing.noise is job.kernel.noise else job.posing.noise
    return (
        job if kernel is job.kernel else replace(job, posing=replace(job.posing, kernel=kernel, noise=noise))
    )


def pooled(job: Job, data: Any, mask: Array | None, sigma: Array | None) -> Job:
    """Return the job with all that a sample of the stack has to teach. Too few curves teach nothing."""
    shape, most = data.shape[: -len(job.kernel.axes)], min(SAMPLED, SAMPLED_VALUES // job.kernel.shape[0])
    blocks = [
        job.block(read_part(data, box), cut(mask, box), cut(sigma, box))[0]
        for box in _sampled(shape, mask, most)
    ]
    curves = job.posing.signed_rows(np.concatenate([block.data[block.usable] for block in blocks]))
    if len(curves) < FEWEST:
        return job
    job = _with_instrument(job, curves)
    coding: Coding
    if job.has_prior and (sigma is None or sigma.size == np.prod(shape)) and _suits(job.kernel, curves):
        coding, cells = cells_of(job.kernel)
    else:
        sigmas = (
            None
            if sigma is None
            else np.concatenate([np.asarray(block.sigma)[block.usable] for block in blocks])
        )
        coding, cells = cells_from_fits(job, curves, sigmas)
    patches = _patches(job, coding, blocks)
    noise = np.concatenate([patch.coded.noise for patch in patches])
    if noise.size < FEWEST:
        return job
    if isinstance(coding, Normal):
        coding = coding.moderated(noise)
        patches = [
            coded_patch(job.posing, coding, block, np.flatnonzero(patch.rows >= 0))[1]
            for block, patch in zip(blocks, patches, strict=True)
        ]
    neighbourhood = Neighbourhood.of(patches, coding, cells.mixture)
    borrowed = [neighbourhood.borrow(patch, coding) for patch in patches]
    chosen = np.random.default_rng(0).permutation(noise.size)[:TEACHERS]
    points, precision = (np.concatenate([each[k] for each in borrowed])[chosen] for k in (0, 1))
    novelty = np.minimum(
        np.concatenate([patch.coded.precision for patch in patches])[chosen]
        / precision
        * noise.size
        / chosen.size,
        1,
    )
    mixture, plain = learnt(cells, coding, points.clip(0) if coding.counts else points, precision, novelty)
    return replace(
        job, pooled=Shortcut(Reader(job.kernel, coding, cells, mixture, job.regions, plain), neighbourhood)
    )


def _suits(kernel: Kernel, curves: Array) -> bool:
    """The prior of photons is for counts."""
    return not cells_of(kernel)[0].counts or are_counts(curves[:TEACHERS])
