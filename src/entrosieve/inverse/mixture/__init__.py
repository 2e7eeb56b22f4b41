"""Weak curves, such as pixels, read with a prior of many local linear models, which a stack can teach."""
