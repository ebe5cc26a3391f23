"""Averaged nearest neighbour rules."""
