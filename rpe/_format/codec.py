"""Turns a model's contents into a state, and a state of any released format into checked contents."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rpe._format import averaging, ensemble, legacy, migrations, mixture
from rpe._format.fields import Fields, State, require
from rpe._format.guard import read_guard
from rpe._format.population import read_population, write_population
from rpe._format.ranks import read_sets, write_sets
from rpe._format.stage import read_stage, write_stage
from rpe._format.typicality import read_typicality, write_typicality
from rpe._models.averaged import Averaged
from rpe._models.contents import Contents
from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.forest import Forest
from rpe._models.legacy import LegacyMixture
from rpe._models.mixture.mixture import Mixture
from rpe._models.neighbors import Neighbors
from rpe._models.scorer import Scorer


class Kind(NamedTuple):
    record: type[Scorer]
    read: Callable[[Fields, int, int], Scorer]  # of the fields, n_features and n_classes
    write: Callable[[Any], State]


KINDS = {
    "ensemble": Kind(Ensemble, ensemble.read_ensemble, ensemble.write_ensemble),
    "mixture": Kind(Mixture, mixture.read_mixture, mixture.write_mixture),
    "legacy mixture": Kind(LegacyMixture, legacy.read_legacy, legacy.write_legacy),
    "forest": Kind(Forest, averaging.read_forest, averaging.write_forest),
    "neighbors": Kind(Neighbors, averaging.read_neighbors, averaging.write_neighbors),
    "averaged": Kind(Averaged, averaging.read_averaged, averaging.write_averaged),
}


def _read_metadata(fields: Fields) -> str:
    text = fields.raw("metadata", str)
    try:
        parsed = json.loads(text)
    except (json.JSONDecodeError, RecursionError):
        parsed = None
    require(isinstance(parsed, dict), "'metadata' is not a JSON object")
    return text


def encode(contents: Contents) -> State:
    scorer = contents.scorer
    name = next(name for name, kind in KINDS.items() if type(scorer) is kind.record)
    return {
        "version": migrations.VERSION,
        "classes": contents.classes,
        **write_stage(contents.stage),
        "rule": {"kind": name, **KINDS[name].write(scorer)},
        **({} if contents.typicality is None else {"typicality": write_typicality(contents.typicality)}),
        **({} if contents.sets is None else {"sets": write_sets(contents.sets)}),
        **({} if contents.population is None else {"population": write_population(contents.population)}),
        **({} if contents.guard is None else {"guard": contents.guard.__getstate__()}),
        "metadata": contents.metadata,
    }


def decode(state: State) -> Contents:
    """The kernels trust whatever passes here, whether it comes from a fit, a file or a pickle."""
    fields = Fields(migrations.upgrade_model(state))
    fields.integer("version", migrations.VERSION)
    classes = np.array(fields.raw("classes", np.ndarray))
    classes.flags.writeable = False
    require(classes.ndim == 1 and len(classes) >= 2, "there are fewer than two classes")
    require(len(set(classes.tolist())) == len(classes), "a class is listed twice")
    stage, width = read_stage(fields, len(classes))
    rule = fields.child("rule")
    scorer = KINDS[rule.choice("kind", KINDS)].read(rule, width, len(classes))
    require(scorer.gives_logits or not stage.fills, "this kind of model cannot fill gaps")
    typicality = read_typicality(fields.child("typicality"), stage, scorer) if "typicality" in fields else None
    sets = read_sets(fields.child("sets"), len(classes)) if "sets" in fields else None
    population = read_population(fields.child("population"), scorer) if "population" in fields else None
    guard = read_guard(fields.child("guard"), scorer) if "guard" in fields else None
    metadata = _read_metadata(fields)
    fields.close()
    return Contents(stage, scorer, classes, metadata, typicality, sets, population, guard)
