"""The best estimate of a distribution."""
