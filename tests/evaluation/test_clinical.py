"""Calibration, thresholds and strata, against closed forms and scikit-learn."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import rpe
from reference.studies import quick, shifted
from rpe._evaluation.estimate import Estimate
from rpe._evaluation.intervals import for_weighted_difference, least_ratio


class Given:
    """Its one column is the risk."""

    classes_ = np.array([0, 1])

    def predict_proba(self, X):
        return np.column_stack([1 - np.asarray(X), X])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def of(risks, y, groups=None):
    return rpe.validate(Given(), np.reshape(risks, (-1, 1)), y, groups=range(len(y)) if groups is None else groups)


def cohort(n=150, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(-1, 2, n)
    return expit(x), (rng.random(n) < expit(0.6 * x)).astype(int)


RISKS, Y = cohort()
RESULT = of(RISKS, Y)


def regress(risks, y):
    return LogisticRegression(C=1e12, tol=1e-12, solver="newton-cg").fit(logit(risks)[:, None], y)


@pytest.mark.parametrize("power", [0.001, 1, 2])
def test_the_slope_is_a_logistic_regressions(power):
    slopes = of(expit(power * logit(RISKS)), Y).calibration_slope
    assert slopes[1].value * power == pytest.approx(regress(RISKS, Y).coef_[0, 0], rel=1e-5)
    assert slopes[0].value == pytest.approx(slopes[1].value, rel=1e-5)


def test_the_slopes_interval_is_close_to_that_of_refitting_without_each_group():
    groups = np.arange(150) // 5
    refitted = [regress(RISKS[groups != g], Y[groups != g]).coef_[0, 0] for g in range(30)]
    slope = of(RISKS, Y, groups).calibration_slope[1]
    assert slope.high - slope.value == pytest.approx(stats.t.ppf(0.975, 29) * np.sqrt(29 * np.var(refitted)), rel=0.07)


def test_the_slopes_interval_allows_for_the_intercept_of_a_rare_class():
    x = np.random.default_rng(0).normal(-4, 1.5, 3000)
    y = np.random.default_rng(1).random(3000) < expit(x)
    fitted, design = regress(expit(x), y).predict_proba(x[:, None])[:, 1], np.array([np.ones(3000), x])
    wald = np.sqrt(np.linalg.inv(design * fitted * (1 - fitted) @ design.T)[1, 1])
    slope = of(expit(x), y).calibration_slope[1]
    assert slope.high - slope.value == pytest.approx(1.96 * wald, rel=0.15)


def test_two_cases_say_almost_nothing_of_the_slope():
    risks = np.linspace(0.01, 0.3, 60)
    slope = of(risks, np.isin(np.arange(60), [10, 12])).calibration_slope[1]
    assert slope.value < 0 and slope.high > 1


@pytest.mark.parametrize("risks", [[0.3] * 4, [0.1, 0.2, 0.7, 0.9], [0.9, 0.7, 0.2, 0.1], [0, 0.5, 0.5, 1]], ids=str)
def test_a_slope_that_has_no_finite_fit_is_undefined(risks):
    assert np.isnan(astuple(of(risks, [0, 0, 1, 1]).calibration_slope[1])).all()


def test_a_rare_events_ratio_has_about_the_exact_poisson_interval():
    ratio = of(np.full(200, 0.01), np.arange(200) < 6).observed_over_expected[1]
    exact = stats.chi2.ppf([0.025, 0.975], [12, 14]) / 2 / 2
    assert ratio.value == pytest.approx(3) and [ratio.low, ratio.high] == pytest.approx(exact, rel=0.02)


def test_sure_and_right_probabilities_leave_room_for_doubt():
    result = of(Y[:20], Y[:20])
    assert result.brier.value == 0 and result.brier.high > 0.1
    assert result.observed_over_expected[1].low < 0.9 and result.observed_over_expected[1].high > 1.1


@pytest.mark.parametrize("label", [0, 1])
def test_the_measures_at_a_threshold_are_those_of_the_four_cells(label):
    risks = RISKS if label else 1 - RISKS
    threshold = np.sort(risks)[60]  # a risk that equals it is positive
    (tn, fp), (fn, tp) = pd.crosstab(label == Y, risks >= threshold).to_numpy()
    point, odds = RESULT.at(threshold, label=label), threshold / (1 - threshold)
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (right, wrong) in counts.items():
        wilson = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
        assert getattr(point, name).value == pytest.approx(right / (right + wrong))
        assert astuple(getattr(point, name))[1:] == pytest.approx(wilson, abs=0.008)
    assert point.net_benefit.value == pytest.approx((tp - odds * fp) / 150)

    found, false = 0.02 * tp / (tp + fn), 0.98 * fp / (fp + tn)
    rare = RESULT.at(threshold, label=label, prevalence=0.02)
    assert rare.sensitivity == point.sensitivity
    assert rare.ppv.value == pytest.approx(found / (found + false))
    assert rare.npv.value == pytest.approx((0.98 - false) / (1 - found - false))
    assert rare.net_benefit.value == pytest.approx(found - odds * false)


def test_in_a_large_cohort_the_intervals_are_the_textbooks():
    risks, y = cohort(200, seed=1)
    result, called = of(np.tile(risks, 50), np.tile(y, 50), np.random.default_rng(0).permutation(10_000)), risks >= 0.3
    gains = called * np.where(y, 1, -3 / 7)
    benefit = result.at(0.3).net_benefit
    assert benefit.high - benefit.low == pytest.approx(2 * 1.96 * gains.std() / 100, rel=0.1)
    hit, alarm = called[y == 1].mean(), called[y == 0].mean()
    of_log_ratio = np.sqrt(((1 - hit) / hit / y.sum() + (1 - alarm) / alarm / (1 - y).sum()) / 50)
    ppv = result.at(0.3, prevalence=0.01).ppv
    assert logit(ppv.high) - logit(ppv.low) == pytest.approx(2 * 1.96 * of_log_ratio, rel=0.1)


@pytest.mark.parametrize("correlation", [-0.6, 0, 0.6])
def test_a_ratios_low_end_is_where_the_difference_is_just_significant(correlation):
    first, second = Estimate(0.6, 0.4, 0.7), Estimate(0.1, 0.05, 0.3)
    root = optimize.brentq(lambda r: for_weighted_difference(first, second, correlation, 1, r).low, 0, 6)
    assert least_ratio(first, second, correlation) == pytest.approx(root)
    below = np.sqrt(0.2**2 + 0.2**2 - 2 * correlation * 0.2**2)
    assert for_weighted_difference(first, second, correlation, 1, 1).low == pytest.approx(0.5 - below)


def test_false_and_true_positives_that_rise_together_cancel_in_the_net_benefit():
    site, y = np.arange(1200) // 20, np.arange(1200) % 2
    benefit = of(np.where(site % 2, 0.9, 0.1), y, site).at(0.5).net_benefit  # a site calls all its rows, or none
    assert benefit.value == 0 and benefit.high < 0.03


def test_no_false_positive_among_few_does_not_make_a_screening_test():
    ppv = of(0.1 + 0.8 * Y, Y).at(0.5, prevalence=0.001).ppv
    assert ppv.value == ppv.high == 1 and ppv.low < 0.05


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_thresholds_of_0_and_1(prevalence):
    everyone, nobody = (RESULT.at(each, prevalence=prevalence) for each in (0, 1))
    assert everyone.sensitivity.value == nobody.specificity.value == 1
    for each in (everyone.ppv.value, everyone.net_benefit.value, 1 - nobody.npv.value):
        assert each == pytest.approx(prevalence or Y.mean())
    assert str(everyone.npv) == str(nobody.ppv) == str(nobody.net_benefit) == "undefined"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 30}, "threshold must be a probability"),
        ({"threshold": np.nan}, "threshold must be a probability"),
        ({"threshold": 0.3, "prevalence": 0}, "prevalence must be"),
        ({"threshold": 0.3, "label": "ill"}, "label must be one of the classes"),
    ],
)
def test_a_bad_threshold_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        RESULT.at(**arguments)


def test_three_classes_need_a_label():
    result = quick(GaussianNB(), *shifted(45, 3))
    with pytest.raises(ValueError, match="label must be one of the classes, which are 0, 1, 2"):
        result.at(0.5)
    assert "calibration_slope" not in result.by([0] * 45)
    assert result.by([0] * 45, label=2)["calibration_slope"] == pytest.approx([result.calibration_slope[2].value])


def test_repeating_each_subjects_row_narrows_nothing():
    subject = np.repeat(np.arange(150), 4)
    repeated = of(RISKS[subject], Y[subject], subject)
    assert str(repeated).splitlines()[1:] == str(RESULT).splitlines()[1:]
    for prevalence in (None, 0.05):
        assert str(repeated.at(0.3, prevalence=prevalence)) == str(RESULT.at(0.3, prevalence=prevalence))


@pytest.mark.parametrize(
    "column",
    [
        np.resize([1.0, 2.0, np.nan], 150),
        ["f", "m", None] * 50,
        pd.Series(["f", "m", pd.NA] * 50, dtype="string"),
        pd.Categorical(["f", "m", None] * 50),
        np.resize(np.array(["2020", "2021", "NaT"], "M8[D]"), 150),
    ],
    ids=["numbers", "list", "text", "categorical", "dates"],
)
def test_each_stratum_is_measured_as_a_cohort_of_its_own(column):
    groups = np.arange(150) // 6
    table = of(RISKS, Y, groups).by(column, threshold=0.3)
    assert table["rows"].tolist() == [50] * 3 and table["stratum"].tolist() == [column[0], column[1], None]
    for k in range(3):
        own = of(RISKS[k::3], Y[k::3], groups[k::3])
        expected = {"auc": own.auc, "brier": own.brier, "calibration_slope": own.calibration_slope[1]}
        for name, estimate in (expected | {"ppv": own.at(0.3).ppv}).items():
            assert [table[name + end][k] for end in ("", "_low", "_high")] == pytest.approx(astuple(estimate))


def test_a_stratum_of_one_class_has_what_one_class_can_give():
    table = RESULT.by(Y, threshold=0.3)
    assert np.isnan([table["auc"], table["calibration_slope"]]).all()
    assert table["balanced_accuracy"].tolist() == [RESULT.recall[0].value, RESULT.recall[1].value]
    np.testing.assert_allclose(table["sensitivity"], [np.nan, RESULT.at(0.3).sensitivity.value])


def test_a_stratum_of_one_subject_says_nothing():
    table = RESULT.by(np.arange(150) == 0, threshold=0.3)
    assert (table["accuracy_low"][1], table["accuracy_high"][1]) == (0, 1)


def test_strata_count_rows_once_and_skip_those_that_were_never_tested():
    X, y = shifted(40)
    assert quick(GaussianNB(), X, y, n_repeats=3).by(np.arange(40) < 10)["rows"].tolist() == [30, 10]
    table = quick(GaussianNB(), X, y, cv=[0] * 20 + [-1] * 20).by(np.arange(40) // 10)
    assert table["stratum"].tolist() == [0, 1]


@pytest.mark.parametrize("index", [range(150), [f"s{i}" for i in range(150)]], ids=["numbered", "named"])
def test_strata_in_another_order_are_refused(index):
    result, sex = rpe.validate(Given(), pd.DataFrame(RISKS, index), Y), pd.Series(np.arange(150) % 2, index)
    assert result.by(sex)["rows"].tolist() == [75, 75]
    with pytest.raises(ValueError, match="index of strata has X's ids in another order"):
        result.by(sex.sort_values())
    with pytest.raises(ValueError, match="one value for each of the 150 rows"):
        result.by(sex[1:])


def test_a_measurement_is_no_stratum():
    risks, y = cohort(1200)
    with pytest.raises(ValueError, match="1,200 different values"):
        of(risks, y).by(risks)
