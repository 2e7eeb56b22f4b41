"""A plain word for the way in which a group differs."""

from typing import Any

import numpy as np

from ..compute.arrays import Array

OF_VALUES = "none", "higher", "lower", "wider", "narrower", "shape"
OF_RELATIONS = "rises", "falls", "peaks", "dips", "cycles", "spreads", "narrows"
WORDS = np.array([*OF_VALUES, "present", "absent", "fewer gaps", "more gaps", *OF_RELATIONS], object)
# A gap is most often a value too low to detect.
DIRECTIONS = np.array([0, 1, -1, 0, 0, 0, 1, -1, 1, -1], np.int8)


def code_of(word: str) -> int:
    return list(WORDS).index(word)


def words_for(components: Array, known: Any = 0) -> Array:
    return WORDS[codes_for(components, known)]


def shift_codes(shifts: Array) -> Array:
    return np.select([shifts > 0, shifts < 0], [code_of("higher"), code_of("lower")]).astype(np.int8)


def codes_for(components: Array, known: Any = 0) -> Array:
    """Name each difference from its signed components, along the last axis, unless its code is ``known``.

    A group at the very top has squared Legendre components as 3 : 5 : 7 : 9, so the first need not be the
    largest for the word to be "higher".
    """
    first = components[..., 0]
    second = components[..., 1] if components.shape[-1] > 1 else np.zeros_like(first)
    rest = np.square(components[..., 2:4]).sum(axis=-1)
    shift = (first**2 >= 0.4 * second**2) & (first**2 >= 0.12 * rest)
    codes = np.where(shift, 1 + (first < 0), np.where(second**2 >= 0.4 * rest, 3 + (second < 0), 5))
    return np.where(known, known, codes * (np.abs(components).max(axis=-1) > 1e-12))
