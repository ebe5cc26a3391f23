"""The classifiers that each field usually reaches for, tuned by cross-validation. aeon supplies the two Rockets."""

from functools import partial
from typing import Any

import numpy as np
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

#: None, standard normal variates, and smoothed first and second derivatives.
SPECTRAL_TREATMENTS = [
    "passthrough",
    FunctionTransformer(partial(zscore, axis=1)),
    *(FunctionTransformer(partial(savgol_filter, window_length=15, polyorder=2, deriv=order)) for order in (1, 2)),
]


class PlsScores(PLSRegression):
    """The scores of partial least squares on class indicators."""

    def fit_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.fit(X, y[:, None] == np.unique(y)).transform(X)


def min_max_kernel(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Tanimoto's similarity for counts: the sum of the smaller counts over that of the larger."""
    sums, differences = np.add.outer(one.sum(axis=1), other.sum(axis=1)), manhattan_distances(one, other)
    return (sums - differences) / (sums + differences)


def peers(field: str, p: int, n_folds: int, seed: int) -> dict[str, Any]:
    def search(middle: Any, last: Any, **grid: Any) -> GridSearchCV:
        first = {"first": SPECTRAL_TREATMENTS} if field == "spectra" else {}
        steps = Pipeline([("first", "passthrough"), ("middle", middle), ("last", last)])
        return GridSearchCV(steps, first | grid, cv=n_folds)

    def pls_da(scale: bool, counts: list[int]) -> GridSearchCV:
        return search(PlsScores(scale=scale), LinearDiscriminantAnalysis(), middle__n_components=counts)

    forest = RandomForestClassifier(500, random_state=seed)
    svm = search(StandardScaler(), SVC(), last__C=[1, 30, 1000], last__gamma=[0.03 / p, 1 / p])
    if field == "omics":
        lasso = OneVsRestClassifier(LogisticRegression(l1_ratio=1, solver="liblinear", random_state=seed))
        return {
            "lasso": search(StandardScaler(), lasso, last__estimator__C=[0.1, 0.3, 1, 30]),
            "PLS-DA": pls_da(True, [1, 2, 4, 7, 10]),
            "SVM": svm,
            "shrunken centroids": search(StandardScaler(), NearestCentroid(), last__shrink_threshold=[None, 0.5, 1, 2]),
            "forest": forest,
        }
    if field == "molecules":
        tanimoto = search("passthrough", SVC(kernel=min_max_kernel), last__C=[1, 3, 30])
        return {"extra trees": ExtraTreesClassifier(500, random_state=seed), "forest": forest, "Tanimoto SVM": tanimoto}
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketClassifier

    rocket = {"MiniRocket": MiniRocketClassifier(random_state=seed)}
    if field == "spectra":
        return {"PLS-DA": pls_da(False, [2, 4, 6, 9, 12, 16, 20]), "SVM": svm} | rocket
    return rocket | {"MultiRocket": MultiRocketClassifier(random_state=seed)}
