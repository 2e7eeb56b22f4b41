"""What sequencing depth leaves behind once counts are divided by it."""

import numpy as np

from ...compute.arrays import Array
from .groups import Groups


def scores_to_test(design: Groups, depth: Array | None, degree: int) -> tuple[int, tuple[str, ...]]:
    """Return 1, and why, if normalised counts differ in depth: every gene would then differ in spread."""
    if depth is None or degree == 1:
        return degree, ()
    kept = design.cells >= 0
    logs, group = np.log(depth[kept]), design.cells[kept] % design.names.size
    sizes = np.bincount(group)
    shifts = np.abs(np.bincount(group, logs) / sizes - logs.mean())
    if not ((shifts > 0.03) & (shifts > 4 * logs.std() * np.sqrt(1 / sizes - 1 / logs.size))).any():
        return degree, ()
    return 1, (
        "The groups differ in depth, which alters the spread of every feature, so only shifts were tested.",
    )
