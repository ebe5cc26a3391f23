"""Turns a model's contents into a state, and a state of any released format into checked contents."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rpe._format import averaging, ensemble, migrations, mixture
from rpe._format.fields import Fields, State, require
from rpe._models.averaged import Averaged
from rpe._models.contents import Contents
from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.filler import Filler
from rpe._models.forest import Forest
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
    "forest": Kind(Forest, averaging.read_forest, averaging.write_forest),
    "neighbors": Kind(Neighbors, averaging.read_neighbors, averaging.write_neighbors),
    "averaged": Kind(Averaged, averaging.read_averaged, averaging.write_averaged),
}


def _read_filler(fields: Fields, n_features: int, n_classes: int) -> Filler:
    loadings = fields.array("loadings", "f4", (n_features, None), -1e6, 1e6)
    require(loadings.shape[1] <= n_features, "'loadings' has more components than there are features")
    return Filler(
        mean=fields.array("mean", "f8", (n_features,)),
        deviation=fields.array("deviation", "f8", (n_features,), 0),
        loadings=loadings,
        noise=fields.number("noise", 1e-12, 1),
        reliance=fields.array("reliance", "f8", (n_features,), 0, 1),
        usual_loss=fields.number("usual_loss", 0, 1),
        log_priors=fields.array("log_priors", "f8", (n_classes,), -1000, 0),
    )


def _write_filler(filler: Filler) -> State:
    state = {"mean": filler.mean, "deviation": filler.deviation, "loadings": filler.loadings, "noise": filler.noise}
    return state | {"reliance": filler.reliance, "usual_loss": filler.usual_loss, "log_priors": filler.log_priors}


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
        "n_features": scorer.n_features,
        "feature_names": contents.feature_names,
        "rule": {"kind": name, **KINDS[name].write(scorer)},
        **({} if contents.filler is None else {"filler": _write_filler(contents.filler)}),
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
    n_features = fields.integer("n_features", 1)
    names = fields.raw("feature_names", (list, type(None)))
    named = names is None or (len(names) == n_features and all(isinstance(name, str) for name in names))
    require(named, "'feature_names' is not one string for each feature")
    rule = fields.child("rule")
    scorer = KINDS[rule.choice("kind", KINDS)].read(rule, n_features, len(classes))
    filler = _read_filler(fields.child("filler"), n_features, len(classes)) if "filler" in fields else None
    require(filler is None or scorer.gives_logits, "this kind of model cannot fill gaps")
    metadata = _read_metadata(fields)
    fields.close()
    return Contents(scorer=scorer, classes=classes, feature_names=names, filler=filler, metadata=metadata)
