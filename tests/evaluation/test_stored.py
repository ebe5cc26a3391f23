"""Pickled results open whole, whichever release wrote them."""

import pickle
import pickletools
import runpy
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import rpe
from reference.states import python

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def fresh():
    return runpy.run_path(HERE / "write_stored.py")["results"]()


@pytest.fixture(params=["0.2.0", "0.3.0", "today"])
def stored(request, fresh):
    if request.param == "today":
        return pickle.loads(pickle.dumps({name: (each, str(each)) for name, each in fresh.items()}))
    return pickle.loads((HERE / "stored" / f"{request.param}.pickle").read_bytes())


def evaluations(stored):
    return {name: each for name, (each, _) in stored.items() if isinstance(each, rpe.Evaluation)}


def test_every_figure_prints_as_it_did(stored):
    for result, printed in stored.values():
        before, now = ({tuple(line.split()) for line in text.splitlines()} for text in (printed, str(result)))
        assert before <= now


def test_it_has_all_that_a_new_one_has(stored, fresh):
    for name, result in evaluations(stored).items():
        assert vars(result).keys() == vars(fresh[name]).keys()
        np.testing.assert_allclose(result.features["importance"], fresh[name].features["importance"], atol=1e-3)
        for label, estimate in fresh[name].average_precision.items():
            assert astuple(result.average_precision[label]) == pytest.approx(astuple(estimate))


def test_it_gains_the_later_measures_where_it_holds_what_they_need(stored, fresh):
    old, new, halves = stored["probabilities"][0], fresh["probabilities"], np.arange(36) // 18
    for measure in (
        lambda each: each.brier,
        lambda each: each.calibration_slope["a"],
        lambda each: each.observed_over_expected["b"],
        lambda each: each.at(0.3, label="c").ppv,
    ):
        assert astuple(measure(old)) == pytest.approx(astuple(measure(new)), abs=0.01)
    assert stored["scores"][0].brier is None
    assert stored["scores"][0].by(halves)["auc"] == pytest.approx(fresh["scores"].by(halves)["auc"])
    assert "comparison" not in stored or stored["comparison"][0].brier is None


def test_the_oldest_writes_a_report(tmp_path):
    result, _ = pickle.loads((HERE / "stored" / "0.2.0.pickle").read_bytes())["scores"]
    result.save_report(tmp_path / "report.html")
    assert "The model was fitted 3 times" in (tmp_path / "report.html").read_text("utf-8")


def test_every_plot_draws(stored, fresh):
    for name, result in evaluations(stored).items():
        plots = [rpe.plot.roc] + [rpe.plot.calibration] * (name != "scores") + [rpe.plot.by_batch] * (name == "batches")
        for plot in plots:
            old, new = (plot(each, ax=Figure().subplots()).lines[0].get_xydata() for each in (result, fresh[name]))
            np.testing.assert_allclose(old, new, atol=1e-3)
        assert len(rpe.plot.confusion(result, ax=Figure().subplots()).texts) == 9


def test_it_is_compared_with_old_and_new_results(stored, fresh):
    for rival in (stored["scores"][0], fresh["scores"]):
        assert rpe.compare(stored["probabilities"][0], rival).auc == fresh["comparison"].auc
    with pytest.raises(ValueError, match="not run on the same"):
        rpe.compare(stored["probabilities"][0], fresh["batches"])


def test_a_new_pickle_names_no_private_module(stored):
    words = [word for _, word, _ in pickletools.genops(pickle.dumps(stored)) if isinstance(word, str)]
    assert {word for word in words if word.startswith("rpe")} == {"rpe"}


def test_a_new_pickle_opens_without_the_reader_of_old_ones(fresh, tmp_path):
    (tmp_path / "results").write_bytes(pickle.dumps(fresh))
    code = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')); print('rpe._evaluation.old' in sys.modules)"
    assert python(code, tmp_path / "results").stdout == "False\n"


def test_a_stored_figure_is_not_computed_again(fresh):
    reported = replace(fresh["scores"], auc=replace(fresh["scores"].auc, low=0.0))
    assert pickle.loads(pickle.dumps(reported)).auc.low == 0


@pytest.mark.parametrize("name", ["scores", "estimate", "comparison"])
def test_a_later_format_is_refused(fresh, name):
    with pytest.raises(ValueError, match="format 5.*Upgrade rpe"):
        object.__new__(type(fresh[name])).__setstate__(fresh[name].__getstate__() | {"_format": 5})
