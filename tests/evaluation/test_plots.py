"""The pictures show the evaluation's numbers."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import trapezoid
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import rpe
from reference.studies import quick, shifted


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [SVC(), DecisionTreeClassifier()], ids=str)
def test_the_area_under_the_curves_is_the_auc(model, n_classes):
    result = quick(model, *shifted(47, n_classes), cv=3)
    areas = [trapezoid(line.get_ydata(), line.get_xdata()) for line in rpe.plot.roc(result).lines[:-1]]
    assert np.mean(areas) == pytest.approx(result.auc.value, abs=0.003)


def test_calibration_keeps_tied_probabilities_together():
    X, y = shifted(60)[0], np.arange(60) < 6
    constant = rpe.plot.calibration(quick(DummyClassifier(), X, y))
    np.testing.assert_allclose(constant.lines[0].get_xydata(), [[0.1, 0.1]])
    assert rpe.plot.calibration(quick(DecisionTreeClassifier(), X, y)).lines[0].get_xdata().tolist() == [0, 1]


def test_confusion_has_a_row_for_each_true_class():
    ax = rpe.plot.confusion(quick(DummyClassifier(), shifted()[0], np.arange(40) < 10))
    assert [text.get_text() for text in ax.texts] == ["30\n100%", "0\n0%", "10\n100%", "0\n0%"]
    assert ax.texts[2].get_position() == (0, 1)


@pytest.mark.parametrize("name", ["roc", "calibration", "confusion"])
def test_labels_are_shown_as_typed_on_the_given_axes(name):
    (X, y), labels, ax = shifted(45, 3), ["$\\broken{$", "_blank", "é"], Figure().subplots()
    assert getattr(rpe.plot, name)(quick(GaussianNB(), X, np.array(labels)[y]), ax=ax) is ax
    ax.figure.draw_without_rendering()
    texts = ax.get_yticklabels() if name == "confusion" else ax.get_legend().get_texts()
    assert [text.get_text() for text in texts] == labels


def test_a_plot_says_what_it_lacks():
    result = quick(SVC(decision_function_shape="ovo"), *shifted(45, 3))
    for plot in (rpe.plot.roc, rpe.plot.calibration):
        with pytest.raises(ValueError, match="predict_proba"):
            plot(result)
    with pytest.raises(ValueError, match="the result of rpe.evaluate"):
        rpe.plot.confusion(GaussianNB())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_curve_of_one_class_has_that_classs_area_and_name(n_classes):
    X, y = shifted(48, n_classes)
    result = quick(GaussianNB(), X, np.array(["ill", "well", "worse"])[y], cv=np.arange(48) // 24)
    expected = np.mean(
        [roc_auc_score(y[half] == 0, result.probabilities[half, 0]) for half in np.split(np.arange(48), 2)]
    )
    ax = rpe.plot.roc(result, label="ill")
    assert trapezoid(ax.lines[0].get_ydata(), ax.lines[0].get_xdata()) == pytest.approx(expected, abs=0.003)
    assert ax.get_title().startswith(f"AUC {expected:.3f}")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["ill"]


def test_calibration_draws_the_class_that_is_asked_for():
    result = quick(DummyClassifier(), shifted(60)[0], np.arange(60) < 6)
    np.testing.assert_allclose(rpe.plot.calibration(result, label=False).lines[0].get_xydata(), [[0.9, 0.9]])
    for plot in (rpe.plot.roc, rpe.plot.calibration):
        with pytest.raises(ValueError, match="label must be one of the classes, which are False, True"):
            plot(result, label="ill")


def legend_of(ax):
    ax.figure.draw_without_rendering()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_results_that_share_a_roc_plot_get_their_own_labels():
    first, second, third = (quick(each, *shifted()) for each in (GaussianNB(), SVC(), GaussianNB(var_smoothing=1)))
    ax = rpe.plot.roc(second, ax=rpe.plot.roc(first))
    assert legend_of(ax) == [f"GaussianNB\nAUC {first.auc}", f"SVC\nAUC {second.auc}"] and not ax.get_title()
    rpe.plot.roc(second, name="_$\\mine{$", ax=rpe.plot.roc(third, ax=ax))
    assert [each.split("\n")[0] for each in legend_of(ax)] == ["GaussianNB 1", "SVC", "GaussianNB 3", "_$\\mine{$"]
    assert len(ax.lines) == 5  # one diagonal


def test_the_decision_curve_has_the_net_benefit_of_each_threshold():
    result = quick(DecisionTreeClassifier(max_depth=2), shifted(60)[0], np.arange(60) % 6 == 1, n_repeats=2)
    ax = rpe.plot.decision_curve(result)
    ours, of_all = (line.get_xydata()[::20] for line in ax.lines[:2])
    np.testing.assert_allclose(ours[:, 1], [result.at(each).net_benefit.value for each in ours[:, 0]], atol=1e-12)
    np.testing.assert_allclose(of_all[:, 1], 1 / 6 - 5 / 6 * of_all[:, 0] / (1 - of_all[:, 0]))
    rpe.plot.decision_curve(result, False, ax=ax)
    assert legend_of(ax) == ["True", "False", "treat all", "treat none"] and ax.get_ylim()[1] > 5 / 6
