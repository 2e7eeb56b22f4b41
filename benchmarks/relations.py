"""``screen`` with an ordered outcome, and with covariates: power, calibration and speed."""

from functools import partial

import numpy as np
from scipy import sparse, special, stats

import entrosieve as es

from .harness import RACE, gain, race, table

NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape) / 1.3,
    "skewed": lambda rng, shape: 1.3 * rng.exponential(size=shape),
}
# A feature's mean along a time from 0 to 1.
COURSES = {
    "line": lambda t: t,
    "saturation": lambda t: t / (0.15 + t),
    "switch": lambda t: special.expit(20 * (t - 0.6)),
    "late rise": lambda t: np.maximum(t - 0.6, 0),
    "U": lambda t: (t - 0.5) ** 2,
    "pulse": lambda t: np.exp(-(((t - 0.3) / 0.12) ** 2)),
    "one cycle": lambda t: np.sin(2 * np.pi * t),
    "two cycles": lambda t: np.sin(4 * np.pi * t),
    "three cycles": lambda t: np.cos(6 * np.pi * t + 1),
}
TRENDS = "line", "saturation", "switch", "late rise"


def course(name, t):
    values = COURSES[name](t)
    return (values - values.mean()) / values.std()


def spearman(X, y, tied=True):
    """Return two-sided p-values. Without ties, one quick sort gives the ranks."""
    own, rows = stats.rankdata(y), np.ascontiguousarray(X.T)
    if tied:
        ranks = stats.rankdata(rows, axis=1)
    else:
        np.put_along_axis(ranks := np.empty(rows.shape), rows.argsort(axis=1), np.arange(1.0, len(y) + 1), 1)
    ranks -= (len(y) + 1) / 2
    r = ranks @ stats.zscore(own) / np.sqrt(np.maximum(np.vecdot(ranks, ranks), 1e-300) * len(y))
    return 2 * special.stdtr(len(y) - 2, -np.abs(r) * np.sqrt((len(y) - 2) / (1 - r**2)))


def adjusted_t(X, y, terms):
    design = np.column_stack([np.ones(len(y)), terms])
    own, other = (part - design @ np.linalg.lstsq(design, part)[0] for part in (X, 1.0 * y))
    r = other @ own / np.linalg.norm(own, axis=0) / np.linalg.norm(other)
    freedom = len(y) - design.shape[1] - 1
    return 2 * special.stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r**2)))


def discoveries(pvalues, changed):
    """Return the true and the false ones at a rate of 5%, where the first features are those that changed."""
    found = stats.false_discovery_control(pvalues) <= 0.05
    return np.array([found[:changed].sum(), found[changed:].sum()])


def trends(repeats=10):
    for name in TRENDS:
        cells = []
        for size, noise in (
            (80, "normal"),
            (300, "normal"),
            (300, "heavy tails"),
            (2000, "skewed"),
            (300, None),
        ):
            ours, theirs = np.zeros((2, 2))
            for seed in range(repeats):
                rng = np.random.default_rng(seed)
                t = rng.random(size)
                means = np.outer(course(name, t), np.r_[rng.uniform(2, 5, 200), np.zeros(1800)]) / size**0.5
                X = (
                    means + NOISES[noise](rng, means.shape)
                    if noise
                    else rng.poisson(0.4 * np.exp(1.7 * means))
                )
                ours += discoveries(es.screen(X, t, normalize=False).pvalue, 200)
                theirs += discoveries(spearman(X, t), 200)
            ratio = gain("Discoveries, trends", "Spearman", ours[0] / theirs[0])
            cells.append(f"{ratio:.2f} ({ours[1] / ours.sum():.3f})")
        yield name, *cells


def shapes(size=150, repeats=1000):
    import dcor

    def statistic(x, y):
        return dcor.distance_correlation(x, y, method="mergesort")

    def spread(rng, t):
        return rng.normal(size=size) * (1 + t)

    def mean(name, rng, t):
        return 0.3 * course(name, t) + rng.normal(size=size)

    makers = {name: lambda rng, t, name=name: mean(name, rng, t) for name in COURSES if name not in TRENDS}
    for name, make in (makers | {"growing spread": spread}).items():
        rng, cells = np.random.default_rng(0), []
        pairs = [(make(rng, t), t) for t in rng.random((repeats, size))]
        null = [statistic(rng.permutation(x), t) for x, t in pairs * 8]
        for order in 1, -1:
            pvalues = np.array(
                [es.screen(pair[::order][0][:, None], pair[::order][1]).pvalue[0] for pair in pairs]
            )
            cells.append(float(np.mean(pvalues <= 0.05)))
        theirs = float(np.mean([statistic(*pair) for pair in pairs] > np.quantile(null, 0.95)))
        gain("Power, other relations", "distance correlation", np.mean(cells) / theirs)
        yield name, *cells, theirs


def calibration(features=200_000):
    outcomes = {
        "continuous": lambda rng, n: rng.normal(size=n),
        "four doses": lambda rng, n: rng.choice([0, 0.1, 1, 10], n),
        "85% zeros": lambda rng, n: rng.lognormal(size=n) * (np.arange(n) < 0.15 * n),
    }
    values = {
        "normal": lambda rng, shape: rng.normal(size=shape),
        "counts, 70% zeros": lambda rng, shape: rng.poisson(0.35, shape),
        "97% zeros": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.03),
    }
    for size in 70, 400:
        for outcome, make_y in outcomes.items():
            for kind, make_x in values.items():
                rng = np.random.default_rng(0)
                pvalues = np.concatenate(
                    [
                        es.screen(
                            make_x(rng, (size, features // 10)),
                            make_y(rng, size),
                            outcome="ordered",
                            normalize=False,
                        ).pvalue
                        for _ in range(10)
                    ]
                )
                yield (
                    size,
                    outcome,
                    kind,
                    *(f"{np.mean(pvalues <= level) / level:.2f}" for level in (0.05, 1e-2, 1e-3, 1e-4)),
                )


# How a confounder z acts on the label and on the features.
CONFOUNDERS = {
    "linear": lambda z: z[:, 0],
    "U": lambda z: z[:, 0] ** 2 - 1,
    "step": lambda z: np.sign(z[:, 0] - 0.3),
    "wave": lambda z: 1.4 * np.sin(2.5 * z[:, 0]),
    "three, linear": lambda z: z.sum(axis=1) / 1.7,
    "product of two": lambda z: z[:, 0] * z[:, 1],
    "batches": lambda z: np.sin(7.0 * (z[:, 0] // 0.7)) * 1.4,
}


def confounded(name, size, kind, seed, changed=200, features=2000):
    """Return X, y, the covariates, and the function of them that matters."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(size, {"three, linear": 3, "product of two": 2}.get(name, 1)))
    hidden = CONFOUNDERS[name](z)
    y = (
        hidden + rng.normal(size=size)
        if kind == "outcome"
        else rng.random(size) < special.expit(1.3 * hidden - 0.7)
    )
    effects = np.r_[rng.uniform(2.5, 6, changed), np.zeros(features - changed)] / (size**0.5 * y.std())
    means = np.outer(hidden, rng.normal(0, 0.8, features)) + np.outer(y, effects)
    X = rng.poisson(np.exp((0.7 * means).clip(-5, 4))) if kind == "counts" else rng.normal(means)
    return X, y, (z[:, 0] // 0.7).astype(str) if name == "batches" else z, hidden


def confounding(repeats=8):
    for name in CONFOUNDERS:
        cells = []
        for size, kind in (
            (30, "groups"),
            (100, "groups"),
            (400, "groups"),
            (3000, "groups"),
            (400, "counts"),
            (400, "outcome"),
        ):
            ours, theirs, shares = np.zeros(2), np.zeros(2), []
            for seed in range(repeats):
                X, y, covariates, hidden = confounded(name, size, kind, seed)
                ours += (
                    found := discoveries(es.screen(X, y, covariates=covariates, normalize=False).pvalue, 200)
                )
                shares.append(found[1] / max(found.sum(), 1))
                terms = covariates if name == "three, linear" else hidden
                if name == "batches":
                    terms = covariates[:, None] == np.unique(covariates)[1:]
                theirs += discoveries(adjusted_t(X, y, terms), 200)
            if kind != "counts":
                gain("Discoveries, confounders", "t-test, told their form", ours[0] / max(theirs[0], 1))
            cells.append(
                f"{np.mean(shares):.3f}" + f" / {ours[0] / max(theirs[0], 1):.2f}" * (kind != "counts")
            )
        yield name, *cells


def speed():
    rng = np.random.default_rng(0)
    for shape in (200, 5000), (2000, 2000), (50_000, 200):
        X, y = rng.normal(size=shape), rng.normal(size=shape[0])
        X[:, ::10] += 0.3 * y[:, None]
        name = f"{shape[0]:,} x {shape[1]:,}"
        ours, theirs = partial(es.screen, X, y, n_jobs=1), partial(spearman, X, y, tied=False)
        yield race("`screen`, an outcome", name, ours, Spearman=theirs)
    counts = rng.poisson(rng.lognormal(-2.5, 1, 1000) * rng.lognormal(0, 0.3, (20_000, 1)))
    stored, y, z = sparse.csr_array(counts), rng.random(20_000), rng.normal(size=(20_000, 2))
    scaled = counts / counts.sum(axis=1, keepdims=True)
    yield race(
        "`screen`, an outcome",
        "20,000 x 1,000 sparse counts",
        lambda: es.screen(stored, y, n_jobs=1),
        Spearman=lambda: spearman(scaled, y),
    )
    yield race(
        "`screen`, covariates",
        "The same, two groups and two covariates",
        lambda: es.screen(stored, y > 0.5, covariates=z, n_jobs=1),
        least_squares=lambda: adjusted_t(scaled, y > 0.5, z),
    )


def main():
    table(
        "Trends with an outcome",
        "True discoveries over Spearman's, and in brackets our false share, at a false discovery rate of 5%. 200 of 2,000 features follow the course; ten studies each.",
        ("Course", "80, normal", "300, normal", "300, heavy tails", "2,000, skewed", "300, counts"),
        trends(),
    )
    table(
        "Other relations",
        "Power at the 5% level, in 1,000 samples of 150. Distance correlation is symmetric, and is cut at its own permutation quantile.",
        (
            "Course",
            "The feature follows the outcome",
            "The outcome follows the feature",
            "Distance correlation",
        ),
        shapes(),
    )
    table(
        "Calibration with an outcome",
        "The share of 200,000 unrelated features under each level, over that level.",
        ("Samples", "Outcome", "Features", "0.05", "1e-2", "1e-3", "1e-4"),
        calibration(),
    )
    table(
        "Confounders",
        "The false share at a rate of 5% / true discoveries over those of a t-test that is told the confounder's exact form. 200 of 2,000 features change, and all follow the confounder; eight studies each.",
        ("Confounder", "30", "100", "400", "3,000", "400, counts", "400, outcome"),
        confounding(),
    )
    table(
        "Speed with an outcome",
        "Warm, one thread. Spearman's test is NumPy's sort and a product, or with ties SciPy's `rankdata`; the peers get counts as a dense table.",
        RACE,
        speed(),
        alone=True,
    )


if __name__ == "__main__":
    main()
