"""A plain word for the way in which a group differs."""

import numpy as np

from ..compute.arrays import Array

WORDS = np.array(["none", "higher", "lower", "wider", "narrower", "shape"], object)


def words_for(components: Array) -> Array:
    """Name each difference from its signed components, along the last axis.

    A group at the very top has squared Legendre components as 3 : 5 : 7 : 9, so the first need not be the
    largest for the word to be "higher".
    """
    first = components[..., 0]
    second = components[..., 1] if components.shape[-1] > 1 else np.zeros_like(first)
    rest = np.square(components[..., 2:4]).sum(axis=-1)
    shift = (first**2 >= 0.4 * second**2) & (first**2 >= 0.12 * rest)
    codes = np.where(shift, 1 + (first < 0), np.where(second**2 >= 0.4 * rest, 3 + (second < 0), 5))
    return WORDS[codes * (np.abs(components).max(axis=-1) > 1e-12)]
