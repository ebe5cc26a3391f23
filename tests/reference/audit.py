"""Study designs and settings for the audit of held-out scores. A new setting is one line in SETTINGS."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score

import rpe


@dataclass(frozen=True)
class Design:
    subjects: tuple[int, ...]  # in each class
    shape: tuple[int, ...]  # of a row
    rows: tuple[int, ...] | None = None  # of each subject, in turn within a class or, if `by_class`, for each class
    by_class: bool = False
    within: float = 0.3  # the spread of one subject's rows, where that of the subjects is 1
    gaps: float = 0.0
    counts: bool = False

    def _measure(self, rng, y, subject, signal):
        means = rng.normal(size=(len(y), *self.shape))
        flat = means.reshape(len(y), -1)
        for k in range(len(self.subjects)):
            flat[y == k, 4 * k : 4 * k + 4] += signal
        X = means[subject] + self.within * rng.normal(size=(len(subject), *self.shape))
        X = rng.poisson(0.5 * np.exp(X)).astype(float) if self.counts else X
        return np.where(rng.random(X.shape) < self.gaps, np.nan, X)

    def draw(self, rng, signal=0.0):
        """X, y and fit's keywords. Each class is higher by `signal` in four columns of its own."""
        y = np.repeat(np.arange(len(self.subjects)), self.subjects)
        if self.rows is None:
            return self._measure(rng, y, np.arange(len(y)), signal), y, {}
        sizes = np.array(self.rows)[y] if self.by_class else np.resize(self.rows, len(y))
        subject = np.repeat(np.arange(len(y)), sizes)
        return self._measure(rng, y, subject, signal), y[subject], {"groups": subject}

    def new_subjects(self, rng, signal=0.0, per_class=60):
        y = np.repeat(np.arange(len(self.subjects)), per_class)
        return self._measure(rng, y, np.arange(len(y)), signal), y


DESIGNS = {
    "even": Design((20, 20), (300,)),
    "rare": Design((60, 8), (1200,)),
    "rare, narrow": Design((60, 8), (30,)),
    "five classes": Design((30, 15, 10, 6, 6), (400,)),
    "large groups in one class": Design((15, 15), (1200,), rows=(5, 1), by_class=True),
    "loose groups in one class": Design((15, 15), (1200,), rows=(5, 1), by_class=True, within=10),
    "a few large, loose groups": Design((20, 20), (1200,), rows=(12, *[1] * 9), within=10),
    "gaps": Design((36, 12), (200,), gaps=0.2),
    "windows": Design((30, 10), (3, 40)),
    "counts": Design((40, 10), (600,), counts=True),
}
SMALL_ENSEMBLE = {"n_estimators": 96, "n_candidates": 8}
SETTINGS = {
    "auto": (rpe.AutoRPEnsembleClassifier, {}),
    "ordered": (rpe.AutoRPEnsembleClassifier, {"ordered": True}),
    "counts": (rpe.AutoRPEnsembleClassifier, {"counts": True}),
    "batches": (rpe.AutoRPEnsembleClassifier, {}),
    "panel": (rpe.AutoRPEnsembleClassifier, {"max_features": 10}),
    "panel, batches": (rpe.AutoRPEnsembleClassifier, {"max_features": 10}),
    "lda": (rpe.RPEnsembleClassifier, {"base": "lda", **SMALL_ENSEMBLE}),
    "knn": (rpe.RPEnsembleClassifier, {"base": "knn", **SMALL_ENSEMBLE}),
    "refined": (
        rpe.RPEnsembleClassifier,
        {"projection": "axis", "n_refinements": 1, "voting": "soft", **SMALL_ENSEMBLE},
    ),
}
WEIGHTS = (None, "balanced")
EVERY_CELL = [cell for cell in product(DESIGNS, SETTINGS, WEIGHTS) if cell[0] != "windows" or cell[1] == "auto"]
EVERY_CELL = [cell for cell in EVERY_CELL if cell[1] != "counts" or DESIGNS[cell[0]].counts]


def studies(design, setting, class_weight, count, signal=0.0):
    """For each study: the fitted classifier, its labels, each row's share of its subject, and new subjects' rows."""
    (kind, arguments), rng = SETTINGS[setting], np.random.default_rng(0)
    for seed in range(count):
        X, y, keywords = DESIGNS[design].draw(rng, signal)
        groups = keywords.get("groups", np.arange(len(y)))
        if "batches" in setting:
            keywords["batches"] = groups % 3
        fit = kind(class_weight=class_weight, random_state=seed, n_jobs=1, **arguments).fit(X, y, **keywords)
        if "batches" in setting:
            one_row_each = replace(DESIGNS[design], rows=None).draw(rng, signal)[0]
            fit.model_ = fit.model_.adapt(one_row_each[:, fit.get_support()], class_shares="training")
        yield fit, y, 1 / np.bincount(groups)[groups], DESIGNS[design].new_subjects(rng, signal)


def on_noise(design, setting, class_weight, count):
    """The mean held-out AUC, and how far the log loss on new subjects exceeds that of the class priors."""
    sizes, areas, losses = np.array(DESIGNS[design].subjects), [], []
    priors = np.full(len(sizes), 1 / len(sizes)) if class_weight else sizes / sizes.sum()
    for fit, y, weights, (new, _) in studies(design, setting, class_weight, count):
        held_out = fit.oob_decision_function_
        areas += [roc_auc_score(y == k, held_out[:, k], sample_weight=weights) for k in range(len(sizes))]
        losses.append(np.mean(np.log(priors / fit.predict_proba(new)) @ priors))
    return np.mean(areas), np.mean(losses)


def recalls(design, setting, class_weight, count, signal):
    """Each class's mean recall: held out, and on new subjects."""
    held_out, fresh = [], []
    for fit, y, weights, (new, truth) in studies(design, setting, class_weight, count, signal):
        right = fit.oob_decision_function_.argmax(axis=1) == y
        held_out.append(np.bincount(y, weights * right) / np.bincount(y, weights))
        fresh.append(np.bincount(truth, fit.predict(new) == truth) / np.bincount(truth))
    return np.mean(held_out, axis=0), np.mean(fresh, axis=0)
