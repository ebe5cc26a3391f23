"""How often rpe detects related rows, a row counter or a copy of the label in real data sets.

    python benchmarks/detectors.py FOLDER

FOLDER is searched at every depth for .npz files with X and y. Each set is reviewed whole, and in random samples of 100
and 30 rows. Where a file has `groups`, the detected groups are compared with them, pair of rows by pair.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from rpe._checks.review import review
from rpe._inputs.windows import read_training_windows

DETECTORS = {"twins": "near twin", "overlaps": "stretch of", "counter": "seems to count", "label": "copy of the label"}
SIZES, N_SAMPLES = (100, 30), 5


def n_pairs(*labels: np.ndarray) -> int:
    """The pairs of rows that agree in all of `labels`."""
    sizes = np.unique(np.column_stack(labels), axis=0, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def report(name: str, X: np.ndarray, y: np.ndarray, truth: np.ndarray | None) -> list[str]:
    """Prints what was detected, if anything, and gives the detectors' names."""
    classes, codes = np.unique(y, return_inverse=True)
    found = review(X if X.ndim == 2 else read_training_windows(X, allow_nan=True), classes, codes, None, None)
    fired = [detector for detector, words in DETECTORS.items() if any(words in each for each in found.messages)]
    details = ""
    if found.groups is not None:
        details = f"; {found.groups.max() + 1} groups, the largest of {np.bincount(found.groups).max()}"
        if truth is not None:
            right = n_pairs(found.groups, np.unique(truth, return_inverse=True)[1])
            details += f"; {right} of {n_pairs(found.groups)} pairs are among the {n_pairs(truth)} true ones"
    if fired:
        print(f"{name}, {len(y)} rows: {', '.join(fired)}{details}", flush=True)
    return fired


def main(folder: Path) -> None:
    tallies: dict[str, Counter[str]] = {"whole": Counter(), "samples": Counter()}
    for path in sorted(folder.rglob("*.npz")):
        with np.load(path) as data:
            X, y, truth = data["X"].astype(float), data["y"], data.get("groups")
        name, rng = str(path.relative_to(folder)), np.random.default_rng(0)
        tallies["whole"].update(["tables", *report(name, X, y, truth)])
        for size in (size for size in SIZES for _ in range(N_SAMPLES) if size < len(y)):
            rows = np.sort(rng.choice(len(y), size, replace=False))
            fired = report(f"  sample of {name}", X[rows], y[rows], None if truth is None else truth[rows])
            tallies["samples"].update(["tables", *fired])
    for kind, tally in tallies.items():
        print(f"{kind}: of {tally['tables']},", ", ".join(f"{name} {tally[name]}" for name in DETECTORS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
