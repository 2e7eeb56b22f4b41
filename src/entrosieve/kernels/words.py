"""What each field calls its figures, and their units. The keys are those of ``statistics`` and ``parameters``."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from .base import Scale


class Field(NamedTuple):
    total: str = "total"
    signal: str = ""  # its unit
    ordinate: str = "mass in each bin"
    measured: str = "signal"
    headline: str = ""  # the key of the figure that is quoted first, if not the log mean


FIELDS = {  # by the name of the grid
    "time constant": Field(
        "polarisation resistance", "Ω", "\N{GREEK SMALL LETTER GAMMA} per ln τ (Ω)", headline="total"
    ),
    "lifetime": Field("total", "photons", "photons in each bin", "counts", "mean_lifetime"),
    "radius": Field(ordinate="intensity in each bin", measured="g₂ \N{MINUS SIGN} 1", headline="mean_radius"),
    "decay time": Field(ordinate="intensity in each bin", measured="g₂ \N{MINUS SIGN} 1"),
}
# An empty title is the key's own words.
FIGURES = {
    "baseline": ("", "{signal}"),
    "noise": ("", "{signal}"),
    "area": ("", "{signal}"),
    "floor": ("noise floor", ""),
    "spoilt": ("spoilt echoes", ""),
    "flip_angle": ("", "°"),
    "misfit": ("", "standard deviations"),
    "edge_share": ("share at the grid's edge", ""),
    "solid_time": ("", "{axis}"),
    "mean_radius": ("Z-average radius", "{grid}"),
    "mean_decay_time": ("", "{grid}"),
    "polydispersity": ("polydispersity (PDI)", ""),
    "mean_lifetime": ("intensity-weighted mean lifetime", "{grid}"),
    "amplitude_mean_lifetime": ("amplitude-weighted mean lifetime", "{grid}"),
    "main_lifetime": ("mean lifetime without the faint tail", "{grid}"),
    "tail_share": ("share of a faint slow tail", ""),
    "scatter": ("", "photons"),
    "resistance": ("series resistance", "Ω"),
    "series_resistance": ("", "Ω"),
    "cable_resistance": ("", "Ω"),
    "inductance": ("", "H"),
    "elastance": ("", "1/F"),
    "capacitance": ("", "F"),
    **dict.fromkeys(("tail_size", "tail_bend", "tail_bend_2"), ("", "Ω/s^exponent")),
    **dict.fromkeys(("cable_time", "loop_from", "loop_to"), ("", "s")),
    **dict.fromkeys(("shift", "period", "gap", "start"), ("", "{axis}")),
}


class Words(NamedTuple):
    """The vocabulary of one fit."""

    axes: tuple[Scale, ...]
    grids: tuple[Scale, ...]

    @property
    def field(self) -> Field:
        return FIELDS.get(self.grids[0].name, Field())

    def title_and_unit(self, key: str) -> tuple[str, str]:
        if key == "total":
            return self.field[:2]
        if key in ("log_mean", "log_mean_2"):
            grid = self.grids[-(key != "log_mean")]
            return f"log mean {grid.name}", grid.unit
        title, unit = FIGURES.get(key, ("", ""))
        units = {
            "signal": self.field.signal,
            "grid": self.grids[0].unit,
            "axis": (self.axes or self.grids)[0].unit,
        }
        return title or key.replace("_", " "), unit.format(**units)

    def unit(self, key: str) -> str:
        return self.title_and_unit(key)[1]

    def heading(self, key: str) -> str:
        title, unit = self.title_and_unit(key)
        return f"{title} ({unit})" if unit else title

    def phrase(self, key: str, value: str) -> str:
        title, unit = self.title_and_unit(key)
        return f"{title} {value} {unit}".rstrip()

    @property
    def is_a_density(self) -> bool:
        """Whether the field draws the mass per unit of the grid's log, not per bin."""
        return self.grids[0].name == "time constant" and self.grids[0].values.size > 1

    def drawn(self, masses: Array) -> Array:
        return masses / np.abs(np.gradient(np.log(self.grids[0].values))) if self.is_a_density else masses
