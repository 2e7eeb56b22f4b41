"""Discoveries in studies of few samples, beside limma (in R) and PyDESeq2."""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import entrosieve as es

from .harness import RACE, SHARED, clock, duration, gain, seconds, speed_up, table
from .studies import counts, donors, intensities, leukaemia

SIZES, SEEDS = (3, 5, 10, 20), range(5)
KINDS = "normal", "raw intensities", "heavy tails", "outliers", "spread"


def limma(studies):
    """Return the q-values of limma-trend, or for counts of voom, as (settings, studies, features), and its least time."""
    with tempfile.TemporaryDirectory() as folder:
        for k, study in enumerate(studies):
            study.for_peers.astype(float).tofile(Path(folder, f"{k}.values"))
            design = {"group": study.group, "pair": 0 if study.pair is None else study.pair}
            design["counts"] = int(study.for_peers.dtype.kind == "i")
            pd.DataFrame(design).to_csv(Path(folder, f"{k}.design"))
        subprocess.run(
            ["Rscript", Path(__file__).with_name("limma.R"), folder], check=True, capture_output=True
        )
        found = np.stack(
            [np.fromfile(Path(folder, f"{k}.q")).reshape(3, -1) for k in range(len(studies))], axis=1
        )
        return found[..., :-1], found[..., -1].min()


def pydeseq2(study):
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    size = len(study.for_peers) // 2
    samples = pd.DataFrame(
        {"group": np.repeat(["a", "b"], size), "pair": np.tile(np.arange(size), 2).astype(str)}
    )
    design = "~group" if study.pair is None else "~pair + group"
    data = DeseqDataSet(
        counts=pd.DataFrame(study.for_peers), metadata=samples, design=design, quiet=True, n_cpus=1
    )
    data.deseq2()
    tests = DeseqStats(data, contrast=["group", "b", "a"], quiet=True, n_cpus=1)
    tests.summary()
    return tests.results_df.padj.to_numpy()


def families(seeds=SEEDS):
    """Yield a name, and for each size its studies."""
    for kind in *KINDS, "counts":
        for paired in (False, True)[: 1 if kind in ("raw intensities", "spread") else 2]:
            make = counts if kind == "counts" else intensities
            yield (
                kind + ", paired" * paired,
                [[make(kind, size, paired, seed) for seed in seeds] for size in SIZES],
            )
    if SHARED.is_dir():
        # Real genes move together, so one split's false share says little.
        yield "leukaemia", [[leukaemia(size, seed) for seed in range(8 * len(seeds))] for size in SIZES]


def ours(study, **options):
    return es.screen(study.X, study.group, strata=study.pair, n_jobs=1, **options).qvalue


def tally(studies, qvalues):
    """Return the mean true discoveries, and the mean false share."""
    found = np.array([study.outcome(q) for study, q in zip(studies, qvalues, strict=True)])
    return found[:, 0].mean(), (found[:, 1] / found.sum(axis=1).clip(1)).mean()


def figures(studies, peer, mine, *settings):
    """Return our true discoveries over those of the peer's best setting, and each one's mean false share."""
    (true, false), (theirs, their_false) = tally(studies, mine), max(tally(studies, qs) for qs in settings)
    if min(true, theirs) >= 10:
        gain("Discoveries, small studies", peer, true / theirs)
    return f"{true:.0f} / {theirs:.0f} = {true / max(theirs, 1):.2f}; {false:.3f}, {their_false:.3f}"


def beside_limma():
    for name, sets in families():
        yield (
            name,
            *(figures(studies, "limma", list(map(ours, studies)), *limma(studies)[0]) for studies in sets),
        )


def speed():
    for name, size in ("normal", 3), ("normal", 20), ("counts", 3), ("counts", 20):
        study = (counts if name == "counts" else intensities)(name, size, False, 0)
        mine, theirs = seconds(lambda study=study: ours(study)), limma([study] * 5)[1]
        ratio = speed_up("`screen`, small studies", "limma", theirs / mine)
        yield f"{name}, {size} + {size}", duration(mine), f"limma {duration(theirs)}", ratio


def beside_pydeseq2(seeds=range(3)):
    for name in "counts", "counts, paired", "cells of donors":
        for size in SIZES:
            if name == "cells of donors":
                made = [donors(size, seed) for seed in seeds]
            else:
                made = [(counts(name, size, "paired" in name, seed), None) for seed in seeds]
            studies = [study for study, _ in made]
            theirs, times = zip(*(clock(lambda s=study: pydeseq2(s)) for study in studies), strict=True)
            mine = [ours(study, replicates=donor) for study, donor in made]
            time = seconds(lambda first=made[0]: ours(first[0], replicates=first[1]))
            yield (
                f"{name}, {size} + {size}",
                figures(studies, "PyDESeq2", mine, theirs),
                duration(time),
                duration(min(times)),
            )


def main():
    warnings.simplefilter("ignore")
    cell = "Each cell has our true discoveries over the peer's at FDR 5%, then our false share and the peer's"
    table(
        "Small studies beside limma",
        f"{cell}, as means of five studies, or forty of leukaemia. The peer is limma-trend on logs, and voom with TMM on counts: plain, robust or after quantile normalisation, whichever finds most. "
        "A tenth of the features change; in the leukaemia table those changes are added to real patients, split at random.",
        ("Data", *(f"{size} + {size}" for size in SIZES)),
        beside_limma(),
    )
    table("Speed of small studies", "Warm, one thread. limma is timed inside R.", RACE, speed(), alone=True)
    table(
        "Counts beside PyDESeq2",
        f"{cell}, as means of three studies. One thread. For donors our time includes pooling the cells, and the peer's does not.",
        ("Data", "Discoveries", "Time", "PyDESeq2's"),
        beside_pydeseq2(),
    )


if __name__ == "__main__":
    main()
