"""The facts about a study that decide which views and learners are tried."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rpe._auto.columns import choose_columns
from rpe._auto.members.ensemble import EnsembleLearner
from rpe._auto.members.kernel import KernelLearner
from rpe._auto.members.learner import Learner
from rpe._auto.noise import are_smooth
from rpe._auto.order import are_aligned, looks_ordered, may_be_ordered
from rpe._auto.rows import KeptColumns
from rpe._auto.views.correlated import find_correlated
from rpe._auto.views.presence import are_graded
from rpe._auto.views.view import View
from rpe._ensemble.bases import BASES
from rpe._ensemble.screening import Screening
from rpe._ensemble.settings import Settings
from rpe._inputs.containers import is_sparse
from rpe._inputs.layout import Layout
from rpe._inputs.table import evenly_spaced
from rpe._training.data import Training
from rpe._training.disclosure import sample_size
from rpe._training.splits import evenly_replicated

#: The most rows that a block sees. More cost time in proportion, and members of a few dimensions gain little.
MOST_BLOCK_ROWS = 1000
#: A search costs rows times classes. Beyond this product, blocks try fewer candidates.
MOST_SEARCHED = 3000
#: The rows that the order of the columns is judged from. More cost time, and seldom change the answer.
SURVEYED_ROWS = 100
#: The rows that correlations between columns are measured on. More find weaker ones, and cost time in proportion.
CORRELATED_ROWS = 600


class ViewPlan(NamedTuple):
    """A view, and the learners that are fitted to it."""

    name: str  # keys the seeds
    make_view: Callable[[np.ndarray, int], View]  # from the kept columns of the training rows, and a seed
    learners: list[Learner]


def keyed_seed(seed: int, *names: str) -> int:
    """A seed of its own for each name, so that adding a view or a member reseeds no other."""
    return seed + zlib.crc32(" ".join(names).encode())


def as_it_is(view: View, rows: np.ndarray, seed: int) -> View:
    return view


def fixed(view: View, learners: list[Learner]) -> ViewPlan:
    """For a view that learns nothing."""
    return ViewPlan(view.name, partial(as_it_is, view), learners)


@dataclass(frozen=True)
class Survey:
    """All that the choice of views depends on."""

    group_counts: np.ndarray  # of each class
    n_kept: int
    ordered: bool
    aligned: bool  # the rows have much the same shape, as spectra do
    mostly_zeros: bool
    maybe_ordered: bool = False  # not `ordered`, but worth trying a few convolutions on
    layout: Layout | None = None  # of windows, unless they are one channel of one length, and so a table of signals
    correlated: View | None = None  # if a few columns correlate, among many that do not
    graded: bool = False  # mostly zeros, and the rest vary in size, as abundances do and fingerprints do not
    smooth: tuple[np.ndarray, np.ndarray] | None = None  # some rows and their groups, if they are very smooth spectra

    def kernels(self, *widths: str, favourite: str | None = None, least_ridge: float = 0.0) -> list[Learner]:
        return [KernelLearner(("linear", *widths), favourite=favourite, least_ridge=least_ridge)]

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
        groups_per_d: int = 4,
    ) -> list[Learner]:
        n = int(self.group_counts.sum())
        load = min(n, MOST_BLOCK_ROWS) * len(self.group_counts) / MOST_SEARCHED
        settings = Settings(
            base=BASES[base],
            d=max(1, min(d, self.n_kept, n // groups_per_d)),
            n_blocks=n_blocks,
            n_candidates=max(2, round(n_candidates / max(1, load))),
            projection=projection,
            error_estimate=BASES[base].default_estimate,
            subsample=min(0.8, MOST_BLOCK_ROWS / n),
            soft=True,
            n_refinements=n_refinements,
            screening=screening,
        )
        return [EnsembleLearner(settings)]


def take_survey(data: Training, ordered: bool | None, seed: int) -> tuple[KeptColumns, Survey]:
    (n, p), kept = data.X.shape, choose_columns(data, keep_constant=False)
    rows = evenly_replicated(data)
    surveyed = rows[evenly_spaced(len(rows), sample_size(len(rows), SURVEYED_ROWS))]
    some_rows = data.X[surveyed]
    maybe_ordered = False
    if ordered is None:
        ordered = data.layout is not None or looks_ordered(kept.read(some_rows))
        maybe_ordered = not ordered and may_be_ordered(kept.read(some_rows))
    # One channel of one length is a table of signals, which may be spectra.
    layout = data.layout if ordered and data.layout and data.layout.length < p else None
    if ordered or data.layout:
        kept = choose_columns(data, keep_constant=True)
    survey = Survey(
        group_counts=data.group_counts,
        n_kept=kept.count(p),
        ordered=ordered,
        aligned=ordered and not layout and are_aligned(kept.read(some_rows)),
        mostly_zeros=bool(2 * np.count_nonzero(data.X.data if is_sparse(data.X) else data.X) < n * p),
        maybe_ordered=maybe_ordered,
        layout=layout,
    )
    if survey.mostly_zeros:
        survey = replace(survey, graded=are_graded(kept.read(some_rows)))
    if survey.aligned and are_smooth(kept.read(some_rows)):
        survey = replace(survey, smooth=(kept.read(some_rows), data.group_of[surveyed]))
    if not survey.ordered and not survey.mostly_zeros:
        correlated = find_correlated(kept.read(data.X[rows[evenly_spaced(len(rows), CORRELATED_ROWS)]]), seed)
        survey = replace(survey, correlated=correlated)
    return kept, survey
