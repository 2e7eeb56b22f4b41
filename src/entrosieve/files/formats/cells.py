"""AnnData, and the folders and HDF5 files of 10x Genomics."""

import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from ...compute.extras import require
from ...screening.table import as_table
from ..records import Samples
from ..text import read_lines

DAMAGE = (EOFError, IndexError, KeyError, OSError, RuntimeError, TypeError, zlib.error)


def h5ad(path: Path, layer: str | None, use_raw: bool | None) -> Samples:
    anndata = require("anndata", "anndata")
    try:
        with warnings.catch_warnings(action="ignore"):
            data = anndata.read_h5ad(path)
    except DAMAGE as error:
        raise ValueError(f"this is not a whole AnnData file ({error})") from None
    table = as_table(data, (), layer, use_raw)
    source = f"layer {layer!r}" if layer else ".raw" if data.raw is not None and use_raw is not False else "X"
    return Samples("AnnData", table.matrix, table.features, data.obs, notes=(f"values from {source}",))


def _genes_only(matrix: object, names: np.ndarray, kinds: np.ndarray, barcodes: list[str]) -> Samples:
    from scipy import sparse

    X, genes = sparse.csr_array(matrix), kinds == "Gene Expression"
    if X.shape != (len(barcodes), names.size):
        raise ValueError(
            f"the matrix is {X.shape[1]:,} x {X.shape[0]:,}, but there are {names.size:,} features and {len(barcodes):,} barcodes"
        )
    X.check_format()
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


def tenx_folder(folder: Path) -> Samples:
    from scipy import io

    def member(*stems: str) -> Path:
        found = sorted(
            path for stem in stems for path in folder.glob(f"*{stem}*") if not path.name.startswith(".")
        )
        if len(found) != 1:
            raise ValueError(f"a 10x folder needs exactly one {stems[0]}, and this has {len(found)}")
        return found[0]

    features = [line.split("\t") for line in read_lines(member("features.tsv", "genes.tsv")) if line]
    barcodes = [line.split("\t")[0] for line in read_lines(member("barcodes.tsv")) if line]
    try:
        matrix = io.mmread(member("matrix.mtx")).T
    except DAMAGE as error:
        raise ValueError(f"matrix.mtx is damaged ({error})") from None
    names, kinds = np.array([(row[min(1, len(row) - 1)], "".join(row[2:3])) for row in features], object).T
    return _genes_only(matrix, names, kinds, barcodes)


def tenx_h5(path: Path) -> Samples:
    """Cell Ranger 3 and later keep one "matrix"; version 2 has a group for each genome."""
    from scipy import sparse

    try:
        with require("h5py", "anndata").File(path) as file:
            if "matrix" not in file and len(file) != 1:
                raise ValueError("this is not a 10x matrix of one genome")
            group = file.get("matrix") or next(iter(file.values()))
            names = group["features/name" if "features" in group else "gene_names"].asstr("utf-8")[:]
            kinds = (
                group["features/feature_type"].asstr()[:] if "features" in group else np.full(names.size, "")
            )
            matrix = sparse.csr_array(
                (group["data"][:], group["indices"][:], group["indptr"][:]),
                shape=tuple(group["shape"][:][::-1]),
            )
            return _genes_only(matrix, names, kinds, list(group["barcodes"].asstr()[:]))
    except (*DAMAGE, AttributeError) as error:
        raise ValueError(f"this is not a whole 10x HDF5 file ({error})") from None
