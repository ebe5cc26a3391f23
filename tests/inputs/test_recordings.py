"""Windows that come as data frames, with time either way, or as one long frame."""

import numpy as np
import pandas as pd
import pytest

import rpe
from reference.windows import gestures
from rpe._inputs.recordings import by_case
from rpe._inputs.warning import DataWarning
from rpe._inputs.windows import open_windows, read_training_windows

(WINDOWS, Y), NAMES = gestures(12, 0, (20, 20)), ["x", "y", "z"]
STAMPS, STEPS = pd.date_range("2020", periods=20, freq="20ms", tz="UTC"), range(20)
FRAMES = [pd.DataFrame(window.T, columns=NAMES) for window in WINDOWS]
LONG = pd.concat(FRAMES, keys=[f"case{12 - i}" for i in range(12)])

pytestmark = pytest.mark.filterwarnings("error")


def auto():
    return rpe.AutoRPEnsembleClassifier(ordered=False, random_state=0, n_jobs=1)


def assert_read(X, names=NAMES, expected=WINDOWS):
    for read in (read_training_windows(by_case(X, Y), allow_nan=False), open_windows(X, len(expected[0]), None)):
        assert read.names == names
        for window, right in zip(read.rows, expected, strict=True):
            np.testing.assert_array_equal(np.asarray(window, float), right)


@pytest.mark.parametrize(
    "steps",
    [
        STEPS,
        STAMPS,
        STAMPS - STAMPS[0],
        STAMPS.astype(str),
        np.arange(20) / 50,
        *([f"{s}{i}" for i in STEPS] for s in ("t", "V", "")),
    ],
)
@pytest.mark.parametrize("names", [NAMES, ["t1", "t2", "t3"], ["dim_0", "dim_1", "dim_2"]])
def test_labels_tell_which_way_time_runs(steps, names):
    assert_read([pd.DataFrame(window.T, steps, names) for window in WINDOWS], names)
    assert_read([pd.DataFrame(window, names, steps) for window in WINDOWS], names)


def test_labels_count_for_more_than_the_shape():
    many, names = [window.T for window in WINDOWS], [f"ch{j}" for j in range(20)]
    assert_read([pd.DataFrame(window, names) for window in many], names, many)
    assert_read([pd.DataFrame(window.T, None, names) for window in many], names, many)
    assert_read([pd.DataFrame(window, None, ["step0", "step1", "step2"]) for window in many], None, many)
    genes = [f"gene{j}" for j in range(20)]
    assert_read([pd.DataFrame(window, genes) for window in many], genes, many)
    assert_read([pd.DataFrame(window.T, STAMPS[:3]) for window in many], None, many)


def test_frames_without_names():
    assert_read([pd.DataFrame(window) for window in WINDOWS], None)
    assert_read([pd.DataFrame(window, None, [f"V{i}" for i in STEPS]) for window in WINDOWS], None)
    with pytest.warns(DataWarning, match="20 rows are taken as steps"):
        assert_read([pd.DataFrame(window.T) for window in WINDOWS], None)
    unequal = [window[:, : 2 + i] for i, window in enumerate(WINDOWS)]
    assert_read([pd.DataFrame(window.T) for window in unequal], None, unequal)
    np.testing.assert_array_equal(open_windows([pd.DataFrame(unequal[3].T)], 3, None).rows[0], unequal[3])


@pytest.mark.parametrize("clock", [{"when": STAMPS}, {"Time (s)": np.arange(20) / 50}])
def test_a_column_of_times_is_no_channel(clock):
    with pytest.warns(DataWarning, match="holds the time of each step"):
        assert_read([frame.assign(**clock) for frame in FRAMES])


def test_other_containers():
    assert_read(pd.Series(WINDOWS, range(12, 0, -1)), None)
    assert_read([frame.set_axis(STAMPS)[::-1] for frame in FRAMES])
    assert_read([frame.astype("Float64") for frame in FRAMES])
    assert_read([pytest.importorskip("polars").DataFrame(frame.to_dict("list")) for frame in FRAMES])
    assert_read([pytest.importorskip("pyarrow").table(frame.to_dict("list")) for frame in FRAMES])


def test_long_frames():
    assert_read(LONG)
    assert_read(LONG["y"], ["y"], [window[1:2] for window in WINDOWS])
    assert_read(pd.concat([frame[::-1] for frame in FRAMES], keys=[(i // 3, i % 3) for i in range(12)]))
    assert_read(pd.concat(FRAMES, keys=range(12), names=["case", "time"]).swaplevel().sort_index())
    assert_read(pd.concat([frame.T for frame in FRAMES], keys=range(12)))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (LONG, Y[1:], "y has 11 labels, but X has 240 rows, which its index puts in 12 cases"),
        (LONG.sample(frac=1, random_state=0), Y, "no clear order"),
        (pd.concat(FRAMES, keys=np.arange(12) // 2), Y[:6], "several rows at"),
    ],
)
def test_an_unclear_long_frame_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        by_case(X, y)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_label_for_each_row_makes_it_a_table():
    model = auto().fit(LONG[:40], np.arange(40) % 2)
    assert model.feature_importances_.shape == (3,) and len(model.predict(LONG)) == 240


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("X", [FRAMES, LONG], ids=["list", "long"])
def test_fit_score_and_evaluate_give_the_results_of_the_array(X):
    model, expected = auto().fit(X, Y), auto().fit(np.array(WINDOWS), Y)
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(WINDOWS))
    assert model.feature_names_in_.tolist() == NAMES and model.score(X, Y) == expected.score(WINDOWS, Y)
    result, right = (rpe.evaluate(auto(), each, Y, cv=2, n_repeats=1, random_state=0) for each in (X, WINDOWS))
    np.testing.assert_array_equal(result.probabilities, right.probabilities)
    assert sorted(result.features["feature"]) == NAMES
