"""Cells as samples, features and labels."""
