"""Accuracy, bands and speed of ``invert`` and ``select``."""

import warnings

import numpy as np
from scipy import optimize

import entrosieve as es

from .decays import Tikhonov, decay, total_variation
from .harness import RACE, SHARED, clock, duration, gain, peak_bytes, race, seconds, speed_up, table

SEEDS = range(10_000, 10_150)  # tuning used seeds below 1,000 and other shapes


def deerlab(problem, bands=False):
    import deerlab as dl

    with warnings.catch_warnings(action="ignore"):
        return dl.snlls(
            problem.data, problem.matrix, lbl=np.zeros(problem.grid.size), reg=True, uq=bands, verbose=0
        )


def band_figures(low, high, truth):
    """Return the coverage of the bins above a tenth of the highest, and the interval score."""
    miss = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return np.mean(miss[truth > 0.1 * truth.max()] == 0), np.sum(high - low + 40 * miss)


def accuracy():
    methods = {
        "`invert`": lambda p: es.invert(p.matrix, p.data),
        "`select`, q = 1/2": lambda p: es.select(p.matrix, p.data).distribution,
        "`select`, q = 1": lambda p: es.select(p.matrix, p.data, q=1).distribution,
        "DeerLab": deerlab,
        "NNLS, GCV": lambda p: Tikhonov(p.matrix).gcv(p.data),
        "NNLS, chi-square rule": lambda p: Tikhonov(p.matrix).chi_square(p.data),
    }
    sets = [
        [decay(seed) for seed in SEEDS],
        [decay(seed, widths=(0.005, 0.03), peaks=(1, 1)) for seed in SEEDS[:40]],
        [decay(seed, widths=(0.8, 1.6), peaks=(1, 1)) for seed in SEEDS[:40]],
    ]
    banded = {
        "`invert`": lambda p: es.invert(p.matrix, p.data).interval(),
        "DeerLab": lambda p: deerlab(p, True).linUncert.ci(95).T,
    }
    errors, times = {}, {}
    for name, method in methods.items():
        method(sets[0][0])
        fits = [[clock(lambda p=p, method=method: method(p)) for p in problems] for problems in sets]
        errors[name] = [
            np.mean(
                [
                    total_variation(getattr(f, "distribution", getattr(f, "lin", f)), p.truth)
                    for (f, _), p in zip(found, problems, strict=True)
                ]
            )
            for found, problems in zip(fits, sets, strict=True)
        ]
        bands = ["", "", ""]
        if band := banded.get(name):
            band(sets[0][0])
            ends, taken = zip(*(clock(lambda p=p, band=band: band(p)) for p in sets[0]), strict=True)
            times[name] = np.mean(taken)
            figures = [band_figures(*pair, p.truth) for pair, p in zip(ends, sets[0], strict=True)]
            bands = [*np.mean(figures, axis=0), duration(times[name])]
        yield name, *errors[name], duration(np.mean([time for _, time in fits[0]])), *bands
    speed_up("`invert` with its bands", "DeerLab", times["DeerLab"] / times["`invert`"])
    for job, name in ("`invert`, decays", "`invert`"), ("`select`, decays", "`select`, q = 1/2"):
        for k, own in enumerate(errors[name]):
            best = min(list(methods)[3:], key=lambda peer, k=k: errors[peer][k])
            gain(job, best.partition(",")[0], errors[best][k] / own)


def coverage():
    hits = {"total": [], "log mean": [], "peak area": [], "pure noise gives a peak": []}
    for seed in range(10_000, 10_400):
        p = decay(seed)
        kernel = es.kernels.t2(p.time, grid=p.grid)
        fit = es.invert(kernel, p.data)
        figures = fit.statistics()
        hits["total"].append(figures["total"].low <= 1 <= figures["total"].high)
        hits["log mean"].append(
            figures["log_mean"].low <= np.exp(p.truth @ np.log(p.grid)) <= figures["log_mean"].high
        )
        for peak in fit.peaks().itertuples():
            area = p.truth[peak.first_bin : peak.last_bin + 1].sum()
            hits["peak area"].append(peak.area_low <= area <= peak.area_high)
        noise = np.random.default_rng(seed).normal(size=p.data.size)
        hits["pure noise gives a peak"].append(len(es.invert(kernel, noise).peaks()) > 0)
    return [(name, f"{np.mean(values):.1%}") for name, values in hits.items()]


def kronecker_nnls(factors, data):
    """Compress both axes by SVD, and solve ridge NNLS by the chi-square rule."""
    (u1, s1, v1), (u2, s2, v2) = (np.linalg.svd(factor, full_matrices=False) for factor in factors)
    i, j = np.nonzero(np.outer(s1, s2) > 1e-4 * s1[0] * s2[0])
    core = ((s1[i] * s2[j])[:, None, None] * v1[i, :, None] * v2[j, None, :]).reshape(i.size, -1)
    inside = (u1.T @ data @ u2)[i, j]
    outside, bins = np.sum(data**2) - inside @ inside, core.shape[1]
    wanted = 1.02 * (optimize.nnls(core, inside, maxiter=10**5)[1] ** 2 + outside)
    for ridge in s1[0] * s2[0] * np.geomspace(1e-3, 1e-6, 7):
        x = optimize.nnls(
            np.vstack([core, ridge * np.eye(bins)]), np.r_[inside, np.zeros(bins)], maxiter=10**5
        )[0]
        if np.sum((core @ x - inside) ** 2) + outside <= wanted:
            break
    return x


def speed():
    for points in 48, 2000, 20_000, 200_000:
        matrix = es.kernels.t2(np.arange(1, points + 1) / points).matrix
        truth = np.exp(-(((np.arange(100) - 30) / 5) ** 2)) + np.exp(-(((np.arange(100) - 65) / 4) ** 2))
        data = np.random.default_rng(points).normal(matrix @ truth, truth.sum() / 300)
        for job in es.invert, es.select:
            ours = lambda job=job, matrix=matrix, data=data: job(matrix, data)  # noqa: E731
            row = race(
                f"`{job.__name__}`, one curve",
                f"`{job.__name__}`, {points:,} points",
                ours,
                NNLS_with_GCV=lambda m=matrix, d=data: Tikhonov(m).gcv(d),
            )
            yield *row, f"{peak_bytes(ours) / 2**20:.0f} MiB"
    if SHARED.is_dir():
        rows = np.loadtxt(SHARED / "nmr" / "T1IRT2.dat", delimiter=",")
        kernel = es.kernels.t1_t2(np.geomspace(1, 3000, 16), np.arange(1, 1025) / 10)
        fit = es.invert(kernel, rows[:, ::2] + 1j * rows[:, 1::2])
        factors = 1 + fit.parameters["inversion"] / 2 * (kernel.factors[0] - 1), kernel.factors[1]
        residual = fit.data - factors[0] @ kronecker_nnls(factors, fit.data).reshape(32, 32) @ factors[1].T
        name = f"Berea T1-T2 map (residual {fit.residuals.std():.1f}, the peer's {residual.std():.1f})"
        ours = lambda: es.invert(kernel, fit.data)  # noqa: E731
        yield (
            *race("`invert`, a map", name, ours, Kronecker_NNLS=lambda: kronecker_nnls(factors, fit.data)),
            f"{peak_bytes(ours) / 2**20:.0f} MiB",
        )
    bins = np.arange(1000)
    blur = np.exp(-0.5 * ((bins[:, None] - bins) / 2) ** 2)
    data = np.random.default_rng(0).normal(blur @ np.exp(-(((bins - 300) / 40) ** 2)), 0.02)
    for job in es.invert, es.select:
        yield (
            f"`{job.__name__}`, a blur of 1,000 x 1,000",
            duration(seconds(lambda job=job: job(blur, data))),
            "none",
            "",
            "",
        )


def main():
    table(
        "Accuracy of inversion",
        "Mean total-variation error on 150 decays of one to three peaks (48 to 2,000 points, signal-to-noise 50 to 2,000, "
        "noise not given), 40 sharp lines and 40 very broad distributions, with seeds and three of four shapes not used in "
        "tuning. Coverage is by 95% bands, of the bins above a tenth of the highest. The interval score is the width plus 40 "
        "times the miss. A time is the mean for one curve with a new kernel.",
        ("Method", "Peaks", "Sharp", "Broad", "Time", "Coverage", "Interval score", "Time with bands"),
        accuracy(),
    )
    table(
        "Intervals",
        "How often the 95% interval holds the truth, on 400 such decays.",
        ("Figure", "Share"),
        coverage(),
    )
    table(
        "Speed of inversion",
        "One curve on 100 bins, without bands, warm, one thread. Memory is beyond the input.",
        (*RACE, "Memory"),
        speed(),
        alone=True,
    )


if __name__ == "__main__":
    main()
