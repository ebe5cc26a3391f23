"""Hands ranges of an operation to the workers of the joblib backend that the caller has configured."""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
from joblib.parallel import get_active_backend

from rpe._parallel import Operation, count_threads, run, split

#: How often work is sent to workers that die. More outlast a worse cluster, and take longer to give up on fatal work.
ATTEMPTS = 3
#: These send a large array to a worker once, however many tasks take it, so they can be given short ranges.
#: Any other backend gets one range a worker.
RANGES_PER_WORKER = {"DaskDistributedBackend": 4, "LokyBackend": 4}


def _backend() -> tuple[Any, int | None]:
    # A preference for threads yields to a backend that the caller chose, and to no other.
    return get_active_backend(prefer="threads")


def inside_joblib_thread() -> bool:
    return bool(_backend()[0].nesting_level) and threading.current_thread() is not threading.main_thread()


def is_configured() -> bool:
    backend = _backend()[0]
    return not getattr(backend, "uses_threads", False) and not backend.nesting_level


def _work(parcel: np.ndarray, first: int, last: int, grain: int) -> list[Any]:
    return run(pickle.loads(parcel.data), first, last, count_threads(None), grain)


def distribute(
    operation: Operation[Any], n_units: int, grain: int, n_jobs: int | None, advance: Callable[[int], None]
) -> list[Any]:
    """The results of consecutive ranges. Those that are lost with a worker are sent again."""
    backend, configured_jobs = get_active_backend()
    n_jobs = n_jobs or configured_jobs or -1
    ranges = split(0, n_units, effective_n_jobs(n_jobs) * RANGES_PER_WORKER.get(type(backend).__name__, 1), grain)
    # As one array, the operation and all its data are something that joblib knows how to share.
    parcel = np.frombuffer(pickle.dumps(wrap_non_picklable_objects(operation, keep_wrapper=False)), np.uint8)
    return_as = "generator" if backend.supports_return_generator else "list"
    results: list[list[Any]] = []
    for attempt in range(1, ATTEMPTS + 1):
        missing = ranges[len(results) :]
        try:
            parallel = Parallel(n_jobs, return_as=return_as, batch_size=1, pre_dispatch="all")
            for parts, (first, last) in zip(
                parallel(delayed(_work)(parcel, *each, grain) for each in missing), missing
            ):
                results.append(parts)
                advance(last - first)
            break
        except (BrokenExecutor, CancelledError):
            if attempt == ATTEMPTS:
                raise
    return [part for parts in results for part in parts]
