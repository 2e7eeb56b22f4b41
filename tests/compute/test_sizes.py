"""No answer depends on a block size or a threshold: each is made small here, so that the data lie beyond it."""

import importlib
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import entrosieve as es
from benchmarks.batches import KERNEL, two_pools
from entrosieve.compute.blocks import slices

RNG = np.random.default_rng(0)
Y = np.arange(120) % 3
X = RNG.poisson(np.geomspace(0.1, 9, 60) * (1 + Y[:, None] * (np.arange(60) % 2))).astype(float)
CURVES = two_pools(20)[0].reshape(4, 5, 48)
LONG = np.arange(1, 1501) * 0.5
ECHOES = RNG.normal(np.exp(-LONG / 20) + np.exp(-LONG / 150), 0.01)
SAMPLE = RNG.gamma(3, size=20_000)


def estimators():
    return [
        np.c_[
            es.ScoreTransformer().fit_transform(table),
            es.ComparisonClassifier().fit(table, Y).predict_proba(table),
        ]
        for table in (X, sparse.csr_array(X))
    ]


def tables():
    found = [
        es.markers(kind(X), Y, normalize=True) for kind in (np.array, sparse.csr_array, sparse.csc_array)
    ]
    return [np.r_[f.log10_pvalue, f.log2_fold_change] for f in found]


def stacks():
    batch = es.select(KERNEL, CURVES, np.linspace(0.003, 0.005, 20).reshape(4, 5), mask=CURVES[..., 0] > 0.83)
    return np.dstack([batch.distribution, batch.share(None, 40)])


def long_curve():
    return es.select(es.kernels.t2(LONG), ECHOES).fitted


def densities():
    return es.density(SAMPLE).cdf([1, 2, 4, 8])


@pytest.mark.parametrize(
    ("constant", "value", "job", "tolerance"),
    [
        ("scores.learnt.BLOCK", 7, estimators, 0),
        ("scores.learnt.BLOCK", 250, estimators, 0),
        ("screening.matrices.columns.BLOCK", 7, tables, 1e-12),
        ("screening.matrices.columns.BLOCK", 900, tables, 1e-12),
        ("screening.matrices.columns.ROW_RUN", 1, tables, 1e-12),
        ("screening.study.MOST_RESULTS", 1, tables, 1e-12),
        ("screening.study.MOST_KEPT", 5, lambda: es.screen(X, Y).pvalue, 0),
        ("inverse.stacks.job.BLOCK_CURVES", 3, stacks, 1e-9),
        ("inverse.stacks.job.BLOCK_VALUES", 1, stacks, 1e-9),
        ("inverse.stacks.result.SUMMED", 1, stacks, 1e-12),
        ("inverse.problem.compression.BUCKETS", 1000, long_curve, 1e-5),
        ("inverse.problem.compression.PROBES", 4, long_curve, 1e-5),
        ("densities.density.histogram.LARGE", 10_000, densities, 2e-3),
        ("densities.density.points.MOST", 10**6, densities, 2e-3),
    ],
)
def test_both_sides_of_a_size(constant, value, job, tolerance, monkeypatch):
    expected = job()
    module, _, name = constant.rpartition(".")
    monkeypatch.setattr(importlib.import_module(f"entrosieve.{module}"), name, value)
    np.testing.assert_allclose(job(), expected, rtol=0, atol=tolerance)


def test_candidates_in_small_chunks(interpreted, monkeypatch):
    expected = long_curve()
    monkeypatch.setattr("entrosieve.inverse.select.candidates.CHUNK", 97)
    np.testing.assert_allclose(interpreted(long_curve), expected, atol=1e-7)


@given(st.integers(0, 50), st.integers(0, 60))
def test_slices_cover_everything_once(size, step):
    assert [i for part in slices(size, step) for i in range(size)[part]] == list(range(size))


def test_a_classifier_that_screens_first_still_classifies(monkeypatch, rng):
    wide = np.c_[rng.normal(size=(120, 200)), X]
    monkeypatch.setattr("entrosieve.estimators.classifier.MOST_SCORES", 1)
    assert es.ComparisonClassifier().fit(wide[:90], Y[:90]).score(wide[90:], Y[90:]) > 0.9


def test_stored_results_in_small_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("entrosieve.inverse.stacks.blocks.STORED_CURVES", 3)
    stored = es.select(KERNEL, CURVES, out=tmp_path / "maps.zarr")
    np.testing.assert_allclose(stored.distribution[:], es.select(KERNEL, CURVES).distribution, atol=1e-9)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(("tile", "rows"), [(1, 1), (6, 2), (20, 1000), (10**6, 1000)])
def test_text_in_any_tiles(separator, tile, rows, tmp_path, monkeypatch):
    words = ["TRUE", "FALSE", "TRUE", "007", "1.50", "a, b; c", 'say "x"', "end"]
    frame = pd.DataFrame(
        {"n": np.arange(8), "w": words, "late": [*"1234567", "8.5"], "gap": [1, 2, 3, 4, 5, "NA", 7, 8]}
    )
    frame = frame.assign(text=["NA", "NA", *"uvwxyz"], last=np.arange(8) - 0.25)
    frame.to_csv(tmp_path / "t.txt", sep=separator, index=False)
    monkeypatch.setattr("entrosieve.files.text.tiles.TILE", tile)
    monkeypatch.setattr("entrosieve.files.text.tiles.LEAST_ROWS", rows)
    monkeypatch.setattr("entrosieve.files.text.lines.STRIDE", 11)
    table = es.read(tmp_path / "t.txt", kind="table")
    assert (table.annotations.w.tolist(), table.annotations.text.tolist()) == (words, [None, None, *"uvwxyz"])
    np.testing.assert_array_equal(
        table.X, frame[["n", "late", "gap", "last"]].apply(pd.to_numeric, errors="coerce")
    )


@pytest.mark.parametrize("shape", [(40, 20_000), (40_000, 20)])
def test_text_takes_little_more_memory_than_its_size(shape, tmp_path, monkeypatch, rng):
    monkeypatch.setattr("entrosieve.files.text.tiles.TILE", 2**15)
    pd.DataFrame(rng.normal(size=shape)).add_prefix("g").to_csv(path := tmp_path / "t.csv", index=False)
    tracemalloc.start()
    table = es.read(path, kind="table")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (table.X.shape, peak < 3 * path.stat().st_size) == (shape, True)


@pytest.mark.parametrize(("groups", "strata"), [(3, 2), (40, 3), (5, 60), (50, 50)])
def test_groups_within_strata_match_the_pseudoinverse(groups, strata, rng):
    x, layer = rng.normal(size=400).round(1), rng.integers(strata, size=400)
    # Groups meet in few strata, and some never meet.
    y = (
        rng.integers(groups, size=400)
        if groups != strata
        else layer // 10 * 10 + (layer + rng.integers(2, size=400)) % 10
    )
    x[:30] = np.nan
    sums, covariance, freedom = np.zeros(groups), np.zeros((groups, groups)), 0
    for inside in (~np.isnan(x) & (layer == s) for s in range(strata)):
        if (n := inside.sum()) > 1:
            u, counts = (stats.rankdata(x[inside]) - 0.5) / n - 0.5, np.bincount(y[inside], minlength=groups)
            sums, freedom = sums + np.bincount(y[inside], u, groups), freedom + n - 1
            covariance += u.var() / (n - 1) * (n * np.diag(counts) - np.outer(counts, counts))
    expected = sums @ np.linalg.pinv(covariance, 1e-10) @ sums / freedom
    assert es.screen(x[:, None], y.astype(str), 1, layer).score[0] == pytest.approx(expected, rel=1e-9)


def test_thirty_thousand_groups(rng):
    y, rare = np.arange(120_000) // 4, np.arange(120_000) == 7
    table = np.c_[rng.normal(size=y.size), rng.normal(y % 2), rare]
    for strata in None, np.arange(y.size) % 2:
        found = es.screen(table, y, strata=strata)
        assert (found.pvalue < 1e-3).tolist() == [False, True, False]
