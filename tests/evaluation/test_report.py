"""The report is one page that says what the result holds, and keeps the caller's text as text."""

from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import rpe
from reference.studies import quick, shifted
from rpe._evaluation.estimate import Estimate
from rpe._plot.report import wording

HOSTILE = ["$x$ $\\broken{$", "<script>alert(1)</script>", '"><img src=x>\x01 & 肝']


class Page(HTMLParser):
    def __init__(self, result, folder, **options):
        super().__init__()
        self.tags, self.pieces, self.pictures = set(), [], []
        result.save_report(folder / "report.html", **options)
        self.feed((folder / "report.html").read_text("utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            if name in ("src", "href"):
                svg = ElementTree.fromstring(b64decode(value.removeprefix("data:image/svg+xml;base64,"), validate=True))
                self.pictures.append([each.text for each in svg.iterfind(".//{*}text")])

    def handle_data(self, data):
        self.pieces.append(data)


def test_it_shows_the_results_figures_for_the_class_that_is_asked_for(tmp_path):
    (X, y), labels = shifted(120), np.array(["cancer", "healthy"])
    y, sex = labels[(np.arange(120) % 4 > 0) * 1], pd.Series(["f", "m", None] * 40, name="Sex")
    result = rpe.validate(LogisticRegression().fit(X[:40], y[:40]), X, y, groups=np.arange(120) // 2)
    page = Page(result, tmp_path, label="cancer", threshold=0.3, prevalence=0.1, strata=sex)
    point, of_sexes = result.at(0.3, label="cancer", prevalence=0.1), result.by(sex, label="cancer", threshold=0.3)
    found, false = round(100 * point.sensitivity.value), round(900 * (1 - point.specificity.value))
    for expected in [
        "Detecting “cancer”",
        "cancer 30 25.0% 30 healthy 90 75.0% 60 All 120 100.0% 60",
        f"AUC {result.auc.value:.3f} {result.auc.low:.3f} to {result.auc.high:.3f}",
        f"Observed / expected {result.observed_over_expected['cancer'].value:.2f}",
        f"expected {result.probabilities[:, 0].sum():.1f} samples of “cancer”, and there were 30",
        f"find {found} and miss {100 - found}. It would wrongly flag {false} of the other 900",
        f"{point.ppv.value:.1%} {point.ppv.low:.1%} to {point.ppv.high:.1%}",
        f"(missing) 40 10 {of_sexes['auc'][2]:.3f}",
        f"{of_sexes['sensitivity_low'][0]:.1%} to {of_sexes['sensitivity_high'][0]:.1%}",
        "class shares scores 0.188",
        "(LogisticRegression) was fitted beforehand",
        "smallest class has 30 independent subjects",
    ]:
        assert expected in page.text
    assert len(page.pictures) == 5 and "tripled" not in page.text


def test_names_stay_text_whatever_the_callers_style(tmp_path):
    X, y = shifted(45, 3, n_features=3)
    X, y = pd.DataFrame(X, columns=HOSTILE), np.array(HOSTILE)[y]
    result = rpe.validate(LogisticRegression().fit(X, y), X, y)
    with matplotlib.rc_context({"text.usetex": True}):
        page = Page(result, tmp_path, title="</title>" + HOSTILE[1], strata={HOSTILE[1]: y, "$y$": ["$z$"] * 45})
    assert "script" not in page.tags and page.pieces.count("</title>" + HOSTILE[1]) == 2
    assert all(page.pieces.count(name) >= 4 for name in HOSTILE)  # the cohort, the classes, a stratum and a feature
    *of_classes, of_strata = page.pictures
    assert len(of_classes) == 4 and all(set(HOSTILE[:2]) <= set(texts) for texts in of_classes)
    assert "$y$: $z$" in of_strata


def test_a_cross_validation_without_probabilities_says_what_it_is(tmp_path):
    page = Page(rpe.evaluate(RidgeClassifier(), *shifted(), batches=["Lima"] * 20 + ["Oslo"] * 20), tmp_path)
    for expected in ("gives no probabilities", "no external validation", "variance is tripled", "Oslo 20"):
        assert expected in page.text
    assert "locked" not in page.text and len(page.pictures) == 2


def test_bad_arguments_leave_no_file(tmp_path):
    with pytest.raises(ValueError, match="label must be"):
        quick(GaussianNB(), *shifted(45, 3)).save_report(tmp_path / "report.html", threshold=0.5)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("slope", "shift", "verdict"),
    [(1, 0, "do not show"), (1, 1, "too low"), (1, -1, "too high"), (0.5, 0, "more extreme"), (2, 0, "too cautious")],
)
def test_the_verdict_on_calibration_has_the_right_direction(slope, shift, verdict):
    lots = np.arange(1000) * 0.618034 % 1  # evenly spread, so that the right model is not off by chance
    x, model = np.linspace(-2, 2, 1000)[:, None], LogisticRegression().fit([[0], [1]], [0, 1])
    model.coef_[:], model.intercept_[:] = 1, 0
    said = wording.calibration(rpe.validate(model, x, lots < expit(slope * x[:, 0] + shift)), 1)
    assert verdict in said and ", and more" not in said and ", and too" not in said


@pytest.mark.parametrize(
    ("auc", "verdict"), [((0.7, 0.6, 0.8), "better"), ((0.7, 0.4, 0.9), "cannot tell"), ((0.3, 0.2, 0.4), "worse")]
)
def test_the_verdict_on_discrimination_rests_on_the_interval(auc, verdict):
    assert verdict in wording.discrimination(Estimate(*auc), "ill")


def test_a_share_is_never_rounded_to_all_or_none():
    assert [wording.number(each, ".1%") for each in (0, 1e-4, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
