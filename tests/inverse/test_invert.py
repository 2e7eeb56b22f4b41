import pickle

import numpy as np
import pytest
from scipy import optimize

import entrosieve as es
from benchmarks.decays import Tikhonov, decay, total_variation
from benchmarks.inversion import band_figures
from entrosieve.inverse.problem.nnls import least_squares

TIME = np.arange(1, 601) * 0.5


def two_pools(rng, time=TIME, noise=0.003):
    return rng.normal(0.6 * np.exp(-time / 6) + 0.4 * np.exp(-time / 70), noise)


@pytest.mark.parametrize("shape", [(5, 40), (30, 30), (60, 8)])
def test_nnls_matches_scipy(shape, rng):
    for _ in range(20):
        matrix, target = rng.normal(size=shape) + 0.5, rng.normal(size=shape[0])
        reference = optimize.lsq_linear(matrix, target, (0, np.inf), "bvls", tol=1e-14)
        assert least_squares(matrix, target) == pytest.approx(2 * reference.cost, abs=1e-9)


def test_more_accurate_than_tikhonov_with_bands_that_hold():
    problems = [decay(seed) for seed in range(2000, 2120)]
    fits = [es.invert(p.matrix, p.data) for p in problems]
    ours = np.mean([total_variation(f.distribution, p.truth) for f, p in zip(fits, problems, strict=True)])
    assert ours < 0.85 * np.mean([total_variation(Tikhonov(p.matrix).gcv(p.data), p.truth) for p in problems])
    assert (
        0.9
        < np.mean([band_figures(*f.interval(), p.truth)[0] for f, p in zip(fits, problems, strict=True)])
        < 0.99
    )
    assert np.mean([low <= 1 <= high for _, low, high in (f.expect(np.ones(100), 0.95) for f in fits)]) > 0.9
    assert all(
        ((f.interval()[0] <= f.distribution) & (f.distribution <= f.interval()[1])).all() for f in fits
    )
    assert np.mean([bool(f.warnings) for f in fits]) < 0.05
    assert np.median([f.sigma / p.sigma for f, p in zip(fits, problems, strict=True)]) == pytest.approx(
        1, abs=0.02
    )


@pytest.mark.parametrize(("on_data", "on_kernel"), [(1e-9, 1), (1e9, 1), (1, 1e-20), (1e200, 1e180)])
def test_units_do_not_matter(on_data, on_kernel):
    for p in map(decay, range(40)):
        scaled = es.invert(p.matrix * on_kernel, p.data * on_data).distribution * on_kernel / on_data
        assert total_variation(scaled, es.invert(p.matrix, p.data).distribution) < 1e-4


def test_peaks_and_shares(rng):
    fit = es.invert(es.kernels.t2(TIME), two_pools(rng))
    peaks = fit.peaks()
    np.testing.assert_allclose(peaks.position, [6, 70], rtol=0.05)
    np.testing.assert_allclose(peaks.area, [0.6, 0.4], rtol=0.03)
    assert (peaks.probability > 0.95).all()
    share = fit.share(None, 20)
    assert share.low < 0.6 < share.high < 0.63
    assert fit.statistics()["log_mean"].value == pytest.approx(6**0.6 * 70**0.4, rel=0.03)
    np.testing.assert_array_equal(fit.selection.selected, es.select(fit.kernel, fit.data).selected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).interval(), fit.interval())


def test_pure_noise_has_no_peaks(rng):
    fits = [es.invert(es.kernels.t2(TIME[:100]), rng.normal(size=100)) for _ in range(200)]
    assert np.mean([len(fit.peaks()) > 0 for fit in fits]) <= 0.05
    assert "No signal" in repr(fits[0])
    assert es.invert(es.kernels.t2(TIME), np.zeros(600)).total == 0


@pytest.mark.parametrize("offset", [-0.02, 0, 0.05])
def test_a_baseline_is_kept_only_where_needed(offset, rng):
    fit = es.invert(es.kernels.t2(TIME * 2), two_pools(rng, TIME * 2) + offset)
    assert fit.baseline == pytest.approx(offset, abs=0.002 if offset else 0)
    np.testing.assert_allclose(fit.predict(), fit.kernel @ fit.distribution + fit.baseline)


def test_a_given_total_is_kept(rng):
    fit = es.invert(es.kernels.t2(TIME), 3 * two_pools(rng), total=3)
    assert fit.total == pytest.approx(3, rel=1e-12)
    assert fit.residuals.std() < 0.01


@pytest.mark.parametrize("time", [TIME, np.r_[0, TIME], np.repeat(TIME[::5], 3), np.geomspace(0.3, 500, 40)])
@pytest.mark.parametrize("noise", [0, 0.001])
def test_awkward_axes_and_noise_free_data(time, noise, rng):
    data, shuffle = two_pools(rng, time, noise), rng.permutation(time.size)
    fit = es.invert(es.kernels.t2(time), data)
    assert fit.share(20).value == pytest.approx(0.4, abs=0.015)
    assert np.abs(fit.residuals).max() < 0.005
    if noise:
        shuffled = es.invert(es.kernels.t2(time[shuffle]), data[shuffle])
        assert total_variation(shuffled.distribution, fit.distribution) < 1e-3


def test_a_window_drops_spoilt_echoes(rng):
    data = two_pools(rng) + np.r_[0.5, -0.3, np.zeros(598)]
    assert "outlier" in repr(es.invert(es.kernels.t2(TIME), data))
    fit = es.invert(es.kernels.t2(TIME, window=(1.2, None)), data)
    assert (fit.total, fit.warnings) == (pytest.approx(1, abs=0.02), ())


def test_a_wrong_model_shows(rng):
    assert "not noise" in repr(es.invert(es.kernels.t2(TIME), two_pools(rng) + 0.004 * np.sin(TIME / 5)))
    assert "edge" in repr(es.invert(es.kernels.t2(TIME, grid=np.geomspace(7, 500, 50)), two_pools(rng)))
    assert "times the noise" in repr(es.invert(es.kernels.t2(TIME), two_pools(rng), sigma=0.001))


@pytest.mark.parametrize("bins", [1, 2, 3, 10, 150])
def test_a_full_rank_kernel_recovers_a_rough_distribution(bins, rng):
    kernel, truth = rng.normal(size=(2 * bins + 10, bins)), rng.exponential(size=bins)
    fit = es.invert(kernel, rng.normal(kernel @ truth, 0.01))
    assert total_variation(fit.distribution, truth) < 0.02 * truth.sum()
    assert "total" in repr(fit)
