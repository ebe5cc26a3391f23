"""How time and memory follow the size of a fit: python benchmarks/scaling.py (Linux)

Each case runs in its own process. Memory is the rise in its peak during the fit, so it leaves out the data.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scipy import sparse

import rpe
from suite.data import sample, seconds

DEFAULT = {"n": 200, "p": 166, "n_classes": 2, "n_jobs": 1}
CHANGES: list[dict[str, Any]] = [
    {},
    {"n": 2000},
    {"p": 1660},
    {"n_estimators": 5000},
    {"n_candidates": 500},
    {"n": 203},
    {"n_components": 6},
    {"n_classes": 3},
    {"n_jobs": 2},
    {"verbose": 1},
]
LARGE: list[dict[str, Any]] = [
    {"n": 100, "p": 20_000},
    {"n": 100, "p": 1000, "projection": "axis"},
    {"n": 100, "p": 1_000_000, "projection": "axis"},
    {"n": 2000, "p": 200_000, "filled": 0.001, "projection": "axis"},
]


def megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) / 1000


def measure(n: int, p: int, n_classes: int, filled: float = 0, **options: Any) -> list[float]:
    X, y = sample(n, 5 if filled else p, n_classes)
    X = sparse.random_array((n, p), density=filled, format="csr", rng=0) if filled else X
    model = rpe.RPEnsembleClassifier(random_state=0, **options)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, time = megabytes("VmRSS"), seconds(model.fit, X, y, repeats=1)
    memory = megabytes("VmHWM") - before
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        size = path.stat().st_size / 1e6
    # The default fit takes turns with this one, so that both meet the same load on the machine.
    default, data = rpe.RPEnsembleClassifier(options.get("base", "qda"), n_jobs=1, random_state=0), sample(200, 166)
    pairs = [
        (seconds(model.fit, X, y, repeats=1), seconds(default.fit, *data, repeats=1))
        for _ in range(int(min(9, 3 / time)))
    ]
    time, unit = map(min, zip(*pairs or [(time, seconds(default.fit, *data))]))
    return [time, memory, size, time / unit]


def in_process(case: dict[str, Any]) -> list[float]:
    return json.loads(
        subprocess.run([sys.executable, __file__, json.dumps(DEFAULT | case)], capture_output=True, check=True).stdout
    )


def describe(case: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in case.items()) or "none"


def main() -> None:
    print("| change | LDA | QDA | kNN | QDA memory | kNN memory |\n|---|---|---|---|---|---|")
    for change in CHANGES:
        results = [in_process(change | {"base": base}) for base in ("lda", "qda", "knn")]
        times = (f"{result[3]:.2f}x |" for result in results)
        print(f"| {describe(change)} |", *times, *(f"{result[1]:.0f} MB |" for result in results[1:]), flush=True)
    print("\n| case | fit | memory | file |\n|---|---|---|---|")
    for case in LARGE:
        print("| {} | {:.2f} s | {:.0f} MB | {:.1f} MB |".format(describe(case), *in_process(case)), flush=True)
    timer = "import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
    commands = [[sys.executable, "-P", "-c", timer.format(code)] for code in ("import numpy", "from rpe import load")]
    numpy_time, rpe_time = map(
        min, zip(*([float(subprocess.check_output(each)) for each in commands] for _ in range(20)))
    )
    print(f"\nImporting rpe.load takes {rpe_time / numpy_time:.2f} times NumPy's {numpy_time * 1000:.0f} ms.")


if __name__ == "__main__":
    print(json.dumps(measure(**json.loads(sys.argv[1])))) if sys.argv[1:] else main()
