"""What goes on from one round of a large study to the next."""

import numpy as np
import pytest

import rpe
from reference.samples import blobs
from rpe._auto import rounds
from rpe._auto.survey import Survey, fixed
from rpe._auto.views.raw import Raw
from rpe._auto.views.root import Root


@pytest.mark.parametrize(("n_rows", "count"), [(250, 96), (1000, 12), (2000, 4), (50_000, 3)])
def test_a_round_fits_fewer_kernels_to_more_rows(n_rows, count):
    assert rounds.count_kernels(n_rows) == count


def test_a_costly_learner_goes_on_with_its_chosen_members_alone():
    def plans(group_count):
        survey = Survey(np.full(2, group_count), 40, ordered=False, aligned=False, mostly_zeros=False)
        ensemble = survey.ensemble("lda", "axis", d=2, n_blocks=16, n_candidates=32)
        return [fixed(Raw(), survey.kernels("Gaussian", "narrow Gaussian") + ensemble), fixed(Root(), survey.kernels())]

    tried, planned, losses = plans(100), plans(5000), np.array([5.0, 4, 1, 2, 3])
    chosen = {("raw", each.name): {number: losses} for each, number in zip(tried[0].learners, (1, 0))}
    ((name, _, (kernels, ensemble)),) = rounds._narrowed(planned, tried, chosen)
    assert name == "raw" and kernels.widths == ("Gaussian",) and len(kernels.chosen_ridges) == 1
    assert ensemble == planned[0].learners[1] != tried[0].learners[1]


def test_the_last_round_fits_few_kernels_however_few_its_rows(monkeypatch):
    monkeypatch.setattr(rounds, "TRIAL_ROWS", (20, 40))
    asked, shortlist = [], rounds.shortlist
    monkeypatch.setattr(rounds, "shortlist", lambda *given: asked.append(given[-1]) or shortlist(*given))
    rpe.AutoRPEnsembleClassifier(random_state=0).fit(*blobs(80, 10))
    assert asked == [rounds.count_kernels(40), 6]
