"""Importances are traced back to the caller's columns, or withheld."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from reference.studies import quick, shifted

X, CODES = shifted(80, distance=3, n_features=20)
X, y = np.roll(X, 7, axis=1), np.array(["ill", "well"])[CODES]  # column 7 is high in the ill, and 8 in the well
FRAME = pd.DataFrame(X, columns=[f"gene__{j}" for j in range(20)])


def features(model, X=X, y=y):
    return pd.DataFrame(quick(model, X, y).features).set_index("feature")


@pytest.mark.parametrize(
    "model",
    [
        RidgeClassifier(),
        make_pipeline(StandardScaler(), SelectKBest(k=9), "passthrough", SelectKBest(k=4), LogisticRegression()),
        make_pipeline(make_pipeline(StandardScaler(), SelectKBest(k=4)), RFE(RidgeClassifier(), step=2)),
        make_pipeline(make_column_transformer((StandardScaler(), [9, 8]), remainder="passthrough"), RidgeClassifier()),
        GridSearchCV(make_pipeline(SelectKBest(), RidgeClassifier()), {"selectkbest__k": [4]}, cv=2),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_planted_columns_lead_with_their_directions(model, named):
    table = features(model, FRAME if named else X)
    names = FRAME.columns if named else range(20)
    assert table.direction[:2].to_dict() == {names[7]: "ill", names[8]: "well"}
    assert table.top.tolist() == [1, 1] + [0] * 18
    assert table.importance.sum() == pytest.approx(1)


def test_units_do_not_change_a_coefficients_importance():
    model = RidgeClassifier(alpha=1e-9)
    pd.testing.assert_frame_equal(features(model, X * np.geomspace(0.01, 100, 20)), features(model))


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_gaps_and_an_empty_column_shift_nothing():
    gappy = X.copy()
    gappy[:, 0] = gappy[5, 7] = np.nan
    assert set(features(make_pipeline(SimpleImputer(), RidgeClassifier()), gappy).index[:2]) == {7, 8}
    assert features(DecisionTreeClassifier(), gappy).index[0] in {7, 8}


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), SVC(kernel="linear")], ids=str)
def test_with_more_classes_a_column_points_to_the_class_where_it_is_highest(model):
    rows, labels = shifted(90, 3, distance=5)
    table = features(model, sparse.csr_matrix(rows), labels)[:2]
    assert table.direction.tolist() == table.index.tolist()


@pytest.mark.parametrize("rest", [[GaussianNB()], [PCA(2), RidgeClassifier()]], ids=str)
def test_selection_alone_says_how_often_a_column_was_kept(rest):
    table = features(make_pipeline(SelectKBest(k=2), *rest))
    assert table.top[table.top > 0].to_dict() == {7: 1, 8: 1} and table.importance.isna().all()
    assert table.direction.dropna().to_dict() == {7: "ill", 8: "well"}


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        make_pipeline(StandardScaler(), GaussianNB()),
        make_pipeline(PCA(20), SelectKBest(k=2), RidgeClassifier()),
        make_pipeline(FunctionTransformer(np.fliplr), RidgeClassifier()),
    ],
)
def test_there_is_no_table_where_columns_cannot_be_traced(model):
    assert quick(model, X, y).features is None


def test_permutations_read_no_importances():
    reads = []

    class Counting(GaussianNB):
        @property
        def feature_importances_(self):
            reads.append(1)
            return np.arange(20)

    quick(Counting(), X, y, n_permutations=2)
    assert len(reads) == 2
