"""The entropy family and its dual solver."""
