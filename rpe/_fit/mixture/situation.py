"""What a recipe is, and the facts about the data that decide which recipes are tried."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rpe._fit.ensemble.bases import BASES
from rpe._fit.ensemble.screening import Screening
from rpe._fit.ensemble.settings import Settings
from rpe._fit.mixture.ensembles import EnsembleKind
from rpe._fit.mixture.kernel_ridge import KernelKind
from rpe._fit.mixture.members import MemberKind
from rpe._models.mixture.views.view import View
from rpe._models.stage.windows import Layout

#: The most rows that a block sees. More cost time in proportion, and members of a few dimensions gain little.
MOST_BLOCK_ROWS = 1000
#: A search costs rows times classes. Beyond this product, blocks try fewer candidates.
MOST_SEARCHED = 3000


class Recipe(NamedTuple):
    name: str  # keys the seeds
    make_view: Callable[[np.ndarray, int], View]  # from the kept columns of the training rows, and a seed
    kinds: list[MemberKind]


def keyed_seed(seed: int, *names: str) -> int:
    """A seed of its own for each name, so that adding a view or a member reseeds no other."""
    return seed + zlib.crc32(" ".join(names).encode())


def as_it_is(view: View, rows: np.ndarray, seed: int) -> View:
    return view


def fixed(view: View, kinds: list[MemberKind]) -> Recipe:
    """For a view that learns nothing."""
    return Recipe(view.name, partial(as_it_is, view), kinds)


@dataclass(frozen=True)
class Situation:
    """All that the choice of recipes depends on."""

    group_counts: np.ndarray  # of each class
    n_kept: int
    ordered: bool
    aligned: bool  # the rows have much the same shape, as spectra do
    mostly_zeros: bool
    keep_rows: bool
    maybe_ordered: bool = False  # not `ordered`, but worth trying a few convolutions on
    layout: Layout | None = None  # of windows, unless they are one channel of one length, and so a table of signals
    correlated: View | None = None  # if a few columns correlate, among many that do not

    def kernels(self, *widths: str, favourite: str | None = None) -> list[MemberKind]:
        return [KernelKind(("linear", *widths), self.keep_rows, favourite=favourite)]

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
        """Returns no ensemble if it would break `keep_rows=False`.

        That includes a class of one row, whose stored mean is the row.
        """
        n = int(self.group_counts.sum())
        if not self.keep_rows and (BASES[base].uses_neighbors or self.group_counts.min() < 2):
            return []
        load = min(n, MOST_BLOCK_ROWS) * len(self.group_counts) / MOST_SEARCHED
        settings = Settings(
            base=BASES[base],
            d=max(1, min(d, self.n_kept, n // 4)),
            n_blocks=n_blocks,
            n_candidates=max(2, round(n_candidates / max(1, load))),
            projection=projection,
            error_estimate=BASES[base].default_estimate,
            subsample=min(0.8, MOST_BLOCK_ROWS / n),
            soft=True,
            n_refinements=n_refinements,
            screening=screening,
        )
        return [EnsembleKind(settings)]
