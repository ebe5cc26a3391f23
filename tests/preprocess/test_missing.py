"""Gaps in the data."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import rpe
from reference.estimators import each
from reference.samples import blobs, planted
from rpe._preprocess.filling.fit import fit_imputer

FILLING = each(["lda", "axis-knn", "auto"])


def correlated(n, seed, p=30, share=0.15):
    """Rows of rank three plus a little noise, with and without gaps."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    factors = rng.standard_normal((n, 3)) + np.outer(y, [3, 0, 0])
    X = factors @ np.random.default_rng(p).standard_normal((3, p)) + 0.1 * rng.standard_normal((n, p))
    return X, np.where(rng.random(X.shape) < share, np.nan, X), y


(X, HOLES, Y), (X_NEW, HOLES_NEW, Y_NEW) = correlated(80, 0), correlated(300, 1)


@pytest.mark.parametrize(
    ("factor", "shift"), [(1, 0), (1e200, 0), (1e-200, 0), (1, 1e9), (10.0 ** np.arange(-15, 15), 0)]
)
def test_gaps_are_filled_from_the_other_columns_in_any_units(factor, shift):
    filled = fit_imputer(HOLES * factor + shift, 1).fill(HOLES_NEW * factor + shift, 1).rows
    assert np.sqrt(np.mean(((filled - shift) / factor - X_NEW)[np.isnan(HOLES_NEW)] ** 2)) < 0.15 < X.std() / 10


def test_independent_columns_are_filled_near_their_means():
    rng = np.random.default_rng(0)
    holes = np.where(rng.random((60, 400)) < 0.1, np.nan, rng.standard_normal((60, 400)))
    assert fit_imputer(holes, 1).fill(holes, 1).rows[np.isnan(holes)].std() < 0.45


@FILLING
def test_the_filling_travels_in_the_file(estimator, tmp_path):
    given = HOLES.copy()
    estimator.fit(given, Y).save(tmp_path / "model")
    model, expected = rpe.load(tmp_path / "model"), estimator.predict_proba(HOLES_NEW)
    np.testing.assert_array_equal(given, HOLES)
    assert estimator.score(HOLES_NEW, Y_NEW) > clone(estimator).fit(X, Y).score(X_NEW, Y_NEW) - 0.03
    np.testing.assert_array_equal([model.predict_proba([row])[0] for row in HOLES_NEW[:20]], expected[:20])
    for rows in (
        pd.DataFrame(HOLES_NEW).convert_dtypes(),
        sparse.csr_array(HOLES_NEW),
        np.ma.masked_invalid(HOLES_NEW),
    ):
        np.testing.assert_array_equal(model.predict_proba(rows), expected)


@FILLING
def test_a_training_row_is_filled_as_a_new_row_is(estimator):
    filled = estimator.fit(HOLES, Y).model_._contents.stage.steps[0].imputer.fill(HOLES, 1).rows
    np.testing.assert_array_equal(clone(estimator).fit(filled, Y).predict_proba(X_NEW), estimator.predict_proba(X_NEW))
    np.testing.assert_array_equal(
        clone(estimator).fit(sparse.csr_array(HOLES), Y).predict_proba(X_NEW), estimator.predict_proba(X_NEW)
    )


@FILLING
def test_an_empty_column_or_row(estimator):
    holes = HOLES.copy()
    holes[:, 4] = holes[7] = holes[8] = np.nan
    assert estimator.fit(holes, Y).score(HOLES_NEW, Y_NEW) > 0.85
    assert estimator.predict_proba(holes[7:8]).max() < 0.9
    assert (estimator.fit(holes * np.nan, Y | (np.arange(80) < 40)).predict(X_NEW) == 1).all()


@FILLING
def test_when_gaps_are_refused(estimator):
    assert estimator.fit(X, Y).score(HOLES_NEW, Y_NEW) > 0.85
    with pytest.raises(ValueError, match="NaN at row 0.*missing="):
        estimator.set_params(missing="refuse").fit(X, Y).predict(HOLES_NEW)
    with pytest.raises(ValueError, match="NaN at row 0"):
        estimator.set_params(missing="refuse").fit(HOLES, Y)
    assert estimator.set_params(missing="fill").fit(X, Y).score(HOLES_NEW, Y_NEW) > 0.85
    for call in (estimator.predict, lambda rows: estimator.fit(rows, Y)):
        with pytest.raises(ValueError, match="infinity at row 0, column 29"):
            call(np.where(np.arange(30) == 29, np.inf, HOLES))
    with pytest.raises(ValueError, match="missing must be one of"):
        estimator.set_params(missing="drop").fit(X, Y)


@FILLING
def test_gaps_in_what_the_model_relies_on_make_it_unsure(estimator):
    (rows, y), (new, _) = planted(150, 30, gap=2), planted(200, 30, seed=1, gap=2)
    rows[y == 1, :3] *= 2
    estimator.set_params(missing="fill").fit(rows, y)
    useful, useless = (np.where(np.arange(30) // 3 == part, np.nan, new) for part in (0, 9))
    sureness = [estimator.predict_proba(each).max(axis=1).mean() for each in (new, useless, useful)]
    assert sureness[1] > sureness[0] - 0.03 and sureness[2] < sureness[0] - 0.2


@FILLING
def test_a_column_that_was_empty_is_ignored_once_it_is_measured(estimator):
    without = np.arange(30) == 9
    estimator.fit(np.where(without, np.nan, X + 100), Y)
    expected = estimator.predict_proba(np.where(without, np.nan, X_NEW + 100))
    for rows in (X_NEW + 100, sparse.csr_array(X_NEW + 100)):
        np.testing.assert_array_equal(estimator.predict_proba(rows), expected)


@each(["auto", "auto-rows"])
def test_typicality_keeps_its_level_with_more_gaps_or_fewer(estimator):
    rng, new, refused = np.random.default_rng(0), blobs(200, 200, seed=99)[0], []
    for seed in range(4):
        rows, y = blobs(80, 200, seed=seed)
        estimator.fit(np.where(rng.random(rows.shape) < 0.2, np.nan, rows), y)
        holes = (np.where(rng.random(new.shape) < share, np.nan, new) for share in (0, 0.2, 0.4))
        refused.append([np.mean(estimator.typicality(each) <= 0.05) for each in holes])
    assert np.mean(refused, axis=0).max() < 0.12, np.mean(refused, axis=0)


def test_a_gap_in_a_smooth_row_is_filled_smoothly():
    walks = np.random.default_rng(0).normal(size=(130, 400)).cumsum(axis=1).cumsum(axis=1)
    walks = np.sin(walks / 100)  # far more shapes than a few components can hold
    holes = np.where(np.arange(400) % 7 == 3, np.nan, walks[30:])
    filled = fit_imputer(walks[:30], 1, small=True).fill(holes, 1).rows
    assert np.abs(filled - walks[30:]).mean() < 0.02
    assert fit_imputer(np.random.default_rng(0).permuted(walks, axis=1), 1).smoothness == 0


def test_the_filler_that_was_not_asked_for_is_small_and_changes_no_complete_row():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    rows = rng.normal(size=(60, 15)) @ rng.normal(size=(15, 8000)) + y[:, None]
    rows[:, 5] = 0
    default, asked, refusing = (
        rpe.AutoRPEnsembleClassifier(missing=each, random_state=0).fit(rows, y) for each in ("auto", "fill", "refuse")
    )
    small, full = (each.model_._contents.stage.imputer.loadings.shape[1] for each in (default, asked))
    assert small == 4 and full >= 15
    np.testing.assert_array_equal(default.predict_proba(rows + 1), refusing.predict_proba(rows + 1))
