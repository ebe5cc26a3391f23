"""Fits the self-tuning classifier. `fit` is the way in, and `recipes` lists what it tries."""
