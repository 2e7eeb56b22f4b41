"""``pool=True`` with kernels that have no prior of their own."""

import numpy as np

import entrosieve as es

from .harness import clock, duration, table
from .phantoms import anatomy


def stacks():
    """Yield a name, a kernel, curves of two components, a cut-off between those, and the true share below it."""
    rng, (y, x, radius, spots) = np.random.default_rng(3), anatomy(32)
    share, size = (
        np.select([spots, radius > 0.7], [0.05, 0.15], 0.3 + 0.2 * x)[..., None],
        (1 + 0.3 * y)[..., None],
    )

    def mixed(share, first, second):
        return share * first + (1 - share) * second

    time = np.arange(1, 101) * 4.0
    kernel, fast, slow = es.kernels.t2(time), np.exp(-time / 15), np.exp(-time / 90)
    yield "t2, 2% noise", kernel, rng.normal(size * mixed(share, fast, slow), 0.02), 40, share
    yield "t2, 0.1% noise", kernel, rng.normal(size * mixed(share, fast, slow), 0.001), 40, share
    listed = np.r_[np.full((5, 1), 0.9), rng.uniform(0.1, 0.4, (995, 1))]
    yield "t2, a list in no order", kernel, rng.normal(mixed(listed, fast, slow), 0.02), 40, listed
    own = (np.exp(-time / rng.uniform(*ends, (1000, 1))) for ends in ((8, 25), (70, 200)))
    yield "t2, a list of unlike curves", kernel, rng.normal(mixed(listed, *own), 0.005), 40, listed
    delay = np.geomspace(5, 5000, 24)
    clean = size * (1 - 1.9 * mixed(share, np.exp(-delay / 100), np.exp(-delay / 900)))
    yield "t1", es.kernels.t1(delay), rng.normal(clean, 0.02), 300, share
    b = np.linspace(0, 3000, 20)
    clean = size * mixed(share, np.exp(-3e-4 * b), np.exp(-2.5e-3 * b))
    yield (
        "diffusion, magnitudes",
        es.kernels.diffusion(b),
        np.hypot(rng.normal(clean, 0.01), rng.normal(0, 0.01, clean.shape)),
        9e-4,
        share,
    )
    grid = np.linspace(0, 1, 40)
    blur, peaks = (
        np.exp(-((np.linspace(0, 1, 60)[:, None] - grid) ** 2) / 0.03),
        np.exp(-((grid - [[0.35], [0.6]]) ** 2) / 0.004),
    )
    clean = size * mixed(share, *(peaks / peaks.sum(axis=1, keepdims=True) @ blur.T))
    yield "a blurring matrix", es.kernels.matrix(blur, grid=grid), rng.normal(clean, 0.03), 0.475, share
    lag = np.geomspace(1e-6, 0.1, 80)
    clean = 0.8 * mixed(share, np.exp(-lag / 1e-4), np.exp(-lag / 1e-3)) ** 2
    yield "dls", es.kernels.dls(lag), rng.normal(clean, 0.01), 3e-4, share


def row(name, kernel, curves, cutoff, truth):
    cells, truth = [name], truth[..., 0]
    for pool in False, True:
        batch, seconds = clock(
            lambda pool=pool: es.invert(kernel, curves, pool=pool, cutoffs=[cutoff], n_jobs=1)
        )
        missed = np.abs(batch.share_1 - truth)
        cells += [
            f"{missed.mean():.4f}",
            f"{missed[(truth == 0.05) | (truth == 0.9)].mean():.3f}",
            duration(seconds),
        ]
    share = batch.share(None, cutoff)
    return (
        *cells,
        f"{np.mean((share.low <= truth) & (truth <= share.high)):.0%}",
        f"{batch.lacks_errors().mean():.0%}",
    )


if __name__ == "__main__":
    row(*next(stacks()))
    table(
        "Pooling with other kernels",
        "About 1,000 curves of two components, on one thread. The error is the mean absolute one of the first's share, in all curves and in the few rare ones. "
        "The last column is the curves that the learnt prior did not suit, which keep their own answer.",
        ("Stack", "Error alone", "Rare", "Time", "Pooled", "Rare", "Time", "Covered", "Left alone"),
        (row(*case) for case in stacks()),
    )
