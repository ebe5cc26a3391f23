"""Turns the state of an `Evaluation` that release 0.2.0 or 0.3.0 pickled into one of format 4.

Those pickles name these classes, which must stay importable: `Evaluation`, `Estimate` and `BatchResult` in `result`,
`Comparison` in `compare`, and `Predictions` and `HeldOut` in `held_out`.
"""

from rpe._evaluation.stored import State


def upgrade(state: State) -> State:
    """0.2.0 had neither batches nor digests. Without probabilities, the last row of X is taken to have been tested."""
    probabilities, rows = state["probabilities"], state["_held_out"].rows
    return state | {
        "_source": {"n_rows": int(rows.max()) + 1 if probabilities is None else len(probabilities)},
        "by_batch": state.get("by_batch"),
        "_held_out": vars(state["_held_out"]),
        "_batches": [each._asdict() for each in state.get("_batches", ())],
    }
