"""Several curves in one report: their units, their tables and their cut-offs."""

import json

import numpy as np
import pandas as pd
import pytest

import entrosieve as es

TIME = np.arange(1, 301.0)


@pytest.fixture
def decays(rng, tmp_path):
    for name, header, time, t2 in (
        ("ms", "time (ms)", TIME, 20),
        ("s", "time (s)", TIME / 500, 0.06),
        ("bare", "time", TIME, 20),
    ):
        pd.DataFrame({header: time, "y": rng.normal(2 * np.exp(-time / t2), 0.004)}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    return tmp_path


def test_units_are_reconciled_and_reach_the_tables(decays, run):
    options = "--kernel", "t2", "--cutoff", 35, "--calibration", 0.5, "--out", decays / "out", "--json"
    curves = json.loads(run("invert", decays / "ms.csv", decays / "s.csv", *options)[1])["curves"]
    assert [(curve["unit"], curve["log_mean"]) for curve in curves] == [
        ("ms", pytest.approx(t2, rel=0.03)) for t2 in (20, 60)
    ]
    summary, wide = (pd.read_csv(decays / "out" / f"{name}.csv") for name in ("summary", "distributions"))
    np.testing.assert_allclose(summary[["share_1", "volume"]], [[1, 1], [0, 1]], atol=0.02)
    np.testing.assert_allclose(wide[["ms", "s"]].sum(), summary.total)
    np.testing.assert_allclose(
        np.exp(np.log(wide["T2 (ms)"]) @ wide[["ms", "s"]] / summary.total.to_numpy()),
        summary.log_mean,
        rtol=0.01,
    )
    page = (decays / "out" / "report.html").read_text("utf-8")
    assert ("share below 35" in page, "log mean T2 (ms)" in page, "cutoff_1" in summary) == (True, True, True)


def test_a_missing_unit_and_a_far_cut_off_are_refused(decays, run):
    assert "gives no unit" in run("invert", decays / "s.csv", decays / "bare.csv", "--kernel", "t2")[2]
    both = json.loads(
        run("invert", decays / "s.csv", decays / "bare.csv", "--kernel", "t2", "--unit", "ms", "--json")[1]
    )
    assert [curve["log_mean"] for curve in both["curves"]] == pytest.approx([60, 20], rel=0.03)
    status, _, message = run("invert", decays / "s.csv", "--kernel", "t2", "--cutoff", 33)
    assert (status, "outside the grid" in message, str(decays) in message) == (1, True, True)


def test_plots_stay_legible(rng):
    y = np.arange(70) % 2
    assert len(es.screen(np.tile(rng.normal(y)[:, None], 3000), y).plot().get_yticks()) <= 53
    time = np.arange(1, 2001.0)
    scales = [
        es.invert(es.kernels.t2(time), rng.normal(np.exp(-time / t2), 0.01)).plot_fit().get_xscale()
        for t2 in (10, 500)
    ]
    assert scales == ["log", "linear"]


def test_a_lone_file_is_converted_like_one_among_others(decays, run):
    found = json.loads(run("invert", decays / "s.csv", "--kernel", "t2", "--unit", "ms", "--json")[1])
    assert [(curve["unit"], curve["log_mean"]) for curve in found["curves"]] == [
        ("ms", pytest.approx(60, rel=0.03))
    ]
    assert "Times in s were converted to ms." in found["read"]


def test_columns_may_be_named_with_commas(rng, run, tmp_path):
    columns = {"delay, first": TIME, "other": TIME**0.5, "echo, real": rng.normal(np.exp(-TIME / 20), 0.002)}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    options = "--kernel", "t2", "--columns", "delay, first,echo, real", "--json"
    (curve,) = json.loads(run("invert", tmp_path / "a.csv", *options)[1])["curves"]
    assert curve["log_mean"] == pytest.approx(20, rel=0.03)


def test_a_change_of_unit_leaves_the_b_values_of_a_map(rng, run, tmp_path):
    b, time = (side.ravel() for side in np.meshgrid(np.linspace(0, 3000, 12), np.arange(1, 41) * 5.0))
    rows = np.c_[time, b, rng.normal(np.exp(-1e-3 * b - time / 50), 0.002), rng.normal(0, 0.002, b.size)]
    header = "[GITData]\nTestType=108\n[Data]\nX\tY\tReal\tImaginary"
    np.savetxt(tmp_path / "map.txt", rows, delimiter="\t", header=header, comments="")
    grids = []
    for unit in "ms", "s":
        run("invert", tmp_path / "map.txt", "--unit", unit, "--bins", 12, "--out", tmp_path / unit)
        grids.append(pd.read_csv(tmp_path / unit / "distribution.csv").iloc[:, 1:3].to_numpy())
    np.testing.assert_allclose(grids[1], grids[0] * [1, 1e-3])
