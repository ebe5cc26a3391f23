"""The operation "fit blocks a to b" when the base is any scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from rpe._averaging.averaged.fit import reseeded
from rpe._averaging.averaged.model import foreign_votes
from rpe._core.common.loops import PACK
from rpe._core.ensemble.members import VOTE_UNIT
from rpe._ensemble.bases import Foreign
from rpe._ensemble.blocks import Blocks, FittedBlocks, Winners
from rpe._ensemble.members import ForeignMembers
from rpe._parallel import DONE, STOP
from rpe._training.splits import LEFT_OUT, TRAINING, VALIDATION


class ForeignBlocks(Blocks):
    @property
    def _estimator(self) -> Any:
        assert isinstance(self.settings.base, Foreign)
        return self.settings.base.estimator

    def _candidates(self, block: int, flags: np.ndarray) -> Iterator[np.ndarray]:
        """The rows under each of a block's candidates."""
        for start in range(0, self.settings.n_candidates, PACK):
            candidates = np.arange(start, min(start + PACK, self.settings.n_candidates), dtype=np.int64)
            projections = self.draw(np.full_like(candidates, block), candidates, 1, flags)
            yield from projections.project(self.X, 0)[: len(candidates)]

    def _train(self, base: Any, Z: np.ndarray, rows: np.ndarray, errors: list[Exception] | None = None) -> Any:
        """A degenerate projection must not end the fit, so a member that cannot be fitted votes by class size."""
        y, weighted = self.y[rows], self.class_weights.min() < 1
        weights = self.class_weights[y] / max(self.class_weights[y].mean(), 1e-300)
        options = {"sample_weight": weights} if weighted and has_fit_parameter(base, "sample_weight") else {}
        try:
            return clone(base).fit(Z[rows], y, **options)
        except (ValueError, np.linalg.LinAlgError) as error:
            if errors is not None:
                errors.append(error)
            return DummyClassifier().fit(Z[rows], y, sample_weight=weights + 1e-300)

    def _counted_votes(self, base: Any, Z: np.ndarray, roles: np.ndarray, soft: bool) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the error estimate counts, and the votes on them."""
        K, estimate, rows = len(self.class_weights), self.settings.error_estimate, np.flatnonzero(roles == TRAINING)
        if estimate == "loo":
            votes = [foreign_votes(self._train(base, Z, rows[rows != i]), Z[i : i + 1], K, soft) for i in rows]
            return rows, np.concatenate(votes)
        counted = np.flatnonzero(roles == VALIDATION) if estimate == "split" else rows
        if not len(counted):
            return counted, np.zeros((0, K))
        return counted, foreign_votes(self._train(base, Z, rows), Z[counted], K, soft)

    def search(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> Winners:
        n, bags = last - first, self.subsample.bags()
        winners = Winners(np.zeros(n, np.int64), np.ones(n, np.int32), np.full(n, np.inf))
        for i in range(n):
            base, roles = reseeded(self._estimator, self.seed, first + i), bags.roles(first + i)
            for candidate, Z in enumerate(self._candidates(first + i, flags)):
                if flags[STOP] or winners.errors[i] == 0:
                    break
                rows, votes = self._counted_votes(base, Z, roles, soft=False)
                missed = np.bincount(self.y[rows], 1 - votes[np.arange(len(rows)), self.y[rows]], votes.shape[1])
                if (error := (missed * self.class_weights).sum()) < winners.errors[i]:
                    winners.candidates[i], winners.errors[i] = candidate, error
            flags[DONE + i] = 1
        return winners

    def fit(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> FittedBlocks | None:
        winners, bags, soft = self.search(first, last, n_threads, flags), self.subsample.bags(), self.settings.soft
        projections = self.draw(np.arange(first, last, dtype=np.int64), winners.candidates, 1, flags)
        estimators = []
        out_of_bag = np.zeros((len(self.y), len(self.class_weights)), np.int64)
        counted = np.zeros_like(out_of_bag) if self.count_votes else None
        for pack, start in enumerate(range(first, last, PACK)):
            for block, Z in zip(range(start, last), projections.project(self.X, pack)):
                if flags[STOP]:
                    return None
                base, roles = reseeded(self._estimator, self.seed, block), bags.roles(block)
                member = self._train(base, Z, _kept_rows(roles))
                estimators.append(member)
                if (left_out := roles == LEFT_OUT).any():
                    out_of_bag[left_out] += _whole(foreign_votes(member, Z[left_out], out_of_bag.shape[1], soft))
                if counted is not None:
                    rows, votes = self._counted_votes(base, Z, roles, soft)
                    counted[rows] += _whole(votes)
        return FittedBlocks(projections, ForeignMembers(estimators), winners.errors, out_of_bag, counted)

    def check_base(self, flags: np.ndarray) -> None:
        """A base that fits no candidate of the first blocks is at fault itself, and its error is the answer."""
        bags = self.subsample.bags()
        for block in range(-(-200 // self.settings.n_candidates)):
            for Z in self._candidates(block, flags):
                errors: list[Exception] = []
                self._train(self._estimator, Z, _kept_rows(bags.roles(block)), errors)
                if not errors:
                    return
        raise errors[0]


def _kept_rows(roles: np.ndarray) -> np.ndarray:
    return np.flatnonzero((roles == TRAINING) | (roles == VALIDATION))


def _whole(votes: np.ndarray) -> np.ndarray:
    return np.rint(votes * VOTE_UNIT).astype(np.int64)
