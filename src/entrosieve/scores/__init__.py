"""Mid-ranks and orthonormal score functions."""
