"""The analysis of an ordered outcome, or of groups with covariates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..compute.arrays import Array
from ..scores.orthonormal import LEGENDRE
from ..scores.ranks import normal_scores
from ..scores.settings import Scores
from .analysis import (
    Analysis,
    depth_notes,
    fades_of,
    folds_of,
    joined_name,
    shares_expressing,
    with_moderated,
)
from .designs.balance import Balance, adjusted_auc, balance_of, balanced_sides, balanced_sums
from .designs.covariates import shared_terms
from .designs.depth import LEVEL, thinning_for
from .designs.design import Design, Tests
from .designs.gaps import with_adjusted_gaps
from .designs.groups import Groups, Question
from .designs.outcome import relation_codes, stretches_of
from .designs.questions import designs_for, loadings
from .designs.thinning import Thinning, thinned
from .findings import Evidence
from .matrices.columns import Columns, relabelled
from .matrices.encoding import Encoding
from .matrices.tallies import Tallies, tally
from .study import Study, normalised

SAMPLES_A_STRETCH, MOST_STRETCHES = 50, 40  # of an outcome, which are thinned to one depth
SHOWING = 300  # features that choose the terms of a small study
LOST_COUNTS = (
    "Depth goes with the comparison and the counts cannot be recovered, so it was taken as a covariate. That can "
    "leave false shifts, which raw counts would not."
)


@dataclass(frozen=True)
class Job:
    """What a block of features goes through."""

    designs: list[Design]
    thinnings: list[Thinning | None]
    scores: Scores
    groups: Groups
    encoding: Encoding
    balance: Balance

    def __call__(self, stored: Columns) -> tuple[Array, ...]:
        """Return ``Tests``, the z and log p-value of the gaps, two balanced sums, and ``Tallies``."""
        everyone = np.arange(self.groups.cells.size, dtype=np.int32)
        columns = normalised(self.encoding, everyone, stored) if self.encoding.divided else stored
        if self.designs[0].ordered and not np.isnan(columns.values).any():  # only its gaps are wanted
            nothing = np.zeros((columns.starts.size - 1, 1))
            tallies = Tallies(nothing, nothing, nothing, nothing[:, 0])
        else:
            tallies = tally(relabelled(columns, columns.values, self.groups.cells), self.groups.names.size)
        blocks = (
            columns
            if thinning is None
            else thinned(
                stored._replace(values=self.encoding.scale.roughly_linear(stored.values)), thinning, everyone
            )
            for thinning in self.thinnings
        )
        tests = self._tests(self.scores, blocks)
        of_gaps = [np.zeros(tests.log_pvalues.shape)] * 2
        if tallies.missing.any():
            gaps = columns._replace(values=1.0 * np.isnan(columns.values))
            _, z, log_pvalues = self._tests(Scores(1, LEGENDRE, 1), [gaps] * len(self.designs))
            of_gaps = [z[..., 0, 0], log_pvalues]
        return *tests, *of_gaps, *balanced_sums(columns, self.balance.weights), *tallies

    def _tests(self, scores: Scores, blocks: Iterable[Columns]) -> Tests:
        found = [design.test(scores, block) for design, block in zip(self.designs, blocks, strict=True)]
        return Tests(*map(np.hstack, zip(*found, strict=True))) if found[1:] else found[0]


def _follows(design: Design, depth: Array) -> bool:
    column = Columns(
        np.array([0, depth.size]), np.array(depth, float), np.arange(depth.size, dtype=np.int32), True
    )
    found = design.test(Scores(4, LEGENDRE, 4), column).log_pvalues
    return bool(found.min() < np.log(LEVEL / found.size))


def _thinning(study: Study, design: Design, unit: Array, depth: Array) -> Thinning:
    """Match the depths among samples that are alike in what is adjusted for."""
    kept, outcome = design.cells >= 0, study.traits.outcome
    stratum, group = np.divmod(study.design.cells[kept], study.design.names.size)
    if outcome is not None:
        most = group.size // (SAMPLES_A_STRETCH * (design.edges.size - 1))
        group = stretches_of(outcome[kept], int(np.clip(most, 2, MOST_STRETCHES)))
    classes = np.searchsorted(design.edges, design.cells[kept], "right") + stratum * design.edges.size
    alike = np.unique(classes, return_inverse=True)[1]
    level = np.ones(depth.size)
    if outcome is not None and not design.is_plain:  # its cells are too small to follow a steep trend
        logs = design.placed(np.log(depth))
        contrasts, left = (
            design.adjustment.residuals(rows)[0] for rows in (design.contrasts, logs[None, None])
        )
        slopes = np.linalg.lstsq(contrasts.T, left[0], 1e-6)[0]
        # What is left of a depth that the outcome all but fixes would still order the ties.
        trend = (
            logs if np.var(left[0] - slopes @ contrasts) < 0.1 * left.var() else slopes @ design.contrasts[0]
        )
        level[kept] = np.exp(np.minimum(np.quantile(trend, 0.005) - trend, 0))[design.cells[kept]]
    return thinning_for(Groups.unchecked(kept, group, alike, np.arange(group.max() + 1)), unit, depth, level)


def _with_shared_terms(study: Study, covariates: Array) -> Study:
    """In a small study the features show which curves of the covariates matter."""
    kept, group, stratum = study.design.members()
    outcome, count = study.traits.outcome, study.matrix.shape[1]
    values = study.values_of(np.arange(0, count, -(-count // SHOWING)))[0]
    scores = np.array([normal_scores(row) for row in values if row.min() < row.max()])  # none with a gap
    contrasts = (
        1.0 * (group == np.unique(group)[1:, None]) if outcome is None else normal_scores(outcome[kept])[None]
    )
    found = shared_terms(covariates[kept], stratum, contrasts, scores)
    terms = np.zeros((kept.size, found.shape[1]))
    terms[kept] = found
    return replace(study, traits=study.traits._replace(covariates=np.hstack([covariates, terms])))


def _job_for(study: Study, question: Question, scores: Scores) -> tuple[Study, Job, list[str]]:
    """Deal with depth, wherever it goes with what is compared."""
    encoding, designs, notes = study.encoding, designs_for(study, question, scores), []
    depth = encoding.detection if encoding.depth is None else encoding.depth
    thinnings: list[Thinning | None] = [None] * len(designs)
    uneven = [k for k, design in enumerate(designs) if depth is not None and _follows(design, depth)]
    if depth is not None and encoding.unit is not None:
        for k in uneven:
            thinnings[k] = _thinning(study, designs[k], encoding.unit, depth)
    elif uneven:
        covariates = np.column_stack([part for part in (study.traits.covariates, depth) if part is not None])
        study, notes = replace(study, traits=study.traits._replace(covariates=covariates)), [LOST_COUNTS]
        scores, designs = scores._replace(tested=1), designs_for(study, question, scores)
    return study, Job(designs, thinnings, scores, study.design, encoding, balance_of(designs)), notes


def _standouts(design: Design, correlations: Array) -> tuple[Array, Array]:
    """Return the group that each feature sets apart most, of groups tested together, and its correlations."""
    each = correlations[:, 0] @ loadings(design)
    standout = np.square(each).sum(axis=1).argmax(axis=1, keepdims=True)
    return standout, np.take_along_axis(each, standout[:, None], 2).mT


def _fixed_notes(study: Study, question: Question, spreads: Array) -> list[str]:
    names = study.design.names
    fixed = ", ".join(map(str, names[question.groups(names.size)][spreads < 1e-6]))
    return [f"The covariates fix who is in these groups, so they are not tested: {fixed}."] if fixed else []


def by_design(study: Study, question: Question, scores: Scores, given: Encoding, title: str) -> Analysis:
    if study.traits.covariates is not None and fades_of(study, question, scores).any():
        study = _with_shared_terms(study, study.traits.covariates)
    study, job, notes = _job_for(study, question, scores)
    notes = [*depth_notes(given, any(job.thinnings), False), *notes]
    found = study.over_samples(job, title)
    tests, gaps, sums, tallies = Tests(*found[:3]), found[3:5], found[5:7], Tallies(*found[7:])
    design, outcome = job.designs[0], study.traits.outcome
    tested, shape = job.scores.tested, tests.log_pvalues.shape
    if is_omnibus := question.together and outcome is None:
        standout, contrasts = _standouts(design, tests.correlations)
    else:
        standout = np.broadcast_to(question.groups(study.design.names.size), shape)
        contrasts = tests.correlations[..., 0]
    evidence = Evidence(tests.log_pvalues, np.zeros(shape, np.int8), np.ones(shape, bool), standout)
    fades = fades_of(study, question, job.scores)
    evidence = with_moderated(study, question, fades, evidence, notes)

    present = study.design.sizes.sum(axis=0) - tallies.missing
    if outcome is None:
        sides = balanced_sides(
            sums[0], sums[1], job.balance.weights, np.stack(question.sides(present)), tallies
        )
        folds, on_folds = folds_of(
            *sides, tallies.least, job.encoding.compared, standout if is_omnibus else None
        )
        spreads = job.balance.spreads
        auc = adjusted_auc(contrasts[..., 0], spreads[standout] if is_omnibus else spreads)
        notes += on_folds + _fixed_notes(study, question, spreads)
    else:
        folds = auc = np.full(shape, np.nan)
        most = None if design.tests_shapes(tested) else 1
        words = relation_codes(
            tests.z[:, 0, :most, :most], design.placed(outcome), design.contrasts[0, :most]
        )
        evidence = evidence._replace(words=words[:, None])
    return Analysis(
        study,
        np.linalg.norm(tests.correlations, axis=-1) if question.together else contrasts,
        auc,
        folds,
        *with_adjusted_gaps(question, gaps[0], gaps[1], evidence),
        tested,
        joined_name("adjusted ranks" if outcome is None else "rank comoments", is_omnibus, fades),
        tuple(notes),
        contrasts,
        present,
        shares_expressing(question, tallies.expressing, present),
        False,
        None if outcome is None else tests.correlations[:, 0],
    )
