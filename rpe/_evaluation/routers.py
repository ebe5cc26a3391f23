"""Subclasses of the scikit-learn estimators whose metadata routing loses `groups`. Only fitted copies are given them.

A selector or a stack passes groups from `fit` to its inner estimators, but does not declare that `fit_transform` does
too. So a pipeline, which calls `fit_transform`, never sends them. A stack also passes groups to its final estimator
whether or not that takes them, and to its splitter only along with a base estimator that takes them.
"""

from typing import Any, ClassVar, Self

from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.metadata_routing import MethodMapping, get_routing_for_object
from sklearn.utils.validation import validate_data


class AcceptGroups(TransformerMixin, BaseEstimator):
    """A step that does nothing but accept `groups`, so that a pipeline which holds it accepts them too."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        validate_data(self, X, skip_check_array=True)
        return self

    def transform(self, X: Any) -> Any:
        return X


class _InFitTransform:
    def get_metadata_routing(self) -> Any:
        router = super().get_metadata_routing()  # type: ignore[misc]
        for name, route in list(router):
            mapping = MethodMapping()
            for caller, callee in route.mapping:
                if caller == "fit":
                    mapping.add(caller="fit_transform", callee=callee)
            router.add(method_mapping=mapping, **{f"{name}_in_fit_transform": route.router})
        return router


class _SelectFromModel(_InFitTransform, SelectFromModel):
    pass


class _RFE(_InFitTransform, RFE):
    pass


class _RFECV(_InFitTransform, RFECV):
    pass


class _SequentialFeatureSelector(_InFitTransform, SequentialFeatureSelector):
    pass


def splits_by_group(part: Any) -> bool:
    return hasattr(part, "get_n_splits") and bool(get_routing_for_object(part).consumes("split", ["groups"]))


class _Stack(ensemble.StackingClassifier):
    cv: Any
    final_estimator: Any

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        cv, final = self.cv, self.final_estimator
        if "groups" in params:
            self.final_estimator = make_pipeline(AcceptGroups(), LogisticRegression() if final is None else final)
            if splits_by_group(cv):
                self.cv = list(cv.split(X, y, params["groups"]))
        try:
            return super().fit(X, y, **params)
        finally:
            self.cv, self.final_estimator = cv, final

    def get_metadata_routing(self) -> Any:
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = super().get_metadata_routing().add(method_mapping=to_fit, accept_groups=AcceptGroups())
        return router.add(method_mapping=to_fit, final_in_fit=get_routing_for_object(self.final_estimator))


class StackingClassifier(_InFitTransform, _Stack):
    """It has scikit-learn's name, from which a stack names its output columns."""


#: For each class, the subclass that routes groups correctly.
MENDED: dict[type, type] = {
    SelectFromModel: _SelectFromModel,
    RFE: _RFE,
    RFECV: _RFECV,
    SequentialFeatureSelector: _SequentialFeatureSelector,
    ensemble.StackingClassifier: StackingClassifier,
}
