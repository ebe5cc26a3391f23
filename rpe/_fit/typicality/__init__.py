"""Fits typicality, with NumPy alone. `rpe._models.typicality` gives the method."""
