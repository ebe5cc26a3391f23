"""Hands ranges of an operation to the workers of the joblib backend that the caller has configured."""

import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from rpe._parallel import Operation, count_threads, run, run_here, split

#: How often work is sent to workers that die. More outlast a worse cluster, and take longer to give up on fatal work.
ATTEMPTS = 3
#: These send a large array to a worker once, however many tasks take it, so they can be given short ranges.
#: Any other backend gets one range a worker.
RANGES_PER_WORKER = {"DaskDistributedBackend": 4, "LokyBackend": 4}


def _backend() -> tuple[Any, int | None]:
    # A preference for threads yields to a backend that the caller chose, and to no other.
    return get_active_backend(prefer="threads")


def inside_dask_task() -> bool:
    """Whether joblib's dask backend gave this thread its task. Unlike the others, it does not count nesting levels.

    A task that launched more tasks would give up its worker's slot, and send its rows through the cluster again.
    """
    if type(_backend()[0]).__name__ != "DaskDistributedBackend":
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True


def inside_joblib_thread() -> bool:
    is_nested = bool(_backend()[0].nesting_level) or inside_dask_task()
    return is_nested and threading.current_thread() is not threading.main_thread()


def is_configured() -> bool:
    backend = _backend()[0]
    return not (getattr(backend, "uses_threads", False) or backend.nesting_level or inside_dask_task())


def run_foreign(
    operation: Operation[Any], first: int, last: int, grain: int, advance: Callable[[int], None] = lambda _: None
) -> list[Any]:
    """Fits another library's estimators on this thread, since scikit-learn's settings and OpenMP's limit are its own.

    They get no joblib backend: their fits are too many and too small to send anywhere.
    """
    results = []
    with parallel_config("threading", n_jobs=1):
        for start, stop in split(first, last, last - first, grain):
            results.append(run_here(operation, start, stop))
            advance(stop - start)
    return results


def _work(parcel: np.ndarray, first: int, last: int, grain: int, compiled: bool, config: dict[str, Any]) -> list[Any]:
    operation = pickle.loads(parcel.data)
    if compiled:
        return run(operation, first, last, count_threads(None), grain)
    with config_context(**config):
        return run_foreign(operation, first, last, grain)


def distribute(
    operation: Operation[Any],
    n_units: int,
    grain: int,
    compiled: bool,
    n_jobs: int | None,
    advance: Callable[[int], None],
) -> list[Any]:
    """The results of consecutive ranges. Those that are lost with a worker are sent again."""
    backend, configured_jobs = get_active_backend()
    n_jobs = n_jobs or configured_jobs or -1
    ranges = split(0, n_units, effective_n_jobs(n_jobs) * RANGES_PER_WORKER.get(type(backend).__name__, 1), grain)
    # As one array, the operation and all its data are something that joblib knows how to share.
    parcel = np.frombuffer(pickle.dumps(wrap_non_picklable_objects(operation, keep_wrapper=False)), np.uint8)
    return_as = "generator" if backend.supports_return_generator else "list"
    config = get_config()
    results: list[list[Any]] = []
    for attempt in range(1, ATTEMPTS + 1):
        missing = ranges[len(results) :]
        try:
            parallel = Parallel(n_jobs, return_as=return_as, batch_size=1, pre_dispatch="all")
            for parts, (first, last) in zip(
                parallel(delayed(_work)(parcel, *each, grain, compiled, config) for each in missing), missing
            ):
                results.append(parts)
                advance(last - first)
            break
        except (BrokenExecutor, CancelledError):
            if attempt == ATTEMPTS:
                raise
    return [part for parts in results for part in parts]
