"""The result of ``invert`` or ``select`` on many curves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, finite, tail_probabilities
from ...compute.blocks import slices
from ...compute.progress import waiting, with_progress
from ...compute.result import Result
from ...compute.stores import read_part
from ...kernels.base import Kernel
from ...kernels.words import Words
from ..regions import region, spans_along
from ..solution import on_same_grid
from .boxes import cut, widened
from .intake import FAILED, FITTED, MASKED, NO_SIGNAL, STATUSES
from .job import Job
from .summary import quoted, summary_lines, warnings_of
from .uncertain_map import UncertainMap

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SUMMED = 2**22  # masses in memory at a time
QUANTILES = 0.5, 0.05, 0.95


def _places(chosen: Array) -> list[tuple[int, ...]]:
    return list(map(tuple, np.argwhere(chosen).tolist()))


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Result):
    """Maps with the curves' leading shape. ``batch[i, j]`` is the full result of one curve.

    Curves that were not fitted hold NaN. The stack itself is referred to, not copied, and is read again for
    a single curve's result and for bands.

    Attributes
    ----------
    distribution, total, log_mean, sigma
        As for one curve; ``sigma`` is the median over its measurements. Nuisance terms, such as
        ``baseline``, are maps too, as are the ``statistics``, and ``maps`` has them all by name.
    misfit, edge_share
        The excess of chi-square, in standard deviations: over 4 is a poor fit. And the share of the mass that is
        piled against an end of the grid.
    selected, multipliers
        Of ``select``, padded with -1 and NaN.
    """

    maps: Mapping[str, Any]
    job: Job
    stack: Any
    noise: Array | None
    refit: Callable[[Job, Any, Array, Array | None], "Batch"]

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("maps", ()):
            return self.maps[name]
        raise AttributeError(f"a batch has no {name!r}: take one curve's result with batch[index]")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.maps["status"].shape)

    @property
    def grid(self) -> Array:
        return self.job.kernel.grid

    @property
    def words(self) -> Words:
        return Words(self.job.kernel.axes, self.job.kernel.grids)

    @property
    def is_selection(self) -> bool:
        """Whether ``select`` made it, and not ``invert``."""
        return self.job.method.selects

    @property
    def status(self) -> Array:
        """ "fitted", "no signal", "masked", "empty", "not finite", "noise unknown" or "failed"."""
        return np.array(STATUSES, object)[np.asarray(self.maps["status"])]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int | tuple[int, ...]) -> Any:
        place = index if isinstance(index, tuple) else (index,)
        if len(place) != len(self.shape) or not all(isinstance(i, int | np.integer) for i in place):
            raise TypeError(
                f"a batch of shape {self.shape} takes {len(self.shape)} whole numbers as an index: slice its maps instead"
            )
        if NO_SIGNAL < (code := int(self.maps["status"][place])) < FAILED:  # a failure gives its own error
            raise ValueError(f"curve {index} has no result: it is marked {STATUSES[code]!r}")
        if not self.job.pooled:
            return self.job.one(read_part(self.stack, place), cut(self.noise, place))
        own = tuple(slice(i % size, i % size + 1) for i, size in zip(place, self.shape, strict=True))
        box, core = widened(own, self.job.halo(len(place)), self.shape)
        mask, centre = np.asarray(self.maps["status"][box]) != MASKED, tuple(side.start for side in core)
        return self.job.one_among(read_part(self.stack, box), mask, cut(self.noise, box), centre)

    def _masses(self) -> Any:
        if "distribution" not in self.maps:
            raise ValueError("this batch did not keep its distributions: fit it with distributions=True")
        return self.maps["distribution"]

    def lacks_errors(self) -> Array:
        """Say which curves' errors have to be drawn one by one."""
        return (np.asarray(self.maps["status"]) == FITTED) & np.isnan(self.maps.get("total_sd", np.nan))

    @cached_property
    def _errors(self) -> dict[str, Array]:
        if self.is_selection:
            raise ValueError("a selection has no uncertainty: use invert")
        unknown, places = np.full(self.shape, np.nan), _places(self.lacks_errors())
        errors = {name: np.array(self.maps.get(f"{name}_sd", unknown)) for name in self.job.figure_names}
        for place in with_progress(places, len(places), "Errors"):
            for name, error in self[place].errors(self.job.regions).items():
                if name in errors:
                    errors[name][place] = error
        return errors

    def _error(self, name: str) -> Array:
        return self._errors[name]

    def _uncertain(self, name: str, values: Array, errors: Callable[[], Array], level: float) -> UncertainMap:
        tail_probabilities(level)
        return UncertainMap.of(
            values, errors=errors, level=level, limits=(0, 1 if "share" in name else np.inf)
        )

    def statistics(self, level: float = 0.95) -> dict[str, UncertainMap]:
        """Return the map of each of a single fit's ``statistics``, and of each share between the ``cutoffs``.

        Each is an array that also has ``sd``, ``low`` and ``high``.
        """
        unused = [
            name
            for name in ("solid", "solid_share")
            if name in self.maps and not np.nan_to_num(self.maps["solid"]).any()
        ]
        return {
            name: self._uncertain(name, self.maps[name], partial(self._error, name), level)
            for name in self.job.figure_names
            if name not in unused
        }

    def _again(self, inside: Array) -> "Batch":
        job = replace(self.job.with_regions({"share": inside}), keeps_distributions=False)
        return self.refit(job, self.stack, np.asarray(self.maps["status"]) != MASKED, self.noise)

    def _share_error(self, inside: Array) -> Array:
        return self._again(inside)._error("share")

    @waiting("Summing")
    def expect(self, values: ArrayLike) -> Array:
        """Return the map of ``sum(values * distribution)``."""
        weights, masses = finite(values, "values"), self._masses()
        if weights.shape != self.job.kernel.grid_shape:
            raise ValueError(
                f"values has shape {weights.shape}: give one for each bin, {self.job.kernel.grid_shape}"
            )
        step = SUMMED // int(np.prod(masses.shape[1:]))
        return np.concatenate(
            [np.tensordot(masses[part], weights, weights.ndim) for part in slices(len(self), step)]
        )

    def share(
        self,
        low: float | None = None,
        high: float | None = None,
        level: float = 0.95,
        *,
        axis: str | int | None = None,
    ) -> UncertainMap:
        """Return the map of the share of the mass between two positions. ``axis`` is as for one curve."""
        inside = region(self.job.kernel.grids, spans_along(self.job.kernel.grids, axis, (low, high)))
        for name, known in self.job.regions.items():
            if np.array_equal(known, inside):
                return self.statistics(level)[name]
        if "distribution" not in self.maps:
            return self._again(inside).statistics(level)["share"]
        with np.errstate(invalid="ignore"):
            values = self.expect(inside) / np.asarray(self.maps["total"])
        return self._uncertain("share", values, partial(self._share_error, inside), level)

    @waiting("Predicting")
    def predict(self, kernel: Kernel | ArrayLike | None = None) -> Array:
        """Return every curve's fit, or its prediction for another kernel on the same grid."""
        other = self.job.kernel if kernel is None else on_same_grid(kernel, self.job.kernel.grids)
        masses = np.asarray(self._masses()).reshape(*self.shape, -1)
        terms = {name: np.asarray(self.maps[name]) for name in self.job.kernel.parameter_names}
        if (
            not other.adapts
            and len(other.members()) == 1
            and not np.nan_to_num(terms.get("flip_angle", 0)).any()
        ):
            return other.to_data(other.predict(masses, terms))
        rows = np.full((*self.shape, other.used.size), np.nan)
        for place in self._fitted():
            rows[place] = other.predict(
                masses[place], {name: values[place] for name, values in terms.items()}
            )
        return other.to_data(rows)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """Return every curve's band. That takes some milliseconds a curve."""
        if self.is_selection:
            raise ValueError("a selection has no bands: use invert")
        low, high = np.full((2, *self._masses().shape), np.nan)
        places = self._fitted()
        for place in with_progress(places, len(places), "Bands"):
            low[place], high[place] = self[place].interval(level)
        return low, high

    def _fitted(self) -> list[tuple[int, ...]]:
        return _places(np.asarray(self.maps["status"]) <= NO_SIGNAL)

    def first_failure(self) -> str:
        """Return why the first curve that is marked "failed" did, or "" if none is."""
        for place in np.argwhere(np.asarray(self.maps["status"]) == FAILED)[:1].tolist():
            try:
                self[tuple(place)]
            except ValueError as error:
                return str(error)
        return ""

    def counts(self) -> dict[str, int]:
        """Return how many curves have each status."""
        counts = np.bincount(np.ravel(self.maps["status"]), minlength=len(STATUSES))
        return {status: int(count) for status, count in zip(STATUSES, counts, strict=True) if count}

    @property
    def _scalar_names(self) -> list[str]:
        return [name for name, values in self.maps.items() if values.shape == self.shape and name != "status"]

    def scalar_maps(self) -> dict[str, Array]:
        """Return the maps that have one number for each curve."""
        return {name: np.asarray(self.maps[name]) for name in self._scalar_names}

    def _scalar_map(self, name: str) -> Array:
        if name not in (names := self._scalar_names):
            raise ValueError(
                f"no map of one number a curve is named {name!r}: choose from {', '.join(names)}"
            )
        return np.asarray(self.maps[name])

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """How many curves have each thing wrong with their fit, and the map that shows which."""
        return tuple(warnings_of(self))

    def quantiles(self, name: str, values: Array | None = None) -> Array:
        """Return a map's median and its 5% and 95% points, over the curves with a signal; for counts, over their photons."""
        values = self._scalar_map(name) if values is None else np.asarray(values)
        if not (known := np.isfinite(values) & (np.asarray(self.maps["status"]) == FITTED)).any():
            return np.full(3, np.nan)
        if self.words.field.measured == "counts" and name in self.job.figure_names and name != "total":
            photons = np.asarray(self.maps["total"])[known]
            return np.quantile(values[known], QUANTILES, weights=photons, method="inverted_cdf")
        return np.quantile(values[known], QUANTILES)

    def summary(self) -> str:
        rows = {self.words.heading(name): self.quantiles(name) for name in quoted(self)}
        return "\n".join([*summary_lines(self, rows), *(f"Warning: {warning}" for warning in self.warnings)])

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a curve."""
        import pandas as pd

        places = {f"index_{k}": index.ravel() for k, index in enumerate(np.indices(self.shape))}
        return pd.DataFrame(
            places
            | {"status": self.status.ravel()}
            | {name: values.ravel() for name, values in self.scalar_maps().items()}
        )

    def plot(self, ax: "Axes | None" = None, *, name: str | None = None) -> "Axes":
        """Draw one map, by default the log mean; of a volume, some slices."""
        from ...plots.maps import draw_map

        name = name or ("log_mean" if self.job.kernel.grids[0].logarithmic else "total")
        return draw_map(ax, self._scalar_map(name), self.words.heading(name))
