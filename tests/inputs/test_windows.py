"""The forms that windows come in, and the errors for those that are wrong."""

import warnings

import numpy as np
import pandas as pd
import pytest

import rpe
from reference.windows import gestures, padded
from rpe._inputs.warning import DataWarning
from rpe._inputs.windows import read_training_windows

WINDOWS, Y = gestures(16, 0, lengths=(20, 30))
X, NAMES = padded(WINDOWS), ["x", "y", "z"]


def auto(**options):
    return rpe.AutoRPEnsembleClassifier(random_state=0, n_jobs=1, **options)


def heard(X, y=Y, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        auto(ordered=False).fit(X, y, **keywords)
    assert all(each.category is DataWarning for each in caught)
    return [str(each.message) for each in caught]


@pytest.fixture(scope="module")
def refusing():
    return auto(ordered=False, missing="refuse").fit(X, Y)


@pytest.fixture(scope="module")
def fitted():
    return auto().fit(WINDOWS, Y)


def test_every_form_gives_the_same_scores(fitted):
    objects, expected = np.fromiter(WINDOWS, object), fitted.predict_proba(WINDOWS)
    wider = np.pad(X, ((0, 0), (0, 0), (0, 9)), constant_values=np.nan)
    masked = np.ma.masked_array(np.nan_to_num(X), np.isnan(X))
    for form in (X, wider, np.asfortranarray(X), masked, objects, tuple(WINDOWS), [each.tolist() for each in WINDOWS]):
        np.testing.assert_array_equal(fitted.predict_proba(form), expected)
    np.testing.assert_array_equal(auto().fit(wider, Y).predict_proba(X), expected)
    assert fitted.n_features_in_ == 3 and fitted.predict([]).shape == (0,)


def test_channel_names_are_checked_as_column_names_are():
    frames = [pd.DataFrame(window, NAMES) for window in WINDOWS]
    named = auto(ordered=False).fit(frames, Y)
    assert named.feature_names_in_.tolist() == named.explain(frames[:1]).feature_names == NAMES
    with pytest.raises(ValueError, match="Out of order: 'z', 'x'"):
        named.predict([frames[0][::-1]])
    with pytest.raises(ValueError, match="Window 1 has other channels"):
        named.predict([frames[0], frames[1][::-1]])


def test_an_xarray_gives_its_channel_names_and_its_dimensions():
    array = pytest.importorskip("xarray").DataArray(X, {"channel": NAMES}, ("row", "channel", "time"))
    model = auto(ordered=False).fit(array, Y).model_
    np.testing.assert_array_equal(model.predict_proba(array), model.predict_proba(X))
    with pytest.raises(ValueError, match="Missing: 'z'"):
        model.predict(array[:, :2])
    with pytest.raises(ValueError, match="Time and channels are swapped"):
        auto().fit(array.transpose("row", "time", "channel"), Y)


def spoiled(value):
    changed = X.copy()
    changed[2, 1, 5] = value
    return changed


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (X[:, :2], "X has 2 channels, but this model takes 3.$"),
        (X.transpose(0, 2, 1), "swapped"),
        ([window.T for window in WINDOWS], "swapped"),
        ([WINDOWS[0], WINDOWS[1][:2]], "Window 1 has 2 channels"),
        (WINDOWS[0], r"Pass one window as \[window\]"),
        ([WINDOWS[0], WINDOWS[1][0]], "window 1 has the shape"),
        ([[[1, 2], [1, 2], [1]]], "channels of window 0 differ in length"),
        (spoiled(np.nan), "NaN at window 2, channel 1, step 5.*missing='auto'"),
        (spoiled(np.inf), "infinity at window 2, channel 1, step 5"),
        ([WINDOWS[0], np.empty((3, 0))], "Window 1 of X is empty.*missing='auto'"),
    ],
)
def test_bad_windows_are_named(refusing, bad, message):
    with pytest.raises(ValueError, match=message):
        refusing.predict(bad)


@pytest.mark.parametrize(
    ("estimator", "bad", "keywords", "message"),
    [
        (auto(), X.transpose(0, 2, 1), {}, "swapped"),
        (auto(), X * np.nan, {}, "Every window of X is empty"),
        (auto(missing="refuse"), spoiled(np.nan), {}, "NaN at window 2"),
        (auto(counts=True), X, {}, "counts works on the columns of a table"),
        (auto(), X, {"batches": np.arange(16) // 8}, "batches works on the columns of a table"),
        (rpe.RPEnsembleClassifier(), X, {}, "RPEnsembleClassifier takes a table.*only AutoRPEnsembleClassifier"),
        (rpe.BaggedNeighborClassifier(), WINDOWS, {}, "BaggedNeighborClassifier takes a table"),
    ],
)
def test_what_cannot_be_fitted(estimator, bad, keywords, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(bad, Y, **keywords)


def test_a_model_of_tables_refuses_windows():
    with pytest.raises(ValueError, match="fitted on a table. X is a list of ndarray, and so holds windows"):
        rpe.BaggedNeighborClassifier().fit(X[:, 0, :3], Y).predict(WINDOWS)


def test_windows_of_another_length_are_refused(fitted, tmp_path):
    model = auto(ordered=False).fit(X[:, :, :20], Y).model_
    for length in (15, 26):
        with pytest.raises(ValueError, match=f"Window 1 of X has {length} steps.* had 20. This model takes 16 to 25"):
            model.predict([np.ones((3, 20)), np.ones((3, length))])
    assert len(model.predict([np.ones((3, 16)), np.ones((3, 25))])) == 2
    fitted.save(tmp_path / "model")
    for length in (8, 60):
        with pytest.raises(ValueError, match=f"has {length} steps.* had 2. to (29|30)"):
            rpe.load(tmp_path / "model").predict([np.ones((3, length))])
    assert len(fitted.predict([np.ones((3, 15)), np.ones((3, 40))])) == 2


def test_evaluate_scores_a_window_whose_length_is_the_only_one():
    windows = [np.tile(WINDOWS[0], 5), *WINDOWS[1:]]
    result = rpe.evaluate(auto(ordered=False), windows, Y, cv=2, n_repeats=1, random_state=0)
    assert np.isfinite(result.probabilities).all()
    with pytest.raises(ValueError, match="steps"):
        auto(ordered=False).fit(windows[1:], Y[1:]).predict(windows)


def test_too_many_windows_are_refused_before_any_is_converted(monkeypatch):
    class OnDisk:
        shape = (2000, 3, 4000)

        def __getitem__(self, row):
            return np.ones(self.shape[1:], np.float32)

        def __array__(self, *_, **__):
            pytest.fail("All the windows were loaded.")

    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 1e8)
    for many in (OnDisk(), [np.full((3, 4000), np.inf, np.float32)] * 2000):
        with pytest.raises(MemoryError, match="fewer or shorter windows"):
            auto().fit(many, np.arange(2000) % 2)
    mostly_padding = np.broadcast_to(np.where(np.arange(4000) < 9, 1, np.nan), (1000, 3, 4000))
    assert read_training_windows(mostly_padding, allow_nan=False).longest == 9


def test_a_table_of_padded_rows_is_shown_the_form_of_windows():
    (message,) = heard(X[:, 0])
    assert "differ in length" in message and "[:, None]" in message
    assert not heard(X[:, :1])


def test_long_smooth_padded_rows_are_refused_unless_their_gaps_are_to_be_filled():
    noise = np.random.default_rng(0).standard_normal((16, 80))
    noise[np.arange(80) >= 50 + 2 * np.arange(16)[:, None]] = np.nan
    with pytest.raises(ValueError, match="as padded recordings do"):
        auto().fit(noise.cumsum(axis=1), Y)
    with pytest.warns(DataWarning, match="differ in length"):
        auto(ordered=False, missing="fill").fit(noise.cumsum(axis=1), Y)
    assert "differ in length" in heard(noise)[0] and "differ in length" in heard(noise.cumsum(axis=1)[:, 20:])[0]


def test_other_gaps_in_a_table_are_not_taken_for_padding():
    table = X[:, 0, :20].copy()
    table[:8, -4:] = np.nan  # an assay that some samples skipped
    assert not heard(table)
    assert not heard(np.where(np.random.default_rng(0).random(table.shape) < 0.4, np.nan, table))


def test_swapped_windows_of_one_length_are_refused_or_if_unclear_get_a_warning():
    walks = np.random.default_rng(0).standard_normal((16, 12, 40)).cumsum(axis=2).transpose(0, 2, 1)
    with pytest.raises(ValueError, match="40 channels and only 3 steps"):
        auto().fit(walks[:, :, :3], Y)
    assert not heard([pd.DataFrame(each[:, :3], [f"ch{j}" for j in range(40)]) for each in walks])
    assert "swapped" in heard(walks)[0]
    assert not heard(np.random.default_rng(0).standard_normal((16, 40, 8)).cumsum(axis=2))


def test_overlapping_windows_are_noticed_behind_a_dead_channel():
    recording = np.random.default_rng(0).standard_normal((2, 400)) * [[0], [1]]
    overlapping = [recording[:, 10 * i : 10 * i + 60 + i % 3] for i in range(16)]
    assert "groups=recording" in heard(overlapping)[0]
    assert not heard(overlapping, groups=np.arange(16) // 2)


def test_gaps_that_differ_by_class_are_noticed_though_they_are_bridged_and_lengths_are_not():
    windows, y = gestures(40, 0)
    assert not heard([window[:, : 20 + 20 * label] for window, label in zip(windows, y)], y)
    for window in windows[::2]:
        window[0, 5::7] = np.nan
    assert "commoner in class 0" in heard(windows, y)[0]
