"""Models of the noise on a curve. Any of them may be given as ``sigma`` to ``invert``, ``select`` or ``plan``."""

from .base import Noise
from .correlated import Correlated
from .gaussian import Gaussian
from .local import Local
from .magnitude import Magnitude
from .poisson import Poisson
from .proportional import Proportional

__all__ = ["Correlated", "Gaussian", "Local", "Magnitude", "Noise", "Poisson", "Proportional"]
