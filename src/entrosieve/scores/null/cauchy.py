"""Liu and Xie's (2020) Cauchy combination of p-values, which holds however the tests are related."""

import numpy as np

from ...compute.arrays import Array


def joined(log_pvalues: Array, shares: Array) -> Array:
    """Return the log p-value of each feature, from (tests, features) and a share for each test."""
    lift = np.maximum(-100 - log_pvalues.min(axis=0), 0)  # that far out, the result is in proportion
    pvalues = np.exp(np.minimum(log_pvalues + lift, np.log(0.95)))
    return np.minimum(np.log(np.arctan2(1, shares @ (1 / np.tan(np.pi * pvalues))) / np.pi) - lift, 0)
