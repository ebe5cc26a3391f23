"""Where a fit's work runs, and the progress bar that follows it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from rpe._parallel import Operation, count_threads, run
from rpe._training import cluster

T = TypeVar("T")


@dataclass(frozen=True)
class Runner:
    n_jobs: int | None = None
    verbose: int = 0
    local: bool = False  # never hand work to a joblib backend
    bar: Any = None

    @property
    def scoring_jobs(self) -> int | None:
        """n_jobs, or 1 inside joblib's threads (a threaded GridSearchCV), where the cores are already shared out."""
        return 1 if self.n_jobs is None and cluster.inside_joblib_thread() else self.n_jobs

    @property
    def n_threads(self) -> int:
        return count_threads(self.scoring_jobs)

    @property
    def quiet(self) -> "Runner":
        """For a fit that is too small to be worth a progress bar, or a cluster's round trip."""
        return replace(self, verbose=0, local=True)

    @contextmanager
    def progress(self, total: int, unit: str) -> Iterator["Runner"]:
        """A runner whose work advances a bar, if this one is verbose."""
        if not self.verbose:
            yield self
            return
        from tqdm.auto import tqdm

        with tqdm(total=total, unit=unit, desc="Fitting") as bar:
            yield replace(self, verbose=0, bar=bar)

    def advance(self, n_units: int) -> None:
        if self.bar is not None:
            self.bar.update(n_units)

    @property
    def has_workers(self) -> bool:
        return not self.local and cluster.is_configured()

    def map(self, operation: Operation[Any], n_units: int, grain: int = 1, compiled: bool = True) -> list[Any]:
        """The results of a picklable operation on consecutive ranges that cover every unit.

        An operation that is not `compiled` gains nothing from threads, so an explicit n_jobs gives it processes.
        """
        wants_processes = not compiled and self.n_jobs and self.n_threads > 1 and not cluster.inside_dask_task()
        if self.has_workers or wants_processes:
            return cluster.distribute(operation, n_units, grain, compiled, self.n_jobs, self.advance)
        if not compiled:
            return cluster.run_foreign(operation, 0, n_units, grain, self.advance)
        return run(operation, 0, n_units, self.n_threads, grain, None if self.bar is None else self.advance)
