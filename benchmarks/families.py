"""Error and coverage of ``invert`` on families of problems that are unlike one another."""

import numpy as np
from scipy import optimize

import entrosieve as es
from entrosieve.inverse.invert.peaks import basins

from .decays import total_variation
from .harness import clock, duration, gain, table
from .inversion import band_figures
from .problems import FAMILIES, TUNING, peers, problem

SEEDS = range(40)
INTERVALS = "total", "share", "peak area", "peak position", "a peak of probability over 0.9 is real"


def hits(fit, p):
    """Yield each interval's name and whether it holds the truth.

    A peak is real if a true summit lies in its basin, or if it is the first sure peak on a true plateau or hump.
    """
    half, bins, true_labels, taken = p.truth.size // 2, np.arange(p.truth.size), basins(p.truth), set()
    total, share = fit.statistics()["total"], fit.share(None, half - 0.5)
    yield "total", total.low <= 1 <= total.high
    yield "share", share.low - 1e-9 <= p.truth[:half].sum() <= share.high + 1e-9
    for peak in fit.peaks().itertuples():
        inside, at = (peak.first_bin <= bins) & (bins <= peak.last_bin), round(peak.position)
        summits = p.summits[inside[p.summits.round().astype(int).clip(0, inside.size - 1)]]
        yield "peak area", peak.area_low <= p.truth[inside].sum() <= peak.area_high
        if summits.size == 1 and p.has_summits:
            yield "peak position", peak.position_low - 1e-9 <= summits[0] <= peak.position_high + 1e-9
        if peak.probability > 0.9:
            yield (
                INTERVALS[-1],
                summits.size > 0 or (p.truth[at] > 0.2 * p.truth.max() and true_labels[at] not in taken),
            )
            taken.add(true_labels[at])


def pruned(p):
    """Drop NNLS's least needed bin for as long as that costs less than the extended BIC asks, as one would for lines."""
    masses, misfit = optimize.nnls(p.matrix, p.data, maxiter=100 * p.truth.size)
    variance = p.sigma**2 if p.sigma else misfit**2 / max(p.data.size - np.count_nonzero(masses), 1)
    while (kept := np.flatnonzero(masses)).size > 1:
        costs = masses[kept] ** 2 / np.square(np.linalg.pinv(p.matrix[:, kept])).sum(axis=1)
        if costs.min() > variance * np.log(p.data.size * masses.size**2):
            break
        kept, masses = np.delete(kept, costs.argmin()), np.zeros(masses.size)
        masses[kept] = optimize.nnls(p.matrix[:, kept], p.data, maxiter=100 * p.truth.size)[0]
    return masses


def rows(found):
    ratios = {}
    for family in FAMILIES:
        problems = [problem(family, seed) for seed in SEEDS]
        fits, times = zip(
            *(clock(lambda p=p: es.invert(p.matrix, p.data, p.sigma)) for p in problems), strict=True
        )
        errors = np.mean(
            [
                total_variation(np.array([fit.distribution, *peers(p), pruned(p)]), p.truth)
                for fit, p in zip(fits, problems, strict=True)
            ],
            axis=0,
        )
        coverage = []
        for fit, p in zip(fits, problems, strict=True):
            coverage.append(band_figures(*fit.interval(), p.truth)[0])
            found += hits(fit, p)
        ratios[family], best = errors[0] / errors[1:].min(), errors[1:].argmin()
        peer = f"{('NNLS', 'GCV', 'chi-square', 'pruned')[best]} {errors[1 + best]:.3f}"
        if family not in TUNING:
            gain("`invert`, other kernels", "four forms of NNLS", 1 / ratios[family])
        yield (
            family + " (tuned on)" * (family in TUNING),
            f"{errors[0]:.3f}",
            peer,
            f"{ratios[family]:.2f}",
            f"{np.mean(coverage):.0%}",
            duration(np.median(times)),
        )
    for name, tuned in ("tuned on", True), ("the others", False):
        mean = np.exp(
            np.mean([np.log(ratio) for family, ratio in ratios.items() if (family in TUNING) == tuned])
        )
        yield f"**Geometric mean, {name}**", "", "", f"{mean:.2f}", "", ""


def main():
    found = []
    table(
        "Any kernel",
        "Mean total-variation error on 40 problems of each family, at signal-to-noise 50 to 1,000, beside the best of NNLS, NNLS pruned by the extended BIC, and "
        "Tikhonov's ridge by GCV and by the chi-square rule. The noise is given only where there are fewer points than bins. Coverage "
        "is by 95% bands, of the bins above a tenth of the highest.",
        ("Family", "Error", "Best peer", "Ratio", "Coverage", "Time"),
        rows(found),
    )
    table(
        "Intervals on any kernel",
        "How often each holds, over all those problems. The share is that of half the grid. Positions are of peaks that have one summit.",
        ("95% interval", "Share", "Cases"),
        (
            (name, f"{np.mean(own):.1%}", len(own))
            for name in INTERVALS
            if (own := [hit for key, hit in found if key == name])
        ),
    )


if __name__ == "__main__":
    main()
