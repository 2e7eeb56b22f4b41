"""The analysis of plain groups, and the parts that any other shares with it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..scores.null.adaptive import LEAST_SAMPLES
from ..scores.settings import Scores
from .designs.covariates import linear_adjustment
from .designs.depth import answer_in_tiers, differ_in, tiers_for
from .designs.gaps import with_gaps
from .designs.groups import Question
from .findings import Evidence
from .fold_changes import fold_changes, notes_on
from .matrices.columns import Columns
from .matrices.encoding import Encoding
from .matrices.scales import Scale
from .matrices.tallies import Tallies, tally
from .study import Study, Work, on_normalised

SMALL, LARGE = 40, 60  # samples in a comparison, between which the rank test takes over
LEAST_SHARING = 20  # features that can share their variances
MOST_SHARING = 2000  # samples that are read for it
OWN_SCALE = "To test the values as they are, pass normalize=False (--no-normalize)."


class Analysis(NamedTuple):
    """The fields of ``Findings`` as (features, rows), and what else its two kinds need."""

    study: Study  # as it was tested
    components: Array
    auc: Array
    log2_fold_change: Array
    log_pvalues: Array
    words: Array
    counted: Array
    standout: Array
    tested: int
    test: str
    notes: tuple[str, ...]
    contrasts: Array
    present: Array  # (features, groups)
    expressing: tuple[Array, ...]  # the shares on both sides
    by_ranks: bool  # whether the p-values come from the components alone
    comoments: Array | None = None  # (features, scores, the outcome's scores)
    levels: Array | None = None  # the level that stands out, for features that are categories

    @property
    def sizes(self) -> Array:
        return self.study.design.sizes.sum(axis=0).astype(int)


def _both(first: Work, second: Work, columns: Columns) -> tuple[Array, ...]:
    return *first(columns), *second(columns)


def _on_linear(work: Work, scale: Scale, columns: Columns) -> tuple[Array, ...]:
    return work(columns._replace(values=scale.roughly_linear(columns.values)))


def depth_notes(encoding: Encoding, thinned: bool, margins: bool) -> list[str]:
    sentences = {
        "Counts were normalised by each sample's depth.": encoding.divided,
        "The values were recognised as normalised counts.": encoding.depth is not None
        and not encoding.divided,
        "The groups differ in depth, so the deeper samples' counts were thinned to match for the rank test.": thinned,
        "The groups differ in depth and the counts cannot be recovered, so only shifts larger than depth can cause "
        "were tested. Raw counts would show more.": margins,
        OWN_SCALE: encoding.divided or thinned or margins,
    }
    return [" ".join(text for text, holds in sentences.items() if holds)] * any(sentences.values())


def _rank_tests(study: Study, question: Question, scores: Scores, thin: bool, title: str) -> list[Array]:
    """Return ``Groups.answer``, followed by ``Tallies``."""
    design, encoding = study.design, study.encoding
    sums = partial(tally, groups=design.names.size)
    if not thin or encoding.unit is None or encoding.depth is None:
        return study.over_features(partial(_both, partial(design.answer, question, scores), sums), title)
    tiers = tiers_for(design, question, encoding.unit, encoding.depth)
    rows = 1 if question.together else question.groups(design.names.size).size
    tests = partial(_on_linear, partial(answer_in_tiers, tiers, rows, scores), encoding.scale)
    return study.over_samples(
        partial(_both, tests, partial(on_normalised, sums, encoding, design.cells)), title
    )


def fades_of(study: Study, question: Question, scores: Scores) -> Array:
    """Return the share of each row's test that goes to moderated variances."""
    sizes = study.design.sizes.sum(axis=0)
    samples = np.add(*question.sides(sizes))[: 1 if question.together else None]
    freedom = sizes.sum() + 1 - sizes.size - np.count_nonzero(study.design.sizes.any(axis=1))
    freedom -= study.traits.outcome is not None
    if study.traits.covariates is not None and samples.min() < LARGE and sizes.sum() <= MOST_SHARING:
        kept, _, stratum = study.design.members()
        freedom -= len(linear_adjustment(study.traits.covariates[kept], stratum)[0].basis)
    can_share = study.matrix.shape[1] >= LEAST_SHARING and freedom > 0 and sizes.sum() <= MOST_SHARING
    return ((LARGE - samples) / (LARGE - SMALL)).clip(0, 1) * (can_share and scores.tested > 1)


def _name_of(study: Study, question: Question, scores: Scores, fades: Array) -> str:
    ranks = (
        "adaptive ranks" if scores.tested > 1 and study.design.sizes.sum() >= LEAST_SAMPLES else "rank sums"
    )
    ranks = "signed ranks" if study.design.is_paired(question) else ranks
    return joined_name(ranks, question.together, fades)


def joined_name(ranks: str, together: bool, fades: Array) -> str:
    moderated = f"moderated {'F' if together else 't'}"
    return ranks if not fades.any() else moderated if fades.min() == 1 else f"{moderated} and {ranks}"


def with_moderated(
    study: Study, question: Question, fades: Array, evidence: Evidence, notes: list[str]
) -> Evidence:
    if not fades.any():
        return evidence
    from .moderated.method import LEAST_COUNT, moderated_tests

    evidence = moderated_tests(study, question, fades, evidence)
    if few := np.count_nonzero(~evidence.counted.all(axis=1)):
        notes.append(
            f"{few:,} features with under {LEAST_COUNT} counts take no part in the false discovery rate."
        )
    return evidence


def folds_of(
    counts: Array, totals: Array, least: Array, scale: Scale, standout: Array | None
) -> tuple[Array, list[str]]:
    """Return the fold changes, of all the groups or of the one that stands out, and notes on them."""
    folds, reasons = fold_changes(counts, totals, least, scale)
    if standout is not None:
        folds = np.take_along_axis(folds, standout, 1)
        reasons = {why: np.take_along_axis(where, standout, 1) for why, where in reasons.items()}
    return folds, notes_on(scale, reasons)


def shares_expressing(question: Question, above: Array, known: Array) -> tuple[Array, ...]:
    return tuple(
        a / np.maximum(n, 1) for a, n in zip(question.sides(above), question.sides(known), strict=True)
    )


def by_groups(study: Study, question: Question, scores: Scores, given: Encoding, title: str) -> Analysis:
    """``given`` is the encoding that the table had before any replicates were pooled."""
    design, encoding = study.design, study.encoding
    depth = encoding.detection if encoding.depth is None else encoding.depth
    uneven = depth is not None and differ_in(design, depth)
    thin = uneven and encoding.unit is not None
    margins = uneven and not thin
    scores = scores._replace(tested=1) if margins else scores
    notes = depth_notes(given, thin, margins)

    found = _rank_tests(study, question, scores, thin, title)
    (components, log_pvalues, auc, *omnibus), tallies = found[:-4], Tallies(*found[-4:])
    present = design.sizes.sum(axis=0) - tallies.missing
    standout, contrasts = omnibus or (
        np.broadcast_to(question.groups(design.names.size), auc.shape),
        components,
    )
    evidence = Evidence(log_pvalues, np.zeros(auc.shape, np.int8), np.ones(auc.shape, bool), standout)
    if margins:
        from .designs.margins import beyond_depth

        evidence = beyond_depth(study, question, evidence)
    fades = fades_of(study, question, scores)
    evidence = with_moderated(study, question, fades, evidence, notes)
    if tallies.missing.any():
        evidence = with_gaps(study, question, present, evidence)

    counts, totals = (np.stack(question.sides(values)) for values in (present, tallies.sums))
    shown = evidence.standout if question.together else None
    folds, on_folds = folds_of(counts, totals, tallies.least, encoding.compared, shown)
    return Analysis(
        study,
        components,
        auc.clip(0, 1),
        folds,
        *evidence,
        scores.tested,
        _name_of(study, question, scores, fades) + " and means, beyond depth" * margins,
        (*notes, *on_folds),
        contrasts,
        present,
        shares_expressing(question, tallies.expressing, present),
        not (margins or fades.any() or design.is_paired(question)),
    )
