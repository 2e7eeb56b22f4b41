"""Comparison densities and the densities of one sample."""
