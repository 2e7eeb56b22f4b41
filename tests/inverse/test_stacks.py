import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import linalg

import entrosieve as es
from benchmarks.batches import KERNEL, TIME, two_pools


@pytest.mark.parametrize(
    ("job", "options"),
    [
        (es.invert, {}),
        (es.invert, {"sigma": np.linspace(0.003, 0.005, 48), "total": 1}),
        (es.select, {}),
        (es.select, {"q": 1, "baseline": "auto", "sigma": 0.004}),
        (es.select, {"tolerance": 0.04}),
    ],
)
def test_a_curve_gets_the_same_answer_alone_and_in_a_batch(job, options):
    data = two_pools(1200)[0].reshape(30, 40, 48)
    batch = job(KERNEL, data, **options, n_jobs=2)
    np.testing.assert_array_equal(batch.distribution, job(KERNEL, data, **options, n_jobs=1).distribution)
    for place in zip(range(30), range(10, 40), strict=True):
        alone = job(KERNEL, data[place], **options)
        np.testing.assert_allclose(batch.distribution[place], alone.distribution, atol=1e-7)
        assert (batch.log_mean[place], batch.sigma[place]) == pytest.approx(
            (alone.log_mean, np.median(alone.sigma))
        )
        np.testing.assert_array_equal(batch[place].distribution, alone.distribution)
    np.testing.assert_allclose(batch.predict()[place], alone.fitted, atol=1e-7)


def test_each_bad_curve_has_its_own_status(rng):
    data = two_pools(6)[0]
    data[1], data[2, 5], data[3] = 0, np.nan, rng.normal(size=48)
    batch = pickle.loads(pickle.dumps(es.invert(KERNEL, data, mask=[1, 1, 1, 1, 0, 1])))
    assert batch.status.tolist() == ["fitted", "empty", "not finite", "no signal", "masked", "fitted"]
    assert np.isnan(batch.total).tolist() == [False, True, True, False, True, False]
    assert "2 fitted, 1 no signal, 1 masked, 1 empty, 1 not finite" in repr(batch)
    assert batch.share(None, 40)[5] == pytest.approx(es.invert(KERNEL, data[5]).share(None, 40).value)
    np.testing.assert_array_equal(batch.interval()[1][0], batch[0].interval()[1])
    with pytest.raises(ValueError, match="masked"):
        batch[4]


def test_a_sigma_for_each_curve_and_kernels_that_depend_on_the_curve(rng):
    data = two_pools(5)[0]
    for sigma in np.linspace(0.003, 0.02, 5), rng.uniform(0.003, 0.006, data.shape):
        np.testing.assert_allclose(
            es.invert(KERNEL, data, sigma).distribution[3],
            es.invert(KERNEL, data[3], sigma[3]).distribution,
            atol=1e-7,
        )
    for kernel, curves in (es.kernels.dls(TIME), data**2), (es.kernels.t1(TIME), 1 - 1.8 * data):
        for job in es.invert, es.select:
            np.testing.assert_allclose(
                job(kernel, curves).predict()[2], job(kernel, curves[2]).fitted, atol=1e-7
            )


@pytest.mark.parametrize(
    ("job", "options", "count"),
    [
        (es.invert, {}, 3),
        (es.select, {}, 3),
        (es.invert, {"pool": True}, 20),
        (es.invert, {"pool": True}, 200),
    ],
)
def test_a_curve_that_is_refitted_without_spoilt_echoes_is_no_poor_fit(job, options, count, rng):
    time = np.arange(1, 201) * 2.0
    data = rng.normal(np.exp(-time / 80), 0.002, (count, 200))
    data[0, :2] += -0.2, 0.1
    batch = job(es.kernels.t2(time), data, **options)
    assert batch.spoilt[0] == batch[0].parameters["spoilt"] == 2
    assert set(batch.spoilt) <= {0, 2}
    assert batch.misfit[0] < 4
    assert not any("residuals" in warning for warning in batch[0].warnings)


def test_a_sigma_that_could_run_over_curves_or_measurements():
    time, sigma = TIME[::4], np.linspace(0.003, 0.02, 12)
    kernel, data = es.kernels.t2(time), two_pools(12)[0][:, ::4]
    names = [f"core {k}" for k in range(12)]
    frame = pd.DataFrame(data, names, time)
    for curves, unclear in (data, sigma), (frame, sigma), (frame, pd.Series(sigma)):
        with pytest.raises(
            ValueError, match=r"sigma\[:, None\] for one a curve, or sigma\[None\] for one a m"
        ):
            es.select(kernel, curves, unclear)
    for spelt, labels, own in (sigma[:, None], names, sigma[3]), (sigma[None], time, sigma):
        alone = es.select(kernel, data[3], own).distribution
        for curves, given in (data, spelt), (frame, pd.Series(sigma, labels).iloc[::-1]):
            np.testing.assert_allclose(es.select(kernel, curves, given).distribution[3], alone, atol=1e-7)
    np.testing.assert_allclose(es.select(kernel, data, np.full(12, 0.004)).sigma, 0.004)


def test_errors_name_the_map_and_the_row():
    data = two_pools(3)[0]
    batch = es.select(KERNEL, data)
    for call in batch.plot, batch.quantiles:
        with pytest.raises(ValueError, match="named 'typo': choose from total, log_mean"):
            call(name="typo")
    matrix = np.r_[KERNEL.matrix[:47], 2 * KERNEL.matrix[5:6]]
    with pytest.raises(ValueError, match="row 47 is constant or a combination"):
        es.select(matrix, data, indices=[5, 20, 47, 30])


@pytest.mark.parametrize("name", ["maps", "maps.zarr"])
def test_streaming_from_and_to_disk(name, tmp_path):
    data = two_pools(60)[0].reshape(3, 4, 5, 48)
    stored = zarr.create_array(str(tmp_path / "in.zarr"), shape=data.shape, dtype=float, chunks=(2, 1, 3, 20))
    stored[:] = data
    batch, expected = es.select(KERNEL, stored, out=tmp_path / name), es.select(KERNEL, data)
    np.testing.assert_allclose(batch.distribution[:], expected.distribution, atol=1e-7)
    np.testing.assert_allclose(batch.share(40), expected.share(40), atol=1e-7)
    with pytest.raises(FileExistsError):
        es.select(KERNEL, stored, out=tmp_path / name)


@pytest.mark.parametrize("name", ["stack.npy", "stack.zarr"])
def test_the_command_writes_maps(name, run, tmp_path):
    data = two_pools(48)[0].reshape(6, 8, 48)
    (np.save if name.endswith("npy") else zarr.save_array)(str(tmp_path / name), data)
    np.save(tmp_path / "mask.npy", np.tri(6, 8))
    options = "--kernel", "t2", "--spacing", 10, "--cutoff", 40, "--mask", tmp_path / "mask.npy", "--json"
    status, out, _ = run("invert", tmp_path / name, *options, "--out", tmp_path / "out")
    assert (status, json.loads(out)["status"]) == (0, {"fitted": 21, "masked": 27})
    share = (
        np.load(tmp_path / "out/maps/share_1.npy")
        if name.endswith("npy")
        else zarr.load(str(tmp_path / "out/maps.zarr/share_1"))
    )
    np.testing.assert_allclose(
        share, es.invert(es.kernels.t2(TIME), data, mask=np.tri(6, 8)).share(None, 40), atol=1e-7
    )


def test_calls_from_several_threads_at_once(rng):
    data, X = two_pools(8)[0], rng.normal(size=(40, 50))

    def both(curve):
        return es.invert(KERNEL, curve).total, es.screen(
            X + curve[:40, None], np.arange(40) < 20
        ).pvalue.sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, data)) == list(map(both, data))


@pytest.mark.parametrize("size", [3, 6])
def test_joint_selection_beats_pivoted_qr(size):
    known, new = two_pools(500, 1)[0], two_pools(500, 2)[0]
    joint = es.select_jointly(KERNEL, known, size)
    error = np.sqrt(np.mean((joint.predict(new[:, joint.selected]) - new) ** 2))
    modes = np.linalg.svd(known, full_matrices=False)[2][:size]
    pivots = linalg.qr(modes, pivoting=True)[2][:size]
    assert error < np.sqrt(np.mean((new[:, pivots] @ np.linalg.solve(modes[:, pivots], modes) - new) ** 2))
    assert (joint.errors[-1], joint.noise) == pytest.approx((error, 0.004), rel=0.1)
    assert 2 <= es.select_jointly(KERNEL, known).selected.size <= 7
