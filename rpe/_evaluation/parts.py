"""Finds the estimators inside a pipeline, a search or any other estimator."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def parts_of(estimator: Any) -> list[Any]:
    """The estimator and its arguments at every depth, among them steps, inner estimators and splitters."""
    return [part for part in (estimator, *estimator.get_params().values()) if not isinstance(part, type)]


def candidates_of(estimator: Any) -> list[Any]:
    """The estimators that a search has among the values to try, and their parts."""
    found: list[Any] = []
    for part in parts_of(estimator):
        grids = getattr(part, "param_grid", getattr(part, "param_distributions", []))
        for grid in grids if isinstance(grids, list) else [grids]:
            for values in grid.values() if isinstance(grid, dict) else ():
                found += values if isinstance(values, list | tuple) else []
    estimators = [each for each in found if hasattr(each, "get_params") and not isinstance(each, type)]
    return [part for each in estimators for part in parts_of(each)]


def is_frozen(estimator: Any) -> bool:
    """Whether fitting leaves its classifier as it is."""
    return is_frozen(estimator[-1]) if isinstance(estimator, Pipeline) else isinstance(estimator, FrozenEstimator)


def first_reader(estimator: Any) -> Any:
    """The part that is given X as it is: a pipeline's first step, or else the estimator itself."""
    return first_reader(estimator.steps[0][1]) if isinstance(estimator, Pipeline) else estimator
