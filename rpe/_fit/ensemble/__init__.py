"""Fits one random projection ensemble. `fit` is the way in."""
