"""Stacks of curves, cut into blocks for threads or Dask, with results in memory or on disk."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..compute.arrays import Array, numbers, positive
from ..compute.atomic import replacing
from ..compute.blocks import map_blocks, slices, thread_count
from ..compute.cluster import computed, is_dask, shared
from ..compute.extras import require
from ..compute.interrupts import held
from ..compute.stores import read_part
from ..kernels.base import Kernel
from .batch import Batch
from .batch_job import Job, Maps
from .problem import checked_sigma

BLOCK_CURVES, BLOCK_VALUES = 512, 2**17  # a block takes a fraction of a second, so Ctrl-C is prompt
STORED_CURVES = 2**15  # in a chunk of Zarr output
WAVE = 32
Region = tuple[slice, ...]
Destination = str | os.PathLike[str] | None


def is_stack(kernel: Kernel, data: Any) -> bool:
    try:
        shape = data.shape if hasattr(data, "shape") else np.shape(data)
    except ValueError:
        raise ValueError("the curves in data have different lengths: fit each with its own kernel") from None
    return len(shape) > len(kernel.axes) and tuple(shape[-len(kernel.axes) :]) == kernel.data_shape


def refuse_batch_options(mask: Any, out: Destination) -> None:
    if mask is not None or out is not None:
        raise ValueError(
            "mask and out are for many curves: to leave out measurements, give the kernel a window"
        )


def _steps(shape: tuple[int, ...], most: int, unit: tuple[int, ...]) -> list[int]:
    """Return the sides of a box of whole ``unit`` boxes that holds about ``most`` curves, the last side first."""
    steps = [min(side, size) for side, size in zip(unit, shape, strict=True)]
    for axis in reversed(range(len(shape))):
        steps[axis] = min(steps[axis] * max(most // int(np.prod(steps)), 1), shape[axis])
    return steps


def _regions(shape: tuple[int, ...], steps: list[int]) -> list[Region]:
    return list(product(*map(slices, shape, steps)))


def _fit_region(
    job: Job, data: Any, mask: Array | None, sigma: Array | None, most: int, threads: int
) -> Maps:
    """Fit what was read in one piece, a block at a time."""
    curves = np.asanyarray(data).reshape(-1, *job.kernel.data_shape)
    masks, sigmas = (
        mask if mask is None else mask.ravel(),
        sigma if sigma is None else sigma.reshape(len(curves), *sigma.shape[-len(job.kernel.axes) :]),
    )
    parts = list(
        map_blocks(
            lambda part: job(curves[part], _cut(masks, part), _cut(sigmas, part)),
            slices(len(curves), most),
            threads,
        )
    )
    return (
        parts[0]
        if len(parts) == 1
        else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )


def _cut(array: Array | None, where: Any) -> Array | None:
    return None if array is None else array[where]


def fit_stack(
    single: Callable[..., Any],
    kernel: Kernel,
    data: Any,
    sigma: Any,
    options: dict[str, Any],
    mask: Any,
    n_jobs: int | None,
    out: Destination,
) -> Batch:
    """Apply ``invert`` or ``select`` to every curve."""
    data = data if hasattr(data, "dtype") else numbers(data, "data", allow_complex=True)
    shape, threads = tuple(data.shape[: -len(kernel.axes)]), thread_count(n_jobs)
    if not all(shape):
        raise ValueError(f"data has shape {data.shape}, which holds no curves")
    if mask is not None and (mask := np.nan_to_num(numbers(mask, "mask")) != 0).shape != shape:
        raise ValueError(f"mask has shape {mask.shape}, but the curves are laid out as {shape}")
    common, each = _noise(kernel, sigma, shape)
    if options["total"] is not None:
        positive(options["total"], "total")
    checked_sigma(kernel, common)
    job = Job(single, kernel, common, options)
    blank = job.blank(1)
    most = (
        int(np.clip(BLOCK_VALUES // sum(kernel.shape), 1, BLOCK_CURVES))
        if job.is_linear and not (each is not None and each.size > np.prod(shape))
        else 4
    )

    if is_dask(data):
        import dask

        blocks = data.rechunk(dict.fromkeys(range(len(shape), data.ndim), -1))
        edges = [np.cumsum((0, *sizes)).tolist() for sizes in blocks.chunks[: len(shape)]]
        regions = list(product(*(map(slice, ends[:-1], ends[1:]) for ends in edges)))
        steps, task, portable = list(blocks.chunksize[: len(shape)]), dask.delayed(_fit_region), shared(job)
        tasks = [
            task(portable, block, _cut(mask, r), _cut(each, r), most, 1)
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
        regions, inner = _regions(shape, steps), threads if stored else 1
        results = map_blocks(
            lambda r: _fit_region(job, read_part(data, r), _cut(mask, r), _cut(each, r), most, inner),
            regions,
            threads // inner,
            "Fitting",
        )

    with _storage(out, shape, steps, blank, kernel.grid) as maps:
        for region, found in zip(regions, results, strict=True):
            sides = [part.stop - part.start for part in region]
            # Zarr's own thread would write on into a folder that was being removed.
            with nullcontext() if out is None else held():
                for name, values in found.items():
                    maps[name][region] = values.reshape(*sides, *values.shape[1:])
    return Batch(maps if out is None else _reopened(Path(out), list(blank)), job, data, each)


def _noise(kernel: Kernel, sigma: Any, shape: tuple[int, ...]) -> tuple[Array | None, Array | None]:
    """Return the sigma that all curves share, or else one row of it for each curve."""
    if sigma is None:
        return None, None
    values, sides = numbers(sigma, "sigma"), len(kernel.axes)
    if values.shape == shape and values.shape != kernel.data_shape:
        values = values.reshape(*shape, *[1] * sides)
    if values.ndim <= sides:
        return values.copy(), None
    try:
        np.broadcast_to(values, (*shape, *kernel.data_shape))
    except ValueError:
        raise ValueError(
            f"sigma has shape {values.shape}: give one number, one a measurement, one a curve {shape}, or the data's shape"
        ) from None
    return None, np.broadcast_to(values, (*shape, *values.shape[-sides:]))


@contextmanager
def _storage(
    out: Destination, shape: tuple[int, ...], steps: list[int], blank: Maps, grid: Array
) -> Iterator[dict[str, Any]]:
    """Yield an array for each map. A folder appears only once it is complete."""
    layout = {name: ((*shape, *values.shape[1:]), values.dtype) for name, values in blank.items()}
    if out is None:
        yield {name: np.empty(*form) for name, form in layout.items()}
        return
    if os.path.lexists(out):
        raise FileExistsError(f"{out} exists already: remove it, or choose another name")
    with replacing(out) as scratch:
        if scratch.suffix == ".zarr":
            zarr = require("zarr", "dask")
            with held():
                zarr.open_group(str(scratch), mode="w")
                zarr.save_array(str(scratch / "grid"), np.array(grid))
                maps = {
                    name: zarr.open_array(
                        str(scratch / name),
                        mode="w",
                        shape=full,
                        dtype=kind,
                        chunks=(*steps, *(max(n, 1) for n in full[len(steps) :])),
                    )
                    for name, (full, kind) in layout.items()
                }
            yield maps
        else:
            scratch.mkdir()
            np.save(scratch / "grid.npy", grid)
            maps = {name: _memory_map(scratch / f"{name}.npy", *form) for name, form in layout.items()}
            yield maps
            while maps:
                maps.popitem()[1].flush()


def _memory_map(path: Path, shape: tuple[int, ...], kind: Any) -> np.memmap:
    array = np.lib.format.open_memmap(path, "w+", kind, shape)
    if hasattr(os, "posix_fallocate"):  # otherwise a full disk kills the process at some later write
        with path.open("r+b") as stream:
            os.posix_fallocate(stream.fileno(), 0, path.stat().st_size)
    return array


def _reopened(folder: Path, names: list[str]) -> dict[str, Any]:
    if folder.suffix == ".zarr":
        return {name: require("zarr", "dask").open_array(str(folder / name), mode="r") for name in names}
    return {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in names}
