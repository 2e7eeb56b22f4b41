"""How well the classifier does on samples that it has not seen."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from ..compute.arrays import Array, whole
from ..compute.blocks import map_blocks
from ..screening.designs.groups import Groups
from .classifier import ComparisonClassifier
from .individuals import numbered


@dataclass(frozen=True)
class Assessment:
    """A classifier fitted to all labelled samples, and its cross-validated record."""

    model: ComparisonClassifier
    features: pd.DataFrame
    held_out: pd.DataFrame
    confusion: Array
    log_loss: float
    folds: int
    notes: tuple[str, ...]

    @property
    def error(self) -> float:
        return float(1 - self.confusion.trace() / self.confusion.sum())

    @property
    def chance(self) -> float:
        return float(1 - self.confusion.sum(axis=1).max() / self.confusion.sum())


def prediction_table(samples: Any, classes: Array, chances: Array) -> pd.DataFrame:
    columns = {f"probability {name}": values for name, values in zip(classes, chances.T, strict=True)}
    return pd.DataFrame(
        {"sample": np.asarray(samples), "predicted": classes[chances.argmax(axis=1)]} | columns
    )


def _rows(X: Any, rows: Array) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def assess(
    X: Any, labels: Any, samples: Any, features: Array, folds: int, threads: int, groups: Any = None
) -> Assessment:
    """Cross-validate, with everything learnt inside each fold. Samples without a label are left out.

    Rows that share a value of the series ``groups`` stay in one fold.
    """
    design = Groups.of(labels, None, np.ones(X.shape[0], bool), "the label")
    kept, sizes = np.flatnonzero(design.cells >= 0), design.sizes[0]
    X, codes, names = _rows(X, kept), design.cells[kept], design.names.astype(str)
    if sizes.min() < 2:
        raise ValueError(
            f"the group {names[sizes.argmin()]} has one sample, and cross-validation needs two of each: remove it"
        )
    folds = min(whole(folds, "folds", 2, 100), int(sizes.min()))
    owners, notes = None, []
    if groups is None:
        splits = list(StratifiedKFold(folds, shuffle=True, random_state=0).split(codes, codes))
    else:
        owners = numbered(groups.iloc[kept], codes.size)
        counts = np.bincount(np.unique(np.c_[owners, codes], axis=0)[:, 1])
        if counts.min() < 2:
            raise ValueError(
                f"the group {names[counts.argmin()]} comes from one value of {groups.name!r}, and cross-validation needs two"
            )
        folds = min(folds, int(counts.min()))
        splits = list(StratifiedGroupKFold(folds, shuffle=True, random_state=0).split(codes, codes, owners))
        splits = [split for split in splits if split[1].size]
        notes.append(f"The rows of each {groups.name} stayed in one fold.")
    chances = np.zeros((codes.size, names.size))

    def held_out(split: tuple[Array, Array]) -> None:
        train, test = split
        model = ComparisonClassifier().fit(
            _rows(X, train), codes[train], groups=None if owners is None else owners[train]
        )
        chances[np.ix_(test, model.classes_)] = model.predict_proba(_rows(X, test))

    list(map_blocks(held_out, splits, threads, "Cross-validating"))
    model = ComparisonClassifier().fit(X, codes, groups=owners)
    model.classes_ = names
    named = copy(model)
    named.feature_names_in_ = features
    explained = named.explain()
    table = prediction_table(np.asarray(samples)[kept], names, chances)
    table.insert(1, "group", names[codes])
    confusion = np.bincount(codes * names.size + chances.argmax(axis=1), minlength=names.size**2).reshape(
        names.size, -1
    )
    loss = -np.log(chances[np.arange(codes.size), codes] + 1e-300).mean()
    if left_out := ", ".join(map(str, features[model.coding_.identifiers])):
        notes.append(f"Not used, as identifiers: {left_out}.")
    return Assessment(model, explained, table, confusion, float(loss), folds, tuple(notes))
