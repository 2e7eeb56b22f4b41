"""Dynamic light scattering."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, positive
from ..noise.local import Local
from .base import Grid, Kernel, Scale, Window, decays, extent, log_grid, measured_axis
from .linear import Estimate, LinearModel, Parameters, multiply
from .registry import Setup, experiment
from .units import SECONDS, unit_of

BOLTZMANN = 1.380649e-23
AFTERPULSING = 1e-6  # seconds, below which detectors correlate with themselves
RADII = 0.5, 10_000.0  # nm: from small molecules to what sinks
OPTICS = "angle", "wavelength", "temperature", "viscosity", "refractive_index"


@dataclass(frozen=True, eq=False, repr=False)
class Correlation(Kernel):
    """``g2 - 1 = (kernel @ distribution) ** 2 + baseline``. ``wavenumber`` is q in 1/nm, or NaN."""

    wavenumber: float
    rate: float  # of decay, at a grid value of 1

    refinements = 5
    least_signal = 100.0  # a correlator's channels share their noise, and the odd speck of dust

    def to_rows(self, data: Array) -> Array:
        ordered = data[..., self.order]
        tail = np.median(ordered[..., -max(ordered.shape[-1] // 10, 1) :], axis=-1, keepdims=True)
        # g2 itself, unlike g2 - 1, ends near 1.
        return data - (np.abs(tail - 1) < 0.1)

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        """Take the square to first order about a trial field correlation; the noise is never rooted."""
        spread = Local().spread(self.trial(data, about))
        if about is None:
            field = np.sqrt(np.maximum(data, spread))
        else:
            field = np.maximum(multiply(self.factors, about.distribution), 0.1 * np.sqrt(spread))
        model = super().linearise(data + field**2, total, about)
        return replace(model, gain=2 * field, spread=spread, null_residual=data)

    def signal(self, factors: tuple[Array, ...], distribution: Array) -> Array:
        return multiply(factors, distribution) ** 2

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        """Return the cumulants, as ISO 22412 defines size and polydispersity, of the fitted curve's upper part."""
        field = multiply(self.factors, distribution)[..., self.order] / np.maximum(
            distribution.sum(axis=-1, keepdims=True), 1e-300
        )
        weights = np.where(field > 0.3, field**2, 1e-12 * field**2) + 1e-200
        lag = self.axis[self.order]
        typical = np.where(field > 0.3, lag, lag[lag > 0].min()).max(axis=-1, keepdims=True)
        design = np.minimum(lag / typical, 1e3)[..., None] ** np.arange(3) * weights[..., None]
        terms = (np.linalg.pinv(design) @ (weights * np.log(np.maximum(field, 1e-300)))[..., None])[..., 0]
        slope = np.where(terms[..., 1] < 0, -terms[..., 1], np.nan)
        return {
            "mean_radius" if self.wavenumber > 0 else "mean_decay_time": self.rate * typical[..., 0] / slope,
            "polydispersity": np.maximum(2 * terms[..., 2] / slope**2, 0),
            "intercept": distribution.sum(axis=-1) ** 2,
        }

    def warnings(self, distribution: Array, parameters: Parameters) -> list[str]:
        if parameters.get("baseline", 0) > 0.1 * distribution.sum() ** 2:
            return [
                "The correlation does not fall to zero: the signal is from dust or drift, not from a stable sample."
            ]
        return []

    def weightings(self) -> dict[str, Array]:
        """Spheres in the Rayleigh-Gans-Debye limit, averaged over 10% of radius to fill the form factor's zeros."""
        if not self.wavenumber > 0:
            return {}
        x = np.maximum(self.wavenumber * np.outer(self.grid, np.linspace(0.9, 1.1, 21)), 1e-3)
        form = ((3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2).mean(axis=1)
        return {"volume": self.grid**3 * form, "number": self.grid**6 * form}


def _with_optics(setup: Setup) -> None:
    """Add the file's optics to those that were given, or do without if it has too few and none were."""
    given = setup.options.keys() & OPTICS
    optics = dict(setup.stated) | {name: setup.options[name] for name in given}
    absent = [f"--{name.replace('_', '-')}" for name in OPTICS if name not in optics]
    if missing := ", ".join(absent + ["--unit"] * (setup.unit not in SECONDS)):
        if given:
            raise ValueError(f"radii need all of the optics: add {missing}")
        setup.notes.append(f"Positions are decay times; for radii add {missing}.")
    else:
        setup.options |= optics


@experiment(signal="correlation", prepare=_with_optics)
def dls(
    lag: ArrayLike,
    *,
    angle: float | None = None,
    wavelength: float | None = None,
    temperature: float | None = None,
    viscosity: float | None = None,
    refractive_index: float | None = None,
    grid: Grid = None,
    window: Window = None,
    unit: str = "",
) -> Kernel:
    """Dynamic light scattering, fitted to ``g2 - 1`` itself through Siegert's relation.

    The distribution is weighted by intensity, and its total is the root of the intercept. With the
    optics its grid is hydrodynamic radii in nm, and without them the decay times of g1.

    Parameters
    ----------
    lag
        The correlator's lag times.
    angle, wavelength, temperature, viscosity, refractive_index
        In degrees, nm (in vacuum), kelvin and mPa s. Give all five, with ``unit``, or none.
    grid
        The radii or decay times, or how many. By default 100 over what the lags can see, within
        0.5 nm to 10 µm.
    window
        The range of lags to fit. By default, where the unit is known, from 1 µs on, past afterpulsing.
    unit
        The unit of ``lag``: "s", "ms", "µs" or "ns".
    """
    unit = unit_of(unit)
    optics = dict(zip(OPTICS, (angle, wavelength, temperature, viscosity, refractive_index), strict=True))
    given = {name: positive(value, name) for name, value in optics.items() if value is not None}
    missing = [name for name in optics if name not in given] + ["unit of the lags"] * (unit not in SECONDS)
    if given and missing:
        raise ValueError(f"radii need all of the optics: give the {', '.join(missing)} too")
    if (
        window is None
        and unit in SECONDS
        and np.median(np.asarray(lag, float)) * SECONDS[unit] > 3 * AFTERPULSING
    ):
        window = (0.999 * AFTERPULSING / SECONDS[unit], None)
    axis, used = measured_axis(lag, "lag", window)
    first, last = extent(axis[used], "lag")
    lags = (Scale(axis, "lag", unit, True),)
    if not given:
        times = log_grid(grid, 2 * first, last, axis.size)
        bins = (Scale(times, "decay time", unit, True),)
        return Correlation("dls", (decays(axis, 1 / times),), lags, bins, used, np.nan, 1.0, noise=Local())
    if (
        given["angle"] > 180
        or given["temperature"] < 150
        or given["wavelength"] < 10
        or given["viscosity"] < 0.01
    ):
        raise ValueError(
            "the angle is in degrees, the temperature in kelvin, the wavelength in nm and the viscosity in mPa s"
        )
    q = 4 * np.pi * given["refractive_index"] * np.sin(np.radians(given["angle"]) / 2) / given["wavelength"]
    # Stokes and Einstein: the decay rate, in the lags' unit, of a sphere of 1 nm.
    rate = 1e30 * BOLTZMANN * given["temperature"] / (6 * np.pi * given["viscosity"]) * q**2 * SECONDS[unit]
    low, high = max(rate * 2 * first, RADII[0]), min(rate * last, RADII[1])
    if low >= high and grid is None:
        raise ValueError(
            f"lags of {first:g} to {last:g} {unit} see no radius from 0.5 nm to 10 µm: check the unit"
        )
    radii = log_grid(grid, low, high, axis.size)
    return Correlation(
        "dls",
        (decays(axis, rate / radii),),
        lags,
        (Scale(radii, "radius", "nm", True),),
        used,
        q,
        rate,
        noise=Local(),
    )
