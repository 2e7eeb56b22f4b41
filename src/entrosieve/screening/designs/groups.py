"""Groups within strata, whose null is the permutation distribution of each feature's own ties."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...scores.null.combination import combination
from ...scores.null.enumeration import make_exact
from ...scores.settings import Scores
from ..matrices.columns import Columns
from .group_loops import Comparisons, Omnibus, against_rest, all_at_once
from .labels import encode, refuse_continuous
from .pairs import signed_ranks
from .reference_loop import against_reference

MAX_CELLS = 10_000_000


class NothingToCompare(ValueError):
    pass


class Tests(NamedTuple):
    """For each feature: a component for each score, the log p-value, and the group that stands out with its own."""

    components: Array
    log_pvalues: Array
    auc: Array
    standout: Array
    contrasts: Array


class Question(NamedTuple):
    """Each group against a reference, each against the rest, or three or more together."""

    reference: int | None = None
    together: bool = False

    def groups(self, count: int) -> Array:
        """Return the groups that are compared with something."""
        return np.delete(np.arange(count), [] if self.reference is None else self.reference)

    def sides(self, values: Array) -> tuple[Array, Array]:
        """From a tally with the groups along its last axis, return each one's own, and what it is compared with."""
        if self.reference is not None:
            own = np.delete(values, self.reference, axis=-1)
            return own, np.broadcast_to(values[..., [self.reference]], own.shape)
        # Sums from both ends, since a total less one group would leave rounding where the rest is zero.
        others = np.zeros_like(values)
        others[..., 1:] += values[..., :-1].cumsum(axis=-1)
        others[..., :-1] += values[..., :0:-1].cumsum(axis=-1)[..., ::-1]
        return values, others


@dataclass(frozen=True)
class Groups:
    """``cells`` is ``stratum * groups + group`` for each sample, or -1 where it is left out."""

    cells: Array
    sizes: Array  # (strata, groups)
    names: Array

    @classmethod
    def of(
        cls, labels: Any, stratum: Array | None, known: Array, name: str = "y", insist: bool = False
    ) -> "Groups":
        """Take each sample's label, the number of its stratum, and whether all else is known of it."""
        group, names = encode(labels, name, known.size)
        if not insist or names.size == np.count_nonzero(group >= 0):
            refuse_continuous(group, names, name)
        stratum = np.zeros(known.size, int) if stratum is None else stratum
        kept = known & (group >= 0) & (stratum >= 0)
        return cls.checked(kept, group[kept], stratum[kept], names, name)

    @classmethod
    def single(cls, stratum: Array | None, known: Array) -> "Groups":
        """Return one group of all the samples, for an outcome that is not groups."""
        stratum = np.zeros(known.size, int) if stratum is None else stratum
        if not (kept := known & (stratum >= 0)).any():
            raise NothingToCompare("no sample has a value for y and for each covariate and stratum")
        return cls.unchecked(kept, stratum[kept] * 0, stratum[kept], np.array([""]))

    @classmethod
    def checked(cls, kept: Array, group: Array, stratum: Array, names: Array, name: str = "y") -> "Groups":
        """Take the numbers of the kept samples' groups and strata, and refuse a design that compares nothing."""
        present = np.bincount(group, minlength=names.size) > 0
        if (names := names[present]).size < 2:
            only = f"only one group, {names.tolist()[0]!r}" if names.size else "no labels"
            raise NothingToCompare(f"{name} has {only}: a comparison needs at least two groups")
        design = cls.unchecked(kept, (np.cumsum(present) - 1)[group], stratum, names)
        if not (np.count_nonzero(design.sizes, axis=1) > 1).any():
            raise NothingToCompare(
                "no stratum holds more than one group, so there is nothing to compare within them: "
                "if each donor or batch has one condition, pass it as replicates instead of strata"
            )
        return design

    @classmethod
    def unchecked(cls, kept: Array, group: Array, stratum: Array, names: Array) -> "Groups":
        layers = int(stratum.max()) + 1
        if layers * names.size > MAX_CELLS:
            raise ValueError(f"{layers:,} strata x {names.size:,} groups is past the limit of {MAX_CELLS:,}")
        cells = np.full(kept.size, -1, np.int32)
        cells[kept] = stratum * names.size + group
        sizes = np.bincount(cells[kept], minlength=layers * names.size).reshape(layers, -1)
        return cls(cells, sizes.astype(float), names)

    def members(self) -> tuple[Array, Array, Array]:
        """Return which samples are kept, and the group and the stratum of each that is."""
        kept = self.cells >= 0
        stratum, group = np.divmod(self.cells[kept], self.names.size)
        return kept, group, stratum

    def only(self, groups: Array) -> "Groups":
        """Return the design of these groups alone, which are in rising order."""
        kept = (self.cells >= 0) & np.isin(self.cells % self.names.size, groups)
        stratum, group = np.divmod(self.cells[kept], self.names.size)
        return self.unchecked(kept, np.searchsorted(groups, group), stratum, self.names[groups])

    @property
    def width(self) -> int:
        """The results that a feature may have."""
        return self.names.size

    def is_paired(self, question: Question) -> bool:
        two_sides = question.reference is not None or self.names.size == 2
        return two_sides and len(self.sizes) > 1 and self.sizes.max() == 1

    def answer(self, question: Question, scores: Scores, columns: Columns) -> tuple[Array, ...]:
        """Return ``Comparisons``, or for groups together ``Tests`` as one row of them."""
        if question.together:
            return tuple(part[:, None] for part in self.test(scores, columns))
        found = self.each_against(question.reference, scores, columns)
        if self.is_paired(question):
            log_pvalues = np.empty((len(found.auc), self.names.size - 1))
            signed_ranks(columns, self.sizes, question.reference or 0, log_pvalues)
            found.log_pvalues[:] = log_pvalues
        return found

    def test(self, scores: Scores, columns: Columns) -> Tests:
        if self.names.size == 2:
            components, log_pvalues, auc = (found[:, 0] for found in self.each_against(0, scores, columns))
            return Tests(components, log_pvalues, auc, np.ones(len(components), np.int64), components)
        count, table = columns.starts.size - 1, combination(scores.tested, self.names.size - 1)
        (log_pvalues, forms), (ratios, z) = np.zeros((2, count)), np.zeros((2, count, scores.degree))
        standout, patterns = np.zeros((2, count), np.int64)
        out = Omnibus(ratios, log_pvalues, np.full(count, 0.5), standout, z, patterns, forms)
        all_at_once(columns, columns.values.view(np.int64), self.sizes, scores.basis, table, out)
        make_exact(log_pvalues, patterns, forms, self.sizes[0], scores.basis)
        return Tests(*out[:5])

    def each_against(self, reference: int | None, scores: Scores, columns: Columns) -> Comparisons:
        """Test every other group against the reference, or each against the rest."""
        shape = columns.starts.size - 1, self.names.size - (reference is not None)
        out = Comparisons(np.empty((*shape, scores.degree)), np.empty(shape), np.empty(shape))
        bits, table = columns.values.view(np.int64), combination(scores.tested, 1)
        if reference is None or (reference == 0 and self.names.size == 2):
            against_rest(columns, bits, self.sizes, scores.basis, table, out)
        else:
            against_reference(columns, bits, self.sizes, reference, table, out)
        return out

    @property
    def unlabelled(self) -> int:
        return int(np.count_nonzero(self.cells < 0))
