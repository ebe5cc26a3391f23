"""The few members that a panel gets.

Within one fit the columns were chosen on the very rows that judge the members, which favours members that overfit. So
the flexible ones are left out, and ensembles of small discriminants, which hardly can, stand beside the kernels.
"""

from rpe._auto.survey import Survey, ViewPlan, fixed
from rpe._auto.views.clipped import TAIL, fit_clipped
from rpe._auto.views.root import Root
from rpe._auto.views.standardised import Standardised

#: More blocks vote more steadily, and make a larger file.
N_BLOCKS = 96


def plan_panel(s: Survey) -> list[ViewPlan]:
    """One view sees each column's level, and the other the columns' levels beside one another."""
    of_levels, of_roots = (
        s.kernels("Gaussian") + s.ensemble("lda", "axis", d=d, n_blocks=N_BLOCKS, n_candidates=2) for d in (3, 2)
    )
    # A class that is hardly larger than a tail would be clipped away, in the very columns that were chosen for it.
    has_rare_class = s.group_counts.min() < 2 * TAIL * s.group_counts.sum()
    levels = fixed(Standardised(), of_levels) if has_rare_class else ViewPlan("clipped", fit_clipped, of_levels)
    return [levels, fixed(Root(), of_roots)]
