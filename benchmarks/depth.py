"""False and true genes when one half of the cells is sequenced less deeply, beside scanpy and illico."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse, stats

import entrosieve as es

from .harness import SHARED, table
from .screening import peers

SHARES, SEEDS = (0.85, 0.5, 0.25), range(5)


def sources():
    """Yield a name and raw counts."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-1.5, 1.5, 2000) * rng.lognormal(0, 0.5, (3000, 1))
    yield "simulated, 3,000 x 2,000", rng.poisson(rng.gamma(2, rates / 2))
    if SHARED.is_dir():
        import anndata

        kang = anndata.read_h5ad(SHARED / "cells" / "kang_pbmc_counts.h5ad")
        counts = kang.X.toarray().astype(int)
        yield "Kang, CD4 cells", counts[kang.obs.cluster_id.str.startswith("CD4")]
        yield "Kang, all cells", counts
        yield (
            "CEL-seq2, 274 cells",
            pd.read_csv(SHARED / "cells" / "sc_celseq2.count.csv.gz").to_numpy().T[:, ::4],
        )


def halves(counts, seed, change=False):
    """Split cells at random. Return their counts, the half of each, and which genes were changed.

    Changes are made by dropping reads, so real noise stays real: a tenth of the genes fall by 40% in either half,
    and a tenth keep their mean but vary more from cell to cell.
    """
    rng = np.random.default_rng(seed)
    half, kind = rng.permutation(len(counts)) % 2, rng.integers(10, size=counts.shape[1]) + 2 * (not change)
    affected = half[:, None] == rng.integers(2, size=kind.size)
    keep = np.where(affected & (kind == 0), 0.6, 1)
    keep = np.where(kind == 1, np.where(affected, rng.beta(0.5, 0.5, counts.shape), 0.5), keep)
    return rng.binomial(counts, keep), half, kind < 2


def shallower(counts, shares, seed):
    return np.random.default_rng([seed, 1]).binomial(counts, np.reshape(shares, (-1, 1)))


def logged(counts):
    """As scanpy's normalize_total and log1p leave them."""
    return sparse.csr_matrix(np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True)).astype(np.float32))


def scaled(counts):
    values = logged(counts).toarray()
    return ((values - values.mean(axis=0)) / values.std(axis=0).clip(1e-9)).clip(max=10)


def regressed(counts):
    values, depth = logged(counts).toarray(), np.c_[np.ones(len(counts)), counts.sum(axis=1)]
    values = values - depth @ np.linalg.lstsq(depth, values)[0]
    return (values / values.std(axis=0).clip(1e-9)).clip(max=10)


def ours(X, half):
    return es.markers(X, half, reference=0).qvalue[0] <= 0.05


def theirs(X, half):
    """Return the discoveries of scanpy's and illico's Wilcoxon tests, both with ties corrected."""
    calls = peers(X, half, 1, others=True)
    found = calls["scanpy"]()["pvals"]["1"], calls["illico"]().loc["1"].p_value.to_numpy()
    return [int((stats.false_discovery_control(np.nan_to_num(p, nan=1)) <= 0.05).sum()) for p in found]


def false_genes():
    for name, counts in sources():
        for share in SHARES:
            found = []
            for seed in SEEDS:
                X, half, _ = halves(counts, seed)
                X = shallower(X, np.where(half, share, 1), seed)
                found.append([ours(form(X), half).sum() for form in (np.asarray, logged, scaled, regressed)])
            yield name, f"{share:.0%}", *np.max(found, axis=0), *theirs(logged(X), half)


def true_genes():
    for name, counts in sources():
        for share in SHARES:
            found = []
            for seed in range(20):  # few discoveries make a noisy ratio
                X, half, changed = halves(counts, seed, change=True)
                uneven, even = (
                    ours(logged(shallower(X, shares, seed)), half)
                    for shares in (np.where(half, share, 1), share)
                )
                found.append(
                    [np.sum(genes & side) for genes in (uneven, even) for side in (changed, ~changed)]
                )
            true, false, best, _ = np.mean(found, axis=0)
            yield name, f"{share:.0%}", f"{true:.0f}", f"{best:.0f}", true / best, false / (true + false)


def main():
    warnings.simplefilter("ignore")
    table(
        "False genes from depth",
        "Genes at FDR 5% when a random half of the cells keeps only a share of its reads. Ours are the most of five splits, "
        "from each form of the table. The peers' are of one split, normalised and logged, with ties corrected.",
        ("Cells", "Share", "Raw", "Logged", "Scaled", "Regressed", "scanpy", "illico"),
        false_genes(),
    )
    table(
        "True genes at unequal depth",
        "The same, normalised and logged, with a tenth of the genes lowered by 40% and a tenth made more variable. Means of 20 splits.",
        ("Cells", "Share", "One half shallow", "Both shallow", "Ratio", "False share"),
        true_genes(),
    )


if __name__ == "__main__":
    main()
