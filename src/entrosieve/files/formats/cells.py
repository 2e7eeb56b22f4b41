"""AnnData, and the folders and HDF5 files of 10x Genomics."""

import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...compute.damage import reading_store
from ...compute.extras import require
from ...compute.logs import recorded_base
from ...compute.sparse import checked_sparse
from ..records import Samples
from ..text.decoding import read_lines

IN_MEMORY = 2**26  # stored values
DAMAGE = (EOFError, IndexError, KeyError, OSError, RuntimeError, TypeError, zlib.error)


def _opened(path: Path) -> Any:
    if path.is_dir():
        return require("zarr", "dask").open_group(str(path), mode="r")
    return require("h5py", "anndata").File(path)


def anndata_file(path: Path, layer: str | None, use_raw: bool | None, lazy: bool) -> Samples:
    """Read ``.h5ad`` or Zarr. A large matrix stays on disk; with ``lazy`` it becomes a Dask array."""
    io = require("anndata.io", "anndata")
    try:
        with warnings.catch_warnings(action="ignore"):
            store = _opened(path)
            layers = sorted(store["layers"]) if "layers" in store else []
            if layer is not None and layer not in layers:
                raise ValueError(
                    f"there is no layer {layer!r}; the layers are: {', '.join(layers) or 'none'}"
                )
            raw = layer is None and use_raw is not False and "raw" in store and hasattr(store["raw"], "keys")
            if use_raw and not raw:
                raise ValueError("this AnnData has no .raw")
            key = f"layers/{layer}" if layer else "raw/X" if raw else "X"
            if key not in store:
                raise ValueError(
                    f"this AnnData has no X: name one of its layers ({', '.join(layers)}) with --layer"
                )
            stored = store[key]
            if lazy:
                X = require("anndata.experimental", "anndata").read_elem_lazy(stored)
            elif np.prod((stored if hasattr(stored, "shape") else stored["data"]).shape) <= IN_MEMORY:
                with reading_store():
                    X = checked_sparse(io.read_elem(stored), key)
            else:
                X = stored if hasattr(stored, "shape") else io.sparse_dataset(stored)
            features = io.read_elem(store["raw/var" if raw else "var"])
            annotations = io.read_elem(store["obs"])
            log_base = recorded_base(io.read_elem(store["uns/log1p"])) if "uns/log1p" in store else None
    except (*DAMAGE, AttributeError) as error:
        raise ValueError(f"this is damaged, or not a whole AnnData file ({error})") from None
    if not isinstance(annotations, pd.DataFrame):
        raise ValueError("this file is from before anndata 0.7: open it with anndata and save it again")
    return Samples(
        "AnnData",
        X,
        np.array(features.index),
        annotations,
        None,
        (f"values from {key}",),
        layer,
        raw,
        log_base,
    )


def _genes_only(matrix: object, names: np.ndarray, kinds: np.ndarray, barcodes: list[str]) -> Samples:
    from scipy import sparse

    X, genes = sparse.csr_array(checked_sparse(matrix, "the matrix")), kinds == "Gene Expression"
    if X.shape != (len(barcodes), names.size):
        raise ValueError(
            f"the matrix is {X.shape[1]:,} x {X.shape[0]:,}, but there are {names.size:,} features and {len(barcodes):,} barcodes"
        )
    annotations = pd.DataFrame(index=barcodes)
    if genes.all() or not genes.any():
        return Samples("10x Genomics", X, names, annotations)
    return Samples(
        "10x Genomics",
        X[:, genes],
        names[genes],
        annotations,
        notes=(f"{(~genes).sum():,} features that are not genes were left out",),
    )


def tenx_folder(path: Path) -> Samples:
    """Take a folder, or one sample's matrix in it: its features and barcodes have the same prefix."""
    from scipy import io

    matrices = (
        [path]
        if path.is_file()
        else [
            p for depth in ("", "*/") for p in sorted(path.glob(f"{depth}*matrix.mtx*")) if p.name[0] != "."
        ]
    )
    if len(matrices) != 1:
        choices = ", ".join(str(p.relative_to(path)) for p in matrices[:8])
        raise ValueError(
            f"a 10x folder needs exactly one matrix.mtx, and this has {len(matrices)}{f': name one of {choices}' * bool(choices)}"
        )
    folder, prefix = (
        matrices[0].parent,
        matrices[0].name.partition("matrix.mtx")[0] * ("matrix.mtx" in matrices[0].name),
    )

    def member(*stems: str) -> Path:
        found = [folder / f"{prefix}{stem}{ending}" for stem in stems for ending in ("", ".gz")]
        if not (found := [each for each in found if each.is_file()]):
            raise ValueError(f"a 10x matrix needs {prefix}{stems[0]} beside it")
        return found[0]

    features = [line.split("\t") for line in read_lines(member("features.tsv", "genes.tsv")) if line]
    barcodes = [line.split("\t")[0] for line in read_lines(member("barcodes.tsv")) if line]
    try:
        matrix = io.mmread(matrices[0], spmatrix=False).T
    except DAMAGE as error:
        raise ValueError(f"matrix.mtx is damaged ({error})") from None
    names, kinds = np.array([(row[min(1, len(row) - 1)], "".join(row[2:3])) for row in features], object).T
    return _genes_only(matrix, names, kinds, barcodes)


def tenx_h5(path: Path) -> Samples:
    """Cell Ranger 3 and later keep one "matrix"; version 2 has a group for each genome."""
    from scipy import sparse

    try:
        with require("h5py", "anndata").File(path) as file:
            parts = [
                _tenx_group(group) for group in ([file["matrix"]] if "matrix" in file else file.values())
            ]
    except (*DAMAGE, AttributeError) as error:
        raise ValueError(f"this is not a whole 10x HDF5 file ({error})") from None
    if len(parts) == 1:
        return parts[0]
    if not parts:
        raise ValueError("this is not a 10x matrix: it is empty")
    cells = pd.Index(np.concatenate([part.annotations.index for part in parts])).unique()
    places = [
        sparse.eye_array(cells.size, format="csc", dtype=part.X.dtype)[
            :, cells.get_indexer(part.annotations.index)
        ]
        for part in parts
    ]
    X = sparse.hstack([place @ part.X for place, part in zip(places, parts, strict=True)], format="csr")
    note = f"{len(parts)} genomes side by side, with zeros where one lacks a cell"
    return Samples(
        "10x Genomics",
        X,
        np.concatenate([part.features for part in parts]),
        pd.DataFrame(index=cells),
        notes=(note,),
    )


def _tenx_group(group: Any) -> Samples:
    from scipy import sparse

    names = group["features/name" if "features" in group else "gene_names"].asstr("utf-8")[:]
    kinds = group["features/feature_type"].asstr()[:] if "features" in group else np.full(names.size, "")
    matrix = sparse.csr_array(
        (group["data"][:], group["indices"][:], group["indptr"][:]), shape=tuple(group["shape"][:][::-1])
    )
    return _genes_only(matrix, names, kinds, list(group["barcodes"].asstr()[:]))
