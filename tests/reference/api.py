"""The public API, as the objects themselves report it."""

from functools import reduce

import rpe

MODULES = ("datasets", "plot", "theory")
NAMES = [name for name in rpe.__all__ if name not in MODULES]
NAMES += [f"{module}.{name}" for module in MODULES for name in getattr(rpe, module).__all__]


def find(name):
    return reduce(getattr, name.split("."), rpe)
