"""Measurements: the distribution behind a curve."""
