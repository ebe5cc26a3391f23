"""Builds the extensions; pyproject.toml holds everything else.

RPE_OPENMP=0 builds without OpenMP (the default on macOS and with clang), and RPE_SANITIZE=1 with
AddressSanitizer, UBSan and Cython's bounds checks.
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("rpe/_core")
SIMD = CORE / "simd"
SHARED = "rpe._core._cyutility"  # one copy of Cython's memoryview code for all extensions
SANITIZE = os.environ.get("RPE_SANITIZE") == "1"
# Free-threaded CPython has no stable ABI, so its wheel serves one version.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


def use_openmp() -> bool:
    """Not LLVM's runtime unless asked: scikit-learn turns off its fork handler, and a forked child then hangs."""
    if "RPE_OPENMP" in os.environ:
        return os.environ["RPE_OPENMP"] == "1"
    if sys.platform == "win32":
        return True
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")
    return sys.platform != "darwin" and "clang" not in subprocess.getoutput(f"{compiler} --version")


OPENMP = use_openmp()


def flags() -> tuple[list[str], list[str]]:
    """Compiler and linker flags. -O3 is repeated here because setting CFLAGS drops Python's own."""
    if sys.platform == "win32":
        return ["/O2", "/std:c11", "/fp:precise", *["/openmp"] * OPENMP], []
    # Only the fused multiply-adds that the source asks for: results must not depend on how a loop was unrolled.
    arithmetic = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    both = ["-fopenmp"] * OPENMP + ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] * SANITIZE
    quiet = ["-Wno-uninitialized"]  # Cython copies each thread-private variable before assigning it
    return [
        *(["-O2", "-g1", "-fno-sanitize-address-use-after-scope"] if SANITIZE else ["-O3", "-g0"]),
        *arithmetic,
        *quiet,
        *both,
    ], both


def extension(name: str, sources: list[Path]) -> Extension:
    compile_flags, link_flags = flags()
    return Extension(
        name,
        [source.as_posix() for source in sources],
        include_dirs=[SIMD.as_posix()],
        depends=[header.as_posix() for header in sorted(SIMD.glob("*.h" if sources[1:] else "loops.h"))],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )


GENERATED = Path("build/checked" if SANITIZE else "build/cython")
extensions = [
    extension(".".join(path.with_suffix("").parts), [path, *(sorted(SIMD.glob("*.c")) if path.stem == "loops" else [])])
    for path in sorted(CORE.rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        [*extensions, extension(SHARED, [GENERATED / "_cyutility.c"])],
        build_dir=GENERATED.as_posix(),
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "freethreading_compatible": True,
        },
    ),
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)
