"""What each section of the tuned constants minimises, on seeds and shapes that the benchmarks do not report."""

from functools import cache

import numpy as np
from scipy import stats
from sklearn.metrics import log_loss

import entrosieve as es
from entrosieve.inverse.invert.peaks import basins

from .. import planning, public_tables, relations, tables
from ..batches import KERNEL, two_pools
from ..decays import TUNING_SHAPES, decay, total_variation
from ..impedance import CIRCUITS
from ..instruments import FREQUENCIES, OPTICS, measured, photon_counts
from ..phantoms import TUNED_SHAPES, brain
from ..problems import TUNING, Problem, peers, problem
from ..scattering import SAMPLES, errors, runs, truth_on
from ..studies import intensities

FIRST_SEED = 1_000_000
LAWS = stats.norm(), stats.gamma(3), stats.t(5), stats.beta(2, 4), stats.dweibull(2), stats.triang(0.2)


def decays(cases):
    """Yield mostly ordinary peaks, with some sharp lines and some very broad distributions."""
    for k in range(cases):
        yield decay(FIRST_SEED + k, TUNING_SHAPES, {0: (0.01, 0.05), 1: (0.8, 1.6)}.get(k % 6, (0.12, 0.6)))


def error_of(method):
    return lambda cases: np.mean(
        [total_variation(method(d.matrix, d.data).distribution, d.truth) for d in decays(cases)]
    )


@cache
def families(cases):
    """Return sets of problems, each with its best peer's error and its weight. Decays are what most users bring."""
    sets = [
        (
            [
                problem(name, FIRST_SEED + k)
                for k in range(cases // (6 if "decay" in name or "thermal" in name else 25))
            ],
            1,
        )
        for name in TUNING
    ]
    ordinary = [decay(FIRST_SEED + k, TUNING_SHAPES) for k in range(cases)]
    broad = [decay(FIRST_SEED + k, TUNING_SHAPES, (0.8, 1.6), (1, 1)) for k in range(cases // 8)]
    sets += [
        ([Problem(d.matrix, d.data, d.truth, None, None) for d in own], weight)
        for own, weight in ((ordinary, 8), (broad, 1))
    ]
    sets.append(
        (
            [
                Problem(KERNEL.matrix, *pair, None, None)
                for pair in zip(*two_pools(cases // 2, FIRST_SEED), strict=True)
            ],
            3,
        )
    )
    return [
        (own, np.mean([total_variation(np.array(peers(p)), p.truth) for p in own], axis=0).min(), weight)
        for own, weight in sets
    ]


def error_over_peers(cases):
    """The mean cube of the ratios, in which the worst families count most."""
    ratios = [
        np.mean([total_variation(es.invert(p.matrix, p.data, p.sigma).distribution, p.truth) for p in own])
        / best
        for own, best, _ in families(cases)
    ]
    return np.average(np.power(ratios, 3), weights=[weight for *_, weight in families(cases)])


def interval_score(cases):
    scores = []
    for d in decays(cases):
        low, high = es.invert(d.matrix, d.data).interval()
        scores.append(np.sum(high - low + 40 * np.abs(d.truth - d.truth.clip(low, high))))
    return np.mean(scores)


def brier_score(cases):
    """A peak is real if it is the first one found in a basin of the truth that holds 1% of the mass."""
    scores = []
    for d in decays(cases):
        labels, peaks = basins(d.truth), es.invert(d.matrix, d.data).peaks(least_probability=0)
        unfound = {label for label in labels if d.truth[labels == label].sum() > 0.01}
        for peak in peaks.sort_values("area", ascending=False).itertuples():
            label = labels[round(peak.position)]
            scores.append((peak.probability - (label in unfound)) ** 2)
            unfound.discard(label)
        scores += [1.0] * len(unfound)
    return np.sum(scores) / cases


def density_error(cases):
    logs = []
    for k in range(cases):
        law = LAWS[k % len(LAWS)]
        x = law.rvs(size=200 * 10 ** (k // len(LAWS) % 2), random_state=FIRST_SEED + k)
        at = np.linspace(*law.ppf([0.001, 0.999]), 400)
        logs.append(np.log(np.trapezoid((es.density(x).pdf(at) - law.pdf(at)) ** 2, at)))
    return np.exp(np.mean(logs))


def classifier_loss(cases):
    """Few or many features, of which a few differ in place and a few in spread."""
    losses = []
    for k in range(cases):
        rng, y = np.random.default_rng(FIRST_SEED + k), np.arange(400) % 2
        X, telling = rng.normal(size=(400, (12, 300)[k % 2])), rng.integers(1, 6)
        X[:, :telling] += rng.exponential(0.7, telling) * y[:, None]
        X[:, -2:] *= 1 + rng.exponential(0.5, 2) * y[:, None]
        losses.append(
            log_loss(y[100:], es.ComparisonClassifier().fit(X[:100], y[:100]).predict_proba(X[100:]))
        )
    return np.mean(losses)


def missed_share(cases):
    """The changes that small studies miss, where a false discovery costs as much as four."""
    costs = []
    for k in range(cases):
        study = intensities(
            ("normal", "heavy tails", "outliers", "spread")[k % 4], 3 + k % 9, False, FIRST_SEED + k, 1000
        )
        true, false = study.outcome(es.screen(study.X, study.group).qvalue)
        costs.append(1 - (true - 4 * false) / study.changed.sum())
    return np.mean(costs)


def lifetime_score(cases):
    """The mean log of the interval score and the error, on instruments with and without each flaw."""
    scores = []
    for k in range(cases):
        rng = np.random.default_rng(FIRST_SEED + k)
        tau, flaws = (
            rng.uniform(0.3, 6),
            rng.exponential([0.02, 0.05, 0.03]) * (rng.random(3) < [0.8, 0.3, 0.2]),
        )
        options = dict(zip(("dark", "shift", "scatter"), flaws, strict=True))
        time, response, counts = photon_counts(
            rng, tau, 10 ** rng.uniform(2.3, 6), rng.choice([12.5, 50]), **options
        )
        value, low, high = es.invert(es.kernels.lifetime(time, response), counts).statistics()[
            "mean_lifetime"
        ]
        scores.append(np.log(high - low + 40 * abs(tau - np.clip(tau, low, high)) + 4 * abs(value - tau)))
    return np.exp(np.nanmean(scores))


def circuit_error(cases):
    rng, own = (
        np.random.default_rng(FIRST_SEED),
        [c for name, c in CIRCUITS.items() if "not tuned" not in name],
    )
    misses = []
    for clean, arcs, floor in (own[k % len(own)] for k in range(cases)):
        fit = es.invert(es.kernels.drt(FREQUENCIES), measured(rng, clean, 10 ** rng.uniform(-3, -2), floor))
        misses.append(min(abs(np.abs(fit.distribution).sum() / np.abs(arcs).sum() - 1), 1))
    return np.mean(misses)


def particle_error(cases):
    found = []
    for name in (name for name in SAMPLES if "tuned on" in name):
        for lag, curve in runs(name)[: cases // 3]:
            fit = es.invert(es.kernels.dls(lag, unit="s", angle=90, **OPTICS), curve)
            found.append(errors(fit.distribution, truth_on(fit.grid, name), fit.grid)[0])
    return np.mean(found)


def myelin_score(cases):
    """The mean log of the pooled share's error and interval score, on brains of several shapes and T2."""
    scores = []
    for k in range(max(cases // 16, 1)):
        rng = np.random.default_rng(FIRST_SEED + k)
        pools = {"myelin": rng.uniform(11, 28), "water": rng.uniform(60, 95), "texture": 0.12 * (k % 3 == 2)}
        truth = brain(rng, (50, 100, 200, 300)[k % 4], TUNED_SHAPES[k // 3 % 4], size=40, **pools)
        batch = es.invert(
            es.kernels.spin_echo(truth.time), truth.image, mask=truth.mask, pool=True, cutoffs=[40]
        )
        share = batch.share(None, 40)
        missed = np.abs(truth.share - truth.share.clip(share.low, share.high))
        scores.append(
            np.log(np.nanmean(share.high - share.low + 40 * missed + 8 * np.abs(share - truth.share)))
        )
    return np.exp(np.mean(scores))


def table_loss(cases):
    """The public tables that are set aside for tuning."""
    return stats.gmean(
        [
            tables.validated(es.ComparisonClassifier(), *public_tables.load(*source))[0]
            for source in public_tables.TUNING[:cases]
        ]
    )


def relation_loss(cases):
    """The share of related features that is missed, where trends are six times as common as each other course."""
    missed = []
    for k in range(cases):
        rng = np.random.default_rng(FIRST_SEED + k)
        t, name = rng.random(200), (*relations.TRENDS * 6, *relations.COURSES)[7 * k % 33]
        X = rng.normal(np.outer(relations.course(name, t), np.arange(1000) < 100) / 4)
        missed.append(1 - relations.discoveries(es.screen(X, t).pvalue, 100)[0] / 100)
        X, y, covariates, _ = relations.confounded("linear", 200, "groups", FIRST_SEED + k, 100, 1000)
        X[y, 90:100] *= 2
        missed.append(1 - relations.discoveries(es.screen(X, y, covariates=covariates).pvalue, 100)[0] / 100)
    return np.mean(missed)


def plan_error(cases):
    """The geometric mean of the real errors of plans, for decays and recoveries of one to three pools, at any noise."""
    logs = []
    for k in range(cases // 10):
        rng = np.random.default_rng(FIRST_SEED + k)
        name, first, last = ("T1", 30, 1500) if k % 2 else ("T2", 6, 400)
        centres = np.geomspace(first, last, 4)[np.sort(rng.choice(4, 1 + k % 3, replace=False))]
        study = planning.STUDIES[name]._replace(
            pools=tuple((centre / 1.4, centre * 1.4, rng.uniform(0.3, 1)) for centre in centres),
            cutoff=2 * centres[0],
            sigma=np.exp(rng.uniform(np.log(0.004), np.log(0.04))),
            shapes=TUNING_SHAPES,
        )
        pilot = planning.pilot_of(study)
        for aim in ["total", "log_mean", (None, study.cutoff)][: 1 + centres.size]:
            for known in pilot, None:
                plan = planning.planned(study, aim, known)
                logs.append(np.log(planning.rms_errors(study, [aim], plan.positions, plan.repeats, 60, k)))
    return np.exp(np.mean(logs))


LOSSES = {
    "plan": plan_error,
    "tables": table_loss,
    "relations": relation_loss,
    "voxels": myelin_score,
    "pooling": myelin_score,
    "lifetimes": lifetime_score,
    "circuits": circuit_error,
    "particles": particle_error,
    "moderated": missed_share,
    "invert": error_over_peers,
    "bands": interval_score,
    "peaks": brier_score,
    "select": error_of(es.select),
    "density": density_error,
    "classifier": classifier_loss,
}
