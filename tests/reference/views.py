"""Every view that the package can fit."""

import pkgutil
from importlib import import_module

from rpe._auto import views

_MODULES = [import_module(f"{views.__name__}.{each.name}") for each in pkgutil.iter_modules(views.__path__)]
VIEW_CLASSES = {
    each.saved_as: each for module in _MODULES for each in vars(module).values() if hasattr(each, "saved_as")
}
