"""Kernels of common experiments. Each chooses its grid from the measured axis."""

from .base import Kernel
from .impedance import drt
from .maps import d_t2, t1_t2
from .nmr import diffusion, t1, t2
from .photons import lifetime
from .scattering import dls

__all__ = ["Kernel", "d_t2", "diffusion", "dls", "drt", "lifetime", "t1", "t1_t2", "t2"]
