import numpy as np
import pytest

import entrosieve as es
from benchmarks.phantoms import brain, isochromat_echoes

TIME = np.arange(1, 33) * 10.0
KERNEL = es.kernels.spin_echo(TIME)


def voxel(angle):
    return isochromat_echoes([18, 75], angle, 32, 10.0) @ [0.15, 0.85]


@pytest.mark.parametrize("angle", [90, 133, 180])
def test_the_phase_graph_is_blochs_equations(angle):
    kernel = es.kernels.spin_echo(TIME[:0:-1], t1=400)
    expected = isochromat_echoes(kernel.grid, angle, 32, 10.0, 400)[:0:-1]
    np.testing.assert_allclose(kernel.factors_at({"flip_angle": angle})[0], expected, atol=1e-12)


@pytest.mark.parametrize("kernel", [KERNEL, es.kernels.t2(TIME)])
@pytest.mark.parametrize(("noise", "error"), [(1e-5, 0.005), (0.002, 0.03)])
def test_the_angle_and_the_share_of_one_voxel(kernel, noise, error, rng):
    fit = es.invert(kernel, rng.normal(voxel(140), noise))
    assert fit.parameters["flip_angle"] == pytest.approx(140, abs=1.5)
    assert fit.share(None, 40).value == pytest.approx(0.15, abs=error)
    assert not any("residuals" in warning for warning in fit.warnings)
    np.testing.assert_allclose(fit.predict(kernel), voxel(140), atol=2 * noise + 3e-4)


def test_plain_decays_get_no_flip_angle_and_a_stack_counts_those_that_do(rng):
    curves = rng.normal([voxel(180)] * 200 + [voxel(135)] * 3, 0.004)
    batch = es.invert(es.kernels.t2(TIME), curves)
    assert np.count_nonzero(batch.flip_angle[:200]) <= 1
    assert batch.flip_angle[200:] == pytest.approx(135, abs=4)
    assert "with stimulated echoes" in str(batch)
    np.testing.assert_allclose(batch.predict()[-1], batch[202].fitted, atol=1e-7)


def test_units_and_phases_do_not_matter(rng):
    curve = rng.normal(voxel(150), 0.005) + 1j * rng.normal(0, 0.005, 32)
    fit = es.invert(KERNEL, curve)
    other = es.invert(es.kernels.spin_echo(TIME / 1000), 1e-20 * np.exp(2j) * curve)
    assert other.share(None, 0.04).value == pytest.approx(fit.share(None, 40).value, abs=1e-4)
    assert 1e20 * other.total == pytest.approx(fit.total, rel=1e-4)


def test_a_magnitude_has_its_floor_and_air_has_no_signal(rng):
    clean = np.array([np.exp(-TIME / 50)] * 200 + [0 * TIME] * 1000)
    batch = es.invert(KERNEL, np.hypot(rng.normal(clean, 0.02), rng.normal(0, 0.02, clean.shape)))
    assert np.median(batch.sigma[:200]) == pytest.approx(0.02, rel=0.1)
    assert np.median(batch.share(200)[:200]) < 0.005
    assert (batch.status[200:] == "no signal").mean() > 0.95


def test_a_voxel_gets_the_same_answer_alone_and_in_a_batch(rng):
    curves = brain(rng, 100, size=16).image.reshape(-1, 32)
    batch = es.invert(KERNEL, curves)
    for k in range(3, 256, 36):
        np.testing.assert_allclose(
            es.invert(KERNEL, curves[k]).distribution, batch.distribution[k], atol=1e-7
        )


@pytest.mark.parametrize("time", [np.geomspace(10, 300, 32), TIME + 4, TIME[:4]])
def test_times_that_are_no_echo_train_are_refused(time):
    with pytest.raises(ValueError, match="one spacing"):
        es.kernels.spin_echo(time)
