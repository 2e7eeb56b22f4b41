"""Plans, against brute force, closed forms, Elfving's theorem and fits of simulated samples."""

import itertools
import json
import pickle

import numpy as np
import pytest
from scipy import optimize

import entrosieve as es
from benchmarks import planning
from entrosieve.cli import main
from entrosieve.inverse.planning.a_optimal import Criterion, Limits, best_design
from entrosieve.inverse.planning.aims import gradients
from entrosieve.inverse.planning.model import model_of
from entrosieve.tuned import CURVE_WEIGHT

TIME = np.arange(1, 601) * 0.5
KERNEL = es.kernels.t2(TIME)


def loss(rows, aims, design):
    return np.trace(aims.T @ np.linalg.solve(np.eye(len(aims)) + rows.T * design @ rows, aims))


def designed(rows, aims, cost, budget, repeats=True):
    limits = Limits(np.ones(len(rows), bool), len(rows), cost, budget, repeats)
    return best_design(Criterion(rows[:, None], aims), limits)


@pytest.mark.parametrize("repeats", [False, True])
def test_designs_are_near_the_best_by_brute_force(repeats, rng):
    count, ratios = 6 if repeats else 11, []
    every = np.array(list(itertools.product(range(7 if repeats else 2), repeat=count)))
    for _ in range(20):
        rows, aims, cost = rng.normal(size=(count, 3)), rng.normal(size=(3, 2)), rng.uniform(1, 3, count)
        design = designed(rows, aims, cost, 7, repeats)
        assert design @ cost <= 7
        assert repeats or design.max() == 1
        ratios.append(loss(rows, aims, design) / min(loss(rows, aims, n) for n in every[every @ cost <= 7]))
    assert np.median(ratios) == pytest.approx(1)
    assert np.sqrt(ratios).mean() < 1.02


@pytest.mark.parametrize("slope", [0, 5])
def test_one_quantity_reaches_the_bound_of_elfvings_theorem(slope):
    time = np.linspace(0, 4, 200)
    rows, cost = 1e3 * np.exp(-np.outer(time, [0.3, 1.5, 6])), 1 + slope * time
    aim, prices = np.array([1.0, -0.5, 0.2]), np.tile(np.sqrt(cost), 2)
    bound = optimize.linprog(prices, A_eq=np.c_[rows.T, -rows.T], b_eq=aim).fun ** 2 / 5000
    assert loss(rows, aim[:, None], designed(rows, aim[:, None], cost, 5000)) == pytest.approx(
        bound, rel=0.02
    )


def test_very_many_candidates_give_as_good_a_plan_as_a_few():
    grid = np.geomspace(1, 1000, 40)
    few, many = (
        es.plan(es.kernels.t2(np.geomspace(1, 999, n), grid=grid), 20, aim="mean") for n in (500, 9000)
    )
    assert many.error[-1] == pytest.approx(few.error[-1], rel=0.02)


def test_a_decay_rate_is_best_measured_at_the_known_two_points():
    """The later is at x = 1 + exp(-x) lifetimes, and takes exp(x) times as many of the measurements."""
    time, x = np.linspace(0, 4, 201), optimize.brentq(lambda x: 1 + np.exp(-x) - x, 1, 2)
    rows = 1e3 * np.exp(-time)[:, None] * np.c_[np.ones(201), -time]
    design = designed(rows, np.array([[0.0], [1]]), np.ones(201), 1000)
    assert time[design > 0] == pytest.approx([0, x], abs=0.05)
    assert design[1:].sum() / design[0] == pytest.approx(np.exp(x), rel=0.05)


def test_separate_amounts_get_neymans_allocation():
    sigma, cost, weights = np.array([1, 2, 4]) * 1e-3, np.array([1.0, 4, 2]), np.ones(3)
    kernel = es.kernels.matrix(np.eye(3), grid=["quartz", "calcite", "illite"])
    plan = es.plan(kernel, sigma=sigma, aim=weights, cost=cost, budget=3000)
    # The sum's variance and the whole curve's, each over the least that it could be.
    stakes = np.sqrt((sigma / (sigma @ np.sqrt(cost))) ** 2 + CURVE_WEIGHT / np.sqrt(cost).sum() ** 2)
    best = 3000 * stakes / np.sqrt(cost) / (stakes @ np.sqrt(cost))
    assert plan.repeats == pytest.approx(best[plan.selected], rel=0.03)
    assert plan.sigma == pytest.approx(sigma[plan.selected] / np.sqrt(plan.repeats))
    assert plan.errors["weighted sum"] == pytest.approx(np.linalg.norm(plan.sigma), rel=1e-4)


def test_gradients_are_those_of_the_quotient_rule():
    model = model_of(KERNEL, np.exp(-(np.log(KERNEL.grid / 20) ** 2)), 3.0, None)
    mass, inside, logs = model.expected.distribution, KERNEL.grids[0].between(None, 33), np.log(KERNEL.grid)

    def of_mean(values):
        return (values - np.average(values, weights=mass)) / mass.sum()

    expected = {
        "total": np.ones(100),
        "mean": of_mean(KERNEL.grid),
        "log_mean": np.exp(np.average(logs, weights=mass)) * of_mean(logs),
        "share below 33": of_mean(inside),
        "weighted sum 5": logs,
    }
    found = gradients(KERNEL, model, ["total", "mean", "log_mean", (None, 33), logs])
    assert list(found) == list(expected)
    for name, weights in expected.items():
        np.testing.assert_allclose(found[name], model.features @ weights, rtol=1e-5, atol=1e-7)


def test_the_whole_distribution_ties_with_log_spacing_and_says_so():
    plan = es.plan(es.kernels.t2(np.arange(1, 1001)), 8)
    assert plan.repeats.tolist() == [1] * 8
    assert (plan.gains > 0).all()
    assert plan.least_error < plan.error[-1] <= plan.spacing.error
    assert not plan.beats_spacing
    assert "gains nothing" in str(plan)


@pytest.mark.parametrize(("name", "repeats"), [("T1", 4), ("Diffusion", 8)])
def test_a_plan_for_the_total_beats_log_spacing_and_has_the_error_that_it_claims(name, repeats):
    """The plan has the time of four repeats."""
    study = planning.STUDIES[name]
    plan = planning.planned(study, "total", None)
    (real,) = planning.rms_errors(study, ["total"], plan.positions, plan.repeats, 150)
    assert real < planning.rms_errors(study, ["total"], study.log_spacing(16), repeats, 150)[0]
    assert real == pytest.approx(plan.errors["total"], rel=0.25)
    assert planning.covered(study, "total", plan.schedule, 1, 40) >= 0.85


def test_spacing_matches_the_plan_in_the_time_that_is_claimed():
    options = {"aim": "total", "sigma": 0.01}
    plan = es.plan(KERNEL, budget=200, **options)
    assert plan.advantage > 1.5
    assert np.unique(plan.spacing.selected).size * plan.spacing.repeats == pytest.approx(200)
    longer = es.plan(KERNEL, budget=200 * plan.advantage, **options)
    assert longer.spacing.error == pytest.approx(plan.error[-1], rel=0.01)


def test_spacing_may_take_as_many_distinct_points_as_the_time_pays_for():
    x = np.arange(-50.0, 50)
    plan = es.plan(es.kernels.matrix(np.exp(-((x[:, None] - x) ** 2) / 30), x), 12, aim="mean")
    assert (plan.spacing.kind, plan.spacing.selected.size) == ("even", 12)


def test_dear_points_are_measured_less():
    kernel = es.kernels.t1(np.geomspace(1, 5000, 200))
    even, dear = (es.plan(kernel, 12, aim="log_mean", cost=cost) for cost in (1, lambda delay: 50 + delay))
    assert even.time == even.schedule.size == 12
    assert np.mean(dear.schedule > 1000) < 0.5 * np.mean(even.schedule > 1000)
    assert dear.time == pytest.approx(np.sum(50 + dear.schedule))
    capped = es.plan(kernel, 4, cost=50 + kernel.axis, budget=1e5)
    assert capped.selected.size <= 4
    assert 0.99e5 < capped.time <= 1e5


def test_several_aims_do_not_depend_on_their_units():
    fast = 1.0 * (KERNEL.grid < 5)
    small, large = (es.plan(KERNEL, 30, aim={"all": "total", "fast": unit * fast}) for unit in (1, 2.0**20))
    assert small.schedule.tolist() == large.schedule.tolist()
    assert large.errors["fast"] == pytest.approx(2**20 * small.errors["fast"])


def test_an_unknown_baseline_costs_accuracy():
    known, unknown = (es.plan(KERNEL, 20, aim="total", baseline=x).errors["total"] for x in (False, True))
    assert unknown > 2 * known


def test_a_pilot_moves_the_plan(rng):
    fast, slow = (es.invert(KERNEL, rng.normal(np.exp(-TIME / t), 0.003)) for t in (3, 100))
    assert np.median(es.plan(KERNEL, 6, fast).positions) < np.median(es.plan(KERNEL, 6, slow).positions) / 3


@pytest.mark.parametrize(
    "kernel",
    [
        es.kernels.dls(np.geomspace(1e-6, 1, 80)),
        es.kernels.drt(np.geomspace(0.1, 1e5, 40)),
        es.kernels.lifetime(np.arange(128) / 10, np.exp(-(((np.arange(128) - 10) / 2) ** 2))),
        es.kernels.spin_echo(np.arange(1, 33) * 10.0, unit="ms"),
        es.kernels.t1_t2(np.geomspace(1, 3000, 8), np.arange(1, 21) * 10.0, grid=12),
    ],
    ids=lambda kernel: kernel.name,
)
def test_every_figure_of_a_fit_can_be_aimed_at(kernel, rng):
    mass = np.exp(-(np.linspace(-5, 5, kernel.shape[1]) ** 2))
    clean = kernel.to_data(kernel.predict(mass / mass.sum(), {}))
    pilot = es.invert(kernel, clean + 1e-3 * np.abs(clean).max() * rng.normal(size=clean.shape))
    names = [name for name in pilot.statistics() if name != "tail_share"]
    plan = pickle.loads(pickle.dumps(es.plan(kernel, 12, pilot, aim=names)))
    assert list(plan.errors) == names
    assert plan.least_error < plan.error[-1] < 1
    assert plan.to_frame().repeats.sum() == len(plan.schedule) == 12
    assert plan.verdict in str(plan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": None}, "give size"),
        ({"aim": "median"}, "aim at mean, total, log_mean"),
        ({"aim": (None, 1e9)}, "all of the grid or none"),
        ({"aim": np.ones(7)}, "a weight for each bin"),
        ({"aim": np.zeros(100)}, "does not change"),
        ({"aim": []}, "empty"),
        ({"cost": TIME - 0.5}, "cost must be positive"),
        ({"cost": [1, 2]}, "one for each candidate"),
        ({"cost": 5, "budget": 4}, "one unit"),
        ({"repeats": True, "sigma": es.noise.Correlated(0.5)}, "leave out repeats"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        es.plan(KERNEL, **{"size": 8} | options)


def test_the_command_plans_a_file_that_it_can_invert(tmp_path, capsys, rng):
    def run(command, *paths):
        main([*command.split(), *map(str, paths), "--kernel", "t1", "--json"])
        return json.loads(capsys.readouterr().out)

    def measured(name, delays):
        signal = rng.normal(1 - 1.9 * np.exp(-delays / 300), 0.01)
        np.savetxt(tmp_path / name, np.c_[delays, signal], delimiter=",", header="delay,signal", comments="")
        return tmp_path / name

    options = "--range 1 5000 --aim log-mean,total --cutoff 100 --cost 2000 1 --budget 2e5"
    plan = run(f"plan {options}", measured("pilot.csv", np.geomspace(5, 3000, 24)))
    delays = np.sort(np.repeat(plan["positions"], plan["repeats"]))
    assert list(plan["expected_errors"]) == ["log_mean", "total", "share below 100"]
    assert np.sum(2000 + delays) == pytest.approx(plan["time"])
    assert 0.98 * 2e5 < plan["time"] <= 2e5
    (curve,) = run("invert --grid 3.3 6000", measured("next.csv", delays))["curves"]
    assert curve["log_mean"] == pytest.approx(300, rel=0.05)
