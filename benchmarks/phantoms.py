"""Images simulated from their physics, without the package's kernels: a brain's spin echoes and a cell's photons."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage, stats

from .instruments import photon_counts

T2 = np.geomspace(3, 4000, 200)  # ms
ANGLES = np.arange(90, 180.1, 0.5)
LESIONS = (0.30, 0.35, 3), (0.62, 0.30, 4), (0.40, 0.70, 5), (0.70, 0.62, 3), (0.25, 0.55, 4)


def isochromat_echoes(t2, angle, count, spacing, t1=1000.0):
    """Follow spins through Bloch's equations, with crushers that spread their phases evenly. One row an echo."""
    twist = np.exp(2j * np.pi * np.arange(2 * count + 1) / (2 * count + 1))
    turn, kept = np.radians(angle), np.exp(-spacing / 2 / np.asarray(t2))[:, None] * twist
    across, along, echoes = np.ones(kept.shape, complex), np.zeros(kept.shape), []
    for _ in range(count):
        across, along = across * kept, along * np.exp(-spacing / t1)
        tilted = (across.imag + 1j * along) * np.exp(1j * turn)
        across, along = (across.real + 1j * tilted.real) * kept, tilted.imag
        echoes.append(across.real.mean(axis=1))
    return np.array(echoes)


@cache
def _echo_table(count, spacing, t1):
    return np.array([isochromat_echoes(T2, angle, count, spacing, t1) for angle in ANGLES])


def _smooth(rng, shape, length):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), length, mode="wrap")
    return field / field.std()


def anatomy(size):
    """Return two coordinates from 0 to 1, the distance from the centre (1 at the rim), and the lesions."""
    y, x = np.mgrid[:size, :size] / (size - 1)
    radius = np.hypot((y - 0.5) / 0.48, (x - 0.5) / 0.44) * (
        1 + 0.04 * np.sin(9 * np.arctan2(y - 0.5, x - 0.5))
    )
    spots = [
        np.hypot(*(np.indices(x.shape) - np.round(size * np.array([a, b]))[:, None, None] - (d + 1) % 2 / 2))
        <= d / 2
        for a, b, d in LESIONS
    ]
    return y, x, radius, np.any(spots, axis=0)


POOL_SHAPES = {
    "lines": lambda z: np.maximum(1 - np.abs(z) / 0.25, 0),
    "boxes": lambda z: 1 / (1 + (z / 1.5) ** 20),
    "triangles": lambda z: np.maximum(1 - np.abs(z) / 2.2, 0),
    "skewed": lambda z: stats.gamma.pdf(z + 1.7, 3, scale=0.57),
    "heavy tails": lambda z: stats.t.pdf(z / 0.6, 3) * (np.abs(z) < 6),
    "twins": lambda z: np.exp(-8 * (np.abs(z) - 1) ** 2),
}
TUNED_SHAPES = "lines", "boxes", "triangles", "skewed"


class Brain(NamedTuple):
    time: np.ndarray
    image: np.ndarray
    mask: np.ndarray
    share: np.ndarray  # below the cut-off
    lesions: np.ndarray
    angle: np.ndarray
    cutoff: float


def brain(
    rng,
    snr,
    shape="triangles",
    *,
    size=64,
    echoes=32,
    spacing=10.0,
    myelin=18.0,
    water=75.0,
    cutoff=40.0,
    texture=0.0,
    t1=1000.0,
    profile=(0,),
    blur=0.0,
):
    """A slice of white and grey matter, ventricles and lesions. ``snr`` is the signal at time zero over the noise.

    ``texture`` is how much the myelin's share and the pools' T2 scatter from voxel to voxel, as a part of them.
    ``profile`` is the degrees by which the angle falls across the slice, and ``blur`` the voxels that share their noise.
    """
    y, x, radius, lesions = anatomy(size)
    grey = ndimage.gaussian_filter(1.0 * (radius > 0.78), 0.5)
    fluid = ndimage.gaussian_filter(
        1.0 * ((np.hypot((y - 0.5) / 0.13, (x - 0.5) / 0.06) < 1) | (radius > 0.97)), 0.5
    )
    rough = np.exp(texture * rng.standard_normal((3, size, size)) * np.array([1, 0.5, 0.2])[:, None, None])
    white = 0.08 + 0.09 * y + 0.015 * _smooth(rng, x.shape, size / 16) + 0.05 * (np.abs(x - 0.66) < 0.04)
    share = np.where(lesions, 0.03, white * (1 - grey) + 0.03 * grey) * rough[0]
    slow = water * (1 + 0.15 * grey + 0.04 * _smooth(rng, x.shape, size / 10)) * np.where(lesions, 1.25, 1)

    def pool(centre, width):
        masses = POOL_SHAPES[shape](np.log(T2 / np.asarray(centre)[..., None]) / width)
        return masses / masses.sum(axis=-1, keepdims=True)

    fast = myelin * (1 + 0.08 * _smooth(rng, x.shape, size / 8)) * rough[1]
    tissue = share[..., None] * pool(fast, 0.2) + (1 - share[..., None]) * pool(slow * rough[2], 0.15)
    masses = tissue * (1 - fluid[..., None]) + fluid[..., None] * pool(1800.0, 0.15)
    angle = (180 - 50 * (np.hypot(y - 0.42, x - 0.45) / 0.56) ** 1.5).clip(125)
    table, nearest = _echo_table(echoes, spacing, t1), np.rint((angle - ANGLES[0]) / 0.5).astype(int)
    clean = np.zeros((size, size, echoes))
    for k in np.unique(nearest):
        clean[nearest == k] = (
            masses[nearest == k] @ table[np.maximum(k - 2 * np.array(profile), 0)].mean(axis=0).T
        )
    clean *= (1000 * (radius < 1) * (0.9 + 0.2 * x) * (1 + 0.15 * grey + 0.2 * fluid))[..., None]
    real, imaginary = (1000 / snr * _smooth(rng, clean.shape, (blur, blur, 0)) for _ in range(2))
    image = np.hypot(clean + real, imaginary)
    time = spacing * np.arange(1, echoes + 1)
    return Brain(time, image, radius < 1, masses[..., cutoff > T2].sum(axis=-1), lesions, angle, cutoff)


class Cells(NamedTuple):
    time: np.ndarray
    response: np.ndarray
    image: np.ndarray
    lifetime: np.ndarray  # the mean, by intensity
    share: np.ndarray  # of the faster component's photons
    spots: np.ndarray


def cells(rng, photons, pair=None, *, size=64, period=12.5, dark=0.01, texture=0.0, scale=1.0, **instrument):
    """An image with a gradient, a rim, a nucleus and small spots: of single lifetimes, or of a ``pair`` in varying shares."""
    y, x, radius, spots = anatomy(size)
    level = np.select(
        [spots, radius > 0.8, np.hypot(y - 0.5, x - 0.5) < 0.12], [0.0, 0.25, 1.0], 0.45 + 0.35 * x
    )
    level = (level + texture * rng.standard_normal(x.shape)).clip(0, 1)
    time, response, _ = photon_counts(rng, 1.0, 1, period, **instrument)

    def decay(lifetime):
        return _decay(float(lifetime), period, tuple(instrument.items()))

    if pair:
        share = 0.8 - 0.6 * level
        lifetime = share * pair[0] + (1 - share) * pair[1]
        expected = share[..., None] * decay(pair[0]) + (1 - share[..., None]) * decay(pair[1])
    else:
        share, lifetime = np.ones(x.shape), scale * (1 + 2.5 * level)
        steps, place = np.array([decay(scale * tau) for tau in np.linspace(1, 3.5, 26)]), level * 24.999
        part = (place % 1)[..., None]
        expected = steps[place.astype(int)] * (1 - part) + steps[place.astype(int) + 1] * part
    brightness = photons * (1 + 0.15 * _smooth(rng, x.shape, size / 10))[..., None]
    return Cells(
        time,
        response,
        rng.poisson(brightness * expected + dark * photons / time.size).astype(np.uint16),
        lifetime,
        share,
        spots,
    )


@cache
def _decay(lifetime, period, instrument):
    """The shares of two million timed photons."""
    return photon_counts(np.random.default_rng(1), lifetime, 2e6, period, **dict(instrument))[2] / 2e6
