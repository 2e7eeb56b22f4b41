"""Stacks of curves, cut into blocks for threads or Dask."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import map_blocks, slices, thread_count
from ...compute.cluster import computed, is_dask, shared
from ...compute.stores import read_part
from .boxes import Region, boxes, cube, cut, widened
from .job import Job, Maps
from .result import Batch
from .storage import Destination, reopened, storage, write

ADAPTING_CURVES = 4  # in a block whose curves each need a factorisation
STORED_CURVES = 2**15  # in a chunk of Zarr output
POOLED_CURVES, POOLED_VALUES = 2**15, 2**23  # in a tile, which is read with a margin of neighbours
WAVE = 32


def _steps(shape: tuple[int, ...], most: int, unit: tuple[int, ...]) -> list[int]:
    """Return the sides of a box of whole ``unit`` boxes that holds about ``most`` curves, the last side first."""
    steps = [min(side, size) for side, size in zip(unit, shape, strict=True)]
    for axis in reversed(range(len(shape))):
        steps[axis] = min(steps[axis] * max(most // int(np.prod(steps)), 1), shape[axis])
    return steps


def _fit_region(
    job: Job, data: Any, mask: Array | None, sigma: Array | None, most: int, threads: int
) -> Maps:
    """Fit what was read in one piece, a block at a time."""
    curves = np.asanyarray(data).reshape(-1, *job.kernel.data_shape)
    masks = mask if mask is None else mask.ravel()
    sigmas = sigma if sigma is None else sigma.reshape(len(curves), *sigma.shape[-len(job.kernel.axes) :])
    parts = list(
        map_blocks(
            lambda part: job(curves[part], cut(masks, part), cut(sigmas, part)),
            slices(len(curves), most),
            threads,
        )
    )
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Stack(NamedTuple):
    """Curves of a leading ``shape``, with any mask and any sigma for each."""

    data: Any
    mask: Array | None
    sigma: Array | None
    shape: tuple[int, ...]

    def beside(self, region: Region) -> tuple[Array | None, Array | None]:
        """Return the mask and the sigma of a box."""
        return cut(self.mask, region), cut(self.sigma, region)


class Schedule(NamedTuple):
    """Boxes that tile a stack, their longest sides, and the maps of each as they come."""

    regions: list[Region]
    steps: list[int]
    results: Iterator[Maps]


def _block_size(job: Job, stack: Stack) -> int:
    if job.has_prior:
        return 2 * job.at_once
    is_level = stack.sigma is None or stack.sigma.size == np.prod(stack.shape)
    return job.at_once if job.posing.is_shared and is_level else ADAPTING_CURVES


def _in_tiles(job: Job, stack: Stack, threads: int) -> Schedule:
    """Fit a pooled stack, each tile with its margin of neighbours."""
    data, shape = stack.data, stack.shape
    steps = cube(shape, min(POOLED_CURVES, POOLED_VALUES // sum(job.kernel.shape)))
    regions = boxes(shape, steps)
    tiles = [widened(region, job.halo(len(shape)), shape) for region in regions]
    if is_dask(data):
        import dask

        task, portable = dask.delayed(Job.__call__), shared(job)
        tasks = [task(portable, data[box], *stack.beside(box), core) for box, core in tiles]
        return Schedule(regions, steps, computed(tasks, WAVE, "Fitting"))

    def fit(tile: tuple[Region, Region]) -> Maps:
        box, core = tile
        return job(read_part(data, box), *stack.beside(box), core)

    return Schedule(regions, steps, map_blocks(fit, tiles, threads, "Fitting"))


def _on_dask(job: Job, stack: Stack) -> Schedule:
    """Fit each of a Dask array's chunks, once they hold whole curves."""
    import dask

    sides, most = len(stack.shape), _block_size(job, stack)
    blocks = stack.data.rechunk(dict.fromkeys(range(sides, stack.data.ndim), -1))
    edges = [np.cumsum((0, *sizes)).tolist() for sizes in blocks.chunks[:sides]]
    regions = list(product(*(map(slice, ends[:-1], ends[1:], strict=True) for ends in edges)))
    task, portable = dask.delayed(_fit_region), shared(job)
    tasks = [
        task(portable, block, *stack.beside(region), most, 1)
        for block, region in zip(blocks.to_delayed().ravel(), regions, strict=True)
    ]
    return Schedule(regions, list(blocks.chunksize[:sides]), computed(tasks, WAVE, "Fitting"))


def _on_threads(job: Job, stack: Stack, threads: int, out: Destination) -> Schedule:
    """A stored chunk is decompressed whole, so it is read once, and the threads share its curves."""
    shape, most, chunks = stack.shape, _block_size(job, stack), getattr(stack.data, "chunks", None)
    is_stored = bool(chunks) or (out is not None and Path(out).suffix == ".zarr")
    curves, inner = (min(STORED_CURVES, 64 * most), threads) if is_stored else (most, 1)
    steps = _steps(shape, curves, tuple(chunks or (1,) * len(shape))[: len(shape)])
    regions = boxes(shape, steps)

    def fit(region: Region) -> Maps:
        return _fit_region(job, read_part(stack.data, region), *stack.beside(region), most, inner)

    return Schedule(regions, steps, map_blocks(fit, regions, threads // inner, "Fitting"))


def fit_stack(
    job: Job, data: Any, mask: Array | None, each: Array | None, n_jobs: int | None, out: Destination
) -> Batch:
    """Apply a job to every curve. ``each`` is a sigma for each curve."""
    stack, threads = Stack(data, mask, each, tuple(data.shape[: -len(job.kernel.axes)])), thread_count(n_jobs)
    blank = job.blank(1)
    if not job.keeps_distributions:
        del blank["distribution"]
    if job.pooled:
        schedule = _in_tiles(job, stack, threads)
    elif is_dask(data):
        schedule = _on_dask(job, stack)
    else:
        schedule = _on_threads(job, stack, threads, out)
    with storage(out, stack.shape, schedule.steps, blank, job.kernel.grid) as maps:
        for region, found in zip(schedule.regions, schedule.results, strict=True):
            write(maps, region, found, out)
        batch = Batch(maps, job, data, each, partial(fit_stack, n_jobs=n_jobs, out=None))
        if batch.counts().keys() & {"failed", "fitted", "no signal"} == {"failed"}:
            raise ValueError(f"no curve could be fitted: {batch.first_failure()}")
    return batch if out is None else replace(batch, maps=reopened(Path(out), list(blank)))
