"""Depth is no finding, in any form of a table of counts; and tables that are not counts have none."""

import anndata
import dask.array
import numpy as np
import pytest
from scipy import sparse, stats

import entrosieve as es
from benchmarks.depth import halves, logged, regressed, scaled, shallower
from entrosieve.screening.designs.thinning import Thinning, seeds_for, thinned
from entrosieve.screening.matrices.columns import Columns


def found(result):
    return np.count_nonzero(result.qvalue <= 0.05, axis=-1)


def per_million(counts):
    return 1e6 * counts / counts.sum(axis=1, keepdims=True)


def log2_per_million(counts):
    return np.log2(1 + per_million(counts)).round(4)


@pytest.fixture(scope="module")
def counts():
    """Small cells and large ones, each kind with genes of its own."""
    rng = np.random.default_rng(1)
    kinds = rng.lognormal(-1.3, 1.2, 600) * rng.lognormal([[0], [0.7]], 0.5, (2, 600))
    return rng.poisson(rng.gamma(3, kinds[np.arange(1500) % 2] * rng.lognormal(0, 0.3, (1500, 1)) / 3))


@pytest.mark.parametrize("form", [np.asarray, logged, per_million, log2_per_million, scaled, regressed])
@pytest.mark.parametrize("share", [0.85, 0.25])
def test_a_shallower_half_has_no_genes_but_its_markers(counts, form, share):
    X, half, _ = halves(counts, 0)
    X[:, :2] = np.random.default_rng(0).poisson(np.where(half[:, None], [20, 1], [1, 20]))
    result = es.screen(form(shallower(X, np.where(half, share, 1), 0)), half)
    assert 2 <= found(result) <= 12
    assert sorted(result.ranking[:2]) == [0, 1]
    assert result.difference[:2].tolist() == ["higher", "lower"]


@pytest.mark.parametrize("form", [logged, scaled])
def test_no_question_about_many_groups_finds_depth(counts, form, rng):
    y = rng.integers(4, size=len(counts))
    X = form(shallower(counts, np.array([1, 0.8, 0.5, 0.15])[y], 0))
    results = (
        es.screen(X, y),
        es.markers(X, y),
        es.markers(X, y, 0),
        es.markers(X, y, 3, strata=counts[:, 0] > 0),
    )
    assert max(found(result).max() for result in results) <= 2


def test_changes_of_mean_and_spread_are_found_as_at_equal_depth(counts):
    totals, words = np.zeros(2), set()
    for seed in range(6):
        X, half, changed = halves(3 * counts, seed, change=True)
        for k, shares in enumerate([0.2, np.where(half, 0.2, 0.4)]):
            result = es.screen(logged(shallower(X, shares, seed)), half)
            totals[k] += np.count_nonzero(result.qvalue[changed] <= 0.05)
        words |= set(result.difference[changed & (result.qvalue <= 0.05)])
    assert totals[1] > 0.9 * totals[0] > 100
    assert words >= {"higher", "lower", "wider", "narrower"}


@pytest.mark.parametrize("reference", [None, 1])
def test_a_very_shallow_group_costs_the_others_little(counts, reference, rng):
    y = rng.integers(4, size=len(counts))
    X = rng.binomial(counts, np.where((y[:, None] == 0) & (np.arange(600) % 6 == 0), 0.6, 1))
    X = shallower(X, np.where(y == 3, 0.05, 1), 0)
    assert (
        found(es.markers(X, y, reference))[0] > 0.8 * found(es.markers(X[y < 3], y[y < 3], reference))[0] > 20
    )


def test_every_container_and_form_thins_alike(counts, tmp_path, interpreted):
    y = np.arange(300) % 3
    X = shallower(counts[:300, :120], np.array([1, 0.7, 0.4])[y], 0)
    expected = es.markers(X, y)
    assert "thinned" in expected.notes[0]
    anndata.AnnData(sparse.csr_matrix(X)).write_h5ad(tmp_path / "cells.h5ad")
    tables = (
        sparse.csc_array(X),
        dask.array.from_array(X, (70, 50)),
        anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"),
    )
    for result in (
        *(es.markers(table, y, n_jobs=2) for table in tables),
        interpreted(lambda: es.markers(X, y)),
    ):
        np.testing.assert_allclose(result.components, expected.components, atol=1e-9)
    np.testing.assert_allclose(es.markers(logged(X), y).components, expected.components, atol=0.01)


@pytest.mark.parametrize(("count", "keep"), [(1, 0.3), (7, 0.8), (30, 0.5), (400, 0.1)])
def test_thinning_is_binomial(count, keep):
    ones, samples = np.ones(50_000), np.arange(50_000, dtype=np.int32)
    column = Columns(np.array([0, ones.size]), count * ones, samples, True)
    left = thinned(column, Thinning(ones, keep * ones, ones, seeds_for(ones > 0)), samples).values
    levels = np.arange(count + 1)
    assert np.abs((left[:, None] <= levels).mean(axis=0) - stats.binom.cdf(levels, count, keep)).max() < 0.008


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, lift: rng.normal(lift),
        lambda rng, lift: rng.lognormal(6 + lift).round(),
        lambda rng, lift: rng.binomial(2, 0.2 + 0.2 * lift),
        lambda rng, lift: rng.binomial(4, 0.4 + 0.2 * lift) + 1,
        lambda rng, lift: rng.normal(100 + 60 * lift, 90).clip(0, 255).round(),
        lambda rng, lift: rng.exponential(1 + lift).round(2),
    ],
    ids=["logs", "intensities", "genotypes", "ratings", "pixels", "concentrations"],
)
def test_tables_that_are_not_counts_are_left_alone(draw, rng):
    y = np.arange(200) % 2
    X = draw(rng, np.outer(y, np.ones(150)))
    np.testing.assert_array_equal(es.screen(X, y).pvalue, es.screen(X, y, normalize=False).pvalue)


def test_real_cells(kang):
    X, half, _ = halves(kang.X.toarray().astype(int), 0)
    X = shallower(X, np.where(half, 0.5, 1), 0)
    assert max(found(es.screen(form(X), half)) for form in (np.asarray, logged, scaled, regressed)) <= 5
