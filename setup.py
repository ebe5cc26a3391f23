"""Builds the extensions; pyproject.toml holds everything else.

RPE_OPENMP=0 builds without OpenMP (the default on macOS and with clang), and RPE_SANITIZE=1 with
AddressSanitizer, UBSan and Cython's bounds checks.
"""

import copy
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("rpe/_core")
SIMD = CORE / "simd"
SHARED = "rpe._core._cyutility"  # one copy of Cython's memoryview code for all extensions
SANITIZE = os.environ.get("RPE_SANITIZE") == "1"
# Free-threaded CPython has no stable ABI, so its wheel serves one version.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
# Without these, MSVC vectorises the files' plain loops for SSE2. Other compilers read a pragma in each file.
MSVC_ARCH = {"avx2.c": "/arch:AVX2", "avx512.c": "/arch:AVX512", "avx512_vnni.c": "/arch:AVX512"}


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


class BuildExtensions(build_ext):
    """Gives MSVC a flag for each instruction set's file. An Extension has one list of flags for all its sources."""

    def build_extension(self, ext: Extension) -> None:
        if self.compiler.compiler_type == "msvc" and self.plat_name == "win-amd64":
            ext = self.with_vector_files_compiled(ext)
        super().build_extension(ext)

    def with_vector_files_compiled(self, ext: Extension) -> Extension:
        vector_files = [source for source in ext.sources if Path(source).name in MSVC_ARCH]
        objects = []
        for source in vector_files:
            objects += self.compiler.compile(
                [source],
                output_dir=self.build_temp,
                macros=ext.define_macros,
                include_dirs=ext.include_dirs,
                debug=self.debug,
                # /GL- keeps link-time optimisation from mixing this code with what every processor runs.
                extra_postargs=[*ext.extra_compile_args, MSVC_ARCH[Path(source).name], "/GL-"],
            )
        rest = copy.copy(ext)
        rest.sources = [source for source in ext.sources if source not in vector_files]
        rest.depends = [*ext.depends, *vector_files]
        rest.extra_objects = [*ext.extra_objects, *objects]
        return rest


GENERATED = Path("build/checked" if SANITIZE else "build/cython")
extensions = [
    extension(".".join(path.with_suffix("").parts), [path, *(sorted(SIMD.glob("*.c")) if path.stem == "loops" else [])])
    for path in sorted(CORE.rglob("*.pyx"))
]
if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=cythonize(
            [*extensions, extension(SHARED, [GENERATED / "_cyutility.c"])],
            nthreads=os.cpu_count(),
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
        cmdclass={"build_ext": BuildExtensions},
        options={
            "build_ext": {"parallel": os.cpu_count()},
            "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
        },
    )
