"""Each compiled stage alone, on one thread."""

from dataclasses import replace

import numpy as np

from rpe._auto.views.axes import fit_covariance
from rpe._auto.views.correlated import find_correlated
from rpe._auto.views.quantiles import fit_quantiles
from rpe._auto.views.ranks import fit_ranks
from rpe._core.common import algebra
from rpe._core.common.matrix import Matrix
from rpe._core.common.moments import moments
from rpe._core.common.stretches import shapes_of
from rpe._core.common.summary import summarise
from rpe._core.mixture.normal_equations import add_rows, as_sums, new_scratch, solve_sums
from rpe._core.mixture.ridge import fit_ridge
from rpe._core.mixture.rowwise import LinearScorer, rescaled, unit_roots
from rpe._core.typicality.extent import extents
from rpe._ensemble.bases import BASES
from rpe._ensemble.blocks import Blocks
from rpe._ensemble.fit import fit_votes, plan_blocks
from rpe._ensemble.settings import Settings
from rpe._ensemble.span import gram_matrix
from rpe._parallel import new_flags
from rpe._training.data import Training
from rpe._training.runner import Runner

from .data import sample

N_BLOCKS = 64


def planned(base: str, projection: str, n: int = 200, p: int = 166, n_candidates: int = 50) -> Blocks:
    settings = Settings(BASES[base], 5, N_BLOCKS, n_candidates, projection, "loo")
    return plan_blocks(Training(*sample(n, p), np.ones(2)), settings, 0, Runner(1))


class Search:
    params = (["lda", "qda", "knn"], ["haar", "axis"])
    param_names = ("base", "projection")

    def setup(self, base: str, projection: str) -> None:
        self.blocks, self.single = planned(base, projection), planned(base, projection, n_candidates=1)

    def time_fewer_bits(self, *_: str) -> None:
        self.blocks.search(0, N_BLOCKS, 1, new_flags(N_BLOCKS))

    def time_float64(self, *_: str) -> None:
        replace(self.blocks, use_float64=True).search(0, N_BLOCKS, 1, new_flags(N_BLOCKS))

    def time_members(self, *_: str) -> None:
        self.single.fit(0, N_BLOCKS, 1, new_flags(N_BLOCKS))


class Stages:
    def setup(self) -> None:
        self.narrow, self.wide = planned("qda", "haar"), planned("qda", "haar", 100, 5000)
        self.keys = np.arange(N_BLOCKS, dtype=np.int64), np.zeros(N_BLOCKS, np.int64)
        self.projections = self.narrow.draw(*self.keys, 1, new_flags()).projector
        self.positive = np.eye(500) + 1

    def time_haar_sampling(self) -> None:
        self.narrow.draw(*self.keys, 1, new_flags())

    def time_projection(self) -> None:
        self.projections.project(Matrix(self.narrow.X), 0, N_BLOCKS // 16)

    def time_lifting(self) -> None:
        self.wide.draw(*self.keys, 1, new_flags())

    def time_gram(self) -> None:
        gram_matrix(self.wide.X, self.wide.scaling, 1)

    def time_summary(self) -> None:
        summarise(Matrix(self.wide.X))

    def time_cholesky(self) -> None:
        algebra.cholesky(self.positive)

    def time_correlated_columns(self) -> None:
        find_correlated(self.wide.X, 0)


class LargeSystems:
    """The products and factorisations of a fit to many rows."""

    size = 2000

    def setup(self) -> None:
        self.rows, self.targets = sample(self.size, self.size)[0], np.ones((self.size, 2))
        self.positive, self.scratch = np.eye(self.size) + 1, new_scratch(self.size + 2)
        self.sums, self.ones = as_sums(self.positive, self.size + 2), np.ones(self.size)

    def time_sums_of_products(self) -> None:
        add_rows(self.sums, self.rows, self.targets, self.ones, self.ones, self.scratch)

    def time_solution(self) -> None:
        solve_sums(self.sums.copy(), self.size, 2, new_flags())

    def time_solution_with_held_out_scores(self) -> None:
        fit_ridge(
            kernel=self.positive, ridge=self.ones, Y=self.targets, starts=np.arange(self.size + 1, dtype=np.int64)
        )


class Views:
    """The views that are compiled, besides the convolutions."""

    def setup(self) -> None:
        self.rows = np.random.default_rng(0).uniform(-1, 1, (100, 64 * 256))
        self.ranks = fit_ranks(self.rows, 0)
        self.quantiles = fit_quantiles(self.rows, 0, n_channels=1, length=5000)
        self.covariance = fit_covariance(self.rows, 0, n_channels=64, length=256)

    def time_ranks(self) -> None:
        self.ranks.transform(self.rows)

    def time_interval_quantiles(self) -> None:
        self.quantiles.transform(self.rows)

    def time_covariance(self) -> None:
        self.covariance.transform(self.rows)


class Passes:
    """What each row meets on its way through a fit or a mixture."""

    def setup(self) -> None:
        self.rows, y = sample(100, 5000)
        coefficients = self.rows[:3].astype(np.float32).astype(float)
        self.line = LinearScorer(coefficients, intercept=np.zeros(3), columns=None, weight=1.0, limit=1.5)
        settings = Settings(BASES["qda"], 3, 160, 2, "axis", "loo", soft=True)
        self.ensemble = fit_votes(Training(self.rows, y, np.ones(2)), settings, 0, Runner(1)).ensemble

    def time_checks(self) -> None:
        Matrix(self.rows).first_nonfinite()
        extents(Matrix(self.rows), 5000)

    def time_moments(self) -> None:
        moments(self.rows)

    def time_roots(self) -> None:
        unit_roots(rescaled(self.rows, 1e100, 0.5))

    def time_linear_scores(self) -> None:
        self.line.score(self.rows)

    def time_stretches(self) -> None:
        shapes_of(self.rows[:12], 12, 100)

    def time_axis_votes(self) -> None:
        self.ensemble.shares(self.rows, 1)

    def time_vote_slopes(self) -> None:
        self.ensemble.slopes.of_shares(self.rows, self.rows[:1], np.ones(2))
