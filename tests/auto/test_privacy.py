"""A default model holds nothing that is one subject's own."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_validate

import rpe
from reference.samples import blobs
from reference.states import leaves
from rpe._auto.landmarks import choose_blends, draw_landmarks
from rpe._auto.views.clipped import fit_clipped
from rpe._preprocess.filling.fit import fit_imputer

pytestmark = [pytest.mark.usefixtures("small_mixture"), pytest.mark.filterwarnings("ignore:Class")]
WIDTH, Y = 400, np.arange(40) % 2


def auto(**settings):
    return rpe.AutoRPEnsembleClassifier(random_state=0, **settings)


def noise(n=40, seed=0):
    return np.random.default_rng(seed).normal(size=(n, WIDTH))


def likeness(state, rows):
    """The highest correlation of a stored vector with one of the rows. Either may be centred first."""
    highest = 0
    for _, array in leaves(state):
        if isinstance(array, np.ndarray) and array.dtype.kind in "fu" and WIDTH in array.shape:
            vectors = np.nan_to_num(np.moveaxis(array, array.shape.index(WIDTH), -1).reshape(-1, WIDTH).astype(float))
            vectors = np.vstack([vectors, vectors - vectors.mean(axis=0)])
            for each in (rows, rows - rows.mean(axis=0)):
                highest = np.nanmax(np.abs(1 - cdist(vectors, each, "correlation")), initial=highest)
    return highest


@pytest.fixture
def every_member(monkeypatch):
    monkeypatch.setattr("rpe._auto.stacking.LUCK", 1e9)  # no member beats luck, so none is dropped


@pytest.mark.usefixtures("every_member")
@pytest.mark.parametrize("case", ["table", "kept", "sparse", "counts", "windows", "one long row", "adapted", "large"])
def test_no_stored_vector_is_like_a_row(case, request):
    n = 120 if case == "large" else 40
    X, y = noise(n), np.arange(n) % 2
    if case == "large":
        request.getfixturevalue("low_row_limits")
    if case in ("sparse", "counts"):
        X = np.random.default_rng(0).poisson(0.5 if case == "sparse" else 20, X.shape) * 1.0
    X[7] *= 2 if case == "one long row" else 1
    given = sparse.csr_array(X) if case == "sparse" else X.reshape(n, 2, -1) if case == "windows" else X
    fitted = auto(counts=case == "counts", **{"keep_rows": True} if case == "kept" else {}).fit(given, y)
    model = fitted.model_
    if case == "adapted":
        model, X = model.adapt(noise(10, 1), Y[:10]), np.vstack([X, noise(10, 1)])
    state = [model.__getstate__(), {**fitted.__getstate__(), "model_": None}]
    assert likeness(state, X) > 0.99 if case == "kept" else likeness(state, X) < 0.75


@pytest.mark.usefixtures("every_member")
def test_nor_like_a_subject_with_replicates():
    subjects = noise(20)
    subjects[3] *= 1.5
    groups = np.repeat(np.arange(20), 5)
    fitted = auto().fit(subjects[groups] + 0.1 * noise(100, 1), groups % 2, groups=groups)
    assert likeness(fitted.model_.__getstate__(), subjects) < 0.75


def test_blends_share_no_row_and_have_the_same_subjects_or_none_in_common():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(37), rng.integers(2, 5, 37)))
    labels, rows = np.minimum(groups // 17, 2), rng.normal(size=(len(groups), 3))
    blends = choose_blends(cdist(rows, rows), labels, groups)
    teams = {frozenset(groups[blend]) for blend in blends}
    assert np.bincount(np.concatenate(blends)).max() == 1 and len(blends) >= 2 * len(teams)
    assert all(len(set(groups[blend])) == len(blend) and np.ptp(labels[blend]) == 0 for blend in blends)
    assert sorted(map(len, teams)) == [3, 5, 5, 5, 5, 7, 7] and len(frozenset.union(*teams)) == 37


def test_blends_are_of_neighbours():
    rows = np.random.default_rng(0).permutation(20)[:, None] * 1.0
    blends = choose_blends(cdist(rows, rows), np.zeros(20, int), np.arange(20))
    assert [np.ptp(rows[blend]) for blend in blends] == [4] * 4


def test_a_wild_row_does_not_become_its_landmark_and_noise_does_not_span_the_rows():
    rows = noise()
    rows[0] *= 1000
    landmarks = draw_landmarks(rows, list(np.arange(40).reshape(8, 5)), np.arange(40), seed=0)
    assert len(landmarks) == 2**15 // WIDTH and np.linalg.matrix_rank(landmarks, 1e-6) <= 8 + 10
    assert abs(np.corrcoef(landmarks[0], rows[0])[0, 1]) < 0.6


def test_the_bounds_of_stacked_spectra_are_not_two_of_them():
    own = 0.01 * noise()
    view = fit_clipped(own + np.linspace(-0.9, 0.9, 40)[:, None] / 2, 0)
    assert likeness([view.lower, view.upper], own) < 0.5


def test_the_filler_keeps_an_axis_that_one_row_dominates_and_the_others_share():
    rng, axis = np.random.default_rng(0), noise(1, 1)[0]
    X = np.outer(np.append(12, rng.normal(size=39)), axis) + 0.1 * noise()
    assert abs(np.corrcoef(fit_imputer(X, 1).loadings[:, 0], axis / X.std(axis=0))[0, 1]) > 0.99


@pytest.mark.parametrize(("n_subjects", "replicates"), [(1, 1), (2, 1), (2, 4), (3, 1)])
def test_a_class_of_under_three_subjects_scores_and_pickles_but_is_not_saved(n_subjects, replicates, tmp_path):
    X, y = blobs(30, 5, gap=3)
    y, groups, rare = np.array(["a", "b", "rare"])[y], np.arange(30), slice(n_subjects * replicates)
    X[rare] += 20
    y[rare], groups[rare] = "rare", groups[rare] // replicates
    fitted, path = auto().fit(X, y, groups=groups), tmp_path / "model"
    again = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(again.predict_proba(X), fitted.predict_proba(X))
    if n_subjects == 3:
        fitted.save(path)
        assert rpe.load(path).predict(X[:1]) == "rare"
        return
    for each in (fitted, again, again.model_.adapt(class_shares=[0.4, 0.4, 0.2])):
        with pytest.raises(ValueError, match=r"Class 'rare' .*keep_rows=True"):
            each.save(path)
    with pytest.raises(ValueError, match="keep_rows"):
        fitted.model_.to_onnx()
    assert not list(tmp_path.iterdir())
    auto(keep_rows=True).fit(X, y, groups=groups).save(path)


def test_cross_validation_returns_fits_with_a_class_that_cannot_be_hidden():
    X, y = blobs(30, 5, gap=3)
    y[:3] = 2
    fits = cross_validate(auto(), X, y, cv=3, return_estimator=True)["estimator"]
    assert all(pickle.loads(pickle.dumps(each)).score(X, y) > 0.7 for each in fits)


def stored_means(model, X):
    """The vectors that are close to the mean of the rows, once they are in its units."""
    state, p = dict(leaves(model.__getstate__())), X.shape[1]
    vectors = [each for each in state.values() if isinstance(each, np.ndarray) and each.shape == (p,)]
    vectors += [each / 2.0 ** np.round(np.log2(each.mean() / X.mean())) for each in vectors if each.mean() > 1e-9]
    if ("drift", "means") in state:
        profile = model._contents.typicality.profile
        vectors.append(profile.centre + model._contents.baseline.training.means[0] / profile.scale)
    return np.array([each for each in vectors if np.abs(each - X.mean(axis=0)).mean() < 0.3])


REPLICATES = {
    "one extra": [2, *[1] * 59],
    "one lost": [2, *[3] * 59],
    "one with most": [3, *[2] * 9, *[1] * 50],
    "a small study": [2, *[3] * 15],
    "one row past a sample": [1] * 101,
    "one row past a larger sample": [1] * 301,
}


@pytest.mark.parametrize("make", [auto, lambda: rpe.RPEnsembleClassifier(n_estimators=16, random_state=0)])
@pytest.mark.parametrize("design", REPLICATES)
def test_no_difference_of_stored_means_is_a_subject(design, make):
    groups, rng = np.repeat(np.arange(len(REPLICATES[design])), REPLICATES[design]), np.random.default_rng(0)
    subjects = rng.normal(size=(groups.max() + 1, WIDTH))
    X = 1000 + subjects[groups] + 0.1 * rng.normal(size=(len(groups), WIDTH))
    means = stored_means(make().fit(X, groups % 2, groups=groups).model_, X)
    assert len(means) >= 2
    _, sizes, axes = np.linalg.svd(means - means[0], full_matrices=False)
    centred = subjects - subjects.mean(axis=0)
    spanned = np.square(centred @ axes[sizes > 1e-5].T).sum(axis=1) / np.square(centred).sum(axis=1)
    assert spanned.max() < 0.75**2


@pytest.mark.parametrize("design", list(REPLICATES)[:4])
def test_nor_is_a_class_mean_less_its_landmarks(design):
    groups = np.repeat(np.arange(len(REPLICATES[design])), REPLICATES[design])
    X = noise(groups.max() + 1)[groups]
    blends = choose_blends(cdist(X, X, "sqeuclidean"), groups % 2, groups)
    means = [X[groups % 2 == 0].mean(axis=0), *(X[blend].mean(axis=0) for blend in blends)]
    closest = np.linalg.lstsq(np.transpose(means), X[0], rcond=1e-9)[0] @ means
    assert np.corrcoef(closest, X[0])[0, 1] < 0.75
