"""Whatever is added to the experiment or the average, a curve gets one answer alone and in a stack."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import entrosieve as es
from benchmarks.batches import GRID, KERNEL, TIME, two_pools
from entrosieve.inverse.problem import curves
from entrosieve.kernels.base import Kernel
from entrosieve.kernels.registry import EXPERIMENTS

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
EXAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def page():
    exec("".join(EXAMPLES[:3]), names := {})
    yield names
    del EXPERIMENTS["coupled-echoes"]


def assert_as_alone(job, kernel, data, **options):
    batch = job(kernel, data, **options)
    for k, curve in enumerate(data):
        alone = job(kernel, curve, **options)
        np.testing.assert_allclose(batch.distribution[k], alone.distribution, atol=1e-7)
        np.testing.assert_allclose(batch.predict()[k], alone.fitted, atol=1e-7)
    return batch


def test_the_examples_are_short():
    assert max(example.count("\n") for example in EXAMPLES) < 40


@pytest.mark.parametrize("job", [es.invert, es.select])
def test_a_new_kernel_with_a_bank_is_factored_once_for_each_value(job, page, rng, monkeypatch):
    time, couplings = np.arange(1, 101) / 100, [3, 7, 3, 12, 0, 7]
    kernel = es.kernels.coupled_echoes(time)
    data = rng.normal(np.cos(np.pi * np.outer(couplings, time)) * np.exp(-time / 0.4), 0.005)
    batch = assert_as_alone(job, kernel, data)
    assert batch.coupling.tolist() == couplings
    np.testing.assert_allclose(batch.log_mean, 0.4, rtol=0.1)
    made, compress = [], curves.Compression
    monkeypatch.setattr(curves, "Compression", lambda *arguments: made.append(1) or compress(*arguments))
    job(kernel, np.tile(data, (200, 1)), n_jobs=1)
    assert len(made) == 16


def test_a_new_kernel_reaches_the_command(page, run, tmp_path, rng):
    time = np.arange(1, 101) / 100
    np.savetxt(
        tmp_path / "c.txt", np.c_[time, rng.normal(np.cos(5 * np.pi * time) * np.exp(-time / 0.4), 0.005)]
    )
    assert "coupling 5" in run("invert", tmp_path / "c.txt", "--kernel", "coupled-echoes")[1]


@pytest.mark.parametrize("job", [es.invert, es.select])
def test_a_new_noise_model(job, page, rng):
    clean = np.exp(-TIME / np.array([[30], [60], [90]]))
    data = rng.normal(clean, np.hypot(0.05 * clean, 0.002))
    assert_as_alone(job, KERNEL, data, sigma=page["Flicker"]())
    np.testing.assert_allclose(
        job(KERNEL, data[1], page["Flicker"]()).sigma, np.hypot(0.05 * clean[1], 0.002), rtol=0.35
    )


def test_a_new_family(page, rng):
    from entrosieve.inverse.invert.method import default_families
    from entrosieve.inverse.invert.smooth import Smooth

    blur, truth = np.exp(-0.5 * ((np.arange(60)[:, None] - np.arange(60)) / 3) ** 2), np.arange(60) // 20 == 1
    data, families = rng.normal(blur @ truth, 0.05, (3, 60)), [*default_families(), page["Plateaus"]()]
    batch = assert_as_alone(es.invert, blur, data, families=families)
    assert (
        np.abs(batch.distribution - truth).sum()
        < 0.3 * np.abs(es.invert(blur, data, families=[Smooth()]).distribution - truth).sum()
    )
    low, high = batch[0].interval()
    assert ((low - 0.01 <= truth) & (truth <= high + 0.01)).all()


class Peculiar(Kernel):
    """Written for one curve at a time, with weights that depend on it."""

    def to_rows(self, data):
        return data - data[-5:].min()

    def linearise(self, data, total, about):
        return replace(super().linearise(data, total, about), spread=np.sqrt(np.abs(data) + 0.01))


@pytest.mark.parametrize("job", [es.invert, es.select])
def test_a_subclass_that_knows_nothing_of_stacks(job):
    assert_as_alone(
        job, Peculiar("peculiar", KERNEL.factors, KERNEL.axes, KERNEL.grids, KERNEL.used), two_pools(4)[0]
    )


@pytest.mark.parametrize("kernel", [KERNEL, es.kernels.dls(TIME)])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 2, "tolerance": 1}, "only one"),
        ({"sigma": -1}, "positive"),
        ({"sigma": [1, 2]}, "shape"),
        ({"indices": [99]}, "indices"),
    ],
)
def test_bad_options_are_an_error_for_a_stack_too(kernel, options, message):
    with pytest.raises(ValueError, match=message):
        es.select(kernel, two_pools(3)[0], **options)


def test_a_stack_says_why_a_curve_failed():
    counts = np.round(100 * two_pools(2)[0]) * [[1], [0]] - [[0], [1]]
    assert "no counts" in repr(es.invert(es.kernels.lifetime(TIME), counts))


def test_a_stack_predicts_only_on_its_own_grid():
    batch = es.select(KERNEL, two_pools(2)[0])
    np.testing.assert_allclose(batch.predict(es.kernels.t2(TIME[:3], grid=GRID)), batch.predict()[:, :3])
    with pytest.raises(ValueError, match="another grid"):
        batch.predict(es.kernels.t2(TIME, grid=2 * GRID))
