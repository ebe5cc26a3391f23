"""What the self-tuning classifier tries: each view, and the kinds of member that it gets."""

from functools import partial

from rpe._fit.ensemble.screening import Screening
from rpe._fit.mixture.signal_recipes import plan_maybe_ordered_recipes, plan_signal_recipes, plan_window_recipes
from rpe._fit.mixture.situation import Recipe, Situation, as_it_is, fixed
from rpe._fit.mixture.sparse_ridge import SparseRidgeKind
from rpe._fit.mixture.views import fit_clipped, fit_cosines, fit_presence
from rpe._models.mixture.views.columnwise import Raw, Standardised
from rpe._models.mixture.views.normalised import Root, Shape

#: Beyond this many columns a Haar projection is large and sees little, and a pair of columns is not found by chance.
FEW_COLUMNS = 256
#: Beyond this many, distances vary so little that one view's Gaussian kernels are much like another's.
MANY_COLUMNS = 1000
#: The random projections that stand in for a Gaussian kernel. More come closer to it, and make a larger file.
N_COSINES = 1024


def plan_recipes(s: Situation) -> list[Recipe]:
    """The costliest first. Between them they cover dense and sparse signals, and straight and curved boundaries."""
    if s.layout is not None:
        return plan_window_recipes(s, s.layout)
    kernels = s.kernels("wide Gaussian", "Gaussian", "narrow Gaussian")
    lda_2 = s.ensemble("lda", "axis", d=2, n_blocks=160, n_candidates=32, screening=Screening(offset=3, power=1.5))
    lda_5 = s.ensemble("lda", "axis", d=5, n_blocks=160, n_candidates=16, screening=Screening(offset=10, power=1))
    by_spread = Screening(offset=5, power=1.5, by_spread=True)
    qda_3 = s.ensemble("qda", "axis", d=3, n_blocks=160, n_candidates=16, screening=by_spread)
    haar, pairs = [], []
    if s.n_kept <= FEW_COLUMNS and not s.ordered:
        haar = s.ensemble("qda", "haar", d=5, n_blocks=64, n_candidates=32)
        pairs = s.ensemble("qda", "axis", d=3, n_blocks=160, n_candidates=96, n_refinements=2)
    wide, sparse_ridge = s.n_kept > MANY_COLUMNS, SparseRidgeKind()
    further_kernels = s.kernels() if wide else kernels
    recipes = [
        fixed(Raw(), further_kernels + haar + pairs),
        fixed(Root(), kernels + ([] if s.ordered else lda_2 + lda_5)),
        fixed(Standardised(), [*further_kernels, sparse_ridge, *([] if s.mostly_zeros else lda_2), *qda_3, *haar]),
    ]
    if s.mostly_zeros:
        # On fingerprints this one kernel beats a mixture whose weights were learnt from a hundred rows.
        favourite = None if s.ordered else "close Gaussian"
        on_presence = s.kernels("Gaussian", "close Gaussian", "narrow Gaussian", favourite=favourite)
        recipes.append(Recipe("presence", fit_presence, on_presence))
    else:
        recipes.append(Recipe("clipped", fit_clipped, further_kernels + ([] if s.ordered else [sparse_ridge, *lda_2])))
    if s.correlated:
        recipes.append(fixed(s.correlated, kernels))
    if s.ordered or not wide:
        recipes.append(fixed(Shape(), kernels))
    if not s.keep_rows and s.n_kept <= FEW_COLUMNS:
        for name, make_inner in (("clipped", fit_clipped), ("root", partial(as_it_is, Root()))):
            recipes.append(
                Recipe(f"cosines of {name}", partial(fit_cosines, make_inner=make_inner, count=N_COSINES), s.kernels())
            )
    if s.ordered:
        return plan_signal_recipes(s) + recipes
    return plan_maybe_ordered_recipes(s) + recipes if s.maybe_ordered else recipes
