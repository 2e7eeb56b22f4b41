"""The maps of a stack: in memory, in a folder of ``.npy`` files, or in a Zarr store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.atomic import replacing
from ...compute.extras import require
from ...compute.interrupts import held
from .boxes import Region
from .job import Maps

Destination = str | os.PathLike[str] | None


@contextmanager
def storage(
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


def write(maps: dict[str, Any], region: Region, found: Maps, out: Destination) -> None:
    """Put the maps of a box, which have a row for each curve, in their place."""
    sides = [part.stop - part.start for part in region]
    # Zarr's own thread would write on into a folder that was being removed.
    with nullcontext() if out is None else held():
        for name, values in found.items():
            maps[name][region] = values.reshape(*sides, *values.shape[1:])


def _memory_map(path: Path, shape: tuple[int, ...], kind: Any) -> np.memmap:
    array = np.lib.format.open_memmap(path, "w+", kind, shape)
    if hasattr(os, "posix_fallocate"):  # otherwise a full disk kills the process at some later write
        with path.open("r+b") as stream:
            os.posix_fallocate(stream.fileno(), 0, path.stat().st_size)
    return array


def reopened(folder: Path, names: list[str]) -> dict[str, Any]:
    if folder.suffix == ".zarr":
        return {name: require("zarr", "dask").open_array(str(folder / name), mode="r") for name in names}
    return {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in names}
