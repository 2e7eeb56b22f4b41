"""A prior for any kernel: draws from the fits of the mean curves of a stack's clusters."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from ...compute.arrays import Array
from ...kernels.base import Kernel
from ...kernels.linear import Estimate
from ...kernels.priors import Examples, Prior
from ..invert.result import Inversion
from ..mixture.cells import Cells
from ..mixture.coding import Normal
from ..solution import typical_noise
from .boxes import cut
from .job import Job

FEWEST, CLUSTERS, MEMBERS = 6, 24, 40  # the fewest and the most, and the curves that each should have
EACH, SPLITS = 128, 4  # draws from a cluster's fit, and how often all are halved into cells
DIRECTIONS, SPANNING = 12, 1000  # the most along which curves are clustered, and the curves that show them
WIDENING = 1.4  # of the draws, since a cluster's mean is not quite any one curve


def _fit(job: Job, curves: Array, sigma: Array | None) -> Inversion:
    """Fit the mean of some curves, whose noise, if it is known, is less than theirs."""
    given = getattr(job.posing.noise, "sigma", None) if job.posing.known_noise(1) is not None else None
    if sigma is not None:
        given = np.sqrt(np.square(sigma).mean(axis=0))
    is_covariance = given is not None and given.ndim > len(job.kernel.axes)
    noise = None if given is None else given / len(curves) ** (1 if is_covariance else 0.5)
    return cast(Inversion, job.one(job.kernel.to_data(curves.mean(axis=0)), noise))


def _clusters(white: Array, rng: np.random.Generator) -> Array:
    """Label whitened curves by their shapes, along the directions in which those differ by more than noise."""
    from scipy.cluster.vq import kmeans2

    sizes = np.maximum(np.linalg.norm(white, axis=1), 1e-300)
    shapes = white / sizes[:, None]
    shapes -= np.average(shapes, axis=0, weights=sizes**2)
    # Faint curves, which are mostly noise, are drawn to the centre.
    shapes *= np.minimum(sizes / np.quantile(sizes, 0.75) * 2, 1)[:, None]
    _, singular, directions = np.linalg.svd(shapes[:: len(shapes) // SPANNING + 1], full_matrices=False)
    singular, directions = singular[:DIRECTIONS], directions[:DIRECTIONS]
    real = (1 - 1.2 * (singular[-1] / (singular + 1e-300)) ** 2 * (singular.size > 4)).clip(1e-6)
    coordinates = shapes @ directions.T * np.sqrt(real)
    count = min(
        int(np.clip(len(white) // MEMBERS, FEWEST, CLUSTERS)), len(np.unique(coordinates.round(9), axis=0))
    )
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster
        return kmeans2(coordinates, count, minit="++", rng=rng)[1]


def _powers(job: Job, fits: list[tuple[Array, Inversion]], sigma: Array | None) -> dict[str, float]:
    """Find what grows with a curve's size, by fitting larger copies."""
    powers: dict[str, float] = {}
    for curves, fit in fits:
        values = {"distribution": np.abs(fit.distribution).sum(), **fit.parameters}
        if new := [name for name, value in values.items() if value and name not in powers]:
            larger = _fit(job, 2 * curves, None if sigma is None else 2 * sigma)
            theirs = {"distribution": np.abs(larger.distribution).sum(), **larger.parameters}
            powers |= {
                name: round(2 * np.log2(abs(theirs[name] / values[name]))) / 2
                for name in new
                if theirs.get(name)
            }
    return powers


def _cluster_fits(
    job: Job, curves: Array, sigma: Array | None, labels: Array
) -> list[tuple[Array, Inversion]]:
    """Return the curves of each cluster that has a signal, and the fit of their mean."""
    fits = []
    for members in (labels == label for label in np.unique(labels)):
        with suppress(ValueError):  # its curves are then fitted alone, and each says why it fails
            fits.append((curves[members], _fit(job, curves[members], cut(sigma, members))))
    return [(members, fit) for members, fit in fits if fit.has_signal]


def _examples(kernel: Kernel, fits: list[Inversion], spoilt: float, rng: np.random.Generator) -> Examples:
    """Draw from the fits. Every curve is read without the same ``spoilt`` echoes, whatever its cluster found."""
    drawn = []
    for fit in fits:
        distributions, parameters = fit.workings.draw().plain
        for k in rng.integers(len(distributions), size=EACH * -(-CLUSTERS // len(fits))).tolist():
            present = {name: values[k] for name, values in parameters.items() if values[k]}
            drawn.append(Estimate(distributions[k], present))
    terms = {
        name: np.array([each.parameters.get(name, 0.0) for each in drawn]) for name in kernel.parameter_names
    }
    if "spoilt" in terms:
        terms["spoilt"][:] = spoilt
    curves = np.array([kernel.predict(*each) for each in drawn])
    return Examples(np.array([each.distribution for each in drawn]), terms, curves, 1.0, SPLITS)


def _slopes(kernel: Kernel, coding: Normal, cells: Cells) -> Array:
    """Return the change of a point with each bin, about the mean example."""
    usual = cells.estimate(cells.values.mean(axis=(0, 1), dtype=float)).distribution
    step = 1e-4 * np.abs(usual).sum() + 1e-300
    moved = [
        coding.whiten(kernel.signal(kernel.factors, usual + step * (np.arange(usual.size) == k)))
        @ coding.basis
        for k in range(-1, usual.size)
    ]
    return (np.array(moved[1:]) - moved[0]) / step


def cells_from_fits(job: Job, curves: Array, sigma: Array | None) -> tuple[Normal, Cells]:
    """``curves`` are rows of the linear model, and ``sigma`` any noise of their own."""
    rng, kernel = np.random.default_rng(0), job.kernel
    overall = _fit(job, curves, sigma)
    whole = overall.workings.problem
    whiten, used = whole.compression.whitened, whole.compression.weights > 0
    white = whiten(curves)
    fits = _cluster_fits(job, curves, sigma, _clusters(white, rng)) or [(curves, overall)]
    examples = _examples(kernel, [fit for _, fit in fits], overall.parameters.get("spoilt", 0.0), rng)
    # The kernel's own columns are in the basis too, so that a rare curve shows as a misfit, and not as noise.
    bins = np.unique(np.linspace(0, kernel.shape[1] - 1, 100).astype(int))
    columns = kernel.signal(kernel.factors, (np.arange(kernel.shape[1]) == bins[:, None]) * 1.0)
    is_known = sigma is not None or job.posing.known_noise(1) is not None
    finest = float(whole.noise[0] * np.sqrt(len(curves)) / np.linalg.norm(white, axis=1).mean() / 10)
    coding = Normal.spanning(np.r_[examples.curves[::8], columns], whiten, used, False, finest, not is_known)
    coding = replace(coding, typical=typical_noise(whole.frame.spread))
    cells = Cells.of(Prior([examples], _powers(job, fits, sigma), spread=WIDENING), coding, finest**2)
    return coding, replace(cells, columns=_slopes(kernel, coding, cells))
