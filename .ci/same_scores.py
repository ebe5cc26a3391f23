"""Checks that models saved on one platform score the same on another.

    PYTHONPATH=tests python .ci/same_scores.py save FOLDER   fits and saves one model of each kind, with its scores
    python .ci/same_scores.py check FOLDER...                scores every model under the folders; needs only NumPy

The scores lie beside each model, in a JSON file laid out as those in tests/saving/saved.
"""

import argparse
import json
import platform
from pathlib import Path

import numpy as np

import rpe

TOLERANCE = 1e-9
# Rows, features and classes. The wide set fills whole vectors of every instruction set, and leaves a remainder.
SHAPES = {"narrow": (90, 12, 3), "wide": (60, 203, 2)}


def save(folder: Path) -> None:
    # Imported here because they need scikit-learn and pytest.
    from reference.estimators import SAVED, fresh
    from reference.samples import blobs

    folder.mkdir(parents=True, exist_ok=True)
    for shape, (n_rows, n_features, n_classes) in SHAPES.items():
        X, y = blobs(n_rows, n_features, n_classes)
        rows, _ = blobs(101, n_features, n_classes, seed=1)
        for name in SAVED:
            path = folder / f"{name}-{shape}.rpe"
            estimator = fresh(name).fit(X, y)
            estimator.save(path)
            expected = {
                "rows": rows.tolist(),
                "labels": estimator.predict(rows).tolist(),
                "probabilities": estimator.predict_proba(rows).tolist(),
            }
            path.with_suffix(".json").write_text(json.dumps(expected), encoding="utf-8")


def check(folder: Path) -> None:
    paths = sorted(folder.rglob("*.rpe"))
    if not paths:
        raise SystemExit(f"There are no saved models under {folder}.")
    largest = 0.0
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        model = rpe.load(path)
        probabilities = model.predict_proba(expected["rows"])
        np.testing.assert_allclose(probabilities, expected["probabilities"], rtol=0, atol=TOLERANCE, err_msg=str(path))
        np.testing.assert_array_equal(model.predict(expected["rows"]), expected["labels"], err_msg=str(path))
        largest = max(largest, np.abs(probabilities - expected["probabilities"]).max())
    print(f"{len(paths)} models in {folder.name} give the same labels, and probabilities within {largest:.1e}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["save", "check"])
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    system = " ".join([platform.system(), platform.machine(), *platform.libc_ver()]).strip()
    print(f"{system}, Python {platform.python_version()}, NumPy {np.__version__}")
    action = save if arguments.action == "save" else check
    for folder in arguments.folders:
        action(folder)


if __name__ == "__main__":
    main()
