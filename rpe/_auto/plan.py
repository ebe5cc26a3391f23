"""What the self-tuning classifier tries: each view, and the learners that it gets."""

from rpe._auto.members.sparse_ridge import SparseRidgeLearner
from rpe._auto.plan_signals import plan_maybe_ordered, plan_signals, plan_smooth_spectra, plan_windows
from rpe._auto.survey import Survey, ViewPlan, fixed
from rpe._auto.views.presence import fit_presence
from rpe._auto.views.ranks import LEAST_ROWS, fit_ranks
from rpe._auto.views.raw import Raw
from rpe._auto.views.root import Root
from rpe._auto.views.shape import Shape
from rpe._auto.views.standardised import Standardised
from rpe._ensemble.screening import Screening

#: Beyond this many columns a pair of them is not found by chance.
FEW_COLUMNS = 256
#: Beyond this many, distances vary so little that one view's Gaussian kernels are much like another's.
MANY_COLUMNS = 1000


def plan_views(s: Survey) -> list[ViewPlan]:
    """The costliest first. Between them they cover dense and sparse signals, and straight and curved boundaries."""
    if s.layout is not None:
        return plan_windows(s, s.layout)
    if s.smooth is not None:
        return plan_smooth_spectra(s, *s.smooth)
    kernels = s.kernels("Gaussian", "narrow Gaussian")
    lda_2 = s.ensemble("lda", "axis", d=2, n_blocks=160, n_candidates=32, screening=Screening(offset=3, power=1.5))
    lda_5 = s.ensemble("lda", "axis", d=5, n_blocks=160, n_candidates=16, screening=Screening(offset=10, power=1))
    by_spread = Screening(offset=5, power=1.5, by_spread=True)
    qda_3 = s.ensemble("qda", "axis", d=3, n_blocks=160, n_candidates=16, screening=by_spread)
    pairs = []
    if s.n_kept <= FEW_COLUMNS and not s.ordered:
        pairs = s.ensemble("qda", "axis", d=3, n_blocks=160, n_candidates=96, n_refinements=2)
    wide, sparse_ridge = s.n_kept > MANY_COLUMNS, SparseRidgeLearner()
    further_kernels = s.kernels() if wide else kernels
    can_rank = not s.ordered and s.group_counts.sum() >= LEAST_ROWS
    selective = ([] if can_rank else [sparse_ridge]) + ([] if s.mostly_zeros else lda_2 + qda_3)
    view_plans = [
        fixed(Raw(), further_kernels + pairs),
        fixed(Root(), kernels + ([] if s.ordered else lda_2 + lda_5)),
        fixed(Standardised(), further_kernels + selective),
    ]
    if s.mostly_zeros:
        # One kernel beats a mixture whose weights were learnt from a hundred rows: on the ranks of abundances, and on
        # what is present in fingerprints.
        favourite = None if s.ordered or (s.graded and can_rank) else "close Gaussian"
        on_presence = s.kernels("Gaussian", "close Gaussian", "narrow Gaussian", favourite=favourite)
        view_plans.append(ViewPlan("presence", fit_presence, on_presence))
        if s.graded and can_rank:
            view_plans.append(ViewPlan("ranks", fit_ranks, s.kernels("Gaussian", favourite="Gaussian")))
    elif can_rank:
        view_plans.append(ViewPlan("ranks", fit_ranks, [*s.kernels("Gaussian"), sparse_ridge, *lda_2]))
    if s.correlated:
        view_plans.append(fixed(s.correlated, kernels))
    if s.ordered or not wide:
        view_plans.append(fixed(Shape(), kernels))
    if s.ordered:
        return plan_signals(s) + view_plans
    return plan_maybe_ordered(s) + view_plans if s.maybe_ordered else view_plans
