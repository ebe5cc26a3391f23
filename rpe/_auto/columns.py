"""Chooses the columns that the mixture reads. Its views are dense, so a wide sparse matrix cannot keep them all."""

import numpy as np

from rpe._auto.rows import KeptColumns
from rpe._inputs.table import nonzeros_by_column, unit_scale
from rpe._limits import require_memory
from rpe._training.data import Training

#: The dense copy may hold this many values for each non-zero of X, and always LEAST_VALUES or LEAST_COLUMNS. More keeps
#: rarer columns, and costs memory and time in proportion.
VALUES_PER_NONZERO, LEAST_VALUES, LEAST_COLUMNS = 4, 2**23, 1000
#: A fit holds at least about this many dense copies of the columns that it keeps.
N_COPIES = 4


def choose_columns(data: Training, keep_constant: bool) -> KeptColumns:
    """The columns that vary or, beyond the budget, those of them with most non-zeros. Units play no part.

    Ordered columns `keep_constant` ones and have no budget, since dropping any would change the others' spacing.
    """
    (n, p), summary = data.X.shape, data.columns
    varies = summary.deviation > 0
    columns = np.arange(p) if keep_constant or not varies.any() else np.flatnonzero(varies)
    if keep_constant:
        advice = "Ordered columns are all made dense, to keep their spacing. Bin them, or pass ordered=False."
        require_memory(8 * N_COPIES * n * p, advice)
    elif len(columns) > max(LEAST_VALUES // n, LEAST_COLUMNS):
        nonzeros = nonzeros_by_column(data.X)
        most = max(max(LEAST_VALUES, VALUES_PER_NONZERO * int(nonzeros.sum())) // n, LEAST_COLUMNS)
        columns = np.sort(columns[np.argsort(-nonzeros[columns], kind="stable")[:most]])
    # Halved, as `reach` is, so that the sum cannot overflow.
    unit = unit_scale(np.abs(summary.centre[columns]) / 2 + summary.reach[columns]) / 2
    return KeptColumns(None if len(columns) == p else columns.astype(np.int64), unit)
