"""Error and speed of ``density``, and the power of ``compare``."""

import warnings
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np
from scipy import stats

import entrosieve as es

from .harness import RACE, gain, race, table
from .screening import alternatives


def normals(*components):
    return [(share, stats.norm(mean, deviation)) for share, mean, deviation in components]


# Marron and Wand (1992), Table 1. The normal-mixture base can match these.
MARRON_WAND = {
    "skewed": normals((0.2, 0, 1), (0.2, 1 / 2, 2 / 3), (0.6, 13 / 12, 5 / 9)),
    "strongly skewed": normals(*((1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8))),
    "kurtotic": normals((2 / 3, 0, 1), (1 / 3, 0, 0.1)),
    "outlier": normals((0.1, 0, 1), (0.9, 0, 0.1)),
    "bimodal": normals((0.5, -1, 2 / 3), (0.5, 1, 2 / 3)),
    "separated": normals((0.5, -1.5, 0.5), (0.5, 1.5, 0.5)),
    "skewed bimodal": normals((0.75, 0, 1), (0.25, 1.5, 1 / 3)),
    "trimodal": normals((0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)),
    "claw": normals((0.5, 0, 1), *((0.1, k / 2 - 1, 0.1) for k in range(5))),
    "smooth comb": normals(*((2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6))),
}
# No base can match these.
UNMATCHED = {
    "Laplace": [(1, stats.laplace())],
    "Gumbel": [(1, stats.gumbel_r())],
    "beta(2, 5)": [(1, stats.beta(2, 5))],
    "triangle": [(1, stats.triang(0.3))],
    "Weibull(1.5)": [(1, stats.weibull_min(1.5))],
    "half-normal": [(1, stats.halfnorm())],
    "Pareto(3)": [(1, stats.pareto(3))],
    "two gammas": [(0.6, stats.gamma(2)), (0.4, stats.gamma(30, scale=0.3))],
    "two Students": [(0.5, stats.t(3, -3)), (0.5, stats.t(3, 3))],
    "two logistics": [(0.7, stats.logistic()), (0.3, stats.logistic(4, 0.6))],
    "steps": [(0.5, stats.uniform(0, 1)), (0.5, stats.uniform(0, 3))],
    "skew normal": [(1, stats.skewnorm(6))],
}


def draw(shape, size, rng):
    counts = rng.multinomial(size, [share for share, _ in shape])
    return np.concatenate(
        [part.rvs(count, random_state=rng) for count, (_, part) in zip(counts, shape, strict=True)]
    )


def fftkde(x, rule, grid):
    from KDEpy import FFTKDE

    return np.interp(grid, *FFTKDE(bw=rule).fit(x).evaluate(4096), 0, 0)


def normal_mixture(x, grid):
    """Add components for as long as the BIC falls within two more."""
    from sklearn.mixture import GaussianMixture

    fits = []
    while len(fits) < 3 or np.argmin([bic for bic, _ in fits]) > len(fits) - 3:
        model = GaussianMixture(len(fits) + 1, covariance_type="spherical", tol=1e-4, random_state=0).fit(
            x[:, None]
        )
        fits.append((model.bic(x[:, None]), model))
    return np.exp(min(fits, key=lambda fit: fit[0])[1].score_samples(grid[:, None]))


def errors(shape, size, seeds, ours=True):
    """Return the mean integrated squared error of ``density``, or the least of the peers'."""
    grid, step = np.linspace(
        min(p.ppf(5e-4) for _, p in shape) - 0.5, max(p.isf(5e-4) for _, p in shape) + 0.5, 3000, retstep=True
    )
    truth, found = sum(share * part.pdf(grid) for share, part in shape), {}
    methods = {
        "scipy": lambda x: stats.gaussian_kde(x)(grid),
        "silverman": lambda x: fftkde(x, "silverman", grid),
        "ISJ": lambda x: fftkde(x, "ISJ", grid),
        "mixture": lambda x: normal_mixture(x, grid),
    }
    for seed in seeds:
        x = draw(shape, size, np.random.default_rng(seed))
        for name, method in ({"ours": lambda x: es.density(x).pdf(grid)} if ours else methods).items():
            with suppress(*(() if ours else (ValueError,))):  # ISJ finds no bandwidth for some samples
                found.setdefault(name, []).append(np.sum((method(x) - truth) ** 2) * step)
    return min(np.mean(values) for values in found.values() if values)


def accuracy(seeds=range(1000, 1020)):
    for title, shapes in ("Marron-Wand", MARRON_WAND), ("unmatched", UNMATCHED):
        ratios = []
        for name, shape in shapes.items():
            ratios.append(
                [errors(shape, size, seeds, ours=False) / errors(shape, size, seeds) for size in (200, 2000)]
            )
            yield name, *(gain("`density`", "three KDE rules, normal mixture", ratio) for ratio in ratios[-1])
        yield f"**{title}, geometric mean**", *np.exp(np.log(ratios).mean(axis=0))


def speed():
    shapes = {"gamma": [(1, stats.gamma(3))], "lognormal": [(1, stats.lognorm(0.6))]}
    for size in 200, 1_000_000:
        for name, shape in (shapes | {name: MARRON_WAND[name] for name in ("bimodal", "claw")}).items():
            x = np.random.default_rng(11).permutation(draw(shape, size, np.random.default_rng(11)))
            grid, job = np.linspace(x.min(), x.max(), 4096), f"`density`, {size:,} values"
            ours, theirs = lambda x=x, grid=grid: es.density(x).pdf(grid), partial(fftkde, x, "ISJ", grid)
            yield race(job, f"{job}, {name}", ours, KDEpy_ISJ=theirs)
    for size, digits in product((100, 100_000), (15, 1)):
        x, y = np.random.default_rng(11).normal([[0], [0.1]], size=(2, size)).round(digits)
        yield race(
            "`compare`",
            f"`compare`, {size:,} + {size:,}" + ", tied" * (digits == 1),
            lambda x=x, y=y: es.compare(x, y).pvalue,
            Anderson_Darling=lambda x=x, y=y: stats.anderson_ksamp([x, y]),
        )


def power(draws=1000):
    rng = np.random.default_rng(0)
    cases = [
        ("none", rng.normal(size=(50, 4 * draws)), 9),
        ("none, rounded", rng.normal(size=(50, 4 * draws)), 0),
    ]
    for name, other, digits in cases + [(name, other[:30], 9) for name, other in alternatives(rng, draws)]:
        pairs = list(zip(rng.normal(size=other.shape).round(digits).T, other.round(digits).T, strict=True))
        tests = es.compare, stats.ks_2samp, lambda x, y: stats.anderson_ksamp([x, y])
        rates = [float(np.mean([test(x, y).pvalue <= 0.05 for x, y in pairs])) for test in tests]
        if not name.startswith("none"):
            gain("Power of `compare`", "Anderson-Darling", rates[0] / max(rates[1:]))
        yield name, *rates


def fitted_normal(repeats=2000):
    shapes = {
        "normal": stats.norm(3, 2),
        "gamma(8)": stats.gamma(8),
        "gamma(2)": stats.gamma(2),
        "lognormal(0.3)": stats.lognorm(0.3),
        "Student(3)": stats.t(3),
        "Student(8)": stats.t(8),
        "Laplace": stats.laplace(),
        "uniform": stats.uniform(),
    }
    for name, truth in shapes.items():
        cells = []
        for size in 20, 50, 200, 1000:
            samples = truth.rvs((repeats, size), random_state=size)
            ours = np.mean([es.compare(x, stats.norm).pvalue <= 0.05 for x in samples])
            theirs = np.mean(stats.shapiro(samples, axis=1).pvalue <= 0.05)
            if name != "normal":
                gain("Power against a fitted normal", "Shapiro-Wilk", ours / theirs)
            cells.append(f"{ours:.3f} / {theirs:.3f}")
        yield name, *cells


def main():
    table(
        "Against a fitted normal",
        "The share of 2,000 samples that `compare` / Shapiro and Wilk's test rejects at 5%.",
        ("Truth", "20", "50", "200", "1,000"),
        fitted_normal(),
    )
    warnings.simplefilter("ignore")
    table(
        "Error of densities",
        "The integrated squared error of the best of SciPy's KDE, KDEpy's Silverman and ISJ rules and scikit-learn's normal mixture by BIC, picked for each case, over "
        "ours; above 1 we are better. Means of 20 samples. The Marron-Wand shapes are normal mixtures, which one of our bases can "
        "match; no base matches the others.",
        ("Shape", "n = 200", "n = 2,000"),
        accuracy(),
    )
    table(
        "Speed of densities",
        "Warm, one thread. A density is fitted and evaluated on 4,096 points. `compare` gives its p-value, and has not yet fitted its density. Silverman's rule is quicker than ISJ, and fails on several modes.",
        RACE,
        speed(),
        alone=True,
    )
    table(
        "Power of compare",
        "Rejections at the 5% level: 4,000 null draws of 50 + 50, and 1,000 draws of 30 + 30 for each difference.",
        ("Difference", "entrosieve", "Kolmogorov-Smirnov", "Anderson-Darling"),
        power(),
    )


if __name__ == "__main__":
    main()
