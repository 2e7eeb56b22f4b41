"""Kernels of common experiments. Each chooses its grid from the measured axis."""

from .base import Kernel
from .nmr import t2

__all__ = ["Kernel", "t2"]
