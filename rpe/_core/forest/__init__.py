"""Forests: `trees` grows them, `cuts` finds Breiman's cuts, and `walks` sends rows down them."""
