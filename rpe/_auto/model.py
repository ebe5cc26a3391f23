"""The sum of a mixture's parts."""

from functools import reduce
from itertools import groupby

import numpy as np

from rpe._auto.parts.kernel import KernelSum
from rpe._auto.parts.part import Part
from rpe._auto.rows import KeptColumns, StoredRows
from rpe._auto.views.view import View
from rpe._inputs.cells import some
from rpe._inputs.table import Data, evenly_spaced
from rpe._scoring.explanation import as_outputs, settle, widen
from rpe._scoring.identical import evened, identical_columns
from rpe._scoring.record import cached_property
from rpe._scoring.scorer import Scorer, by_chunks

#: Rows go through the views in chunks of about this many values, which stay in cache, but of no fewer rows than a
#: kernel needs to pay for reading its landmarks.
CHUNK_VALUES, LEAST_CHUNK, MOST_VALUES = 2**16, 24, 2**22
#: The most training rows whose explanations make the importances. More make them steadier, and slower.
N_PROBES = 100
#: Within a fit, they are as many as can be scored in PROBE_BUDGET multiply-adds, but at least LEAST_PROBES. Explaining
#: convolutions would otherwise take longer than fitting them.
PROBE_BUDGET, LEAST_PROBES = 2**26, 16


class SumOfParts(Scorer):
    """Logits are sharpness * (intercept + the parts' scores)."""

    description = "mixture"
    gives_logits = True

    kept: KeptColumns
    parts: tuple[Part, ...]  # those that share a view are adjacent
    intercept: np.ndarray
    sharpness: float

    @cached_property
    def by_view(self) -> list[tuple[View, list[Part]]]:
        return [(view, list(parts)) for view, parts in groupby(self.parts, lambda part: part.view)]

    @cached_property
    def _widest(self) -> int:
        n_kept = self.kept.count(self.n_features)
        return max([n_kept, *(view.width(n_kept) for view, _ in self.by_view)])

    @cached_property
    def _cost(self) -> float:
        n_kept = self.kept.count(self.n_features)
        return sum(view.cost(n_kept) for view, _ in self.by_view) + sum(part.cost for part in self.parts)

    def prepare(self) -> None:
        for part in self.parts:
            part.prepare()

    def see(self, view: View, rows: np.ndarray, X: Data) -> Data:
        """What the view gives its parts. `rows` are the kept columns of X."""
        return view.transform(rows)

    def _logits(self, rows: np.ndarray, X: Data = None) -> np.ndarray:
        total = np.empty((len(rows), self.n_classes))
        total[:] = self.intercept
        for view, parts in self.by_view:
            seen = self.see(view, rows, X)
            for part in parts:
                total += part.class_scores(seen)
        return total * self.sharpness

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        size = min(max(CHUNK_VALUES // self._widest, LEAST_CHUNK), max(1, MOST_VALUES // self._widest))
        return by_chunks(lambda X: self._logits(self.kept.read(X), X), X, (self.n_classes,), size, self._cost, n_jobs)


class Mixture(SumOfParts):
    """A sum of parts that can also explain a row."""

    rows: StoredRows | None  # None with keep_rows=False
    mean: np.ndarray  # of the training rows, as `kept` reads them
    exposed: np.ndarray | None = None  # with keep_rows=False: any classes of too few subjects to be hidden

    def lacks(self, method: str) -> ValueError:
        return ValueError(f"This model was saved without what {method} needs. Fit it again.")

    def refuse_to_expose(self, classes: np.ndarray) -> None:
        """For whatever writes the model out to be passed on."""
        if self.exposed is not None:
            raise ValueError(
                f"Class {some(classes[self.exposed].tolist())} has fewer than three subjects, so the file would give "
                "their rows away, which keep_rows=False promises not to. Drop the class or merge it with another, or "
                "fit with keep_rows=True and guard the file as you do the data."
            )

    @cached_property
    def _base_logits(self) -> np.ndarray:
        return self._logits(self.mean[None])

    @cached_property
    def base_values(self) -> np.ndarray:
        return as_outputs(self._base_logits)[0]

    @cached_property
    def _baselines(self) -> list[np.ndarray]:
        return [view.transform(self.mean[None]) for view, _ in self.by_view]

    def _attribute_kept(self, rows: np.ndarray, toward: np.ndarray | None = None) -> np.ndarray:
        """[row, output, kept column]. `toward` is as in `as_outputs`."""
        with np.errstate(all="ignore"):
            logits, values = np.tile(self.intercept, (len(rows), 1)), np.zeros((1, 1, rows.shape[1]))
            for (view, parts), baseline in zip(self.by_view, self._baselines):
                seen = view.transform(rows)
                for part in parts:
                    logits += part.class_scores(seen)
                slopes = reduce(np.add, (part.slopes(seen, baseline, toward) for part in parts))
                attribute = view.attribute if toward is None else view.attribute_roughly
                values = values + attribute(rows, self.mean[None], slopes)
            change = as_outputs(logits * self.sharpness - self._base_logits, toward)
            values = np.broadcast_to(values, (*change.shape, rows.shape[1]))
            return settle(values * self.sharpness, change, rows != self.mean)

    @property
    def _explained_together(self) -> int:
        n_stored = max([0, *(part.coefficients.shape[2] for part in self.parts if isinstance(part, KernelSum))])
        return max(1, 8 * CHUNK_VALUES // (max(self._widest, n_stored) * self.n_classes))

    def attribute(self, X: Data, n_jobs: int | None) -> np.ndarray:
        shape, cost = (len(self.base_values), self.n_features), 10 * self._cost

        def attribute_chunk(X: Data) -> np.ndarray:
            return widen(self._attribute_kept(self.kept.read(X)), self.kept.columns, self.n_features)

        return by_chunks(attribute_chunk, X, shape, self._explained_together, cost, n_jobs)

    @property
    def affordable_probes(self) -> int:
        return int(np.clip(PROBE_BUDGET // (1 + self._cost), LEAST_PROBES, N_PROBES))

    def importances_on(
        self, rows: np.ndarray, labels: np.ndarray, n_probes: int = N_PROBES, quick: bool = False
    ) -> np.ndarray:
        """How far each feature's contributions push some training rows toward their own classes, scaled to sum to 1.

        `quick` traces one sum of the outputs in place of each, and lets the views be rough.
        """
        probes = np.argsort(labels, kind="stable")[
            evenly_spaced(len(rows), max(n_probes, min(self.n_classes, N_PROBES)))
        ]
        Y = np.eye(self.n_classes)[labels[probes]]
        toward, pushes = Y - Y.mean(axis=0), np.zeros(rows.shape[1])
        size = max(self._explained_together, CHUNK_VALUES // self._widest) if quick else self._explained_together
        for first in range(0, len(probes), size):
            chunk = slice(first, first + size)
            if quick:
                pushes += self._attribute_kept(rows[probes[chunk]], toward[chunk]).sum(axis=(0, 1))
            else:
                pushes += np.einsum("ro,roj->j", as_outputs(toward[chunk]), self._attribute_kept(rows[probes[chunk]]))
        pushes = np.maximum(evened(pushes, identical_columns(rows)), 0)
        return widen(pushes / pushes.sum() if pushes.any() else pushes, self.kept.columns, self.n_features)

    @cached_property
    def importances(self) -> np.ndarray:
        assert self.rows is not None
        return self.importances_on(self.rows.read(), self.rows.labels)
