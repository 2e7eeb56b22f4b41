"""The result of ``select``, and its file format."""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from ..compute.arrays import Array
from ..compute.atomic import replacing
from ..kernels.base import Scale
from .diagnosis import edge_warnings
from .solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT, VERSION = "entrosieve selection", 1
STOPS = {
    "noise": "further measurements would only fit the noise",
    "size": "the requested size was reached",
    "tolerance": "the residual met the tolerance",
    "indices": "the measurements were given",
    "exhausted": "no other measurement adds an independent constraint",
}


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Solution):
    """The relevant measurements of a curve, and the distribution that they encode.

    Attributes
    ----------
    selected
        The measurements' indices, from 0, in the order chosen.
    multipliers, z
        ``distribution = total * max(0, z + kernel[selected].T @ multipliers) ** (q / (1 - q))``.
    residual_norms
        The norm of the residual after each step.
    stop
        Why the selection ended: "noise", "size", "tolerance", "indices" or "exhausted".
    """

    selected: Array
    multipliers: Array
    z: float
    q: float
    signed: bool
    residual_norms: Array
    stop: str

    @property
    def warnings(self) -> tuple[str, ...]:
        """What is wrong with a fit that was left to find its own size, in plain words."""
        if self.stop not in ("noise", "exhausted"):
            return ()
        return (*self._residual_warnings(), *edge_warnings(np.abs(self.distribution), self.grids))

    def summary(self) -> str:
        shown = ", ".join(map(str, self.selected[:20])) + (", ..." if self.selected.size > 20 else "")
        among = f" of {self.data.size:,}" * bool(self.data.size)
        if np.iscomplexobj(self.data):
            among += f" real and then {self.data.size:,} imaginary"
        return (
            f"{self.selected.size}{among} measurements are relevant (counted from 0): {shown or 'none'}\n"
            f"{self._headline()}\nStopped because {STOPS[self.stop]}."
        ) + "".join(f"\nWarning: {warning}" for warning in self.warnings)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the distribution."""
        from ..plots.curves import draw_distribution

        return draw_distribution(ax, self.grids, self.distribution)

    def plot_fit(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data, the fit and the relevant points."""
        return self._plot_fit(ax, self.selected)

    def save(self, path: str | os.PathLike[str], *, curve: bool = True) -> None:
        """Write a file that ``entrosieve.load`` reads; it appears whole or not at all.

        With ``curve=False`` the file holds nothing of the curve's length: only the indices, the
        multipliers and the distribution, from which ``predict(kernel)`` rebuilds the curve.
        """
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if not curve:
            values |= {"data": np.empty(0), "fitted": np.empty(0), "used": np.empty(0, bool), "axes": ()}
            values["sigma"] = np.nan if np.ndim(self.sigma) else self.sigma
        header: dict[str, Any] = {"format": FORMAT, "version": VERSION}
        arrays: dict[str, Any] = {}
        for name, value in values.items():
            if name in ("axes", "grids"):
                header[name] = [scale[1:] for scale in value]
                arrays |= {f"{name}{i}": scale.values for i, scale in enumerate(value)}
            else:
                (arrays if isinstance(value, np.ndarray) else header)[name] = value
        with replacing(path) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
            stream.flush()
            os.fsync(stream.fileno())


def load(path: str | os.PathLike[str]) -> Selection:
    """Read a selection that ``Selection.save`` wrote. Nothing in the file is executed."""
    damaged = ValueError(
        f"{path} is not a saved selection, or is damaged: write it again with Selection.save"
    )
    with open(path, "rb") as stream:
        try:
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                values: dict[str, Any] = dict(archive)
            values |= json.loads(values.pop("header").tobytes())
            kind, version = values.pop("format"), values.pop("version")
            if kind == FORMAT and version == VERSION:
                for name in "axes", "grids":
                    values[name] = tuple(
                        Scale(values.pop(f"{name}{i}"), *rest) for i, rest in enumerate(values[name])
                    )
                return Selection(**values)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            OSError,
            RuntimeError,
            TypeError,
            ValueError,
        ):
            raise damaged from None
    if kind != FORMAT:
        raise damaged
    raise ValueError(f"{path} has format version {version}, and this entrosieve reads {VERSION}: upgrade it")
