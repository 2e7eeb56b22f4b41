"""What the readers return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..compute.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """One measured curve, or a map with ``data`` of shape (axis, second_axis).

    ``axis`` is None where the file has values alone. ``settings`` are in the units of the kernels' options.
    """

    name: str
    axis: Array | None
    data: Array
    unit: str = ""
    sigma: Array | None = None
    second_axis: Array | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def summary(self) -> str:
        kind = "complex " if self.data.dtype.kind == "c" else ""
        unit = self.settings.get("b_unit", self.unit)
        span = "" if self.axis is None else f" from {self.axis.min():.4g} to {self.axis.max():.4g} {unit}"
        return f"{' x '.join(f'{size:,}' for size in self.data.shape)} {kind}points{span}".rstrip()


@dataclass(frozen=True, eq=False, repr=False)
class Measurement(Result):
    """The curves of one file. ``experiment`` names a kernel where the file says which it is."""

    format: str
    curves: tuple[Curve, ...]
    experiment: str | None = None
    header: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def _only(self) -> Curve:
        if len(self.curves) > 1:
            raise ValueError(f"this file has {len(self.curves)} curves: take one from .curves")
        return self.curves[0]

    @property
    def axis(self) -> Array | None:
        """The axis of the only curve."""
        return self._only().axis

    @property
    def data(self) -> Array:
        """The values of the only curve."""
        return self._only().data

    def summary(self) -> str:
        count = "1 curve" if len(self.curves) == 1 else f"{len(self.curves):,} curves, the first"
        return "; ".join([f"{self.format}: {count} of {self.curves[0].summary()}", *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class Image(Result):
    """A curve in each pixel, along the last axis of ``data``. ``axis`` is None where the file does not give it.

    ``settings`` are options of the kernel, such as the period. ``save(values, stem)`` writes a map with the
    image's geometry, as NIfTI or TIFF, and returns its path.
    """

    format: str
    data: Array
    axis: Array | None
    unit: str
    save: Callable[[Array, Path], Path]
    experiment: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    affine: Array | None = None  # from a voxel's indices to its place in the scanner
    notes: tuple[str, ...] = ()

    def curve(self, name: str) -> Curve:
        """Return the sum of all pixels."""
        total = self.data.sum(axis=tuple(range(self.data.ndim - 1)), dtype=np.result_type(self.data, float))
        return Curve(name, self.axis, total, self.unit, settings=self.settings)

    def summary(self) -> str:
        points = Curve("", self.axis, self.data[(0,) * (self.data.ndim - 1)], self.unit).summary()
        return "; ".join(
            [f"{self.format}: {' x '.join(map(str, self.data.shape[:-1]))} curves of {points}", *self.notes]
        )


@dataclass(frozen=True, eq=False, repr=False)
class Samples(Result):
    """A table: ``X`` is (samples, features), and ``annotations`` a data frame with a row a sample.

    From AnnData, ``layer`` and ``use_raw`` say which matrix it is, and ``log_base`` is what scanpy recorded.
    ``words`` names the annotations that stood among the table's own columns, and were not asked for.
    """

    format: str
    X: Any
    features: Array
    annotations: Any
    label: str | None = None
    notes: tuple[str, ...] = ()
    layer: str | None = None
    use_raw: bool = False
    log_base: float | None = None
    words: tuple[str, ...] = ()

    @property
    def names(self) -> Array:
        """The samples' names, or their numbers from 1."""
        index = self.annotations.index
        return index.to_numpy() + 1 if hasattr(index, "step") else index.to_numpy()

    @property
    def labels(self) -> Any:
        """The annotation that holds the groups, where one was named or there is only one."""
        if self.label is None:
            known = ", ".join(map(str, self.annotations.columns[:40]))
            hint = f"name one of {known} with --label" if known else "name their column with --label"
            raise ValueError(
                f"it is not clear where the groups are: {hint}, or give a file of them with --labels"
            )
        return self.annotations[self.label]

    def summary(self) -> str:
        label = f", labels from {self.label!r}" if self.label else ""
        samples, features = self.X.shape
        others = [str(name) for name in self.annotations if name not in ("", self.label)]
        notes = [f"other annotations: {', '.join(others[:6])}{', ...' * (len(others) > 6)}"] * bool(others)
        return "; ".join(
            [
                f"{self.format}: {samples:,} samples x {features:,} feature{'s' * (features != 1)}{label}",
                *notes,
                *self.notes,
            ]
        )
