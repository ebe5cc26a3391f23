"""Delivers groups to every part of an estimator that takes them.

Only scikit-learn's metadata routing reaches them all: without it, a search keeps `groups` for its splitter. So it is
switched on for the fit where a part is out of reach. Elsewhere it is left alone, since it breaks an estimator whose own
code passes groups on in the older way.
"""

from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def parts_of(estimator: Any) -> list[Any]:
    """The estimator and its arguments at every depth, among them steps, inner estimators and splitters."""
    return [part for part in (estimator, *estimator.get_params().values()) if not isinstance(part, type)]


def fit_with_groups(estimator: Any, X: Any, y: np.ndarray, groups: np.ndarray) -> None:
    """Changes the estimator's requests, so it must be a copy."""
    keywords = None
    if get_config()["enable_metadata_routing"] or _needs_routing(estimator):
        with config_context(enable_metadata_routing=True):
            keywords = _routed_keywords(estimator)
    with config_context(enable_metadata_routing=keywords is not None):
        estimator.fit(X, y, **dict.fromkeys(_unrouted_keywords(estimator) if keywords is None else keywords, groups))


def _needs_routing(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return any(_needs_routing(step) for _, step in estimator.steps)
    if has_fit_parameter(estimator, "groups") or not hasattr(estimator, "get_params"):
        return False
    return any(has_fit_parameter(part, "groups") or _splits_by_group(part) for part in parts_of(estimator))


def _splits_by_group(part: Any) -> bool:
    return hasattr(part, "get_n_splits") and bool(get_routing_for_object(part).consumes("split", ["groups"]))


def _routed_keywords(estimator: Any) -> set[str] | None:
    """None where routing cannot serve, as for AdaBoost or a pipeline that holds it."""
    try:
        for part in parts_of(estimator):
            if has_fit_parameter(part, "groups") and _is_undecided(part):
                part.set_fit_request(groups=True)
        return get_routing_for_object(estimator).consumes("fit", ["groups"])
    except NotImplementedError:
        return None


def _is_undecided(part: Any) -> bool:
    """A request of False is the caller's wish, and stays."""
    request = get_routing_for_object(part)
    return isinstance(request, MetadataRequest) and request.fit.requests.get("groups", False) is None


def _unrouted_keywords(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        return [f"{name}__{keyword}" for name, step in estimator.steps for keyword in _unrouted_keywords(step)]
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # a search
        for_splitter = ["groups"] if hasattr(getattr(estimator, "cv", None), "split") else []
        return for_splitter + _unrouted_keywords(estimator.estimator)
    return ["groups"] if has_fit_parameter(estimator, "groups") else []
