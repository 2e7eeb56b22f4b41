"""Small files of each format, whole, cut and damaged."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import entrosieve as es

X = np.geomspace(1, 1e3, 24).round(3)
Y = (1 / (1 + X / 30)).round(5)
Z = Y - 0.5j * Y
COUNTS = np.arange(24).reshape(6, 4) % 5
GROUPS = ["b", "a"] * 3


def rows(*columns, separator="\t"):
    return "".join(
        separator.join(map(str, row)) + "\n" for row in zip(*np.broadcast_arrays(*columns), strict=True)
    )


def packed(values):
    return '"' + ",".join(map(str, values)) + '"'


def numbered(title, unit=""):
    return ",".join(f"{title}[{k}]{unit}" for k in range(1, 25))


ALV = (
    'ALV-5000/E-WIN Data\nTemperature [K] :\t298.0\nViscosity [cp] :\t0.9\nAngle [°] :\t45\n\n"Correlation"\n'
)
# Each file's text, experiment, unit and data.
CURVES = {
    "geospec.txt": (
        "[GITData]\nTestType=7\n[Data]\nX\tY\tReal\tImaginary\n" + rows(X, 0.0, Z.real, Z.imag),
        "t1",
        "ms",
        Z,
    ),
    "minispec.dps": (rows(range(24), X, Y), None, "ms", Y),
    "alv.asc": (ALV + rows(X, Y, Y, -1.0) + '\n"Count Rate"\n' + rows(X, X), "dls", "ms", Y),
    "packed.csv": (f'"1","gel","3.0",{packed(Y)},{packed(X)},"9.1"\n', "dls", "µs", Y),
    "wide.csv": (
        f"Sample Name,{numbered('Correlation Data')},{numbered('Correlation Delay Times', ' (µs)')}\ngel,{packed([*Y, *X])[1:-1]}\n",
        "dls",
        "µs",
        Y,
    ),
    "zplot.z": (
        "ZPLOT2 ASCII\n  Data Points: 24\nEnd Comments\n" + rows(X, 0.01, 0, 1, Z.real, Z.imag, 0),
        "drt",
        "Hz",
        Z,
    ),
    "eclab.mpt": (
        "EC-Lab ASCII FILE\nNb header lines : 4\n\ntime/s\tfreq/Hz\tRe(Z)/Ohm\t-Im(Z)/Ohm\t\n"
        + rows(1, X, Z.real, -Z.imag).replace(".", ","),
        "drt",
        "Hz",
        Z,
    ),
    "gamry.DTA": (
        "EXPLAIN\nTAG\tEISPOT\nOCVCURVE\tTABLE\t24\n\tPt\tT\tVf\n\t#\ts\tV\n"
        + rows("", range(24), X, Y)
        + "ZCURVE\tTABLE\n\tPt\tTime\tFreq\tZreal\tZimag\tZsig\n\t#\ts\tHz\tohm\tohm\tV\n"
        + rows("", range(24), 1, X, Z.real, Z.imag, 1)
        + "EXPERIMENTABORTED\tTOGGLE\tT\n",
        "drt",
        "Hz",
        Z,
    ),
}
SAMPLES = "\t".join(f"s{k}" for k in range(6))
GENES = rows(list("wxyz"), *COUNTS)
TABLES = {
    "v3.gct": f"#1.3\n4\t6\t0\t1\nid\t{SAMPLES}\nkind\t" + "\t".join(GROUPS) + "\n" + GENES,
    "series.txt": '!Series_title\t"t"\n!Sample_characteristics_ch1\t'
    + "\t".join(f'"kind: {group}"' for group in GROUPS)
    + f'\n!series_matrix_table_begin\n"ID_REF"\t{SAMPLES}\n{GENES}!series_matrix_table_end\n',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, text in ({name: entry[0] for name, entry in CURVES.items()} | TABLES).items():
        (folder / name).write_text(text, "cp1252")
    frame = pd.DataFrame(COUNTS, SAMPLES.split(), list("wxyz"))
    labelled = frame.assign(kind=GROUPS)
    labelled.to_excel(folder / "table.xlsx")
    labelled.to_parquet(folder / "table.parquet")
    (folder / "table.csv.gz").write_bytes(gzip.compress(labelled.to_csv().encode()))
    anndata.AnnData(sparse.csr_matrix(COUNTS), labelled[["kind"]], frame.T[[]]).write_h5ad(
        folder / "cells.h5ad"
    )
    np.save(folder / "curve.npy", np.array([X, Y]))
    np.savez(folder / "curve.npz", signal=Z, time=X)
    matrix = sparse.csr_array(COUNTS)
    with h5py.File(folder / "tenx.h5", "w") as file:
        parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": [4, 6]}
        names = {
            "barcodes": SAMPLES.split(),
            "features/name": list("wxyz"),
            "features/feature_type": ["Gene Expression"] * 4,
        }
        file.create_group("matrix").update(
            parts | {key: np.array(value, "S") for key, value in names.items()}
        )
    (folder / "tenx").mkdir()
    io.mmwrite(folder / "tenx/matrix.mtx", matrix.T)
    (folder / "tenx/genes.tsv").write_text(rows(range(4), list("wxyz")))
    (folder / "tenx/barcodes.tsv").write_text(SAMPLES.replace("\t", "\n"))
    (folder / "v2.gct").write_text(
        f"#1.2\n4\t6\nName\tDescription\t{SAMPLES}\n" + rows(list("wxyz"), "na", *COUNTS)
    )
    (folder / "v2.cls").write_text("6 2 1\n# b a\n1 0 1 0 1 0\n")
    return folder


@pytest.mark.parametrize("name", CURVES)
def test_instrument_files(name, folder):
    found = es.read(folder / name)
    assert (found.experiment, found.curves[0].unit) == CURVES[name][1:3]
    np.testing.assert_allclose([found.axis, found.data], [X, CURVES[name][3]])


def test_numpy_files_and_optics(folder):
    for name, data in ("curve.npy", Y), ("curve.npz", Z):
        np.testing.assert_allclose([es.read(folder / name).axis, es.read(folder / name).data], [X, data])
    assert es.read(folder / "alv.asc").curves[0].settings == {
        "temperature": 298,
        "viscosity": 0.9,
        "angle": 45,
    }


@pytest.mark.parametrize(
    "name",
    [*TABLES, "table.xlsx", "table.parquet", "table.csv.gz", "cells.h5ad", "v2.gct", "tenx.h5", "tenx"],
)
def test_tables(name, folder):
    found = es.read(folder / name, labels=folder / "v2.cls" if "tenx" in name else None)
    np.testing.assert_array_equal(sparse.csr_array(found.X).toarray(), COUNTS)
    assert (found.features.tolist(), list(found.labels)) == (list("wxyz"), GROUPS)


def test_photon_counts_and_maps(tmp_path):
    (tmp_path / "decay.txt").write_text(
        "Item name: Decay\nTime calibration: 2.5E-02ns/ch\n\nChan\tData\n" + rows(range(1, 25), X)
    )
    np.testing.assert_allclose(es.read(tmp_path / "decay.txt").axis, 0.025 * np.arange(1, 25))
    data = np.outer([1, 2, 3], Z)
    (tmp_path / "acqu.par").write_text(
        'experiment = "T1IRT2"\nnrEchoes = 24\nechoTime = 500\ntauSteps = 3\nminTau = 1\nmaxTau = 100\nlogspace = "yes"\n'
    )
    (tmp_path / "T1IRT2.dat").write_text(rows(*data.view(float).T, separator=","))
    (curve,) = es.read(tmp_path / "T1IRT2.dat").curves
    np.testing.assert_allclose(
        np.r_[curve.axis, curve.second_axis[-1], curve.data.ravel()], np.r_[1, 10, 100, 12, data.ravel()]
    )
    pd.DataFrame(data.real, [1, 10, 100], X).to_csv(tmp_path / "map.csv")
    long = np.repeat([1, 10, 100], 24), np.tile(X, 3), data.real.ravel()
    (tmp_path / "long.csv").write_text(rows(*long))
    for name in "map.csv", "long.csv":
        (curve,) = es.read(tmp_path / name, kernel="t1-t2").curves
        np.testing.assert_allclose(
            np.r_[curve.axis, curve.second_axis, curve.data.ravel()], np.r_[1, 10, 100, X, long[2]]
        )


def values_of(found):
    """Return every number that was read, with its place on the axis or in the table."""
    if hasattr(found, "curves"):
        return {point for curve in found.curves for point in zip(curve.axis, curve.data, strict=True)}
    return {(i, j, value) for (i, j), value in np.ndenumerate(found.X) if value == value}


@pytest.mark.parametrize(
    "name", [*CURVES, *TABLES, "table.xlsx", "table.parquet", "table.csv.gz", "curve.npy", "curve.npz"]
)
def test_a_cut_or_damaged_file_gives_a_message_or_what_is_there(name, folder, tmp_path, rng):
    whole, original = (folder / name).read_bytes(), es.read(folder / name)
    is_curve, refusals = hasattr(original, "curves"), []
    for trial in range(120):
        at, cut = rng.integers(len(whole)), trial % 2
        (tmp_path / name).write_bytes(
            whole[:at]
            + (
                b""
                if cut
                else rng.choice(list(b'\n\t,;" x-0\xff'), 2).astype("u1").tobytes() + whole[at + 2 :]
            )
        )
        try:
            found = es.read(tmp_path / name, kind="curves" if is_curve else "table")
        except ValueError as error:
            refusals.append(str(error))
            continue
        # Without its signature a file is plain text, whose columns may mean something else; the summary says so.
        if found.format == original.format:
            # Two bytes can spoil the numbers that they fall in, unless a checksum tells.
            allowed = 0 if name.endswith((".xlsx", ".gz", ".npz")) else 2
            assert len(values_of(found) - values_of(original)) <= allowed, (tmp_path / name).read_bytes()
    assert refusals
    assert all(f"{name}: " in message for message in refusals)
