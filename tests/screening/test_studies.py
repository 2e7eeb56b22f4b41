"""Few replicates, donors, gaps and fold changes."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import entrosieve as es
from benchmarks import studies
from entrosieve.screening.matrices.size_factors import size_factors
from entrosieve.screening.moderated.variances import prior_of


def test_the_prior_of_the_variances_is_recovered(rng):
    variances = 0.3 * 8 / rng.chisquare(8, 20_000)
    prior = prior_of(
        variances * rng.chisquare(4, variances.size), np.full(variances.size, 4), rng.random(variances.size)
    )
    assert (np.median(prior.freedom), np.median(prior.variances)) == pytest.approx((8, 0.3), rel=0.15)


@pytest.mark.parametrize("kind", ["normal", "raw intensities", "heavy tails", "outliers", "counts"])
@pytest.mark.parametrize(("size", "paired"), [(3, False), (4, True), (12, False), (25, True)])
def test_small_studies_find_more_than_t_tests_and_little_that_is_false(kind, size, paired):
    ours, theirs = np.zeros((2, 2))
    for seed in range(100, 104):
        study = (studies.counts if kind == "counts" else studies.intensities)(kind, size, paired, seed)
        logs = (
            np.log((study.X + 0.5) / study.X.sum(axis=1, keepdims=True))
            if kind == "counts"
            else study.for_peers
        )
        plain = (stats.ttest_rel if paired else stats.ttest_ind)(logs[:size], logs[size:]).pvalue
        result = es.screen(study.X, study.group, strata=study.pair)
        ours += study.outcome(result.qvalue)
        theirs += study.outcome(stats.false_discovery_control(np.nan_to_num(plain, nan=1)))
    assert result.test.startswith("moderated t")
    assert ours[0] >= 0.95 * theirs[0]
    assert ours[1] <= 0.08 * ours.sum() + 3


NOISES = {
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "gamma, to the left": lambda rng, shape: -rng.gamma(1, size=shape),
    "outliers": lambda rng, shape: rng.normal(size=shape) * np.where(rng.random(shape) < 0.02, 8, 1),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    ("test", "sizes", "strata"),
    [
        (es.screen, (3, 20), 1),
        (es.screen, (10, 2), 1),
        (es.screen, (4, 20), 2),
        (es.screen, (2, 3, 15), 1),
        (es.screen, (3,) * 8, 1),
        (es.markers, (2, 3, 15), 1),
    ],
)
def test_small_groups_of_skewed_or_wild_noise_give_no_discoveries(test, sizes, strata, noise):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    stratum = np.arange(y.size) % strata
    X = NOISES[noise](rng, (y.size, 10_000)) + rng.normal(0, 5, (strata, 10_000))[stratum]
    result = test(X, y, strata=stratum if strata > 1 else None)
    assert np.count_nonzero(result.qvalue <= 0.05) <= 3
    assert np.mean(result.pvalue <= 1e-3) <= 2.5e-3


@pytest.mark.parametrize("sizes", [(3, 20), (2, 10), (2, 3, 15)])
def test_unequal_groups_of_normal_values_keep_their_power(sizes):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(y.size, 3000))
    X[y == 0, :900] += rng.uniform(1, 6, 900)
    between = sum(size * np.square(X[y == k].mean(axis=0) - X.mean(axis=0)) for k, size in enumerate(sizes))
    knowing_the_variance = stats.false_discovery_control(stats.chi2.sf(between, len(sizes) - 1))
    found, most = (np.count_nonzero(q[:900] <= 0.05) for q in (es.screen(X, y).qvalue, knowing_the_variance))
    assert found >= 0.97 * most


def test_the_test_passes_smoothly_to_ranks(rng):
    X = rng.normal(size=(60, 300)) + np.outer(np.arange(60) % 2, np.linspace(0, 1, 300))
    results = {size: es.screen(X[:size], np.arange(size) % 2) for size in (40, 41, 59, 60)}
    assert [r.test for r in results.values()] == [
        "moderated t",
        *["moderated t and adaptive ranks"] * 2,
        "adaptive ranks",
    ]
    for size in 40, 59:
        assert np.corrcoef(results[size].log10_pvalue, results[size + 1].log10_pvalue)[0, 1] > 0.96


def test_three_small_groups_and_a_change_of_spread(rng):
    y, X = np.repeat([0, 1, 2], 4), rng.normal(size=(12, 1000))
    X[y == 1, :50] += 4
    result = es.screen(X, y)
    assert (result.test, np.mean(result.qvalue[:50] < 0.05) > 0.9) == ("moderated F", True)
    assert np.mean(result.standout[:50] == 1) > 0.9
    X = rng.normal(size=(20, 1000))
    X[10:, :50] *= 5
    assert np.mean(es.screen(X, np.arange(20) >= 10).difference[:50] == "wider") > 0.8


def test_a_few_large_genes_do_not_bend_the_size_factors(rng):
    depth, means = np.geomspace(0.5, 2, 6), np.tile(rng.lognormal(2, 1.5, (2000, 1)), 6)
    means[:5, 3:] = 30_000
    ratios = size_factors(rng.poisson(means * depth).astype(float)) / depth
    assert np.ptp(ratios) < 0.03 * ratios.mean()


@pytest.fixture
def trial(rng):
    """Three treated donors and three controls, each with three kinds of cell. Ten genes respond, in B cells."""
    donor, kind = np.repeat(np.arange(6), 300), rng.choice(["B", "NK", "T"], 1800)
    rates = rng.lognormal(0, 1, 400) * rng.lognormal(0, 0.2, (6, 400))[donor]
    rates[(donor >= 3) & (kind == "B"), :10] *= 6
    obs = pd.DataFrame({"donor": donor, "kind": kind, "arm": np.where(donor >= 3, "treated", "control")})
    return anndata.AnnData(sparse.csr_matrix(rng.poisson(rates)), obs.rename(index=str))


def test_a_donor_counts_once_whatever_the_strata(trial):
    result = es.screen(trial[:, 10:], "arm", strata="kind", replicates="donor")
    assert (result.sizes.tolist(), np.count_nonzero(result.qvalue <= 0.05) <= 1) == ([3, 3], True)


def test_within_asks_each_cell_type(trial, tmp_path, run):
    result = es.markers(trial, "arm", within="kind", replicates="donor")
    assert (result.groups.tolist(), result.reference) == (["B", "NK", "T"], "control")
    assert sorted(result.ranking[0, :10]) == list(range(10))
    assert np.count_nonzero(result.qvalue[1:] <= 0.05) <= 2
    assert np.median(result.log2_fold_change[0, :10]) == pytest.approx(np.log2(6), abs=0.25)
    alone = es.markers(trial[trial.obs.kind == "NK"], "arm", "control", replicates="donor")
    np.testing.assert_allclose(result.pvalue[1], alone.pvalue[0], rtol=1e-6)
    result.to_anndata(trial)
    trial.write_h5ad(tmp_path / "trial.h5ad")
    options = "--label", "arm", "--within", "kind", "--replicates", "donor", "--json"
    groups = json.loads(run("markers", tmp_path / "trial.h5ad", *options)[1])["groups"]
    assert [group["name"] for group in groups] == ["B", "NK", "T"]
    assert groups[0]["features"][0]["pvalue"] == pytest.approx(result.pvalue[0, result.ranking[0, 0]])


def test_a_cell_type_of_one_condition_is_left_out_by_name(trial):
    result = es.markers(trial[(trial.obs.kind != "T") | (trial.obs.arm == "control")], "arm", within="kind")
    assert (result.groups.tolist(), result.notes[0][:14]) == (["B", "NK"], "T was left out")


@pytest.mark.parametrize("size", [3, 20])
def test_a_protein_of_one_group_is_a_finding_and_random_gaps_are_not(size, rng):
    y, X = np.repeat([0, 1], size), rng.normal(20, size=(2 * size, 2000))
    X[:, 60:][rng.random((2 * size, 1940)) < 0.05] = np.nan
    X[y == 0, :30] = X[y == 1, 30:60] = np.nan
    result = es.screen(X, y)
    assert result.difference[:60].tolist() == ["present"] * 30 + ["absent"] * 30
    assert result.qvalue[:60].max() <= 0.05
    assert np.count_nonzero(result.qvalue[60:] <= 0.05) <= 8


def test_many_random_gaps_neither_rank_first_nor_are_found(rng):
    y, X = np.arange(80) % 2, rng.normal(size=(80, 600))
    X[:, :10] += 1.5 * y[:, None]
    X[:, 10:][rng.random((80, 590)) < np.linspace(0, 0.95, 590)] = np.nan
    result = es.screen(X, y)
    assert sorted(result.ranking[:10]) == list(range(10))
    assert np.count_nonzero(result.qvalue <= 0.05) <= 12


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.asarray, {}),
        (lambda x: x / x.sum(axis=1, keepdims=True) * 3000, {}),
        (np.log1p, {}),
        (lambda x: np.log2(1 + x), {}),
        (lambda x: np.log10(x.clip(1) / 700), {"log_base": 10}),
        (lambda x: x * 0.0137 + 0.001, {"logged": False}),
    ],
)
def test_fold_changes_on_every_scale(form, options, rng):
    y, means = np.arange(400) % 2, np.tile(np.r_[50, np.geomspace(1, 300, 199)], (400, 1))
    means[y == 1, 0] *= 4
    result = es.screen(form(rng.poisson(means)), y, **options)
    assert result.log2_fold_change[0] == pytest.approx(2, abs=0.06)
    assert result.auc[0] == pytest.approx(1)


def test_an_unknown_scale_gives_no_fold_change_and_says_what_to_pass(rng):
    result = es.markers(rng.normal(8, size=(80, 30)), np.arange(80) % 2)
    assert np.isnan(result.log2_fold_change).all()
    assert "log_base" in result.notes[0]


def test_the_summary_names_lowered_genes(rng):
    y, X = np.arange(90) % 3, pd.DataFrame(rng.normal(size=(90, 3)), columns=["up", "down", "flat"])
    X.loc[y == 0] += [3, -3, 0]
    assert "highest: up; lowest: down" in str(es.markers(X, y)).split("\n")[1]


@pytest.mark.parametrize("use_raw", [None, False])
def test_a_file_records_which_matrix_was_tested(trial, use_raw, tmp_path):
    trial.raw = trial
    trial = trial[:, :50].copy()
    trial.write_h5ad(tmp_path / "trial.h5ad")
    result = es.markers(es.read(tmp_path / "trial.h5ad", use_raw=use_raw), "kind")
    result.to_anndata(trial)
    assert (
        trial.uns["rank_genes_groups"]["params"]["use_raw"]
        == (use_raw is None)
        == (result.features.size == 400)
    )
