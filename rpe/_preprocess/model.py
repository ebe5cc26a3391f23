"""The input stage of one model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rpe._inputs.aligning import find_namesakes
from rpe._inputs.containers import is_sparse
from rpe._inputs.ignoring import can_be_zeroed, zeroed
from rpe._inputs.layout import Layout
from rpe._inputs.table import CHUNK_ROWS, CHUNK_VALUES, Data, Table, chunks, open_table
from rpe._inputs.windows import are_windows, not_a_table, open_windows, window_chunks
from rpe._preprocess.filling.model import Filler, Imputer
from rpe._preprocess.step import Rows, Step
from rpe._preprocess.windows.model import Resampler
from rpe._scoring.record import Record, cached_property


class Stage(Record):
    n_features: int  # that the caller gives
    feature_names: list[str] | None
    steps: tuple[Step, ...]
    ignored: np.ndarray | None = None  # columns that count the rows. They are read as 0, as they were in the fit.
    namesakes: np.ndarray | None = None  # of a panel, if the whole table repeated one of its names: `find_namesakes`

    @cached_property
    def fills(self) -> bool:
        return any(step.fills for step in self.steps)

    @property
    def imputer(self) -> Imputer | None:
        return next((step.imputer for step in self.steps if isinstance(step, Filler)), None)

    @cached_property
    def resampler(self) -> Resampler | None:
        """The first step of a model of windows. Its features are then the channels."""
        return next((step for step in self.steps[:1] if isinstance(step, Resampler)), None)

    @property
    def layout(self) -> Layout | None:
        """Where a window's channels lie in the rows that the scorer takes. None for a model of tables."""
        return None if self.resampler is None else self.resampler.layout

    def of_panel(self, columns: np.ndarray) -> "Stage":
        """One that takes only these columns, which are the ones that its steps were fitted to."""
        names = self.feature_names and [self.feature_names[j] for j in columns]
        ignored = np.flatnonzero(np.isin(columns, () if self.ignored is None else self.ignored))
        namesakes = find_namesakes(self.feature_names, columns)
        return Stage(len(columns), names, self.steps, ignored if len(ignored) else None, namesakes)

    def prepare(self) -> None:
        for step in self.steps:
            step.prepare()

    def open(self, X: Any) -> Table:
        """Checks the names and shape of whatever the caller passed. The values of a table of windows are `Windows`."""
        if self.resampler is not None and type(X) is not Table:
            windows = open_windows(X, self.n_features, self.feature_names)
            return Table(windows, windows.names)
        try:
            if self.ignored is None or type(X) is Table:
                return open_table(X, self.n_features, self.feature_names)
            return self._open_ignoring(X, self.ignored)
        except ValueError:
            if are_windows(X):
                raise ValueError(f"This model was fitted on a table. {not_a_table(X)}") from None
            raise

    def _open_ignoring(self, X: Any, ignored: np.ndarray) -> Table:
        if can_be_zeroed(X) and X.shape[1] == self.n_features:  # before it is converted, so that ids may be text
            return open_table(zeroed(X, ignored), self.n_features, self.feature_names)
        table = open_table(X, self.n_features, self.feature_names)
        return table._replace(values=zeroed(table.values, ignored))

    def chunks(self, table: Table, most_rows: int = CHUNK_ROWS) -> Iterator[tuple[slice, Data]]:
        """Checks the cells, a bounded number of rows at a time."""
        if (layout := self.layout) is not None:
            size = max(1, min(most_rows, CHUNK_VALUES // max(layout.width, layout.n_channels * table.values.longest)))
            for rows, windows in window_chunks(table.values, self.feature_names, allow_nan=self.fills, size=size):
                self.steps[0].check(windows, windows.names, rows.start)
                yield rows, windows
            return
        if any(step.makes_dense or not is_sparse(table.values) for step in self.steps):  # a step copies its rows
            most_rows = min(most_rows, max(1, CHUNK_VALUES // self.n_features))
        for rows, given in chunks(table, self.feature_names, allow_nan=self.fills, most_rows=most_rows):
            for step in self.steps:
                step.check(given, table.names or self.feature_names, rows.start or 0)
            yield rows, given

    def run(self, given: Data, n_jobs: int | None, fill: bool = True) -> Rows:
        """One chunk of rows, as the scorer takes it or, without `fill`, as typicality does."""
        rows = Rows(given)
        for step in self.steps:
            rows = step.apply(rows, n_jobs) if fill else step.apply_keeping_gaps(rows, n_jobs)
        return rows

    def run_both_ways(self, given: Data, n_jobs: int | None) -> tuple[Rows, Rows]:
        """`run` without `fill` and with it. They share every step that comes before any gap is touched."""
        if self.resampler is not None and given.has_gaps():
            return self.run(given, n_jobs, fill=False), self.run(given, n_jobs)
        unfilled = replace(self, steps=self.steps[: len(self.steps) - self.fills]).run(given, n_jobs)
        return unfilled, self.steps[-1].apply(unfilled, n_jobs) if self.fills else unfilled

    def trace(self, given: Data, n_jobs: int | None) -> list[Rows]:
        """One chunk of rows as it was given, and after each step."""
        trace = [Rows(given)]
        for step in self.steps:
            trace.append(step.apply(trace[-1], n_jobs))
        return trace

    def carry_back(self, contributions: np.ndarray, trace: list[Rows]) -> np.ndarray:
        """Turns contributions[row, output, column] of the scorer's columns into those of the caller's."""
        for number, step in reversed(list(enumerate(self.steps))):
            contributions = step.carry_back(contributions, trace[number], trace[number + 1])
        return contributions
