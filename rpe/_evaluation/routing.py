"""Delivers groups to every part of an estimator that takes them.

Only scikit-learn's metadata routing can reach every part: without it, a search keeps `groups` for its splitter. But
routing breaks an estimator whose own code passes groups on in the older way, so it is switched on only where needed.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rpe._evaluation.parts import parts_of
from rpe._evaluation.routers import MENDED, splits_by_group
from rpe._inputs.warning import warn


def fit_with_groups(estimator: Any, X: Any, y: np.ndarray, groups: np.ndarray, others: dict[str, Any]) -> None:
    """This changes the estimator's parts and their requests, so the estimator must be a copy.

    `others` are further arguments of `fit`, under the names that they have without routing.
    """
    keywords = _set_up_routing(estimator)
    if keywords is None:
        arguments = dict.fromkeys(_unrouted_keywords(estimator), groups) | others
    else:
        arguments = dict.fromkeys(keywords, groups) | {name.split("__")[-1]: each for name, each in others.items()}
    with config_context(enable_metadata_routing=keywords is not None):
        estimator.fit(X, y, **arguments)


def warn_of_unreached_parts(estimator: Any) -> None:
    """Warns if a part takes groups, and the estimator around it cannot pass them on."""
    copy = deepcopy(clone(estimator))
    is_routed = _set_up_routing(copy) is not None
    takers = [part for part in parts_of(copy) if has_fit_parameter(part, "groups")]
    # A taker passes groups to its own parts as it sees fit, and a part that is fitted already needs none.
    inner = {id(part) for taker in takers for part in parts_of(taker)[1:]}
    takers = [part for part in takers if id(part) not in inner and not hasattr(part, "classes_")]
    if is_routed:
        unreached = [part for part in takers if not _is_reached_by_routing(copy, part)]
    else:
        reached = set(map(id, _parts_without_routing(copy)))
        unreached = [part for part in takers if id(part) not in reached]
    if unreached:
        warn(
            f"groups cannot reach {type(unreached[0]).__name__}, because an estimator around it does not pass them on. "
            "The folds still keep each group whole, so the evaluation is fair, but that part may tune itself badly. "
            "Make it a step of a Pipeline instead."
        )


def _set_up_routing(estimator: Any) -> set[str] | None:
    """The keywords under which `fit` takes groups with routing on. None if routing should stay off."""
    if not (get_config()["enable_metadata_routing"] or _needs_routing(estimator)):
        return None
    with config_context(enable_metadata_routing=True):
        return _routed_keywords(estimator)


def _is_reached_by_routing(estimator: Any, part: Any) -> bool:
    """Makes the part ask for groups under a name of its own, and sees whether the whole estimator then takes it."""
    with config_context(enable_metadata_routing=True):
        request, alias = get_routing_for_object(part), f"groups_{id(part)}"
        if not isinstance(request, MetadataRequest) or not request.fit.requests.get("groups"):
            return True  # it routes groups itself, or the caller has turned them off
        part.set_fit_request(groups=alias)
        return bool(get_routing_for_object(estimator).consumes("fit", [alias]))


def _parts_without_routing(estimator: Any) -> list[Any]:
    """The parts that keywords such as ``step__groups`` can reach."""
    if isinstance(estimator, Pipeline):
        return [part for _, step in estimator.steps for part in _parts_without_routing(step)]
    return _parts_without_routing(estimator.estimator) if _is_search(estimator) else [estimator]


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def _needs_routing(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return any(_needs_routing(step) for _, step in estimator.steps)
    takes_them_itself = has_fit_parameter(estimator, "groups") and type(estimator) not in MENDED
    if takes_them_itself or not hasattr(estimator, "get_params"):
        return False
    return any(has_fit_parameter(part, "groups") or splits_by_group(part) for part in parts_of(estimator))


def _routed_keywords(estimator: Any) -> set[str] | None:
    """None where routing cannot serve, as for AdaBoost or a pipeline that holds it."""
    try:
        for part in parts_of(estimator):
            if type(part) in MENDED:
                part.__class__ = MENDED[type(part)]  # unlike a wrapper, this keeps the names of its arguments
            if has_fit_parameter(part, "groups") and _is_undecided(part):
                part.set_fit_request(groups=True)
        return get_routing_for_object(estimator).consumes("fit", ["groups"])
    except NotImplementedError:
        return None


def _is_undecided(part: Any) -> bool:
    """Whether the part has said neither yes nor no to groups. A caller's request of False is respected."""
    request = get_routing_for_object(part)
    return isinstance(request, MetadataRequest) and request.fit.requests.get("groups", False) is None


def _unrouted_keywords(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        return [f"{name}__{keyword}" for name, step in estimator.steps for keyword in _unrouted_keywords(step)]
    if _is_search(estimator):
        for_splitter = ["groups"] if hasattr(getattr(estimator, "cv", None), "split") else []
        return for_splitter + _unrouted_keywords(estimator.estimator)
    return ["groups"] if has_fit_parameter(estimator, "groups") else []
