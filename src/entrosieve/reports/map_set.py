"""The maps that a command delivers, with their names in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from ..compute.blocks import map_blocks, thread_count
from ..files.records import Image
from ..files.write import write_csv
from ..inverse.regions import spans_between
from ..inverse.stacks.result import Batch
from ..inverse.stacks.summary import quoted, summary_lines
from .curves import span_in_words

MOST_DRAWN = 5000  # curves whose errors are drawn one by one


@dataclass(frozen=True)
class Maps:
    """Those with one number a curve, of which some are not zero. ``main`` names the ones that are quoted first."""

    batch: Batch
    values: dict[str, Array]
    captions: dict[str, str]
    main: list[str]
    without_errors: int

    @classmethod
    def of(cls, batch: Batch, cutoffs: Sequence[float], wants_errors: bool) -> Self:
        values, lacking = batch.scalar_maps(), int(batch.lacks_errors().sum()) * wants_errors
        if batch.is_selection:
            lacking = 0
        elif 0 < lacking <= MOST_DRAWN:
            values, lacking = (
                values | {f"{name}_sd": figure.sd for name, figure in batch.statistics().items()},
                0,
            )
        spans = spans_between(cutoffs)
        values = {name: each for name, each in values.items() if name in spans or np.nan_to_num(each).any()}
        unit = batch.job.kernel.grids[0].unit
        captions = {name: batch.words.heading(name) for name in values}
        captions |= {name: f"share {span_in_words(*span)} {unit}".rstrip() for name, span in spans.items()}
        captions |= {f"{name}_sd": f"standard error of the {words}" for name, words in captions.items()}
        first = [name for name in (batch.words.field.headline, "log_mean", "total") if name in values][:1]
        return cls(batch, values, captions, list(spans)[:-1] + first, lacking)

    @cached_property
    def quantiles(self) -> dict[str, Array]:
        return {name: self.batch.quantiles(name, values) for name, values in self.values.items()}

    def table(self) -> pd.DataFrame:
        rows = [[name, *points] for name, points in self.quantiles.items()]
        return pd.DataFrame(rows, columns=["map", "median", "5%", "95%"])

    def summary(self) -> list[str]:
        """Return the batch's lines without its warnings. A share between cut-offs has its range beside its name."""
        rows = {
            self.captions[name] + f" ({name})" * (name in self.batch.job.regions): self.quantiles[name]
            for name in quoted(self.batch)
        }
        return list(summary_lines(self.batch, rows))


def save_maps(maps: Maps, image: Image, folder: Path) -> None:
    """Write each map in the image's format, and the grid of any distributions."""
    every = dict(maps.batch.maps)
    kept = maps.values | {
        name: values for name, values in every.items() if name == "status" or values.shape != maps.batch.shape
    }
    list(
        map_blocks(
            lambda name: image.save(kept[name], folder / name), list(kept), thread_count(None), "Saving"
        )
    )
    if "distribution" in kept:
        write_csv(pd.DataFrame({maps.batch.job.kernel.grids[0].label: maps.batch.grid}), folder / "grid.csv")
