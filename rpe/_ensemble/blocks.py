"""The operation "fit blocks a to b" for the compiled base classifiers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.common.matrix import Matrix
from rpe._core.ensemble import sampling, search, span
from rpe._core.ensemble.members import fit_members
from rpe._core.ensemble.plan import Plan
from rpe._ensemble.bases import Sizes
from rpe._ensemble.members import Members
from rpe._ensemble.projections import AxisProjections, DenseProjections, Projections
from rpe._ensemble.settings import Settings
from rpe._ensemble.span import Span
from rpe._inputs.table import Data
from rpe._parallel import STOP
from rpe._scoring.packs import count_packs
from rpe._scoring.record import aligned_empty
from rpe._scoring.scaling import Scaling
from rpe._training.splits import Subsample, edges


class Winners(NamedTuple):
    candidates: np.ndarray
    ks: np.ndarray
    errors: np.ndarray  # weighted counts


class FittedBlocks(NamedTuple):
    """A range of blocks. Votes are integer totals for each row and class."""

    projections: Projections
    members: Members
    errors: np.ndarray
    out_of_bag: np.ndarray
    counted: np.ndarray | None  # the votes that the error estimate counted, if they were asked for


@dataclass(frozen=True)
class Blocks:
    """All that a worker needs to fit any range of blocks. Ranges must start on a pack."""

    settings: Settings
    X: Data
    y: np.ndarray
    class_weights: np.ndarray
    scaling: Scaling
    subsample: Subsample
    ks: np.ndarray
    use_float64: bool
    count_votes: bool
    seed: int
    span: Span | None = None
    cumulative: np.ndarray | None = None  # of each fold's feature weights, for screened or refined axes
    by_column: Any = None  # the CSC twin of sparse X, for axes

    def sampler(self) -> sampling.Sampler:
        rank = len(self.span.pivots) if self.span else 0
        return sampling.Sampler(
            self.settings.projection, self.X.shape[1], self.settings.d, self.seed, rank, self.cumulative
        )

    def _plan(self) -> Plan:
        settings = self.settings
        return Plan(
            self.subsample.bags(),
            base=settings.base.name,
            d=settings.d,
            n_candidates=settings.n_candidates,
            error_estimate=settings.error_estimate,
            ks=self.ks,
            weights=self.class_weights,
            use_float64=self.use_float64,
            soft=settings.soft,
        )

    def search(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> Winners:
        n = last - first
        winners = Winners(np.zeros(n, np.int64), np.ones(n, np.int32), np.zeros(n))
        if self.span:
            X, scaling = Matrix(self.span.coordinates), Scaling.identity(len(self.span.pivots))
        else:
            X, scaling = Matrix(self.X, self.by_column), self.scaling
        search.search_blocks(
            self._plan(),
            self.sampler(),
            X,
            centre=scaling.centre,
            scale=scaling.scale,
            first_block=first,
            winners=winners.candidates,
            ks=winners.ks,
            errors=winners.errors,
            n_threads=n_threads,
            flags=flags,
        )
        return winners

    def draw(self, blocks: np.ndarray, candidates: np.ndarray, n_threads: int, flags: np.ndarray) -> Projections:
        """The projections of candidates[i] in blocks[i]."""
        shape, sampler = (count_packs(len(candidates)), self.settings.d), self.sampler()
        centre, scale = self.scaling
        if self.settings.projection == "axis":
            features = np.empty((*shape, PACK), np.int64)
            sampling.draw_features(sampler, blocks, candidates, features)
            return AxisProjections(centre=centre[features], scale=scale[features], features=features)
        matrices = aligned_empty((*shape, self.X.shape[1], PACK), np.float32)
        if self.span:
            span.lift(
                sampler,
                Matrix(self.X),
                centre=centre,
                scale=scale,
                pivots=self.span.pivots,
                factor=self.span.coordinates[self.span.pivots],
                all_blocks=blocks,
                winners=candidates,
                out=matrices,
                n_threads=n_threads,
                flags=flags,
            )
        else:
            sampling.draw_matrices(sampler, blocks, candidates, matrices, n_threads, flags)
        return DenseProjections(centre=centre.copy(), scale=scale.copy(), matrices=matrices)

    @property
    def sizes(self) -> Sizes:
        n_dense = 0 if self.settings.projection == "axis" else self.X.shape[1]
        return Sizes(self.settings.d, n_dense, edges(self.subsample.kept), self.use_float64)

    def fit(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> FittedBlocks | None:
        winners = self.search(first, last, n_threads, flags)
        if flags[STOP]:
            return None
        projections = self.draw(np.arange(first, last, dtype=np.int64), winners.candidates, n_threads, flags)
        ks = np.pad(winners.ks, (0, -len(winners.ks) % PACK), "edge").reshape(-1, PACK)
        members, outputs = self.settings.base.empty_members(self.sizes, ks, self.class_weights)
        n_threads = min(n_threads, projections.n_packs)
        out_of_bag = np.zeros((n_threads, len(self.y), len(self.class_weights)), np.int64)
        counted = np.zeros_like(out_of_bag) if self.count_votes else None
        fit_members(
            self._plan(),
            projections.projector,
            Matrix(self.X),
            first_block=first,
            n_blocks=last - first,
            ks=ks,
            out_of_bag=out_of_bag,
            counted=counted,
            n_threads=n_threads,
            flags=flags,
            **outputs,
        )
        counted = None if counted is None else counted.sum(axis=0)
        return FittedBlocks(projections, members, winners.errors, out_of_bag.sum(axis=0), counted)
