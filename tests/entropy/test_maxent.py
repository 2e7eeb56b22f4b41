import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import entrosieve as es

DIE = np.arange(1, 7)


def test_jaynes_die():
    root = optimize.brentq(lambda x: (DIE - 4.5) @ x**DIE, 1, 2, xtol=1e-15)
    found = es.maxent(DIE, 4.5)
    np.testing.assert_allclose(found.distribution, root**DIE / np.sum(root**DIE), atol=1e-12)
    np.testing.assert_allclose(np.exp(found.z + found.multipliers[0] * DIE) / 6, found.distribution)


@pytest.mark.parametrize("unit", [1, 1e-12, 1e12])
def test_two_moments_give_the_normal(unit):
    x, step = np.linspace(-30, 30, 6001, retstep=True)
    found = es.maxent([x * unit, (x * unit) ** 2], [unit, 1.25 * unit**2])
    np.testing.assert_allclose(found.distribution / step, stats.norm(1, 0.5).pdf(x), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "negative_entropy"),
    [
        ({}, lambda r: special.xlogy(r, r)),
        ({"q": 0.5}, lambda r: r**2),
        ({"q": 0.3}, lambda r: r ** (1 / 0.3)),
        ({"q": 0.8}, lambda r: r ** (1 / 0.8)),
        ({"entropy": "log"}, lambda r: -np.log(r)),
    ],
)
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # from the reference solver
def test_each_entropy_matches_a_general_solver(options, negative_entropy, rng):
    features, prior = rng.normal(size=(3, 12)), rng.dirichlet(np.full(12, 5))
    targets = features @ rng.dirichlet(np.full(12, 0.4))
    constraint = optimize.LinearConstraint(np.vstack([features, np.ones(12)]), *[np.r_[targets, 1]] * 2)
    settings = {
        "method": "SLSQP",
        "bounds": [(1e-9, 1)] * 12,
        "constraints": constraint,
        "options": {"ftol": 1e-14, "maxiter": 999},
    }
    expected = optimize.minimize(
        lambda p: prior @ negative_entropy(np.maximum(p, 1e-9) / prior), prior, **settings
    ).x
    found = es.maxent(features, targets, prior=prior, **options)
    np.testing.assert_allclose(found.distribution, expected, atol=2e-5)
    np.testing.assert_allclose(found.moments, targets, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"q": 0.5}, {"entropy": "log"}])
def test_redundant_and_extreme_constraints(options):
    redundant = es.maxent([DIE, 2 * DIE + 1, np.ones(6)], [4.5, 10, 1], **options)
    np.testing.assert_allclose(
        redundant.distribution, es.maxent(DIE, 4.5, **options).distribution, atol=1e-10
    )
    np.testing.assert_allclose(es.maxent(DIE, 6, **options).distribution, DIE == 6, atol=1e-6)


@pytest.mark.parametrize(
    ("features", "targets", "message"),
    [
        ([DIE % 2, DIE], [0.5, 7], "constraint 1 is impossible"),
        ([DIE, DIE % 2, 2 * DIE], [3, 0.5, 7], "constraints 0, 2 are impossible"),
        (
            {"odd": DIE % 2, "mean": DIE, "square": DIE**2},
            {"mean": 4, "square": 10, "odd": 0.5},
            "'mean', 'square'",
        ),
        ([DIE], [1, 2], "one row for each target"),
    ],
)
def test_impossible_constraints_are_named(features, targets, message):
    with pytest.raises(ValueError, match=message):
        es.maxent(features, targets)


@pytest.mark.parametrize("options", [{}, {"q": 0.5}, {"entropy": "log"}])
@pytest.mark.parametrize("law", [stats.poisson(3), stats.nbinom(2, 0.3), stats.binom(20, 0.3)])
def test_each_moment_is_met_on_its_own_scale(law, options):
    powers = np.arange(1001.0) ** np.arange(1, 5)[:, None]
    wanted = [law.moment(k) for k in range(1, 5)]
    np.testing.assert_allclose(powers @ es.maxent(powers, wanted, **options).distribution, wanted, rtol=1e-6)


@pytest.mark.parametrize("targets", [[3, 12, 57, 100], [3, 8.9, 27, 82]])
def test_small_conflicts_on_a_wide_support_are_found(targets):
    with pytest.raises(ValueError, match="impossible together"):
        es.maxent(np.arange(1001.0) ** np.arange(1, 5)[:, None], targets)


def test_a_rare_event_keeps_its_probability():
    found = es.maxent([DIE == 6, DIE], [1e-12, 3])
    np.testing.assert_allclose(found.moments, [1e-12, 3], rtol=1e-6)


def test_no_variance_is_one_state():
    np.testing.assert_allclose(es.maxent([DIE, DIE**2], [3, 9]).distribution, DIE == 3, atol=1e-6)


def test_names_are_matched_or_refused():
    frame = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1]}, list("wxyz"))
    targets, prior = pd.Series({"b": 0.2, "a": 0.7}), pd.Series([1, 2, 3, 9], frame.index)
    expected = es.maxent(frame.to_numpy().T, [0.7, 0.2], prior=prior.to_numpy()).distribution
    for features in frame, frame.T, {"a": frame.a, "b": frame.b[::-1]}:
        found = es.maxent(features, targets, prior=prior[::-1])
        np.testing.assert_allclose(found.distribution, expected)
        assert found.expect(frame.a[::-1]) == pytest.approx(0.7)
    for features, wrong in (
        (frame, targets.rename({"a": "c"})),
        (frame, {"a": 0.7}),
        (frame.to_numpy(), targets),
    ):
        with pytest.raises(ValueError, match="name"):
            es.maxent(features, wrong)
