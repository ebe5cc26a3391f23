"""Runs one operation, "do units a to b", on this machine's threads.

Threaded work never runs on the caller's thread, which only waits. That leaves the caller free to take Ctrl-C
and draw progress. It also makes GCC's OpenMP safe after a fork: libgomp keeps its pool per calling thread, and
hangs in a child that reuses the parent's, but a new thread starts a new pool. The caller works alone, in `run_here`,
on a few rows, on another library's estimators, and while Python exits.

Ctrl-C sets the operation's stop flag. Kernels read the flag themselves, and Python code that runs in an operation calls
`check_stop` between its steps. An operation that starts another passes the stop on.
"""

import operator
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from rpe._core.common.loops import HAS_OPENMP
from rpe._limits import allowed_threads

T = TypeVar("T")

#: Positions in an operation's flags, as in _core/common/workspace.pxd. Unit `first + i` may set flags[DONE + i].
STOP, OUT_OF_MEMORY, DONE = range(3)

#: Below this many multiply-adds, about a millisecond, starting threads costs more than it saves.
SERIAL_WORK = 2e7

#: operation(first, last, n_threads, flags)
Operation = Callable[[int, int, int, np.ndarray], T]


class StoppedError(Exception):
    """Unwinds a thread whose operation was told to stop. The caller sees the cause instead, such as Ctrl-C."""


class _Running(threading.local):
    flags: np.ndarray | None = None  # of the operation that this thread is doing


_running = _Running()


def check_stop() -> None:
    """Ends the operation that this thread is doing, if it was told to stop. Does nothing on any other thread."""
    if _running.flags is not None and _running.flags[STOP]:
        raise StoppedError


def run_stoppable(kernel: Callable[[np.ndarray], T]) -> T:
    """The result of kernel(flags) on this thread, which stops when this thread's operation does."""
    flags = new_flags() if _running.flags is None else _running.flags[:DONE]
    result = kernel(flags)
    check_flags(flags)
    check_stop()
    return result


def _is_exiting() -> bool:
    """Whether it is too late for a new thread: it would never run, or Python 3.12 would refuse to start it."""
    return sys.is_finalizing() or (sys.version_info >= (3, 12) and not threading.main_thread().is_alive())


def _joblib_n_jobs() -> int | None:
    """The n_jobs of this thread's `joblib.parallel_config`. A program that has not imported joblib has none."""
    active_backend = getattr(sys.modules.get("joblib.parallel"), "get_active_backend", None)
    # Under a preference for threads, joblib would answer 1 whatever was configured.
    return None if active_backend is None else active_backend(prefer=None, require=None)[1]


def count_threads(n_jobs: int | None) -> int:
    """-1 means every core allowed, -2 all but one, and None joblib's setting or else -1. No more are ever used."""
    if n_jobs is None:
        n_jobs = _joblib_n_jobs() or -1
    if operator.index(n_jobs) == 0:
        raise ValueError("n_jobs must be None or an integer other than 0.")
    if n_jobs == 1 or _is_exiting():
        return 1
    allowed = allowed_threads()
    return min(n_jobs, allowed) if n_jobs > 0 else max(1, allowed + 1 + n_jobs)


def new_flags(n_units: int = 0) -> np.ndarray:
    return np.zeros(DONE + n_units, np.uint8)


def check_flags(flags: np.ndarray) -> None:
    if flags[OUT_OF_MEMORY]:
        raise MemoryError("rpe could not allocate its scratch memory. Fewer threads (n_jobs) need less.")


def split(first: int, last: int, n_parts: int, grain: int) -> list[tuple[int, int]]:
    """Up to `n_parts` nearly equal ranges, each starting a multiple of `grain` after `first`."""
    n_grains = -(-(last - first) // grain)
    n_parts = min(n_parts, n_grains)
    edges = [min(last, first + n_grains * part // n_parts * grain) for part in range(n_parts + 1)]
    return list(zip(edges, edges[1:]))  # noqa: RUF007


def run_here(operation: Operation[T], first: int, last: int) -> T:
    check_stop()
    flags = new_flags(last - first)
    result = operation(first, last, 1, flags)
    check_flags(flags)
    return result


def run(
    operation: Operation[T],
    first: int,
    last: int,
    n_threads: int,
    grain: int = 1,
    progress: Callable[[int], Any] | None = None,
    *,
    has_prange: bool = True,
) -> list[T]:
    """The results of `operation` on consecutive ranges: one if OpenMP shares it out, else one for each thread."""
    if _is_exiting():
        return [run_here(operation, first, last)]
    check_stop()
    openmp = has_prange and HAS_OPENMP
    ranges = split(first, last, 1 if openmp else n_threads, grain)
    flags = [new_flags(stop - start) for start, stop in ranges]
    finished = [threading.Event() for _ in ranges]
    results: list[Any] = [None] * len(ranges)
    errors: list[BaseException] = []

    def stop_all() -> None:
        for each in flags:
            each[STOP] = 1

    def work(part: int) -> None:
        _running.flags = flags[part]
        try:
            results[part] = operation(*ranges[part], n_threads if openmp else 1, flags[part])
            check_flags(flags[part])
        except BaseException as error:  # raised again below, on the caller's thread
            errors.append(error)
            stop_all()
        finally:
            finished[part].set()

    threads = [threading.Thread(target=work, args=(part,), name="rpe") for part in range(len(ranges))]
    reported = 0
    try:
        for thread in threads:
            thread.start()
        for event in finished:
            while not event.wait(0.1):
                check_stop()
                if progress:
                    done = sum(int(np.count_nonzero(each[DONE:])) for each in flags)
                    progress(done - reported)
                    reported = done
    finally:
        stop_all()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]
    if progress:
        progress(last - first - reported)
    return results


def run_whole(work: Callable[[int, np.ndarray], T], n_threads: int = 1) -> T:
    """The result of work(n_threads, flags), which is not split into ranges but can still be interrupted."""
    (result,) = run(lambda _first, _last, n_threads, flags: work(n_threads, flags), 0, 1, n_threads)
    return result


def run_rows(operation: Operation[None], n_rows: int, cost: float, n_jobs: int | None, has_prange: bool = True) -> None:
    """Runs an operation on rows, and on threads only if they are many. `cost` is multiply-adds a row.

    The operation must not report progress: its flags may end at DONE.
    """
    if n_rows == 1 or n_rows * cost < SERIAL_WORK:
        run_here(operation, 0, n_rows)
    elif n_jobs == 1 and _running.flags is not None:  # this thread is a worker already, and can be stopped
        run_stoppable(lambda flags: operation(0, n_rows, 1, flags))
    else:
        run(operation, 0, n_rows, count_threads(n_jobs), has_prange=has_prange)


def share_out(jobs: Sequence[Callable[[], T]], n_threads: int, progress: Callable[[int], Any] | None = None) -> list[T]:
    """The results of jobs of unequal length. Each thread takes the next job when it is free."""
    results: list[Any] = [None] * len(jobs)
    waiting, lock = list(reversed(range(len(jobs)))), threading.Lock()

    def take_jobs(_first: int, _last: int, _n_threads: int, flags: np.ndarray) -> None:
        while not flags[STOP]:
            with lock:
                if not waiting:
                    return
                number = waiting.pop()
            results[number] = jobs[number]()
            if progress:
                with lock:
                    progress(1)

    if jobs:
        run(take_jobs, 0, len(jobs), n_threads, has_prange=False)
    return results


def join(parts: list[Any]) -> Any:
    """Arrays or lists from consecutive ranges, end to end."""
    if len(parts) == 1:
        return parts[0]
    return [each for part in parts for each in part] if isinstance(parts[0], list) else np.concatenate(parts)
