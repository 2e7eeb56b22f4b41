import pickle

import dask.array as da
import numpy as np
import pytest
import zarr

import entrosieve as es
from benchmarks.phantoms import brain, cells
from benchmarks.pooling import stacks
from entrosieve.inverse.stacks import blocks

HEAD = brain(np.random.default_rng(7), 100, "heavy tails", size=48, texture=0.05)
KERNEL = es.kernels.spin_echo(HEAD.time)


@pytest.fixture(scope="module")
def pooled():
    return es.invert(KERNEL, HEAD.image, mask=HEAD.mask, pool=True)


def covered(figure, truth):
    return np.mean(((figure.low <= truth) & (truth <= figure.high))[np.isfinite(figure)])


def test_pooling_halves_the_error_and_keeps_lesions(pooled):
    alone, share = es.invert(KERNEL, HEAD.image, mask=HEAD.mask).share(None, 40), pooled.share(None, 40)
    assert np.nanmean(np.abs(share - HEAD.share)) < 0.5 * np.nanmean(np.abs(alone - HEAD.share)) < 0.014
    assert np.abs(share - HEAD.share)[HEAD.lesions].mean() < 0.02
    assert min(covered(share, HEAD.share), covered(alone, HEAD.share)) > 0.88
    assert np.nanmean(np.abs(pooled.flip_angle - HEAD.angle)) < 2
    assert np.nanmedian(pooled.sigma) == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize("place", [(24, 14), (14, 16), (-4, 24)])
def test_one_voxel_of_a_pooled_batch_agrees_with_the_maps(pooled, place):
    fit, maps = pickle.loads(pickle.dumps(pooled[place])), pickle.loads(pickle.dumps(pooled.statistics()))
    np.testing.assert_allclose(fit.distribution, pooled.distribution[place], atol=1e-6)
    assert list(maps) == list(fit.statistics())
    for name, (value, low, high) in fit.statistics().items():
        assert maps[name][place] == pytest.approx(value)
        assert maps[name].high[place] - maps[name].low[place] == pytest.approx(high - low, rel=0.7)
    assert 55 < fit.peaks().nlargest(1, "area").position.item() < 110


def test_tiles_threads_disk_and_dask_give_the_same_answer(pooled, monkeypatch, tmp_path):
    monkeypatch.setattr(blocks, "POOLED_CURVES", 300)
    stored = zarr.create_array(str(tmp_path / "in.zarr"), data=HEAD.image, chunks=(7, 20, 9))
    for data, out in (stored, tmp_path / "maps.zarr"), (da.from_array(HEAD.image, (11, 5, 16)), None):
        batch = es.invert(KERNEL, data, mask=HEAD.mask, pool=True, out=out, n_jobs=2, distributions=False)
        np.testing.assert_allclose(batch.share(None, 40), pooled.share(None, 40), atol=1e-8)
        np.testing.assert_allclose(batch.total_sd[:], pooled.total_sd, atol=1e-6)
    with pytest.raises(ValueError, match="distributions=True"):
        batch.predict()


def test_air_stays_without_signal():
    found = es.invert(KERNEL, HEAD.image, pool=True).status == "fitted"
    assert (found[HEAD.mask].all(), found[~HEAD.mask].mean() < 0.03) == (True, True)


def test_a_pooled_t2_stack_gets_its_stimulated_echoes():
    batch = es.invert(es.kernels.t2(HEAD.time), HEAD.image, mask=HEAD.mask, pool=True)
    assert np.nanmean(np.abs(batch.share(None, 40) - HEAD.share)) < 0.014


def test_a_list_in_no_order_borrows_only_its_prior(rng):
    order = rng.permutation(HEAD.mask.sum())
    truth, batch = HEAD.share[HEAD.mask][order], es.invert(KERNEL, HEAD.image[HEAD.mask][order], pool=True)
    assert batch.job.halo(1) == [0]
    assert np.abs(batch.share(None, 40) - truth).mean() < 0.019


@pytest.mark.parametrize("case", list(stacks())[:-1], ids=lambda case: case[0])
def test_pooling_harms_no_kernel_and_no_rare_curve(case):
    _, kernel, curves, cutoff, truth = case
    alone, together = (
        np.abs(es.invert(kernel, curves, pool=pool).share(None, cutoff) - truth[..., 0])
        for pool in (False, True)
    )
    assert together.mean() < 1.1 * alone.mean()
    assert together[np.isin(truth[..., 0], (0.05, 0.9))].mean() < 0.03


def test_a_single_strange_curve_keeps_its_own_answer(rng):
    time = np.arange(1, 101) * 4.0
    image = rng.normal(np.exp(-time / 90), 0.01, (20, 20, 100))
    image[9, 9] += 0.2 * np.exp(-time / 12)
    batch = es.invert(es.kernels.t2(time), image, pool=True)
    assert batch.share(None, 40)[9, 9] == pytest.approx(1 / 6, abs=0.04)
    assert batch.share(None, 40)[9, 10] < 0.01


@pytest.mark.parametrize(
    ("response", "shift", "error"), [(True, 0.0, 0.02), (True, 0.2, 0.02), (False, 0.0, 0.04)]
)
def test_a_lifetime_image(response, shift, error, rng):
    truth = cells(rng, 300, size=40, shift=shift)
    kernel = es.kernels.lifetime(truth.time, truth.response if response else None, period=12.5)
    figure = es.invert(kernel, truth.image, pool=True).statistics()["mean_lifetime"]
    missed = np.abs(figure / truth.lifetime - 1)
    assert missed.mean() < error
    assert missed[truth.spots].mean() < 2 * error
    assert covered(figure, truth.lifetime) > 0.8


def test_faint_spots_survive_in_an_even_field(rng):
    edges, spots = (
        np.linspace(0, 12.5, 129),
        np.add.outer(*[np.arange(39) % 13 // 3 == 2] * 2, dtype=int) == 2,
    )
    response, *decays = (
        np.histogram(rng.normal(1.5 + rng.exponential(tau, 10**6), 0.1) % 12.5, edges)[0]
        for tau in (0, 2.5, 2)
    )
    image = rng.poisson(3e-4 * np.array(decays)[spots * 1])
    figure = es.invert(es.kernels.lifetime(edges[:-1], response, period=12.5), image, pool=True).mean_lifetime
    assert (figure[spots].mean(), figure[~spots].mean()) == pytest.approx((2, 2.5), abs=0.08)


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize("spike", [1500, 32767])
def test_a_spike_is_a_poor_fit(spike, pool):
    image = HEAD.image[14:34, 8:20].copy()
    image[5, 5, 4] = spike
    assert np.argwhere(es.invert(KERNEL, image, pool=pool).misfit > 4).tolist() == [[5, 5]]


def test_a_given_total_costs_pooling_nothing(pooled):
    batch = es.invert(KERNEL, HEAD.image / pooled.total[..., None], total=1, mask=HEAD.mask, pool=True)
    assert (np.nanmin(batch.total), np.nanmax(batch.total)) == pytest.approx((1, 1))
    assert np.nanmean(np.abs(batch.share(None, 40) - HEAD.share)) < 0.014


def test_pixels_alone_are_near_the_limit_of_their_photons(rng):
    truth = cells(rng, 300, size=24)
    batch = es.invert(kernel := es.kernels.lifetime(truth.time, truth.response, period=12.5), truth.image)
    assert np.std(batch.mean_lifetime / truth.lifetime) < 1.4 / np.sqrt(300)
    assert 0.9 < covered(batch.statistics()["mean_lifetime"], truth.lifetime) < 0.995
    np.testing.assert_allclose(
        batch.distribution[3, 4], es.invert(kernel, truth.image[3, 4]).distribution, atol=1e-7
    )


def test_errors_are_drawn_for_a_plain_stack_and_poor_fits_are_counted(rng):
    time = np.arange(1, 201) * 2.0
    curves = rng.normal(np.exp(-time / 50), 0.01, (30, 200))
    curves[7] += 0.1 * np.sin(time / 15)
    batch = es.invert(es.kernels.t2(time), curves)
    assert np.flatnonzero(batch.misfit > 4).tolist() == [7]
    assert "1 curve fitted poorly" in batch.warnings[0]
    assert covered(batch.statistics()["total"], 1) > 0.8


def test_pooling_one_curve_is_refused():
    with pytest.raises(ValueError, match="for many curves"):
        es.invert(KERNEL, HEAD.image[24, 24], pool=True)
