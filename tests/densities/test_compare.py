import pickle

import numpy as np
import pytest
from scipy import stats

import entrosieve as es
from entrosieve.scores.orthonormal import legendre

U = (np.arange(20_000) + 0.5) / 20_000


def test_gene_377(colon):
    _, X, tumor = colon
    x, other = X[tumor, 376], X[~tumor, 376]
    np.testing.assert_allclose(
        es.compare(x, other, 4, False).log_partition, [0.1559, 0.2881, 0.3626, 0.4871], atol=5e-5
    )
    np.testing.assert_allclose(es.compare(x, other, 2, False).multipliers, [-0.8049, -0.3834], atol=5e-5)
    assert es.screen(X, tumor).comparison(0).pvalue == pytest.approx(es.compare(x, other).pvalue)


def test_moments_are_met_and_corollary_1_holds(rng):
    x = rng.normal(0.4, 1.3, 500)
    found = pickle.loads(pickle.dumps(es.compare(x, stats.norm(), degree=5, shrink=False)))
    assert found.pdf(U).mean() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(
        found.pdf(U) @ legendre(U, 5) / U.size, legendre(stats.norm.cdf(x), 5).mean(axis=0), atol=1e-5
    )
    assert -np.log(found.pdf(U)).mean() == pytest.approx(found.kullback_leibler, abs=1e-6)


@pytest.mark.parametrize("reference", [stats.norm(), stats.poisson(1.5)])
@pytest.mark.parametrize("as_sample", [False, True])
def test_the_level_holds_with_and_without_ties(reference, as_sample, rng):
    draws = reference.rvs((2500, 2, 50), random_state=rng)
    found = [es.compare(x, other if as_sample else reference) for x, other in draws]
    assert 0.04 <= np.mean([c.pvalue <= 0.05 for c in found]) <= 0.06
    assert np.mean([c.degree == 0 for c in found]) > 0.85


def test_a_discrete_comparison_is_the_ratio_of_masses(rng):
    found = es.compare(rng.poisson(2.4, 50_000), stats.poisson(2))
    k = np.arange(5)
    middle = stats.poisson(2).cdf(k) - stats.poisson(2).pmf(k) / 2
    np.testing.assert_allclose(
        found.pdf(middle), stats.poisson(2.4).pmf(k) / stats.poisson(2).pmf(k), rtol=0.04
    )
    assert found.pdf(U).mean() == pytest.approx(1, abs=1e-3)
    assert "higher" in found.describe()


def test_the_band_covers(rng):
    u = np.array([0.2, 0.5, 0.8])
    truth = np.exp(0.8 * u) * 0.8 / np.expm1(0.8)
    bands = [
        es.compare(np.log1p(rng.random(800) * np.expm1(0.8)) / 0.8, stats.uniform()).interval(u)
        for _ in range(200)
    ]
    assert np.mean([(low < truth) & (truth < high) for low, high in bands]) > 0.92


def test_limiting_cases():
    apart = es.compare(np.arange(30), np.arange(30) + 100)
    assert np.isfinite(apart.to_frame()).all(axis=None)
    assert apart.pvalue < 1e-15
    same = es.compare([2, 2, 2], [2, 2])
    assert (same.pvalue, same.degree, same.pdf(0.3)) == (1, 0, 1)
    assert es.compare([0.3] * 20, stats.uniform()).pvalue < 1e-4
    for x, reference, message in (
        ([1], [1, 2], "too few"),
        ([-1, 2], stats.expon(), "support"),
        ([0.5, 1], stats.poisson(1), "support"),
    ):
        with pytest.raises(ValueError, match=message):
            es.compare(x, reference)


def test_values_that_the_reference_all_but_rules_out():
    assert es.compare(np.r_[np.zeros(95), [30] * 5], stats.poisson(0.05)).pvalue < 0.05


@pytest.mark.parametrize("exponent", [1.2, 1.5, 3])
def test_the_summed_cdf_of_a_heavy_tail_is_hurwitz_zeta(exponent):
    from scipy import special

    from entrosieve.densities.compare.summed import Summed

    x = np.array([1, 2, 50, 1e4, 3e6, 7e11])
    exact = 1 - special.zeta(exponent, x + 1) / special.zeta(exponent)
    np.testing.assert_allclose(Summed(stats.zipf(exponent), x).cdf(x), exact, atol=1e-7)


def test_the_band_holds_a_shifted_normal(rng):
    u = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    truth = np.exp(0.5 * stats.norm.ppf(u) - 0.125)
    low, high = np.swapaxes(
        [es.compare(x, stats.norm()).interval(u) for x in rng.normal(0.5, 1, (200, 200))], 0, 1
    )
    assert ((low < truth) & (truth < high)).mean(axis=0).min() > 0.85


def test_a_reference_with_a_heavy_tail(rng):
    draws = rng.zipf(1.5, (12, 1000))
    assert 0.2 < np.mean([es.compare(x, stats.zipf(1.5)).pvalue for x in draws]) < 0.8
    wrong = es.compare(draws[0], stats.zipf(1.7))
    assert (wrong.pvalue < 1e-6, wrong.difference) == (True, "higher")


@pytest.mark.parametrize(
    ("family", "truth"),
    [
        (stats.norm, stats.norm(5, 2)),
        ("exponential", stats.expon(0, 3)),
        (stats.Uniform, stats.uniform(2, 3)),
    ],
)
def test_a_fitted_family_keeps_its_level(family, truth, rng):
    pvalues = [es.compare(x, family).pvalue for x in truth.rvs((400, 60), random_state=rng)]
    assert stats.kstest(pvalues, "uniform").statistic < 0.09


@pytest.mark.parametrize("truth", [stats.gamma(4), stats.t(3)])
def test_a_fitted_normal_has_the_power_of_shapiro_and_wilk(truth, rng):
    samples = truth.rvs((300, 50), random_state=rng)
    ours = np.mean([es.compare(x, "normal").pvalue <= 0.05 for x in samples])
    assert ours >= 0.9 * np.mean(stats.shapiro(samples, axis=1).pvalue <= 0.05)


def test_rounding_is_no_departure_from_a_family(rng):
    assert (
        np.mean([es.compare(x.round(), "expon").pvalue < 0.05 for x in rng.exponential(30, (40, 500))]) < 0.15
    )


def test_fitted_parameters_and_counts(rng):
    found = es.compare(rng.gamma(3, 2, 2000), stats.gamma)
    assert (dict(found.parameters), found.pvalue > 0.01) == (
        pytest.approx({"a": 3, "loc": 0, "scale": 2}, rel=0.08),
        True,
    )
    assert (
        es.compare(rng.negative_binomial(3, 0.4, 200), "poisson").pvalue
        < 1e-3
        < es.compare(rng.poisson(4, 200), "poisson").pvalue
    )
    with pytest.raises(ValueError, match="needs its parameters"):
        es.compare(rng.poisson(4, 50), stats.binom)


@pytest.mark.parametrize(
    "reference",
    [
        stats.truncate(stats.Normal(), 0, 2),
        stats.Binomial(n=10, p=0.3),
        stats.Mixture([stats.Normal(), stats.Normal(mu=3)]),
    ],
)
def test_scipys_newer_distributions(reference, rng):
    x = reference.sample(400, rng=rng)
    assert es.compare(x, reference).pvalue > 0.01 > es.compare(np.sort(x)[:300], reference).pvalue


@pytest.mark.parametrize(
    "truth", [stats.t(4), stats.weibull_min(1.5), stats.genextreme(0.2), stats.skewnorm(3)]
)
def test_rows_fitted_together_get_scipys_fits(truth, rng):
    from entrosieve.densities.compare.references import Fitter

    samples, start = truth.rvs((6, 150), random_state=rng), (*truth.args, 0.0, 1.0)
    fitter = Fitter.of(truth.dist, samples[0])
    np.testing.assert_allclose(
        fitter._searched(samples, start), [fitter(row, start) for row in samples], atol=1e-3
    )


def test_the_density_is_fitted_on_first_use(rng):
    found = es.compare(rng.normal(0, 2, 200), rng.normal(size=200))
    assert (found.pvalue < 1e-6, "finite_fits" in vars(found._model)) == (True, False)
    copy = pickle.loads(pickle.dumps(found))
    assert copy.to_frame().equals(found.to_frame())
    assert not pickle.loads(pickle.dumps(found)).log_partition.flags.writeable
