"""A report's parts, and the folder that holds them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..compute.atomic import replacing
from ..files.write import write_csv

if TYPE_CHECKING:
    import pandas as pd


class Plot(NamedTuple):
    """``draw`` takes Matplotlib axes; the size is in inches."""

    name: str
    caption: str
    draw: Callable[[Any], Any]
    size: tuple[float, float] = (6.4, 4.0)


@dataclass
class Report:
    tables: dict[str, "pd.DataFrame"] = field(default_factory=dict)
    plots: list[Plot] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        from matplotlib.figure import Figure

        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            write_csv(table, folder / f"{name}.csv")
        for plot in self.plots:
            figure = Figure(figsize=plot.size, layout="constrained")
            plot.draw(figure.add_subplot())
            with replacing(folder / f"{plot.name}.png") as scratch:
                figure.savefig(scratch, dpi=200)
