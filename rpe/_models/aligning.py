"""`Model.align`: another table in a model's columns, and a warning of what it lacks."""

from typing import Any

import numpy as np

from rpe._models.contents import Contents
from rpe._models.mixture.mixture import Mixture
from rpe._models.stage.filler import Filler
from rpe._tables.aligning import align_columns
from rpe._tables.cells import some
from rpe._tables.warning import DataWarning, warn


def _importances(contents: Contents) -> np.ndarray | None:
    """Every model that fills gaps knows them, and so does a mixture that holds its rows."""
    for step in contents.stage.steps:
        if isinstance(step, Filler):
            return step.reliance
    scorer = contents.scorer
    return scorer.importances if isinstance(scorer, Mixture) and scorer.rows is not None else None


def _what_is_absent(contents: Contents, names: list[str], absent: np.ndarray) -> str:
    columns, weight = np.flatnonzero(absent), ""
    if (importances := _importances(contents)) is not None:
        columns = columns[np.argsort(-importances[columns], kind="stable")]
        weight = f", which hold {importances[columns].sum():.1%} of its feature importance"
    outcome = (
        "They are left as gaps, which the model fills from the other columns, and it is less sure for that. If they "
        "hold much, refit on the columns that both tables have."
        if contents.stage.fills
        else "They are left as gaps, which this model refuses. Refit with missing='fill', or on the shared columns."
    )
    listed = some((names[j] for j in columns), 5)
    return f"X lacks {len(columns)} of the model's {len(names)} columns{weight}: {listed}. {outcome}"


def align(contents: Contents, X: Any) -> Any:
    if contents.stage.layout is not None:
        raise ValueError("align gives a table, and this model takes windows. Select and order the channels yourself.")
    names = contents.stage.feature_names
    table, absent = align_columns(X, names)
    if contents.stage.ignored is not None:
        absent[contents.stage.ignored] = False
    if names and absent.any():
        warn(_what_is_absent(contents, names, absent), DataWarning)
    return table
