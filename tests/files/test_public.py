"""Real instrument files, against their numbers as a plain parser or the file's own header gives them."""

import json

import numpy as np
import pytest

import entrosieve as es


def plain(path, first, last=None, **options):
    return np.loadtxt(path.read_text("latin-1").split("\n")[first:last], **options).T


def test_timeharp(shared, run):
    found = es.read(path := shared / "lifetime/specturm_TRPL.dat")
    np.testing.assert_allclose([found.axis, found.data], [0.1 * np.arange(32768), plain(path, 10)])
    (fit,) = json.loads(run("invert", path, "--json")[1])["curves"]
    assert (fit["baseline"], fit["mean_lifetime"]) == (
        pytest.approx(769, abs=3),
        pytest.approx(0.25, abs=0.12),
    )


@pytest.mark.parametrize(
    ("name", "lines", "options", "sign"),
    [
        ("exampleDataVersaStudio.par", (116, 177), {"delimiter": ",", "usecols": (9, 14, 15)}, 1),
        ("peis.issue_225.ewe_ece.mpt", (71,), {"usecols": (0, 1, 2)}, -1),
        ("PEIS_LPSCl_IonBlocking_-25C.txt", (65,), {"usecols": (0, 1, 2)}, -1),
    ],
)
def test_impedance_exports(name, lines, options, sign, shared):
    found = es.read(path := shared / "impedance" / name)
    frequency, real, imaginary = plain(path, *lines, **options)
    np.testing.assert_allclose([found.axis, found.data], [frequency, real + 1j * sign * imaginary])
    assert (found.experiment, found.curves[0].unit) == ("drt", "Hz")


def test_four_sweeps_in_one_table(shared):
    path = shared / "impedance/case-multiple-spectra.csv"
    frequency, real, imaginary = plain(path, 1, delimiter=",").reshape(3, 4, 29)
    for found in es.read(path), es.read(path, kernel="drt"):
        np.testing.assert_allclose([curve.axis for curve in found.curves], frequency)
        np.testing.assert_allclose([curve.data for curve in found.curves], real + 1j * imaginary)


def test_spinsolves_binary_echoes(shared, tmp_path):
    folder = shared / "nmr/spinsolve_T2Bulk"
    found, stored = es.read(folder), np.fromfile(folder / "data.1d", "<f4", offset=32)
    np.testing.assert_allclose(
        [found.axis, found.data], [3.5 * np.arange(1, 2001), stored[2000:].view("<c8")], 1e-6
    )
    (tmp_path / "acqu.par").write_bytes((folder / "acqu.par").read_bytes())
    for size in 20, 12_032, 12_035:
        (tmp_path / "data.1d").write_bytes((folder / "data.1d").read_bytes()[:size])
        with pytest.raises(ValueError, match=r"cut short|not a whole"):
            es.read(tmp_path / "data.1d")


def test_spoilt_echoes_keep_their_two_parts(shared):
    found = es.read(path := shared / "nmr/sample_01_T2_0bar.dat", kernel="t2")
    time, real, imaginary, _ = plain(path, 0)
    np.testing.assert_allclose([found.axis, found.data], [time, real + 1j * imaginary])


@pytest.mark.parametrize("run", [2, 3])
def test_alv_repeats(run, shared):
    found = es.read(path := shared / f"dls/080622_3_0033_000{run}.ASC")
    lag, first, second, *_ = plain(path, 30, 30 + found.data.size)
    np.testing.assert_allclose([found.axis, found.data], [lag, (first + second) / 2])


def test_geospecs_calibration_gives_its_own_volume(shared, run):
    (fit,) = json.loads(run("invert", shared / "nmr/CPMG_bunter.txt", "--json")[1])["curves"]
    assert fit["volume_low"] < 22.078 < fit["volume_high"] < 22.3
