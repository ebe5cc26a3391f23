"""An estimator with a panel takes the whole table, and its model only the panel's columns. This stands between them."""

import numpy as np

from rpe._inputs.cells import as_floats
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Table, canonical
from rpe._limits import require_memory
from rpe._scoring.explanation import Explanation


def narrow(table: Table, columns: np.ndarray, names: list[str] | None) -> Table:
    """The panel's columns of a whole table with these `names`. The other cells are never read."""
    values = table.values
    if is_sparse(values):  # SciPy trusts the indices that it slices by
        values = canonical(values)
    # An error in a cell gives its position in the panel, so a column without a name is named by the caller's position.
    return Table(values[:, columns], [f"column {j} of X" if names is None else names[j] for j in columns.tolist()])


def widen_explanation(found: Explanation, table: Table, columns: np.ndarray, names: list[str] | None) -> Explanation:
    """Of the whole table, in which the other columns contribute nothing."""
    shape = table.values.shape + found.values.shape[2:]
    advice = "Explain fewer rows at a time, or the panel's columns alone with model_.explain."
    require_memory(16 * float(np.prod(shape, dtype=float)), advice, "This explanation")
    values = np.zeros(shape)
    values[:, columns] = found.values
    data = as_floats(table.values.toarray() if is_sparse(table.values) else table.values, names)
    return Explanation(values, found.base_values, data, names)
