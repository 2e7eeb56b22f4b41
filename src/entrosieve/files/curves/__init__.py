"""Columns of numbers as curves."""
