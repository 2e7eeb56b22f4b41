"""Compile options, threads, input checks and progress."""
