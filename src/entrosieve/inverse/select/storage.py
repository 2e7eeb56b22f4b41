"""The file format of a selection."""

import json
import os
import zipfile
import zlib
from dataclasses import fields
from typing import Any

import numpy as np

from ...compute.atomic import replacing
from ...kernels.base import Scale
from .result import Selection

# Version 2 adds the array "whitened", and version 3 the names of the bins. The lowest that will do is written.
FORMAT, VERSIONS = "entrosieve selection", (1, 2, 3)


def save(selection: Selection, path: str | os.PathLike[str], curve: bool) -> None:
    values = {field.name: getattr(selection, field.name) for field in fields(selection)}
    if not curve:
        values |= {"data": np.empty(0), "fitted": np.empty(0), "used": np.empty(0, bool), "axes": ()}
        values["sigma"] = np.nan if np.ndim(selection.sigma) else selection.sigma
    if not (curve and selection.whitened.size):
        del values["whitened"]
    header: dict[str, Any] = {
        "format": FORMAT,
        "version": 3 if selection.grids[0].labels else VERSIONS["whitened" in values],
    }
    arrays: dict[str, Any] = {}
    for name, value in values.items():
        if name in ("axes", "grids"):
            header[name] = [scale[1 : None if scale.labels else 4] for scale in value]
            arrays |= {f"{name}{i}": scale.values for i, scale in enumerate(value)}
        else:
            (arrays if isinstance(value, np.ndarray) else header)[name] = value
    with replacing(path) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        stream.flush()
        os.fsync(stream.fileno())


def load(path: str | os.PathLike[str]) -> Selection:
    """Read a selection that ``Selection.save`` wrote. Nothing in the file is executed."""
    damaged = ValueError(
        f"{path} is not a saved selection, or is damaged: write it again with Selection.save"
    )
    with open(path, "rb") as stream:
        try:
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                values: dict[str, Any] = dict(archive)
            values |= json.loads(values.pop("header").tobytes())
            kind, version = values.pop("format"), values.pop("version")
            if kind == FORMAT and version in VERSIONS:
                for name in "axes", "grids":
                    values[name] = tuple(
                        Scale(values.pop(f"{name}{i}"), *rest[:3], *map(tuple, rest[3:]))
                        for i, rest in enumerate(values[name])
                    )
                return Selection(**values)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            OSError,
            RuntimeError,
            TypeError,
            ValueError,
        ):
            raise damaged from None
    if kind != FORMAT:
        raise damaged
    raise ValueError(
        f"{path} has format version {version}, and this entrosieve reads up to {VERSIONS[-1]}: upgrade it"
    )
