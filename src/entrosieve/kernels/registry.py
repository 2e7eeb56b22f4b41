"""The experiments that are known by name. Each enters itself, so nothing else has to list them."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Literal, cast

from ..compute.arrays import Array
from ..compute.names import index_of_rows
from .base import Kernel

# How a reader is to take a file's columns: as they are; perhaps in pairs; always in pairs; as g1 or g2.
Signal = Literal["real", "echoes", "impedance", "correlation"]


@dataclass
class Setup:
    """What a file and the command's options say of one curve's kernel."""

    axes: list[Array]
    points: int
    unit: str
    stated: Mapping[str, Any]  # by the file
    options: dict[str, Any]  # by the user; the kernel's function takes those that it knows
    grid: Any
    notes: list[str]  # for the user


@dataclass(frozen=True)
class Experiment:
    function: Callable[..., Kernel]
    axes: int
    signal: Signal
    counts_channels: bool  # whether a file may leave the axis out
    prepare: Callable[[Setup], None] | None

    def kernel_for(self, setup: Setup) -> Kernel:
        if len(setup.axes) != self.axes and (setup.axes or not self.counts_channels):
            raise ValueError(
                f"the {self.function.__name__.replace('_', '-')} kernel needs {'one axis' if self.axes == 1 else 'two axes'}, "
                f"but the file has {len(setup.axes) or 'only one column of numbers'}"
            )
        if self.prepare:
            self.prepare(setup)
        given = setup.options | {"grid": setup.grid, "unit": setup.unit}
        known = inspect.signature(self.function).parameters
        return self.function(*setup.axes, **{name: value for name, value in given.items() if name in known})


EXPERIMENTS: dict[str, Experiment] = {}


def experiment[Builder: Callable[..., Kernel]](
    *,
    axes: int = 1,
    signal: Signal = "real",
    counts_channels: bool = False,
    prepare: Callable[[Setup], None] | None = None,
) -> Callable[[Builder], Builder]:
    """Make a function known to ``entrosieve.kernels``, to ``read`` and to ``--kernel``, under its own name.

    ``prepare`` turns what a file holds into what the function takes, such as an axis into its unit.
    """

    def register(function: Builder) -> Builder:
        @wraps(function)
        def named(*arguments: Any, **options: Any) -> Kernel:
            kernel, names = function(*arguments, **options), index_of_rows(next(iter(arguments), None))
            return kernel if names is None else replace(kernel, names=names)

        EXPERIMENTS[function.__name__.replace("_", "-")] = Experiment(
            named, axes, signal, counts_channels, prepare
        )
        return cast(Builder, named)

    return register


def signal_of(name: str | None) -> Signal:
    """Return how to read an experiment's columns. Those of an unnamed one may be echoes."""
    return "echoes" if name is None else EXPERIMENTS[name].signal if name in EXPERIMENTS else "real"


def is_map(name: str | None) -> bool:
    return name in EXPERIMENTS and EXPERIMENTS[name].axes > 1
