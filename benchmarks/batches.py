"""Speed of stacks of curves, and of screening from disk."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy import optimize

import entrosieve as es

from .decays import Tikhonov, total_variation
from .harness import clock, duration, gain, seconds, speed_up, table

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


def triangles(count, echoes, spacing, bins, signal_to_noise):
    """Return a kernel, and decays of two triangular pools with their distributions."""
    rng, grid = np.random.default_rng(echoes), np.geomspace(spacing, 2000, bins)
    kernel, fast = (
        es.kernels.t2(spacing * np.arange(1, echoes + 1), grid=grid),
        rng.uniform(0.05, 0.4, (count, 1)),
    )
    truth = np.zeros((count, bins))
    for share, centres in (fast, (15, 30)), (1 - fast, (60, 150)):
        away = np.abs(np.log(grid / rng.uniform(*centres, (count, 1))))
        pool = np.maximum(1 - away / rng.uniform(0.25, 0.6, (count, 1)), 0)
        truth += share * pool / pool.sum(axis=1, keepdims=True)
    return kernel, rng.normal(truth @ kernel.matrix.T, 1 / signal_to_noise), truth


def stack_rows(name, kernel, data, truth, some=500):
    ridge, first = Tikhonov(kernel.matrix), data[:some]
    found, peer = clock(lambda: np.array([ridge.chi_square(curve) for curve in first]))
    plain, least = clock(lambda: np.array([optimize.nnls(kernel.matrix, curve)[0] for curve in first]))
    theirs = float(total_variation(found, truth[:some]).mean())
    yield name, "NNLS, chi-square rule", duration(peer / some), "", "", theirs
    yield (
        "",
        "NNLS, no ridge",
        duration(least / some),
        "",
        "",
        float(total_variation(plain, truth[:some]).mean()),
    )
    for job in es.select, es.invert:
        job(kernel, data[:9])
        (fits, one), (_, two) = (clock(lambda job=job, n=n: job(kernel, data, n_jobs=n)) for n in (1, 2))
        error, title = (
            float(total_variation(fits.distribution[:some], truth[:some]).mean()),
            f"`{job.__name__}`",
        )
        gain(f"{title}, stacks", "ridge NNLS", theirs / error)
        ratio = speed_up(f"{title}, stacks", "ridge NNLS", peer / some / (one / len(data)))
        yield "", title, duration(one / len(data)), ratio, f"{one / two:.2f}x", error


def batches(count=5000):
    yield from stack_rows("48 echoes, 60 bins, 250", KERNEL, *two_pools(count))
    yield from stack_rows("32 echoes, 40 bins, 100", *triangles(count, 32, 8.0, 40, 100))
    yield from stack_rows("200 echoes, 100 bins, 400", *triangles(count, 200, 2.0, 100, 400))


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
        np.save(stack, two_pools(512**2)[0].reshape(512, 512, -1))
        setup = f"from benchmarks.batches import KERNEL; data = np.load({str(stack)!r}, mmap_mode='r')"
        for job in "select", "invert":
            yield f"`{job}`, 512 x 512 curves of 48 echoes", *in_a_process(setup, f"es.{job}(KERNEL, data)")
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
        "Stacks",
        "5,000 two-pool decays. The peer is a loop over SciPy's NNLS, with its SVD done once. It runs on the first 500, and every "
        "error (mean total variation) is on those. Without a ridge it is quicker than we are, and gives spikes.",
        (
            "Stack, signal-to-noise",
            "Method",
            "A curve, one thread",
            "Speed-up",
            "Two threads over one",
            "Error",
        ),
        batches(),
        alone=True,
    )
    table(
        "Large inputs",
        "Two threads, in a new process, with its peak resident memory. The cells are 100,000 repeated ten times, in 20 random groups, as CSR.",
        ("Job", "Time", "Memory"),
        large(),
        alone=True,
    )


if __name__ == "__main__":
    main()
