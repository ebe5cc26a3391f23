"""All that an `rpe.Model` holds, and how rows pass through it: first the input stage, then the scorer."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rpe._inputs.table import CHUNK_VALUES, dense
from rpe._inputs.windows import Windows
from rpe._limits import require_memory
from rpe._preprocess.batches.population import Population
from rpe._preprocess.model import Stage
from rpe._preprocess.step import Rows
from rpe._scoring.explanation import Explanation, as_outputs
from rpe._scoring.record import Record
from rpe._scoring.scorer import Scorer
from rpe._uncertainty.drift.model import Baseline
from rpe._uncertainty.guard import Guard
from rpe._uncertainty.sets import Sets
from rpe._uncertainty.typicality.model import Typicality


class Contents(Record):
    stage: Stage
    scorer: Scorer
    classes: np.ndarray
    metadata: str  # JSON
    typicality: Typicality | None = None
    sets: Sets | None = None
    population: Population | None = None
    guard: Guard | None = None
    baseline: Baseline | None = None

    def prepare(self) -> None:
        self.stage.prepare()
        self.scorer.prepare()
        if self.typicality is not None:
            self.typicality.prepare()

    def map(
        self,
        X: Any,
        function: Callable[[Rows], Any],
        shape: tuple[int, ...],
        n_jobs: int | None,
        dtype: Any = float,
        fill: bool = True,
    ) -> np.ndarray:
        """Applies `function`, which gives an array of `shape` for each row, to X as it leaves the input stage."""
        stage = self.stage
        table = stage.open(X)
        out = np.empty((table.values.shape[0], *shape), dtype)
        for chunk, given in stage.chunks(table):
            out[chunk] = function(stage.run(given, n_jobs, fill))
        return out

    @property
    def logit_shift(self) -> np.ndarray | None:
        return None if self.population is None else self.population.logit_shift

    @property
    def commonest_class(self) -> int:
        """The number of the class that a row without evidence gets, or 0 if the model does not keep its priors."""
        shift = 0 if self.logit_shift is None else self.logit_shift
        return 0 if self.guard is None else int((self.guard.log_priors + shift).argmax())

    def scores(self, rows: Rows, n_jobs: int | None) -> np.ndarray:
        """[row, class], under the class shares that `adapt` was given, if any."""
        scores, shift = self.under_priors(self.guarded(rows), n_jobs), self.logit_shift
        return scores if shift is None else scores + shift

    def guarded(self, rows: Rows) -> Rows:
        return rows if self.guard is None else self.guard.apply(rows)

    def under_priors(self, rows: Rows, n_jobs: int | None) -> np.ndarray:
        """[row, class]. Those of a row that is broken, or lacks important features, move toward the class priors."""
        scores = self.scorer.scores(rows.values, n_jobs)
        return scores if rows.trust is None else rows.trust.temper(scores, rows.trust.log_priors)

    def typicalities(self, X: Any, n_jobs: int | None) -> np.ndarray:
        typicality = self.typicality
        if typicality is None:
            raise self.scorer.lacks("typicality")
        return self.map(X, lambda rows: typicality.p_values(rows.values, n_jobs), (), n_jobs, fill=False)

    def in_sets(self, rows: Rows, coverage: float, n_jobs: int | None) -> np.ndarray:
        """[row, class]. The probabilities must be those that `sets` was calibrated on, under the training priors."""
        assert self.sets is not None
        rows = self.guarded(rows)
        probabilities = self.scorer.probabilities(self.under_priors(rows, n_jobs))
        return self.sets.members(probabilities, coverage, rows.trust)

    def explain(self, X: Any, n_jobs: int | None) -> Explanation:
        stage, base_values = self.stage, self.scorer.base_values
        table = stage.open(X)
        (n, *shape), n_outputs = table.values.shape, len(base_values)
        shape += [table.values.longest] if stage.layout else []
        size = math.prod(shape)
        require_memory(8 * n * size * (n_outputs + 1), "Explain fewer rows at a time.", "This explanation")
        values, bases, data = np.zeros((n, *shape, n_outputs)), np.tile(base_values, (n, 1)), np.empty((n, *shape))
        most_rows = max(1, CHUNK_VALUES // (max(size, self.scorer.n_features) * n_outputs))
        for chunk, given in stage.chunks(table, most_rows):
            if isinstance(given, Windows):
                given.copy_into(data[chunk])
            else:
                data[chunk] = dense(given)
            trace = stage.trace(given, n_jobs)
            contributions = self.scorer.attribute(trace[-1].values, n_jobs)
            if (trust := self.guarded(trace[-1]).trust) is not None:
                contributions = contributions * trust.share[:, None]
                bases[chunk] = trust.temper(base_values, as_outputs(trust.log_priors[None]))
            contributions = stage.carry_back(contributions, trace)
            # The windows of this chunk may be shorter than the longest.
            values[chunk, ..., : contributions.shape[-1], :] = np.moveaxis(contributions, 1, -1)
        if self.logit_shift is not None:
            bases += as_outputs(self.logit_shift[None])
        if n_outputs == 1:
            values, bases = values[..., 0], bases[:, 0]
        return Explanation(values, bases, data, stage.feature_names and list(stage.feature_names))


def contents_of(model: Any) -> Contents:
    """The one way into an `rpe.Model`, for the rest of the package."""
    return model._contents
