import os
import sys
import zlib
from collections import defaultdict
from dataclasses import replace

import matplotlib
import pytest
from hypothesis import settings

from reference.estimators import fresh
from rpe._auto import plan as plans
from rpe._auto import rounds
from rpe._auto.members.ensemble import EnsembleLearner

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """A run of the whole suite is shared among two processes. `-n 0` keeps it in one."""
    whole = config.args_source == config.ArgsSource.TESTPATHS and config.option.markexpr == "not large"
    if whole and getattr(config.option, "numprocesses", 0) is None and not hasattr(config, "workerinput"):
        config.option.numprocesses, config.option.dist = 2, "worksteal"
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # idle threads must not spin on the other's core
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return (yield)


@pytest.hookimpl(trylast=True)  # after -k and -m have had their say
def pytest_collection_modifyitems(config, items):
    """Runs at most $RPE_TEST_CASES cases of each parametrised test, in the tests that start pytest again too."""
    if "RPE_TEST_CASES" not in os.environ:
        return
    limit = int(os.environ["RPE_TEST_CASES"])
    cases_of = defaultdict(list)
    for item in items:
        cases_of[item.nodeid.partition("[")[0]].append(item)
    dropped = set()
    for cases in cases_of.values():
        # Ordered by a checksum, so that every run keeps the same cases but not every test keeps the same estimator.
        cases.sort(key=lambda item: zlib.crc32(item.nodeid.encode()))
        dropped.update(cases[limit:])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture
def estimator(request):
    return fresh(request.param)


@pytest.fixture
def many_cores(monkeypatch):
    """Lets n_jobs exceed this machine's cores."""
    monkeypatch.setattr("rpe._parallel.allowed_threads", lambda: 8)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture
def small_mixture(monkeypatch):
    """The self-tuning classifier keeps every view and kind of member, but its ensembles are few."""

    def shrunk(kind):
        if not isinstance(kind, EnsembleLearner):
            return kind
        return replace(kind, settings=replace(kind.settings, n_blocks=16, n_candidates=4, n_refinements=0))

    def plan(survey):
        planned = plans.plan_views(survey)
        return [
            each._replace(learners=list({kind.name: kind for kind in map(shrunk, each.learners)}.values()))
            for each in planned
        ]

    monkeypatch.setattr("rpe._auto.mixture.plan_views", plan)


@pytest.fixture
def low_row_limits(monkeypatch, small_mixture):
    """A study of over 100 rows counts as large: it is fitted in rounds, and on 80 landmarks."""
    for name, value in dict(TRIAL_ROWS=(30, 60), MOST_EXACT_ROWS=100, N_LANDMARKS=80).items():
        monkeypatch.setattr(rounds, name, value)
    monkeypatch.setattr(rounds, "count_kernels", lambda n_rows: 6 if n_rows < 100 else 3)
