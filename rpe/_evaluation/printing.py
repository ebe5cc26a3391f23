"""Results as plain text."""

from collections.abc import Mapping

import numpy as np

from rpe._evaluation.held_out import Predictions


def heading(held_out: Predictions) -> str:
    n_rows, n_groups, n_folds = (len(np.unique(each)) for each in (held_out.rows, held_out.groups, held_out.folds))
    in_groups = f" in {n_groups:,} groups" if n_groups < n_rows else ""
    return f"{n_rows:,} rows{in_groups}, tested by {n_folds:,} {'fit' if n_folds == 1 else 'fits'}"


def as_table(title: str, lines: Mapping[str, object]) -> str:
    """Names and values in two columns. A value of None is left out."""
    shown = {name: value for name, value in lines.items() if value is not None}
    width = max(map(len, shown))
    return "\n".join([title, *(f"{name:<{width}}  {value}" for name, value in shown.items())])
