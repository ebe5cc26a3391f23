"""The cores and memory that this process may really use."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from rpe._core.common.loops import openmp_limit

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _text(path: Path) -> str:
    """Decoded as file names are, since a group's name may hold any bytes."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control group and its ancestors, in version 1 and version 2 layouts."""
    for line in _text(MEMBERSHIP).split("\n"):
        listed, separator, group = line.partition(":")[2].partition(":")
        controllers = listed.split(",")
        if not separator or (listed and controller not in controllers):
            continue
        # Version 1 names a shared mount after all its controllers, in either order, and may link each one to it.
        mounts = {controller, listed, ",".join(reversed(controllers))} if listed else {""}
        relative = Path(group.lstrip("/"))
        for mount in mounts:
            for folder in (relative, *relative.parents):
                yield CGROUPS / mount / folder


def allowed_threads() -> int:
    """The least of the affinity mask, a CPU quota, OMP_NUM_THREADS and threadpoolctl's limit."""
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, openmp_limit()]
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        limits.append(int(requested))
    for folder in _cgroup_folders("cpu"):
        quota = _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdecimal():
            limits.append(math.ceil(int(quota[0]) / int(quota[1])))
    return max(1, min(limits))


def allowed_memory() -> float:
    """Physical memory, or a container's or process's limit, in bytes. Windows refuses too much by itself."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [cap for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA) if (cap := resource.getrlimit(kind)[0]) > 0]
    for folder in _cgroup_folders("memory"):
        words = _words(folder / "memory.max") or _words(folder / "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdecimal()]
    return min(limits)


def require_memory(n_bytes: float, advice: str, work: str = "This fit") -> None:
    """Refuses work before it starts, where the system would kill it later."""
    if n_bytes > 2**26 and n_bytes > (limit := allowed_memory()):
        raise MemoryError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB, and this process may use {limit / 1e9:,.1f} GB. {advice}"
        )
