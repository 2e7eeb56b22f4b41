"""NIfTI volumes of echoes, with their times from BIDS sidecars; masks; and maps in the same geometry."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.damage import decoding
from ...compute.extras import require
from ..records import Image
from ..request import naming

MOST_VALUES = 2**32
LONGEST_ECHO = 10.0  # seconds
SAME_PLACE = 0.1  # of a voxel


def _load(path: Path) -> tuple[Array, Any]:
    nibabel = require("nibabel", "mri")
    with decoding("NIfTI"):
        image = nibabel.load(path)
    if np.prod(image.shape, dtype=float) > MOST_VALUES:
        raise ValueError(
            f"its shape {image.shape} is past the limit of {MOST_VALUES:,} values: split it into slabs"
        )
    with decoding("NIfTI"):
        # Scaled integers would come in double precision.
        is_scaled = (image.dataobj.slope, image.dataobj.inter) != (
            1,
            0,
        ) and image.get_data_dtype().kind in "iu"
        return np.asarray(image.dataobj, np.float32 if is_scaled else None), image


def _echo_times(path: Path) -> Array | None:
    """Return a sidecar's times in ms. BIDS has them in seconds."""
    sidecar = path.with_name(path.name[: path.name.lower().rindex(".nii")] + ".json")
    if not sidecar.is_file():
        return None
    with naming(sidecar):
        with decoding("JSON"):
            fields = {name.lower(): value for name, value in json.loads(sidecar.read_bytes()).items()}
            times = np.atleast_1d(np.asarray(fields.get("echotimes", fields.get("echotime", [])), float))
        if times.ndim > 1 or not ((times > 0) & (times < LONGEST_ECHO)).all():
            raise ValueError(
                f"EchoTime must be positive and in seconds, but starts {times.ravel()[:3].tolist()}: correct it"
            )
    return (1000 * times).round(9) if times.size else None


def _save(like: Any, values: Array, stem: Path) -> Path:
    """Keep the geometry, but nothing that describes the echoes or their subject."""
    kind, header = like
    image = kind(
        np.asarray(values, np.float32 if values.dtype.kind == "f" else values.dtype), header.get_best_affine()
    )
    image.header["pixdim"][:4] = header["pixdim"][:4]
    image.set_qform(*header.get_qform(coded=True))
    image.set_sform(*header.get_sform(coded=True))
    image.header.set_xyzt_units(header.get_xyzt_units()[0])
    image.to_filename(path := Path(f"{stem}.nii.gz"))
    return path


def _image(data: Array, times: Array | None, like: Any, notes: tuple[str, ...] = ()) -> Image:
    return Image(
        "NIfTI",
        data,
        times,
        "" if times is None else "ms",
        partial(_save, (type(like), like.header)),
        affine=like.affine,
        notes=notes,
    )


def volume(path: Path) -> Image:
    """Read a volume whose last dimension runs over the echoes."""
    data, like = _load(path)
    if data.ndim < 4 or data.shape[3:].count(1) < data.ndim - 4 or data.size == np.prod(data.shape[:3]):
        raise ValueError(
            f"its shape is {data.shape}, but the echoes must be its fourth dimension; or name one file for each echo"
        )
    data, times = data.reshape(*data.shape[:3], -1), _echo_times(path)
    if times is None or times.size == data.shape[-1]:
        return _image(data, times, like)
    return _image(
        data,
        None,
        like,
        (f"its sidecar gives the times of {times.size} of the {data.shape[-1]} echoes, and is not used",),
    )


def _check_place(affine: Array, other: Array, shape: Sequence[int], what: str) -> None:
    corners = np.c_[np.diag(shape[:3]), np.ones(3)].T
    if (
        np.abs((affine - other) @ np.c_[corners, [0, 0, 0, 1]]).max()
        > SAME_PLACE * np.abs(affine[:3, :3]).max()
    ):
        raise ValueError(f"it is not in the space of {what}, since their affines differ: resample it")


def echo_files(paths: Sequence[Path]) -> Image:
    """Read one file for each echo, as BIDS keeps them: in the order of their sidecars' times, or of the numbers in their names."""
    times, axis = [_echo_times(path) for path in paths], None
    lacking = [path.name for path, time in zip(paths, times, strict=True) if time is None or time.size != 1]
    if len(lacking) == len(paths):
        order = np.array(
            sorted(range(len(paths)), key=lambda k: list(map(int, re.findall(r"\d+", paths[k].name))))
        )
    elif lacking:
        raise ValueError(
            f"no sidecar gives one EchoTime for {lacking[0]}, though others have theirs: add it, or leave the file out"
        )
    else:
        axis, order = np.unique(np.array(times), return_index=True)
    if order.size < len(paths):
        raise ValueError("some of the files have the same EchoTime: name the magnitudes of one run alone")
    for k, path in enumerate(paths[i] for i in order):
        with naming(path):
            echo, image = _load(path)
            if not k:
                data, like = (
                    np.empty((*(*echo.shape, 1)[:3], order.size), np.result_type(echo, np.float32)),
                    image,
                )
            if echo.size != data[..., 0].size or echo.shape[:2] != data.shape[:2]:
                raise ValueError(f"its shape is {echo.shape}, but one echo has {data.shape[:3]}")
            _check_place(like.affine, image.affine, data.shape, "the first echo")
        data[..., k] = echo.reshape(data.shape[:3])
    return _image(
        data, axis, like, (f"one echo a file, from {paths[order[0]].name} to {paths[order[-1]].name}",)
    )


def mask_of(path: Path, image: Image | None) -> Array:
    values, mask = _load(path)
    if image and image.affine is not None and values.squeeze().shape == image.data[..., 0].squeeze().shape:
        # Some tools save a mask with no geometry at all.
        is_placed = (mask.header["sform_code"] or mask.header["qform_code"]) and not np.array_equal(
            mask.affine, np.eye(4)
        )
        _check_place(image.affine, mask.affine if is_placed else image.affine, image.data.shape, "the image")
    return values
