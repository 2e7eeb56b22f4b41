"""Scripts that choose the tuned constants."""
