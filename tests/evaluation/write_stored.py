"""Pickles results with the rpe that is installed, for test_stored.py: ``python write_stored.py FOLDER``.

Each file holds (result, what it printed) by name. Those of a release are written once, by that release.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit

import rpe

ROWS = np.arange(36)
X = np.random.default_rng(0).standard_normal((36, 4)) + 1.5 * np.eye(4)[ROWS % 3]
Y = np.array(["a", "b", "c"])[ROWS % 3]


def results():
    options = {"cv": PredefinedSplit(ROWS // 12), "groups": ROWS // 2, "random_state": 0}
    made = {
        "probabilities": rpe.evaluate(LogisticRegression(), X, Y, n_permutations=3, **options),
        "scores": rpe.evaluate(RidgeClassifier(), X, Y, **options),
    }
    made["estimate"] = made["scores"].auc
    if hasattr(rpe, "compare"):  # since 0.3.0
        made["batches"] = rpe.evaluate(LogisticRegression(), X, Y, batches=np.repeat(["Lima", "Oslo"], 18))
        made["comparison"] = rpe.compare(made["probabilities"], made["scores"])
    return made


if __name__ == "__main__":
    stored = {name: (result, str(result)) for name, result in results().items()}
    Path(sys.argv[1], f"{rpe.__version__}.pickle").write_bytes(pickle.dumps(stored))
