"""After Ctrl-C, a fit does at most one more step. Steps are counted, not timed."""

import sys
import threading

import pytest

import rpe
from rpe import _parallel
from rpe._core.mixture.ridge import fit_ridge
from rpe._parallel import SERIAL_WORK, STOP, StoppedError, check_stop, run_rows, run_stoppable, run_whole


def test_no_member_solves_two_systems_without_looking_at_the_stop_flag(monkeypatch):
    steps = []

    def solve(**arguments):
        steps.append("solve")
        return fit_ridge(**arguments)

    classifier = rpe.AutoRPEnsembleClassifier(n_jobs=1, random_state=0)
    for module in [module for name, module in sys.modules.items() if name.startswith("rpe._auto")]:
        for name, spy in (("fit_ridge", solve), ("check_stop", lambda: steps.append("|"))):
            if hasattr(module, name):
                monkeypatch.setattr(module, name, spy)
    classifier.fit(*rpe.datasets.make_laplace(40, random_state=0))
    assert steps.count("solve") > 50
    assert max(stretch.count("solve") for stretch in "".join(steps).split("|")) == 1


def test_a_stop_reaches_a_kernel_and_its_half_done_result_is_not_used():
    def work(_, flags):
        flags[STOP] = 1
        run_stoppable(lambda own: seen.append(own[STOP]))
        seen.append("went on")

    seen = []
    with pytest.raises(StoppedError):
        run_whole(work)
    assert seen == [1]
    check_stop()  # the caller's thread was never told to stop


def test_a_stop_reaches_an_operation_inside_another():
    def outer(_, outer_flags):
        def inner(_, flags):
            outer_flags[STOP] = 1
            seen.append(any(flags[STOP] or threading.Event().wait(0.01) for _ in range(3000)))

        run_whole(inner)

    seen = []
    with pytest.raises(StoppedError):
        run_whole(outer)
    assert seen == [True]


def test_long_serial_work_is_done_by_the_worker_that_asks_for_it_and_never_by_the_caller():
    def note_thread(*_):
        threads.append(threading.current_thread())

    def outer(*_):
        note_thread()
        run_rows(note_thread, 2, SERIAL_WORK, n_jobs=1)

    threads = []
    run_rows(outer, 2, SERIAL_WORK, n_jobs=1)
    assert threads[0] is threads[1] is not threading.current_thread()


def test_a_stop_reaches_serial_work_on_rows_inside_an_operation():
    def outer(_, outer_flags):
        def inner(_first, _last, _n_threads, flags):
            outer_flags[STOP] = 1
            seen.append(flags[STOP])

        run_rows(inner, 2, SERIAL_WORK, n_jobs=1)

    seen = []
    with pytest.raises(StoppedError):
        run_whole(outer)
    assert seen == [1]


def test_the_caller_sees_the_cause_of_a_stop():
    def fail():
        started.wait(30)
        raise ZeroDivisionError

    def go_on():
        started.set()
        for _ in range(3000):
            threading.Event().wait(0.01)
            check_stop()

    started = threading.Event()
    with pytest.raises(ZeroDivisionError):
        _parallel.share_out([go_on, fail], 2)
