"""Turns a model's contents into a state, and a state of any released format into checked contents."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rpe._auto import saved as mixture
from rpe._auto.model import Mixture
from rpe._averaging import saved as averaging
from rpe._averaging.averaged.model import Averaged
from rpe._averaging.forests.model import Forest
from rpe._averaging.neighbors.model import Neighbors
from rpe._ensemble import saved as ensemble
from rpe._ensemble.model import Ensemble
from rpe._io.version import VERSION, check_version
from rpe._preprocess.batches.saved import read_population, write_population
from rpe._preprocess.model import Stage
from rpe._preprocess.saved import read_stage, write_stage
from rpe._scoring.fields import Fields, State, require
from rpe._scoring.record import ReadOnly
from rpe._scoring.scorer import Scorer
from rpe._serving.contents import Contents
from rpe._uncertainty.drift.saved import read_baseline, write_baseline
from rpe._uncertainty.guard import read_guard
from rpe._uncertainty.sets import read_sets, write_sets
from rpe._uncertainty.typicality.model import Typicality
from rpe._uncertainty.typicality.saved import read_typicality, write_typicality


class Kind(NamedTuple):
    record: type[Scorer]
    read: Callable[[Fields, int, int], Scorer]  # of the fields, n_features and n_classes
    write: Callable[[Any], State]


KINDS = {
    "ensemble": Kind(Ensemble, ensemble.read_ensemble, ensemble.write_ensemble),
    "mixture": Kind(Mixture, mixture.read_mixture, mixture.write_mixture),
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


def _write_scorer(scorer: Scorer) -> State:
    if isinstance(scorer, ReadOnly):
        return scorer.as_read
    name = next(name for name, kind in KINDS.items() if type(scorer) is kind.record)
    return {"kind": name, **KINDS[name].write(scorer)}


def _read_scorer(fields: Fields, n_features: int, n_classes: int) -> Scorer:
    if (name := fields.choice("kind", [*KINDS, "legacy mixture"])) in KINDS:
        return KINDS[name].read(fields, n_features, n_classes)
    from rpe._io.old.read_mixture import read_legacy

    return read_legacy(fields, n_features, n_classes)


def _write_typicality(typicality: Typicality) -> State:
    return typicality.as_read if isinstance(typicality, ReadOnly) else write_typicality(typicality)


def _read_typicality(fields: Fields, stage: Stage, scorer: Scorer) -> Typicality:
    if fields.choice("kind", ("profile", "legacy typicality")) == "profile":
        return read_typicality(fields, scorer)
    from rpe._io.old.read_typicality import read_legacy_typicality

    return read_legacy_typicality(fields, scorer, stage.imputer)


def _in_current_format(state: State) -> State:
    check_version(version := Fields(state).integer("version", 1))
    if version == VERSION:
        return state
    from rpe._io.old.migrations import upgrade_model

    return upgrade_model(state)


def encode(contents: Contents) -> State:
    return {
        "version": VERSION,
        "classes": contents.classes,
        **write_stage(contents.stage),
        "rule": _write_scorer(contents.scorer),
        **({} if contents.typicality is None else {"typicality": _write_typicality(contents.typicality)}),
        **({} if contents.sets is None else {"sets": write_sets(contents.sets)}),
        **({} if contents.population is None else {"population": write_population(contents.population)}),
        **({} if contents.guard is None else {"guard": contents.guard.__getstate__()}),
        **({} if contents.baseline is None else {"drift": write_baseline(contents.baseline)}),
        "metadata": contents.metadata,
    }


def decode(state: State) -> Contents:
    """The kernels trust whatever passes here, whether it comes from a fit, a file or a pickle."""
    fields = Fields(_in_current_format(state))
    fields.integer("version", VERSION)
    classes = np.array(fields.raw("classes", np.ndarray))
    classes.flags.writeable = False
    require(classes.ndim == 1 and len(classes) >= 2, "there are fewer than two classes")
    require(len(set(classes.tolist())) == len(classes), "a class is listed twice")
    stage, width = read_stage(fields, len(classes))
    scorer = _read_scorer(fields.child("rule"), width, len(classes))
    require(scorer.gives_logits or not stage.fills, "this kind of model cannot fill gaps")
    typicality = _read_typicality(fields.child("typicality"), stage, scorer) if "typicality" in fields else None
    sets = read_sets(fields.child("sets"), len(classes)) if "sets" in fields else None
    population = read_population(fields.child("population"), scorer) if "population" in fields else None
    guard = read_guard(fields.child("guard"), scorer) if "guard" in fields else None
    baseline = read_baseline(fields.child("drift"), stage.layout, typicality) if "drift" in fields else None
    metadata = _read_metadata(fields)
    fields.close()
    return Contents(stage, scorer, classes, metadata, typicality, sets, population, guard, baseline)
