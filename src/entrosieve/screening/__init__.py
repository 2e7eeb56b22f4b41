"""Samples: the features that differ between groups."""
