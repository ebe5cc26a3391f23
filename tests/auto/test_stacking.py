"""The stack, on made-up held-out scores whose right weights are known."""

import numpy as np
import pytest

from rpe._auto.members.learner import Member, MemberSet
from rpe._auto.mixture import _stack_and_check
from rpe._auto.stacking import fit_stack, fold_scores
from rpe._auto.views.raw import Raw
from rpe._training.data import Training

N = 400
Y = np.eye(2)[np.arange(N) % 2]
ROWS = np.arange(N)
DATA = Training(None, ROWS % 2, np.ones(2))


def member(noise, seed):
    """Held-out scores [variant, row, class]: the truth, with one variant for each level of noise."""
    errors = np.random.default_rng(seed).standard_normal((len(noise), N, 1)) * np.array(noise)[:, None, None]
    return Y + errors * [1, -1]


def test_the_best_variant_is_chosen():
    assert fit_stack([member([3, 0.5, 1], 0), member([0.4, 2], 1)], DATA, ROWS, 0).choices == [1, 0]


def test_better_members_weigh_more_and_useless_ones_nothing():
    families = [member([noise], seed) for seed, noise in enumerate([0.4, 0.8, 0.8, 0.8, 0.8])] + [-member([0.4], 9)]
    stack = fit_stack(families, DATA, ROWS, 0)
    assert stack.weights.argmax() == 0 and stack.factors[-1] == 0 and (stack.weights >= 0).all()


def test_a_members_scale_and_origin_do_not_matter():
    families = [member([0.6], seed) for seed in range(6)]
    moved = [families[0] * 7 - 3, *families[1:]]
    plain, other = (fit_stack(each, DATA, ROWS, 0).apply(each, ROWS) for each in (families, moved))
    np.testing.assert_allclose(plain, other, atol=1e-3)


def test_without_members_the_scores_are_the_weighted_class_shares():
    assert fit_stack([], Training(None, ROWS % 2, np.array([1, 1 / 3])), ROWS, 0).intercept == pytest.approx(
        [0.75, 0.25]
    )


def test_a_rows_own_label_does_not_reach_its_cross_validated_score():
    """Among many members of pure noise some fit by luck. Only scores from the same rows are flattered by that."""
    accuracies = []
    for study in range(4):
        families = [member([1e3], 300 * study + seed) for seed in range(300)]
        fitted = fit_stack(families, DATA, ROWS, 0).apply(families, ROWS)
        honest = np.concatenate([fold_scores(families, DATA, ROWS, fold == ROWS // 80, 0) for fold in range(5)])
        accuracies.append([Y[ROWS, each.argmax(axis=1)].mean() for each in (fitted, honest)])
    fitted, honest = np.mean(accuracies, axis=0)
    assert fitted > 0.6 and honest == pytest.approx(0.5, abs=0.04)


def test_a_clear_winner_is_not_diluted():
    families = [member([0.1], 0), *(member([1], seed) for seed in range(1, 30))]
    weights = fit_stack(families, DATA, ROWS, 0).weights
    assert weights[0] / weights.sum() > 0.9


def test_more_rows_give_a_leader_more_of_its_due():
    """Among three members at a time it could get a quarter at most."""
    families = [member([0.3], 0), *(member([0.5], 1) + member([0.1], seed) / 10 for seed in range(2, 13))]
    few, many = (fit_stack(families, DATA, ROWS[:n], 0).weights for n in (100, 400))
    assert few[0] / few.sum() < 0.3 and many[0] / many.sum() > 0.5


def test_faint_scores_are_not_stretched_without_bound():
    assert fit_stack([member([0.1], 0) * 1e-4], DATA, ROWS, 0).factors[0] < 1


def test_a_large_group_does_not_outweigh_small_ones():
    groups = np.unique(np.where(ROWS % 2, 1, ROWS), return_inverse=True)[1]
    assert fit_stack([], Training(None, ROWS % 2, np.ones(2), groups), ROWS, 0).intercept[1] == pytest.approx(1 / 201)


def test_a_fold_expects_the_classes_of_the_whole_study():
    """Otherwise it would expect least of the class that its held-out rows have most of."""
    assert fit_stack([], DATA, np.r_[ROWS[::2], 1, 3, 5], 0).intercept == pytest.approx([0.5, 0.5])


def test_the_folds_give_a_favoured_member_its_weight_too():
    """Otherwise the held-out scores, and so the probabilities, would be those of another mixture."""
    members = [Member("", member([0.7 if seed == 3 else 1.0], seed), favoured=seed == 3) for seed in range(8)]
    stack, held_out = _stack_and_check([MemberSet(Raw(), members)], DATA, 0, 1)
    assert stack.weights.argmax() == 3
    assert np.corrcoef(held_out[:, 1], members[3].held_out[0, :, 1])[0, 1] > 0.95


def test_beside_a_favourite_the_lightest_members_are_dropped():
    families = [member([0.6 if seed else 0.5], seed) for seed in range(12)]
    plain, favoured = (fit_stack(families, DATA, ROWS, 0, favourite) for favourite in (None, 0))
    assert np.count_nonzero(plain.factors) == 12 > 4 > np.count_nonzero(favoured.factors)
