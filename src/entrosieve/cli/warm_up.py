"""Small jobs that between them enter every loop, with each usual kind of array."""

from itertools import product

import numpy as np
from scipy import sparse

from ..densities.compare.method import compare
from ..densities.density.histogram import LARGE
from ..densities.density.method import density
from ..inverse.invert.method import invert
from ..inverse.invert.smooth import Smooth
from ..kernels.multi_echo import spin_echo
from ..kernels.nmr import t2
from ..kernels.photons import lifetime
from ..scores.learnt import learn, scores_of
from ..scores.orthonormal import LEGENDRE
from ..screening.markers.method import markers
from ..screening.screen.method import screen


def _curves() -> None:
    time = np.arange(1.0, 2001)
    fit = invert(t2(time), np.random.default_rng(0).normal(np.exp(-time / 50), 0.01))
    fit.peaks()
    fit.selection.summary()
    invert(np.eye(30) + 0.1, 1.0 + np.arange(30) % 7, 0.01, baseline=False).peaks()
    level = np.random.default_rng(0).normal(np.exp(-time / 50) + 0.2, 0.01)
    invert(t2(time), level, families=[Smooth()]).peaks()
    lifetime(time, np.exp(-time))
    image = np.exp(-time[:16] / np.linspace(5, 9, 400).reshape(20, 20, 1))
    invert(spin_echo(time[:16]), np.random.default_rng(0).normal(image, 0.01), pool=True)


def _tables() -> None:
    counts, groups = np.random.default_rng(0).poisson(1.0, (60, 5)), np.arange(60) % 3
    screen(counts, groups)
    screen(counts, np.linspace(0, 1, 60))
    screen(counts, groups, covariates=np.arange(60))
    markers(counts, groups, reference=0, strata=np.arange(60) // 3)
    markers(counts * (1 + groups[:, None]), groups, normalize=True)
    for index, value in product((np.int32, np.int64), (np.float32, np.float64)):
        matrix = sparse.csr_array(counts.astype(value))
        matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
        markers(matrix, groups, normalize=True)
    scores_of(learn(counts, 4, LEGENDRE), counts)


def _samples() -> None:
    values = np.random.default_rng(0).normal(size=LARGE)
    compare(values[:50], values[50:100]).summary()
    density(values).pdf(0.0)


JOBS = _curves, _tables, _samples
