"""What the self-tuning classifier tries: each view, and the kinds of member that it gets."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rpe._fit.ensemble.bases import BASES
from rpe._fit.ensemble.screening import Screening
from rpe._fit.ensemble.settings import Settings
from rpe._fit.mixture.ensembles import EnsembleKind
from rpe._fit.mixture.kernel_ridge import KernelKind
from rpe._fit.mixture.members import MemberKind
from rpe._fit.mixture.sparse_ridge import SparseRidgeKind
from rpe._models.mixture.views.columnwise import Clipped, Presence, Raw, Standardised
from rpe._models.mixture.views.convolutions import Convolutions
from rpe._models.mixture.views.cosines import Cosines
from rpe._models.mixture.views.derivative import Derivative
from rpe._models.mixture.views.normalised import Root, Shape
from rpe._models.mixture.views.view import View

#: The most rows that a block sees. Members gain little from more.
MOST_ROWS = 1000
#: Beyond this many columns a Haar projection is large and sees little, and a pair of columns is not found by chance.
FEW_COLUMNS = 256
#: Beyond this many, distances vary so little that one view's Gaussian kernels are much like another's.
MANY_COLUMNS = 1000
#: The random projections that stand in for a Gaussian kernel.
N_COSINES = 1024
#: A search costs rows times classes. Beyond this product, blocks try fewer candidates.
MOST_ROWS_BY_CLASSES = 3000


class Recipe(NamedTuple):
    name: str  # keys the seeds
    make_view: Callable[[np.ndarray, int], View]  # from the kept columns of the training rows, and a seed
    kinds: list[MemberKind]


def keyed_seed(seed: int, *names: str) -> int:
    """A seed of its own for each name, so that adding a view or a member reseeds no other."""
    return seed + zlib.crc32(" ".join(names).encode())


def _as_it_is(view: View, rows: np.ndarray, seed: int) -> View:
    return view


def _fixed(view: View, kinds: list[MemberKind]) -> Recipe:
    """For a view that learns nothing."""
    return Recipe(view.name, partial(_as_it_is, view), kinds)


@dataclass(frozen=True)
class Situation:
    """All that the choice of recipes depends on."""

    group_counts: np.ndarray  # of each class
    n_kept: int
    ordered: bool
    aligned: bool  # the rows have much the same shape, as spectra do
    mostly_zeros: bool
    keep_rows: bool

    def kernels(self, *widths: str) -> list[MemberKind]:
        return [KernelKind(("linear", *widths), self.keep_rows)]

    def ensemble(
        self,
        base: str,
        projection: str,
        *,
        d: int,
        n_blocks: int,
        n_candidates: int,
        screening: Screening | None = None,
        n_refinements: int = 0,
    ) -> list[MemberKind]:
        """One kind, or none if it would store rows that it may not. A lone row is its class's mean."""
        n = int(self.group_counts.sum())
        if not self.keep_rows and (BASES[base].uses_neighbors or self.group_counts.min() < 2):
            return []
        load = min(n, MOST_ROWS) * len(self.group_counts) / MOST_ROWS_BY_CLASSES
        settings = Settings(
            base=BASES[base],
            d=max(1, min(d, self.n_kept, n // 4)),
            n_blocks=n_blocks,
            n_candidates=max(2, round(n_candidates / max(1, load))),
            projection=projection,
            error_estimate=BASES[base].default_estimate,
            subsample=min(0.8, MOST_ROWS / n),
            soft=True,
            n_refinements=n_refinements,
            screening=screening,
        )
        return [EnsembleKind(settings)]


def _for_ordered_columns(s: Situation) -> list[Recipe]:
    kernels = s.kernels("very wide Gaussian", "wide Gaussian", "Gaussian")
    narrow = int(np.clip(s.n_kept // 100, 7, 15)) | 1
    derivatives = [
        Derivative(order=order, window=window, unit_variance=unit_variance)
        for order, window, unit_variance in product((1, 2), (narrow, 3 * narrow), (False, True))
        if s.aligned and 2 * window < s.n_kept
    ]
    return [
        Recipe("convolutions", partial(Convolutions.fit, n_panels=40, differences=False), kernels),
        Recipe("convolutions with differences", partial(Convolutions.fit, n_panels=24, differences=True), kernels),
        *(_fixed(view, s.kernels("wide Gaussian")) for view in derivatives),
    ]


def plan_recipes(s: Situation) -> list[Recipe]:
    """The costliest first. Between them they cover dense and sparse signals, and straight and curved boundaries."""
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
        _fixed(Raw(), further_kernels + haar + pairs),
        _fixed(Root(), kernels + ([] if s.ordered else lda_2 + lda_5)),
        _fixed(Standardised(), [*further_kernels, sparse_ridge, *([] if s.mostly_zeros else lda_2), *qda_3, *haar]),
    ]
    if s.mostly_zeros:
        recipes.append(Recipe("presence", Presence.fit, s.kernels("Gaussian", "close Gaussian", "narrow Gaussian")))
    else:
        recipes.append(Recipe("clipped", Clipped.fit, further_kernels + ([] if s.ordered else [sparse_ridge, *lda_2])))
    if s.ordered or not wide:
        recipes.append(_fixed(Shape(), kernels))
    if not s.keep_rows and s.n_kept <= FEW_COLUMNS:
        for name, make_inner in (("clipped", Clipped.fit), ("root", partial(_as_it_is, Root()))):
            recipes.append(
                Recipe(f"cosines of {name}", partial(Cosines.fit, make_inner=make_inner, count=N_COSINES), s.kernels())
            )
    return _for_ordered_columns(s) + recipes if s.ordered else recipes
