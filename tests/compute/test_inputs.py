"""Names are matched or refused, gaps are not numbers, and a damaged sparse matrix goes no further."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import entrosieve as es
from benchmarks.batches import KERNEL, two_pools

Y, BATCH = np.arange(60) // 30, np.arange(60) % 3
X = np.random.default_rng(0).normal(Y[:, None] + BATCH[:, None], 1, (60, 4))
ORDER = np.random.default_rng(0).permutation(60)
INDICES = {
    "numbers": pd.RangeIndex(100, 160),
    "words": pd.Index([f"s{k}" for k in range(60)]),
    "dates": pd.date_range("2020-01-01", periods=60),
    "pairs": pd.MultiIndex.from_product([list("abc"), range(20)]),
}


@pytest.mark.parametrize("kind", INDICES)
@pytest.mark.parametrize("job", [es.screen, es.markers])
def test_labels_follow_their_names(kind, job):
    frame, y, batch = (
        pd.DataFrame(X, INDICES[kind]),
        pd.Series(Y, INDICES[kind]),
        pd.Series(BATCH, INDICES[kind]),
    )
    for option in "strata", "replicates":
        expected = job(X, Y, **{option: BATCH}).components
        for table, labels in (frame, y.iloc[ORDER]), (frame, y.iloc[ORDER].to_frame()), (X, y):
            np.testing.assert_array_equal(job(table, labels, **{option: batch[::-1]}).components, expected)
    np.testing.assert_array_equal(job(frame[5:], y[::-1]).components, job(X[5:], Y[5:]).components)
    np.testing.assert_array_equal(job(frame, pd.Series(Y)).components, job(X, Y).components)


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (INDICES["words"], INDICES["words"].str.upper(), "lacks 60"),
        (INDICES["numbers"], INDICES["numbers"] + 1, "lacks 1"),
        (INDICES["numbers"], 100 + ORDER // 2, "more than once"),
        (None, ORDER, "another order"),
        (ORDER, None, "another order"),
        (None, 1.0 * ORDER, "another order"),
        (None, 1 + ORDER, "another order"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        es.screen(pd.DataFrame(X, rows), pd.Series(Y, labels))


def test_estimators_go_by_position():
    frame, y = pd.DataFrame(X, INDICES["words"]), pd.Series(Y, INDICES["words"][ORDER])
    for scores in es.score_func(frame, y)[0], es.ScoreSelector().fit(frame, y).scores_:
        np.testing.assert_array_equal(scores, es.screen(X, Y).score)


def test_markers_return_to_the_right_cells():
    cells = anndata.AnnData(X, pd.DataFrame(index=INDICES["words"]))
    shuffled = cells[ORDER].copy()
    es.markers(cells, Y).to_anndata(shuffled)
    assert shuffled.obs.rank_genes_groups_groups.tolist() == Y[ORDER].astype(str).tolist()


def test_weights_data_and_noise_follow_their_names():
    x, weights = pd.Series(X[:, 0], INDICES["words"]), pd.Series(1 + 9 * Y, INDICES["words"])
    assert es.density(x, weights=weights[::-1]).ppf(0.5) == es.density(X[:, 0], weights=1 + 9 * Y).ppf(0.5)
    names, data, sigma = INDICES["words"][:48], two_pools(1)[0][0], np.linspace(0.003, 0.006, 48)
    named = (
        pd.DataFrame(KERNEL.matrix, names),
        pd.Series(data, names)[::-1],
        pd.Series(sigma, names).sample(frac=1, random_state=0),
    )
    for job in es.invert, es.select:
        np.testing.assert_array_equal(job(*named).distribution, job(KERNEL.matrix, data, sigma).distribution)


def test_gaps_are_not_numbers():
    gaps, days = ORDER < 20, (X[:, 0] * 100).round()
    expected = np.where(gaps, np.nan, days)
    spans = pd.to_timedelta(expected, "D")
    for values in spans, pd.Timestamp("2020-01-01") + spans, pd.Timestamp("2020-01-01", tz="UTC") + spans:
        assert (
            es.screen(pd.DataFrame({"t": values, "x": 1.0}), Y).score[0]
            == es.screen(expected[:, None], Y).score[0]
        )
        np.testing.assert_array_equal(
            es.mid_ranks(values.to_numpy(values.dtype.base)), es.mid_ranks(expected)
        )
    masked = np.ma.array(days, mask=gaps)[:, None]
    np.testing.assert_array_equal(
        *(es.ScoreTransformer().fit_transform(x) for x in (masked, expected[:, None]))
    )
    for mask in (
        [1, np.nan, 0],
        np.ma.array([1, 1, 0], mask=[0, 1, 0]),
        np.array([1, "NaT", 0], "m8[s]"),
        pd.array([True, None, False]),
    ):
        assert es.select(KERNEL, two_pools(3)[0], mask=mask).status.tolist() == ["fitted", "masked", "masked"]


def damaged(kind, part, place, value):
    matrix = sparse.csr_array(X).asformat(kind)
    getattr(matrix, part)[place] = value
    return matrix


@pytest.mark.parametrize("kind", ["csr", "csc", "bsr", "coo"])
@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 0, 60), ("indices", 1, -1), ("indptr", 1, 10**6), ("indptr", -1, 999), ("indptr", 0, 1)],
)
def test_a_damaged_sparse_matrix_is_refused_everywhere(kind, part, place, value):
    if kind == "coo":
        part, value = ("row", value) if part == "indices" else ("col", 4 * value)
    matrix = damaged(kind, part, place, value)
    for call in (
        lambda: es.screen(matrix, Y),
        lambda: es.markers(matrix, Y, normalize=True),
        lambda: es.select(matrix, X[:, 0]),
        lambda: es.ComparisonClassifier().fit(matrix, Y),
        lambda: es.ScoreTransformer().fit(X).transform(matrix),
        lambda: es.ScoreSelector().fit(X, Y).transform(matrix),
    ):
        with pytest.raises(ValueError, match="damaged sparse"):
            call()


def test_stacks_and_axes_follow_their_names():
    time = pd.Series(KERNEL.axis, INDICES["words"][:48])
    curves, sigma = (
        pd.DataFrame(two_pools(3)[0], list("abc"), time.index),
        pd.Series([0.003, 0.004, 0.03], list("abc")),
    )
    kernel, mask = es.kernels.t2(time), pd.Series([False, True, True], list("abc"))
    expected = es.select(kernel, curves.to_numpy(), sigma.to_numpy(), mask=mask.to_numpy()).distribution
    found = es.select(kernel, curves.iloc[:, ::-1], sigma[::-1], mask=mask[::-1])
    np.testing.assert_array_equal(found.distribution, expected)
    np.testing.assert_allclose(
        es.select(kernel, curves.loc["b"][::-1], 0.004).distribution, expected[1], atol=1e-9
    )


def test_lists_keep_their_gaps():
    masked = np.ma.array(X, mask=X > 2)
    np.testing.assert_array_equal(es.screen(list(masked), Y).score, es.screen(masked, Y).score)
    np.testing.assert_array_equal(es.mid_ranks([1, pd.NA, 2, pd.NaT]), [0.25, np.nan, 0.75, np.nan])
