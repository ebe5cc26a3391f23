"""Neighbour rules: `ranking` orders the training rows by distance, and `averaging` weighs them."""
