"""How rpe warns: at the caller's own line, and once, even where it fits many times."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_held_back: ContextVar[list[Warning] | None] = ContextVar("held_back", default=None)


class DataWarning(UserWarning):
    """The data can be used, but something in it is likely to mislead. `evaluate` looks for these in the whole table."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the nearest line outside rpe, however deep the call."""
    if (held := _held_back.get()) is not None:
        held.append(category(message))
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "rpe":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def held_back() -> Iterator[list[Warning]]:
    """Collects what this thread passes to `warn`, and shows none of it."""
    held: list[Warning] = []
    token = _held_back.set(held)
    try:
        yield held
    finally:
        _held_back.reset(token)
