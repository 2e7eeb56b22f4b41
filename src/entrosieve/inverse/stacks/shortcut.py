"""The curves of a block that a mixture can read, alone or with their neighbours."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import slices
from ...kernels.linear import Estimate
from ..diagnosis import POOR_FIT, normal_score
from ..invert.posterior import Posterior
from ..invert.result import Inversion, Workings
from ..mixture.coding import Coded, Coding
from ..mixture.neighbours import Borrowed, Neighbourhood, Patch
from ..mixture.reader import Read, Reader, cells_of
from ..problem.posing import Posing
from ..solution import solution_fields

AT_ONCE = 4096
RARE_FIT = 3.3  # the misfit, as a normal score, from which a curve is not one of those that taught the prior


class Block(NamedTuple):
    """Curves of some leading shape, flattened. ``usable`` ones may be neighbours, and ``wanted`` ones need an answer."""

    data: Array
    sigma: Array | None
    shape: tuple[int, ...]
    usable: Array
    wanted: Array


def coded_patch(
    posing: Posing, coding: Coding, block: Block, rows: Array, most: float = np.inf
) -> tuple[Array, Patch]:
    """Code those of the rows that the coding can take, up to a precision, and return which they are."""
    parts, kept = [], []
    for part in slices(rows.size, AT_ONCE) or [slice(0)]:
        chosen = rows[part]
        curves = posing.signed_rows(block.data[chosen])
        if coding.counts:
            are_counts = ((curves >= 0) & (curves == np.rint(curves))).all(axis=1)
            chosen, curves = (
                (chosen, curves) if are_counts.all() else (chosen[are_counts], curves[are_counts])
            )
        sigma = (
            posing.known_noise(chosen.size)
            if block.sigma is None
            else block.sigma.reshape(len(block.data), -1)[chosen].min(axis=1)
        )
        coded = coding.code(curves, sigma, not np.iscomplexobj(block.data))
        fits = (coded.precision > 0) & (coded.precision <= most)
        parts.append(coded.some(fits))
        kept.append(chosen[fits])
    index, rows = np.full(len(block.data), -1), np.concatenate(kept)
    index[rows] = np.arange(rows.size)
    return rows, Patch(index.reshape(block.shape), Coded(*map(np.concatenate, zip(*parts, strict=True))))


@dataclass(frozen=True)
class Shortcut:
    """With a neighbourhood, the reader's prior is the stack's own."""

    reader: Reader
    neighbourhood: Neighbourhood | None = None

    def _read(self, posing: Posing, block: Block) -> tuple[Array, Coded, Borrowed, Read] | None:
        coding, kernel = self.reader.coding, self.reader.kernel
        if self.neighbourhood is None:
            rows, (_, coded) = coded_patch(
                posing, coding, block, np.flatnonzero(block.wanted), kernel.most_precision
            )
            borrowed, limit = Borrowed.nothing(coded), POOR_FIT
        else:
            rows, patch = coded_patch(posing, coding, block, np.flatnonzero(block.usable))
            wanted, limit = block.wanted[rows], RARE_FIT
            rows, coded, borrowed = (
                rows[wanted],
                patch.coded.some(wanted),
                self.neighbourhood.borrow(patch, coding).some(wanted),
            )
        if not rows.size:
            return None
        (distribution, parameters), errors, misfit = self.reader(coded, borrowed)
        if coding.freedom:
            misfit = np.maximum(
                misfit, normal_score(coding.freedom * coded.scatter**2, coding.freedom, coding.certainty)
            )
        good = misfit < limit
        estimate = Estimate(distribution[good], {name: values[good] for name, values in parameters.items()})
        found = Read(estimate, {name: values[good] for name, values in errors.items()}, misfit[good])
        return (rows[good], coded.some(good), borrowed.some(good), found) if good.any() else None

    def record(self, posing: Posing, block: Block, maps: dict[str, Array], mapped: Array) -> None:
        """Fill in the maps of the wanted curves that it can read. The maps have a row for each of ``mapped``."""
        if (answer := self._read(posing, block)) is None:
            return
        rows, coded, found = np.searchsorted(mapped, answer[0]), answer[1], answer[3]
        maps["distribution"][rows] = found.estimate.distribution.reshape(-1, *posing.kernel.grid_shape)
        maps["sigma"][rows], maps["misfit"][rows] = coded.noise * self.reader.coding.typical, found.misfit
        for name in posing.kernel.parameter_names:
            maps[name][rows] = found.estimate.parameters.get(name, 0.0)
        for name, errors in found.errors.items():
            if f"{name}_sd" in maps:
                maps[f"{name}_sd"][rows] = errors

    def result(self, posing: Posing, block: Block, seed: int) -> Inversion | None:
        """Return the full result of the one wanted curve."""
        if (answer := self._read(posing, block)) is None:
            return None
        (row,), coded, borrowed, ((masses, terms), _, _) = answer
        estimate = Estimate(
            masses[0], {name: float(values[0]) for name, values in terms.items() if values[0]}
        )
        problem = posing.about(block.data[row], None if self.reader.coding.counts else coded.noise, estimate)
        workings = Workings(
            posing,
            problem,
            partial(_posterior, self.reader, coded, borrowed, seed),
            borrowed=float(borrowed.precision[0] / coded.precision[0]),
        )
        return Inversion(
            **solution_fields(problem, estimate), has_signal=bool(masses.any()), workings=workings
        )

    def with_regions(self, regions: dict[str, Array]) -> "Shortcut":
        return replace(self, reader=replace(self.reader, regions=regions))


def _posterior(reader: Reader, coded: Coded, borrowed: Borrowed, seed: int) -> Posterior:
    drawn = reader.draws(coded, borrowed, seed)
    return Posterior(drawn, drawn.distribution)


def own_shortcut(posing: Posing) -> Shortcut:
    """Return the one of a kernel's own prior."""
    coding, cells = cells_of(posing.kernel)
    return Shortcut(Reader(posing.kernel, coding, cells, cells.mixture))
