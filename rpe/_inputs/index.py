"""Row ids. Rows are always matched by position, so ids only serve to refuse labels that are in another order."""

from typing import Any

import numpy as np

from rpe._inputs.containers import is_list
from rpe._inputs.ignoring import index_columns


def row_ids(container: Any) -> Any:
    """What a table or a vector calls its rows, or None."""
    kind = type(container)
    if is_list(container):  # each series that was a frame's row keeps its id as its name
        are_series = len(container) and all(hasattr(type(row), "keys") for row in container)
        return [getattr(row, "name", None) for row in container] if are_series else None
    if hasattr(kind, "obs_names"):  # annotated data
        return container.obs_names
    if hasattr(kind, "indexes") and hasattr(kind, "ndim"):  # an array with coordinates
        return container.indexes.get(container.dims[0]) if container.ndim else None
    if hasattr(kind, "iloc"):
        return container.index if hasattr(container.index, "tolist") else None
    stored = index_columns(container)
    return np.asarray(container[stored[0]]).tolist() if len(stored) == 1 else None


def _first_misplaced(ids: list[str], expected: list[str]) -> int | None:
    """The first row whose id belongs to another row of X."""
    known, positions = set(expected), list(map(str, range(len(ids))))
    # A subset of a frame shares some numbers with a fresh 0, 1, 2 and so on, and that means nothing.
    if positions in (ids, expected) and set(ids) != known:
        return None
    return next((row for row, (own, right) in enumerate(zip(ids, expected)) if own != right and own in known), None)


def refuse_other_order(X: Any, **labels: Any) -> None:
    """Refuses any of `labels`, given by argument name, whose index has X's ids in another order.

    All are the caller's own containers. If X has no ids, the first of `labels` that has them stands in for it.
    """
    indexed = {name: ids for name, each in labels.items() if (ids := row_ids(each)) is not None}
    if not indexed:
        return
    leader, own = next(iter(indexed.items())) if (own := row_ids(X)) is None else ("X", own)
    expected, examples = list(map(str, own)), {}
    for name, index in indexed.items():
        ids = list(map(str, index))
        if len(ids) == len(expected) and ids != expected and (row := _first_misplaced(ids, expected)) is not None:
            examples[name] = f"row {row} is {expected[row]!r} in {leader} and {ids[row]!r} in {name}"
    if examples:
        first, are_cases = next(iter(examples)), getattr(X, "ndim", None) == 1  # as a long frame's are by now
        if_long = f" or, for a long frame, {first}.loc[X.index.unique(level_of_cases)]" * are_cases
        raise ValueError(
            f"The index of {' and of '.join(examples)} has {leader}'s ids in another order: {examples[first]}. To "
            f"match the rows by id, pass {first}.loc[{leader}.index]{if_long}. To match them by position, pass "
            f"{first}.to_numpy()."
        )
