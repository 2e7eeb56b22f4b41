"""Every container, and every input that silently breaks other tools, gives the plain dense answer."""

import pickle

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats

import entrosieve as es

CONTAINERS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=0)[::2],
    "float32": lambda X: X.astype(np.float32),
    "int16": lambda X: X.astype(np.int16),
    "lists": np.ndarray.tolist,
    "csr": sparse.csr_matrix,
    "csr float32": lambda X: sparse.csr_array(X.astype(np.float32)),
    "csc": lambda X: sparse.csc_array(X.astype(np.int64)),
    "coo": sparse.coo_array,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "anndata": lambda X: anndata.AnnData(sparse.csr_matrix(X)),
}


@pytest.fixture
def data(rng):
    y = rng.integers(3, size=240)
    return (
        rng.poisson(np.geomspace(0.02, 9, 25) * (1 + y[:, None]))
        * np.where(rng.random((240, 25)) < 0.2, -1.0, 1)
    ), y


def assert_same(X, plain, y, **options):
    for job, labels, more in (
        (es.screen, y, {}),
        (es.screen, y == 0, {}),
        (es.markers, y, {}),
        (es.markers, y, {"reference": 1}),
    ):
        ours, expected = job(X, labels, **more, **options), job(plain, labels, **more, n_jobs=1)
        np.testing.assert_allclose(ours.components, expected.components, atol=1e-12)
        np.testing.assert_allclose(ours.qvalue, expected.qvalue, rtol=1e-9)


def contents(X):
    """Return all that a container holds. Frames pickle their caches too, so they are spelt out."""
    if isinstance(X, anndata.AnnData):
        return [contents(part) for part in (X.X, X.obs, X.var, dict(X.uns), dict(X.layers))]
    if isinstance(X, pd.DataFrame | pl.DataFrame):
        return X.to_numpy().tolist(), list(X.columns), list(X.dtypes), list(getattr(X, "index", ()))
    return pickle.dumps(X)


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container, data):
    X = CONTAINERS[container](data[0])
    before = contents(X)
    assert_same(X, *data)
    assert contents(X) == before


def test_many_blocks_on_two_threads(rng):
    X = rng.poisson(0.8, (1500, 900)).astype(float)
    for container in sparse.csr_array, sparse.csc_array, np.array:
        assert_same(container(X), X, np.arange(1500) % 3, n_jobs=2)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_stored_zeros_and_unsorted_or_repeated_indices(kind, data, rng):
    X, y = data
    lines = X if kind is sparse.csr_array else X.T
    order = np.array([rng.permutation(2 * lines.shape[1]) for _ in lines])
    parts = np.take_along_axis(np.hstack([lines - 1, np.ones_like(lines)]), order, 1)
    messy = kind(
        (parts.ravel(), order.ravel() % lines.shape[1], np.arange(len(lines) + 1) * order.shape[1]),
        shape=X.shape,
    )
    assert_same(messy, X, y)
    np.testing.assert_array_equal(messy.data, parts.ravel())
    stored = kind(X + 0.5)
    stored.data -= 0.5
    assert_same(stored, X, y)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda X: np.where(X == 0, np.where(np.arange(len(X))[:, None] % 2, -0.0, 0.0), X),
        lambda X: X.astype(np.int64) + 2**60,
        lambda X: X.astype(np.int64) - 2**62,
        lambda X: (X + 100).astype(np.uint64) + np.uint64(2**63),
        lambda X: sparse.csr_array(X.astype(np.int64) + 2**60),
        lambda X: (
            pd.DataFrame(X.astype(np.int64) + 2**60)
            .astype({0: object})
            .assign(extra=1.5)
            .iloc[:, :-1]
            .infer_objects()
        ),
        lambda X: 1 + 1e-12 * X,
        lambda X: X * 5e-324,
        lambda X: np.where(X.max(axis=0) == X, np.inf, X),
    ],
)
def test_values_that_rounding_would_tie_or_split(disguise, data):
    assert_same(disguise(data[0]), *data)


def test_rank_sums_past_32_bits(rng):
    y = np.arange(400_000) % 2
    x = (rng.normal(size=y.size) + 0.01 * y).astype(np.float32)
    expected = stats.mannwhitneyu(x[y == 1].astype(float), x[y == 0].astype(float))
    found = es.markers(x[:, None], y, degree=1)
    assert found.auc[1, 0] == pytest.approx(expected.statistic / 200_000**2, rel=1e-12)
    assert found.pvalue[1, 0] == pytest.approx(expected.pvalue, rel=0.01)


def test_nan_is_left_out_for_its_feature_alone(data):
    X, y = data
    holes = X.copy()
    holes[:50, 20], holes[:, 0] = np.nan, np.nan
    for job in es.screen, es.markers:
        found = job(sparse.csr_array(holes), y, logged=False)
        np.testing.assert_allclose(found.pvalue[..., 20], job(X[50:], y[50:]).pvalue[..., 20])
        np.testing.assert_allclose(found.pvalue[..., 21], job(X, y).pvalue[..., 21])
        assert (found.pvalue[..., 0] == 1).all()
    assert "no values" in " ".join(found.notes)
    assert "negative" in " ".join(es.markers(X - 5, y, logged=False).notes)


@pytest.mark.parametrize("missing", [None, np.nan, ""])
def test_samples_without_a_label_are_left_out_and_counted(missing, data):
    X, y = data
    found = es.screen(X, [missing] * 7 + [f"g{label}" for label in y[7:]])
    assert found.unlabelled == 7
    np.testing.assert_allclose(found.pvalue, es.screen(X[7:], y[7:]).pvalue)


def test_odd_names_and_groups(data):
    X, y = data
    frame = pd.DataFrame(np.c_[X, np.ones(240)], columns=["twin"] * 26)
    found = es.markers(frame, pd.Categorical(np.r_[99, y[1:] * 10], categories=[0, 5, 10, 20, 99]))
    assert (found.groups.tolist(), found.sizes[-1]) == ([0, 10, 20, 99], 1)
    assert found.pvalue[2, 24] < 1e-4
    assert (found.pvalue[:, -1] == 1).all()
    assert len(found.to_frame()) == 4 * 26


@pytest.mark.parametrize("y", [np.linspace(0, 1, 240), np.arange(240), np.linspace(0, 9, 240).round(1)])
def test_markers_refuse_a_continuous_label(y, data):
    with pytest.raises(ValueError, match="continuous"):
        es.markers(data[0], y)
