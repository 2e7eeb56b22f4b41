"""Plans against logarithmic spacing in the same time, and joint selection against pivoted QR."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import entrosieve as es

from .batches import KERNEL, two_pools
from .decays import REPORT_SHAPES, SHAPES, total_variation
from .harness import duration, gain, seconds, table

SAMPLES = 500


class Study(NamedTuple):
    """An experiment, and the samples that it meets: pools as (lowest centre, highest centre, amount)."""

    make: Callable
    physics: Callable
    candidates: np.ndarray
    grid: np.ndarray
    pools: tuple
    cutoff: float
    usual: tuple  # the range that a careful user would space points over
    sigma: float
    cost: Callable = np.ones_like
    shapes: tuple = REPORT_SHAPES

    def samples(self, count, rng):
        """Return positions far finer than the grid, and each sample's masses there."""
        fine = np.geomspace(self.grid[0], self.grid[-1], 600)
        masses = np.zeros((count, fine.size))
        for mass in masses:
            for low, high, amount in self.pools:
                x = (np.log(fine) - rng.uniform(np.log(low), np.log(high))) / rng.uniform(0.1, 0.45)
                pool = SHAPES[rng.choice(self.shapes)](x)
                mass += amount * rng.uniform(0.6, 1.4) * pool / pool.sum()
        return fine, masses

    def fit(self, axis, repeats, fine, masses, rng):
        sigma = self.sigma / np.sqrt(np.broadcast_to(repeats, axis.shape))
        data = rng.normal(masses @ self.physics(axis[:, None], fine).T, sigma)
        return es.invert(self.make(axis, grid=self.grid), data, sigma, n_jobs=1)

    def log_spacing(self, size):
        zero = self.candidates[self.candidates == 0]
        return np.r_[zero, np.geomspace(*self.usual, size - zero.size)]


STUDIES = {
    "T2": Study(
        es.kernels.t2,
        lambda time, t2: np.exp(-time / t2),
        np.geomspace(1, 2000, 300),
        np.geomspace(2, 2000, 60),
        ((8, 16, 0.4), (90, 200, 0.6)),
        33,
        (1, 600),
        0.02,
    ),
    "T1": Study(
        es.kernels.t1,
        lambda delay, t1: 1 - 1.9 * np.exp(-delay / t1),
        np.geomspace(5, 10_000, 300),
        np.geomspace(10, 5000, 60),
        ((50, 100, 0.35), (600, 1200, 0.65)),
        250,
        (10, 10_000),
        0.04,
        lambda delay: 3000 + delay,
    ),
    "Diffusion": Study(
        es.kernels.diffusion,
        lambda b, d: np.exp(-b * d),
        np.arange(0.0, 3001, 5),
        np.geomspace(1e-4, 0.2, 60),
        ((7e-4, 1.5e-3, 0.8), (0.02, 0.05, 0.2)),
        0.006,
        (10, 2000),
        0.02,
    ),
}


def figure(aim, grid, mass, below):
    """Return the total, the mean log position or the share below the cut-off."""
    total = mass.sum(axis=-1)
    return total if aim == "total" else mass @ (np.log(grid) if aim == "log_mean" else below) / total


def rms_errors(study, aims, axis, repeats, count, seed=1):
    """Return each aim's real error, by fitting samples simulated from the physics."""
    rng = np.random.default_rng(seed)
    fine, masses = study.samples(count, rng)
    found = study.fit(axis, repeats, fine, masses, rng).distribution
    below = study.make(axis, grid=study.grid).grids[0].between(None, study.cutoff)
    nearest = np.abs(np.log(fine[:, None] / study.grid)).argmin(axis=1)
    misses = [
        total_variation(found, masses @ np.eye(study.grid.size)[nearest])
        if aim is None
        else figure(aim, study.grid, found, below) - figure(aim, fine, masses, fine < study.cutoff)
        for aim in aims
    ]
    return np.sqrt(np.mean(np.square(misses), axis=1))


def pilot_of(study):
    """Fit one other sample, measured once at 32 log-spaced points."""
    rng = np.random.default_rng(0)
    fine, masses = study.samples(1, rng)
    return study.fit(study.log_spacing(32), 1, fine, masses[0], rng)


def planned(study, aim, pilot):
    """Return the plan that has the time of 16 log-spaced points, four times each."""
    budget = 4 * study.cost(study.log_spacing(16)).sum()
    kernel = study.make(study.candidates, grid=study.grid)
    return es.plan(kernel, None, pilot, study.sigma, aim=aim, cost=study.cost, budget=budget)


def quantities():
    for name, study in STUDIES.items():
        pilot, aims = pilot_of(study), ["total", "log_mean", (None, study.cutoff), None]
        same, twice = (rms_errors(study, aims, study.log_spacing(16), n, SAMPLES) for n in (4, 8))
        for k, aim in enumerate(aims):
            for known in pilot, None:
                plan = planned(study, aim, known)
                (real,) = rms_errors(study, [aim], plan.positions, plan.repeats, SAMPLES)
                (rival,) = rms_errors(study, [aim], plan.spacing.positions, plan.spacing.repeats, SAMPLES)
                gain(
                    "`plan`, a quantity" if aim else "`plan`, the distribution", "log spacing", same[k] / real
                )
                yield (
                    f"{name}, {next(iter(plan.errors), 'whole distribution').replace('_', ' ')}",
                    "no" if known is None else "yes",
                    real,
                    *(f"{real / other:.2f}" for other in (same[k], twice[k], rival)),
                    f"{plan.error[-1] / plan.spacing.error:.2f}" + ", a win" * plan.beats_spacing,
                )


def covered(study, aim, axis, repeats, count):
    """Return how often the 95% interval of a figure holds the truth."""
    rng = np.random.default_rng(2)
    fine, masses = study.samples(count, rng)
    hits = []
    for mass in masses:
        fit = study.fit(axis, repeats, fine, mass, rng)
        _, low, high = fit.share(*aim) if isinstance(aim, tuple) else fit.statistics()[aim]
        truth = figure(aim, fine, mass, fine < study.cutoff)
        hits.append(low <= (np.exp(truth) if aim == "log_mean" else truth) <= high)
    return np.mean(hits)


def coverage():
    for name, study in STUDIES.items():
        for aim in "total", "log_mean", (None, study.cutoff):
            plan = planned(study, aim, pilot_of(study))
            designs = (plan.positions, plan.repeats), (plan.schedule, 1), (study.log_spacing(16), 4)
            yield (
                f"{name}, {next(iter(plan.errors)).replace('_', ' ')}",
                *(f"{covered(study, aim, *design, 100):.0%}" for design in designs),
            )


def speed():
    kernel = es.kernels.t2(np.arange(1, 1001))
    for name, options in {
        "8 points": {"size": 8},
        "8 measurements for a share": {"size": 8, "aim": (None, 33)},
        "Two quantities, unequal costs, some 800 measurements": {
            "aim": ["total", (None, 33)],
            "cost": 100 + kernel.axis,
            "budget": 1e5,
        },
    }.items():
        yield name, duration(seconds(lambda options=options: es.plan(kernel, **options), 0.5))


def joint():
    from pysensors import SSPOR
    from pysensors.basis import SVD

    known, new = two_pools(2000, 1)[0], two_pools(2000, 2)[0]

    def error(prediction, curves=new):
        return float(np.sqrt(np.mean((prediction - curves) ** 2)))

    def rebuilt(model, curves):
        # Its default is a ridge that takes the mean singular value for the noise, and shrinks every curve.
        return model.predict(curves[:, model.selected_sensors], method="unregularized")

    def regressed(model, curves):
        old, seen = (np.c_[np.ones(len(x)), x[:, model.selected_sensors]] for x in (known, curves))
        return seen @ np.linalg.lstsq(old, known)[0]

    for size in 3, 4, 6, 8:
        ours = es.select_jointly(KERNEL, known, size)
        models = [
            SSPOR(SVD(n, random_state=0), n_sensors=size).fit(known, quiet=True, seed=0)
            for n in range(2, size + 1)
        ]
        peers = [
            error(predict(min(models, key=lambda model: error(predict(model, known), known)), new))
            for predict in (rebuilt, regressed)
        ]
        own = error(ours.predict(new[:, ours.selected]))
        gain("`select_jointly`", "pivoted QR", min(peers) / own)
        yield size, own, *peers


def main():
    warnings.simplefilter("ignore")
    table(
        "Planning",
        f"Real root-mean-square error of `invert` on {SAMPLES} two-pool samples, simulated off the grid, for a plan with the "
        "time of 16 log-spaced points measured four times each. A T1 point costs 3 s and its delay. A pilot is the fit of one "
        "other sample. The log mean's error is relative, and the whole distribution's is total variation. The ratios are the "
        "plan's error over that of those 16 points; of the same with twice the time, where 1 or less means that the plan "
        "halves the time; and of the spacing that `plan` itself finds best, with what it claims for that ratio. "
        "Tuning used T2 and T1, and no diffusion. The claim that is called a win, 0.7 or less, was set from this table.",
        (
            "Aim",
            "Pilot",
            "Error",
            "Over log spacing",
            "With twice the time",
            "Over the best spacing",
            "Claimed",
        ),
        quantities(),
    )
    table(
        "Intervals after a plan",
        "How often the 95% interval holds the truth, on 100 such samples, for the plans with a pilot.",
        ("Aim", "Repeats averaged", "Repeats listed", "Log spacing"),
        coverage(),
    )
    table("Speed of planning", "From 1,000 echoes, warm, one thread.", ("Plan", "Time"), speed(), alone=True)
    table(
        "Joint selection",
        "Root-mean-square error on 2,000 new decays, predicted from the chosen values alone. The noise is 0.004. The peer is "
        "python-sensors, with the number of modes that is best on the known curves. It predicts by least squares on those "
        "modes, or by regression on the known curves.",
        ("Points", "entrosieve", "Pivoted QR", "Pivoted QR, then regression"),
        joint(),
    )


if __name__ == "__main__":
    main()
