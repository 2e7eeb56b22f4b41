"""A distribution by another measure of amount, such as volume, as far as the data support it."""

from typing import TYPE_CHECKING

import numpy as np

from ...compute.arrays import Array
from ...compute.result import ArrayWithDetails
from ...kernels.base import Kernel
from ...kernels.linear import mean_of
from .interval import around

if TYPE_CHECKING:
    import pandas as pd

SURE, LARGE = 0.75, 0.1  # the probability of a peak that counts, or else its share of the signal
SLIGHT = 0.01  # the share from which a doubtful peak is listed, where all count
FOOT = 0.03  # of a peak's height, below which its bins do not
AGREED = 0.1  # the most by which guesses at the sample may move a peak's share and its position together


class Weighted(ArrayWithDetails):
    """Each bin's share, as an array.

    Attributes
    ----------
    low, high
        The band.
    peaks
        One row a peak: its geometric mean ``position`` and its ``share``, each with ``_low`` and ``_high``.
    left_out
        The share of the fitted signal that is in no sure peak or at the foot of one, and so not counted.
    """

    low: Array
    high: Array
    peaks: "pd.DataFrame"
    left_out: float


def names_of(kernel: Kernel) -> list[str]:
    return list(next(iter(kernel.weightings(np.empty(0, int))), ()))


def _shares(masses: Array) -> Array:
    return masses / np.maximum(masses.sum(axis=-1, keepdims=True), 1e-300)


def _by_each_guess(kernel: Kernel, name: str, masses: Array) -> list[Array]:
    bins, found = np.flatnonzero(masses.any(axis=0)), []
    for guess in kernel.weightings(bins):
        found.append(amounts := np.zeros(masses.shape))
        amounts[:, bins] = _shares(masses[:, bins] / guess[name])
    return found


def _measures(shares: Array, spans: list[slice], grid: Array) -> list[Array]:
    """Return each peak's geometric mean position, and then its share."""
    pairs = (
        (np.exp(mean_of(np.log(grid[span]), shares[..., span])), shares[..., span].sum(axis=-1))
        for span in spans
    )
    return [measure for pair in pairs for measure in pair]


def _disagree(guesses: list[Array], spans: list[slice], grid: Array) -> bool:
    """Say whether the shares by different guesses at the sample give any peak another position or size."""
    found = np.array([_measures(shares, spans, grid) for shares in guesses]).reshape(len(guesses), -1, 2)
    positions, sizes = found[..., 0], found[..., 1]
    return bool(
        np.any(np.ptp(np.log(positions), axis=0) * sizes.max(axis=0) + np.ptp(sizes, axis=0) > AGREED)
    )


def weighted(
    kernel: Kernel, name: str, estimate: Array, draws: Array, peaks: "pd.DataFrame", level: float
) -> Weighted:
    """Where the weighting is steep, as a radius to the sixth is, count only the sure peaks, without their feet."""
    import pandas as pd

    if not (known := names_of(kernel)) or name not in ("intensity", *known):
        choices = (
            ", ".join(["intensity", *known]) if known else "none: lifetime has them, and dls given the optics"
        )
        raise ValueError(f"there is no weighting {name!r}; this kernel's are {choices}")
    masses, is_plain = np.vstack([estimate, draws]), name == "intensity"
    every = is_plain or not kernel.steep_weightings
    sure = peaks[
        (peaks.probability >= (0.5 if every else SURE)) | (peaks.share >= (SLIGHT if every else LARGE))
    ]
    spans = [slice(first, last + 1) for first, last in zip(sure.first_bin, sure.last_bin, strict=True)]
    kept, usual = masses * every, np.maximum(estimate, draws.mean(axis=0))
    for span in () if every else spans:
        kept[:, span] = masses[:, span] * (
            masses[:, span] > FOOT * masses[:, span].max(axis=1, keepdims=True)
        )
        kept[:, span] *= usual[span] > FOOT / 10 * usual[span].max()
    guesses = [_shares(kept)] if is_plain else _by_each_guess(kernel, name, kept)
    shares, tested = guesses[len(guesses) // 2], guesses if every else _by_each_guess(kernel, name, kept[:1])
    if _disagree([guess[0] for guess in tested], spans, kernel.grid):
        raise ValueError(
            f"at these sizes the distribution by {name} depends on the particles' refractive index: "
            "give particle_index, or --particle-index"
        )
    drawn = np.concatenate([guess[1:] for guess in guesses])

    value, each = (_measures(values, spans, kernel.grid) for values in (shares[0], drawn))
    rows = [around(one, many, level) for one, many in zip(value, each, strict=True)]
    columns = [f"{measure}{end}" for measure in ("position", "share") for end in ("", "_low", "_high")]
    table = pd.DataFrame(np.reshape(rows, (-1, 6)), columns=columns)
    _, low, high = around(shares[0], drawn, level)
    left_out = float(1 - kept[0].sum() / estimate.sum()) if estimate.any() else 0.0
    return Weighted.of(shares[0].copy(), low=low, high=high, peaks=table, left_out=left_out)
