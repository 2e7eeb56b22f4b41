"""Stacks of curves, cut into blocks for threads or Dask."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import map_blocks, slices, thread_count
from ...compute.cluster import computed, is_dask, shared
from ...compute.interrupts import held
from ...compute.stores import read_part
from .boxes import Region, boxes, cube, cut, widened
from .job import Job, Maps
from .result import Batch
from .storage import Destination, reopened, storage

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


def _pooled(
    job: Job,
    data: Any,
    mask: Array | None,
    sigma: Array | None,
    tiles: list[tuple[Region, Region]],
    threads: int,
) -> Iterator[Maps]:
    if is_dask(data):
        import dask

        task, portable = dask.delayed(Job.__call__), shared(job)
        return computed(
            [task(portable, data[r], cut(mask, r), cut(sigma, r), core) for r, core in tiles], WAVE, "Fitting"
        )
    return map_blocks(
        lambda tile: job(read_part(data, tile[0]), cut(mask, tile[0]), cut(sigma, tile[0]), tile[1]),
        tiles,
        threads,
        "Fitting",
    )


def fit_stack(
    job: Job, data: Any, mask: Array | None, each: Array | None, n_jobs: int | None, out: Destination
) -> Batch:
    """Apply a job to every curve. ``each`` is a sigma for each curve."""
    kernel = job.kernel
    shape, threads = tuple(data.shape[: -len(kernel.axes)]), thread_count(n_jobs)
    blank, together = job.blank(1), job.posing.is_shared and (each is None or each.size == np.prod(shape))
    most = 2 * job.at_once if job.has_prior else job.at_once if together else ADAPTING_CURVES
    if not job.keeps_distributions:
        del blank["distribution"]

    if job.pooled:
        steps = cube(shape, min(POOLED_CURVES, POOLED_VALUES // sum(kernel.shape)))
        regions = boxes(shape, steps)
        results = _pooled(
            job, data, mask, each, [widened(r, job.halo(len(shape)), shape) for r in regions], threads
        )
    elif is_dask(data):
        import dask

        blocks = data.rechunk(dict.fromkeys(range(len(shape), data.ndim), -1))
        edges = [np.cumsum((0, *sizes)).tolist() for sizes in blocks.chunks[: len(shape)]]
        regions = list(product(*(map(slice, ends[:-1], ends[1:], strict=True) for ends in edges)))
        steps, task, portable = list(blocks.chunksize[: len(shape)]), dask.delayed(_fit_region), shared(job)
        tasks = [
            task(portable, block, cut(mask, r), cut(each, r), most, 1)
            for block, r in zip(blocks.to_delayed().ravel(), regions, strict=True)
        ]
        results = computed(tasks, WAVE, "Fitting")
    else:
        # A stored chunk is decompressed whole, so it is read once, and the threads share its curves.
        chunks = getattr(data, "chunks", None)
        stored = bool(chunks) or (out is not None and Path(out).suffix == ".zarr")
        steps = _steps(
            shape,
            min(STORED_CURVES, 64 * most) if stored else most,
            tuple(chunks or (1,) * len(shape))[: len(shape)],
        )
        regions, inner = boxes(shape, steps), threads if stored else 1
        results = map_blocks(
            lambda r: _fit_region(job, read_part(data, r), cut(mask, r), cut(each, r), most, inner),
            regions,
            threads // inner,
            "Fitting",
        )

    with storage(out, shape, steps, blank, kernel.grid) as maps:
        for region, found in zip(regions, results, strict=True):
            sides = [part.stop - part.start for part in region]
            # Zarr's own thread would write on into a folder that was being removed.
            with nullcontext() if out is None else held():
                for name, values in found.items():
                    maps[name][region] = values.reshape(*sides, *values.shape[1:])
        batch = Batch(maps, job, data, each, partial(fit_stack, n_jobs=n_jobs, out=None))
        if batch.counts().keys() & {"failed", "fitted", "no signal"} == {"failed"}:
            raise ValueError(f"no curve could be fitted: {batch.first_failure()}")
    return batch if out is None else replace(batch, maps=reopened(Path(out), list(blank)))
