"""NumPy's own files."""

import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ...compute.arrays import Array, numbers
from ...kernels.registry import is_map
from ..curves.block import Block
from ..curves.measurement import curves_of
from ..curves.roles import role_of
from ..records import Curve, Measurement
from ..request import Request
from ..text.decoding import suffix


def load_arrays(path: Path) -> dict[str, Array]:
    """Return the arrays of a file by name; that of a ``.npy`` is "". Nothing is unpickled."""
    with path.open("rb") as stream:
        try:
            if suffix(path) == ".npy":
                return {"": np.load(path, mmap_mode="r", allow_pickle=False)}
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                return dict(archive)
        except (
            EOFError,
            OSError,
            RuntimeError,
            SyntaxError,
            TypeError,
            ValueError,
            tokenize.TokenError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(f"this is not a whole NumPy file of numbers ({error})") from None


def numpy_curves(request: Request) -> Measurement | None:
    """A ``.npy`` is read like a text table, either way round. A ``.npz`` holds the axis and the data by name."""
    if suffix(request.path) not in (".npy", ".npz"):
        return None
    arrays = {
        name: numbers(array, name or "the array", allow_complex=True)
        for name, array in load_arrays(request.path).items()
        if array.ndim
    }
    if not arrays or not all(array.size and array.ndim <= 2 for array in arrays.values()):
        raise ValueError("the file holds no curves, or a stack of them, which needs --axis")
    names = sorted(arrays, key=lambda name: (role_of(name) != "axis", arrays[name].ndim))
    if is_map(request.experiment):
        data, *axes = sorted(arrays.values(), key=lambda array: -array.ndim)
        axes = axes if tuple(axis.size for axis in axes) == data.shape else axes[::-1]
        if tuple(axis.size for axis in axes) != data.shape:
            raise ValueError(
                "a map needs a .npz of three arrays: the data, and an axis for each of its sides"
            )
        return Measurement("NumPy", (Curve(request.name, axes[0], data, second_axis=axes[1]),))
    length = max(arrays[names[0]].shape)
    columns: dict[str, Array] = {}
    for name in names:
        if length not in arrays[name].shape:
            raise ValueError(
                f"the array {name!r} has shape {arrays[name].shape}, but the axis has {length} values"
            )
        rows = np.atleast_2d(arrays[name] if arrays[name].shape[-1] == length else arrays[name].T)
        for k, row in enumerate(rows, 1):
            title = f"{name} {k}".strip() if len(rows) > 1 else name
            columns |= (
                {f"{title} real": row.real, f"{title} imaginary": row.imag}
                if row.imag.any()
                else {title: row.real}
            )
    block = Block.bare(np.column_stack(list(columns.values())))
    block.names[:] = ["" if title.isdigit() else title.strip() for title in columns]
    found = curves_of(block, request.name, request.experiment, request.columns)
    return Measurement("NumPy", found.curves, notes=found.notes)
