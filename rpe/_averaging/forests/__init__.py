"""Forests of random trees."""
