"""Reads what callers pass as X. NumPy only."""
