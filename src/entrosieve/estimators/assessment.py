"""How well the classifier does on samples that it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from ..compute.arrays import Array, whole
from ..compute.blocks import map_blocks
from ..screening.designs.groups import Groups
from .classifier import ComparisonClassifier


@dataclass(frozen=True)
class Assessment:
    """A classifier fitted to all labelled samples, and its cross-validated record."""

    model: ComparisonClassifier
    features: pd.DataFrame
    held_out: pd.DataFrame
    confusion: Array
    log_loss: float
    folds: int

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


def assess(X: Any, labels: Any, samples: Any, features: Array, folds: int, threads: int) -> Assessment:
    """Cross-validate, with everything learnt inside each fold. Samples without a label are left out."""
    design = Groups.of(labels, None, np.ones(X.shape[0], bool), "the label")
    kept, sizes = np.flatnonzero(design.cells >= 0), design.sizes[0]
    X, codes, names = X[kept], design.cells[kept], design.names.astype(str)
    if sizes.min() < 2:
        raise ValueError(
            f"the group {names[sizes.argmin()]} has one sample, and cross-validation needs two of each: remove it"
        )
    folds = min(whole(folds, "folds", 2, 100), int(sizes.min()))
    splits = list(StratifiedKFold(folds, shuffle=True, random_state=0).split(codes, codes))
    chances = np.empty((codes.size, names.size))

    def held_out(split: tuple[Array, Array]) -> None:
        chances[split[1]] = (
            ComparisonClassifier().fit(X[split[0]], codes[split[0]]).predict_proba(X[split[1]])
        )

    list(map_blocks(held_out, splits, threads, "Cross-validating"))
    model = ComparisonClassifier().fit(X, codes)
    model.classes_ = names
    explained = model.explain()
    table = prediction_table(np.asarray(samples)[kept], names, chances)
    table.insert(1, "group", names[codes])
    confusion = np.bincount(codes * names.size + chances.argmax(axis=1), minlength=names.size**2).reshape(
        names.size, -1
    )
    loss = -np.log(chances[np.arange(codes.size), codes] + 1e-300).mean()
    return Assessment(
        model, explained.assign(feature=features[explained.feature]), table, confusion, float(loss), folds
    )
