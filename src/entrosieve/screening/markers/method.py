"""``markers``: each group against the rest, or against a reference."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.progress import waiting
from ...scores.settings import Scores
from ..analysis import Analysis
from ..designs.groups import Groups, NothingToCompare, Question
from ..designs.traits import Traits
from ..matrices.containers import as_table
from ..matrices.scales import Hints
from ..steps import analyse, scores_for
from ..study import Study
from .result import Markers

MOST_LEVELS = 10_000


@waiting("Finding markers")
def markers(
    X: Any,
    groups: Any,
    reference: Any = None,
    *,
    degree: int = 4,
    strata: Any = None,
    covariates: Any = None,
    replicates: Any = None,
    within: Any = None,
    normalize: bool | None = None,
    logged: bool | None = None,
    log_base: float | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    n_jobs: int | None = None,
) -> Markers:
    """Find the features that set each group apart, with the test of ``screen``.

    Parameters
    ----------
    X, groups
        As ``X`` and ``y`` of ``screen``, whose other options mean the same here.
    reference
        The group that every other is compared with. By default each is compared with all the rest.
    within
        Cell types, like ``groups``. The groups are compared in each on its own; of two, the second with the first.

    Examples
    --------
    >>> counts = np.random.default_rng(0).poisson(1.0, (300, 20))
    >>> counts[:100, 3] += 2
    >>> found = markers(counts, np.repeat(["B", "NK", "T"], 100))
    >>> found.pvalue.shape, int(found.ranking[0, 0])
    ((3, 20), 3)
    """
    scores = scores_for(degree, None, covariates)
    table = as_table(X, (groups, strata, covariates, replicates, within), layer, use_raw)
    traits = Traits.of(table, None, covariates)
    known = traits.are_known(table.matrix.shape[0])
    design = Groups.of(table.labels(groups, "groups"), table.crossed(strata, "strata"), known, "groups")
    names, control = design.names, _position(reference, design.names)
    donors = None if replicates is None else table.numbered(replicates, "replicates")[0]
    study = Study.of(table, design, traits, normalize, Hints(logged, log_base), n_jobs)
    group, notes = np.where(design.cells < 0, -1, design.cells % names.size), list[str]()
    if within is None:
        level, levels, title = np.zeros(group.size, int), np.array([None]), "{1}".format
        parts = {None: analyse(study, Question(control), scores, donors, "Finding markers")}
    else:
        level, levels = table.numbered(within, "within")
        control = 0 if reference is None and names.size == 2 else control
        title = ("{}" if names.size == 2 and control is not None else "{}: {}").format
        parts = dict(_each_level(study, level, levels, control, scores, donors, notes))
    analyses = parts.values()
    places = np.array([key for key, found in parts.items() for _ in found.standout[0]], object)
    conditions = np.concatenate([found.study.design.names[found.standout[0]] for found in analyses])
    # The last place of each axis is for the samples without a label.
    labels = np.full((levels.size + 1, names.size + 1), None, object)
    labels[:-1, :-1] = [[title(key, name) for name in names] for key in levels]
    shared = "components", "auc", "log2_fold_change", "words", "counted"
    return Markers(
        **{name: _stacked(getattr(found, name) for found in analyses) for name in shared},
        log10_pvalue=_stacked(found.log_pvalues for found in analyses) / np.log(10),
        levels=_stacked(found.levels for found in analyses if found.levels is not None)
        if table.categories
        else None,
        features=table.features,
        groups=conditions
        if within is None
        else np.array(list(map(title, places, conditions, strict=True)), object),
        sizes=np.concatenate([found.sizes[found.standout[0]] for found in analyses]),
        unlabelled=int(np.count_nonzero((group < 0) | (level < 0))),
        test="; ".join(dict.fromkeys(found.test for found in analyses)),
        tested=min(found.tested for found in analyses),
        notes=(*table.notes, *traits.notes(), *notes, *_notes_of(parts)),
        reference=None if control is None else names[control],
        within=None if within is None else places,
        conditions=conditions,
        expressing=_stacked(found.expressing[0] for found in analyses),
        expressing_others=_stacked(found.expressing[1] for found in analyses),
        labels=labels[level, group],
        samples=table.samples,
        source={
            "groupby": groups if isinstance(groups, str) and within is None else None,
            "layer": table.origin.layer,
            "use_raw": table.origin.use_raw,
        },
    )


def _stacked(arrays: Iterator[Array]) -> Array:
    listed = [array.swapaxes(0, 1) for array in arrays]
    return np.concatenate(listed) if listed[1:] else listed[0]


def _notes_of(parts: dict[Any, Analysis]) -> Iterator[str]:
    for note in dict.fromkeys(note for found in parts.values() for note in found.notes):
        keys = [str(key) for key, found in parts.items() if note in found.notes]
        yield note if len(keys) == len(parts) else f"In {', '.join(keys)}: {note}"


def _each_level(
    study: Study,
    level: Array,
    levels: Array,
    control: int | None,
    scores: Scores,
    donors: Array | None,
    notes: list[str],
) -> Iterator[tuple[Any, Analysis]]:
    """Yield the analysis of each level that has one, and add a note on each that has none."""
    if levels.size > MOST_LEVELS:
        raise ValueError(
            f"within has {levels.size:,} different values, which is past the limit of {MOST_LEVELS:,}"
        )
    (labelled, group, stratum), names = study.design.members(), study.design.names
    for k, key in enumerate(levels.tolist()):
        kept = labelled & (level == k)
        try:
            if control is not None and control not in group[kept[labelled]]:
                raise NothingToCompare(f"it has none of the reference, {names[control]}")
            design = Groups.checked(kept, group[kept[labelled]], stratum[kept[labelled]], names, "it")
            part = replace(study, design=design).trimmed()
            own = donors if donors is None or part.design is design else donors[kept]
            question = Question(None if control is None else design.names.tolist().index(names[control]))
            yield key, analyse(part, question, scores, own, f"Finding markers in {key}")
        except NothingToCompare as cause:
            notes.append(f"{key} was left out: {cause}.")
    if len(notes) == levels.size:
        raise ValueError(f"the groups cannot be compared within any level. {' '.join(notes[:3])}")


def _position(reference: Any, names: Array) -> int | None:
    spelt = [str(name) for name in names]
    if reference is None or (reference == "rest" and "rest" not in spelt):
        return None
    matches = [i for i, name in enumerate(names.tolist()) if name == reference or spelt[i] == str(reference)]
    if not matches:
        raise ValueError(
            f"the reference {reference!r} is not a group; the groups are: {', '.join(spelt[:40])}"
        )
    return matches[0]
