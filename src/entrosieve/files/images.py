"""Which reader takes an image, or its mask."""

from collections.abc import Callable
from pathlib import Path

from ..compute.arrays import Array
from .formats import nifti, tcspc
from .records import Image
from .request import naming
from .text.decoding import suffix

# Each takes a path and a detector.
IMAGE_READERS: dict[str, Callable[[Path, int | None], Image]] = {
    ".nii": lambda path, _: nifti.volume(path),
    ".ptu": tcspc.picoquant,
    ".sdt": tcspc.becker_hickl,
}


def is_image(path: Path) -> bool:
    return suffix(path) in IMAGE_READERS


def image_mask(path: Path, image: Image | None) -> Array | None:
    """Return a mask that is in an image's format, or else None."""
    with naming(path):
        if suffix(path) == ".nii":
            return nifti.mask_of(path, image)
        return tcspc.tiff_mask(path) if suffix(path) in (".tif", ".tiff") else None
