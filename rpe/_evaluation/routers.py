"""Subclasses of the scikit-learn estimators whose metadata routing loses `groups`. Only fitted copies are given them.

A selector passes groups from `fit` to its inner estimator, but does not declare that `fit_transform` does too. So a
pipeline, which calls `fit_transform`, never sends them. A stack passes groups to its final estimator whether or not
that takes them, and to its splitter only along with a base estimator that takes them.
"""

from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.metadata_routing import MethodMapping, get_routing_for_object


class AcceptGroups(TransformerMixin, BaseEstimator):
    """A step that does nothing but accept `groups`, so that a pipeline which holds it accepts them too."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X


class _Selector:
    def get_metadata_routing(self) -> Any:
        router = super().get_metadata_routing()  # type: ignore[misc]
        for name, route in list(router):
            mapping = MethodMapping()
            for caller, callee in route.mapping:
                if caller == "fit":
                    mapping.add(caller="fit_transform", callee=callee)
            router.add(method_mapping=mapping, **{f"{name}_in_fit_transform": route.router})
        return router


class _SelectFromModel(_Selector, SelectFromModel):
    pass


class _RFE(_Selector, RFE):
    pass


class _RFECV(_Selector, RFECV):
    pass


class _SequentialFeatureSelector(_Selector, SequentialFeatureSelector):
    pass


def _accepting_groups(estimator: Any) -> Pipeline:
    return make_pipeline(AcceptGroups(), estimator)


class _StackingClassifier(StackingClassifier):
    estimators: list[tuple[str, Any]]
    final_estimator: Any

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        if "groups" in params:
            final = LogisticRegression() if self.final_estimator is None else self.final_estimator
            self.final_estimator = _accepting_groups(final)
            if hasattr(self.cv, "split"):
                self.estimators = [
                    (name, each if each == "drop" else _accepting_groups(each)) for name, each in self.estimators
                ]
        return super().fit(X, y, **params)

    def get_metadata_routing(self) -> Any:
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = super().get_metadata_routing().add(method_mapping=to_fit, accept_groups=AcceptGroups())
        return router.add(method_mapping=to_fit, final_in_fit=get_routing_for_object(self.final_estimator))


#: For each class, the subclass that routes groups correctly.
MENDED: dict[type, type] = {
    SelectFromModel: _SelectFromModel,
    RFE: _RFE,
    RFECV: _RFECV,
    SequentialFeatureSelector: _SequentialFeatureSelector,
    StackingClassifier: _StackingClassifier,
}
