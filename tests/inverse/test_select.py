import dataclasses
import json
import pickle
import tracemalloc
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import entrosieve as es
from benchmarks.decays import Tikhonov, decay, total_variation

ORDER = [1, 68, 2, 45, 3, 4, 100, 44]
NORMS = [0.1200188, 2.906983e-3, 2.758188e-3, 9.581821e-6, 9.379225e-6, 3.231947e-7, 3.089695e-7, 1.32417e-9]


def theorem_1_in_sixty_digits(steps):
    with mpmath.workdps(60):
        kernel = np.array(
            [[mpmath.exp(-mpmath.mpf(n * i) / 100) for n in range(1, 51)] for i in range(1, 101)]
        )
        truth = np.array(
            [mpmath.exp(-(mpmath.log(mpmath.mpf(n) / 7) ** 2) / mpmath.log(16)) for n in range(1, 51)]
        )
        mean = kernel.sum(axis=1) / 50
        centred = kernel - mean[:, None]
        alphas, residual = dict(enumerate(centred @ centred.T)), kernel @ truth / truth.sum() - mean
        for _ in range(steps):
            best = max(alphas, key=lambda i: (alphas[i] @ residual) ** 2 / (alphas[i] @ alphas[i]))
            psi = alphas.pop(best)
            alphas = {i: alpha - psi * (psi @ alpha / (psi @ psi)) for i, alpha in alphas.items()}
            residual = residual - psi * (psi @ residual / (psi @ psi))
            yield best, float(mpmath.sqrt(residual @ residual))


def test_exact_order_matches_high_precision_and_the_reference(paper):
    kernel, _, exact = paper
    found = es.select(kernel, exact, total=1, signed=True, size=8)
    order, norms = zip(*theorem_1_in_sixty_digits(8), strict=True)
    assert found.selected.tolist() == list(order) == [i - 1 for i in ORDER]
    np.testing.assert_allclose(found.residual_norms, norms, rtol=1e-5)
    np.testing.assert_allclose(found.residual_norms, NORMS, rtol=1e-5)


def test_two_thousand_draws_of_the_papers_example(paper, rng):
    kernel, truth, exact = paper
    fits = [
        es.select(kernel, rng.normal(exact, 1e-3 * exact), 1e-3 * exact, 1, weighted=False)
        for _ in range(2000)
    ]
    errors = [np.linalg.norm(fit.distribution - truth) / np.linalg.norm(truth) for fit in fits]
    pattern = [
        len(k) == 4 and k[0] == 1 and 66 <= k[1] <= 72 and k[2] == 2 for k in (f.selected + 1 for f in fits)
    ]
    assert np.median(errors) <= 0.025
    assert max(errors) <= 0.3
    assert min(fit.distribution.min() for fit in fits) >= 0
    assert np.mean(pattern) >= 0.85


def test_weights_give_another_order(paper):
    kernel, _, exact = paper
    found = es.select(kernel, exact, 1e-3 * exact, total=1, signed=True, size=4)
    assert (found.selected + 1).tolist() == [100, 1, 99, 2]


def test_as_accurate_as_tikhonov():
    problems = [decay(seed) for seed in range(1000, 1400)]
    peer = np.mean([total_variation(Tikhonov(p.matrix).chi_square(p.data), p.truth) for p in problems])
    for q in 0.5, 1:
        ours = [total_variation(es.select(p.matrix, p.data, q=q).distribution, p.truth) for p in problems]
        assert np.mean(ours) <= 1.05 * peer


@pytest.mark.parametrize("q", [0.5, 1])
@pytest.mark.parametrize(("on_data", "on_kernel"), [(1e-9, 1), (1e9, 1), (1, 1e-20), (1e200, 1e180)])
def test_units_do_not_matter(q, on_data, on_kernel):
    for p in map(decay, range(15)):
        scaled = es.select(p.matrix * on_kernel, p.data * on_data, q=q).distribution * on_kernel / on_data
        assert total_variation(scaled, es.select(p.matrix, p.data, q=q).distribution) < 1e-4


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.3, 0.5, 0.8, 0.999, 1]), st.sampled_from([None, 1.0]))
def test_residuals_never_grow_and_the_multipliers_encode_the_distribution(seed, q, total):
    p = decay(seed)
    found = es.select(p.matrix, p.data, total=total, q=q)
    assert (np.diff(found.residual_norms) <= 0).all()
    assert found.residual_norms[-1] == pytest.approx(np.linalg.norm(found.residuals), rel=0.03)
    assert found.total == pytest.approx(total or found.total, rel=1e-12)
    v = found.z + p.matrix[found.selected].T @ found.multipliers
    rebuilt = np.exp(v) if q == 1 else np.maximum(v, 0) ** (q / (1 - q))
    assert total_variation(found.total * rebuilt, found.distribution) < (1e-2 if q < 0.5 else 1e-5)


@pytest.mark.parametrize("total", [1, None])
def test_given_indices_are_fitted_to_all_the_data(paper, rng, total):
    kernel, _, exact = paper
    data, indices = rng.normal(exact, 1e-3), [3, 50, 17]
    rows = (kernel - kernel.mean(axis=1, keepdims=True))[indices].T
    if total:
        expected = 1 / 50 + rows @ np.linalg.lstsq(kernel @ rows, data - kernel.mean(axis=1))[0]
    else:
        rows = np.column_stack([rows, np.ones(50)])
        expected = rows @ np.linalg.lstsq(kernel @ rows, data)[0]
    found = es.select(kernel, data, total=total, signed=True, indices=indices)
    np.testing.assert_allclose(found.distribution, expected, atol=1e-9)
    assert (found.selected.tolist(), found.stop) == (indices, "indices")


def test_tolerance_is_equation_33(paper):
    kernel, _, exact = paper
    found = es.select(kernel, exact, total=1, signed=True, tolerance=1e-5)
    assert (found.selected.size, found.stop) == (4, "tolerance")
    assert es.select(kernel, exact, total=1, tolerance=1e-30).stop == "exhausted"


@pytest.mark.parametrize("kind", ["identity", "random", "blur"])
def test_full_rank_kernels(kind, rng):
    x = np.arange(60)
    kernel = {
        "identity": np.eye(60),
        "random": rng.normal(size=(90, 60)),
        "blur": np.exp(-((x - x[:, None]) ** 2) / 2),
    }[kind]
    truth = np.exp(-(((x - 20) / 4) ** 2)) + np.exp(-(((x - 45) / 2) ** 2))
    found = es.select(kernel, rng.normal(kernel @ truth, 1e-3), sigma=1e-3)
    assert total_variation(found.distribution, truth) < 0.015 * truth.sum()


def test_an_exact_fit_needs_sigma_unless_the_stop_is_given():
    data = np.arange(1.0, 9)
    with pytest.raises(ValueError, match="give sigma"):
        es.select(np.eye(8), data)
    assert es.select(np.eye(8), data, size=3).selected.size == 3
    np.testing.assert_allclose(es.select(np.eye(8), data, tolerance=1e-6).distribution, data, atol=1e-6)


def test_no_signal_gives_no_mass(paper):
    for data in np.zeros(100), -paper[2]:
        found = es.select(paper[0], data)
        assert (found.total, found.selected.size) == (0, 0)


def test_long_curves_need_no_square_matrix(rng):
    kernel = es.kernels.t2(np.linspace(1e-3, 1, 50_000))
    data = rng.normal(np.exp(-kernel.axis / 0.1), 0.01)
    tracemalloc.start()
    found = es.select(kernel, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * kernel.factors[0].nbytes
    assert found.log_mean == pytest.approx(0.1, rel=0.03)


def test_prediction_and_expectation(paper, rng):
    kernel, truth, exact = paper
    found = es.select(kernel, rng.normal(exact, 1e-5), total=1)
    later = np.exp(-np.outer([0.005, 1.2], np.arange(1, 51)))
    np.testing.assert_allclose(found.predict(later), later @ truth, rtol=0.02)
    np.testing.assert_allclose(found.predict(), kernel @ found.distribution)
    assert found.expect(np.arange(50)) == pytest.approx(np.arange(50) @ truth, rel=0.01)


def test_results_are_immutable_and_survive_a_file_or_a_pickle(paper, rng, tmp_path):
    kernel, _, exact = paper
    found = es.select(kernel, rng.normal(exact, 1e-4))
    found.save(tmp_path / "whole")
    found.save(tmp_path / "code", curve=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["code", "whole"]
    for copy in es.load(tmp_path / "whole"), pickle.loads(pickle.dumps(found)):
        for field in dataclasses.fields(found):
            np.testing.assert_equal(getattr(copy, field.name), getattr(found, field.name))
        with pytest.raises(ValueError, match="read-only"):
            copy.distribution[0] = 1
    np.testing.assert_array_equal(es.load(tmp_path / "code").predict(kernel), found.predict(kernel))
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:900])
    with pytest.raises(ValueError, match="damaged"):
        es.load(tmp_path / "cut")


def test_a_failed_save_keeps_the_old_file(paper, tmp_path, monkeypatch):
    def full_disk(stream, **arrays):
        stream.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "fit").write_text("old")
    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(OSError, match="space"):
        es.select(paper[0], paper[2]).save(tmp_path / "fit")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": np.ones(99)}, "shape"),
        ({"data": np.r_[np.ones(99), np.nan]}, "NaN at index 99"),
        ({"data": np.r_[np.inf, np.ones(99)]}, "infinity at index 0"),
        ({"data": np.ones(100) * 1j}, "complex"),
        ({"kernel": np.zeros((100, 5))}, "zero everywhere"),
        ({"kernel": np.ones(100)}, "matrix"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": np.ones(3)}, "sigma has shape"),
        ({"total": -1}, "total"),
        ({"q": 0}, "q must"),
        ({"q": 1, "signed": True}, "q = 0.5 only"),
        ({"size": 2.5}, "size"),
        ({"size": 2, "tolerance": 1}, "only one"),
        ({"indices": [100]}, "0 to 99"),
        ({"indices": [1, 1]}, "twice"),
    ],
)
def test_bad_input_names_its_cause(paper, options, message):
    with pytest.raises(ValueError, match=message):
        es.select(**{"kernel": paper[0], "data": paper[2]} | options)


STORED = Path(__file__).with_name("selection-1")


@pytest.mark.parametrize("name", ["decay", "matrix", "impedance", "map", "no_curve"])
def test_selections_of_version_1_open_whole(name, tmp_path):
    expected, found = (
        json.loads((STORED / "expected.json").read_text())[name],
        es.load(STORED / f"{name}.npz"),
    )
    assert found.selected.tolist() == expected["selected"]
    assert (found.total, found.multipliers[0]) == pytest.approx(
        (expected["total"], expected["first_multiplier"])
    )
    if name != "no_curve":
        assert np.linalg.norm(found.predict()) == pytest.approx(expected["norm_of_prediction"])
    assert "relevant" in repr(found)
    found.save(tmp_path / "again.npz")
    with np.load(STORED / f"{name}.npz") as old, np.load(tmp_path / "again.npz") as new:
        np.testing.assert_equal(dict(new), dict(old))
