import json
import sys

import nibabel
import numpy as np
import ptufile
import pytest
import tifffile

import entrosieve as es
from benchmarks.phantoms import brain, cells

HEAD = brain(np.random.default_rng(0), 200, size=16)
ECHOES, MASK = np.stack([HEAD.image] * 2, axis=2), np.stack([HEAD.mask] * 2, axis=2).astype(np.uint8)
AFFINE = np.array([[0, -1.5, 0, 20], [1.2, 0, 0, -7], [0, 0, 4, 3], [0, 0, 0, 1.0]])
MYELIN = "--kernel", "spin-echo", "--cutoff", 40, "--mask", "mask.nii.gz"


def save(name, values, affine=AFFINE, **sidecar):
    nibabel.save(nibabel.Nifti1Image(values, affine), f"{name}.nii.gz")
    if sidecar:
        with open(f"{name}.json", "w") as stream:
            json.dump(sidecar, stream)
    return f"{name}.nii.gz"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("mask", MASK)


def test_a_volume_gives_maps_in_its_geometry(run, tmp_path):
    status, out, _ = run(
        "invert", save("echoes", ECHOES), *MYELIN, "--spacing", 10, "--pool", "--out", "maps"
    )
    expected = es.invert(es.kernels.spin_echo(HEAD.time), ECHOES, mask=MASK, pool=True).share(None, 40)
    share = nibabel.load("maps/share_1.nii.gz")
    assert (status, "share below 40 ms" in out, (tmp_path / "maps/distribution.nii.gz").exists()) == (
        0,
        True,
        False,
    )
    np.testing.assert_allclose(share.affine, AFFINE, atol=1e-6)
    np.testing.assert_allclose(share.get_fdata(), expected, atol=1e-6)
    np.testing.assert_allclose(nibabel.load("maps/share_1_sd.nii.gz").get_fdata(), expected.sd, atol=1e-6)
    page = (tmp_path / "maps/report.html").read_text("utf-8")
    assert all(words in page for words in ("A typical curve", "histogram of the share", "flip angle"))


def test_sidecars_and_scaled_integers_give_the_same_maps(run):
    def median(*arguments, cutoff=40):
        return next(
            row["median"]
            for row in json.loads(run("invert", *arguments, *MYELIN[:3], cutoff, *MYELIN[4:], "--json")[1])[
                "maps"
            ]
            if row["map"] == "share_1"
        )

    expected = median(save("plain", ECHOES), "--spacing", 10)
    assert median(save("listed", ECHOES, EchoTime=list(HEAD.time / 1000))) == pytest.approx(
        expected, abs=1e-6
    )
    files = sorted(
        save(f"echo-{k + 1}", ECHOES[..., k], EchoTime=time / 1000) for k, time in enumerate(HEAD.time)
    )
    assert median(*files) == pytest.approx(expected, abs=1e-6)
    bare = sorted(save(f"te{k}", ECHOES[..., k]) for k in range(32))
    assert median(*bare, "--spacing", 10) == pytest.approx(expected, abs=1e-6)
    assert median("listed.nii.gz", "--unit", "s", cutoff=0.04) == pytest.approx(expected, abs=1e-4)
    nibabel.save(nibabel.Nifti1Image(ECHOES, AFFINE, dtype=np.int16), "SHORT.NII")
    assert median("SHORT.NII", "--spacing", 10) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [save("a", ECHOES), "--spacing", 0.01], "outside the grid"),
        (lambda: [save("a", ECHOES)], "BIDS sidecar"),
        (lambda: [save("a", ECHOES, EchoTime=0.01)], "BIDS sidecar"),
        (lambda: [save("a", ECHOES, EchoTime=list(HEAD.time))], "in seconds"),
        (lambda: [save("a", ECHOES[..., 0]), "--spacing", 10], "fourth dimension"),
        (lambda: [save("a", ECHOES[:9]), "--spacing", 10], "mask.nii.gz has shape"),
        (lambda: [save("a", ECHOES, AFFINE * [-1, 1, 1, 1]), "--spacing", 10], "affines differ"),
        (lambda: [save(name, ECHOES[..., 0], EchoTime=0.01) for name in "ab"], "same EchoTime"),
    ],
)
def test_a_doubtful_volume_is_refused_with_the_cause(make, message, run):
    status, _, error = run("invert", *make(), *MYELIN)
    assert (status, message in error) == (1, True), error


def photon_file(counts):
    ptufile.imwrite("cells.ptu", counts.astype(np.uint16), 12.5e-9, 12.5e-9 / 256, pixel_resolution=0.2)
    return "cells.ptu"


@pytest.mark.parametrize("name", ["cut.nii.gz", "cut.ptu", "cut.sdt"])
def test_a_file_that_is_cut_short_is_refused(name, run, tmp_path):
    whole = tmp_path / (photon_file(np.ones((8, 8, 256))) if name.endswith("ptu") else save("whole", ECHOES))
    (tmp_path / name).write_bytes(whole.read_bytes()[:-3000])
    status, _, error = run("invert", name, "--kernel", "t2", "--spacing", 1)
    assert (status, f"{name}: this is not a whole" in error) == (1, True), error


def test_a_photon_file_gives_tiff_maps(run, rng):
    truth = cells(rng, 300, size=24)
    photon_file(np.stack([truth.image[::-1], truth.image], axis=2))
    assert "detectors 1, 2: choose one with --detector" in run("invert", "cells.ptu")[2]
    image = es.read("cells.ptu", detector=2)
    assert (image.settings["period"], image.axis[1]) == pytest.approx((12.5, 12.5 / 256))
    np.testing.assert_array_equal(image.data, truth.image)
    tifffile.imwrite("mask.tif", np.tri(24, dtype=np.uint8))
    status, out, _ = run(
        "invert", "cells.ptu", "--detector", 2, "--mask", "mask.tif", "--distributions", "--out", "maps"
    )
    assert (status, "300 fitted, 276 masked" in out, "estimated from the image" in out) == (0, True, True)
    assert np.nanmean(tifffile.imread("maps/mean_lifetime.tif") / truth.lifetime) == pytest.approx(
        1, abs=0.04
    )
    np.testing.assert_allclose(
        tifffile.imread("maps/distribution.tif").sum(axis=0), tifffile.imread("maps/total.tif"), rtol=1e-5
    )


@pytest.mark.parametrize(
    ("module", "name", "extra"), [("nibabel", "mask.nii.gz", "mri"), ("sdtfile", "a.sdt", "flim")]
)
def test_a_missing_extra_is_named(module, name, extra, run, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).touch()
    assert f"pip install '.[{extra}]'" in run("invert", name, "--kernel", "t2")[2]


def test_fine_channels_are_summed_and_a_short_decay_fills_its_period(rng):
    counts = rng.poisson(0.1, (4, 5, 3125)).astype(np.uint16) * (np.arange(3125) < 1000)
    ptufile.imwrite("fine.ptu", counts, 12.5e-9, 4e-12)
    np.testing.assert_array_equal(
        es.read("fine.ptu").data, counts[..., :3122].reshape(4, 5, 446, 7).sum(axis=-1)
    )


def test_an_image_serves_as_the_response(run, rng):
    truth = cells(rng, 300, size=12)
    ptufile.imwrite(
        "lamp.ptu", rng.poisson(truth.response / 16, (4, 4, 256)).astype(np.uint16), 12.5e-9, 12.5e-9 / 256
    )
    maps = json.loads(
        run("invert", photon_file(truth.image), "--response", "lamp.ptu", "--pool", "--json")[1]
    )["maps"]
    assert next(row["median"] for row in maps if row["map"] == "mean_lifetime") == pytest.approx(
        np.median(truth.lifetime), rel=0.04
    )


def test_an_image_in_another_unit_is_not_said_to_keep_its_numbers(run):
    image = save("listed", ECHOES, EchoTime=list(HEAD.time / 1000))
    status, text, _ = run("invert", image, *MYELIN[:3], 0.04, *MYELIN[4:], "--unit", "s")
    assert (status, "same numbers" in text) == (0, False)
