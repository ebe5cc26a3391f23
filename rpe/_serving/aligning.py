"""`Model.align`: another table in a model's columns, and a warning of what it lacks."""

from typing import Any

import numpy as np

from rpe._auto.model import Mixture
from rpe._inputs.aligning import Aligned, align_columns
from rpe._inputs.cells import some
from rpe._inputs.warning import DataWarning, warn
from rpe._preprocess.counts.model import Proportions
from rpe._preprocess.filling.model import Filler
from rpe._preprocess.model import Stage
from rpe._scoring.explanation import widen
from rpe._serving.contents import Contents

#: A table of counts is taken to name its taxa in another way if those that it lacks held more than this share of the
#: training reads, and it has more than this many unknown columns for each known one. Either alone is ordinary in a
#: table of one sample.
RENAMED = 0.5


def _reliance(contents: Contents, width: int) -> np.ndarray | None:
    """Each column's share of what the model goes by. One that fills gaps knows it, as does a mixture with its rows."""
    for step in contents.stage.steps:
        if isinstance(step, Filler):
            return widen(step.reliance, step.imputer.columns, width)
    scorer = contents.scorer
    return scorer.importances if isinstance(scorer, Mixture) and scorer.rows is not None else None


def _what_is_absent(contents: Contents, names: list[str], absent: np.ndarray) -> str:
    columns, weight = np.flatnonzero(absent), ""
    if (reliance := _reliance(contents, len(names))) is not None:
        columns = columns[np.argsort(-reliance[columns], kind="stable")]
        weight = f", which hold {reliance[columns].sum():.1%} of what it goes by"
    listed = some((names[j] for j in columns), 5)
    return f"X lacks {len(columns)} of the model's {len(names)} columns{weight}: {listed}."


def _refuse_other_names(step: Proportions, names: list[str], aligned: Aligned) -> None:
    """Zeros in place of taxa that are there under other names would give a confident wrong class."""
    if step.usual is None:
        return
    columns = np.flatnonzero(aligned.absent)
    usual = step.usual_of(columns, len(names))
    if usual.sum() > RENAMED and aligned.n_dropped > RENAMED * (len(names) - len(columns)):
        listed = some((names[j] for j in columns[np.argsort(-usual, kind="stable")]), 3)
        raise ValueError(
            f"X seems to name its taxa in another way. It lacks taxa that held {usual.sum():.0%} of the training "
            f"reads ({listed}), and has {aligned.n_dropped} columns that the model lacks. Rename them as in training "
            "or, if they are truly something else, drop them first."
        )


def _outcome(stage: Stage, counts: bool) -> str:
    if counts:
        return "The model takes counts, so they are zeros: not found. Set to NaN any that were not looked for."
    if stage.fills:
        return "They are left as gaps, which the model fills from the other columns. It is less sure for that."
    return "They are left as gaps, which this model refuses. Refit on the columns that both tables have."


def align(contents: Contents, X: Any) -> Any:
    stage, names = contents.stage, contents.stage.feature_names
    if stage.layout is not None:
        raise ValueError("align gives a table, and this model takes windows. Select and order the channels yourself.")
    counting = next((step for step in stage.steps if isinstance(step, Proportions)), None)
    aligned = align_columns(X, names, stage.namesakes, zeros=counting is not None)
    if stage.ignored is not None:
        aligned.absent[stage.ignored] = False
    if names and aligned.absent.any():
        if counting is not None:
            _refuse_other_names(counting, names, aligned)
        warn(f"{_what_is_absent(contents, names, aligned.absent)} {_outcome(stage, counting is not None)}", DataWarning)
    return aligned.table
