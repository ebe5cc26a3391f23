"""Scores a saved model one row at a time, with NumPy and nothing from rpe.

It gives the formulas for the fields that docs/file-format.md names. Each module has a table of the kinds that it knows:
`steps.STEPS`, `views.VIEWS`, `parts.PARTS`, and `RULES` below. A new kind is one function and one entry.
"""

import numpy as np

from . import container, ensemble, guard, mixture, older, steps, typicality

#: Each takes the saved rule, and returns the function from one row to its logits.
RULES = {"mixture": mixture.scorer, "legacy mixture": mixture.scorer, "ensemble": ensemble.scorer}


def load(path):
    """The file's header with its arrays in place, laid out as in the current version."""
    return older.upgrade(*container.read(path))


def _staged(model, given):
    row = steps.run(model["steps"], given)
    return guard.guarded(model["guard"], row) if "guard" in model else row


def predict_proba(model, rows):
    logits_of, probabilities = RULES[model["rule"]["kind"]](model["rule"]), []
    for given in rows:
        row = _staged(model, given)
        logits = row.adjusted(logits_of(row.values))
        if "class_shares" in (population := model.get("population", {})):
            logits = logits + np.log(population["class_shares"] / population["priors"])
        powers = np.exp(logits - logits.max())
        probabilities.append(powers / powers.sum())
    return np.array(probabilities)


def predict_set(model, rows, coverage):
    as_trained = {name: value for name, value in model.items() if name != "population"}
    pairs = zip(predict_proba(as_trained, rows), (_staged(model, given) for given in rows))
    return np.array([typicality.in_set(model["sets"], each, coverage, row) for each, row in pairs])


def typicalities(model, rows):
    before, found = [step for step in model["steps"] if step["kind"] != "fill"], []
    for given in rows:
        values = steps.run_with_gaps(before, given).values
        if before and before[0]["kind"] == "windows":
            values = typicality.with_window_gaps(values, np.array(given, float), before[0]["length"])
        found.append(typicality.p_value(model["typicality"], values))
    return np.array(found)
