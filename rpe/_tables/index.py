"""Row ids. Rows are always matched by position, so ids only serve to notice labels that are in another order."""

from typing import Any

from rpe._tables.containers import is_list
from rpe._tables.warning import DataWarning, warn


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
    return container.index if hasattr(kind, "iloc") and hasattr(container.index, "tolist") else None


def _first_misplaced(ids: list[str], expected: list[str]) -> int | None:
    """The first row whose id belongs to another row of X."""
    known, positions = set(expected), list(map(str, range(len(ids))))
    # A subset of a frame shares some numbers with a fresh 0, 1, 2 and so on, and that means nothing.
    if positions in (ids, expected) and set(ids) != known:
        return None
    return next((row for row, (own, right) in enumerate(zip(ids, expected)) if own != right and own in known), None)


def warn_of_other_order(X: Any, **labels: Any) -> None:
    """Warns once if the index of any of `labels`, given by argument name, has X's ids in another order.

    All are the caller's own containers.
    """
    indexed = {name: ids for name, each in labels.items() if (ids := row_ids(each)) is not None}
    if not indexed or (own := row_ids(X)) is None:
        return
    expected, examples = list(map(str, own)), {}
    for name, index in indexed.items():
        ids = list(map(str, index))
        if len(ids) == len(expected) and ids != expected and (row := _first_misplaced(ids, expected)) is not None:
            examples[name] = f"row {row} is {expected[row]!r} in X and {ids[row]!r} in {name}"
    if examples:
        first = next(iter(examples))
        warn(
            f"The index of {' and of '.join(examples)} has X's ids in another order: {examples[first]}. Rows are "
            f"matched by position, not by id. To match them by id, pass {first}.loc[X.index]. If the order is right, "
            f"pass {first}.to_numpy().",
            DataWarning,
        )
