import warnings

import numpy as np
import pytest
from scipy import sparse, stats

import entrosieve as es


@pytest.mark.parametrize("reference", [None, 2])
@pytest.mark.parametrize("stratified", [False, True])
def test_each_group_is_a_screening_of_two(reference, stratified, rng):
    y, strata = rng.integers(4, size=300), rng.integers(3, size=300) * stratified
    X = np.c_[
        rng.poisson(np.geomspace(0.02, 20, 12) * (1 + y[:, None])),
        rng.normal(y[:, None], size=(300, 4)).round(1),
    ]
    found = es.markers(X, y, reference, strata=strata)
    for row, group in enumerate(found.groups):
        kept = np.isin(y, [group, reference]) | (reference is None)
        alone = es.screen(X[kept], y[kept] == group, strata=strata[kept])
        np.testing.assert_allclose(found.components[row], alone.components, atol=1e-10)
        np.testing.assert_allclose(found.log10_pvalue[row], alone.log10_pvalue, rtol=1e-3, atol=1e-9)
        own, others = X[y == group], X[kept & (y != group)]
        np.testing.assert_allclose(found.expressing[row], (own > 0).mean(axis=0))
        if not stratified:
            np.testing.assert_allclose(
                found.auc[row], stats.mannwhitneyu(own, others).statistic / len(own) / len(others), atol=1e-12
            )


@pytest.mark.parametrize("degree", [1, 4])
def test_a_large_reference_gives_each_group_the_same_test(degree, rng, interpreted):
    y = np.r_[np.zeros(6000, int), np.repeat(np.arange(1, 11), [1, 2, 5, 10, 20, 30, 40, 60, 90, 200])]
    values, present = rng.gamma(2, 1 + (y[:, None] % 3 == 1), (y.size, 8)), rng.random((y.size, 8))
    X = np.c_[
        values[:, :3] * (present[:, :3] < [1, 0.5, 0.04]),
        values[:, 3].round(2) * (present[:, 3] < 0.6),  # ties that both sides share
        np.maximum(values[:, 4], 1.5) - 3,  # a floor that is not zero, and signs
        np.minimum(values[:, 5], 2),  # a vast tie at the top
        (values[:, 6] - 2) * (present[:, 6] < 0.7),  # and one in the middle
        np.where(present[:, 7] < 0.1, np.nan, values[:, 7] - 9 * (y == 5)),  # a group below all the rest
    ]
    found = es.markers(X, y, 0, degree=degree)
    slow = interpreted(lambda: es.markers(X, y, 0, degree=degree))
    np.testing.assert_allclose(slow.log10_pvalue, found.log10_pvalue, rtol=1e-7, atol=1e-9)
    for row, group in enumerate(found.groups):
        alone = es.screen(X[np.isin(y, [0, group])], y[np.isin(y, [0, group])], degree=degree)
        np.testing.assert_allclose(found.components[row], alone.components, atol=1e-10)
        np.testing.assert_allclose(found.log10_pvalue[row], alone.log10_pvalue, rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(found.auc[row], alone.auc, atol=1e-12)


def test_a_stratum_may_lack_the_group_or_the_reference(rng):
    y, strata = np.tile([0, 1, 2], 60), np.repeat([0, 1, 2, 3], 45)
    y[strata == 1], y[(strata == 2) & (y == 0)] = 0, 2
    X = rng.poisson(2, (180, 5))
    kept = y < 2
    alone = es.screen(X[kept], y[kept], strata=strata[kept])
    np.testing.assert_allclose(
        es.markers(X, y, 0, strata=strata).log10_pvalue[0], alone.log10_pvalue, rtol=1e-6
    )


def test_each_kind_of_difference_gets_its_word(rng):
    base, noise = rng.normal(size=(2, 600))
    others = [
        noise + 1,
        noise - 9,
        3 * noise,
        noise / 5,
        np.where(np.arange(600) % 7, noise / 3, 4 * np.sign(noise)) * 1.0,
        base,
    ]
    X = np.column_stack([np.r_[base, other] for other in others])
    X[:, 4] = np.r_[np.linspace(0, 1, 600), np.r_[np.linspace(0.1, 0.3, 300), np.linspace(0.7, 0.9, 300)]]
    assert es.screen(X, np.arange(1200) >= 600).difference.tolist() == [
        "higher",
        "lower",
        "wider",
        "narrower",
        "shape",
        "none",
    ]


def test_a_batch_effect_is_no_marker_within_strata(rng):
    batch = np.arange(600) % 3
    y = rng.random(600) < np.array([0.1, 0.5, 0.9])[batch]
    X = rng.normal(size=(600, 100)) + 2 * batch[:, None]
    X[:, 0] += y
    assert (es.screen(X, y).qvalue < 0.05).all()
    assert np.flatnonzero(es.screen(X, y, strata=batch).qvalue < 0.01).tolist() == [0]
    assert np.flatnonzero(
        es.screen(X, y + (np.arange(600) % 7 == 0) * 2, strata=batch).qvalue < 0.01
    ).tolist() == [0]
    with pytest.raises(ValueError, match="replicates"):
        es.screen(X, batch, strata=batch)


def test_replicates_compare_donors_not_cells(rng):
    donor = np.arange(1200) % 12
    X = rng.normal(size=(1200, 50)) + rng.normal(size=(12, 50))[donor]
    means = np.array([X[donor == d].mean(axis=0) for d in range(12)])
    assert (es.screen(X, donor < 6).qvalue < 0.05).mean() > 0.5
    expected = stats.mannwhitneyu(means[:6], means[6:], method="exact").pvalue
    np.testing.assert_allclose(es.screen(X, donor < 6, replicates=donor, degree=1).pvalue, expected)
    np.testing.assert_allclose(es.markers(X, donor < 6, replicates=donor, degree=1).pvalue[0], expected)
    treated = np.arange(1200) >= 600
    np.testing.assert_allclose(
        es.screen(X + treated[:, None], treated, replicates=donor, degree=1).pvalue, 2 / 2**12
    )


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.csc_array])
def test_normalize_divides_by_depth(container, rng):
    y = np.arange(200) % 2
    counts = rng.poisson(5 + 10 * y[:, None], (200, 40))
    found = es.markers(container(counts), y, normalize=True)
    by_hand = counts / counts.sum(axis=1, keepdims=True)
    assert found.qvalue.min() > 0.05
    alike = np.arange(200) < 100
    np.testing.assert_allclose(
        es.screen(container(counts), alike, normalize=True).pvalue, es.screen(by_hand, alike).pvalue
    )
    assert np.abs(found.log2_fold_change).max() < 0.3
    np.testing.assert_allclose(
        es.markers(counts, y, normalize=False).log2_fold_change[1], np.log2(3), atol=0.25
    )


def test_known_markers_and_scanpy(kang, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        import scanpy

        found = es.markers(kang, "cluster_id", layer="logcounts")
        found.to_anndata(kang)
        scanpy.pl.rank_genes_groups_dotplot(kang, n_genes=4, dendrogram=False, show=False)
        scanpy.pl.rank_genes_groups(kang, show=False)
        kang.write_h5ad(tmp_path / "written.h5ad")
        ours = scanpy.get.rank_genes_groups_df(kang, "B cells").set_index("names")
        kang.uns["log1p"] = {"base": 2}  # which scanpy has to be told
        scanpy.tl.rank_genes_groups(kang, "cluster_id", layer="logcounts", method="wilcoxon")
        theirs = scanpy.get.rank_genes_groups_df(kang, "B cells").set_index("names")
    seen = theirs.index[theirs.logfoldchanges.abs() < 20]  # on both sides
    np.testing.assert_allclose(ours.logfoldchanges[seen], theirs.logfoldchanges[seen], atol=1e-3)
    top = dict(zip(found.groups, found.features[found.ranking[:, :12]], strict=True))
    for group, gene in {"B cells": "CD74", "CD8 T cells": "CD8A", "FCGR3A+ Monocytes": "FCGR3A"}.items():
        assert gene in top[group]
    with pytest.raises(ValueError, match="no layer"):
        es.markers(kang, "cluster_id", layer="counts?")


def test_labels_and_genes_are_matched_by_name(kang):
    found = es.markers(kang, "cluster_id")
    np.testing.assert_array_equal(
        es.markers(kang, kang.obs.cluster_id.sample(frac=1, random_state=0)).pvalue, found.pvalue
    )
    reversed_genes = kang[:, ::-1].copy()
    found.to_anndata(reversed_genes)
    assert reversed_genes.uns["rank_genes_groups"]["names"][0][0] == found.features[found.ranking[0, 0]]
