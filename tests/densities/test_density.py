import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import entrosieve as es
from benchmarks.densities import MARRON_WAND, UNMATCHED, draw

SHAPES = {
    "claw": MARRON_WAND["claw"],
    "steps": UNMATCHED["steps"],
    "cauchy": [(1, stats.cauchy())],
    "lognormal": [(1, stats.lognorm(2))],
    "left skew": [(1, stats.gumbel_l(1e6, 3))],
    "tiny": [(1, stats.gamma(0.7, scale=1e-200))],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [8, 300, 200_000])
def test_pdf_cdf_and_ppf_agree(shape, size, rng):
    x = draw(SHAPES[shape], size, rng)
    found = pickle.loads(pickle.dumps(es.density(x)))
    levels = np.linspace(0.001, 0.999, 4001)
    quantiles = found.ppf(levels)
    np.testing.assert_allclose(found.cdf(quantiles), levels, atol=1e-8)
    assert integrate.trapezoid(found.pdf(quantiles), quantiles) == pytest.approx(0.998, abs=0.01)
    assert found.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert stats.kstest(x, found.cdf).statistic < 1.5 / np.sqrt(size) + 0.004
    assert np.isfinite([found.entropy(), *found.logpdf(x[:100])]).all()


def test_entropy_and_draws(rng):
    found = es.density(rng.gamma(3, size=20_000))
    assert found.entropy() == pytest.approx(stats.gamma(3).entropy(), abs=0.02)
    assert stats.kstest(found.rvs(3000), stats.gamma(3).cdf).statistic < 0.03


@pytest.mark.parametrize(
    ("truth", "bounds"),
    [(stats.expon(), (0, None)), (stats.beta(1, 3), (0, 1)), (stats.truncnorm(-9, 0.5), (None, 0.5))],
)
def test_no_mass_leaks_past_a_bound(truth, bounds, rng):
    x = truth.rvs(2000, random_state=rng)
    for sample in x, x.round(1):
        found = es.density(sample, bounds=bounds)
        low, high = found.support()
        assert (found.cdf(low), found.cdf(high), *found.pdf([low - 1e-9, high + 1e-9])) == (0, 1, 0, 0)
        inner = truth.ppf([0.2, 0.5, 0.8])
        np.testing.assert_allclose(found.pdf(inner), truth.pdf(inner), rtol=0.15)


def test_weights(rng):
    x = rng.normal(size=20_000)
    grid = np.linspace(-1, 2, 7)
    np.testing.assert_allclose(
        es.density(x, weights=np.exp(x / 2)).pdf(grid), stats.norm(0.5).pdf(grid), atol=0.015
    )
    np.testing.assert_allclose(
        es.density(x[:200], weights=np.full(200, 7)).pdf(grid), es.density(x[:200]).pdf(grid)
    )


@pytest.mark.parametrize("zeros", [0, 0.4])
def test_counts_get_a_mass_function(zeros, rng):
    found = es.density(rng.poisson(6, 3000) * (rng.random(3000) >= zeros))
    k = np.arange(60)
    np.testing.assert_allclose(
        found.pmf(k), (1 - zeros) * stats.poisson(6).pmf(k) + zeros * (k == 0), atol=0.015
    )
    assert (found.pdf(k).sum(), found.pmf(2.5), found.cdf(-1)) == pytest.approx((1, 0, 0))
    assert found.ppf(found.cdf(k[:12])).tolist() == k[:12].tolist()


@pytest.mark.parametrize("size", [300, 300_000])
@pytest.mark.parametrize("step", [0.1, 0.5])
def test_rounding_makes_no_spikes(size, step, rng):
    found, grid = es.density(np.round(rng.normal(size=size) / step) * step), np.linspace(-2, 2, 400)
    np.testing.assert_allclose(found.pdf(grid), stats.norm.pdf(grid), atol=0.05)
    assert found.modes().size == 1


@pytest.mark.parametrize("wild", [30, 1e6, -1e300])
def test_one_wild_value_changes_little(wild, rng):
    x, grid = draw(MARRON_WAND["separated"], 400, rng), np.linspace(-3, 3, 50)
    np.testing.assert_allclose(es.density(np.r_[x, wild]).pdf(grid), es.density(x).pdf(grid), atol=0.01)


def test_public_samples(shared):
    def modes(name, column):
        return es.density(pd.read_csv(shared / "samples" / name)[column]).modes().size

    assert modes("geyser.csv", "duration") == modes("geyser.csv", "waiting") == 2
    assert 3 <= modes("hidalgo_stamps.csv", "thickness_mm") <= 9


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2], {}, "too few"),
        ([3] * 9, {}, "constant"),
        ([1, 2, 3, 4, np.inf], {}, "infinity"),
        (np.arange(9), {"bounds": (1, None)}, "outside the bounds"),
        (np.arange(9), {"weights": -np.ones(9)}, "negative"),
        (np.ones((9, 2)), {}, "one sample"),
    ],
)
def test_bad_input_names_its_cause(x, options, message):
    with pytest.raises(ValueError, match=message):
        es.density(x, **options)


def test_exact_values_keep_their_mass(rng):
    far = es.density(np.r_[np.zeros(300), rng.normal(50, 2, 700)])
    assert (far.cdf(0.01), *far.modes()) == pytest.approx((0.3, 0, 50), abs=0.3, rel=0.01)
    assert far.cdf(10) == pytest.approx(0.3, abs=0.005)
    inflated = es.density(np.r_[np.zeros(700), rng.lognormal(size=300)], bounds=np.array([0, np.inf]))
    assert (inflated.cdf(0.001), inflated.ppf(0.5), inflated.cdf(1)) == pytest.approx(
        (0.7, 0, 0.85), abs=0.02
    )
    censored = es.density(rng.normal(size=2000).clip(-1, 1), bounds=(-1, 1))
    np.testing.assert_allclose(censored.cdf([-0.999, 0, 0.999]), stats.norm.cdf([-1, 0, 1]), atol=0.02)
    assert es.density(np.log1p(rng.poisson(0.5, 1000))).cdf([-0.01, 0.5]) == pytest.approx(
        [0, np.exp(-0.5)], abs=0.03
    )
    assert es.density(np.r_[np.ones(8), 1e6]).ppf(0.25) == pytest.approx(1, abs=100)


@pytest.mark.parametrize("wild", [4999, 5001])
def test_one_wild_count_does_not_make_counts_continuous(wild, rng):
    found = es.density(np.r_[rng.poisson(3.5, 300), wild])
    assert (found.discrete, found.modes().tolist()) == (True, [3])


def test_atoms_are_exact(rng):
    x = np.r_[np.zeros(600), rng.gamma(3, size=1200), np.full(200, 2.345)]
    found = pickle.loads(pickle.dumps(es.density(x)))
    assert (found.atoms.tolist(), found.masses.tolist()) == ([0, 2.345], [0.3, 0.1])
    assert (found.cdf(-1e-12), found.cdf(0), found.ppf(0.29), found.pmf(2.345)) == pytest.approx(
        (0, 0.3, 0, 0.1)
    )
    assert found.cdf(2.345) - found.cdf(2.345 - 1e-9) == pytest.approx(0.1)
    np.testing.assert_allclose(found.pdf([1, 2.3, 5]), 0.6 * stats.gamma(3).pdf([1, 2.3, 5]), rtol=0.15)
    assert (found.mean(), found.std()) == pytest.approx((x.mean(), x.std()), rel=0.02)
    draws = found.rvs(4000, random_state=1)
    assert (np.mean(draws == 0), np.mean(draws == 2.345)) == pytest.approx((0.3, 0.1), abs=0.02)
    assert es.compare(draws, found).pvalue > 0.01


@pytest.mark.parametrize("edges", [np.linspace(0, 14, 29), np.geomspace(0.05, 20, 25)])
def test_a_histogram_is_read_as_counts(edges, rng):
    counts = np.histogram(rng.gamma(3, size=50_000), edges)[0]
    middles, grid = (edges[1:] + edges[:-1]) / 2, np.linspace(0.5, 8, 20)
    found = es.density(middles, weights=counts)
    np.testing.assert_allclose(found.pdf(grid), stats.gamma(3).pdf(grid), atol=0.015)
    np.testing.assert_allclose(found.pdf(grid), es.density(middles.repeat(counts)).pdf(grid), rtol=1e-6)


@pytest.mark.parametrize("weights", [(1, 10), (500, 3000)])
def test_whole_weights_of_unrounded_values_make_no_needles(weights, rng):
    assert es.density(rng.normal(size=400), weights=rng.integers(*weights, 400)).modes().size == 1


@pytest.mark.parametrize("units", [[50], [1, 10, 50, 100], [10, 100]])
def test_round_amounts_are_a_density(units, rng):
    truth, unit = stats.lognorm(0.6, scale=500), rng.choice(units, 3000)
    found, grid = (
        es.density(np.round(truth.rvs(3000, random_state=rng) / unit) * unit),
        np.arange(150, 1500, 25),
    )
    assert (found.discrete, found.modes().size) == (False, 1)
    np.testing.assert_allclose(found.pdf(grid), truth.pdf(grid), atol=1.5e-4)


@pytest.mark.parametrize("truth", [stats.gamma(5), stats.nbinom(5, 0.4)])
def test_scipys_methods(truth, rng):
    found = es.density(truth.rvs(50_000, random_state=rng))
    for name, *arguments in (
        ("stats", "mvs"),
        ("moment", 2),
        ("median",),
        ("interval", 0.8),
        ("isf", 0.1),
        ("logsf", 8),
        ("logcdf", 4),
        ("var",),
    ):
        np.testing.assert_allclose(
            getattr(found, name)(*arguments), getattr(truth, name)(*arguments), rtol=0.05
        )
    np.testing.assert_array_equal(found.rvs(4, random_state=3), found.rvs(4, rng=3))


def test_counts_need_weights(rng):
    with pytest.raises(ValueError, match="pass weights=, or discrete=True"):
        es.density(rng.poisson(3, 50), counts=True)


def test_every_density_has_atoms_and_masses(rng):
    smooth, counts = es.density(rng.normal(size=50)), es.density(rng.poisson(30, 500))
    assert (smooth.atoms.size, smooth.masses.size) == (0, 0)
    np.testing.assert_array_equal(counts.pmf(counts.atoms), counts.masses)
    assert es.compare(counts.rvs(300), counts).pvalue > 0.01


def test_the_variance_takes_one_pass(rng, monkeypatch):
    found, calls = es.density(rng.normal(size=50)), []
    monkeypatch.setattr(type(found), "std", lambda self: calls.append(1) or 3.0)
    assert (found.var(), calls) == (9, [1])


def test_a_large_sample_keeps_its_atoms(rng):
    x = rng.permutation(np.r_[np.zeros(60_000), rng.gamma(3, size=120_000), np.full(20_000, 2.345)])
    found, grid = es.density(x), np.linspace(0.2, 9, 30)
    assert (found.atoms.tolist(), found.masses.tolist()) == ([0, 2.345], [0.3, 0.1])
    assert (found.size, found.smooth.size) == (200_000, 120_000)
    np.testing.assert_allclose(found.pdf(grid), 0.6 * stats.gamma(3).pdf(grid), atol=0.002)


def test_the_log_density_outlasts_the_density(rng):
    found = es.density(rng.standard_cauchy(500), bounds=(-1e9, None))
    slopes = np.diff(found.logpdf([1e50, 1e100, 1e200, 1e250])) / np.log([1e50, 1e100, 1e50])
    np.testing.assert_allclose(slopes, -2, rtol=1e-6)
    np.testing.assert_array_equal(found.logpdf([-2e9, np.inf, np.nan]), [-np.inf, -np.inf, np.nan])


@pytest.mark.parametrize(
    "truth", [stats.lognorm(0.8, scale=700), stats.gamma(3, scale=400), stats.gamma(2, scale=0.04)]
)
def test_one_significant_digit_makes_no_mode_at_a_power_of_ten(truth, rng):
    x, grid = truth.rvs(3000, random_state=rng), np.linspace(*truth.ppf([0.002, 0.995]), 500)
    step = 10 ** np.floor(np.log10(x))
    found = es.density(np.round(x / step) * step)
    assert (found.modes().size, found.atoms.size) == (1, 0)
    assert integrate.trapezoid(np.abs(found.pdf(grid) - truth.pdf(grid)), grid) < 0.08
