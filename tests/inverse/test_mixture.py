import numpy as np
import pytest
from scipy import special, stats

from entrosieve.inverse.mixture.cells import Mixture, Readout
from entrosieve.inverse.mixture.coding import Counted, Normal
from entrosieve.inverse.mixture.matching import match, read


def mixture_of(coding, means, covariances):
    count = len(means)
    return Mixture.of(
        coding, np.arange(count), np.zeros(count, int), np.full(count, 1 / count), means, covariances, 1e-12
    )


@pytest.mark.parametrize("precision", [1.0, 30.0])
def test_the_posterior_is_that_of_a_normal_mixture(precision, rng):
    means, roots, points = rng.normal(size=(5, 4)), rng.normal(size=(5, 4, 8)) / 2, rng.normal(size=(20, 4))
    covariances = roots @ roots.mT
    mixture = mixture_of(Normal(np.asarray, np.eye(4), np.ones(4, bool), False), means, covariances)
    noisy, precisions = covariances + np.eye(4) / precision, np.full(20, precision)
    chances = special.softmax(
        [stats.multivariate_normal(m, c).logpdf(points) for m, c in zip(means, noisy, strict=True)], axis=0
    ).T
    found = match(mixture, points, precisions, False)
    np.testing.assert_allclose(found.chances, chances, atol=0.01)
    each = means + np.einsum("kij,pkj->pki", covariances @ np.linalg.inv(noisy), points[:, None] - means)
    doubt = (covariances @ np.linalg.inv(noisy) / precision).diagonal(axis1=1, axis2=2)
    mean = np.einsum("pk,pki->pi", chances, each)
    estimate, variance = read(
        mixture, Readout(means, mixture.synthesis, np.zeros((5, 4))), points, precisions, found.chances, 4
    )
    np.testing.assert_allclose(estimate, mean, atol=0.01)
    np.testing.assert_allclose(
        variance, np.einsum("pk,pki->pi", chances, doubt + (each - mean[:, None]) ** 2), rtol=0.03
    )


def test_narrow_components_of_counts_have_multinomial_chances(rng):
    means = rng.dirichlet(np.full(6, 10), 4)
    counts = rng.multinomial(25, means[0], 30)
    found = match(
        mixture_of(Counted(np.eye(6)), means, np.zeros((4, 6, 6))), counts / 25, np.full(30, 25.0), True
    )
    expected = special.softmax(stats.multinomial.logpmf(counts[:, None], 25, means), axis=1)
    np.testing.assert_allclose(found.chances, expected, atol=0.005)
