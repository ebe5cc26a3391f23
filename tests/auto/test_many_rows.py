"""Rounds of trials, and regressions that read a study by pieces. The limits are lowered, so that studies are small."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import zscore
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import rpe
from reference.samples import blobs, replicated
from rpe._auto import rounds
from rpe._auto.members import regression
from rpe._auto.members.kernel import RIDGES, KernelLearner, best_ridge
from rpe._auto.members.learner import Member, MemberSet, Sample, Weight
from rpe._auto.members.regression import FoldedFit, fit_folded
from rpe._auto.members.sparse_ridge import SparseRidgeLearner
from rpe._auto.rows import KeptColumns, StoredRows
from rpe._auto.stacking import rank_members
from rpe._auto.survey import fixed
from rpe._auto.views.raw import Raw
from rpe._auto.views.standardised import Standardised
from rpe._parallel import STOP, StoppedError, run_whole
from rpe._training.data import Training


def auto(**options):
    return rpe.AutoRPEnsembleClassifier(**{"random_state": 0, "ordered": False} | options)


def study(p, n=500):
    X, y = blobs(n, p, 3)
    groups = np.unique(np.minimum(np.arange(n), 300 + np.arange(n) % 23), return_inverse=True)[1]
    return Training(X, y.astype(np.int64), np.array([1, 0.3, 0.6]), groups)


def folded(kind, data, landmarks):
    fit = FoldedFit(
        kind.regressions(Sample(Standardised(), data.X[landmarks], landmarks, data)), data.X.__getitem__, data, 0
    )
    fit_folded([fit], 1)
    return fit, fit.member_sets()[0]


def assert_refits(fit, entry, data, landmarks, predict):
    """`predict(mask)` gives every row's scores from a fit to the rows in the mask."""
    part = entry.part([Weight(0, 1.0)], StoredRows(data.X[landmarks], data.y[landmarks], KeptColumns(None, 1.0)))
    np.testing.assert_allclose(part.class_scores(data.X), predict(data.y >= 0) - data.priors, atol=1e-4)
    assert len(set(zip(data.groups, fit.fold_of))) == data.n_groups
    for fold in range(regression.N_FOLDS):
        held = fit.fold_of == fold
        expected = predict(~held)[held] - data.priors
        np.testing.assert_allclose(entry.members[0].held_out[0, held], expected, atol=1e-4)


@pytest.mark.parametrize("p", [5, 210], ids=["read twice", "readings kept"])
def test_landmark_kernels_are_weighted_ridge_regression_on_nystrom_features(p):
    data, landmarks = study(p), np.arange(0, 500, 10)
    Z = (data.X - data.X[landmarks].mean(axis=0)) / data.X[landmarks].std(axis=0)
    fit, entry = folded(KernelLearner(("Gaussian",), chosen_ridges=(30.0,)), data, landmarks)
    assert entry.gammas == pytest.approx([1 / np.median(pdist(Z[landmarks], "sqeuclidean"))], rel=0.01)
    kernel = np.exp(-entry.gammas[0] * cdist(Z, Z[landmarks], "sqeuclidean"))
    features = kernel @ np.linalg.inv(np.linalg.cholesky(kernel[landmarks])).T
    ridge = Ridge(30 * (50 / 500) ** 2 * (1 - kernel[landmarks].mean()))

    def predict(used):
        return ridge.fit(features[used], np.eye(3)[data.y[used]], data.row_weights()[used]).predict(features)

    assert_refits(fit, entry, data, landmarks, predict)


@pytest.mark.parametrize("p", [5, 70], ids=["columns", "span of the landmarks"])
def test_a_linear_kernel_is_weighted_ridge_regression(p):
    data, landmarks = study(p), np.arange(0, 500, 10)
    Z = (data.X - data.X[landmarks].mean(axis=0)) / data.X[landmarks].std(axis=0)
    features = Z @ np.linalg.svd(Z[landmarks], full_matrices=False)[2][:49].T
    fit, entry = folded(KernelLearner(("linear",), chosen_ridges=(2.0,)), data, landmarks)

    def predict(used):
        return Ridge(2 * p).fit(features[used], np.eye(3)[data.y[used]], data.row_weights()[used]).predict(features)

    assert_refits(fit, entry, data, landmarks, predict)


def test_the_sparse_ridge_chooses_its_columns_from_every_row_and_anew_in_each_fold():
    X, y = np.random.default_rng(0).normal(size=(400, 120)), np.arange(400) % 2
    _, entry = folded(SparseRidgeLearner(), Training(X, y, np.ones(2)), np.arange(400))
    strengths = np.abs(Ridge(0.05 * 120).fit(zscore(X), y).coef_)
    assert entry.by_size[0].columns.tolist() == np.argsort(-strengths)[:15].tolist()
    assert max(roc_auc_score(y, each.held_out[0, :, 1]) for each in entry.members) < 0.58


def test_the_labels_of_a_fold_do_not_move_its_own_scores():
    (X, y), rows, scores = blobs(120, 40), np.arange(120), []
    held = rows < 20
    swapped = np.where(held, 1 - y, y)
    for labels in (y, swapped):
        data = Training(X, labels, np.ones(2))
        fit = FoldedFit(SparseRidgeLearner().regressions(Sample(Standardised(), X, rows, data)), X.__getitem__, data, 0)
        fit.fold_of = rows // 20
        fit_folded([fit], 1)
        scores.append(fit.member_sets()[0].members[0].held_out[0, held])
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_the_ridge_is_interpolated_and_a_tie_goes_to_the_larger():
    parabola = 1 + np.square(np.arange(5) - 3.4)
    assert best_ridge(RIDGES, parabola) == pytest.approx(10**-0.6)
    assert 0.01 < best_ridge(RIDGES, np.array([1, 1.001, 1.002, 1.003, 1.1])) <= 0.1
    assert best_ridge(RIDGES, np.arange(5.0, 0, -1)) == RIDGES[-1] and best_ridge((0.3,), np.ones(1)) == pytest.approx(
        0.3
    )


def members(noises, shared=()):
    """Held-out scores of 400 rows. Those in `shared` have the same errors."""
    y, errors = np.arange(400) % 2, np.random.default_rng(0).normal(size=(len(noises), 400, 1))
    errors[list(shared)] = errors[0]
    return [(np.eye(2)[y] + noise * error * [1, -1])[None] for noise, error in zip(noises, errors)], y


def test_a_member_that_differs_passes_a_better_copy():
    families, y = members([0.41, 0.4, 0.5, 5], shared=[0, 1])
    assert [member for member, _ in rank_members(families, Training(None, y, np.ones(2)))] == [1, 2, 0, 3]


def test_only_the_kernels_that_there_is_room_for_go_on_with_the_cheap_members_above_them():
    families, y = members([0.4, 3, 0.5, 0.3, 6])
    kernels, cheap = KernelLearner(("linear", "Gaussian", "narrow Gaussian")), SparseRidgeLearner()
    plans = [fixed(Raw(), [kernels, cheap]), fixed(Standardised(), [cheap])]
    entries = [
        MemberSet(Raw(), [Member("", each) for each in own]) for own in (families[:3], families[3:4], families[4:])
    ]
    chosen = rounds.shortlist(plans, entries, Training(None, y, np.ones(2)), n_kernels=2)
    assert {key: sorted(own) for key, own in chosen.items()} == {
        ("raw", "kernels"): [0, 2],
        ("raw", "sparse ridge"): [0],
    }
    assert kernels.only(chosen["raw", "kernels"]).widths == ("linear", "narrow Gaussian")


@pytest.mark.parametrize(("n_rows", "sizes"), [(400, []), (1000, [250]), (5000, [250, 800])])
def test_a_trial_is_far_smaller_than_the_study(n_rows, sizes):
    assert rounds.trial_sizes(n_rows) == sizes


def test_a_trial_of_many_classes_has_several_rows_of_the_largest():
    y = np.r_[np.arange(300) % 100, np.arange(100) % 25 + 75]
    trial = rounds._trial(Training(y[:, None] / 1, y, np.ones(100)), KeptColumns(None, 1.0), 100, 0)
    assert (trial.counts == 4).all() and np.array_equal(trial.X[:, 0], trial.y + 75)


def test_a_trial_weighs_the_classes_as_the_study_does():
    data = Training(np.zeros((1000, 1)), (np.arange(1000) < 20).astype(np.int64), np.array([0.1, 1]))
    trial = rounds._trial(data, KeptColumns(None, 1.0), 100, 0)
    assert trial.counts[1] >= 12 and trial.priors == pytest.approx(data.priors)


@pytest.mark.usefixtures("low_row_limits")
@pytest.mark.parametrize("keep_rows", [True, False])
def test_rows_beyond_the_stored_ones_lower_the_error_and_the_estimate_is_honest(keep_rows):
    studies = []
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(size=(12_000, 12))
        y = X.sum(axis=1) + rng.normal(size=12_000) * 3 > 0
        few, many = (auto(keep_rows=keep_rows).fit(X[:n], y[:n]) for n in (80, 2000))
        best = np.mean((X[2000:].sum(axis=1) > 0) == y[2000:])
        studies.append([few.score(X[2000:], y[2000:]), many.score(X[2000:], y[2000:]), many.oob_score_, best])
    of_few, of_many, estimate, best = np.mean(studies, axis=0)
    assert of_many > max(of_few + 0.02, best - 0.012)
    assert estimate == pytest.approx(of_many, abs=0.015)
    stored = many.model_._contents.scorer.rows
    assert 78 <= len(stored.values) <= 80 if keep_rows else stored is None
    explanation, logits = many.explain(X[:5]), many.decision_function(X[:5])
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, logits, atol=1e-8)


OTHER_SETTINGS = {
    "rows": {"keep_rows": True},
    "counts": {"counts": True},
    "batches": {},
    "counts, batches": {"counts": True},
    "panel": {"max_features": 10},
    "panel, batches": {"max_features": 10},
    "gaps": {},
}


@pytest.mark.usefixtures("low_row_limits")
@pytest.mark.parametrize(
    "setting", ["plain", *(pytest.param(name, marks=pytest.mark.large) for name in OTHER_SETTINGS)]
)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("design", ["rare class", "replicates", "unequal groups"])
def test_noise_stays_at_chance(design, class_weight, setting):
    areas = []
    for seed in range(4 if setting == "plain" else 12):
        rng = np.random.default_rng(seed)
        label = np.arange(200 if design == "rare class" else 60) % (10 if design == "rare class" else 2) == 0
        sizes = {"rare class": 1, "replicates": 3, "unequal groups": np.where(label, 5, 1)}[design]
        subject = np.repeat(np.arange(len(label)), sizes)
        X = rng.normal(size=(len(label), 150))[subject] + 0.2 * rng.normal(size=(len(subject), 150))
        X = rng.poisson(5 * np.exp(X)) if "counts" in setting else X
        X = np.where(rng.random(X.shape) < 0.2, np.nan, X) if setting == "gaps" else X
        fit = auto(class_weight=class_weight, random_state=seed, **OTHER_SETTINGS.get(setting, {}))
        fit.fit(X, label[subject], groups=subject, batches=subject % 3 if "batches" in setting else None)
        areas.append(roc_auc_score(label[subject], fit.oob_decision_function_[:, 1]))
    assert np.mean(areas) < 0.6


@pytest.mark.usefixtures("low_row_limits")
def test_one_seed_gives_one_model_on_any_threads_and_from_a_sparse_table():
    X, y, subject = replicated(50, 4, p=40)
    fits = [
        auto(n_jobs=n_jobs).fit(rows, y, groups=subject) for n_jobs, rows in ((1, X), (2, X), (2, sparse.csr_array(X)))
    ]
    assert len({pickle.dumps(fit.model_) for fit in fits}) == 1


@pytest.mark.usefixtures("low_row_limits")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", ["constant", "one group", "a group a class", "a class of one", "copies"])
def test_degenerate_studies_give_probabilities(case):
    (X, y), groups = blobs(150, 40), None
    if case == "constant":
        X = np.ones_like(X)
    elif case == "copies":
        X[20:] = 0
    elif case == "a class of one":
        y = np.where(np.arange(150) == 7, 2, y)
    else:
        groups = y * (case != "one group")
    fit = auto().fit(X, y, groups=groups)
    assert np.allclose(fit.predict_proba(X).sum(axis=1), 1) and np.isfinite(fit.oob_decision_function_).all()


@pytest.mark.usefixtures("low_row_limits")
def test_the_progress_bars_reach_their_ends(capsys):
    auto(verbose=1).fit(*blobs(200, 10))
    last_states = [bar.split("\r")[-1] for bar in capsys.readouterr().err.strip().split("\n")]
    assert len(last_states) == 3 and all("100%" in state for state in last_states)


def test_a_stop_is_seen_between_pieces():
    data, seen = Training(*blobs(6000, 5), np.ones(2)), []

    def see(rows):
        seen.append(len(rows))
        flags[0][STOP] = 1
        return data.X[rows]

    def work(_, own_flags):
        flags.append(own_flags)
        FoldedFit(KernelLearner(("linear",)).regressions(sample), see, data, 0).add_fold(0)

    flags, sample = [], Sample(Raw(), data.X[:50], np.arange(50), data)
    with pytest.raises(StoppedError):
        run_whole(work)
    assert len(seen) == 1
