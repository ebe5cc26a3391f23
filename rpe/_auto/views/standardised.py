"""The columns at unit variance."""

from rpe._auto.views.raw import Raw


class Standardised(Raw):
    saved_as = name = "standardised"
    standardised = True
