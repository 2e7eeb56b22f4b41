"""Lifetime images: simulated ones beside phasors and flimlib, and two real ones."""

import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import flimlib
import numpy as np
import tifffile
from phasorpy.filter import phasor_filter_median
from phasorpy.lifetime import phasor_calibrate, phasor_from_lifetime, phasor_to_apparent_lifetime
from phasorpy.phasor import phasor_from_signal
from scipy import ndimage

import entrosieve as es

from .harness import clock, duration, gain, speed_up, table
from .phantoms import cells

SINGLES = {
    "300 photons": (300, {}),
    "300 photons, no dark counts": (300, {"dark": 0.0}),
    "30 photons": (30, {}),
    "3,000 photons": (3000, {}),
    "300 photons, rough": (300, {"texture": 0.05}),
    "300 photons, 0.3 to 1 ns (not tuned on)": (300, {"scale": 0.3}),
    "300 photons, 2 to 7 ns at 40 MHz (not tuned on)": (300, {"scale": 2.0, "period": 25.0}),
    "300 photons, 64 channels, a wide response (not tuned on)": (300, {"channels": 64, "jitter": 0.25}),
    "300 photons, 20% of dark counts (not tuned on)": (300, {"dark": 0.2}),
}
PAIRS = ((0.4, 2.5), 300), ((0.4, 2.5), 3000), ((1.0, 3.5), 300), ((1.0, 3.5), 3000), ((0.7, 2.2), 1000)
NOISES = "NOISE_POISSON_FIT", "NOISE_POISSON_DATA", "NOISE_MLE"
REAL = "napari-flim-phasor-plotter==0.2.3"


def binned(image, size):
    """Give each pixel the photons of the square about it."""
    image = image.astype(np.float32)
    return np.rint(ndimage.uniform_filter(image, size, axes=(0, 1)) * size**2) if size > 1 else image


def phasor_lifetimes(image, response, period, size=1, repeat=0):
    phasor = phasor_from_signal(image, axis=-1)
    phasor = phasor_filter_median(*phasor, size=size, repeat=repeat) if repeat else phasor
    calibrated = phasor_calibrate(*phasor[1:], *phasor_from_signal(response), 1e3 / period, 0.0)
    return phasor_to_apparent_lifetime(*calibrated, 1e3 / period)


def by_flimlib(truth, lifetimes, noise, *, tail=False, binning=1):
    """Return its likelihood fit from these lifetimes: behind the response, cut short to save it time, or to the tail."""
    shares = truth.response / truth.response.sum()
    counts = binned(truth.image, binning).reshape(-1, truth.time.size)
    rise, over, end = np.searchsorted(shares.cumsum(), [0.01, 0.95, 0.999]).tolist()
    first = np.tile([0.01, *(x for tau in lifetimes for x in (1, tau))], (len(counts), 1)).astype(np.float32)
    first[:, 1::2] = counts.sum(axis=1, keepdims=True) * truth.time[1] / np.array(lifetimes) / len(lifetimes)
    spared = {f"compute_{name}": False for name in ("fitted", "residuals", "covar", "alpha", "erraxes")}
    return flimlib.GCI_marquardt_fitting_engine(
        truth.time[1],
        counts,
        first,
        fit_start=over if tail else rise,
        instr=None if tail else shares[:end],
        noise_type=noise,
        **spared,
    ).param


def ours(truth, period, pool, *, response=True, cutoffs=()):
    def run():
        kernel = es.kernels.lifetime(truth.time, truth.response if response else None, period=period)
        return es.invert(kernel, truth.image, pool=pool, cutoffs=cutoffs, n_jobs=1)

    return clock(run)


def single_row(name, photons, options):
    truth, period = cells(np.random.default_rng(2), photons, size=128, **options), options.get("period", 12.5)

    def error(values):
        return (
            np.nan_to_num(np.abs(np.reshape(values, truth.lifetime.shape) / truth.lifetime - 1), nan=1)
            .clip(0, 1)
            .mean()
        )

    phasor = min(map(error, phasor_lifetimes(truth.image, truth.response, period)))
    smoothed = [(truth.image, *median) for median in ((3, 1), (3, 3), (3, 6), (5, 3))]
    smoothed += [(binned(truth.image, size), 1, 0) for size in (3, 5, 7)]
    filtered = min(
        error(values)
        for image, *median in smoothed
        for values in phasor_lifetimes(image, truth.response, period, *median)
    )
    fits = []
    for tail in False, True:
        tried = (
            clock(
                lambda noise=noise, tail=tail: by_flimlib(truth, [truth.lifetime.mean()], noise, tail=tail)[
                    :, 2
                ]
            )
            for noise in NOISES
        )
        fits.append(
            min(
                (np.nanmean(np.abs(fit / truth.lifetime.ravel() - 1).clip(0, 1)), seconds)
                for fit, seconds in tried
            )
        )
    found = [
        name,
        f"{phasor:.1%}",
        f"{filtered / phasor:.2f}",
        " and ".join(f"{theirs / phasor:.1f}" for theirs, _ in fits),
    ]
    for pool in False, True:
        batch, seconds = ours(truth, period, pool)
        figure = batch.statistics()["mean_lifetime"]
        covered = np.mean((figure.low <= truth.lifetime) & (truth.lifetime <= figure.high))
        job = "Lifetime images, " + ("pooled" if pool else "alone")
        gain(job, "filtered phasor" if pool else "phasor", (filtered if pool else phasor) / error(figure))
        speed_up("Lifetime images", "flimlib", min(theirs for _, theirs in fits) / seconds)
        found += [
            f"{error(figure) / phasor:.2f}",
            f"{covered:.0%}",
            " and ".join(f"{theirs / seconds:.1f}x" for _, theirs in fits),
        ]
    return *found, f"{error(ours(truth, period, True, response=False)[0].mean_lifetime) / phasor:.2f}"


def pair_row(pair, photons):
    truth = cells(np.random.default_rng(2), photons, pair)
    cutoff, tried = np.sqrt(np.prod(pair)), []
    for binning, noise in product((1, 3, 5), NOISES):
        fit, seconds = clock(
            partial(by_flimlib, truth, [1.3 * pair[0], 0.8 * pair[1]], noise, binning=binning)
        )
        light = fit[:, 1::2] * fit[:, 2::2]
        with np.errstate(all="ignore"):
            share = ((light * (fit[:, 2::2] < cutoff)).sum(axis=1) / light.sum(axis=1)).clip(0, 1)
        tried.append((np.nanmean(np.abs(share - truth.share.ravel())), seconds))
    (theirs, _), (smooth, their_time) = min(tried[: len(NOISES)]), min(tried)
    runs = [ours(truth, 12.5, pool, cutoffs=[cutoff]) for pool in (False, True)]
    alone, pooled = (np.abs(np.nan_to_num(batch.share_1) - truth.share).mean() for batch, _ in runs)
    gain("Images of two lifetimes, alone", "flimlib", theirs / alone)
    gain("Images of two lifetimes, pooled", "binned flimlib", smooth / pooled)
    return (
        f"{pair[0]} and {pair[1]} ns, {photons:,} photons",
        *(f"{error:.3f}" for error in (theirs, alone, smooth, pooled)),
        speed_up("Images of two lifetimes", "flimlib", their_time / runs[1][1]),
    )


def real_rows(folder):
    subprocess.check_call(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, REAL],
        stderr=subprocess.DEVNULL,
    )
    for path in sorted([*folder.glob("*/data/*.ptu"), *folder.glob("*/data/*.sdt")]):
        command = [
            Path(sys.executable).with_name("entrosieve"),
            "invert",
            path,
            "--pool",
            "--distributions",
            "--out",
            folder / path.stem,
        ]
        subprocess.check_output(command)
        seconds = clock(
            lambda command=command: subprocess.check_output([*command[:4], "--out", folder / "plain"])
        )[1]
        image, maps = es.read(path), folder / path.stem
        counts, period = image.data.astype(np.float32), image.settings["period"]
        total, lit = counts.sum(axis=(0, 1), dtype=float), np.flatnonzero(counts.any(axis=(0, 1)))
        # Channels outside the converter's range are bridged by the mean of the ten on either side.
        ends = np.r_[lit[:10], lit[-10:]]
        counts[..., total == 0] = counts[..., ends].mean(axis=-1, keepdims=True)
        # With no reference, the pulse is taken to be where the summed decay rises fastest.
        rise = np.diff(total, prepend=total[0]).clip(0) * (np.abs(np.arange(total.size) - total.argmax()) < 8)
        phase, modulation = phasor_lifetimes(counts, (rise + np.roll(rise, -1)) / 2, period)
        bright, grid = counts.sum(axis=-1) >= 100, np.loadtxt(maps / "grid.csv", skiprows=1)
        masses, mean = (
            tifffile.imread(maps / "distribution.tif")[:, bright],
            tifffile.imread(maps / "mean_lifetime.tif")[bright],
        )
        point = (part @ masses / masses.sum(axis=0) for part in phasor_from_lifetime(1e3 / period, grid))
        implied, theirs = (
            phasor_to_apparent_lifetime(*point, 1e3 / period),
            ((phase + modulation) / 2)[bright],
        )
        figures = (
            np.nanmedian(mean),
            np.median(theirs),
            np.median(phase[bright]),
            np.nanmedian(implied[0]),
            np.median(modulation[bright]),
            np.nanmedian(implied[1]),
        )
        known = np.isfinite(mean + theirs)
        yield (
            path.name,
            *(f"{value:.2f}" for value in figures),
            f"{np.corrcoef(mean[known], theirs[known])[0, 1]:.2f}",
            duration(seconds),
        )


if __name__ == "__main__":
    ours(cells(np.random.default_rng(0), 300, size=24), 12.5, True)
    table(
        "Lifetime images",
        "128 x 128 pixels of single lifetimes from 1 to 3.5 ns, with a gradient, edges and spots, in 256 channels at 80 MHz with 1% of dark counts. The error is the mean relative one of "
        "phasorpy's phase or modulation lifetime, whichever is better, and the others are over it. Its filter is the best of four medians and three binnings. The phasor takes milliseconds. flimlib fits behind the response and to the tail, from the true mean lifetime, with the best of three noise models, and without the pixels where it fails; "
        "its errors and our speed-ups are for each fit in turn, on one thread. The last column is pooled without the response.",
        (
            "Image",
            "Phasor's error",
            "Filtered",
            "flimlib",
            "Alone",
            "Covered",
            "Speed-up",
            "Pooled",
            "Covered",
            "Speed-up",
            "No response",
        ),
        (single_row(name, *case) for name, case in SINGLES.items()),
    )
    table(
        "Images of two lifetimes",
        "64 x 64 pixels whose faster component has 20% to 80% of the photons. The error is the mean absolute one of the share below the lifetimes' geometric mean. "
        "flimlib fits two components behind the response, from within 30% of their true lifetimes, with the best noise model and without the pixels where it fails. Its binning is the best of 1, 3 and 5 pixels square.",
        ("Image", "flimlib", "Alone", "flimlib, binned", "Pooled", "Speed-up, pooled"),
        (pair_row(*case) for case in PAIRS),
    )
    with tempfile.TemporaryDirectory() as name:
        table(
            "Real lifetime images",
            "The two images of napari-flim-phasor-plotter 0.2.3, by `entrosieve invert FILE --pool`: medians in ns over the pixels of 100 photons or more. phasorpy is calibrated on the summed decay's rise, "
            "and its mean is that of its phase and modulation lifetimes. Since those are not means where there are several lifetimes, each is also worked out from our distribution. The time is from file to report.",
            (
                "File",
                "Mean lifetime",
                "phasorpy's",
                "Phase",
                "From ours",
                "Modulation",
                "From ours",
                "Correlation",
                "Time",
            ),
            real_rows(Path(name)),
            alone=True,
        )
