"""Speed of batches, joint selection, and screening from disk."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import entrosieve as es

from .decays import Tikhonov, total_variation
from .harness import clock, duration, seconds, table

TIME, GRID = np.arange(1, 49) * 10.0, np.geomspace(10, 2000, 60)
KERNEL = es.kernels.t2(TIME, grid=GRID)


def two_pools(count, seed=0):
    """Return decays of a fast and a slow pool at signal-to-noise 250, and their distributions."""
    rng = np.random.default_rng(seed)
    truth = np.zeros((count, GRID.size))
    fast = rng.uniform(0.05, 0.3, (count, 1))
    for share, centres in (fast, (15, 30)), (1 - fast, (60, 110)):
        pool = np.exp(
            -0.5
            * (np.log(GRID / rng.uniform(*centres, (count, 1))) / rng.uniform(0.1, 0.25, (count, 1))) ** 2
        )
        truth += share * pool / pool.sum(axis=1, keepdims=True)
    return rng.normal(truth @ KERNEL.matrix.T, 1 / 250), truth


def batches():
    data, truth = two_pools(20_000)
    ridge = Tikhonov(KERNEL.matrix)
    found, peer = clock(lambda: np.array([ridge.chi_square(curve) for curve in data[:2000]]))
    yield (
        "NNLS, chi-square rule",
        duration(peer / 2000),
        "",
        "",
        float(total_variation(found, truth[:2000]).mean()),
    )
    for job in es.select, es.invert:
        job(KERNEL, data[:9])
        (fits, one), (_, two) = (clock(lambda job=job, n=n: job(KERNEL, data, n_jobs=n)) for n in (1, 2))
        error = float(total_variation(fits.distribution[:2000], truth[:2000]).mean())
        yield (
            f"`{job.__name__}`",
            duration(one / len(data)),
            f"{peer * 10 / one:.3g}x",
            f"{one / two:.2f}x",
            error,
        )


def joint():
    from pysensors import SSPOR
    from pysensors.basis import SVD

    known, new = two_pools(2000, 1)[0], two_pools(2000, 2)[0]
    for size in 3, 4, 6, 8:
        ours, theirs = (
            es.select_jointly(KERNEL, known, size),
            SSPOR(SVD(size), n_sensors=size).fit(known, quiet=True),
        )
        predictions = ours.predict(new[:, ours.selected]), theirs.predict(new[:, theirs.selected_sensors])
        yield size, *(float(np.sqrt(np.mean((prediction - new) ** 2))) for prediction in predictions)


def in_a_process(setup, call):
    """Return a call's time and the process' peak resident memory."""
    code = f"import time, re, numpy as np, entrosieve as es\n{setup}\nstart = time.perf_counter()\n{call}\n"
    code += "print(time.perf_counter() - start, re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    taken, peak = subprocess.check_output([sys.executable, "-c", code], text=True).split()[-2:]
    return duration(float(taken)), f"{int(peak) / 2**20:.2f} GiB"


def large():
    import anndata
    import pandas as pd
    from scipy import sparse

    from .screening import cells

    with tempfile.TemporaryDirectory() as folder:
        stack, atlas = Path(folder, "stack.npy"), Path(folder, "atlas.h5ad")
        np.save(stack, np.concatenate([two_pools(100_000, seed)[0] for seed in range(10)]))
        setup = f"from benchmarks.batches import KERNEL; data = np.load({str(stack)!r}, mmap_mode='r')"
        for job in "select", "invert":
            yield f"`{job}`, a million curves", *in_a_process(setup, f"es.{job}(KERNEL, data)")
        X, labels = cells(100_000, 2000, 20)
        groups = pd.DataFrame(
            {"group": pd.Categorical(np.random.default_rng(0).choice(labels, 10**6))},
            np.arange(10**6).astype(str),
        )
        anndata.AnnData(sparse.vstack([X] * 10, format="csr"), groups).write_h5ad(atlas)
        for place, backed in ("from disk", "r"), ("in memory", None):
            setup = f"import anndata; data = anndata.read_h5ad({str(atlas)!r}, backed={backed!r})"
            yield (
                f"`screen`, a million cells x 2,000 genes {place}",
                *in_a_process(setup, "es.screen(data, 'group')"),
            )
        band = sparse.vstack([X[:, :160]] * 10, format="csc")
        yield (
            f"one band of {band.nnz / 1e6:.0f} million values, one thread",
            duration(seconds(lambda: es.screen(band, groups.group, n_jobs=1))),
            "",
        )


def main():
    warnings.simplefilter("ignore")
    table(
        "Batches",
        "20,000 two-pool decays of 48 echoes on 60 bins, at signal-to-noise 250. The peer runs on the first 2,000 with its SVD "
        "done once, and every error (mean total variation) is on those.",
        ("Method", "A curve, one thread", "Speed-up", "Two threads over one", "Error"),
        batches(),
    )
    table(
        "Joint selection",
        "Root-mean-square error on 2,000 new decays, predicted from the chosen values alone. The noise is 0.004.",
        ("Points", "entrosieve", "Pivoted QR (python-sensors)"),
        joint(),
    )
    if "quick" not in sys.argv:
        table(
            "Large inputs",
            "Two threads, in a new process, with its peak resident memory. The cells are 100,000 repeated ten times, in 20 random groups, as CSR.",
            ("Job", "Time", "Memory"),
            large(),
        )


if __name__ == "__main__":
    main()
