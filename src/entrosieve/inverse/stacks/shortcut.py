"""The curves of a block that a mixture can read, alone or with their neighbours."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import slices
from ...kernels.linear import Estimate
from ..diagnosis import POOR_FIT
from ..invert.posterior import Posterior
from ..invert.result import Inversion, Workings
from ..mixture.borrowing import Borrowed, borrow
from ..mixture.coding import Coded, Coding
from ..mixture.neighbours import Neighbourhood, Patch
from ..mixture.reader import Read, Reader, cells_of
from ..problem.posing import Posing
from ..solution import solution_fields
from .intake import Block

AT_ONCE = 4096
RARE_FIT = 3.3  # the misfit, as a normal score, from which a curve is not one of those that taught the prior


def coded_patch(
    posing: Posing, coding: Coding, block: Block, rows: Array, most: float = np.inf
) -> tuple[Array, Patch]:
    """Code those of the rows that the coding can take, up to a precision, and return which they are."""
    parts, kept = [], []
    for part in slices(rows.size, AT_ONCE) or [slice(0)]:
        chosen = rows[part]
        curves = posing.signed_rows(block.data[chosen])
        if coding.counts and not (whole := ((curves >= 0) & (curves == np.rint(curves))).all(axis=1)).all():
            chosen, curves = chosen[whole], curves[whole]
        sigma = posing.known_noise(chosen.size)
        if block.sigma is not None:
            sigma = block.sigma.reshape(len(block.data), -1)[chosen].min(axis=1)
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

    def _points(self, posing: Posing, block: Block) -> tuple[Array, Coded, Borrowed]:
        coding = self.reader.coding
        if self.neighbourhood is None:
            rows, (_, coded) = coded_patch(
                posing, coding, block, np.flatnonzero(block.wanted), posing.kernel.most_precision
            )
            return rows, coded, Borrowed.nothing(coded)
        rows, patch = coded_patch(posing, coding, block, np.flatnonzero(block.usable))
        wanted = block.wanted[rows]
        return rows[wanted], patch.coded.some(wanted), borrow(self.neighbourhood, patch, coding).some(wanted)

    def _read(self, posing: Posing, coded: Coded, borrowed: Borrowed) -> tuple[Array, Read]:
        """Say which curves it fits, too. Flawed ones would do no better with the solver, but may without the stack."""
        found = self.reader(coded, borrowed)
        if posing.total is not None:
            _rescale(found.estimate.distribution, posing.total)
            found.errors["total"][:] = 0
        if self.neighbourhood is None:
            return found.misfit < POOR_FIT, found
        return np.maximum(found.misfit, coded.flaw) < RARE_FIT, found

    def record(self, posing: Posing, block: Block, maps: dict[str, Array], mapped: Array) -> None:
        """Fill in the maps of the wanted curves that it can read. The maps have a row for each of ``mapped``."""
        rows, coded, borrowed = self._points(posing, block)
        if not rows.size:
            return
        good, ((masses, terms), errors, misfit) = self._read(posing, coded, borrowed)
        rows = np.searchsorted(mapped, rows)
        maps["misfit"][rows] = np.fmax(
            maps["misfit"][rows], np.maximum(coded.flaw, np.where(good, misfit, -np.inf))
        )
        values = {
            "distribution": masses.reshape(-1, *posing.kernel.grid_shape),
            "sigma": coded.noise * self.reader.coding.typical,
        }
        values |= {name: terms.get(name, np.zeros(good.size)) for name in posing.kernel.parameter_names}
        values |= {f"{name}_sd": error for name, error in errors.items() if f"{name}_sd" in maps}
        for name, each in values.items():
            maps[name][rows[good]] = each[good]

    def result(self, posing: Posing, block: Block, seed: int) -> Inversion | None:
        """Return the full result of the one wanted curve."""
        rows, coded, borrowed = self._points(posing, block)
        if not rows.size or not (answer := self._read(posing, coded, borrowed))[0][0]:
            return None
        (row,), (masses, terms) = rows, answer[1].estimate
        estimate = Estimate(
            masses[0], {name: float(values[0]) for name, values in terms.items() if values[0]}
        )
        problem = posing.about(block.data[row], None if self.reader.coding.counts else coded.noise, estimate)
        workings = Workings(
            posing,
            problem,
            partial(_posterior, self.reader, posing.total, coded, borrowed, seed),
            borrowed=float(borrowed.precision[0] / coded.precision[0]),
        )
        return Inversion(
            **solution_fields(problem, estimate), has_signal=bool(masses.any()), workings=workings
        )

    def with_regions(self, regions: dict[str, Array]) -> "Shortcut":
        return replace(self, reader=replace(self.reader, regions=regions))


def _rescale(masses: Array, total: float) -> None:
    masses *= total / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)


def _posterior(reader: Reader, total: float | None, coded: Coded, borrowed: Borrowed, seed: int) -> Posterior:
    drawn = reader.draws(coded, borrowed, seed)
    if total is not None:
        _rescale(drawn.distribution, total)
    return Posterior(drawn, drawn.distribution)


def own_shortcut(posing: Posing) -> Shortcut:
    """Return the one of a kernel's own prior."""
    coding, cells = cells_of(posing.kernel)
    return Shortcut(Reader(posing.kernel, coding, cells, cells.mixture))
