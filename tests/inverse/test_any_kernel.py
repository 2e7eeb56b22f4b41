"""``invert`` away from a few bumps behind a decay."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, signal

import entrosieve as es
from benchmarks.batches import KERNEL, two_pools
from benchmarks.decays import Tikhonov, total_variation
from benchmarks.inversion import band_figures
from benchmarks.problems import peers, problem
from entrosieve.inverse.invert.entropic import Entropic
from entrosieve.inverse.invert.lines import Lines

BINS = np.arange(120)
BLUR = np.exp(-0.5 * ((np.arange(0, 120, 0.5)[:, None] - BINS) / 3) ** 2)


def holds(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.parametrize(
    ("family", "ratio"),
    [
        ("lines, Gaussian blur", 0.8),
        ("lines between bins, Lorentzian blur", 1.2),
        ("many peaks, Gaussian blur, 60 x 150", 0.9),
        ("flat, Lorentzian blur", 0.5),
        ("lines on a hump, Lorentzian blur", 0.8),
        ("sparse, random, 80 x 200", 0.2),
        ("dense, random", 1.2),
    ],
)
def test_near_the_best_peer_with_bands_that_hold(family, ratio):
    problems = [problem(family, seed) for seed in range(500, 510)]
    fits = [es.invert(p.matrix, p.data, p.sigma) for p in problems]
    pairs = list(zip(fits, problems, strict=True))
    errors = np.mean(
        [total_variation(np.array([fit.distribution, *peers(p)]), p.truth) for fit, p in pairs], axis=0
    )
    assert errors[0] < ratio * errors[1:].min()
    assert np.mean([band_figures(*fit.interval(), p.truth)[0] for fit, p in pairs]) > 0.8
    assert not any(fit.baseline for fit in fits)


def test_the_entropy_of_one_half_is_tikhonovs_ridge(rng):
    matrix, truth = rng.random((40, 25)), rng.exponential(size=25) * (rng.random(25) < 0.7)
    data = rng.normal(matrix @ truth, 0.02)
    fit = es.invert(matrix, data, 0.02, baseline=False, families=[Entropic(0.5)])
    (members,) = fit.workings.first.average.members
    mass = members.masses[0, members.evidence[0].argmax()] * fit.workings.problem.mass_unit[0]
    ridge = np.sqrt((matrix @ mass) @ (data - matrix @ mass) / (mass @ mass))
    expected = optimize.nnls(np.r_[matrix, ridge * np.eye(25)], np.r_[data, np.zeros(25)])[0]
    np.testing.assert_allclose(mass, expected, atol=2e-3)


def test_the_sparse_family_finds_the_best_subset(rng):
    for _ in range(10):
        matrix, truth = rng.random((9, 14)), rng.permutation(14) < 3
        data = rng.normal(matrix @ truth, 0.002)
        sets = list(map(list, itertools.combinations(range(14), 3)))
        best = min(sets, key=lambda chosen: optimize.nnls(matrix[:, chosen], data)[1])
        kernel = es.kernels.matrix(matrix, grid=list("abcdefghijklmn"))
        found = es.invert(kernel, data, 0.002, baseline=False, families=[Lines()]).distribution
        np.testing.assert_allclose(found[best], optimize.nnls(matrix[:, best], data)[0], atol=0.01)


def test_a_dozen_peaks(rng):
    places = np.linspace(8, 112, 12)
    truth = np.exp(-0.5 * ((BINS[:, None] - places) / 1.5) ** 2).sum(axis=1)
    np.testing.assert_allclose(
        es.invert(BLUR, rng.normal(BLUR @ truth, 0.01)).peaks().position, places, atol=0.3
    )


def test_intervals_span_a_slow_component_and_a_baseline(rng):
    time = 1.2 * np.arange(1, 201)
    for slow, total in (10 * np.exp(-time / 2000), 20), (1.0, 10):
        fits = (
            es.invert(es.kernels.t2(time), rng.normal(10 * np.exp(-time / 30) + slow, 0.3)) for _ in range(20)
        )
        assert np.mean([holds(fit.statistics()["total"], total) for fit in fits]) >= 0.8


def test_a_fluid_is_a_signal(rng):
    time = 10.0 * np.arange(1, 33)
    batch = es.invert(es.kernels.t2(time), rng.normal(np.exp(-time / 3000), 0.02, (100, 32)))
    np.testing.assert_allclose(batch.total, 1, atol=0.12)


@pytest.mark.parametrize("sigma", [None, 0.005])
def test_correlated_noise_widens_the_intervals(sigma, rng):
    time = np.arange(1, 601) * 0.5
    kernel = es.kernels.t2(time)
    truth = np.exp(-0.5 * (np.log(kernel.grid / 20) / 0.3) ** 2)
    noises = 0.005 * signal.lfilter([0.6], [1, -0.8], rng.normal(size=(100, 700)))[:, 100:]
    fits = (es.invert(kernel, kernel @ truth / truth.sum() + noise, sigma) for noise in noises)
    assert np.mean([holds(fit.statistics()["log_mean"], 20) for fit in fits]) >= 0.9


@pytest.mark.parametrize("noise", [1e-2, 1e-3, 1e-4])
def test_lines_between_the_bins(noise, rng):
    time, found = np.arange(1, 1001) * 0.5, []
    for slow in rng.uniform(60, 140, 12):
        fit = es.invert(es.kernels.t2(time), rng.normal(3 * np.exp(-time / 8) + np.exp(-time / slow), noise))
        peak, nearest = fit.peaks().iloc[-1], np.abs(np.log(fit.grid / slow)).argmin()
        found.append(
            [
                peak.position_low <= slow <= peak.position_high,
                fit.interval()[1][nearest] > 0.995,
                len(fit.peaks()) == 2,
                not fit.warnings,
                not fit.baseline,
            ]
        )
    assert np.mean(found, axis=0).min() > 0.8


def test_a_flat_top_is_not_three_sure_peaks_and_all_mass_is_named(rng):
    kernel = es.kernels.t2(np.geomspace(0.1, 3000, 200))
    truth = 1.0 * ((kernel.grid > 2) & (kernel.grid < 300))
    fits = [es.invert(kernel, rng.normal(kernel @ truth, 0.002 * truth.sum())) for _ in range(20)]
    assert sum((fit.peaks().probability > 0.9).sum() > 1 for fit in fits) <= 3
    assert all(fit.peaks().share.sum() > 0.99 or "in no sure peak" in str(fit) for fit in fits)


def test_a_map_of_two_lines(rng, run, tmp_path):
    recovery, echoes = np.geomspace(1, 5000, 20), 0.2 * np.arange(1, 2001)
    pools = (40, 20, 5), (60, 300, 100)
    data = rng.normal(
        sum(a * np.outer(1 - 1.9 * np.exp(-recovery / t1), np.exp(-echoes / t2)) for a, t1, t2 in pools), 0.2
    )
    fit = es.invert(es.kernels.t1_t2(recovery, echoes), data)
    peaks = fit.peaks()
    assert (fit.warnings, fit.sigma) == ((), pytest.approx(0.2, rel=0.02))
    assert ((peaks.position_low < [20, 300]) & (peaks.position_high > [20, 300])).all()
    shares = (
        fit.share(None, 10, axis="T2"),
        fit.share(None, 10, axis="T1"),
        fit.region_share((100, None), (30, 300)),
    )
    assert [share.value for share in shares] == pytest.approx([0.4, 0, 0.6], abs=0.01)
    np.testing.assert_allclose(fit.marginal("T2").value, fit.distribution.sum(axis=0))
    with pytest.raises(ValueError, match="'T1' or 'T2'"):
        fit.share(None, 10)
    pd.DataFrame(data, recovery, echoes).to_csv(tmp_path / "map.csv")
    assert (
        "share of T2 below 10: 0.40"
        in run("invert", tmp_path / "map.csv", "--kernel", "t1-t2", "--cutoff", 10)[1]
    )


def test_a_broad_map_is_not_taken_for_lines(rng):
    kernel = es.kernels.t1_t2(np.geomspace(1, 5000, 20), 0.5 * np.arange(1, 601))
    t1, t2 = np.meshgrid(*(np.log(grid.values) for grid in kernel.grids), indexing="ij")
    truth = np.exp(-((t1 - 4.5) ** 2 + (t2 - 3) ** 2) / 0.5)
    fit = es.invert(kernel, rng.normal(kernel @ truth, 0.01 * truth.sum()))
    assert total_variation(fit.distribution.ravel(), truth.ravel()) < 0.15 * truth.sum()


def test_a_matrix_has_its_own_axis_and_grid(rng, run, tmp_path):
    grid, axis = 400 + 2.0 * BINS, 400 + np.arange(240.0)
    data = rng.normal(BLUR @ np.exp(-0.5 * ((grid - 500) / 8) ** 2), 0.01)
    for kernel in (
        es.kernels.matrix(BLUR, axis, grid, name="wavelength", unit="nm"),
        pd.DataFrame(BLUR, axis, grid),
    ):
        fit = es.invert(kernel, data)
        assert fit.peaks().position.tolist() == pytest.approx([500], abs=0.2)
        assert fit.share(None, 500).value == pytest.approx(0.5, abs=0.01)
    assert es.kernels.matrix(BLUR, grid=np.geomspace(1, 99, 120)).grids[0].logarithmic
    np.savetxt(tmp_path / "curve.txt", np.c_[axis, data])
    for rows, options in (np.r_[grid[None], BLUR], ()), (BLUR, ("--grid", 400, 638)):
        np.savetxt(tmp_path / "blur.txt", rows)
        output = run("invert", tmp_path / "curve.txt", "--kernel", tmp_path / "blur.txt", *options, "--json")[
            1
        ]
        assert json.loads(output)["curves"][0]["peaks"][0]["position"] == pytest.approx(500, abs=0.2)


def test_named_columns_have_no_order(rng, tmp_path, run):
    library = pd.DataFrame(
        rng.random((50, 8)),
        columns=["quartz", "calcite", "illite", "albite", "pyrite", "talc", "halite", "mica"],
    )
    data = rng.normal(library.to_numpy() @ [0, 3, 1, 0, 0, 0, 2, 0], 0.01)
    fit, turned = es.invert(library, data), es.invert(library.iloc[:, [3, 1, 7, 0, 2, 6, 5, 4]], data)
    assert dict(zip(fit.peaks().name, fit.peaks().area.round(1), strict=True)) == {
        "calcite": 3,
        "illite": 1,
        "halite": 2,
    }
    np.testing.assert_allclose(
        turned.to_frame().set_index("component").mass[library.columns], fit.distribution, atol=1e-6
    )
    assert (fit.warnings, fit.plot().get_xticklabels()[1].get_text()) == ((), "calcite")
    assert 0.002 < fit.interval()[1][0] < 0.03  # of quartz
    fit.selection.save(tmp_path / "mix.npz")
    assert es.load(tmp_path / "mix.npz").to_frame().component.tolist() == library.columns.tolist()
    library.to_csv(tmp_path / "library.csv", index=False)
    np.savetxt(tmp_path / "mix.txt", data)
    assert "peak at calcite" in run("invert", tmp_path / "mix.txt", "--kernel", tmp_path / "library.csv")[1]


def test_select_keeps_up_on_two_pools():
    data, truth = two_pools(300, 11)
    ridge = Tikhonov(KERNEL.matrix)
    theirs = total_variation(np.array([ridge.chi_square(curve) for curve in data]), truth).mean()
    assert total_variation(es.select(KERNEL, data).distribution, truth).mean() < 1.12 * theirs


def test_select_takes_strides_on_a_rich_kernel(rng):
    x = np.arange(250)
    matrix, truth = (
        np.exp(-0.5 * (x[:, None] - x) ** 2),
        np.exp(-(((x - 80) / 15) ** 2)) + np.exp(-(((x - 170) / 6) ** 2)),
    )
    found = es.select(matrix, rng.normal(matrix @ truth, 0.005), 0.005)
    assert total_variation(found.distribution, truth) < 0.03 * truth.sum()
    assert np.unique(found.selected).size == found.selected.size < 100
    rebuilt = np.maximum(found.z + matrix[found.selected].T @ found.multipliers, 0)
    np.testing.assert_allclose(found.total * rebuilt, found.distribution, atol=1e-6)
