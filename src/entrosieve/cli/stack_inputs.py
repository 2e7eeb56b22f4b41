"""Stacks of curves from images, ``.npy`` files and Zarr stores."""

import errno
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..compute.extras import require
from ..files.formats.arrays import load_arrays
from ..files.formats.nifti import echo_files
from ..files.images import image_mask, is_image
from ..files.read import read, read_matrix
from ..files.records import Curve, Image
from ..files.request import naming
from ..files.text.decoding import suffix
from ..kernels.base import Kernel
from ..kernels.units import SECONDS, factor_of, unit_of
from ..reports.curves import Cutoffs
from ..reports.map_set import Maps, save_maps
from ..reports.maps import maps_report
from ..reports.report import Report
from .curve_inputs import fit_files, kernel_for, kernel_name
from .delivery import FOLDER, scheduler_at
from .options import CurveOptions, Spelling, StackOptions


def _opened(path: Path) -> Any:
    with naming(path):
        if suffix(path) == ".npy":
            return load_arrays(path)[""]
        stored = require("zarr", "dask").open(str(path), mode="r")
        arrays = (
            [stored]
            if hasattr(stored, "shape")
            else [array for _, array in stored.arrays() if array.ndim > 1]
        )
        if len(arrays) != 1:
            raise ValueError("name the array of curves itself, as in stack.zarr/data")
        return arrays[0]


def _is_stack(path: Path, options: CurveOptions, stack: StackOptions) -> bool:
    if any(part.endswith(".zarr") for part in path.parts[-2:]):
        return True
    if suffix(path) != ".npy" or not path.is_file():
        return False
    sides = _opened(path).ndim
    return (
        sides > 2
        or bool(stack.axis or stack.spacing)
        or (sides == 2 and bool(options.kernel) and kernel_name(options) == "matrix")
    )


def _image_in(files: Sequence[Path], options: CurveOptions) -> Image | None:
    if len(files) > 1 and all(suffix(path) == ".nii" for path in files):
        return echo_files(files)
    found = read(files[0], detector=options.detector) if len(files) == 1 and is_image(files[0]) else None
    return found if isinstance(found, Image) else None


def _axis(data: Any, image: Image | None, name: str, stack: StackOptions, notes: list[str]) -> Array:
    stated = image.axis if image else None
    if stack.axis is None and stack.spacing is None and stated is not None:
        return stated
    if name != "matrix" and (stack.axis is None) == (stack.spacing is None):
        raise ValueError(
            "a stack needs its axis: give --axis FILE or --spacing STEP"
            + ", or a BIDS sidecar with the EchoTime of each echo" * bool(image)
        )
    axis = (
        np.squeeze(read_matrix(stack.axis))
        if stack.axis
        else np.arange(1, data.shape[-1] + 1) * (stack.spacing or 1.0)
    )
    if stated is not None and not (axis.shape == stated.shape and np.allclose(axis, stated, rtol=0.01)):
        notes.append("The axis that was given replaces the file's own, from which it differs.")
    return axis


def _mask(path: Path | None, shape: tuple[int, ...], image: Image | None) -> Array | None:
    if path is None:
        return None
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, "there is no such file", str(path))
    mask = np.squeeze(read_matrix(path) if (values := image_mask(path, image)) is None else values)
    if mask.shape not in (tuple(side for side in shape if side > 1), (np.prod(shape),)):
        raise ValueError(f"{path} has shape {mask.shape}, but the curves are laid out as {shape}")
    if not np.nan_to_num(mask).any():
        raise ValueError(f"{path} is zero everywhere, which leaves no curve to fit")
    return mask.reshape(shape)


def _kernel(
    title: str, data: Any, image: Image | None, options: CurveOptions, stack: StackOptions, notes: list[str]
) -> Kernel:
    name, own = kernel_name(options, image.experiment if image else None), list[str]()
    axis = _axis(data, image, name, stack, notes)
    unit, settings = (image.unit, image.settings) if image and axis is image.axis else ("", {})
    if unit and (asked := unit_of(options.unit or unit)) != unit:  # the file is sure of its own
        factor = 1 / factor_of(asked, {known: size / SECONDS[unit] for known, size in SECONDS.items()})
        axis, unit, settings = axis * factor, asked, {key: value * factor for key, value in settings.items()}
    kernel = kernel_for(name, Curve(title, axis, axis, unit, settings=settings), options, own)
    if data.ndim < 2 or data.shape[-1] != kernel.shape[0]:
        raise ValueError(
            f"{title} has shape {data.shape}, but its last axis must run over the kernel's {kernel.shape[0]} measurements"
        )
    if image and (adapted := kernel.for_image(data)) is not kernel:
        return adapted  # of which the notes on the first no longer hold
    notes += own
    return kernel


def fit_inputs(
    files: Sequence[Path],
    job: Callable[..., Any],
    cutoffs: Cutoffs,
    options: CurveOptions | None,
    stack: StackOptions | None,
    spelling: Spelling | None,
    *,
    pool: bool = False,
) -> Report:
    """Fit files of curves one by one, or a stack as a batch whose maps go to the output folder."""
    options, stack, folder = options or CurveOptions(), stack or StackOptions(), FOLDER.get()
    image = _image_in(files, options)
    if not image and (len(files) != 1 or not _is_stack(files[0], options, stack)):
        if pool or any(vars(stack).values()):
            raise ValueError(
                "--axis, --spacing, --mask, --pool, --distributions, --jobs and --scheduler are for one image, or one .npy or Zarr stack"
            )
        return fit_files(files, options, spelling, job, cutoffs)
    if options.joint:
        raise ValueError("--joint is for files of curves, not for a stack")
    path, notes = files[0], list[str]()
    data = image.data if image else _opened(path)
    kernel, mask = (
        _kernel(path.name, data, image, options, stack, notes),
        _mask(stack.mask, data.shape[:-1], image),
    )
    store = "" if image else "maps" if suffix(path) == ".npy" else "maps.zarr"
    if folder:
        folder.claim("report.html", "summary.csv", *([store, "curves.csv"] if store else []))
    asked: dict[str, Any] = {
        "distributions": not image if stack.distributions is None else stack.distributions
    }
    asked |= {name: value for name, value in {"pool": pool, "cutoffs": cutoffs.positions}.items() if value}
    with scheduler_at(stack.scheduler):
        if stack.scheduler:
            data = require("dask.array", "dask").from_array(
                data, ("auto",) * (data.ndim - 1) + (-1,), name=False
            )
            data = data.rechunk(("auto",) * (data.ndim - 1) + (-1,), block_size_limit=2**22)
        out = folder.draft / store if folder and store else None
        batch = job(
            kernel, data, options.sigma, options.total, mask=mask, n_jobs=stack.jobs, out=out, **asked
        )
        what = image or f"a stack of shape {data.shape}, with the measurements along the last axis"
        sources = [f"Read {path.name}{f' and {len(files) - 1} more' * (len(files) > 1)} as {what}", *notes]
        maps = Maps.of(batch, cutoffs.positions, bool(image))
        if folder and image:
            save_maps(maps, image, folder.draft)
        return maps_report(maps, path.name, sources, image, folder.path / store if folder else None)
