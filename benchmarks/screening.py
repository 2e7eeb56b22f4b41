"""Speed, memory, power and calibration of ``screen`` and ``markers``."""

import logging
import sys
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse, stats

import entrosieve as es

from .harness import RACE, SHARED, duration, peak_bytes, race, seconds, table


def cells(samples, genes, groups, *, markers=0.0, normalised=True, shallow=1.0, seed=0):
    """Return sparse counts, about a tenth of them above zero, and labels. ``markers`` of the genes differ by group."""
    rng = np.random.default_rng(seed)
    means, labels = rng.lognormal(-2.9, 1.3, genes), rng.integers(groups, size=samples)
    folds = np.where(rng.random(genes) < markers, rng.lognormal(0, 0.7, (groups, genes)), 1)
    folds *= np.geomspace(1, shallow, groups)[:, None]
    blocks = []
    for part in np.array_split(labels, max(samples // 5000, 1)):
        counts = sparse.csr_matrix(
            rng.poisson(rng.lognormal(0, 0.4, (part.size, 1)) * means * folds[part]).astype(np.float32)
        )
        if normalised:
            counts.data = np.log1p(
                1e4 * counts.data / np.repeat(np.asarray(counts.sum(axis=1)).ravel(), np.diff(counts.indptr))
            )
        blocks.append(counts)
    return sparse.vstack(blocks, format="csr"), labels


def peers(X, labels, threads, reference=None, others=False):
    import anndata
    import scanpy
    from illico import asymptotic_wilcoxon
    from loguru import logger

    logger.remove()
    logging.disable(logging.WARNING)
    data = anndata.AnnData(
        X, pd.DataFrame({"group": pd.Categorical(labels.astype(str))}, np.arange(labels.size).astype(str))
    )
    control = None if reference is None else str(reference)
    calls = {
        "illico": lambda: asymptotic_wilcoxon(
            data, is_log1p=True, group_keys="group", reference=control, n_threads=threads
        )
    }
    if others:
        calls["scanpy"] = lambda: (
            scanpy.tl.rank_genes_groups(data, "group", method="wilcoxon", tie_correct=True)
            or data.uns["rank_genes_groups"]
        )
        if not sparse.issparse(X):
            calls["SciPy"] = lambda: stats.mannwhitneyu(X[labels == 0], X[labels == 1], method="asymptotic")
    return calls


def inputs():
    yield "100,000 x 3,000 sparse normalised, 20 groups", *cells(100_000, 3000, 20), None, False
    rng = np.random.default_rng(0)
    yield (
        "2,000 x 10,000 dense, 2 groups",
        rng.normal(5, size=(2000, 10_000)),
        rng.integers(2, size=2000),
        None,
        True,
    )
    yield "100,000 x 3,000 raw counts, 20 groups", *cells(100_000, 3000, 20, normalised=False), None, False
    yield "100,000 x 3,000, half of the genes markers", *cells(100_000, 3000, 20, markers=0.5), None, False
    yield "100,000 x 3,000, depths from 1 to 0.4", *cells(100_000, 3000, 20, shallow=0.4), None, False
    X, labels = cells(100_000, 1000, 1050)
    yield "100,000 x 1,000, 1,000 groups against a reference of 5%", X, np.maximum(labels - 49, 0), 0, False
    yield "10,000 x 3,000 sparse normalised, 20 groups", *cells(10_000, 3000, 20), None, True
    if SHARED.is_dir():
        colon = pd.read_csv(SHARED / "expression" / "colon.csv")
        yield (
            "colon, 62 x 2,000",
            np.log1p(colon.iloc[:, 1:].to_numpy()),
            (colon.tissue == "tumor").to_numpy(int),
            None,
            True,
        )


def speed():
    for name, X, labels, reference, others in inputs():
        for threads in (1, 2) if X.shape[0] > 100 else (1,):
            job = es.screen if labels.max() == 1 else es.markers
            options = {"n_jobs": threads} | ({} if reference is None else {"reference": reference})
            ours = lambda job=job, X=X, labels=labels, options=options: job(X, labels, **options).qvalue  # noqa: E731
            yield (
                *race(
                    f"`{job.__name__}`, {name}",
                    ours,
                    **peers(X, labels, threads, reference, others and threads == 1),
                ),
                threads,
            )


def scaling():
    for samples in 10_000, 100_000:
        X, labels = cells(samples, 3000, 20)
        call = lambda X=X, labels=labels: es.markers(X, labels, n_jobs=2)  # noqa: E731
        yield (
            f"{samples:,}",
            duration(seconds(call)),
            f"{peak_bytes(call) / (X.data.nbytes + X.indices.nbytes):.2f}",
        )


def studies():
    """Yield the name, table and labels of each public expression study."""
    for name in "colon.csv", "golub.csv.gz", "singh_prostate_efron.csv.gz", "srbct.csv.gz":
        frame = pd.read_csv(SHARED / "expression" / name)
        yield name.split(".")[0], frame.iloc[:, 1:].to_numpy(float), frame.iloc[:, 0].to_numpy()
    frame = pd.read_csv(SHARED / "expression" / "Leukemia_hgu95av2.gct", sep="\t", skiprows=2).iloc[:, 2:]
    yield "leukemia", frame.to_numpy().T, frame.columns.str[:3].to_numpy()


def discoveries():
    for name, X, labels in studies():
        if len(groups := np.unique(labels)) == 2:
            pvalues = stats.mannwhitneyu(
                X[labels == groups[0]], X[labels == groups[1]], method="asymptotic"
            ).pvalue
            ours, theirs = (
                int((q <= 0.05).sum())
                for q in (es.screen(X, labels).qvalue, stats.false_discovery_control(pvalues))
            )
            yield name, ours, theirs, ours / theirs


def alternatives(rng, draws):
    """Yield samples of 50 (500 for the last) that differ from the standard normal in one way."""
    noise = rng.normal(size=(50, draws))
    yield "shift of 0.8", noise + 0.8
    yield "spread times 2.5", 2.5 * noise
    yield "two modes", 0.35 * noise + 1.3 * rng.choice([-1, 1], noise.shape)
    yield "a tenth moved by 3", rng.normal(size=(500, draws)) + 3 * (rng.random((500, draws)) < 0.1)


def power(draws=4000):
    rng = np.random.default_rng(0)
    for name, other in alternatives(rng, draws):
        base = rng.normal(size=other.shape)
        ours = es.screen(np.vstack([base, other]), np.arange(2 * len(base)) >= len(base)).pvalue
        tests = ours, stats.mannwhitneyu(base, other).pvalue, stats.ks_2samp(base, other).pvalue
        yield name, *(float(np.mean(pvalues <= 1e-3)) for pvalues in tests)


def null_rates(values, sizes, draws, levels, **options):
    """Return the true rate over the stated p-value, at the p-values nearest to these levels."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    step = min(draws, 4_000_000 // labels.size)
    shuffled = (
        rng.permuted(np.tile(np.asarray(values, float), (step, 1)), axis=1).T for _ in range(draws // step)
    )
    pvalues = np.sort(np.concatenate([es.screen(X, labels, **options).pvalue for X in shuffled]))
    stated = pvalues[(np.array(levels) * pvalues.size).astype(int)]
    return np.searchsorted(pvalues, stated * (1 + 1e-4)) / pvalues.size / stated


def calibration():
    counts = np.random.default_rng(0).geometric(0.6, 30)
    designs = {
        "continuous, 11 + 19": (np.arange(30), (11, 19)),
        "continuous, 5 + 60": (np.arange(65), (60, 5)),
        "counts with many ties, 20 + 40": (np.r_[counts, np.zeros(30)], (20, 40)),
        "10 of 150 above zero, group of 12": (np.r_[counts[:10], np.zeros(140)], (138, 12)),
        "12 of 120 above zero, groups of 5, 15, 100": (np.r_[counts[:12], np.zeros(108)], (5, 15, 100)),
    }
    for name, (values, sizes) in designs.items():
        with patch("entrosieve.screening.analysis.LEAST_SHARING", np.inf):
            yield name, *null_rates(values, sizes, 20_000_000, [1e-2, 1e-3, 1e-4, 1e-5, 1e-6])


def main():
    warnings.simplefilter("ignore")
    table(
        "Speed of screening",
        "Warm, with p-values and q-values. Sparse inputs are CSR, with a tenth of the values above zero.",
        (*RACE, "Threads"),
        speed(),
    )
    if "speed" in sys.argv:
        return
    table(
        "Growth of screening",
        "`markers` on 3,000 genes in 20 groups, two threads. Memory is the peak beyond the input, result included, over the input's size.",
        ("Cells", "Time", "Memory"),
        scaling(),
    )
    if SHARED.is_dir():
        table(
            "Discoveries",
            "Genes at FDR 5% on the raw public tables, beside SciPy's asymptotic `mannwhitneyu`.",
            ("Study", "entrosieve", "Wilcoxon", "Ratio"),
            discoveries(),
        )
    table(
        "Power",
        "At level 0.001, over 4,000 draws of 50 + 50 normal samples (500 + 500 in the last row).",
        ("Difference", "entrosieve", "Wilcoxon", "Kolmogorov-Smirnov"),
        power(),
    )
    table(
        "Calibration",
        "The true rate over the stated p-value of the rank test, in 20 million permutations. Below 1 is cautious. The last column rests on 20 events.",
        ("Design", "1e-2", "1e-3", "1e-4", "1e-5", "1e-6"),
        calibration(),
    )


if __name__ == "__main__":
    main()
