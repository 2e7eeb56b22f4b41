"""Speed, memory, power and calibration of ``screen`` and ``markers``."""

import logging
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse, stats

import entrosieve as es

from .harness import RACE, SHARED, duration, gain, peak_bytes, race, seconds, table


def _stored(counts, normalised):
    counts = sparse.csr_matrix(counts.astype(np.float32))
    if normalised:
        depths = np.repeat(np.asarray(counts.sum(axis=1)).ravel(), np.diff(counts.indptr))
        counts.data = np.log1p(1e4 * counts.data / depths)
    return counts


def cells(samples, genes, groups, *, normalised=True, shallow=1.0, seed=0):
    """Return sparse counts, about a tenth of them above zero, and labels."""
    rng = np.random.default_rng(seed)
    means, labels = rng.lognormal(-2.9, 1.3, genes), rng.integers(groups, size=samples)
    folds = np.geomspace(1, shallow, groups)[:, None]
    blocks = []
    for part in np.array_split(labels, max(samples // 5000, 1)):
        rates = rng.lognormal(0, 0.4, (part.size, 1)) * means * folds[part]
        blocks.append(_stored(rng.poisson(rates), normalised))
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


def tissue(samples, genes, groups, *, level=-2.2, controls=1, normalised=True):
    """Return overdispersed counts of unlike cells, and labels. Group 0 is so many times as large as the others."""
    rng = np.random.default_rng(groups)
    means, labels = (
        rng.lognormal(level, 1.5, genes),
        np.maximum(rng.integers(groups + controls - 1, size=samples) - controls + 1, 0),
    )
    folds = np.where(rng.random((groups, genes)) < 0.75 / groups, rng.lognormal(0, 0.8, (groups, genes)), 1)
    blocks = []
    for part in np.array_split(labels, max(samples // 5000, 1)):
        rates = (
            rng.lognormal(0, 0.5, (part.size, 1))
            * means
            * folds[part]
            * rng.gamma(2, 0.5, (part.size, genes))
        )
        blocks.append(_stored(rng.poisson(rates), normalised))
    return sparse.vstack(blocks, format="csr"), labels


def inputs():
    """Yield a job, a name, a table, its labels, any reference, and whether the slow peers run too."""
    rng, job = np.random.default_rng(0), "`markers`, sparse"
    yield job, "100,000 x 3,000 normalised, 20 groups", *cells(100_000, 3000, 20), None, False
    yield job, "10,000 x 3,000 normalised, 20 groups", *cells(10_000, 3000, 20), None, False
    yield (
        job,
        "100,000 x 3,000 raw counts, 20 groups",
        *cells(100_000, 3000, 20, normalised=False),
        None,
        False,
    )
    job = "`markers`, sparse, unequal depths"
    yield job, "50,000 x 2,000 overdispersed, 15 groups", *tissue(50_000, 2000, 15), None, False
    yield job, "100,000 x 1,500, depths from 1 to 0.4", *cells(100_000, 1500, 20, shallow=0.4), None, False
    job = "`markers` and `screen`, dense"
    yield (
        job,
        "2,000 x 10,000, 2 groups",
        rng.normal(5, size=(2000, 10_000)),
        rng.integers(2, size=2000),
        None,
        True,
    )
    yield (
        job,
        "20,000 x 1,000, 8 groups",
        rng.gamma(2, size=(20_000, 1000)).astype(np.float32),
        rng.integers(8, size=20_000),
        None,
        False,
    )
    job = "`markers`, 500 groups and a reference"
    yield (
        job,
        "100,000 x 200, a third of them the reference",
        *tissue(100_000, 200, 500, level=-1, controls=250),
        0,
        False,
    )
    yield job, "60,000 x 500, a sixth the reference", *tissue(60_000, 500, 500, controls=100), 0, False
    yield job, "The same, raw counts", *tissue(60_000, 500, 500, controls=100, normalised=False), 0, False
    yield job, "50,000 x 1,000, a reference of 100 cells", *tissue(50_000, 1000, 500), 0, False
    labels = np.maximum(rng.integers(550, size=30_000) - 50, 0)
    yield (
        job,
        "30,000 x 200 dense, a tenth the reference",
        rng.gamma(2, size=(30_000, 200)).astype(np.float32),
        labels,
        0,
        False,
    )
    if SHARED.is_dir():
        colon = pd.read_csv(SHARED / "expression" / "colon.csv")
        labels = (colon.tissue == "tumor").to_numpy(int)
        yield (
            "`screen`, small",
            "colon, 62 x 2,000",
            np.log1p(colon.iloc[:, 1:].to_numpy()),
            labels,
            None,
            True,
        )


def speed():
    for job, name, X, labels, reference, others in inputs():
        call = es.screen if labels.max() == 1 else partial(es.markers, reference=reference)
        ours = lambda n, call=call, X=X, labels=labels: call(X, labels, n_jobs=n).qvalue  # noqa: E731
        row = race(job, f"{job}: {name}", partial(ours, 1), **peers(X, labels, 1, reference, others))
        yield (
            *row,
            f"{seconds(peers(X, labels, 2, reference)['illico'], 0.5) / seconds(partial(ours, 2), 0.5):.3g}x",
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
    for name in "colon.csv", "golub.csv.gz", "srbct.csv.gz":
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
            yield name, ours, theirs, gain("Discoveries, public tables", "Wilcoxon", ours / theirs)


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


def lepage(base, other):
    """Return p-values of Wilcoxon's and Ansari and Bradley's statistics together, for samples without ties."""
    ranks, share = stats.rankdata(np.vstack([base, other]), axis=0), len(base) / (len(base) + len(other))
    scores = stats.zscore([ranks, np.minimum(ranks, len(ranks) + 1 - ranks)], axis=1, ddof=1)
    return stats.chi2.sf(np.square(scores[:, : len(base)].sum(axis=1)).sum(axis=0) / (len(other) * share), 2)


def power_beside_lepage(draws=4000):
    """Add a test that sees both shift and spread, on draws of its own."""
    rng = np.random.default_rng(0)
    for (name, ours, *others), (_, other) in zip(power(draws), alternatives(rng, draws), strict=True):
        others.append(float(np.mean(lepage(rng.normal(size=other.shape), other) <= 1e-3)))
        gain(
            "Power of `screen`",
            ("Wilcoxon", "Kolmogorov-Smirnov", "Lepage")[np.argmax(others)],
            ours / max(others),
        )
        yield name, ours, *others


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
        "Warm, with p-values and q-values. Sparse inputs are CSR, with a tenth to a third of the values above zero. All but the last column "
        "are on one thread. illico does not split fewer than 256 genes, so on 200 its second thread idles.",
        (*RACE, "Over illico, two threads each"),
        speed(),
        alone=True,
    )
    table(
        "Growth of screening",
        "`markers` on 3,000 genes in 20 groups, two threads. Memory is the peak beyond the input, result included, over the input's size.",
        ("Cells", "Time", "Memory"),
        scaling(),
        alone=True,
    )
    if SHARED.is_dir():
        table(
            "Discoveries",
            "Genes at FDR 5% on the raw public tables, beside SciPy's asymptotic `mannwhitneyu`. Singh's prostate table is left out here and below: its floor differs from sample to sample, which gives the classes away to any test of shape.",
            ("Study", "entrosieve", "Wilcoxon", "Ratio"),
            discoveries(),
        )
    table(
        "Power",
        "At level 0.001, over 4,000 draws of 50 + 50 normal samples (500 + 500 in the last row).",
        ("Difference", "entrosieve", "Wilcoxon", "Kolmogorov-Smirnov", "Lepage"),
        power_beside_lepage(),
    )
    table(
        "Calibration",
        "The true rate over the stated p-value of the rank test, in 20 million permutations. Below 1 is cautious. The last column rests on 20 events.",
        ("Design", "1e-2", "1e-3", "1e-4", "1e-5", "1e-6"),
        calibration(),
    )


if __name__ == "__main__":
    main()
