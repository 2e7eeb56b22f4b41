"""How much light a sphere scatters, which turns a distribution by intensity into one by volume or number."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array

# Against water's 1.33. Without the particles' index, silica, polystyrene and alumina must agree, and for spheres
# with a radius over the wavelength also a gel and titania.
POLYSTYRENE = 1.2
USUAL_CONTRASTS, ALL_CONTRASTS = (1.08, POLYSTYRENE, 1.32), (1.02, 1.08, POLYSTYRENE, 1.32, 1.9)
STEP, UNRESOLVED = 0.025, 0.3  # in the log of the radius
LEAST_LIGHT = 0.1


@lru_cache(maxsize=4096)  # sizes come from one lattice, so weightings and curves share them
def _amplitude(index: complex, size: float, angle: float) -> complex:
    import miepython

    return miepython.S1_S2(index, size, np.cos(np.radians([angle])), norm="wiscombe")[0][0]


class Optics(NamedTuple):
    """The angle in degrees, the wavelength in the solvent in nm, and the particles' index over the solvent's."""

    angle: float
    wavelength: float
    contrast: complex | None

    @property
    def wavenumber(self) -> float:
        return 4 * np.pi * np.sin(np.radians(self.angle) / 2) / self.wavelength

    def guesses(self, radii: Array) -> tuple[complex, ...]:
        """Return the contrasts to allow for, with the likeliest in the middle."""
        if self.contrast is not None:
            return (self.contrast,)
        return ALL_CONTRASTS if radii.max(initial=0) > self.wavelength else USUAL_CONTRASTS

    def intensities(self, radii: Array, contrast: complex) -> Array:
        """Return the light from one sphere of each radius by Mie's theory, polarised across the scattering plane.

        It stays above a share of its mean over the sizes that no correlator tells apart, or a trace of
        intensity in one of its minima would count as most of the sample.
        """
        index = complex(contrast.real, -abs(contrast.imag))  # the library's sign for absorption
        sizes = np.log(2 * np.pi / self.wavelength * radii)
        near = sizes[:, None] + np.linspace(-UNRESOLVED, UNRESOLVED, 25)
        table = STEP * np.unique(np.floor(near / STEP)[..., None] + [0, 1])
        amplitudes = [_amplitude(index, size, self.angle) for size in np.exp(table)]
        light = np.exp(np.interp(near, table, 2 * np.log(np.abs(amplitudes))) if table.size else near)
        return np.maximum(light[:, 11:14].mean(axis=1), LEAST_LIGHT * light.mean(axis=1))
