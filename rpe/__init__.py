"""Random projection ensembles and averaging classifiers for data with many features and few rows.

Names are imported on first use, so that loading and scoring a model never imports scikit-learn.
"""

import importlib as _importlib
import typing as _typing

# threadpoolctl limits only the libraries that are loaded already, so OpenMP cannot wait for first use.
from rpe import _core  # noqa: F401

__version__ = "0.4.0"

if _typing.TYPE_CHECKING:
    from rpe import datasets, plot, theory
    from rpe._auto.estimator import AutoRPEnsembleClassifier
    from rpe._averaging.averaged.estimator import AveragedClassifier
    from rpe._averaging.forests.estimator import (
        BreimanForestClassifier,
        PurelyRandomForestClassifier,
        ScaleInvariantForestClassifier,
    )
    from rpe._averaging.neighbors.estimator import (
        BaggedNeighborClassifier,
        LayeredNeighborClassifier,
        PerturbedNeighborClassifier,
    )
    from rpe._ensemble.alpha import estimate_alpha
    from rpe._ensemble.estimator import RPEnsembleClassifier
    from rpe._ensemble.sampling import sample_projections
    from rpe._evaluation.compare import compare
    from rpe._evaluation.evaluate import evaluate
    from rpe._evaluation.result import Evaluation
    from rpe._evaluation.validate import validate
    from rpe._model import Model, load
    from rpe._scoring.explanation import Explanation
    from rpe._serving.assessing import Assessment
    from rpe._serving.drifting import Drift

__all__ = [
    "Assessment",
    "AutoRPEnsembleClassifier",
    "AveragedClassifier",
    "BaggedNeighborClassifier",
    "BreimanForestClassifier",
    "Drift",
    "Evaluation",
    "Explanation",
    "LayeredNeighborClassifier",
    "Model",
    "PerturbedNeighborClassifier",
    "PurelyRandomForestClassifier",
    "RPEnsembleClassifier",
    "ScaleInvariantForestClassifier",
    "compare",
    "datasets",
    "estimate_alpha",
    "evaluate",
    "load",
    "plot",
    "sample_projections",
    "theory",
    "validate",
]

# Comparison, Estimate and OperatingPoint are here so that their pickles need not name a private module.
_HOMES = {
    "Assessment": "_serving.assessing",
    "AutoRPEnsembleClassifier": "_auto.estimator",
    "AveragedClassifier": "_averaging.averaged.estimator",
    "BaggedNeighborClassifier": "_averaging.neighbors.estimator",
    "BreimanForestClassifier": "_averaging.forests.estimator",
    "Comparison": "_evaluation.compare",
    "Drift": "_serving.drifting",
    "Estimate": "_evaluation.estimate",
    "Evaluation": "_evaluation.result",
    "Explanation": "_scoring.explanation",
    "LayeredNeighborClassifier": "_averaging.neighbors.estimator",
    "Model": "_model",
    "OperatingPoint": "_evaluation.thresholds",
    "PerturbedNeighborClassifier": "_averaging.neighbors.estimator",
    "PurelyRandomForestClassifier": "_averaging.forests.estimator",
    "RPEnsembleClassifier": "_ensemble.estimator",
    "ScaleInvariantForestClassifier": "_averaging.forests.estimator",
    "compare": "_evaluation.compare",
    "estimate_alpha": "_ensemble.alpha",
    "evaluate": "_evaluation.evaluate",
    "load": "_model",
    "sample_projections": "_ensemble.sampling",
    "validate": "_evaluation.validate",
}


def __getattr__(name: str) -> _typing.Any:
    if name not in __all__ and name not in _HOMES:
        raise AttributeError(f"module 'rpe' has no attribute {name!r}")
    module = _importlib.import_module(f"rpe.{_HOMES.get(name, name)}")
    found = getattr(module, name) if name in _HOMES else module
    if name in __all__:
        globals()[name] = found
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
