import os
import sys
from pathlib import Path

import joblib
import pytest
from threadpoolctl import threadpool_limits

from reference.states import python
from rpe import _limits
from rpe._core.common.loops import HAS_OPENMP
from rpe._parallel import count_threads
from rpe._training.runner import Runner


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """64 cores, and a control group tree to write limits in."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for name, value in {"CGROUPS": tmp_path, "MEMBERSHIP": tmp_path / "self", "openmp_limit": lambda: 64}.items():
        monkeypatch.setattr(_limits, name, value)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"self": "0::/\n", "cpu.max": "max 100000\n"}, 64),
        ({"self": "0::/\n", "cpu.max": "50000 100000\n"}, 1),
        ({"self": "0::/pod/app\n", "pod/cpu.max": "250000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 3),
        (
            {
                "self": "4:cpu,cpuacct:/docker/a\n",
                "cpu/cpu.cfs_quota_us": "400000\n",
                "cpu/cpu.cfs_period_us": "100000\n",
            },
            4,
        ),
        ({"self": "4:cpu,cpuacct:/\n", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_cpu_quotas(machine, files, expected):
    machine(files)
    assert count_threads(None) == count_threads(-1) == count_threads(100) == expected


def test_omp_num_threads_and_n_jobs(machine, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    assert [count_threads(n_jobs) for n_jobs in (None, 2, 9, -2, -9)] == [5, 2, 5, 4, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses allocations by itself")
def test_a_containers_memory_limit(machine):
    machine({"self": "0::/\n", "memory.max": "100000000\n"})
    assert _limits.allowed_memory() == 10**8


@pytest.mark.skipif(not HAS_OPENMP, reason="threadpoolctl limits OpenMP")
def test_threadpoolctl():
    with threadpool_limits(1):
        assert count_threads(None) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="sets an affinity mask")
def test_an_affinity_mask():
    code = """
        import os
        from rpe._parallel import count_threads
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(count_threads(None))
    """
    assert python(code).stdout == "1\n"


def test_a_parallel_search_shares_the_cores():
    tasks = [joblib.delayed(lambda: Runner().n_threads)()] * 2
    assert joblib.Parallel(2, backend="threading")(tasks) == [1, 1]
    assert max(joblib.Parallel(2, backend="loky")(tasks)) <= max(1, joblib.cpu_count() // 2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
@pytest.mark.parametrize("group", [b"my service", b"caf\xe9", b"a:b\x0c\r"])
@pytest.mark.parametrize("mount", ["", "cpu", "cpu,cpuacct", "cpuacct,cpu"])
def test_any_group_name_under_any_mount(machine, tmp_path, group, mount):
    files = {"cpu.cfs_quota_us": "300", "cpu.cfs_period_us": "100"} if mount else {"cpu.max": "300 100"}
    machine({os.path.join(mount, os.fsdecode(group), name): text for name, text in files.items()})
    (tmp_path / "self").write_bytes((b"4:cpu,cpuacct:/" if mount else b"0::/") + group + b"\n")
    assert count_threads(None) == 3


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"n_jobs": 1}, 1),
        ({"n_jobs": -2}, 63),
        ({"backend": "threading", "n_jobs": 3}, 3),
        ({"prefer": "threads"}, 64),
        ({"require": "sharedmem"}, 64),
    ],
)
def test_joblibs_n_jobs_stands_in_for_none(machine, config, expected):
    with joblib.parallel_config(**config):
        assert (count_threads(None), Runner().n_threads, Runner(5).n_threads) == (expected, expected, 5)


def test_a_batch_is_scored_while_python_exits():
    code = """
        import atexit, os, sys, numpy, rpe
        class Buffer:
            model, write = rpe.load(sys.argv[1]), staticmethod(os.write)
            rows = numpy.zeros((30_000, model.n_features_in_))
            def flush(self):
                self.write(1, b"%d " % len(self.model.predict(self.rows)))
            __del__ = flush
        atexit.register(Buffer().flush)
        buffer = Buffer()
    """
    assert python(code, Path(__file__).parent / "saving/saved/v1/ensemble-knn.rpe").stdout == "30000 " * 3


@pytest.mark.skipif(not HAS_OPENMP, reason="threadpoolctl limits OpenMP")
def test_a_limit_that_is_set_before_first_use():
    code = """
        import rpe, threadpoolctl
        with threadpoolctl.threadpool_limits(1):
            from rpe._limits import openmp_limit
            print(openmp_limit())
    """
    assert python(code, OMP_NUM_THREADS="4").stdout == "1\n"
